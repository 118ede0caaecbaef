"""A table as the user gave it: columns of raw values, with or without names."""

import datetime
import decimal
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.spellings import paired
from exactree.model.errors import InputError, quote
from exactree.polling import poll, polled

# Of kind bool, integer or float (NaN is missing); or of Python scalars (None is missing).
Column = NDArray[Any]

_Entry = TypeVar("_Entry")
_BLOCK_BYTES = 2**18
_CONVERTED = (datetime.date, datetime.time, datetime.timedelta, decimal.Decimal)


@dataclass(frozen=True, eq=False)
class Table:
    """`as_written` has the text columns of a file in which a word such as NA was read as a gap.

    `repeated` has each name that a file gave to a second column, with the name that one got.
    Of a workbook, `sheet` is the one that was read among its `sheets`.
    """

    names: tuple[str, ...] | None
    columns: tuple[Column, ...]
    height: int
    as_written: Mapping[str, Column] = field(default_factory=dict)
    repeated: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    sheets: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, count in Counter(self.names or ()).items():
            if count > 1:
                raise InputError(f"{count} columns are named {quote(name)}")
        for name, column in zip(self.headers, self.columns, strict=True):
            if len(column) != self.height:
                cause = f"has {len(column)} values where {self.height} are expected"
                raise InputError(cause, f"column {quote(name)}")

    @cached_property
    def headers(self) -> tuple[str, ...]:
        """The names, or x0, x1, … where there are none."""
        return self.names or tuple(f"x{at}" for at in range(len(self.columns)))

    @cached_property
    def positions(self) -> dict[str, int]:
        """By header. An option may name every column, so no look-up may search them all."""
        return {name: at for at, name in enumerate(self.headers)}

    @property
    def hint(self) -> str:
        """Where else in the file a column may be."""
        others = ", ".join([quote(other) for other in self.sheets if other != self.sheet][:8])
        return others and f"this is the sheet {quote(self.sheet)}, and `sheet` can name {others}"

    def to_dict(self) -> dict[str, Any]:
        """As JSON has it, with null for a missing value."""
        columns = [[None if v != v else v for v in polled(c.tolist())] for c in self.columns]
        rows = list(polled(zip(*columns, strict=True))) if columns else [()] * self.height
        return {"columns": self.names, "rows": rows}

    def with_written(self, names: Collection[str]) -> "Table":
        """In these columns a word such as NA is a value, and only an empty cell is a gap."""
        names = {*names, *paired(set(names) - set(self.headers), self.headers).values()}
        named = zip(self.headers, self.columns, strict=True)
        columns = tuple(self.as_written.get(n, c) if n in names else c for n, c in named)
        return replace(self, columns=columns)

    def by_header(self, given: Mapping[str, _Entry], option: str) -> dict[str, _Entry]:
        """Key an option's entries by the columns that they name, in whatever case or spacing."""
        absent = [name for name in given if name not in self.positions]
        free = (name for name in self.headers if name not in given)
        names = paired(absent, free) if absent else {}
        for name in absent:
            if name not in names:
                raise InputError(f"no column is named {quote(name)}", option)
        return {names.get(name, name): entry for name, entry in given.items()}

    def doubt_about(self, name: str) -> str | None:
        second = self.repeated.get(name)
        return second and f"is the first of that name; the next is read as {quote(second)}"

    def split_off(self, name: str) -> tuple["Table", Column]:
        """The other columns, and the named one."""
        if name not in self.headers:
            name = paired([name], self.headers).get(name, name)
        if name not in self.headers:
            listed = ", ".join(map(quote, self.headers[-8:]))
            more = "…, " if len(self.columns) > 8 else ""
            cause = f"no column is named {quote(name)}; the table has {more}{listed}"
            raise InputError(f"{cause}; {self.hint}" if self.hint else cause)
        if name in self.repeated:
            raise InputError(f"2 columns are named {quote(name)}, and they differ; rename one")
        at = self.headers.index(name)
        names = self.headers[:at] + self.headers[at + 1 :]
        rest = self.columns[:at] + self.columns[at + 1 :]
        return replace(self, names=names, columns=rest), self.columns[at]


def as_table(data: Any, absent_is_missing: bool = False) -> Table:
    """From a dataframe, a 2-D array, a list of rows or of dicts, a dict of columns,
    or `{"columns": […], "rows": […]}`.

    What a sparse matrix does not store is 0, unless `absent_is_missing`.
    """
    if isinstance(data, Table):
        return data
    if hasattr(data, "toarray"):  # first, since one kind of sparse matrix is a dict
        data = _with_gaps(data) if absent_is_missing else data.toarray()
    if isinstance(data, Mapping):
        if set(data) == {"columns", "rows"}:
            return from_rows(data["rows"], data["columns"])
        columns = tuple(as_column(values) for values in data.values())
        return Table(tuple(map(str, data)), columns, len(columns[0]) if columns else 0)
    if hasattr(data, "columns"):
        return _from_dataframe(data)
    if hasattr(data, "__array__"):
        array = np.asarray(data)
        if array.ndim != 2:
            raise InputError(f"a table has 2 dimensions, but this array has {array.ndim}")
        return Table(None, tuple(as_column(column) for column in _transposed(array)), len(array))
    if not _is_list(data):
        raise InputError(f"expected a table, not {type(data).__name__}")
    if data and all(isinstance(row, Mapping) for row in data):
        names = list(dict.fromkeys(name for row in data for name in row))
        return from_rows([[row.get(name) for name in names] for row in polled(data)], names)
    return from_rows(data)


def as_row(row: Any) -> Any:
    """One row as JSON: from a dict, a list, an array, a series or a dataframe of one row."""
    if hasattr(row, "columns") or getattr(row, "ndim", 1) == 2:
        if (table := as_table(row)).height != 1:
            raise InputError(f"expected one row, not {table.height}", "row")
        row = [column[0] for column in table.columns]
        row = row if table.names is None else dict(zip(table.names, row, strict=True))
    if hasattr(row, "items"):
        names, values = [name for name, _ in row.items()], [value for _, value in row.items()]
        is_numbered = bool(names) and names == list(range(len(names)))
        return (
            as_row(values)
            if is_numbered
            else dict(zip(map(str, names), as_row(values), strict=True))
        )
    if not _is_list(row):
        return row
    cells = (as_column([value]).tolist()[0] for value in row)
    return [None if type(cell).__name__ == "NAType" or cell != cell else cell for cell in cells]


def from_rows(rows: Sequence[Sequence[Any]], names: Sequence[str] | None = None) -> Table:
    if not _is_list(rows) or not (names is None or _is_list(names)):
        raise InputError("the columns and the rows must be lists")
    width = None if names is None else len(names)
    for at, row in enumerate(polled(rows)):
        if not _is_list(row):
            raise InputError(f"a row is a list of values, not {quote(row)}", f"row {at + 1}")
        width = len(row) if width is None else width
        if len(row) != width:
            raise InputError(f"has {len(row)} values where {width} are expected", f"row {at + 1}")
    cells = zip(*rows, strict=True) if len(rows) else [()] * (width or 0)
    headers = None if names is None else tuple(map(str, names))
    return Table(headers, tuple(as_column(values) for values in cells), len(rows))


def as_column(values: Any) -> Column:
    """From a series, a 1-D array or a list."""
    poll()
    if hasattr(values, "__array__"):
        if getattr(getattr(values, "dtype", None), "time_zone", None):
            # NumPy would get the times of a Polars column in UTC, and not on their own clock.
            values = values.dt.replace_time_zone(None)
        array = np.asarray(values)
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim != 1:
            raise InputError(f"a column has 1 dimension, but this array has {array.ndim}")
        if array.dtype.kind in "biu" or (array.dtype.kind == "f" and not _is_integral(values)):
            return array
        if array.dtype.kind == "M":
            return _narrowest([None if day == "NaT" else day for day in _iso_dates(array)])
        if array.dtype.kind == "m":
            distinct, positions = np.unique(array.astype("m8[us]"), return_inverse=True)
            return _narrowest(distinct.tolist())[positions]
        if hasattr(values, "isna"):
            values = values.astype(object).where(~values.isna(), None)
        values = values.to_list() if hasattr(values, "to_list") else array.tolist()
    elif not _is_list(values):
        raise InputError(f"a column is a list of values, not {quote(values)}")
    return _narrowest(values)


def _with_gaps(sparse: Any) -> NDArray[np.float64]:
    stored = sparse.tocsr().tocoo()  # the first step adds up repeated entries
    dense = np.full(stored.shape, np.nan)
    dense[stored.row, stored.col] = stored.data
    return dense


def _iso_dates(array: NDArray[Any]) -> list[str]:
    return np.datetime_as_string(array, unit="auto").tolist()


def _transposed(array: NDArray[Any]) -> NDArray[Any]:
    """Copied a block of rows at a time; a column at a time would read all of it for each."""
    if array.T.flags.c_contiguous or array.dtype.kind not in "biuf":
        return array.T
    columns = np.empty(array.shape[::-1], array.dtype)
    step = max(64, _BLOCK_BYTES // array[0].nbytes)
    for start in range(0, len(array), step):
        poll()
        columns[:, start : start + step] = array[start : start + step].T
    return columns


def _is_integral(series: Any) -> bool:
    """NumPy turns a dataframe's integers with gaps into floats, which may round them."""
    return "int" in str(getattr(series, "dtype", "")).lower()


def _narrowest(values: Sequence[Any]) -> Column:
    types = set(map(type, values))
    if any(issubclass(kind, np.generic) for kind in types):
        values = [_item(value) if isinstance(value, np.generic) else value for value in values]
        types = set(map(type, values))
    if any(
        issubclass(kind, _CONVERTED) or kind.__name__ in ("Interval", "Period") for kind in types
    ):
        values = list(map(as_scalar, values))
        types = set(map(type, values))
    if types in ({bool}, {int}, {float}):
        array = np.array(values)
        if types != {int} or array.dtype.kind in "iu":
            return array
    # Only NaN differs from itself.
    gaps_as_none = (None if isinstance(v, float) and v != v else v for v in polled(values))
    return np.fromiter(gaps_as_none, dtype=object, count=len(values))


def _item(value: Any) -> Any:
    """NumPy gives a count of nanoseconds for a moment or a duration that is held in those."""
    return (value.astype(f"{value.dtype.kind}8[us]") if value.dtype.kind in "mM" else value).item()


def as_scalar(value: Any) -> Any:
    """Hold a decimal as a number, and a date, time, duration or interval as its text."""
    if isinstance(value, decimal.Decimal):
        if value.is_nan():
            return None
        # A float would round a long whole number, such as an id.
        is_whole = value.is_finite() and value.as_tuple().exponent == 0
        return int(value) if is_whole else float(value)
    if isinstance(value, datetime.timedelta):
        clock = datetime.timedelta(seconds=value.seconds, microseconds=value.microseconds)
        return f"{value.days} days {clock}"
    if isinstance(value, datetime.time):
        return value.replace(tzinfo=None).isoformat()
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00") if value == value else None
    return str(value) if type(value).__name__ in ("Interval", "Period") else value


def _from_dataframe(frame: Any) -> Table:
    names = list(frame.columns)
    if hasattr(frame, "items"):
        series = [column for _, column in frame.items()]  # pandas may repeat a name
    else:
        series = [frame[name] for name in names]
    numbered = bool(names) and names == list(range(len(names)))
    headers = None if numbered else tuple(map(str, names))
    return Table(headers, tuple(as_column(column) for column in series), len(frame))


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes)
