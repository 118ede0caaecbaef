"""1 − F1 of the positive label, which is (FP + FN) / (2 TP + FP + FN)."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.errors import InputError
from exactree.model.tree import Tree
from exactree.problem.fit.losses.labels import LabelLoss
from exactree.problem.fit.losses.loss import MOST_UNITS, label_masses
from exactree.problem.fit.losses.squares import rounded_weights
from exactree.problem.fit.rows import MergedRows


@dataclass(frozen=True, eq=False)
class F1(LabelLoss):
    """`positives` and `negatives` are each merged row's weights, in whole numbers.

    A ratio is no sum over leaves, so `errors` holds the balanced error, which steers heuristics.
    """

    positive: int
    positives: NDArray[np.float64]
    negatives: NDArray[np.float64]
    name = "f1"
    is_additive = False

    @classmethod
    def of(cls, rows: MergedRows) -> Self:
        positive = rows.training.positive
        masses = label_masses(rows, rounded_weights(rows.training.weights)[0])
        positives = masses[:, positive]
        negatives = masses.sum(axis=1) - positives
        if not positives.any():
            raise InputError("no row with weight has this label", "positive")
        wrong, missed = (each / max(each.sum(), 1) for each in (negatives, positives))
        errors = (by_label(wrong, missed, positive, masses.shape[1]) * MOST_UNITS / 2).astype(int)
        return cls(errors, Fraction(1, MOST_UNITS), False, positive, positives, negatives)

    def ratio(self, leaves: NDArray[np.intp], labels: NDArray[np.intp]) -> Fraction:
        selected = labels[leaves] == self.positive
        hits = int(self.positives @ selected)
        errors = int(self.negatives @ selected) + int(self.positives.sum()) - hits
        return Fraction(errors, 2 * hits + errors)

    def total(self, leaves: NDArray[np.intp], labels: NDArray[np.intp]) -> int:
        return round(self.ratio(leaves, labels) * MOST_UNITS)

    @staticmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        truth = rows.positions(rows.y) == rows.positive
        said = rows.positions(rows.predictions(tree)) == rows.positive
        errors = float(rows.weights @ (truth != said))
        return Score(errors, 2 * float(rows.weights @ (truth & said)) + errors)


def by_label(
    if_positive: NDArray[np.float64], if_not: NDArray[np.float64], positive: int, labels: int
) -> NDArray[np.float64]:
    """[row, label], from what predicting the positive label costs, and what any other does."""
    return np.array([if_positive if at == positive else if_not for at in range(labels)]).T
