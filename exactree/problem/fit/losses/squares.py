"""Losses that are the squared distance of each row's target from its leaf's mean."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.losses.loss import MOST_UNITS, Loss, whole_weights

UNITS = 2**44  # that a single leaf loses


@dataclass(frozen=True, eq=False, kw_only=True)
class Squares(Loss):
    """A leaf loses Σ weight × |mean − its own mean|² over merged rows, plus their `scatter`.

    `means[coordinate, row]` is a merged row's. Weights are whole numbers, so that an empty side
    weighs exactly 0.
    """

    weights: NDArray[np.float64]
    means: NDArray[np.float64]
    scatter: int
    criterion = "squares"
    unit = Fraction(1, UNITS)
    exact = False

    def sums(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        columns = [*(self.weights * self.means), self.weights]
        return np.column_stack(columns), np.zeros(len(self.weights), np.int64)

    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        weights, means = self.weights[rows], self.means[:, rows]
        centre = means @ weights / max(weights.sum(), 1)
        return 0, squares(weights, means - centre[:, None])

    def total(self, leaves: NDArray[np.intp], labels: NDArray[np.intp]) -> int:
        mass = np.maximum(np.bincount(leaves, self.weights), 1)
        centres = np.array([np.bincount(leaves, self.weights * own) / mass for own in self.means])
        return self.scatter + squares(self.weights, self.means - centres[:, leaves])


def squares(weights: NDArray[np.float64], gaps: NDArray[np.float64]) -> int:
    return round(float((gaps**2 @ weights).sum()))


def rounded_weights(weights: NDArray[np.float64]) -> tuple[NDArray[np.float64], bool]:
    """Whole numbers in proportion, and whether they are exactly so."""
    scaled, are_whole = whole_weights(weights)
    return scaled if are_whole else np.ceil(scaled / scaled.sum() * MOST_UNITS), are_whole


def scale_for(loss: float) -> float:
    """What to multiply targets by, so that this squared error becomes `UNITS`."""
    return math.sqrt(UNITS / (loss or 1))
