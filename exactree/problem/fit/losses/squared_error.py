"""The squared error over that of the mean, which is 1 − R²."""

from fractions import Fraction
from typing import Self

import numpy as np

from exactree.model.nodes import Leaf
from exactree.problem.fit.losses.kinds.loss import Positions
from exactree.problem.fit.losses.kinds.rounding import require_close, whole_weights
from exactree.problem.fit.losses.kinds.squares import UNITS, Squares, scale_for, squares
from exactree.problem.fit.rows import MergedRows


class SquaredError(Squares):
    name = "squared_error"
    title = "1 − R²"
    task = "regression"

    @classmethod
    def of(cls, rows: MergedRows, penalty: Fraction) -> Self:
        target, merged = rows.training.learnt, rows.merged
        weights = whole_weights(rows.training.weights)
        y = np.where(weights.whole > 0, target - target[weights.real.argmax()], 0)
        y = y / (np.abs(y).max() or 1)
        y -= np.average(y, weights=weights.real)
        if not weights.exact:  # each weight was rounded by less than 1
            counted = y[weights.whole > 0]
            require_close(float(counted @ counted), float(weights.real @ y**2))
        y *= scale_for(weights.real @ y**2)
        mass = np.bincount(merged, weights.whole).astype(np.float64)
        means = np.bincount(merged, weights.whole * y) / np.maximum(mass, 1)
        # A leaf's mean lies among the targets, so this is the most that a unit of weight loses.
        farthest = np.maximum(y - y.min(), y.max() - y) ** 2 / UNITS
        return cls(
            weights=mass,
            means=means[None],
            scatter=squares(weights.whole, y - means[merged]),
            excess=float(weights.raised @ farthest),
            shortfall=float(weights.lowered @ farthest),
            distortion=weights.distortion,
        )

    def leaves(self, rows: MergedRows, reached: Positions, labels: Positions) -> list[Leaf]:
        """Each says its rows' mean, or that of all rows where it has no weight."""
        training, reached, size = rows.training, reached[rows.merged], len(labels)
        y, weights = training.learnt, training.weights / training.weights.max()
        mass = np.bincount(reached, weights, size)
        means = np.full(size, np.average(y, weights=weights))
        for _ in range(2):  # the second pass removes the rounding of the first
            shift = np.bincount(reached, weights * (y - means[reached]), size)
            means += np.divide(shift, mass, out=np.zeros(size), where=mass > 0)
        return list(map(Leaf, means.tolist()))
