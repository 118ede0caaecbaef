"""The log loss over that of a single leaf."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.tree import Tree
from exactree.problem.fit.losses.loss import MOST_UNITS, label_masses, require_close, whole_weights
from exactree.problem.fit.losses.shares import Shares
from exactree.problem.fit.rows import MergedRows

_LEAST_SHARE = 1e-15  # so that a held-out label that a leaf never saw costs much, yet not infinity


@dataclass(frozen=True, eq=False)
class Log(Shares):
    """The masses total about `MOST_UNITS`, and a leaf loses their entropy times their sum."""

    unit: Fraction
    name = "log"
    criterion = "entropy"
    exact = False

    @classmethod
    def of(cls, rows: MergedRows) -> Self:
        weights, are_whole = whole_weights(rows.training.weights)
        weights = np.ceil(np.ldexp(weights, int(math.log2(MOST_UNITS / weights.sum()))))
        masses = label_masses(rows, weights)
        single_leaf = float(_entropies(masses.sum(axis=0)[None])[0])
        if single_leaf:
            require_close(len(weights) if not are_whole else 1, single_leaf)
        return cls(masses=masses, unit=1 / Fraction(single_leaf or MOST_UNITS))

    def sums(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        sums = np.column_stack([self.masses, self.masses.sum(axis=1)])
        return sums, _entropies(self.masses).astype(np.int64)

    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        return 0, round(_entropies(self.masses[rows].sum(axis=0)[None])[0])

    def total(self, leaves: NDArray[np.intp], labels: NDArray[np.intp]) -> int:
        return round(_entropies(self.by_leaf(leaves)).sum())

    @staticmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        truth, weights = rows.positions(rows.y), rows.weights
        given = rows.shares(tree)[np.arange(len(truth)), truth]
        totals = np.bincount(truth, weights)
        totals = totals[totals > 0]
        single_leaf = float(totals @ np.log(totals.sum() / totals))
        rounding = 1e-15 * float(weights.sum()) / (single_leaf or 1)
        errors = -float(weights @ np.log(np.maximum(given, _LEAST_SHARE))) + 0.0
        return Score(errors, single_leaf, rounding)


def _entropies(masses: NDArray[np.float64]) -> NDArray[np.float64]:
    others = masses.sum(axis=1, keepdims=True) - masses
    return (masses * np.log1p(others / np.maximum(masses, 1))).sum(axis=1)
