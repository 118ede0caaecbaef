"""Dates as people write them. A whole column is in one form, and a time of day is dropped."""

import datetime
import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.spellings import is_gap
from exactree.model.errors import InputError, quote
from exactree.model.feature import day_number
from exactree.model.table import Column

_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(r"[T ]\d\d?(:\d\d){1,2}([.,]\d+)? ?([AaPp][Mm])? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?$")
_LONGEST = 60
# These have a year of four digits and leave no doubt of the month, so a column may mix them.
_PLAIN_FORMS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_DAY_FIRST, _MONTH_FIRST = ("%d/%m/%Y", "%d-%m-%Y"), ("%m/%d/%Y", "%m-%d-%Y")


def holds_dates(column: Column) -> bool:
    """Whether a column is text that spells dates, with no doubt which part is the day."""
    if column.dtype != object:
        return False
    present = (value for value in column if value is not None and not is_gap(value))
    first = next(present, None)
    if not isinstance(first, str) or first.isdigit():
        return False
    try:
        days_of(np.array([first], object), "", either_order=True)  # most columns fail at once
        days_of(column, "")
    except InputError:
        return False
    return True


def is_iso(column: Column) -> bool:
    """Whether every date starts as in 2024-01-31."""
    present = (value for value in set(column.tolist()) if value is not None and not is_gap(value))
    return all(value != value or _ISO.match(str(value).strip()) for value in present)


def days_of(column: Column, place: str, either_order: bool = False) -> NDArray[np.float64]:
    """The days since 1970-01-01, with NaN for a gap."""
    texts = [_without_time(value) for value in column.tolist()]
    readings: dict[str, tuple[float, float]] = {}  # with the day first, and with the month first

    def fault(text: str, cause: str) -> InputError:
        return InputError(f"{quote(text)} {cause}", f"{place}, row {texts.index(text) + 1}")

    for text in dict.fromkeys(texts):
        if is_gap(text):
            readings[text] = math.nan, math.nan
        elif (day := _day(text, _PLAIN_FORMS)) != math.inf:
            readings[text] = day, day
        else:
            readings[text] = _day(text, _DAY_FIRST), _day(text, _MONTH_FIRST)
            if min(readings[text]) == math.inf:
                raise fault(text, "is not a date; write it as in 2024-01-31")
    orders = [at for at in (0, 1) if all(days[at] != math.inf for days in readings.values())]
    if not orders:
        text = next(text for text, days in readings.items() if days[0] == math.inf)
        raise fault(text, "has the month first, and another row has the day first")
    if len(orders) == 2 and not either_order:
        for text, (one, other) in readings.items():
            if abs(one - other) > 0:
                raise fault(text, "may have the day or the month first; write it as in 2024-01-31")
    return np.array([readings[text][orders[0]] for text in texts], np.float64)


def _without_time(value: Any) -> str:
    if value is None:
        return ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return _TIME.sub("", text).removesuffix(",") if 10 < len(text) < _LONGEST else text


def _day(text: str, forms: Iterable[str]) -> float:
    """Infinity stands for what is no date."""
    try:
        if forms is _PLAIN_FORMS and re.fullmatch(r"\d{4}(-?)\d\d\1\d\d(T\d\d)?", text):
            return day_number(datetime.date.fromisoformat(text.partition("T")[0]))
    except ValueError:
        return math.inf
    for form in forms:
        try:
            return day_number(datetime.datetime.strptime(text, form).date())
        except ValueError:
            continue
    return math.inf
