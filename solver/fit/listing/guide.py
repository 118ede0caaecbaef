"""Finds a *guide* for a problem with rules: a fit with none, whose costs bound the true ones."""

import math
from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.losses.kinds.labels import LabelLoss
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.rates import ROUNDING
from exactree.problem.plan import Plan, leaves_of
from exactree.solver.fit.listing.linear import NARROW, Guide, Linear
from exactree.solver.fit.listing.under_top import relaxed_steps, with_start_of
from exactree.solver.fit.relay import Relay
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run

_FINE = 2**44  # units, with which a guide loses nothing by its rounding
_MOST_CUTS = 30
_CLOSE = 2e-4  # of the bound, at which better multipliers are not worth another fit
_FIRST_CEILING, _CEILING_GROWTH, _LAST_CEILING = 4.0, 8, 2.0**24  # on the multipliers


def plain_guide(problem: FitProblem, limit: int) -> Guide:
    """Leave the rules out. The guide holds for the trees that cost less than `limit`."""
    if problem.loss.is_additive:
        return Guide(problem.without_rules())
    return Linear.below(problem, limit).guide(problem, _FINE)


def is_priced(problem: FitProblem) -> bool:
    """Whether the problem has inequalities that can be made a part of the guide's costs."""
    return bool(problem.inequalities.each) and isinstance(problem.loss, LabelLoss)


def priced_guide(
    problem: FitProblem, limit: int, board: Board, run: Run
) -> Generator[int, None, Guide]:
    """Lagrangian bound: add λ × (an inequality's sum - its bound) for each, with λ ≥ 0.

    That is at most 0 for a tree that complies, and is a sum over rows. The best tree's cost is
    concave in λ, so Kelley's cutting planes (1960) find the multipliers with the highest bound.
    """
    inequalities, linear = problem.inequalities, Linear.below(problem, limit)
    matrix, exact_bounds = inequalities.scaled()
    bounds = exact_bounds + ROUNDING
    unit = float(np.ptp(linear.costs, axis=1).sum() + linear.leaf) or 1.0
    with run.loading_code():
        planes = _Planes(len(bounds))

    def guide_at(multipliers: NDArray[np.float64], units: int) -> Guide:
        costs = inequalities.rates.costs(unit * multipliers @ matrix)
        return linear.plus(costs, -unit * float(multipliers @ bounds)).guide(problem, units)

    def cut_by(plan: Plan) -> float:
        said = problem.routed(plan).said
        value = linear.sum_of(said, leaves_of(plan)) / unit
        slopes = matrix @ inequalities.rates.under(said) - bounds
        planes.add(value, slopes)
        return value + float(slopes @ multipliers)

    best, chosen = -math.inf, (multipliers := np.zeros(len(bounds)))
    for _ in range(_MOST_CUTS):
        if board.plan is not None:
            cut_by(board.plan)
        guide = guide_at(multipliers, NARROW)
        relay = Relay(with_start_of(problem, guide.problem), board, guide.bound)
        yield from relaxed_steps(problem, guide.problem, guide.search, relay, run)
        if relay.plan is None or board.closed:
            break
        if (value := cut_by(relay.plan)) > best:
            best, chosen = value, multipliers
        hope, multipliers = planes.highest()
        if hope - best <= _CLOSE * abs(hope) and not planes.widen(multipliers):
            break
    return guide_at(chosen, _FINE)


class _Planes:
    """A linear programme: the multipliers at which the least of some planes is highest."""

    def __init__(self, size: int) -> None:
        from ortools.linear_solver import pywraplp

        self._solver = solver = pywraplp.Solver.CreateSolver("GLOP")
        self._multipliers = [solver.NumVar(0, _FIRST_CEILING, "") for _ in range(size)]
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

    def widen(self, found: NDArray[np.float64]) -> bool:
        """Raise the ceiling of each multiplier that has reached it, and say whether any had."""
        held = [
            m
            for m, at in zip(self._multipliers, found, strict=True)
            if _LAST_CEILING > m.ub() <= at
        ]
        for multiplier in held:
            multiplier.SetUb(multiplier.ub() * _CEILING_GROWTH)
        return bool(held)
