"""Tables from files, whose format is recognised from the content."""

import io
import os
import re

import polars as pl

from exactree.formats import expect
from exactree.formats.files import decode, read_with
from exactree.formats.tables.arff import read_arff
from exactree.formats.tables.delimited import is_prose, read_delimited
from exactree.formats.tables.workbook import is_workbook, read_workbook
from exactree.model.errors import InputError
from exactree.model.table import Table, as_table

_ARFF = re.compile(r"(?:\s|%[^\n]*+)*+@relation\s", re.IGNORECASE)
_OTHER_TEXTS = {
    "JSON": re.compile(
        r'\s*+(\{\s*+("[^"\n]*+"\s*+:|\})|\[\s*+([{\[\]]|[-\d"][^\]\n]*+(\n|\]\s*+$)))'
    ),
    "a web page": re.compile(r"\s*+<(!--|!doctype html|html|head|body|table\s*+[>a-z])", re.I),
    "XML": re.compile(r"\s*+<(\?xml|PMML)"),
    "a PDF": re.compile(r"%PDF-"),
    "a LightGBM model": re.compile(r"tree\s+version="),
}


def read_table(
    source: str | os.PathLike[str] | bytes, *, sheet: str | None = None, decimal: str | None = None
) -> Table:
    """Read delimited text, Parquet, Excel or ARFF, from a path or from its content.

    `sheet` names the sheet of a workbook, and `decimal` the decimal mark of numbers held as text.
    """
    if not isinstance(source, bytes):
        return read_with(lambda content: read_table(content, sheet=sheet, decimal=decimal), source)
    if decimal is not None:
        expect.choice(decimal, "decimal", (".", ","))
    if is_workbook(source):
        return read_workbook(source, sheet, decimal)
    if is_parquet(source):
        return _read_parquet(source)
    text = decode(source)
    for kind, opening in _OTHER_TEXTS.items():
        if opening.match(text):
            raise _no_table(kind)
    if "\0" in text:
        raise _no_table("a binary file of another kind")
    if is_arff(text):
        return read_arff(text)
    if is_prose(text):
        raise _no_table("prose")
    return read_delimited(text, decimal)


def is_parquet(content: bytes) -> bool:
    is_framed = content.startswith(b"PAR1") and content.endswith(b"PAR1")
    return is_framed or content.startswith(b"PAR1\x15")


def is_arff(text: str) -> bool:
    return bool(_ARFF.match(text))


def _no_table(what: str) -> InputError:
    accepted = "CSV, TSV, Parquet, Excel or ARFF, uncompressed"
    return InputError(f"this is {what}, not a table; a table is {accepted}")


def _read_parquet(content: bytes) -> Table:
    try:
        frame = pl.read_parquet(io.BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"not a Parquet file: {str(error).splitlines()[0]}") from None
    frame = frame.drop("__index_level_0__", strict=False)  # the row numbers of pandas
    return as_table(frame.with_columns(pl.selectors.decimal().cast(pl.Float64)))
