"""The best tree under F1, as a series of fits with weights (Dinkelbach 1967).

Write E for the errors FP + FN, D for 2 TP + E, P for the positives' weight, C for the penalty and
U for the incumbent's objective. A tree of k leaves is better exactly if E - r D < 0, where
r = U - C k. That is (1 - r) FP + (1 + r) FN < 2 r P, a weighted count of errors.
"""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from exactree.problem.fit.losses.f1 import F1, by_label
from exactree.problem.fit.losses.labels import Priced
from exactree.problem.fit.losses.loss import MOST_UNITS, label_masses
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.max_leaves import MaxLeaves
from exactree.problem.plan import Plan, leaves_of, route
from exactree.solver.fit.relay import Relay, Steps, finish
from exactree.solver.fit.search.engine import Search
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant
from exactree.solver.runtime.run import Run

# Whole weights under this total take the fastest kernels. Others are rounded, and a tree must then
# be better by the tolerance.
_NARROW = 2**29
_TOLERANCE = Fraction(1, 10**10)


class Ratio(Engine[FitProblem]):
    name = "search"

    def refusal(self, problem: FitProblem) -> str | None:
        return None if isinstance(problem.loss, F1) and not problem.rules else "this is for F1"

    def entrants(self, problem: FitProblem, run: Run, leads: bool) -> list[Entrant]:
        return [Entrant(lambda board, run: finish(ratio_steps(problem, board, run), run))]


def ratio_steps(problem: FitProblem, board: Board, run: Run) -> Steps:
    """One fit clears all sizes from some k up, and then each smaller size takes its own."""
    trial, cleared = partial(_Trial, problem, board), 1
    while cleared <= problem.most_leaves:
        yield from (tried := trial(cleared)).steps(run)
        if tried.is_clear:
            break
        if not tried.has_improved:
            cleared = max(cleared + 1, leaves_of(board.plan or []))
    for size in reversed(range(1, cleared)):
        is_priced = True
        while True:
            yield from (tried := trial(size, is_capped=True, is_priced=is_priced)).steps(run)
            if not tried.has_improved:
                if tried.is_clear or not is_priced:
                    break
                is_priced = False
    board.raise_bound(board.upper, "search")


def exact_objective(problem: FitProblem, plan: Plan) -> Fraction:
    loss: Any = problem.loss
    labels = np.array([step if isinstance(step, int) else 0 for step in plan])
    ratio = loss.ratio(route(plan, problem.grid, problem.atoms), labels)
    return ratio + problem.penalty * leaves_of(plan)


class _Trial:
    """Looks for a tree with E - r D + C L (leaves - k) < 0, where r is that of k leaves.

    A better tree has E < U D and D ≥ 2 P - E, so D > L = 2 P / (1 + U). The sum is therefore
    below 0 for every better tree of k leaves or more, and if there is no such sum, those sizes are
    clear. With k = 1 it is at most L (objective - U), which bounds the objective. Under a cap of k
    leaves and with no price on them, every tree that it finds is better.
    """

    def __init__(
        self,
        problem: FitProblem,
        board: Board,
        size: int,
        is_capped: bool = False,
        is_priced: bool = True,
    ) -> None:
        loss: Any = problem.loss
        self._problem, self._board, self._before = problem, board, board.upper
        self.is_clear = self.has_improved = False
        self._best = exact_objective(problem, board.plan or problem.single_leaf)
        positives, rate = int(loss.positives.sum()), self._best - problem.penalty * size
        most = 2 * (positives + int(loss.negatives.sum()))
        is_exact = rate.denominator * most < _NARROW
        scale = Fraction(rate.denominator) if is_exact else Fraction(MOST_UNITS, most)
        if not is_exact:
            rate, self._best = rate - _TOLERANCE, self._best - _TOLERANCE
        self._least = 2 * positives / (1 + self._best) * scale
        price = problem.penalty * self._least * is_priced
        self._goal = 2 * rate * positives * scale + price * size
        self._bounds_all = size == 1 and not is_capped
        self._is_moot = rate <= 0
        wrong, missed = max(float((1 - rate) * scale), 0), float((1 + rate) * scale)
        labels = loss.errors.shape[1]
        costs = by_label(loss.negatives * wrong, loss.positives * missed, loss.positive, labels)
        errors = np.asfortranarray(np.rint(costs).astype(np.int64))
        # A lower price keeps the argument true, and a whole one keeps the costs small.
        self._goal -= price % 1 * size
        price -= price % 1
        priced = Priced(errors, Fraction(1), is_exact)
        self._inner = replace(problem, loss=priced, penalty=price, price=price)
        if is_capped:
            self._inner = self._inner.with_restriction(MaxLeaves(size))

    def steps(self, run: Run) -> Steps:
        self.is_clear = self._is_moot
        if not self._is_moot:
            bound = self._bound if self._bounds_all else None
            label = partial(with_likely_negatives, self._problem)
            relay = Relay(self._inner, self._board, bound, -(-self._goal // 1), label)
            yield from Search().steps(self._inner, relay, run)
            self.is_clear, self.has_improved = relay.plan is None, self._board.upper < self._before

    def _bound(self, cost: int) -> int:
        objective = self._best + min(cost - self._goal, Fraction(0)) / self._least - _TOLERANCE
        return max(int(objective * MOST_UNITS), 0)


def with_likely_negatives(problem: FitProblem, plan: Plan) -> Plan:
    """F1 does not tell the other labels apart, so each leaf that says one says its commonest."""
    loss: Any = problem.loss
    if loss.errors.shape[1] <= 2:
        return plan
    reached, masses = (
        route(plan, problem.grid, problem.atoms),
        label_masses(problem, problem.training.weights),
    )
    by_leaf = np.array([np.bincount(reached, mass, len(plan)) for mass in masses.T])
    by_leaf[loss.positive] = -1
    return [
        int(label) if isinstance(step, int) and step != loss.positive else step
        for step, label in zip(plan, by_leaf.argmax(axis=0), strict=True)
    ]
