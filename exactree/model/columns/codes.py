"""A column's values as float64 codes of a feature, or as positions among labels."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.dates import moments_of
from exactree.model.columns.spellings import (
    TRUTH_WORDS,
    gap_words,
    ignores_padding,
    is_gap,
    spelling,
)
from exactree.model.columns.units import READERS
from exactree.model.errors import InputError, quote
from exactree.model.feature import (
    LARGEST_INTEGER,
    Feature,
    Value,
    require_one_type,
)
from exactree.model.table import Column
from exactree.polling import poll, polled

_UNSEEN_CATEGORY = -1.0
_EXPECTED = {
    "percent": "percentage, such as 41.5%",
    "time": "time of day, such as 09:30",
    **dict.fromkeys(("days", "seconds"), "duration, such as 2 days 01:30:00"),
}


def encode_labels(column: Column, place: str = "target") -> tuple[list[Value], NDArray[np.intp]]:
    """The distinct labels in order, and each row's position among them."""
    gaps = gaps_in(column)
    if gaps.any():
        raise InputError("the label is missing", f"{place}, row {int(gaps.argmax()) + 1}")
    if column.dtype == object:
        require_scalars(column, place)
        require_one_type(column, "labels", place)
        # Sorting only the distinct objects takes a moment, where sorting all would take seconds.
        labels = np.array(sorted(set(polled(column))), object)
        positions = {label: at for at, label in enumerate(labels)}
        codes = np.fromiter(map(positions.__getitem__, polled(column)), np.intp, len(column))
    else:
        labels = np.unique(column)
        codes = np.searchsorted(labels, column)
    if any(isinstance(label, float) and math.isinf(label) for label in labels.tolist()):
        raise InputError("a label must be finite", place)
    return labels.tolist(), codes


def label_position(labels: Sequence[Value], positive: Value | None) -> int:
    """That of the label `positive`, however it is spelled, or by default of the greatest."""
    if positive is None:
        return labels.index(max(labels))
    feature = Feature("positive", "categorical", tuple(labels))
    [code] = _category_codes(feature, np.array([positive], object))
    if not code >= 0:
        listed = ", ".join(map(quote, labels[:10]))
        raise InputError(f"{quote(positive)} is not among the labels, {listed}", "positive")
    return int(code)


def encode(feature: Feature, column: Column, check_domain: bool = True) -> NDArray[np.float64]:
    """The codes of a column's values."""

    def refuse(rows: NDArray[np.bool_], cause: str) -> None:
        if rows.any():
            at = int(rows.argmax())
            place = f"column {quote(feature.name)}, row {at + 1}"
            raise InputError(f"{quote(column[at : at + 1].tolist()[0])} {cause}", place)

    poll()
    if feature.type == "boolean" and is_zeros_and_ones(column):
        return column.astype(np.float64)
    reading, where = feature.reading, f"column {quote(feature.name)}"
    column = without_words(column, reading.missing_words)
    if feature.type == "categorical":
        codes = _category_codes(feature, column)
    elif feature.type == "date":
        codes = moments_of(column, reading, where)
    elif reading.unit == "datetime" and column.dtype == object:
        is_text = np.array([isinstance(value, str) for value in column], np.bool_)
        codes = moments_of(np.where(is_text, column, np.array(None)), reading, where)
        codes[~is_text] = _numbers(feature, column[~is_text])
        refuse(np.isinf(codes), "is not a date and time, such as 2024-01-31 09:30")
    else:
        codes = _numbers(feature, column)
        expected = "finite number" if feature.is_numeric else "boolean"
        refuse(np.isinf(codes), f"is not a {_EXPECTED.get(reading.unit or '', expected)}")
    if check_domain:
        low, high = feature.span
        if not feature.missing:
            refuse(np.isnan(codes), "is outside the domain: the feature allows no missing value")
        if feature.type == "integer" and column.dtype.kind in "iuO":
            present = np.where(np.isnan(codes) | (np.abs(codes) < LARGEST_INTEGER), 0, column)
            huge = np.array([_is_huge(v) for v in present.tolist()] if present.any() else [False])
            refuse(huge, "is past 2^53, where integers round; give the column the type real")
        refuse((codes < low) | (codes > high), f"is outside the domain, {_range_text(feature)}")
        if feature.type in ("integer", "boolean") and column.dtype.kind not in "biu":
            refuse(np.floor(codes) < codes, f"is outside the domain, {_range_text(feature)}")
    return codes


def is_zeros_and_ones(column: Column) -> bool:
    """Binarised tables are wide, and such a column needs none of the general checks."""
    return column.dtype.kind in "biu" and len(column) > 0 and 0 <= np.bitwise_or.reduce(column) <= 1


def without_words(column: Column, words: Sequence[str]) -> Column:
    """Put a gap in the place of each of these words."""
    if not words or column.dtype != object:
        return column
    cells = (None if isinstance(v, str) and v.strip() in words else v for v in polled(column))
    return np.fromiter(cells, object, len(column))


def strays(feature: Feature, codes: NDArray[np.float64]) -> Iterator[str]:
    """What a column holds that the rows of a fit did not, and where that goes."""
    kinds = {"a gap, which fails every test": np.isnan(codes) & (not feature.missing)}
    if feature.type == "categorical":
        kinds["an unseen category, which fails every test"] = codes == _UNSEEN_CATEGORY
    if feature.type == "boolean":
        kinds["a number that counts as the nearer of 0 and 1"] = ~np.isin(codes, (0, 1)) & (
            codes == codes
        )
    for kind, rows in kinds.items():
        if count := int(rows.sum()):
            subject = "1 row has" if count == 1 else f"{count} rows have"
            yield f"column {quote(feature.name)}: {subject} {kind} (first: row {rows.argmax() + 1})"


def _is_huge(value: Any) -> bool:
    return isinstance(value, int) and abs(value) > LARGEST_INTEGER


def _range_text(feature: Feature) -> str:
    if feature.type == "categorical":
        return "which does not list this value"
    if feature.type == "boolean":
        return "which is true or false"
    low = "" if feature.min is None else f" from {feature.written(feature.min)}"
    high = "" if feature.max is None else f" up to {feature.written(feature.max)}"
    kind = "dates" if feature.type == "date" else f"{feature.type} numbers"
    return f"which is the {kind}{low}{high}"


def gaps_in(column: Column) -> NDArray[np.bool_]:
    if column.dtype == object:
        return np.fromiter((value is None for value in column), np.bool_, len(column))
    return np.isnan(column) if column.dtype.kind == "f" else np.zeros(len(column), np.bool_)


def require_scalars(column: Column, place: str) -> None:
    for at, value in enumerate(polled(column)):
        if value is not None and not isinstance(value, Value):
            cause = f"a value is text, a number or a boolean, not {type(value).__name__}"
            raise InputError(cause, f"{place}, row {at + 1}")


def _numbers(feature: Feature, column: Column) -> NDArray[np.float64]:
    """Infinity stands for what is no number."""
    if column.dtype != object:
        return np.ascontiguousarray(column, dtype=np.float64)

    read = READERS.get(feature.reading.unit) if feature.reading.unit else None

    def number(value: Any) -> float:
        if value is None:
            return math.nan
        if read and isinstance(value, str) and (amount := read(value.strip())) < math.inf:
            return amount
        if feature.type == "boolean" and isinstance(value, str):
            value = TRUTH_WORDS.get(value.strip().lower(), value)
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            return math.nan if is_gap(value) else math.inf

    return np.fromiter(map(number, polled(column)), np.float64, len(column))


def _category_codes(feature: Feature, column: Column) -> NDArray[np.float64]:
    # A text file does not say whether 4 is a number or a word, so spellings match too.
    by_spelling: dict[str, float] = {}
    for value, position in feature.codes.items():
        key = spelling(value)
        by_spelling[key] = _UNSEEN_CATEGORY if key in by_spelling else position
    gaps, is_stripped = gap_words(feature), ignores_padding(feature)

    def code(value: Any) -> float:
        if value is None or value != value:
            return math.nan
        if not isinstance(value, Value):
            return _UNSEEN_CATEGORY
        if (exact := feature.codes.get(value)) is not None:
            return exact
        if isinstance(value, str) and value.strip().lower() in gaps:
            return math.nan
        if isinstance(value, str) and isinstance(feature.values[0], str):
            value = value.strip() if is_stripped else value
            forms = (unicodedata.normalize(form, value) for form in ("NFC", "NFD"))
            same = (feature.codes[form] for form in forms if form in feature.codes)
            return next(same, _unseen_code(feature, value))
        return by_spelling.get(spelling(value), _unseen_code(feature, value))

    return np.fromiter(map(code, polled(column.tolist())), np.float64, len(column))


def _unseen_code(feature: Feature, value: Value) -> float:
    """Libraries round a numbered category in different ways, so a fraction is never taken."""
    stand_in = feature.unseen_as
    is_whole = not isinstance(value, str) and value % 1 == 0
    if stand_in is None or not (isinstance(stand_in, str) or is_whole):
        return _UNSEEN_CATEGORY
    return feature.codes[stand_in]


def spelled_position(labels: Sequence[Value], spelling: str, place: str) -> int:
    """Find the label that a JSON key names. Such a key is text, whatever the label's type."""
    for at, label in enumerate(labels):
        if isinstance(label, str):
            spellings = {label}
        else:
            spellings = {str(label), str(label).lower(), str(float(label))}
            spellings |= {str(int(label))} if label == int(label) else set()
        if spelling in spellings:
            return at
    raise InputError(f"no row has the label {quote(spelling)}", place)
