"""Percentages, times of day and durations. Each reader gives infinity for any other text."""

import math
import re
from collections.abc import Callable

from exactree.model.columns.reading import SECONDS_IN_A_DAY, Unit

# The comma of 1,234% may mark decimals or thousands, so that is not read.
_PERCENTAGE = re.compile(r"([-+−]?(?:\d+(?:\.\d*|,(?!\d{3}\s?%)\d+)?|\.\d+))\s?[%％]")
_CLOCK = re.compile(r"(\d\d?)(?::([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?)? ?([AP]M)?", re.IGNORECASE)
_DURATION = re.compile(
    r"(?:([-+]?\d{1,9}(?:\.\d+)?) days?(?:,? |$))?(?:\+?(\d{1,9}):([0-5]\d):([0-5]\d(?:\.\d+)?))?"
)


def percentage(text: str) -> float:
    found = _PERCENTAGE.fullmatch(text)
    return float(found[1].replace(",", ".").replace("−", "-")) if found else math.inf


def seconds_on_a_clock(text: str) -> float:
    """Give the whole seconds since midnight."""
    if not (found := _CLOCK.fullmatch(text)):
        return math.inf
    hours, minutes, seconds = (int(part or 0) for part in found.groups()[:3])
    if hours > (12 if found[4] else 23):
        return math.inf
    if found[4]:
        hours = hours % 12 + (12 if found[4].upper() == "PM" else 0)
    return 3600 * hours + 60 * minutes + seconds


def time_of_day(text: str) -> float:
    return math.inf if text.isdigit() else seconds_on_a_clock(text)


def duration(text: str) -> float:
    """Give the seconds of a duration that is written as pandas, Python or a spreadsheet does."""
    if not text or not (found := _DURATION.fullmatch(text)):
        return math.inf
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups())
    return SECONDS_IN_A_DAY * days + 3600 * hours + 60 * minutes + seconds


READERS: dict[Unit, Callable[[str], float]] = {
    "percent": percentage,
    "time": time_of_day,
    "seconds": duration,
    "days": lambda text: duration(text) / SECONDS_IN_A_DAY,
}
