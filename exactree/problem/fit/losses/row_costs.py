"""The mean of what each row's predicted label costs on that row, as for a treatment policy."""

from fractions import Fraction
from typing import Any, Self

import numpy as np

from exactree.problem.fit.losses.kinds.labels import LabelLoss, RealCosts
from exactree.problem.fit.losses.kinds.rounding import whole_weights
from exactree.problem.fit.rows import MergedRows


class RowCosts(LabelLoss):
    """Costs may be negative. Each row's cheapest goes into `least`, and the rest into units."""

    name = "cost_columns"
    title = "mean cost"

    @classmethod
    def of(cls, rows: MergedRows, penalty: Fraction) -> Self:
        costs: Any = rows.training.learnt_costs
        weights = whole_weights(rows.training.weights).real
        least, total = costs.min(axis=1), Fraction(weights.sum())
        regrets = (costs - least[:, None]).T * weights
        merged = np.array([np.bincount(rows.merged, column) for column in regrets], np.float64)
        real = RealCosts(merged.T, 1 / total, Fraction(weights @ least) / total)
        return cls.of_costs(real, penalty)
