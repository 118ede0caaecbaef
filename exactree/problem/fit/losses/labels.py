"""Losses that are a sum over rows of what each row's predicted label costs."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.errors import InternalError
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.problem.fit.losses.loss import Loss
from exactree.problem.fit.rows import MergedRows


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

    def leaves(self, rows: MergedRows, reached: NDArray[np.intp], said: list[int]) -> list[Leaf]:
        labels = rows.training.labels or ()
        return [Leaf(labels[at]) for at in said]


class Priced(LabelLoss):
    """What an engine makes up in order to solve another problem. Its trees reach no user."""

    name = "priced"

    @classmethod
    def of(cls, rows: MergedRows) -> Self:
        raise InternalError("no option names this loss")

    @staticmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        raise InternalError("no answer has this loss")
