"""Each feature cut into finitely many *atoms*, which no test that matters tells apart."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from exactree.model.feature import Feature

_DIGITS = 13


@dataclass(frozen=True, eq=False)
class Axis:
    """Atoms 0 … size-1 hold the feature's values, and atom `size` is missing, if that is allowed.

    A number's atom is the count of `thresholds` below it. False is atom 0 and true is atom 1.
    A category's atom is its position among the feature's values. If it has `subsets` of atoms,
    a test on it asks for one of those.
    """

    feature: Feature
    thresholds: NDArray[np.float64]
    subsets: tuple[tuple[int, ...], ...] | None = None
    size: int = field(init=False)

    def __post_init__(self) -> None:
        feature = self.feature
        size = len(self.thresholds) + 1 if feature.is_numeric else len(feature.values) or 2
        object.__setattr__(self, "size", size)

    @classmethod
    def from_values(cls, feature: Feature, codes: NDArray[np.float64]) -> "Axis":
        """With a threshold between each two neighbouring values: lower ≤ threshold < upper."""
        if not feature.is_numeric:
            return cls(feature, np.empty(0))
        values = np.unique(codes[~np.isnan(codes)])
        lower, upper = values[:-1], values[1:]
        middle = lower / 2 + upper / 2
        if feature.is_whole:
            middle = np.floor(middle)
        elif len(middle) and 1e-9 < (largest := max(-values[0], values[-1])) < 1e12:
            # Halfway between 0.1 and 0.2 should read 0.15, not 0.15000000000000002.
            short = np.round(middle, _DIGITS - 1 - math.floor(math.log10(largest)))
            middle = np.where((lower < short) & (short < upper), short, middle)
        return cls(feature, np.where((lower <= middle) & (middle < upper), middle, lower))

    @property
    def ordered(self) -> bool:
        return self.feature.type != "categorical"

    @property
    def atoms(self) -> int:
        return self.size + self.feature.missing

    def atoms_of(self, codes: NDArray[np.float64]) -> NDArray[np.int32]:
        atoms = np.searchsorted(self.thresholds, codes) if self.feature.is_numeric else codes
        if self.feature.missing:
            atoms = np.where(np.isnan(codes), self.size, atoms)
        return atoms.astype(np.int32)


Grid = tuple[Axis, ...]
