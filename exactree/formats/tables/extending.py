"""Adds columns to a table file, and leaves its own cells as they are.

A table that was read has lost some of what was written: the last digits of a long id, a zero after
a decimal point, a country called NA. So the file itself is extended, in the format that it came in.
"""

import csv
import datetime
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl
import xlsxwriter

from exactree.formats.files import decode
from exactree.formats.tables import cells, is_arff, is_parquet, read_table
from exactree.formats.tables.delimited import Layout
from exactree.formats.tables.workbook import is_workbook, read_sheet
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value

Cells = Sequence[Value | None]
Columns = Mapping[str, Cells]

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|$)")
_DECIMAL_COMMA = re.compile(r"\s*[-+]?[\d.]*\d,\d+\s*")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SAMPLE_ROWS = 1000
_MOMENTS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class TableFile(NamedTuple):
    ending: str
    content: bytes


def extended(
    content: bytes, columns: Columns, *, sheet: str | None = None, decimal: str | None = None
) -> TableFile:
    """Add columns that have a value for each row that `read_table` gives.

    A name that the table has already gets a number. Of a workbook, only that sheet is written.
    """
    table = read_table(content, sheet=sheet, decimal=decimal)
    for name, values in columns.items():
        if len(values) != table.height:
            cause = f"has {len(values)} values, but the table has {table.height} rows"
            raise InputError(cause, f"column {quote(name)}")
    columns = _named_apart(columns, set(table.headers))
    if is_workbook(content):
        return TableFile("xlsx", _workbook(content, columns, table.sheet, decimal))
    if is_parquet(content):
        return TableFile("parquet", _parquet(content, columns))
    if is_arff(text := decode(content)):
        return TableFile("arff", _arff(text, columns, len(table.columns)).encode())
    # The mark tells a spreadsheet that this is UTF-8.
    return TableFile("csv", _delimited(text, columns, decimal).encode("utf-8-sig"))


def _named_apart(columns: Columns, taken: set[str]) -> Columns:
    renamed: dict[str, Cells] = {}
    for name, values in columns.items():
        new, number = name, 1
        while new in taken or new in renamed:
            number += 1
            new = f"{name} {number}"
        renamed[new] = values
    return renamed


def _by_place(grid: pl.DataFrame, columns: Columns) -> dict[int, Cells]:
    """Give the new cells of the grid's header, and of each of its rows that the table has."""
    body = cells.body_of(grid)
    rows = zip(body.places, zip(*columns.values(), strict=True), strict=True)
    return dict(rows) | ({} if body.header is None else {body.header_place: list(columns)})


def _delimited(text: str, columns: Columns, decimal: str | None) -> str:
    """Put the new cells at the end of each row's last line, and change no other character."""
    layout = Layout.of(text)
    starts, rows = zip(*layout.records(), strict=True)
    added, separator = _by_place(layout.grid_of(list(rows)), columns), layout.separator
    if layout.width == 1 and "," not in layout.body:
        separator = ","  # a single column shows no separator of its own
    if decimal is None and separator != ",":
        sample = (cell for row in rows[:_SAMPLE_ROWS] for cell in row)
        decimal = "," if any(map(_DECIMAL_COMMA.fullmatch, sample)) else "."
    lines = [list(parts) for parts in _LINE.findall(text)]
    for place, (start, row) in enumerate(zip(starts, rows, strict=True)):
        last = start - 1 + "".join(row).count("\n")
        new = io.StringIO()
        texts = [_cell_text(cell, decimal) for cell in added.get(place, [None] * len(columns))]
        csv.writer(new, delimiter=separator).writerow(["", *texts])
        whole = "\n".join(line for line, _ in lines[start - 1 : last + 1])
        written = next(csv.reader([whole], delimiter=layout.separator, skipinitialspace=True))
        line = lines[last][0]
        for _ in written[layout.width :]:  # empty cells past the header would shift the new ones
            line = line.rpartition(layout.separator)[0]
        lines[last][0] = line + new.getvalue().removesuffix("\r\n")
    return "".join(line + end for line, end in lines)


def _cell_text(cell: Value | None, decimal: str | None) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) else cell
    return "" if cell is None else json.dumps(cell).replace(".", decimal or ".")


def _workbook(content: bytes, columns: Columns, name: str | None, decimal: str | None) -> bytes:
    own, written = read_sheet(content, name), io.BytesIO()
    top, grid = own.grid(decimal)
    added = _by_place(grid, columns)
    with xlsxwriter.Workbook(written, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        try:
            sheet = book.add_worksheet(own.name)
        except xlsxwriter.exceptions.InvalidWorksheetName:  # OpenDocument allows more names
            sheet = book.add_worksheet()
        moments = {kind: book.add_format({"num_format": form}) for kind, form in _MOMENTS.items()}
        for at, row in enumerate(own.rows):
            for place, cell in enumerate([*row, *added.get(at - top, ())]):
                if cell is None or cell == "":
                    continue
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                if write(at, place, cell, moments.get(type(cell))):
                    raise InputError("it does not fit in a workbook", f"row {at + 1}")
    return written.getvalue()


def _parquet(content: bytes, columns: Columns) -> bytes:
    written = io.BytesIO()
    added = [pl.Series(name, values, strict=False) for name, values in columns.items()]
    pl.read_parquet(io.BytesIO(content)).with_columns(added).write_parquet(written)
    return written.getvalue()


def _arff(text: str, columns: Columns, width: int) -> str:
    rows: Iterator[Any] | None = None
    written = []
    for line, end in _LINE.findall(text):
        if rows is None and line.lstrip()[:5].lower() == "@data":
            rows = zip(*columns.values(), strict=True)
            for name, values in columns.items():
                kind = "string" if any(isinstance(v, str | bool) for v in values) else "numeric"
                written.append(f"@attribute {_arff_text(name)} {kind}{end}")
        elif rows is not None and line.strip() and not line.lstrip().startswith("%"):
            new = list(map(_arff_text, next(rows)))
            if line.lstrip().startswith("{"):  # a sparse row numbers its values
                own = line.strip()[1:-1].strip()
                numbered = (f"{width + at} {value}" for at, value in enumerate(new))
                line = "{" + ",".join(filter(None, (own, *numbered))) + "}"
            else:
                line = ",".join([line.rstrip(), *new])
        written.append(line + end)
    return "".join(written)


def _arff_text(cell: Value | None) -> str:
    return "?" if cell is None else json.dumps(cell, ensure_ascii=False)
