"""The Brier score over that of a single leaf. It is the squared error of one-hot labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.tree import Tree
from exactree.problem.fit.losses.loss import label_masses, require_close
from exactree.problem.fit.losses.shares import Shares
from exactree.problem.fit.losses.squares import Squares, rounded_weights, scale_for
from exactree.problem.fit.rows import MergedRows


@dataclass(frozen=True, eq=False, kw_only=True)
class Brier(Shares, Squares):
    name = "brier"

    @classmethod
    def of(cls, rows: MergedRows) -> Self:
        """Shares sum to 1, so Helmert's orthonormal basis holds them in one coordinate fewer.

        Two labels thus cost no more than a regression.
        """
        rounded, are_exact = rounded_weights(rows.training.weights)
        masses = label_masses(rows, rounded)
        weights, totals = masses.sum(axis=1), masses.sum(axis=0)
        single_leaf = float(totals @ (totals.sum() - totals)) / totals.sum()
        if not are_exact and single_leaf:
            require_close(len(rounded), single_leaf)
        shares = masses.T / np.maximum(weights, 1)
        scatter = float((shares * (weights - masses.T)).sum())
        gaps = shares - (totals / totals.sum())[:, None]
        earlier = np.arange(1.0, len(gaps))[:, None]
        means = (np.cumsum(gaps[:-1], axis=0) - earlier * gaps[1:]) / np.sqrt(earlier**2 + earlier)
        scale = scale_for(single_leaf)
        means = means * scale if len(means) else np.zeros((1, len(weights)))
        return cls(weights=weights, means=means, scatter=round(scatter * scale**2), masses=masses)

    @staticmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        gaps, truth = rows.shares(tree), rows.positions(rows.y)
        gaps[np.arange(len(truth)), truth] -= 1
        totals = np.bincount(truth, rows.weights)
        others = np.array([np.delete(totals, at).sum() for at in range(len(totals))])
        single_leaf = float(totals @ (others / totals.sum()))
        return Score(float(rows.weights @ (gaps**2).sum(axis=1)), single_leaf)
