"""Races the engines on a fit, and says what they found and proved, in terms of the objective."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial

from exactree.problem.fit.problem import FitProblem
from exactree.problem.options import EngineName
from exactree.problem.plan import Plan
from exactree.problem.results import StoppedBy
from exactree.solver.fit.portfolio import Portfolio, portfolio
from exactree.solver.fit.relay import RuledBoard
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import entrants
from exactree.solver.runtime.race import race
from exactree.solver.runtime.run import Run

# A tree is optimal if it is this near its bound, as a share of what it loses.
TOLERANCE = Fraction(1, 10**9)
_MOST_ROUNDINGS = 80  # enough to pass from the smallest cost that may be given to the largest
_REACH_GROWTH = 2**10


@dataclass(frozen=True, eq=False)
class Solution:
    """The best plan found, and what is proven of all plans.

    No plan's `cost` in `problem` is below `least_cost`, and no true objective is below `bound`.
    It `is_closed` if the engines have nothing left to do: with no plan, that proves there is none.
    `engines` keep what they have learnt, and `unruled` is the same problem without its rules.
    """

    problem: FitProblem
    plan: Plan | None
    least_cost: int
    bound: Fraction
    is_closed: bool
    engine: str
    stopped_by: StoppedBy | None = None
    engines: Portfolio = field(default_factory=list)
    unruled: "Solution | None" = None


Watch = Callable[[Solution], object]


def unsolved(problem: FitProblem, starts: Iterable[Plan] = ()) -> Solution:
    """Give the best of these plans and a single leaf, with the bound that needs no search."""
    return _solution(problem, _board(problem, starts), "auto")


def solve(
    problem: FitProblem,
    run: Run,
    engine: EngineName = "auto",
    starts: Iterable[Plan] = (),
    watch: Watch | None = None,
    engines: Portfolio | None = None,
) -> Solution:
    """Find the best plan. `engines` may be those that solved the table under another penalty.

    Where the rounding of costs leaves a gap, it rounds them to suit the best plan, and races again.
    """
    best = latest = _raced(problem, run, engine, starts, watch, engines or portfolio())
    for _ in range(_MOST_ROUNDINGS):
        if (finer := _rounded_finer(best, latest)) is None:
            break
        told = watch and partial(_tell_merged, watch, best)
        latest = _raced(finer, run, engine, filter(None, [best.plan]), told, portfolio())
        before, best = best, _merged(best, latest)
        if best.bound <= before.bound and best.plan == before.plan:
            break
    return best


def with_the_price_of_the_rules(solution: Solution, run: Run) -> Solution:
    """Finish the problem without its rules, which engines solve only as far as it guides them."""
    unruled = solution.unruled
    if unruled is None or solution.plan is None or not solution.is_closed:
        return solution
    if unruled.is_closed and _rounded_finer(unruled, unruled) is None:
        return solution
    starts = filter(None, (solution.plan, unruled.plan))
    return replace(
        solution, unruled=_merged(unruled, solve(unruled.problem, run, "search", starts))
    )


def _raced(
    problem: FitProblem,
    run: Run,
    engine: EngineName,
    starts: Iterable[Plan],
    watch: Watch | None,
    engines: Portfolio,
) -> Solution:
    board = _board(problem, starts)
    with run.stage() as stage:
        report = None if watch is None else lambda: watch(_solution(problem, board, engine))
        race(entrants(engines, problem, engine, stage), board, stage, report)
    return replace(_solution(problem, board, engine), stopped_by=stage.stopped_by, engines=engines)


def _board(problem: FitProblem, starts: Iterable[Plan]) -> Board:
    board = RuledBoard(problem) if problem.rules else Board(problem.cost, problem.ceiling)
    leaves = [problem.single_leaf]
    if problem.rules and problem.inequalities.each:  # the best label may not comply
        leaves += [[label] for label in range(problem.label_count)]
    for plan in (*leaves, *starts):
        board.offer(plan)
    # If there are too few rows for one leaf, there are too few for more.
    has_rows = problem.training.data.height >= problem.limits.min_rows
    board.raise_bound(problem.leaf_cost if has_rows else problem.ceiling)
    return board


def _solution(problem: FitProblem, board: Board, engine: EngineName) -> Solution:
    status, plan, lower = board.snapshot()
    is_closed = status in ("optimal", "infeasible")
    bound = problem.objective_bound(lower, plan if is_closed else None)
    unruled = None
    if isinstance(board, RuledBoard):
        unruled = _solution(board.free_problem, board.free, engine)
    return Solution(
        problem, plan, lower, bound, is_closed, board.engine_for(engine), unruled=unruled
    )


def _rounded_finer(best: Solution, latest: Solution) -> FitProblem | None:
    """Give the problem in other units, if only rounding keeps the best plan from its bound."""
    problem, loss = latest.problem, latest.problem.loss
    if best.plan is None or not latest.is_closed or loss.is_relative:
        return None
    objective = problem.objective(best.plan)
    if objective - best.bound <= TOLERANCE * (objective - loss.least):
        return None
    # The plan may pay a huge cost that was capped. Units fit for that would be too coarse.
    reach = 2 * (objective - loss.least)
    if loss.cap is not None:
        reach = min(reach, _REACH_GROWTH * max(loss.cap, best.bound - loss.least))
    routed = problem.routed(best.plan)
    finer = loss.finer(routed.reached, routed.labels, problem.penalty, reach)
    return None if finer is None else replace(problem, loss=finer, price=None)


def _tell_merged(watch: Watch, earlier: Solution, later: Solution) -> None:
    watch(_merged(earlier, later))


def _merged(earlier: Solution, later: Solution) -> Solution:
    """Give the later solution, with the earlier one's plan or bound where that is better."""
    plans = filter(None, (later.plan, earlier.plan))
    plan = min(plans, key=later.problem.objective, default=None)
    return replace(later, plan=plan, bound=max(earlier.bound, later.bound))
