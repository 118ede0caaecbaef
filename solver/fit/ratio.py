"""The best tree under a loss that is a ratio, as a series of fits with label costs."""

import math
from collections.abc import Generator
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from exactree.problem.fit.losses.kinds.ratios import LEAST_GAIN, RatioLoss
from exactree.problem.fit.losses.kinds.rounding import MOST_UNITS
from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan, leaves_of
from exactree.solver import kernels
from exactree.solver.fit.listing.linear import NARROW, Linear
from exactree.solver.fit.relay import Relay
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant
from exactree.solver.runtime.run import GaveUp, Run
from exactree.solver.runtime.turns import Steps, finish

if TYPE_CHECKING:
    from exactree.solver.fit.search.candidates import Known

_LEAST_GAIN = math.floor(LEAST_GAIN * MOST_UNITS)


class RatioSeries(Engine[FitProblem]):
    name = "search"

    def refusal(self, problem: FitProblem) -> str | None:
        is_suited = isinstance(problem.loss, RatioLoss) and not problem.rules
        return None if is_suited else "this is for a ratio with no rules"

    def entrants(self, problem: FitProblem, run: Run, leads: bool) -> list[Entrant]:
        return [Entrant(lambda board, run: finish(_alone(problem, board, run), run))]


def _alone(problem: FitProblem, board: Board, run: Run) -> Steps:
    yield from ratio_steps(problem, board, run)
    if not board.closed:
        raise GaveUp


def ratio_steps(problem: FitProblem, board: Board, run: Run) -> Steps:
    """One fit clears all sizes from some k up, and then each smaller size takes its own."""
    kernels.load("greedy", run)
    from exactree.solver.fit.search.candidates import Known

    trial = partial(_trial, problem, board, run, Known())
    cleared, lowest = 1, math.inf
    while cleared <= problem.most_leaves:
        tried = yield from trial(cleared, None, problem.leaf_cost)
        if tried.is_clear:
            break
        if not tried.has_improved:
            cleared = max(cleared + 1, leaves_of(board.plan or []))
    for size in reversed(range(1, cleared)):
        price = problem.leaf_cost
        while True:
            tried = yield from trial(size, size, price)
            if not tried.has_improved:
                if tried.is_clear or not price:
                    break
                price = 0
        # With no price on leaves, every tree that a trial finds is better, but for its rounding.
        lowest = lowest if tried.is_clear else min(lowest, tried.bound)
    is_met = lowest >= board.upper - 3 * _LEAST_GAIN
    board.raise_bound(board.upper if is_met else int(lowest), "search")


class _Tried(NamedTuple):
    """`is_clear` says that no tree of those sizes is better. None costs less than `bound`."""

    is_clear: bool
    has_improved: bool
    bound: int


def _trial(
    problem: FitProblem,
    board: Board,
    run: Run,
    known: "Known",
    least: int,
    most: int | None,
    price: int,
) -> Generator[int, None, _Tried]:
    """Look for a better tree of `least` to `most` leaves, with `price` for each leaf past those."""
    loss: Any = problem.loss
    before, best = board.upper, problem.routed(board.plan or problem.single_leaf)
    limit = loss.value(best.reached, best.labels) * MOST_UNITS
    limit += problem.leaf_cost * (leaves_of(best.plan) - least) + price * least
    if not (linear := Linear.of_ratio(loss, limit, price, least)).is_exact:
        linear = Linear.of_ratio(loss, limit := limit - _LEAST_GAIN, price, least)
    if limit <= price * least:
        return _Tried(True, False, before)
    guide = linear.guide(problem, NARROW if linear.is_exact else MOST_UNITS, best.said)
    inner = guide.problem if most is None else guide.problem.with_limits(leaves=most)

    def bound(cost: int) -> int:
        lowest = min(guide.shift + cost / guide.scale, Fraction(limit))
        return max(math.floor(lowest) + (problem.leaf_cost - price) * least - 1, 0)

    def tidied(plan: Plan) -> Plan:
        routed = problem.routed(plan)
        labels = loss.tidied(routed.reached, routed.labels).tolist()
        return [
            new if isinstance(step, int) else step for step, new in zip(plan, labels, strict=True)
        ]

    goal = math.ceil((limit - guide.shift) * guide.scale)
    relay = Relay(inner, board, bound if least == 1 and most is None else None, goal, tidied)
    yield from FitSearch(known).steps(inner, relay, run)
    return _Tried(relay.plan is None, board.upper < before, bound(relay.lower))
