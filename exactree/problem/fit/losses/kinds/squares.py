"""Losses that are the squared distance of each row's target from its leaf's mean."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.losses.kinds.loss import Loss, Positions, Sums
from exactree.problem.fit.losses.kinds.rounding import Reals

UNITS = 2**44  # that a single leaf loses


@dataclass(frozen=True, eq=False, kw_only=True)
class Squares(Loss):
    """A leaf loses Σ weight × |mean − its own mean|² over merged rows, plus their `scatter`.

    `means[coordinate, row]` is a merged row's. Weights are whole numbers, so that an empty side
    weighs exactly 0.
    """

    weights: Reals
    means: Reals
    scatter: int
    excess: float
    shortfall: float
    distortion: float
    criterion = "squares"
    unit = Fraction(1, UNITS)
    exact = False

    def sums(self) -> Sums:
        columns = [*(self.weights * self.means), self.weights]
        nothing = np.zeros(len(self.weights), np.int64)
        return Sums(np.column_stack(columns), nothing, nothing)

    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        weights, means = self.weights[rows], self.means[:, rows]
        centre = means @ weights / max(weights.sum(), 1)
        return 0, squares(weights, means - centre[:, None])

    def total(self, reached: Positions, labels: Positions) -> int:
        mass = np.maximum(np.bincount(reached, self.weights), 1)
        centres = np.array([np.bincount(reached, self.weights * own) / mass for own in self.means])
        return self.scatter + squares(self.weights, self.means - centres[:, reached])


def squares(weights: Reals, gaps: Reals) -> int:
    return round(float((gaps**2 @ weights).sum()))


def scale_for(loss: float) -> float:
    """Give what to multiply targets by, so that this squared error becomes `UNITS`."""
    return math.sqrt(UNITS / (loss or 1))
