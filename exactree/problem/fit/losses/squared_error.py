"""The squared error over that of the mean, which is 1 − R²."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.problem.fit.losses.loss import require_close
from exactree.problem.fit.losses.squares import Squares, rounded_weights, scale_for, squares
from exactree.problem.fit.rows import MergedRows


class SquaredError(Squares):
    name = "squared_error"
    task = "regression"

    @classmethod
    def of(cls, rows: MergedRows) -> Self:
        training, merged = rows.training, rows.merged
        weights, are_exact = rounded_weights(training.weights)
        y = np.where(weights > 0, training.target - training.target[weights.argmax()], 0)
        y = y / (np.abs(y).max() or 1)
        y -= np.average(y, weights=weights)
        if not are_exact:  # each weight was rounded by less than 1
            require_close(float(y[weights > 0] @ y[weights > 0]), float(weights @ y**2))
        y *= scale_for(weights @ y**2)
        mass = np.bincount(merged, weights).astype(np.float64)
        means = np.bincount(merged, weights * y) / np.maximum(mass, 1)
        return cls(weights=mass, means=means[None], scatter=squares(weights, y - means[merged]))

    def leaves(self, rows: MergedRows, reached: NDArray[np.intp], said: list[int]) -> list[Leaf]:
        """Each says its rows' mean, or that of all rows where it has no weight."""
        training, reached = rows.training, reached[rows.merged]
        y, weights = training.target, training.weights / training.weights.max()
        mass = np.bincount(reached, weights, len(said))
        means = np.full(len(said), np.average(y, weights=weights))
        for _ in range(2):  # the second pass removes the rounding of the first
            shift = np.bincount(reached, weights * (y - means[reached]), len(said))
            means += np.divide(shift, mass, out=np.zeros(len(said)), where=mass > 0)
        return list(map(Leaf, means.tolist()))

    @staticmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        counts = rows.weights > 0
        y, said = rows.y.astype(np.float64)[counts], rows.predictions(tree)[counts]
        weights = rows.weights[counts]
        shifted = y - y[weights.argmax()]  # a constant target then has no error at all
        spread = shifted - np.average(shifted, weights=weights)
        # Squares of tiny targets would vanish, so those are measured in a power of two.
        largest = float(np.abs(spread).max())
        unit = 2.0 ** np.frexp(largest)[1] if largest < 1e-50 else 1.0
        errors, total, rounding = (
            float(weights @ (gaps / unit) ** 2) for gaps in (y - said, spread, np.spacing(said))
        )
        return Score(errors, total, rounding / (total or 1), unit * unit)
