"""What the losses on probabilities have in common: a leaf gives its own rows' label shares."""

from dataclasses import dataclass

import numpy as np

from exactree.model.nodes import Leaf
from exactree.problem.fit.losses.kinds.loss import Loss, Positions
from exactree.problem.fit.losses.kinds.rounding import Reals
from exactree.problem.fit.rows import MergedRows


@dataclass(frozen=True, eq=False, kw_only=True)
class Shares(Loss):
    """`masses[row, label]` is a merged row's weight with each label, in whole numbers."""

    masses: Reals
    task = "classification"

    def by_leaf(self, reached: Positions, size: int = 0) -> Reals:
        return np.column_stack([np.bincount(reached, mass, size) for mass in self.masses.T])

    def said(self, reached: Positions, labels: Positions) -> Positions:
        """Each leaf says its most probable label, or that of all rows where it has no weight."""
        masses = self.by_leaf(reached, len(labels))
        return np.where(masses.any(axis=1), masses.argmax(axis=1), masses.sum(axis=0).argmax())

    def leaves(self, rows: MergedRows, reached: Positions, labels: Positions) -> list[Leaf]:
        names = rows.training.labels or ()
        return [Leaf(names[at]) for at in self.said(reached, labels)]


def others(masses: Reals) -> Reals:
    """For each label, add up the masses of the rest. Subtracting would lose the light ones."""
    before, after = np.zeros_like(masses), np.zeros_like(masses)
    before[..., 1:] = np.cumsum(masses[..., :-1], axis=-1)
    after[..., :-1] = np.cumsum(masses[..., :0:-1], axis=-1)[..., ::-1]
    return before + after
