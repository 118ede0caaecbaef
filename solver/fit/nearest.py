"""Where no tree can keep a limit on a rate, finds the nearest limit that one can."""

import math
from collections.abc import Iterator
from contextlib import suppress

from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.results import FitResult
from exactree.solver.fit.automatic.limits import Limit, limits_of, with_limits
from exactree.solver.fit.solving import Solution, solve
from exactree.solver.fit.validation.samples import outcomes_of
from exactree.solver.runtime.run import Run, Stopped

_WORK = 200_000_000  # for each limit that is tried
_NEAR = 0.0005


def with_the_nearest_limits(
    result: FitResult, solution: Solution, options: FitOptions, run: Run
) -> FitResult:
    """Add a note to an infeasible result for each limit whose easing alone gives a tree."""
    if result.status != "infeasible":
        return result
    notes = list(result.notes)
    with suppress(Stopped):
        for note in _notes(solution.problem, options, run):
            notes.append(note)  # one by one, since a limit may come
    return result.model_copy(update={"notes": tuple(notes)})


def _notes(problem: FitProblem, options: FitOptions, run: Run) -> Iterator[str]:
    for limit in (limits := limits_of(options)):
        others = [each for each in limits if each != limit]
        if (reached := _nearest(problem, with_limits(options, others), limit, run)) is not None:
            asked = f"{limit.option.replace('_', ' ')} {limit.value:g}"
            yield (
                f"No tree that meets the other options has a {limit.rate} of {asked}. "
                f"The nearest that was found is {reached:g}."
            )


def _nearest(problem: FitProblem, options: FitOptions, limit: Limit, run: Run) -> float | None:
    """Halve the gap between the best rate that a tree reaches and one that none was found to."""
    training, reached, missed = problem.training, None, limit.value
    tried = 0.0 if limit.sign > 0 else 1.0  # which every tree keeps
    while True:
        eased = with_limits(options, [*limits_of(options), limit._replace(value=tried)])
        with run.stage() as stage:
            stage.most_work, stage.team = _WORK, None
            found = solve(
                FitProblem.of(training, eased, problem.penalty, run.poll), stage, "search"
            )
        run.poll()
        if found.plan is not None:
            rate = (
                outcomes_of(found.problem.tree(found.plan), training, options)
                .measured()
                .get(limit.rate)
            )
            reached = tried if rate is None else rate.value
        elif reached is None:
            return None
        else:
            missed = tried
        if limit.sign * (missed - reached) <= _NEAR:
            # It is rounded to the side that the tree keeps.
            return limit.sign * math.floor(limit.sign * reached * 1000 + 1e-9) / 1000
        tried = (reached + missed) / 2
