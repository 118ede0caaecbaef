"""The mean of what each row's predicted label costs on that row, as for a treatment policy."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.tree import Tree
from exactree.problem.fit.losses.labels import LabelLoss
from exactree.problem.fit.losses.loss import MOST_UNITS, whole_weights
from exactree.problem.fit.rows import MergedRows


@dataclass(frozen=True, eq=False)
class RowCosts(LabelLoss):
    """Costs may be negative. Each row's least goes into the `offset`, and the rest into units."""

    offset: Fraction
    name = "cost_columns"

    @classmethod
    def of(cls, rows: MergedRows) -> Self:
        costs: Any = rows.training.row_costs
        weights, _ = whole_weights(rows.training.weights)
        least, total = costs.min(axis=1), Fraction(weights.sum())
        regrets = (costs - least[:, None]).T * weights
        errors = np.array([np.bincount(rows.merged, column) for column in regrets], np.float64)
        offset, worst = Fraction(weights @ least) / total, float(errors.max(axis=0).sum())
        if worst <= MOST_UNITS and np.array_equal(regrets, np.floor(regrets)):
            return cls(errors.astype(np.int64).T, 1 / total, True, offset)
        rounded = np.rint(errors / worst * MOST_UNITS).astype(np.int64).T
        return cls(rounded, Fraction(worst) / MOST_UNITS / total, False, offset)

    @staticmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        costs: Any = rows.row_costs
        paid = costs[np.arange(len(costs)), rows.positions(rows.predictions(tree))]
        rounding = 1e-9 * float(np.abs(costs).max())
        return Score(float(rows.weights @ paid), float(rows.weights.sum()), rounding)
