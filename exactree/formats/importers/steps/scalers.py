"""scikit-learn's linear scalers, which compute in the type of float that they are given."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from exactree.formats.importers.steps.derived import Derived


class Numbers(NamedTuple):
    """Columns in one array, in which each result is rounded to `kind`."""

    columns: list[Derived]
    kind: np.dtype[Any]
    is_sparse: bool

    def each(self, sign: str, numbers: Any) -> "Numbers":
        if numbers is None:
            return self
        # A column that had no value in training has NaN here, and so is always missing.
        columns = [
            column.calculated(sign, n).rounded(self.kind) if n == n else Derived.constant(math.nan)
            for column, n in zip(self.columns, numbers.tolist(), strict=True)
        ]
        return self._replace(columns=columns)

    def scaled(self, centres: Any, scales: Any) -> "Numbers":
        if self.is_sparse:
            return self.each("*", None if scales is None else 1 / scales)
        return self.each("-", centres).each("/", scales)

    def clipped(self, step: Any, low: float, high: float) -> "Numbers":
        if not getattr(step, "clip", False):
            return self
        count = len(self.columns)
        return self.each("max", np.full(count, low)).each("min", np.full(count, high))


def _standard(step: Any, numbers: Numbers) -> Numbers:
    import sklearn
    from sklearn.utils.fixes import parse_version

    constants = step.mean_ if step.with_mean else None, step.scale_
    # Since version 1.8 it first rounds its constants to the type of a dense array.
    if parse_version(sklearn.__version__).release >= (1, 8) and not numbers.is_sparse:
        return numbers.scaled(*(c if c is None else c.astype(numbers.kind) for c in constants))
    return numbers.scaled(*constants)


SCALERS: dict[str, Callable[[Any, Numbers], Numbers]] = {
    "StandardScaler": _standard,
    "RobustScaler": lambda s, n: n.scaled(s.center_, s.scale_),
    "MaxAbsScaler": lambda s, n: n.scaled(None, s.scale_).clipped(s, -1, 1),
    "MinMaxScaler": lambda s, n: (
        n.each("*", s.scale_).each("+", s.min_).clipped(s, *s.feature_range)
    ),
}
