"""The share of wrong labels, under weights and a cost matrix."""

import math
from fractions import Fraction
from typing import Self

import numpy as np

from exactree.problem.fit.losses.kinds.labels import LabelLoss, RealCosts
from exactree.problem.fit.losses.kinds.rounding import MOST_UNITS, Reals, whole_weights
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training


class Errors(LabelLoss):
    name = "errors"
    title = "share of errors"

    @classmethod
    def of(cls, rows: MergedRows, penalty: Fraction) -> Self:
        training = rows.training
        masses = rows.by_label(whole_weights(training.label_weights(by_class=False)).real)
        totals = map(Fraction, masses.sum(axis=0).tolist())
        total = sum(t * weight for t, weight in zip(totals, training.class_weight, strict=True))
        matrix, unit = _weighted_matrix(training)
        return cls.of_costs(RealCosts((matrix.T @ masses.T).T, unit / total), penalty)


def _weighted_matrix(training: Training) -> tuple[Reals, Fraction]:
    """Give class weight × cost, as whole numbers if they are few enough, and what 1 stands for."""
    rows = [np.unique(row, return_inverse=True) for row in training.cost_matrix]
    costs = [
        [weight * Fraction(cost) for cost in distinct.tolist()]
        for weight, (distinct, _) in zip(training.class_weight, rows, strict=True)
    ]
    every = {cost for row in costs for cost in row}
    denominator = 1
    for cost in every:
        if (denominator := math.lcm(denominator, cost.denominator)) > MOST_UNITS**2:
            unit = max(every)
            break
    else:
        unit = Fraction(math.gcd(*(int(cost * denominator) for cost in every)) or 1, denominator)
    scaled = [np.array([float(cost / unit) for cost in row]) for row in costs]
    return np.array([row[at] for row, (_, at) in zip(scaled, rows, strict=True)]), unit
