"""The log loss over that of a single leaf."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.losses.kinds.loss import USUAL_DOUBT, Positions, Sums
from exactree.problem.fit.losses.kinds.rounding import (
    MOST_UNITS,
    Reals,
    require_close,
    whole_weights,
)
from exactree.problem.fit.losses.kinds.shares import Shares, others
from exactree.problem.fit.rows import MergedRows

_MOST_LOST = 1 + math.log(MOST_UNITS)  # by a unit of weight that joins a leaf
_FLOAT_ERROR = 64  # units, over all of a tree's logarithms


@dataclass(frozen=True, eq=False)
class Log(Shares):
    """The masses total about `MOST_UNITS`, and a leaf loses their entropy times their sum."""

    unit: Fraction
    excess: float
    shortfall: float
    distortion: float
    name = "log"
    title = "relative log loss"
    criterion = "entropy"
    exact = False

    @classmethod
    def of(cls, rows: MergedRows, penalty: Fraction) -> Self:
        rounded = whole_weights(whole_weights(rows.training.label_weights()).real, MOST_UNITS)
        single_leaf = float(_entropies(rows.training.label_totals(rounded.real)[None])[0])
        if single_leaf:
            require_close(1 if rounded.exact else len(rounded.whole), single_leaf)
        of_a_unit = _MOST_LOST / (single_leaf or np.inf)
        return cls(
            masses=rows.by_label(rounded.whole),
            unit=1 / Fraction(single_leaf or MOST_UNITS),
            excess=float(rounded.raised.sum()) * of_a_unit,
            shortfall=float(rounded.lowered.sum()) * of_a_unit,
            distortion=rounded.distortion,
        )

    def sums(self) -> Sums:
        floors = _entropies(self.masses).astype(np.int64)
        return Sums(np.column_stack([self.masses, self.masses.sum(axis=1)]), floors, floors)

    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        return 0, round(_entropies(self.masses[rows].sum(axis=0)[None])[0])

    def total(self, reached: Positions, labels: Positions) -> int:
        return round(_entropies(self.by_leaf(reached)).sum())

    def doubt(self, leaves: int) -> int:
        """Each leaf is rounded once. Under a rare label, more would be a visible part of 1."""
        return min(_FLOAT_ERROR + leaves, USUAL_DOUBT)


def _entropies(masses: Reals) -> Reals:
    ratios = np.divide(others(masses), masses, out=np.zeros_like(masses), where=masses > 0)
    return (masses * np.log1p(ratios)).sum(axis=1)
