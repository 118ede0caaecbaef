"""Signs that a column is not the feature that its type makes it."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.dates import is_date
from exactree.model.columns.spellings import alike
from exactree.model.errors import quote
from exactree.model.feature import Feature, Value

# With fewer rows, distinct or consecutive values are often chance.
_ENOUGH_ROWS = 10
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|index|key)$|[a-z]I[dD]$|^Unnamed: 0$")
_TIME_NAME = re.compile(r"(?i)(^|[\W_])(year|yr|quarter|month|week|day|hour|minute|age)s?($|[\W_])")
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def doubt_about(feature: Feature, codes: NDArray[np.float64]) -> str | None:
    if len(codes) < _ENOUGH_ROWS:
        return None
    if feature.type == "categorical" and isinstance(feature.values[0], str):
        words = list(map(str, feature.values))
        if all(map(is_date, words)):
            return "holds dates, taken as categories; `types` can order them"
        strays = [word for word in words if not _NUMBER.fullmatch(word.rstrip(" %"))]
        if strays and len(strays) * 4 <= len(words):
            row = int(np.argmax(codes == feature.codes[strays[0]])) + 1
            return f"is mostly numbers, but is categorical since row {row} has {quote(strays[0])}"
    if _is_row_id(feature, codes):
        return "looks like a row id, as no value repeats; leave it out unless it predicts"
    return doubt_about_spelling(feature.values)


def doubt_about_spelling(values: Iterable[Value]) -> str | None:
    for first, *others in alike(value for value in values if isinstance(value, str)).values():
        if others:
            return f"has both {quote(first)} and {quote(others[0])}, which count as different"
    return None


def counts_time(name: str, numbers: NDArray[np.float64]) -> bool:
    """Say whether whole numbers are years or ages, say, which may run on like the ids of rows."""
    return bool(_TIME_NAME.search(name) or (numbers.min() >= 1700 and numbers.max() <= 2100))


def _is_row_id(feature: Feature, codes: NDArray[np.float64]) -> bool:
    if feature.type == "categorical":
        return len(feature.values) == len(codes)
    if feature.type != "integer" or feature.missing:
        return False
    is_a_run = np.ptp(codes) == len(codes) - 1 and not counts_time(feature.name, codes)
    could_be = is_a_run or bool(_ID_NAME.search(feature.name))
    return could_be and len(np.unique(codes)) == len(codes)
