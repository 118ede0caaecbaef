"""Losses by label costs: a sum over rows of what each row's predicted label costs."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InternalError
from exactree.model.nodes import Leaf
from exactree.problem.fit.losses.kinds.loss import Loss, Positions, Sums
from exactree.problem.fit.losses.kinds.rounding import (
    MOST_UNITS,
    Reals,
    power_of_two_above,
    whole_costs,
)
from exactree.problem.fit.rows import MergedRows

# At first, a cost is capped only if it is this many times a leaf's penalty, and a usual cost.
_PENALTIES, _USUAL_COSTS = 2**10, 2**20


@dataclass(frozen=True, eq=False)
class RealCosts:
    """A choice of labels truly loses `least` + `unit` × its sum of `costs[row, label]`."""

    costs: Reals
    unit: Fraction
    least: Fraction = Fraction(0)


@dataclass(frozen=True, eq=False)
class LabelLoss(Loss):
    """`errors[row, label]` is what predicting the label loses on a merged row.

    If those were rounded or capped, `real` has the true costs, and `cap` the most by which a label
    counts as dearer than its row's best, in terms of the objective.
    """

    errors: NDArray[np.int64]
    unit: Fraction
    exact: bool
    offset: Fraction = Fraction(0)
    least: Fraction = Fraction(0)
    real: RealCosts | None = None
    cap: Fraction | None = None
    task = "classification"
    criterion = "gains"
    is_relative = False

    @classmethod
    def of_costs(cls, real: RealCosts, penalty: Fraction) -> Self:
        """Keep small whole costs as they are. Round others, with those that bar a label capped."""
        costs = real.costs
        if costs.max(axis=1).sum() <= 2**32 and np.array_equal(costs, np.floor(costs)):
            errors = costs.astype(np.int64, order="F")
            return cls(errors, real.unit, True, real.least, real.least)
        regrets = costs - costs.min(axis=1, keepdims=True)
        if not len(paid := regrets[regrets > 0]):
            return cls._rounded(real, math.inf)
        usual = float(np.partition(paid, len(paid) // 10)[len(paid) // 10])
        leaf = float(min(penalty / real.unit, Fraction(paid.sum())))
        # A tree that pays twice what the best single leaf does is of no interest.
        enough = 2 * max(float(regrets.sum(axis=0).min()), usual)
        return cls._rounded(real, min(enough, max(_PENALTIES * leaf, _USUAL_COSTS * usual)))

    @classmethod
    def _rounded(
        cls, real: RealCosts, cap: float, leaf: float = 0.0, anchor: Positions | None = None
    ) -> Self:
        is_capped = cap < math.inf and np.ptp(real.costs, axis=1).max() > power_of_two_above(cap)
        cap = cap if is_capped else math.inf
        errors, unit, offset, exact = whole_costs(real.costs, cap, MOST_UNITS, leaf, anchor)
        if exact and (factor := int(np.gcd.reduce(errors, axis=None))):
            errors, unit = errors // factor, unit * factor
        most = Fraction(power_of_two_above(cap)) * real.unit if is_capped else None
        offset = real.least + offset * real.unit
        return cls(errors, unit * real.unit, exact, offset, real.least, real, most)

    def finer(
        self, reached: Positions, labels: Positions, penalty: Fraction, reach: Fraction
    ) -> "LabelLoss | None":
        real = self.real or RealCosts(self.errors.astype(np.float64), self.unit, self.offset)
        leaf, cap = float(min(penalty, reach) / real.unit), float(reach / real.unit)
        return self._rounded(real, cap, leaf, labels[reached])

    def sums(self) -> Sums:
        errors = self.errors.T
        most, least = errors.max(axis=0), errors.min(axis=0)
        sums = np.zeros((max(2, len(errors)) + 1, len(most)))
        sums[: len(errors)], sums[-1] = most - errors, most - least
        return Sums(sums.T, least, least)

    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        by_label = self.errors.T  # contiguous this way round, where NumPy sums far faster
        totals = (by_label if isinstance(rows, slice) else by_label.take(rows, axis=1)).sum(axis=1)
        label = int(totals.argmin())
        return label, int(totals[label])

    def total(self, reached: Positions, labels: Positions) -> int:
        if len(labels) == 1:
            return int(self.errors[:, labels[0]].sum())
        cells = labels[reached] * len(reached) + np.arange(len(reached))
        return int(self.errors.T.take(cells).sum())

    def value(self, reached: Positions, labels: Positions) -> Fraction:
        if (real := self.real) is None:
            return super().value(reached, labels)
        return real.least + real.unit * Fraction(paid(real.costs, labels[reached]))

    def worst(self) -> int:
        return int(self.errors.max(axis=1).sum())

    def doubt(self, leaves: int) -> int:
        return 0

    def leaves(self, rows: MergedRows, reached: Positions, labels: Positions) -> list[Leaf]:
        names = rows.training.labels or ()
        return [Leaf(names[at]) for at in labels]


class Priced(LabelLoss):
    """What an engine makes up in order to solve another problem. Its trees reach no user."""

    name = title = "priced"

    @classmethod
    def of(cls, rows: MergedRows, penalty: Fraction) -> Self:
        raise InternalError("no option names this loss")


def paid(costs: Reals, said: Positions) -> float:
    """Add up `costs[row, label]` over the rows, when each gets the label `said[row]`."""
    return float(costs[np.arange(len(said)), said].sum())
