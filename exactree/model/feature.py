"""A feature, and the JSON values that features and labels take."""

import datetime
import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.reading import Reading
from exactree.model.errors import InputError

Value = bool | int | float | str
FeatureType = Literal["boolean", "categorical", "integer", "real", "date"]

# Columns are held as float64, which has every integer up to here.
LARGEST_INTEGER = 2**53
# Of a table or an imported model. Work and memory grow with the labels for every row or leaf.
MOST_LABELS = 1000
_EPOCH = datetime.date(1970, 1, 1)


def day_number(day: datetime.date) -> int:
    return (day - _EPOCH).days


def day_text(number: float) -> str:
    return (_EPOCH + datetime.timedelta(days=math.floor(number))).isoformat()


def json_type(value: object) -> str:
    """Python holds True == 1; JSON keeps them apart, and so do we."""
    if isinstance(value, bool):
        return "boolean"
    return "string" if isinstance(value, str) else "number"


def require_one_type(values: Iterable[Value], what: str, place: str = "") -> None:
    types = sorted({json_type(value) for value in values})
    if len(types) > 1:
        raise InputError(f"{what} must be of one type, but mix {' and '.join(types)}", place)


def value_array(values: Iterable[Value]) -> NDArray[np.generic]:
    """An array that gives each value back unchanged."""
    listed = list(values)
    natural = np.array(listed)
    # NumPy drops a string's trailing NULs and rounds large integers among floats.
    return natural if natural.tolist() == listed else np.array(listed, dtype=object)


@dataclass(frozen=True)
class Feature:
    """A named input.

    In a column a value is a float64 *code*: 0 or 1 for a boolean, the position in `values`
    for a category, the days since 1970-01-01 for a date, the number itself otherwise, and NaN
    when it is missing. `min`, `max` and thresholds are codes too. `unseen_as` is the one of
    `values` that stands for every category that is not listed. `reading` says how text becomes
    codes, and changes no point of a domain.
    """

    name: str
    type: FeatureType
    values: tuple[Value, ...] = ()
    min: float | None = None
    max: float | None = None
    missing: bool = False
    unseen_as: Value | None = None
    doubt: str | None = field(default=None, compare=False, repr=False)
    reading: Reading = field(default=Reading(), compare=False, repr=False)

    @property
    def is_numeric(self) -> bool:
        """Whether it is tested against thresholds."""
        return self.type in ("integer", "real", "date")

    @property
    def is_whole(self) -> bool:
        """Whether it is tested against thresholds, and has no value between n and n + 1."""
        return self.type in ("integer", "date")

    @property
    def is_withheld(self) -> bool:
        """Whether it lists no category, and so takes any."""
        return self.values == (self.unseen_as,)

    @cached_property
    def codes(self) -> dict[Value, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def span(self) -> tuple[float, float]:
        """The least and the greatest code."""
        if self.type == "boolean":
            return 0, 1
        if self.type == "categorical":
            return 0, len(self.values) - 1
        extreme = LARGEST_INTEGER if self.type == "integer" else sys.float_info.max
        low, high = -extreme, extreme
        if self.type == "date":
            low, high = day_number(datetime.date.min), day_number(datetime.date.max)
        low = low if self.min is None else max(self.min, low)
        high = high if self.max is None else min(self.max, high)
        return (math.ceil(low), math.floor(high)) if self.is_whole else (low, high)

    def written(self, bound: float) -> float | str:
        """A threshold, `min` or `max` as tree files write it."""
        return day_text(bound) if self.type == "date" else bound

    def shown(self, bound: float) -> str:
        """Write a threshold for people, with its unit if it has one."""
        return self.reading.shown(bound) if self.reading.unit else str(self.written(bound))

    def code_of(self, value: Value | None) -> float:
        """The code of a value that `value_of` gave."""
        if value is None:
            return math.nan
        if self.type == "date":
            return day_number(datetime.date.fromisoformat(str(value)))
        return self.codes[value] if self.type == "categorical" else float(value)

    def value_of(self, code: float) -> Value | None:
        if math.isnan(code):
            return None
        if self.type == "categorical":
            return self.values[int(code)]
        if self.type == "boolean":
            return bool(code)
        if self.type == "date":
            return day_text(code)
        return int(code) if self.type == "integer" else float(code)
