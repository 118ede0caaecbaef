"""The one place that turns real costs and weights into the whole numbers that engines add up.

Rounding goes down. A tree then costs the engines no more than it truly does, so their lower bounds
hold for the true problem, and what rounding lost shows as a gap between a tree and its bound.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError

Reals = NDArray[np.float64]

# Sums of units stay below this, so float64 holds them exactly.
MOST_UNITS = 2**50
_MOST_ROUNDING = 1e-6


class WholeCosts(NamedTuple):
    """Any choice of labels truly costs at least `offset` + `unit` × its sum of `costs[row, label]`.

    If `exact`, it costs just that, unless it pays a cost that was capped.
    """

    costs: NDArray[np.int64]
    unit: Fraction
    offset: Fraction
    exact: bool


def whole_costs(
    costs: Reals,
    cap: float = math.inf,
    units: int = MOST_UNITS,
    leaf: float = 0.0,
    anchor: NDArray[np.intp] | None = None,
) -> WholeCosts:
    """Round `costs[row, label]` down, so that they total at most `units` with one `leaf`.

    A label counts as at most about `cap` dearer than its row's best. One huge cost would otherwise
    take all the units, and leave none to tell the small ones apart. If the costs are not whole at
    this scale, the labels `anchor[row]` and the `leaf` still lose nothing to rounding.
    """
    least = costs.min(axis=1)
    regrets = costs.T - least  # contiguous by label, which is how the engines read them
    if cap < math.inf:
        np.minimum(regrets, power_of_two_above(cap), out=regrets)
    spread = float(regrets.max(axis=0).sum()) + leaf
    if anchor is not None:
        spread *= 1 + len(costs) / units  # anchoring may widen each row by a unit
    unit = Fraction(power_of_two_above(spread / units))
    scaled = regrets / float(unit)
    whole = np.floor(scaled)
    exact, offset = np.array_equal(whole, scaled), Fraction(float(least.sum()))
    if anchor is not None and not exact:
        if leaf >= unit:
            unit = Fraction(leaf) / (Fraction(leaf) // unit)
        kept = regrets[anchor, np.arange(len(costs))]
        whole = np.floor((regrets - kept) / float(unit))
        lowest = whole.min(axis=0)
        whole -= lowest
        offset += Fraction(float(kept.sum())) + int(lowest.sum()) * unit
    return WholeCosts(whole.astype(np.int64).T, unit, offset, exact)


def power_of_two_above(number: float) -> float:
    """Multiplying or dividing by it rounds nothing."""
    return math.ldexp(1.0, max(math.frexp(number)[1], -1000))


class WholeWeights(NamedTuple):
    """`real` is in proportion to the given weights, and `whole` is that rounded down.

    A weight above 0 stays at least 1, so that a leaf that has weight is seen to have it.
    """

    whole: Reals
    real: Reals

    def merged(self, summed: Callable[[Reals], Reals]) -> "WholeWeights":
        """Round the sums of merged rows instead, which loses a unit for each sum, not each row."""
        whole, rest = summed(self.whole), summed(self.real - self.whole)
        real = np.where(rest < 0, summed(self.real), whole + rest)  # or tiny sums would cancel
        return WholeWeights(np.maximum(whole + np.floor(rest), whole > 0), real)

    @property
    def raised(self) -> Reals:
        return np.maximum(self.whole - self.real, 0)

    @property
    def lowered(self) -> Reals:
        return np.maximum(self.real - self.whole, 0)

    @property
    def exact(self) -> bool:
        return np.array_equal(self.whole, self.real)

    @property
    def distortion(self) -> float:
        """The greatest share by which a weight has changed."""
        changes = np.abs(self.whole - self.real)
        return float((changes / np.maximum(np.minimum(self.whole, self.real), 1e-300)).max())


def whole_weights(weights: Reals, total: int | None = None) -> WholeWeights:
    """Scale weights to the smallest whole numbers that are in exact proportion, or else round them.

    With `total`, they are scaled to between half of that and all of it in either case.
    """
    if total is None and weights.min() == weights.max():
        return WholeWeights(ones := np.ones(len(weights)), ones)
    real = weights / power_of_two_above(float(weights.sum())) * (total or MOST_UNITS)
    whole = np.floor(real)
    if total is None and np.array_equal(whole, real):
        whole /= np.gcd.reduce(whole.astype(np.int64))
        return WholeWeights(whole, whole)
    return WholeWeights(np.maximum(whole, weights > 0), real)


def require_close(rounding: float, single_leaf: float) -> None:
    """Refuse weights whose `rounding` could swamp the loss of a single leaf."""
    if rounding > _MOST_ROUNDING * single_leaf:
        cause = "the weights differ too much: the rows that matter have too small a share of them"
        raise InputError(cause, "sample_weight")


def as_meant(number: float) -> Fraction:
    """The simple fraction that a float stands for: 0.01 is one hundredth, which no float is."""
    simple = Fraction(number).limit_denominator(10**6)
    return simple if math.isclose(simple, number, rel_tol=1e-14) else Fraction(number)
