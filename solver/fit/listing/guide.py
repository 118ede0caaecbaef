"""A *guide* is a fit with no rules, whose costs bound those of the trees that obey them."""

import math
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.losses.f1 import F1, by_label
from exactree.problem.fit.losses.labels import LabelLoss, Priced
from exactree.problem.fit.losses.loss import MOST_UNITS
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.fairness import ROUNDING, Fairness
from exactree.problem.plan import Plan, leaves_of, route
from exactree.solver.fit.listing.under_top import relaxed_steps, with_top_of
from exactree.solver.fit.relay import Relay
from exactree.solver.fit.search.engine import Search
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run

# A rough guide takes the fastest kernels, and a fine one loses nothing by its rounding.
_ROUGH, _FINE = 2**28, 2**44
_MOST_CUTS = 25
_CLOSE = 2e-4  # of the bound, at which better multipliers are not worth another fit


@dataclass(frozen=True, eq=False)
class Guide:
    """A tree that complies truly costs at least `shift` + its cost in `problem` / `scale`."""

    problem: FitProblem
    scale: Fraction = Fraction(1)
    shift: Fraction = Fraction(0)
    search: Search = field(default_factory=Search)

    def bound(self, cost: int) -> int:
        return math.ceil(self.shift + cost / self.scale)

    def budget(self, limit: int) -> int:
        """A tree that complies and truly costs less than `limit` costs less than this here."""
        return math.floor((limit - 1 - self.shift) * self.scale) + 1


class Linear:
    """A tree's true cost, or less, as a sum: `costs[row, label]`, `leaf` for each leaf, `shift`.

    Under F1 that holds for the trees that cost less than `limit`, by the argument of `ratio`.
    """

    def __init__(self, problem: FitProblem, limit: int) -> None:
        loss: Any = problem.loss
        self.problem, self.shift = problem, 0.0
        self.costs, self.leaf = loss.errors * float(problem.error_cost), problem.leaf_cost
        if isinstance(loss, F1):
            rate, positives = min((limit - self.leaf) / MOST_UNITS, 1), loss.positives.sum()
            unit = MOST_UNITS * (1 + rate) / (2 * positives)
            wrong, missed = loss.negatives * (1 - rate) * unit, loss.positives * (1 + rate) * unit
            self.costs = by_label(wrong, missed, loss.positive, loss.errors.shape[1])
            self.shift = rate * (MOST_UNITS - 2 * positives * unit) - 1

    def value(self, plan: Plan, said: NDArray[np.intp]) -> float:
        total = self.costs[np.arange(len(said)), said].sum()
        return float(total + self.leaf * leaves_of(plan) + self.shift)

    def guide(self, units: int, if_positive: Any = 0.0, shift: float = 0.0) -> Guide:
        """With more costs for saying the positive label. All is rounded down."""
        costs = self.costs.copy()
        costs[:, self.problem.training.positive] += if_positive
        least = costs.min(axis=1)
        costs -= least[:, None]
        spread = costs.max(axis=1).sum() + self.leaf
        scale = Fraction(2) ** math.floor(math.log2(units / (spread or 1)))
        errors = np.asfortranarray(np.floor(costs * float(scale)).astype(np.int64))
        total = least.sum() + self.shift + shift
        total -= 1e-13 * (spread + np.abs(least).sum() + abs(self.shift) + abs(shift))
        price = Fraction(math.floor(self.leaf * scale))
        loss = Priced(errors, Fraction(1), units == _ROUGH)
        problem = replace(self.problem.without_rules(), loss=loss, penalty=price, price=price)
        return Guide(problem, scale, Fraction(total))


def plain_guide(problem: FitProblem, limit: int) -> Guide:
    """It leaves the rules out."""
    if problem.loss.is_additive:
        return Guide(problem.without_rules())
    return Linear(problem, limit).guide(_FINE)


def is_priced(problem: FitProblem) -> bool:
    """Whether fairness can be made a part of the guide's costs."""
    return problem.restriction(Fairness) is not None and isinstance(problem.loss, LabelLoss)


def fair_guide(
    problem: FitProblem, limit: int, board: Board, run: Run
) -> Generator[int, None, Guide]:
    """Lagrangian bound: add λ (a's rate - b's rate - gap) for each two groups, with λ ≥ 0.

    That is at most 0 for a fair tree, and is a sum over rows. The best tree's cost is concave in
    λ, so Kelley's cutting planes (1960) find the multipliers that give the highest bound.
    """
    fairness: Any = problem.restriction(Fairness)
    linear, shares = Linear(problem, limit), fairness.shares(problem)
    (higher, lower), gap = np.array(fairness.pairs()).T, fairness.rule.gap + ROUNDING
    unit = float(linear.costs.max(axis=1).sum()) or 1.0
    with run.loading_code():
        planes = _Planes(len(higher))

    def guide_at(multipliers: NDArray[np.float64], units: int) -> Guide:
        net = np.bincount(higher, multipliers) - np.bincount(lower, multipliers)
        return linear.guide(units, shares @ net * unit, -gap * multipliers.sum() * unit)

    def cut_by(plan: Plan) -> float:
        labels = np.array([step if isinstance(step, int) else 0 for step in plan])
        said = labels[route(plan, problem.grid, problem.atoms)]
        rates = (said == fairness.positive) @ shares
        value, slopes = linear.value(plan, said) / unit, rates[higher] - rates[lower] - gap
        planes.add(value, slopes)
        return value + slopes @ multipliers

    best, chosen = -math.inf, (multipliers := np.zeros(len(higher)))
    for _ in range(_MOST_CUTS):
        if board.plan is not None:
            cut_by(board.plan)
        guide = guide_at(multipliers, _ROUGH)
        relay = Relay(with_top_of(problem, guide.problem), board, guide.bound)
        yield from relaxed_steps(problem, guide.problem, guide.search, relay, run)
        if relay.plan is None or board.closed:
            break
        if (value := cut_by(relay.plan)) > best:
            best, chosen = value, multipliers
        hope, multipliers = planes.highest()
        if hope - best <= _CLOSE * abs(hope):
            break
    return guide_at(chosen, _FINE)


class _Planes:
    """A linear programme: the multipliers at which the least of some planes is highest."""

    def __init__(self, size: int) -> None:
        from ortools.linear_solver import pywraplp

        self._solver = solver = pywraplp.Solver.CreateSolver("GLOP")
        self._multipliers = [solver.NumVar(0, 2, "") for _ in range(size)]
        self._height = solver.NumVar(-solver.infinity(), solver.infinity(), "")
        # The slight tilt picks the smallest multipliers among equals.
        solver.Maximize(self._height - 1e-6 * solver.Sum(self._multipliers))

    def add(self, value: float, slopes: NDArray[np.float64]) -> None:
        plane = self._solver.Constraint(-self._solver.infinity(), value)
        plane.SetCoefficient(self._height, 1)
        for multiplier, slope in zip(self._multipliers, slopes.round(8).tolist(), strict=True):
            plane.SetCoefficient(multiplier, -slope)

    def highest(self) -> tuple[float, NDArray[np.float64]]:
        """Any multipliers give a true bound, so a failure only ends the hope for better ones."""
        if self._solver.Solve() != self._solver.OPTIMAL:
            return -1e9, np.zeros(len(self._multipliers))
        found = np.array([each.solution_value() for each in self._multipliers])
        return self._height.solution_value(), np.maximum(found, 0)
