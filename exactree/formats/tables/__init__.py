"""Tables from files, whose format is recognised from the content."""

import datetime
import io
import os
import re
import zipfile
from typing import Any

import arff
import polars as pl
import python_calamine

from exactree.formats.files import decode, read_with
from exactree.formats.tables import cells
from exactree.formats.tables.delimited import read_delimited
from exactree.model.errors import InputError, quote
from exactree.model.table import Table, as_column, as_table, from_rows

LARGEST_WORKBOOK = 2**30  # bytes, once unpacked
_ARFF = re.compile(r"(?:\s|%[^\n]*+)*+@relation\s", re.IGNORECASE)
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(source: str | os.PathLike[str] | bytes) -> Table:
    """Read delimited text, Parquet, Excel or ARFF, from a path or from its content."""
    if not isinstance(source, bytes):
        return read_with(read_table, source)
    if source.startswith(b"PAR1\x15") or (source.startswith(b"PAR1") and source.endswith(b"PAR1")):
        return _read_parquet(source)
    if source.startswith((_ZIP, _OLD_EXCEL)):
        return _read_workbook(source)
    text = decode(source)
    if "\0" in text:
        raise InputError("not a table: expected CSV, TSV, Parquet, Excel or ARFF, uncompressed")
    return _read_arff(text) if _ARFF.match(text) else read_delimited(text)


def _read_parquet(content: bytes) -> Table:
    try:
        frame = pl.read_parquet(io.BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"not a Parquet file: {str(error).splitlines()[0]}") from None
    frame = frame.drop("__index_level_0__", strict=False)  # the row numbers of pandas
    return as_table(frame.with_columns(pl.selectors.decimal().cast(pl.Float64)))


def _read_workbook(content: bytes) -> Table:
    """The first sheet that holds anything."""
    try:
        if content.startswith(_ZIP):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(part.file_size for part in parts) > LARGEST_WORKBOOK:
                raise InputError("the workbook unpacks to more than 1 GiB; save it as CSV")
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = (book.get_sheet_by_name(name).to_python() for name in book.sheet_names)
        rows = next(filter(None, sheets), [])
    except (python_calamine.CalamineError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"not an Excel workbook: {error}") from None
    grid = [list(map(_cell_text, row)) for row in rows]
    top = cells.header_position(grid)
    body = pl.DataFrame(grid[top:], orient="row").select(pl.all().replace("", None))
    return cells.typed_table(body)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _read_arff(text: str) -> Table:
    try:
        document = arff.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except arff.ArffException as error:
        # The library's own message fails on a line that holds a percent sign.
        cause = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__).lower()
        raise InputError(f"not valid ARFF: {cause}", f"line {error.line}") from None
    except (ValueError, IndexError, TypeError, OverflowError) as error:
        raise InputError(f"not valid ARFF: {quote(str(error))}") from None
    table = from_rows(document["data"], [name for name, _ in document["attributes"]])
    columns = list(table.columns)
    for at, (_, kind) in enumerate(document["attributes"]):
        if isinstance(kind, list) and set(map(str.lower, map(str, kind))) == {"true", "false"}:
            columns[at] = as_column([word and word.lower() == "true" for word in columns[at]])
    return Table(table.names, tuple(columns), table.height)
