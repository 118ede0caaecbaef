"""Excel and OpenDocument workbooks: which sheet holds the table, and its cells as text."""

import datetime
import io
import zipfile
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl
import python_calamine

from exactree.formats.tables import cells
from exactree.model.columns.spellings import paired
from exactree.model.errors import InputError, placed, quote
from exactree.model.table import Table

LARGEST_WORKBOOK = 2**30  # bytes, once unpacked
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_LONGEST_COVER = 20  # rows

_Rows = list[list[Any]]


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


class Sheet(NamedTuple):
    """One sheet's cells as the workbook holds them, and the `names` of all its sheets."""

    name: str
    names: tuple[str, ...]
    rows: _Rows

    def grid(self, decimal: str | None) -> tuple[int, pl.DataFrame]:
        """Give the position of the header, and the cells from there on as text."""
        # A cell that is a number has no decimal mark, so it is written with the one that was given.
        grid = [[_cell_text(cell, decimal or ".") for cell in row] for row in self.rows]
        top = cells.header_position(grid)
        return top, pl.DataFrame(grid[top:], orient="row").select(pl.all().replace("", None))


def read_sheet(content: bytes, sheet: str | None) -> Sheet:
    try:
        if content.startswith(_ZIP):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(part.file_size for part in parts) > LARGEST_WORKBOOK:
                raise InputError("the workbook unpacks to more than 1 GiB; save it as CSV")
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        name = _first_table(book) if sheet is None else _named(book.sheet_names, sheet)
        return Sheet(name, tuple(book.sheet_names), book.get_sheet_by_name(name).to_python())
    except (python_calamine.CalamineError, zipfile.BadZipFile, NotImplementedError) as error:
        accepted = "a table is CSV, TSV, Parquet, Excel or ARFF, uncompressed"
        raise InputError(f"not an Excel workbook: {error}; {accepted}") from None


def read_workbook(content: bytes, sheet: str | None, decimal: str | None) -> Table:
    found = read_sheet(content, sheet)
    with placed(f"sheet {quote(found.name)}"):
        table = cells.typed_table(found.grid(decimal)[1], decimal)
    return replace(table, sheet=found.name, sheets=found.names)


def _named(names: list[str], sheet: str) -> str:
    if (name := sheet if sheet in names else paired([sheet], names).get(sheet)) is None:
        listed = ", ".join(map(quote, names[:20]))
        raise InputError(f"no sheet is named {quote(sheet)}; the workbook has {listed}", "sheet")
    return name


def _first_table(book: Any) -> str:
    """The first sheet that holds anything, unless it is the cover of a later one."""
    chosen, rows = "", list[list[Any]]()
    for name in book.sheet_names:
        if len(rows) > _LONGEST_COVER:
            break
        later = [row for row in book.get_sheet_by_name(name).to_python() if _filled(row)]
        if later and (not rows or _is_cover(rows, later)):
            chosen, rows = name, later
    if not rows:
        raise InputError("the table is empty")
    return chosen


def _is_cover(rows: _Rows, later: _Rows) -> bool:
    """A cover is narrower than the table: lines of text, or a few keys with their values."""
    width, later_width = (max(map(_filled, sheet)) for sheet in (rows, later))
    is_even = len(rows) > 1 and all(_filled(row) == width for row in rows)
    is_ragged = 2 * sum(_filled(row) == width for row in rows) <= len(rows)
    is_notes = width == 1 or len(rows) == 1 or is_ragged
    is_keys = width == 2 and (not is_even or len(later) > 3 * len(rows))
    return len(later) > 1 and later_width >= max(2, width) and (is_notes or is_keys)


def _filled(row: list[Any]) -> int:
    return sum(cell != "" for cell in row)


def _cell_text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        is_whole = cell.is_integer() and abs(cell) < 2**53
        return str(int(cell)) if is_whole else str(cell).replace(".", decimal)
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
