"""A type for each column of a table, from its values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.codes import (
    encode,
    encode_labels,
    gaps_in,
    is_zeros_and_ones,
    require_scalars,
    without_words,
)
from exactree.model.columns.dates import reading_of_dates
from exactree.model.columns.doubts import doubt_about
from exactree.model.columns.kinds import ColumnType, unit_type_of
from exactree.model.columns.reading import SECONDS_IN_A_DAY, Order, Reading
from exactree.model.columns.spellings import TRUTH_WORDS, is_gap
from exactree.model.columns.units import duration
from exactree.model.dataset import Dataset
from exactree.model.domain import Domain
from exactree.model.errors import InputError, quote
from exactree.model.feature import (
    Feature,
    FeatureType,
    json_type,
    require_one_type,
)
from exactree.model.table import Column, as_table
from exactree.polling import poll

_ORDERS: dict[str, Order] = {"day_first_date": "day_first", "month_first_date": "month_first"}


class CompactCodes(Mapping[str, NDArray[np.float64]]):
    """Columns of whole numbers stay as they came, as float64 may take eight times the room."""

    def __init__(self, columns: dict[str, Column]) -> None:
        self._columns = columns

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self._columns[name].astype(np.float64, copy=False)

    def compact(self, name: str) -> Column:
        """The codes, in whatever type they are held."""
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def infer(
    data: Any,
    types: Mapping[str, ColumnType] | None = None,
    missing_words: Mapping[str, Sequence[str]] | None = None,
) -> Dataset:
    """Type each column from its values, unless `types` names it."""
    table = as_table(data)
    types = table.by_header(types or {}, "types")
    missing_words = table.by_header(missing_words or {}, "missing_words")
    features, columns = [], {}
    for name, column in zip(table.headers, table.columns, strict=True):
        poll()
        if name not in types and is_zeros_and_ones(column):
            features.append(Feature(name, "boolean", doubt=table.doubt_about(name)))
            columns[name] = column
            continue
        words = tuple(dict.fromkeys(word.strip() for word in missing_words.get(name, ())))
        column = without_words(column, words)
        chosen = types.get(name) or (unit_type_of(column) if column.dtype == object else None)
        feature = _infer_feature(name, column, chosen)
        if words and feature.type in ("categorical", "boolean"):
            cause = f"it is for numbers and dates; give {quote(name)} such a type in types"
            raise InputError(cause, "missing_words")
        if words:
            feature = replace(feature, reading=feature.reading._replace(missing_words=words))
        if feature.type != "categorical" and column.dtype == object and chosen:
            feature = replace(feature, missing=feature.missing or any(map(is_gap, set(column))))
        codes = encode(feature, column)
        doubt = None if chosen else doubt_about(feature, codes)
        if (year := feature.reading.first_year) is not None:
            doubt = f"has years of two digits, which are read as {year} to {year + 99}"
        features.append(replace(feature, doubt=table.doubt_about(name) or doubt))
        is_its_own_code = column.dtype.kind in "biu" and feature.type not in ("categorical", "date")
        columns[name] = column if is_its_own_code else codes
    return Dataset(Domain(tuple(features)), CompactCodes(columns), table.height)


def _infer_feature(name: str, column: Column, chosen: ColumnType | None) -> Feature:
    place = f"column {quote(name)}"
    gaps = gaps_in(column)
    present = column[~gaps] if gaps.any() else column
    if column.dtype == object:
        require_scalars(column, place)
        if chosen in (None, "categorical"):
            require_one_type(present, "values", place)
    kind, reading = _type_and_reading(chosen or _natural_type(present), column, place)
    values = tuple(encode_labels(present, place)[0]) if kind == "categorical" else ()
    if kind == "categorical" and not values:
        raise InputError("a categorical column needs at least one value", place)
    return Feature(name, kind, values, missing=bool(gaps.any()), reading=reading)


def _type_and_reading(kind: ColumnType, column: Column, place: str) -> tuple[FeatureType, Reading]:
    match kind:
        case "percentage":
            return "real", Reading("percent")
        case "time":
            return "integer", Reading("time")
        case "duration":
            texts = (
                v.strip() for v in set(column.tolist()) if isinstance(v, str) and not is_gap(v)
            )
            has_hours = any(duration(text) % SECONDS_IN_A_DAY for text in texts)
            return "real", Reading("seconds" if has_hours else "days")
        case "datetime":
            return "integer", reading_of_dates(column, place)._replace(unit="datetime")
        case "date" | "day_first_date" | "month_first_date":
            return "date", reading_of_dates(column, place, _ORDERS.get(kind))
        case _:
            return kind, Reading()


def _natural_type(present: Column) -> FeatureType:
    if present.dtype.kind == "f" or not len(present):
        return "real"
    if present.dtype == object:
        types = set(map(type, present))
        if json_type(present[0]) == "string":
            meanings = [TRUTH_WORDS.get(word.strip().lower()) for word in set(present)]
            return "boolean" if set(meanings) == {True, False} else "categorical"
        if float in types:
            return "real"
    return "boolean" if present.min() >= 0 and present.max() <= 1 else "integer"
