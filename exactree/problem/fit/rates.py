"""Sums over the rows that get certain labels, and linear inequalities between such sums.

Fairness, a floor on sensitivity and a treatment budget are all such inequalities. Engines see only
this form.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]

# An inequality may be missed by this share of its terms, since floats cannot add them exactly.
ROUNDING = 3e-13


class Rates(NamedTuple):
    """A row adds `amounts[row, rate]` to a rate if it gets a label with `counted[label, rate]` 1.

    The rows are merged rows, and no amount is negative.
    """

    amounts: Reals
    counted: Reals

    @classmethod
    def joined(cls, parts: Sequence["Rates"], rows: int, labels: int) -> "Rates":
        amounts = np.hstack([np.empty((rows, 0)), *(part.amounts for part in parts)])
        return cls(amounts, np.hstack([np.empty((labels, 0)), *(part.counted for part in parts)]))

    def under(self, said: NDArray[np.intp]) -> Reals:
        """Give each rate when each row gets the label `said[row]`."""
        return (self.amounts.T * self.counted.T[:, said]).sum(axis=1)

    def costs(self, factors: Reals) -> Reals:
        """Give the [row, label] costs whose sum is that of the rates times these factors."""
        return ((self.counted * factors) @ self.amounts.T).T


class Inequality(NamedTuple):
    """The sum of `factors[rate]` × that rate is at most `bound`."""

    factors: Mapping[int, Fraction]
    bound: Fraction


@dataclass(frozen=True, eq=False)
class Inequalities:
    rates: Rates
    each: tuple[Inequality, ...]

    @classmethod
    def joined(cls, parts: Sequence["Inequalities"], rows: int, labels: int) -> "Inequalities":
        each, first = [], 0
        for part in parts:
            for factors, bound in part.each:
                each.append(Inequality({first + at: f for at, f in factors.items()}, bound))
            first += part.rates.amounts.shape[1]
        return cls(Rates.joined([part.rates for part in parts], rows, labels), tuple(each))

    @cached_property
    def matrix(self) -> Reals:
        """[inequality, rate]: the factors."""
        matrix = np.zeros((len(self.each), self.rates.amounts.shape[1]))
        for row, (factors, _) in zip(matrix, self.each, strict=True):
            row[list(factors)] = list(map(float, factors.values()))
        return matrix

    @cached_property
    def bounds(self) -> Reals:
        return np.array([float(each.bound) for each in self.each])

    @cached_property
    def sizes(self) -> Reals:
        """For each inequality, the most that its terms could come to, whatever their signs."""
        return np.abs(self.matrix) @ self.rates.amounts.sum(axis=0) + np.abs(self.bounds)

    def scaled(self) -> tuple[Reals, Reals]:
        """Give `matrix` and `bounds` with each inequality divided by its size."""
        sizes = np.where(self.sizes > 0, self.sizes, 1)
        return self.matrix / sizes[:, None], self.bounds / sizes

    def hold(self, said: NDArray[np.intp]) -> bool:
        """Whether all hold when each row gets the label `said[row]`."""
        rates = self.rates.under(said)
        allowance = ROUNDING * (np.abs(self.matrix) @ rates + np.abs(self.bounds))
        return bool((self.matrix @ rates <= self.bounds + allowance).all())
