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
    rows = list(zip(training.class_weight, training.cost_matrix.tolist(), strict=True))
    distinct = {weight: set[float]() for weight in training.class_weight}
    for weight, row in rows:
        distinct[weight].update(row)
    every = {weight * Fraction(cost) for weight, costs in distinct.items() for cost in costs}
    denominator = 1
    for cost in every:
        if (denominator := math.lcm(denominator, cost.denominator)) > MOST_UNITS**2:
            unit = max(every)
            break
    else:
        unit = Fraction(math.gcd(*(int(cost * denominator) for cost in every)) or 1, denominator)
    scaled = {
        weight: {cost: float(weight * Fraction(cost) / unit) for cost in costs}
        for weight, costs in distinct.items()
    }
    return np.array([list(map(scaled[weight].get, row)) for weight, row in rows]), unit
