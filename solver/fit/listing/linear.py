"""A tree's cost, or less, as a plain sum over rows; and the fit with no rules that this gives."""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.losses.kinds.labels import LabelLoss, Priced, paid
from exactree.problem.fit.losses.kinds.ratios import RatioLoss
from exactree.problem.fit.losses.kinds.rounding import MOST_UNITS, Reals, whole_costs
from exactree.problem.fit.problem import FitProblem
from exactree.solver.fit.search.engine import FitSearch

# Costs that total `NARROW` take the fastest kernels.
NARROW = 2**28
_FLOAT_ERROR = 1e-14


@dataclass(frozen=True, eq=False)
class Guide:
    """A fit with no rules, whose costs bound those of another problem's trees.

    A tree that complies truly costs at least `shift` + its cost in `problem` / `scale`.
    """

    problem: FitProblem
    scale: Fraction = Fraction(1)
    shift: Fraction = Fraction(0)
    search: FitSearch = field(default_factory=FitSearch)

    def bound(self, cost: int) -> int:
        """Turn a lower bound on the cost here into one on the true cost."""
        return math.ceil(self.shift + cost / self.scale)

    def budget(self, limit: int) -> int:
        """A tree that complies and truly costs less than `limit` costs less than this here."""
        return math.floor((limit - 1 - self.shift) * self.scale) + 1


class Linear(NamedTuple):
    """A tree costs at least `shift` + `unit` × (its sum of `costs[row, label]` + `leaf` × leaves).

    That holds for the trees of `least_leaves` or more that cost less than `limit`.
    """

    costs: Reals
    leaf: Fraction
    limit: Fraction
    shift: Fraction = Fraction(0)
    unit: Fraction = Fraction(1)
    least_leaves: int = 1
    is_exact: bool = False  # whether floats have rounded none of it

    @classmethod
    def below(cls, problem: FitProblem, limit: int) -> "Linear":
        """Bound the cost of every tree that costs less than `limit`, under label costs."""
        loss = problem.loss
        assert isinstance(loss, LabelLoss)
        if not isinstance(loss, RatioLoss):
            costs = loss.errors.astype(np.float64) * problem.error_cost
            return cls(costs, Fraction(problem.leaf_cost), Fraction(limit))
        linear = cls.of_ratio(loss, Fraction(limit), problem.leaf_cost, 1)
        return linear._replace(shift=linear.shift - 1, is_exact=False)  # a ratio's cost is rounded

    @classmethod
    def of_ratio(cls, loss: RatioLoss, limit: Fraction, leaf_cost: int, leaves: int) -> "Linear":
        """Linearise a ratio N / D (Dinkelbach 1967), for the trees of so many leaves or more.

        Such a tree costs less than `limit` only if its ratio is below r, what is left of the limit
        after so many leaves. Then D is at least some L, so N / D ≥ r + (N - r D) / L.
        """
        ratio = min(max((limit - leaf_cost * leaves) / MOST_UNITS, Fraction(0)), Fraction(1))
        size = 2 * Fraction(loss.rates.costs(loss.denominator).max(axis=1).sum())
        is_exact = loss.has_whole_amounts and ratio.denominator * size < NARROW
        times = ratio.denominator if is_exact else 1
        costs = loss.rates.costs(times * loss.numerator - float(times * ratio) * loss.denominator)
        unit = MOST_UNITS / (loss.least_denominator(ratio) * times)
        return cls(costs, leaf_cost / unit, limit, ratio * MOST_UNITS, unit, leaves, is_exact)

    def sum_of(self, said: NDArray[np.intp], leaves: int) -> float:
        return paid(self.costs, said) + float(self.leaf) * leaves

    def plus(self, costs: Reals, constant: float) -> "Linear":
        """Add terms, in the units of `costs`, that come to at most 0 if a tree complies."""
        error = _FLOAT_ERROR * (float(np.abs(costs).max(axis=1).sum()) + abs(constant))
        shift = self.shift + self.unit * Fraction(constant - error)
        return self._replace(costs=self.costs + costs, shift=shift, is_exact=False)

    def guide(
        self, problem: FitProblem, units: int, anchor: NDArray[np.intp] | None = None
    ) -> Guide:
        """Round the costs down to so many units. The labels `anchor[row]` lose nothing by that."""
        least = self.costs.min(axis=1)
        # A tree that pays all this for one row or one leaf is past the limit already.
        room = max(float((self.limit - self.shift) / self.unit) - float(least.sum()), 0.0)
        leaf = min(self.leaf, Fraction(2 * room))
        errors, unit, offset, exact = whole_costs(self.costs, room, units, float(leaf), anchor)
        price = math.floor(leaf / unit)
        if exact and (factor := math.gcd(int(np.gcd.reduce(errors, axis=None)), price)):
            errors, price, unit = errors // factor, price // factor, unit * factor
        offset += (self.leaf - price * unit) * self.least_leaves
        if not (self.is_exact and exact):
            offset -= Fraction(_FLOAT_ERROR * (room + float(np.abs(least).sum())))
        loss = Priced(errors, Fraction(1), units <= NARROW)
        free = replace(
            problem.without_rules(), loss=loss, penalty=Fraction(price), price=Fraction(price)
        )
        return Guide(free, 1 / (self.unit * unit), self.shift + self.unit * offset)
