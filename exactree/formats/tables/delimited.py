"""CSV, TSV and their kin: find the separator and the header, then let Polars read the cells."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from exactree.formats.tables import cells
from exactree.model.errors import InputError
from exactree.model.table import Table

# Where two fit equally well the earlier wins, since commas also stand inside numbers.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 100
_DECLARED_SEPARATOR = re.compile(r'"?sep=([\t;|,])"?\r?\n')


def is_prose(text: str) -> bool:
    """Whether it opens with sentences, which no separator cuts into even rows."""
    lines = [line.split() for line in text[:5000].splitlines() if line.strip()]
    has_sentence = any(len(words) >= 4 and words[-1][-1] in ".!?" for words in lines)
    if not has_sentence or sum(map(len, lines)) < 2.5 * len(lines):
        return False
    return max(_fit(text.replace("\r", "\n"), sign) for sign in _SEPARATORS) <= 0.6


class Layout(NamedTuple):
    """`body` is the text from the header on, which begins at `first_line` of the file."""

    separator: str
    width: int
    first_line: int
    body: str

    @classmethod
    def of(cls, text: str) -> "Layout":
        text = unicodedata.normalize("NFC", text)  # macOS stores an accent apart from its letter
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        declared = _DECLARED_SEPARATOR.match(text)
        if declared:
            text = text[declared.end() - 1 :]
        separator = declared[1] if declared else max(_SEPARATORS, key=lambda s: _fit(text, s))
        sample = _sample(text, separator)
        position = cells.header_position([row for _, row in sample], _after_blanks(sample))
        line, header = sample[position]
        return cls(separator, len(header), line, text.split("\n", line - 1)[-1])

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Give each row of the body, with the line of the file on which it starts."""
        return _even_records(self.body, self.separator, self.width, self.first_line)

    def grid_of(self, rows: list[list[str]]) -> pl.DataFrame:
        schema = [(str(at), pl.String) for at in range(self.width)]
        return pl.DataFrame(rows, schema, orient="row")


def read_delimited(text: str, decimal: str | None = None) -> Table:
    layout = Layout.of(text)
    frame = _by_polars(layout.body, layout.separator, layout.width)
    if frame is None:
        frame = layout.grid_of([row for _, row in layout.records()])
    return cells.typed_table(frame, decimal)


def _after_blanks(sample: list[tuple[int, list[str]]]) -> list[int]:
    """The positions of the rows that follow a blank line."""
    ends = (line + "".join(row).count("\n") for line, row in sample[:-1])
    return [at for at, end in enumerate(ends, 1) if sample[at][0] > end + 1]


def _by_polars(body: str, separator: str, width: int) -> pl.DataFrame | None:
    """The cells, or None if the text is irregular and has to be read line by line."""
    if f'{separator} "' in body:
        return None
    try:
        frame = pl.read_csv(
            body.encode(), separator=separator, has_header=False, infer_schema=False
        )
    except pl.exceptions.PolarsError:
        return None
    frame = frame.filter(~pl.all_horizontal(pl.all().is_null()))
    # Polars pads a short row. There is none if each row has its share of the separators.
    between_cells = body.count(separator)
    if '"' in body:
        inside = frame.select(pl.all().str.count_matches(separator, literal=True).sum())
        between_cells -= sum(inside.row(0))
    is_even = between_cells == (width - 1) * frame.height and _lines_are_full(
        frame, body, separator
    )
    return frame if frame.width == width and is_even else None


def _lines_are_full(frame: pl.DataFrame, body: str, separator: str) -> bool:
    """A dropped line of bare separators could make up for a short row in the count."""
    return not (frame[:, -1].has_nulls() and re.search(f"\n[{separator}]+(\n|$)", body))


def _fit(text: str, separator: str) -> float:
    """The share of the first rows that have the usual number of cells, if that is two or more."""
    try:
        rows = [row for _, row in _sample(text, separator)]
    except InputError:
        return 0
    width, count = Counter(map(len, reversed(rows))).most_common(1)[0]
    # One column with decimal commas has even rows too, but a header of one cell.
    is_one_column = separator == "," and len(rows[0]) == 1 and all(map(cells.are_numbers, rows[1:]))
    return 0 if width < 2 or is_one_column else count / len(rows)


def _sample(text: str, separator: str) -> list[tuple[int, list[str]]]:
    filled = ((line, row) for line, row in _records(text, separator) if row != [""])
    if not (sample := list(itertools.islice(filled, _SAMPLE_ROWS))):
        raise InputError("the table is empty")
    return sample


def _records(text: str, separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    lines = (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for row in reader:
            if any(map(str.strip, row)) or row == [""]:
                yield line, row
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"not a table: {error}; is a quote left open?", f"line {line}") from None


def _even_records(
    text: str, separator: str, width: int, first_line: int
) -> Iterator[tuple[int, list[str]]]:
    line = first_line
    for line, row in _records(text, separator, first_line):
        if row == [""] and width > 1:
            continue
        if len(row) < width or any(map(str.strip, row[width:])):
            cause = f"has {len(row)} values, but the header on line {first_line} has {width}"
            raise InputError(cause, f"line {line}")
        yield line, row[:width]
    # The reader takes all that follows an open quote as one last cell.
    last = text.split("\n", line - first_line)[-1]
    if last.count('"') % 2 and "\n" in next(csv.reader(io.StringIO(last), delimiter=separator))[-1]:
        raise InputError("a quote is left open", f"line {line}")
