"""Losses that are a sum over rows of what each row's predicted label costs."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.nodes import Leaf
from exactree.problem.fit.losses.loss import Loss
from exactree.problem.fit.training import Training


@dataclass(frozen=True, eq=False)
class LabelLoss(Loss):
    """`errors[row, label]` is what predicting the label loses on a merged row."""

    errors: NDArray[np.int64]
    unit: Fraction
    exact: bool
    task = "classification"
    criterion = "gains"

    def sums(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        errors = self.errors.T
        most, least = errors.max(axis=0), errors.min(axis=0)
        sums = np.zeros((max(2, len(errors)) + 1, len(most)))
        sums[: len(errors)], sums[-1] = most - errors, most - least
        return sums.T, least

    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        """The best label for these rows, and its loss."""
        by_label = self.errors.T  # contiguous this way round, where NumPy sums far faster
        totals = (by_label if isinstance(rows, slice) else by_label.take(rows, axis=1)).sum(axis=1)
        return int(totals.argmin()), int(totals.min())

    def total(self, leaves: NDArray[np.intp], labels: NDArray[np.intp]) -> int:
        """The loss when each row reaches `leaves[row]`, which says `labels[leaf]`."""
        if len(labels) == 1:
            return int(self.errors[:, labels[0]].sum())
        return int(self.errors.T.take(labels[leaves] * len(leaves) + np.arange(len(leaves))).sum())

    def leaves(self, training: Training, reached: NDArray[np.intp], said: list[int]) -> list[Leaf]:
        labels = training.labels or ()
        return [Leaf(labels[at]) for at in said]
