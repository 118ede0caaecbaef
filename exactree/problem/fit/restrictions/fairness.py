"""Between any two groups, the rates of predicting the positive label differ by at most a gap."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exactree.check.answers.fitted import RawRows
from exactree.model.columns.codes import encode_labels, gaps_in
from exactree.model.errors import InputError, quote
from exactree.model.tree import Tree
from exactree.problem.fit.losses.loss import whole_weights
from exactree.problem.fit.restrictions.restriction import Restriction, TreeFormula, recording
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training
from exactree.problem.options import Settings

_MOST_GROUPS = 50
# A gap of 0.01 means one hundredth, which no float is.
ROUNDING = 1e-12


class Rule(Settings):
    column: str = Field(description="It names each row's group, and is never tested.")
    measure: Literal["parity", "opportunity", "odds"] = Field(
        "parity", description="Among all rows, the truly positive, or the positive and the others."
    )
    gap: float = Field(ge=0, le=1, description="The most by which two groups' rates may differ.")


@dataclass(frozen=True, eq=False)
class Fairness(Restriction):
    """A *cell* is one group's rows among those that are compared, and has one rate.

    `cells[row]` numbers a training row's, or is -1. Each `groups` cells in a run are compared.
    """

    rule: Rule
    positive: int
    cells: NDArray[np.intp]
    weights: NDArray[np.float64]
    groups: int
    name = "fairness"
    decomposes = False
    counts_rows = True

    class Options(Settings):
        fairness: Rule | None = Field(
            None, description='Such as {"column": "sex", "measure": "parity", "gap": 0.01}.'
        )

    @classmethod
    def of(cls, options: Options, training: Training) -> Self | None:
        if (rule := options.fairness) is None:
            return None
        training.require_column(rule.column, cls.name)
        if rule.measure != "parity" and training.row_costs is not None:
            raise InputError(f"{rule.measure} needs a target, and there is none", cls.name)
        column, place = training.raw.column(rule.column), f"{cls.name}: column {quote(rule.column)}"
        cells, known = np.full(len(column), -1), ~gaps_in(column)
        names, cells[known] = encode_labels(column[known], place)
        if not 2 <= len(names) <= _MOST_GROUPS:
            raise InputError(f"must have 2 to {_MOST_GROUPS} groups, and has {len(names)}", place)
        is_other = known & (training.target != training.positive)
        if rule.measure == "opportunity":
            cells[is_other] = -1
        elif rule.measure == "odds":
            cells[is_other] += len(names)
        weights = whole_weights(training.own_weights)[0]
        size = len(names) * (2 if rule.measure == "odds" else 1)
        for cell in np.flatnonzero(np.bincount(cells + 1, weights, size + 1)[1:] == 0):
            label = quote((training.labels or ())[training.positive])
            among = f" {'with' if cell < len(names) else 'without'} the label {label}"
            among = " with weight" if rule.measure == "parity" else among
            raise InputError(
                f"the group {quote(names[cell % len(names)])} has no rows{among}", place
            )
        return cls(rule, training.positive, cells, weights, len(names))

    def holds_for(self, tree: Tree, rows: RawRows) -> bool:
        return (
            widest_gap(tree, rows, self.rule.column, self.rule.measure) <= self.rule.gap + ROUNDING
        )

    def never_tests(self, name: str) -> bool:
        return name == self.rule.column

    def shares(self, rows: MergedRows) -> NDArray[np.float64]:
        """[merged row, cell]: what predicting the positive label for it adds to the cell's rate."""
        size = self.cells.max() + 2
        masses = np.bincount(
            rows.merged * size + self.cells + 1, self.weights, len(rows.atoms) * size
        )
        masses = masses.reshape(-1, size)[:, 1:]
        return masses / masses.sum(axis=0)

    def pairs(self) -> list[tuple[int, int]]:
        """The cells a and b for which a's rate less b's must be at most the gap."""
        cells = range(self.cells.max() + 1)
        return [(a, b) for a, b in permutations(cells, 2) if a // self.groups == b // self.groups]

    def refusal(self, backend: str) -> str | None:
        if backend == "sat":
            return "fairness needs sums that SAT does not take; use cpsat or search"
        is_small = self.weights.sum() < 2**24 and not (self.weights % 1).any()
        return None if is_small else "CP-SAT takes fairness only under small whole weights"

    def state(self, tree: TreeFormula) -> None:
        """With both rates multiplied by both cells' weights, so that all is whole."""
        selected, weights = tree.predicts(self.positive), self.weights.astype(np.int64).tolist()
        for pair in self.pairs():
            a, b = (np.flatnonzero(self.cells == cell).tolist() for cell in pair)
            mass_a, mass_b = (sum(weights[row] for row in rows) for rows in (a, b))
            terms = [(-selected[row], weights[row] * mass_b) for row in a]
            terms += [(selected[row], weights[row] * mass_a) for row in b]
            allowed = math.floor(Fraction(self.rule.gap + ROUNDING) * mass_a * mass_b)
            always = tree.formula.variable("fair")
            tree.formula.clause(always)
            tree.formula.at_least_if(always, terms, mass_a * mass_b - allowed)

    def finished(self, tree: Tree) -> Tree:
        return recording(
            tree, fairness=self.rule.model_dump(), positive=tree.classes[self.positive]
        )


def widest_gap(tree: Tree, rows: RawRows, column: str, measure: str) -> float:
    """Between two groups' rates on the raw rows. A row whose group is missing is in none."""
    groups = rows.column(column)
    selected = rows.positions(rows.predictions(tree)) == rows.positive
    weights = np.ones(len(groups)) if rows.sample_weight is None else rows.sample_weight
    is_positive = rows.positions(rows.y) == rows.positive
    compared: Any = {
        "parity": [True],
        "opportunity": [is_positive],
        "odds": [is_positive, ~is_positive],
    }
    members = [groups == name for name in set(groups.tolist()) if name is not None and name == name]
    gaps = []
    for among in compared[measure]:
        masses = [weights * (inside & among) for inside in members]
        rates = [mass @ selected / mass.sum() for mass in masses if mass.any()]
        gaps.append(max(rates, default=0) - min(rates, default=0))
    return float(max(gaps))
