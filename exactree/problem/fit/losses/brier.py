"""The Brier score over that of a single leaf. It is the squared error of one-hot labels."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from exactree.problem.fit.losses.kinds.rounding import require_close, whole_weights
from exactree.problem.fit.losses.kinds.shares import Shares, others
from exactree.problem.fit.losses.kinds.squares import Squares, scale_for
from exactree.problem.fit.rows import MergedRows

_MOST_LOST = 2  # by a unit of weight, in a leaf that is sure of another label


@dataclass(frozen=True, eq=False, kw_only=True)
class Brier(Shares, Squares):
    name = "brier"
    title = "relative Brier score"

    @classmethod
    def of(cls, rows: MergedRows, penalty: Fraction) -> Self:
        """Shares sum to 1, so Helmert's orthonormal basis holds them in one coordinate fewer.

        Two labels thus cost no more than a regression.
        """
        rounded = whole_weights(rows.training.label_weights())
        masses, totals = rows.by_label(rounded.whole), rows.training.label_totals(rounded.real)
        single_leaf = float(totals @ others(totals)) / totals.sum()
        if not rounded.exact and single_leaf:
            require_close(len(rounded.whole), single_leaf)
        weights = masses.sum(axis=1)
        shares = masses.T / np.maximum(weights, 1)
        scatter = float((shares * (weights - masses.T)).sum())
        gaps = shares - (totals / totals.sum())[:, None]
        earlier = np.arange(1.0, len(gaps))[:, None]
        means = (np.cumsum(gaps[:-1], axis=0) - earlier * gaps[1:]) / np.sqrt(earlier**2 + earlier)
        scale, of_a_unit = scale_for(single_leaf), _MOST_LOST / (single_leaf or np.inf)
        return cls(
            weights=weights,
            means=means * scale if len(means) else np.zeros((1, len(weights))),
            scatter=round(scatter * scale**2),
            masses=masses,
            excess=float(rounded.raised.sum()) * of_a_unit,
            shortfall=float(rounded.lowered.sum()) * of_a_unit,
            distortion=rounded.distortion,
        )
