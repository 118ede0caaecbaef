"""What the losses on probabilities have in common: a leaf gives its own rows' label shares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from exactree.model.nodes import Leaf
from exactree.problem.fit.losses.loss import Loss
from exactree.problem.fit.rows import MergedRows


@dataclass(frozen=True, eq=False, kw_only=True)
class Shares(Loss):
    """`masses[row, label]` is a merged row's weight with each label, in whole numbers."""

    masses: NDArray[np.float64]
    task = "classification"

    def by_leaf(self, reached: NDArray[np.intp], size: int = 0) -> NDArray[np.float64]:
        return np.column_stack([np.bincount(reached, mass, size) for mass in self.masses.T])

    def leaves(self, rows: MergedRows, reached: NDArray[np.intp], said: list[int]) -> list[Leaf]:
        """Each says its most probable label, or that of all rows where it has no weight."""
        masses, labels = self.by_leaf(reached, len(said)), rows.training.labels or ()
        likeliest = np.where(masses.any(axis=1), masses.argmax(axis=1), masses.sum(axis=0).argmax())
        return [Leaf(labels[at]) for at in likeliest]
