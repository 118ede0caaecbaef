"""What a column of text holds: numbers, dates, percentages, times of day or durations."""

import math
import re
from collections import Counter
from collections.abc import Callable
from itertools import filterfalse, islice
from typing import Literal, NamedTuple

from exactree.model.columns.dates import has_times, is_date, without_iso_times, without_time
from exactree.model.columns.spellings import is_gap
from exactree.model.columns.units import duration, percentage, time_of_day
from exactree.model.feature import FeatureType
from exactree.model.table import Column
from exactree.polling import polled

UnitType = Literal["percentage", "time", "duration"]
ColumnType = Literal[FeatureType, UnitType, "datetime", "day_first_date", "month_first_date"]

_SAMPLE = 1000
_MOST_STRAYS = 3
# With fewer values, words among numbers are a scale of categories, such as 1, 2, 3 and "more".
_ENOUGH_VALUES = 10
# Over more days than this, the day alone orders the rows finely enough.
_MOST_DAYS_WITH_TIMES = 31
# Digits with a leading zero are a code, such as a postcode.
_NUMBER = re.compile(r"(?!0\d+$)[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_UNIT_TESTS: dict[ColumnType, Callable[[str], bool]] = {
    "percentage": lambda text: percentage(text) < math.inf,
    "time": lambda text: time_of_day(text) < math.inf,
    "duration": lambda text: duration(text) < math.inf,
}
_TESTS: dict[ColumnType, Callable[[str], bool]] = {
    **_UNIT_TESTS,
    "real": lambda text: bool(_NUMBER.fullmatch(text)),
    "date": is_date,
}


class Kind(NamedTuple):
    """`strays` are the few texts that are not of the type, and no usual word for a gap."""

    type: ColumnType
    strays: tuple[str, ...] = ()
    drops_times: bool = False


def unit_type_of(column: Column) -> ColumnType | None:
    """Give the type of a column that is all percentages, all times of day, or all durations."""
    first = next((v for v in column if v is not None and not is_gap(v)), None)
    for kind, fits in _UNIT_TESTS.items() if isinstance(first, str) else ():
        if fits(str(first).strip()) and all(map(fits, polled(_texts(column)))):
            return kind
    return None


def kind_of(column: Column) -> Kind | None:
    """Give None for a column without text, and for text that is of no one type."""
    if column.dtype != object or not any(isinstance(value, str) for value in column):
        return None
    # What has too many misfits among its first rows has too many in all.
    head = _texts(column[:_SAMPLE])
    kinds = [kind for kind in _TESTS if len(_misfits(kind, head)) <= _MOST_STRAYS]
    if not kinds:
        return None
    texts = _texts(without_iso_times(column))
    for kind in kinds:
        strays = _misfits(kind, texts)
        if not texts or (strays and not _are_strays(strays, texts)):
            continue
        if kind != "date":
            return Kind(kind, strays)
        if strays:  # which must be named as they are written, with any time of day
            strays = _misfits(kind, written := _texts(column))
            if not _are_strays(strays, written):
                return None
        if not has_times(column):
            return Kind(kind, strays)
        if len(set(map(without_time, texts))) > _MOST_DAYS_WITH_TIMES:
            return Kind("date", strays, drops_times=True)
        return Kind("datetime", strays)
    return None


def _misfits(kind: ColumnType, texts: Counter[str]) -> tuple[str, ...]:
    """Give the first texts that are not of a type, and at most one more than may be strays."""
    return tuple(islice(filterfalse(_TESTS[kind], polled(texts)), _MOST_STRAYS + 1))


def _texts(column: Column) -> Counter[str]:
    """Count the cells that are no gaps, by their text."""
    try:
        counts = Counter(column.tolist())
    except TypeError:  # a cell such as a list, which is refused later, with its row
        return Counter()
    texts = Counter[str]()
    for value, count in polled(counts.items()):
        if value is not None and not is_gap(value):
            texts[str(value).strip()] += count
    return texts


def _are_strays(strays: tuple[str, ...], texts: Counter[str]) -> bool:
    """Text with a digit, such as "<5", says something of a size, so only a rare one is a slip."""
    if len(strays) > _MOST_STRAYS or len(texts) - len(strays) < _ENOUGH_VALUES:
        return False
    slips = sum(texts[text] for text in strays if any(map(str.isdigit, text)))
    return slips <= max(1, texts.total() / 100)
