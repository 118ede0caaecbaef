"""A table as the matrix of numbers that scikit-learn takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from exactree.model.feature import Feature
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.training import Training

_MOST_VALUES = 64  # of one categorical column, that get a column of their own
_LARGEST = float(np.finfo(np.float32).max) / 2**30  # scikit-learn adds up its input in float32


@dataclass(frozen=True)
class Matrix:
    """Each column is a feature's number, with NaN for a gap, or says whether it has one code.

    The code -1 stands for a gap in a category.
    """

    columns: tuple[tuple[Feature, int | None], ...]

    @classmethod
    def of(cls, training: Training, options: LearnOptions) -> "Matrix":
        """Take the commonest values of each category, and no column of protected groups."""
        columns: list[tuple[Feature, int | None]] = []
        for name in training.data.columns:
            feature = training.data.domain.by_name[name]
            if options.fairness is not None and name == options.fairness.column:
                continue
            if feature.type != "categorical":
                columns.append((feature, None))
                continue
            codes = np.nan_to_num(training.codes(name), nan=-1).astype(np.intp)
            counts = np.bincount(codes + 1)
            commonest = np.argsort(-counts, stable=True)[
                : min(np.count_nonzero(counts), _MOST_VALUES)
            ]
            if len(commonest) <= 2:  # one column says all
                commonest = commonest[1:]
            columns += [(feature, int(at) - 1) for at in sorted(commonest)]
        return cls(tuple(columns))

    def values(self, training: Training) -> NDArray[np.float32]:
        values = np.empty((training.data.height, len(self.columns)), np.float32, order="F")
        for at, (feature, code) in enumerate(self.columns):
            codes = training.codes(feature.name)
            if code is None:
                values[:, at] = np.clip(codes, -_LARGEST, _LARGEST) if feature.is_numeric else codes
            else:
                values[:, at] = np.isnan(codes) if code < 0 else codes == code
        return values
