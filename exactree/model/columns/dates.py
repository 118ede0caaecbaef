"""Dates as people write them. All of a column has its day, month and year in one order."""

import datetime
import math
import re
from functools import lru_cache
from typing import Any

import dateutil.parser
import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.reading import SECONDS_IN_A_DAY, Order, Reading
from exactree.model.columns.spellings import is_gap
from exactree.model.columns.units import seconds_on_a_clock
from exactree.model.errors import InputError, quote
from exactree.model.feature import day_number
from exactree.model.table import Column

_LONGEST = 60
_SAMPLE = 1000
_USUAL_FIRST_YEAR = 1969  # as in POSIX
_ENOUGH_DAYS = 10
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_ISO_OR_COMPACT = re.compile(r"\d{4}(-?)\d\d\1\d\d")
_TIME = re.compile(
    r"(?:,? |T)((?:\d\d?(?::\d\d){1,2}|(?<=T)\d\d)(?:[.,]\d+)?(?: ?[AaPp][Mm])?)"
    r" ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$"
)
# With dots, each part has two digits, since 1.2.10 is a version.
_SHORT_YEAR = re.compile(
    r"(\d\d?[-/]\d\d?[-/]|\d\d\.\d\d\.|\d\d?[- ][A-Za-z]{3,9}[- ]|[A-Za-z]{3}-"
    r"|[A-Za-z]{3,9} \d\d?, )(\d\d)"
)
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])|Q([1-4])[- /](\d{4})")
_MONTH_NAME = re.compile(r"(?i)(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
# dateutil swaps a day and a month that do not fit, row by row, so figures go through strptime.
_PLAIN_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y")
_MONTH = re.compile(r"\d{4}[-/]\d\d|\d\d?/\d{4}|\d\d-\d{4}")
_MONTH_FORMS = ("%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y")
_FORMS: dict[Order, tuple[str, ...]] = {
    "day_first": ("%d/%m/%Y", "%d-%m-%Y"),
    "month_first": ("%m/%d/%Y", "%m-%d-%Y"),
}
_NO_DATE = "is not a date; write it as in 2024-01-31"


def is_date(text: str) -> bool:
    """Say whether it is a date in some order. Digits alone are taken for a number."""
    return _is_day(_parts(text)[0])


@lru_cache(2**16)
def _is_day(day: str) -> bool:
    if day.isdigit():
        return False
    orders: tuple[Order, ...] = (*_FORMS, "year_first")
    return any(_day(day, order, None) < math.inf for order in orders)


def reading_of_dates(column: Column, place: str, order: Order | None = None) -> Reading:
    """Find the order and the century that the rows show, and refuse rows that leave a doubt."""
    if order is None and _all_start_as_iso(column.tolist()):
        return Reading()
    days = [day for day in dict.fromkeys(_parts(v)[0] for v in _distinct(column)) if day]
    if order is None and all(map(_ISO.fullmatch, days)):
        return Reading()
    if order is None and _has_a_short_year_first(days):
        return Reading(order="year_first", first_year=_first_year({int(d[:2]) for d in days}))
    first_year = _first_year({int(d[-2:]) for d in days if _SHORT_YEAR.fullmatch(d)})
    if order is None:
        order = _order_shown(days, first_year, column, place) or "spelled"
    return Reading(order=order, first_year=first_year)


def moments_of(column: Column, reading: Reading, place: str) -> NDArray[np.float64]:
    """Give the days since 1970-01-01 or, for the unit `datetime`, the seconds. A gap is NaN."""
    if reading.unit != "datetime":
        column = without_iso_times(column)
    values = column.tolist()
    parts = {value: _parts(value) for value in _distinct(column)}
    texts = [day for day in dict.fromkeys(day for day, _ in parts.values()) if day]
    order, first_year = reading.order, reading.first_year
    if order in (None, "spelled"):
        order = _order_shown(texts, first_year, column, place)
    days = {text: _day(text, order, first_year) for text in texts} | {"": math.nan}
    for text, day in days.items():
        if day == math.inf:
            known = f"is not a date with the {order}, as the column's are".replace("_", " ")
            raise _fault(text, known if is_date(text) else _NO_DATE, column, place)
    if reading.unit == "datetime":
        clocks = {c: seconds_on_a_clock(c) for c in {c for _, c in parts.values()} if c}
        codes = {v: days[d] * SECONDS_IN_A_DAY + clocks.get(c, 0) for v, (d, c) in parts.items()}
    else:
        codes = {value: days[day] for value, (day, _) in parts.items()}
    return np.array([codes.get(value, math.nan) for value in values], np.float64)


def has_times(column: Column) -> bool:
    """Say whether some of these dates have a time of day after midnight."""
    texts = (value for value in column.tolist() if isinstance(value, str) and len(value) > 10)
    return any(clock and seconds_on_a_clock(clock) for _, clock in map(_parts, texts))


def without_time(text: str) -> str:
    return _parts(text)[0]


def without_iso_times(column: Column) -> Column:
    """Cut the times off a column that is all like 2024-01-31T09:30, and leave any other as it is.

    A million such moments all differ, but have few days and few times to parse.
    """
    values = column.tolist()
    has_clocks = any(isinstance(value, str) and len(value) > 10 for value in values[:_SAMPLE])
    if not (has_clocks and _all_start_as_iso(values)):
        return column
    if not all(_TIME.fullmatch(time) for time in {value[10:] for value in values if value} if time):
        return column
    return np.array([value and value[:10] for value in values], object)


def _all_start_as_iso(values: list[Any]) -> bool:
    if not set(map(type, values)) <= {str, type(None)}:
        return False
    return all(map(_ISO.fullmatch, {value[:10] for value in values if value}))


def _distinct(column: Column) -> list[Any]:
    return [value for value in dict.fromkeys(column.tolist()) if value == value]


def _fault(day: str, cause: str, column: Column, place: str) -> InputError:
    row = next(at for at, value in enumerate(column.tolist()) if _parts(value)[0] == day)
    return InputError(f"{quote(day)} {cause}", f"{place}, row {row + 1}")


def _order_shown(days: list[str], year: int | None, column: Column, place: str) -> Order | None:
    """Give None if no date depends on the order."""
    read = {
        day: {order: _day(day, order, year) for order in _FORMS}
        for day in days
        if _day(day, None, year) == math.inf
    }
    for day, each in read.items():
        if min(each.values()) == math.inf:
            raise _fault(day, _NO_DATE, column, place)
    orders = [order for order in _FORMS if all(each[order] < math.inf for each in read.values())]
    if not orders:
        day = next(day for day, each in read.items() if each["day_first"] == math.inf)
        raise _fault(day, "has the month first, and another row has the day first", column, place)
    if len(orders) == 1:
        return orders[0]
    for day, each in read.items():
        if each["day_first"] != each["month_first"]:
            cause = "may have the day or the month first; write it as in 2024-01-31"
            cure = "or fit it with the type day_first_date or month_first_date"
            raise _fault(day, f"{cause}, {cure}", column, place)
    return None


def _has_a_short_year_first(days: list[str]) -> bool:
    """In 22/09/15 either end may be the year. It is the end that takes far fewer values."""
    if len(days) < _ENOUGH_DAYS or not all(map(_SHORT_YEAR.fullmatch, days)):
        return False
    if any(_day(day, "year_first", None) == math.inf for day in days):
        return False
    firsts, lasts = {day[:2] for day in days}, {day[-2:] for day in days}
    ends_in_days = len(lasts) >= 20 and max(lasts) >= "28" and 2 * len(firsts) < len(lasts)
    return max(firsts) > "31" or (ends_in_days and min(firsts) > "12")


def _first_year(years: set[int]) -> int | None:
    """Start the century in the middle of the longest run of years that no row has.

    A fixed start would put those born in 68 a hundred years after those born in 69.
    """
    if not years:
        return None
    listed = sorted(years)
    runs = zip(listed, [*listed[1:], listed[0] + 100], strict=True)
    low, high = max(runs, key=lambda run: run[1] - run[0])
    return 1900 + (low + high + 1) // 2 % 100


def _parts(value: Any) -> tuple[str, str]:
    """Split a value into its day and its time of day. The day of a gap is empty."""
    if value is None or is_gap(value):
        return "", ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if 10 < len(text) < _LONGEST and (time := _TIME.search(text, 6)):
        return text[: time.start()], time[1]
    return text, ""


@lru_cache(2**16)
def _day(text: str, order: Order | None, first_year: int | None) -> float:
    """Infinity stands for what is no date. A month or a quarter stands for its first day."""
    if short := _SHORT_YEAR.fullmatch(text):
        start, is_first = first_year or _USUAL_FIRST_YEAR, order == "year_first"
        if is_first and not text[:2].isdigit():
            return math.inf
        year = start + (int(text[:2] if is_first else short[2]) - start) % 100
        text = f"{year}{text[2:]}" if is_first else f"{short[1]}{year}"
    if len(text) > _LONGEST or not re.search(r"\d{4}", text):
        return math.inf
    if quarter := _QUARTER.fullmatch(text):
        text = f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2:02}"
    try:
        if _ISO_OR_COMPACT.fullmatch(text):
            return day_number(datetime.date.fromisoformat(text))
        if _MONTH_NAME.search(text) and ":" not in text:
            day = dateutil.parser.parse(text, default=datetime.datetime.min, ignoretz=True)
            return day_number(day.date()) if str(day.year) in text and day.year > 999 else math.inf
    except (ValueError, OverflowError):
        return math.inf
    forms = (*(_FORMS.get(order, ()) if order else ()), *_PLAIN_FORMS)
    for form in _MONTH_FORMS if _MONTH.fullmatch(text) else forms:
        try:
            return day_number(datetime.datetime.strptime(text, form).date())
        except ValueError:
            continue
    return math.inf
