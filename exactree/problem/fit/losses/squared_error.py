"""The squared error over that of the mean, which is 1 − R²."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.problem.fit.losses.loss import MOST_UNITS, Loss, whole_weights
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training

_REGRESSION_UNITS = 2**44


@dataclass(frozen=True, eq=False)
class SquaredError(Loss):
    """A leaf loses Σ weight × (mean − its own mean)² over merged rows, plus their `scatter`.

    Weights are whole numbers, so that an empty side weighs exactly 0.
    """

    weights: NDArray[np.float64]
    means: NDArray[np.float64]
    scatter: int
    name = "squared_error"
    task = "regression"
    criterion = "squares"
    unit = Fraction(1, _REGRESSION_UNITS)
    exact = False

    @classmethod
    def of(cls, rows: MergedRows) -> Self:
        training, merged = rows.training, rows.merged
        weights, whole = whole_weights(training)
        if not whole:
            weights = np.ceil(weights / weights.sum() * MOST_UNITS)
        y = np.where(weights > 0, training.target - training.target[weights.argmax()], 0)
        y = y / (np.abs(y).max() or 1)
        y -= np.average(y, weights=weights)
        y *= math.sqrt(_REGRESSION_UNITS / (weights @ y**2 or 1))
        mass = np.bincount(merged, weights).astype(np.float64)
        means = np.bincount(merged, weights * y) / np.maximum(mass, 1)
        return cls(mass, means, _squares(weights, y - means[merged]))

    def sums(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        columns = [self.weights * self.means, self.weights]
        return np.column_stack(columns), np.zeros(len(self.weights), np.int64)

    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        weights, means = self.weights[rows], self.means[rows]
        return 0, _squares(weights, means - weights @ means / max(weights.sum(), 1))

    def total(self, leaves: NDArray[np.intp], labels: NDArray[np.intp]) -> int:
        mass = np.maximum(np.bincount(leaves, self.weights), 1)
        centres = np.bincount(leaves, self.weights * self.means) / mass
        return self.scatter + _squares(self.weights, self.means - centres[leaves])

    def leaves(self, training: Training, reached: NDArray[np.intp], said: list[int]) -> list[Leaf]:
        """Each says its rows' mean, or that of all rows where it has no weight."""
        y, weights = training.target, training.weights / training.weights.max()
        mass = np.bincount(reached, weights, len(said))
        means = np.full(len(said), np.average(y, weights=weights))
        for _ in range(2):  # the second pass removes the rounding of the first
            shift = np.bincount(reached, weights * (y - means[reached]), len(said))
            means += np.divide(shift, mass, out=np.zeros(len(said)), where=mass > 0)
        return list(map(Leaf, means.tolist()))

    @staticmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        y, said, weights = rows.y.astype(np.float64), rows.predictions(tree), rows.weights
        shifted = y - y[weights.argmax()]  # a constant target then has no error at all
        spread = shifted - np.average(shifted, weights=weights)
        errors, total = float(weights @ (y - said) ** 2), float(weights @ spread**2)
        return Score(errors, total, float(weights @ np.spacing(said) ** 2) / (total or 1))


def _squares(weights: NDArray[np.float64], gaps: NDArray[np.float64]) -> int:
    return round(float(weights @ gaps**2))
