"""A table as the matrix of numbers that scikit-learn takes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from exactree.model.dataset import Dataset
from exactree.model.feature import Feature

_MOST_VALUES = 64  # of one categorical column, that get a column of their own
_LARGEST = float(np.finfo(np.float32).max) / 2**30  # scikit-learn adds up its input in float32


@dataclass(frozen=True)
class Matrix:
    """Each column is a feature's number, with NaN for a gap, or says whether it has one code.

    The code -1 stands for a gap in a category.
    """

    columns: tuple[tuple[Feature, int | None], ...]

    @classmethod
    def of(cls, data: Dataset, leaving_out: Collection[str] = ()) -> "Matrix":
        """Take every number, and the commonest values of each category."""
        columns: list[tuple[Feature, int | None]] = []
        for name in (name for name in data.columns if name not in leaving_out):
            feature, codes = data.domain.by_name[name], data.columns[name]
            if feature.type != "categorical":
                columns += [] if np.isnan(codes).all() else [(feature, None)]
                continue
            counts = np.bincount(np.nan_to_num(codes, nan=-1).astype(np.intp) + 1)
            commonest = np.argsort(-counts, stable=True)[
                : min(np.count_nonzero(counts), _MOST_VALUES)
            ]
            if len(commonest) <= 2:  # one column says all
                commonest = commonest[1:]
            columns += [(feature, int(at) - 1) for at in sorted(commonest)]
        return cls(tuple(columns))

    def values(self, data: Dataset) -> NDArray[np.float32]:
        values = np.empty((data.height, len(self.columns)), np.float32, order="F")
        for at, (feature, code) in enumerate(self.columns):
            codes = data.columns[feature.name]
            if code is None:
                values[:, at] = np.clip(codes, -_LARGEST, _LARGEST)
            else:
                values[:, at] = np.isnan(codes) if code < 0 else codes == code
        return values
