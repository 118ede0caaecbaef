"""The share of wrong labels, under weights and a cost matrix."""

import math
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.tree import Tree
from exactree.problem.fit.losses.labels import LabelLoss
from exactree.problem.fit.losses.loss import MOST_UNITS, label_masses, whole_weights
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training


class Errors(LabelLoss):
    name = "errors"

    @classmethod
    def of(cls, table: MergedRows) -> Self:
        training = table.training
        weights, are_whole = whole_weights(training.own_weights)
        mass = label_masses(table, weights)
        totals = [Fraction(total) for total in mass.sum(axis=0).tolist()]
        total = sum(t * weight for t, weight in zip(totals, training.class_weight, strict=True))
        if are_whole and (whole := _whole_matrix(training)):
            matrix, matrix_unit = whole
            if mass.sum(axis=0) @ matrix.max(axis=1) <= MOST_UNITS:
                return cls((matrix.T @ mass.T).astype(np.int64).T, matrix_unit / total, True)
        shares = [t * w / total for t, w in zip(totals, training.class_weight, strict=True)]
        mass = mass / np.maximum(mass.sum(axis=0), math.ulp(0)) * np.array(shares, np.float64)
        errors = mass @ training.cost_matrix
        worst = float(errors.max(axis=1).sum()) or 1.0
        rounded = np.rint(errors / worst * MOST_UNITS).astype(np.int64, order="F")
        return cls(rounded, Fraction(worst) / MOST_UNITS, False)

    @staticmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        costs = rows.cost_matrix[rows.positions(rows.y), rows.positions(rows.predictions(tree))]
        return Score(float(rows.weights @ costs), float(rows.weights.sum()))


def _whole_matrix(training: Training) -> tuple[NDArray[np.float64], Fraction] | None:
    """Class weight × cost as small whole numbers, and what 1 stands for among them."""
    rows = [np.unique(row, return_inverse=True) for row in training.cost_matrix]
    costs = [
        [weight * Fraction(cost) for cost in distinct.tolist()]
        for weight, (distinct, _) in zip(training.class_weight, rows, strict=True)
    ]
    every = {cost for row in costs for cost in row}
    denominator = 1
    for cost in every:
        if (denominator := math.lcm(denominator, cost.denominator)) > MOST_UNITS**2:
            return None
    unit = Fraction(math.gcd(*(int(cost * denominator) for cost in every)) or 1, denominator)
    if max(every) > MOST_UNITS * unit:
        return None
    whole = [np.array([float(cost / unit) for cost in row]) for row in costs]
    return np.array([row[at] for row, (_, at) in zip(whole, rows, strict=True)]), unit
