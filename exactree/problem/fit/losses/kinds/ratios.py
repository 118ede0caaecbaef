"""Losses that are a ratio of two sums of label costs. Engines solve them as a series of sums."""

from abc import abstractmethod
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactree.problem.fit.losses.kinds.labels import LabelLoss
from exactree.problem.fit.losses.kinds.loss import USUAL_DOUBT, Positions
from exactree.problem.fit.losses.kinds.rounding import MOST_UNITS, Reals
from exactree.problem.fit.rates import Rates

# Engines look only for trees that are better by this much, so that the series comes to an end.
LEAST_GAIN = Fraction(1, 10**10)


@dataclass(frozen=True, eq=False, kw_only=True)
class RatioLoss(LabelLoss):
    """The loss is `numerator` over `denominator`, each a factor for each of the `rates`.

    It lies between 0 and 1. A ratio is no sum over leaves, so `errors` only steers heuristics.
    """

    rates: Rates
    numerator: Reals
    denominator: Reals
    is_additive = False
    is_relative = True
    excess = 4 * float(LEAST_GAIN)

    @abstractmethod
    def least_denominator(self, ratio: Fraction) -> Fraction:
        """No tree whose loss is at most `ratio` has a smaller denominator."""

    def tidied(self, reached: Positions, labels: Positions) -> Positions:
        """Give the leaves labels that lose as much as these, and that make more sense."""
        return labels

    def value(self, reached: Positions, labels: Positions) -> Fraction:
        rates = self.rates.under(labels[reached])
        return Fraction(float(self.numerator @ rates)) / Fraction(float(self.denominator @ rates))

    def total(self, reached: Positions, labels: Positions) -> int:
        return round(self.value(reached, labels) * MOST_UNITS)

    def worst(self) -> int:
        return MOST_UNITS

    def doubt(self, leaves: int) -> int:
        return USUAL_DOUBT

    def finer(
        self, reached: Positions, labels: Positions, penalty: Fraction, reach: Fraction
    ) -> None:
        return None

    @property
    def has_whole_amounts(self) -> bool:
        return np.array_equal(self.rates.amounts, np.floor(self.rates.amounts))
