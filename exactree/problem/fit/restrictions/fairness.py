"""Between any two groups, the rates of predicting the positive label differ by at most a gap."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exactree.model.columns.codes import encode_labels, gaps_in
from exactree.model.errors import InputError, quote
from exactree.model.tree import Tree
from exactree.problem.fit.losses.kinds.rounding import as_meant, whole_weights
from exactree.problem.fit.rates import Inequalities, Inequality, Rates
from exactree.problem.fit.restrictions.restriction import RateRule, recording
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training
from exactree.problem.options import Settings

_MOST_GROUPS = 50


class Rule(Settings):
    column: str = Field(description="It names each row's group, and is never tested.")
    measure: Literal["parity", "opportunity", "odds"] = Field(
        "parity", description="Among all rows, the truly positive, or the positive and the others."
    )
    gap: float = Field(ge=0, le=1, description="The most by which two groups' rates may differ.")


@dataclass(frozen=True, eq=False)
class Fairness(RateRule):
    """A *cell* is one group's rows among those that are compared, and has one rate.

    `cells[row]` numbers a training row's, or is -1. Each `groups` cells in a run are compared.
    """

    rule: Rule
    positive: int
    cells: NDArray[np.intp]
    weights: NDArray[np.float64]
    groups: int
    name = "fairness"

    class Options(Settings):
        fairness: Rule | None = Field(
            None, description='Such as {"column": "sex", "measure": "parity", "gap": 0.01}.'
        )

    @classmethod
    def of(cls, options: Options, training: Training) -> Self | None:
        if (rule := options.fairness) is None:
            return None
        if training.labels is None:
            raise InputError("it is about labels, and a regression has none", cls.name)
        training.require_column(rule.column, cls.name)
        if rule.measure != "parity" and training.row_costs is not None:
            raise InputError(f"{rule.measure} needs a target, and there is none", cls.name)
        column = training.table.columns[training.table.positions[rule.column]]
        place = f"{cls.name}: column {quote(rule.column)}"
        cells, known = np.full(len(column), -1), ~gaps_in(column)
        names, cells[known] = encode_labels(column[known], place)
        if not 2 <= len(names) <= _MOST_GROUPS:
            raise InputError(f"must have 2 to {_MOST_GROUPS} groups, and has {len(names)}", place)
        is_other = known & (training.target != training.positive)
        if rule.measure == "opportunity":
            cells[is_other] = -1
        elif rule.measure == "odds":
            cells[is_other] += len(names)
        weights = whole_weights(training.own_weights).real
        size = len(names) * (2 if rule.measure == "odds" else 1)
        for cell in np.flatnonzero(np.bincount(cells + 1, weights, size + 1)[1:] == 0):
            label = quote(training.labels[training.positive])
            among = f" {'with' if cell < len(names) else 'without'} the label {label}"
            among = " with weight" if rule.measure == "parity" else among
            raise InputError(
                f"the group {quote(names[cell % len(names)])} has no rows{among}", place
            )
        return cls(rule, training.positive, cells, weights, len(names))

    def never_tests(self, name: str) -> bool:
        return name == self.rule.column

    def inequalities(self, rows: MergedRows) -> Inequalities:
        """For each two cells that are compared, the first's rate less the second's ≤ the gap."""
        size = int(self.cells.max()) + 1
        places = rows.merged * (size + 1) + self.cells + 1
        by_place = np.bincount(places, self.weights, len(rows.atoms) * (size + 1))
        amounts = by_place.reshape(-1, size + 1)[:, 1:].astype(np.float64)
        counted = np.zeros((len(rows.training.labels or ()), size))
        counted[self.positive] = 1
        shares = [1 / Fraction(total) for total in amounts.sum(axis=0).tolist()]
        gap = as_meant(self.rule.gap)
        each = (
            Inequality({a: shares[a], b: -shares[b]}, gap)
            for a, b in permutations(range(size), 2)
            if a // self.groups == b // self.groups
        )
        return Inequalities(Rates(amounts, counted), tuple(each))

    def finished(self, tree: Tree) -> Tree:
        return recording(
            tree, fairness=self.rule.model_dump(), positive=tree.classes[self.positive]
        )
