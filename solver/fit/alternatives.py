"""The trees whose objective is nearly the optimum: how many, the best, and what they test."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactree.model.errors import InputError
from exactree.problem.fit.alternatives import Alternative, AlternativesOptions, AlternativesResult
from exactree.problem.fit.losses.kinds.penalty import equivalent_fraction
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.solver import kernels
from exactree.solver.fit.answers import checked, result_of, watching
from exactree.solver.fit.automatic.choice import Choice
from exactree.solver.fit.listing.census import Census
from exactree.solver.fit.listing.coarse import has_more_tests, most_tests
from exactree.solver.fit.listing.guide import is_priced, plain_guide, priced_guide
from exactree.solver.fit.listing.linear import Guide
from exactree.solver.fit.preparing import prepared, read_training
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.fit.solving import Solution, solve
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Cancel, Run, Unprepared
from exactree.solver.runtime.turns import Steps, finish
from exactree.solver.runtime.unprepared import unknown_if_unprepared

# Floats such as 0.05 are not what was meant, so an objective is within the limit if it passes it by
# this share at most.
_TOLERANCE = Fraction(1, 10**13)
_LEAST_DOUBT = 8  # units
_CHOOSING_SHARE = 0.6


@AlternativesOptions.documents
@unknown_if_unprepared
def alternatives(
    X: Any,
    y: Any = None,
    *,
    penalty: float | None = None,
    within: float = 0.05,
    limit: int = 20,
    sample_weight: Any = None,
    progress: OnProgress | None = None,
    cancel: Cancel | None = None,
    **options: Any,
) -> AlternativesResult:
    """Count the trees within a share of the optimum, and give the best that are different."""
    settings = AlternativesOptions.of(penalty=penalty, within=within, limit=limit, **options)
    with Run(settings, cancel) as run:
        fitted = FitOptions.of(penalty=penalty, **options)
        if penalty is None:
            choice = Choice(X, y, sample_weight, options, run)
            with run.stage(run.seconds_left * _CHOOSING_SHARE) as stage:
                choice.settle(stage)
            fitted, problem = choice.best.options, choice.best.solution.problem
            if choice.stopped_by and not problem.grid:  # it ended before any test was shortlisted
                run.halt(choice.stopped_by)
                raise Unprepared(run)
        else:
            problem = prepared(
                read_training(X, y, sample_weight, fitted, run), fitted, penalty, run
            )
        if has_more_tests(problem, most := most_tests(problem)):
            advice = "give bins or thresholds, or leave the penalty open"
            raise InputError(f"there are over {most:,} tests, too many to list trees; {advice}")
        inquiry = _Inquiry(settings, fitted, run)
        best = solve(problem, run, fitted.engine, watch=watching(progress, run, inquiry.result))
        if best.is_closed and best.plan is not None:
            within_limits(lambda: finish(inquiry.steps(best), run), run)
            best = replace(best, stopped_by=run.stopped_by)
        if penalty is None and choice.stopped_by:
            best = replace(best, stopped_by=choice.stopped_by)
        return inquiry.result(best)


class _Inquiry:
    def __init__(self, options: AlternativesOptions, fitted: FitOptions, run: Run) -> None:
        self._options, self._fitted, self._run = options, fitted, run
        self._census = Census()

    def steps(self, best: Solution) -> Steps:
        """Count the trees near an optimal one."""
        run, options, plan = self._run, self._options, best.plan or []
        optimum, loss = best.problem.objective(plan), best.problem.loss
        most = optimum + Fraction(options.within) * abs(optimum)
        most += _TOLERANCE * max(most - loss.least, abs(most) / 100)
        problem, search = best.problem, next(e for e in best.engines if isinstance(e, FitSearch))
        if loss.cap is not None and loss.cap <= most - loss.least:
            # A tree that pays a capped cost must not be counted.
            routed, reach = problem.routed(plan), 2 * (most - loss.least)
            finer = loss.finer(routed.reached, routed.labels, problem.penalty, reach)
            problem, search = replace(problem, loss=finer or loss), FitSearch()
        problem, leaves, limit = _priced_up_to(problem, most)
        if is_priced(problem):
            # This board takes no tree, so that the multipliers are found for the whole range.
            guide = yield from priced_guide(problem, limit, Board(lambda _: None, limit), run)
        elif problem.loss.is_additive and not problem.rules:
            guide = Guide(problem, search=search)
        else:
            guide = plain_guide(problem, limit)
        for group in ("greedy", "core", "listing"):
            kernels.load(group, run)
        from exactree.solver.fit.listing.counting import Counter

        any_label = bool(problem.rules or options.thresholds) or not problem.loss.is_additive
        counter = Counter(problem, guide, any_label, leaves, run)
        yield from counter.steps(problem.cost(plan) or 0, limit, options.limit, self._census)

    def result(self, solution: Solution) -> AlternativesResult:
        census, problem = self._census, solution.problem
        best = result_of(solution, self._fitted, self._run)
        found = [checked(problem, plan, self._fitted) for plan in list(census.plans.values())]
        scored = [(tree, objective, score.reported(tree.task)) for tree, score, objective in found]
        if not (scored or census.is_complete) and best.tree and self._options.limit:
            scored = [(best.tree, best.objective or 0, best.errors or 0)]
        scored.sort(key=lambda entry: (float(f"{entry[1]:.12g}"), entry[0].leaves))
        is_open = best.status == "optimal" and not census.is_complete
        tally = zip(problem.grid, census.tally if census.count else (), strict=False)
        shared = "objective lower_bound penalty bins covers engine scope splits stopped_by"
        return AlternativesResult(
            status="feasible" if is_open else best.status,
            within=self._options.within,
            count=max(census.count, len(scored)),
            trees=[tree for tree, _, _ in scored],
            scores=[Alternative(objective=o, errors=e, leaves=t.leaves) for t, o, e in scored],
            columns={axis.feature.name: min(trees / census.count, 1) for axis, trees in tally},
            seconds=self._run.seconds,
            statistics=self._run.tally.statistics(),
            **best.model_dump(include=set(shared.split())),
        )


def _priced_up_to(problem: FitProblem, most: Fraction) -> tuple[FitProblem, int, int]:
    """The problem at a price that ranks all trees up to an objective; the most leaves that they
    have; and the cost that exactly those trees are below."""
    loss, (depth, leaves, *_) = problem.loss, problem.limits
    room, price = (most - loss.offset) / loss.unit, problem.penalty / loss.unit
    arity = max([2, *(cut.arity for cut in problem.multiway_cuts)])
    caps = [len(problem.atoms), leaves, depth is not None and arity ** min(depth, 64)]
    leaves = min(cap for cap in (*caps, price and int(room / price)) if cap)
    if not loss.exact and room > 2**58:
        raise InputError("the objective is too large to tell trees apart; lower within or penalty")
    if not loss.exact:
        # Kernels round each leaf's loss, and floats each row's.
        rounding = 0 if problem.doubt == 0 else _LEAST_DOUBT + min(leaves, problem.doubt)
        limit = math.floor(room) + 1 + rounding
        return replace(problem, price=Fraction(math.floor(price))), leaves, limit
    if abs((simple := price.limit_denominator(1000)) - price) <= price / 10**13:
        price = simple
    alike = equivalent_fraction(price, leaves + 1)
    costs = (
        math.floor(room - price * size) * alike.denominator + alike.numerator * size
        for size in range(1, leaves + 1)
    )
    return replace(problem, price=alike), leaves, max(costs) + 1
