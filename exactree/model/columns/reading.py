"""How the text of a column becomes its numbers or days. A tree keeps this, to read new rows."""

import datetime
import math
from typing import Literal, NamedTuple

Unit = Literal["percent", "days", "seconds", "time", "datetime"]
# A date is `spelled` if it leaves no doubt of its month, but is not written as in 2024-01-31.
Order = Literal["day_first", "month_first", "year_first", "spelled"]

SECONDS_IN_A_DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1)
_SUFFIXES = {"percent": "%", "days": " days", "seconds": " seconds"}


class Reading(NamedTuple):
    """A `time` counts seconds since midnight, and a `datetime` seconds since 1970 on its own clock.

    A year of two digits lies in the hundred years from `first_year`.
    """

    unit: Unit | None = None
    order: Order | None = None
    first_year: int | None = None
    missing_words: tuple[str, ...] = ()

    def shown(self, number: float) -> str:
        """Write a number of this unit as people do."""
        if self.unit == "time" and 0 <= number < SECONDS_IN_A_DAY:
            return (_EPOCH + datetime.timedelta(seconds=math.floor(number))).time().isoformat()
        if self.unit == "datetime":
            try:
                return str(_EPOCH + datetime.timedelta(seconds=math.floor(number)))
            except OverflowError:
                return f"{number} seconds since 1970"
        return str(number).removesuffix(".0") + _SUFFIXES.get(self.unit or "", " seconds")
