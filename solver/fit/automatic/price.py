"""What a fit's rules cost, beside a fit that has none of them and may test any column."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.results import FitResult, Price, Scores
from exactree.solver.fit.automatic.choice import Choice
from exactree.solver.fit.automatic.estimate import scores_of
from exactree.solver.fit.solving import Solution, solve
from exactree.solver.fit.validation.samples import outcomes_of
from exactree.solver.runtime.run import Run, Stopped

# A limit on a rate is not among these: it says what the job is, and the other fit has it too.
_RULES = ("monotone", "fairness", "max_columns", "top")


def priced_on_new_rows(
    result: FitResult, rows: tuple[Any, Any, Any], given: Mapping[str, Any], run: Run
) -> FitResult:
    """Make the automatic fit again without the rules, and set the two estimates side by side.

    `rows` are the table, the target and the weights. The teacher and the shortlist of a fit know
    its rules, so solving its own problem without them would understate their price.
    """
    if result.estimate is None or result.tree is None or not any(map(given.get, _RULES)):
        return result
    dropped = (*_RULES, "shape", "certificate")
    options = {name: value for name, value in given.items() if name not in dropped}
    free, stopped_by = None, None
    with run.stage() as stage, suppress(Stopped, MemoryError):
        stage.poll()
        choice = Choice(*rows, options | {"task": result.tree.task}, stage)
        choice.settle(stage)
        unruled = choice.result()
        free, stopped_by = unruled.estimate, unruled.stopped_by
    price = Price(
        with_rules=result.estimate.tree, without_rules=free and free.tree, is_held_out=True
    )
    # With more time the price might be known, so the service must not reuse this answer.
    stopped_by = result.stopped_by or (None if free else stopped_by or stage.stopped_by)
    facts = {"price": price, "seconds": run.seconds, "stopped_by": stopped_by}
    return result.model_copy(update=facts)


def with_every_column(solution: Solution, options: FitOptions, run: Run) -> Solution:
    """Solve the problem without its rules afresh, since fairness bars a column from all tests."""
    if (barred := solution.unruled) is None:
        return solution
    problem = solution.problem
    # A tree that was found without that column still stands, but not a bound that was.
    unruled = replace(barred, bound=problem.loss.least, is_closed=False)
    free = options.model_copy(update=dict.fromkeys(options.whole_tree_rules))
    with suppress(Stopped, MemoryError):
        if solution.is_closed:
            stated = FitProblem.of(
                problem.training, free, problem.penalty, run.poll, run.memory_bytes
            )
            unruled = solve(stated, run, "search")
    return replace(solution, unruled=unruled)


def priced_on_its_rows(result: FitResult, solution: Solution, options: FitOptions) -> FitResult:
    """Set a classifier's measures beside those of the best tree that was found without rules."""
    free, training = solution.unruled, solution.problem.training
    has_labels = training.labels is not None and training.row_costs is None
    if (
        result.tree is None
        or free is None
        or not (has_labels and any(map(dict(options).get, _RULES)))
    ):
        return result

    def scores(of: Solution) -> Scores:
        tree, loss = of.problem.tree(of.plan or [0]), float(of.problem.loss_of(of.plan or [0]))
        return scores_of([outcomes_of(tree, training, options)], [tree], loss)

    without = scores(free) if free.is_closed and free.plan is not None else None
    price = Price(with_rules=scores(solution), without_rules=without, is_held_out=False)
    return result.model_copy(update={"price": price})
