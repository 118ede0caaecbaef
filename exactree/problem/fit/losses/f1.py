"""1 − F1 of the positive label, which is (FP + FN) / (2 TP + FP + FN)."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from exactree.model.errors import InputError
from exactree.problem.fit.losses.kinds.loss import Positions
from exactree.problem.fit.losses.kinds.ratios import RatioLoss
from exactree.problem.fit.losses.kinds.rounding import MOST_UNITS, Reals, whole_costs, whole_weights
from exactree.problem.fit.rates import Rates
from exactree.problem.fit.rows import MergedRows


@dataclass(frozen=True, eq=False, kw_only=True)
class F1(RatioLoss):
    """Its rates are the weights of the true positives, false positives and false negatives."""

    masses: Reals
    positive: int
    name = "f1"
    title = "1 − F1"

    @classmethod
    def of(cls, rows: MergedRows, penalty: Fraction) -> Self:
        positive = rows.training.positive
        masses = rows.by_label(whole_weights(rows.training.label_weights()).real)
        is_positive = np.arange(masses.shape[1]) == positive
        positives, negatives = masses[:, positive], masses[:, ~is_positive].sum(axis=1)
        if not positives.any():
            raise InputError("no row with weight has this label", "positive")
        counted = np.column_stack([is_positive, is_positive, ~is_positive]).astype(np.float64)
        rates = Rates(np.column_stack([positives, negatives, positives]), counted)
        balanced = rates.costs(np.array([0, 1 / (negatives.sum() or 1), 1 / positives.sum()]))
        return cls(
            whole_costs(balanced).costs,
            Fraction(1, MOST_UNITS),
            False,
            rates=rates,
            numerator=np.array([0.0, 1, 1]),
            denominator=np.array([2.0, 1, 1]),
            masses=masses,
            positive=positive,
        )

    def least_denominator(self, ratio: Fraction) -> Fraction:
        """With E the errors and P the positives' weight, D ≥ 2 P - E ≥ 2 P - ratio × D."""
        return 2 * Fraction(self.masses[:, self.positive].sum()) / (1 + ratio)

    def tidied(self, reached: Positions, labels: Positions) -> Positions:
        """F1 does not tell the other labels apart, so a leaf that says one says its commonest."""
        if self.masses.shape[1] <= 2:
            return labels
        by_leaf = np.array([np.bincount(reached, mass, len(labels)) for mass in self.masses.T])
        by_leaf[self.positive] = -1
        return np.where(labels == self.positive, labels, by_leaf.argmax(axis=0))
