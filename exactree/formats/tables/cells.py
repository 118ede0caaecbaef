"""From a grid of text to a table: which row is the header, and what each column's text means."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from exactree.model.columns.spellings import GAP_WORDS, GAP_WORDS_AMONG_NUMBERS, TRUTH_WORDS, is_gap
from exactree.model.errors import InputError, quote
from exactree.model.table import Column, Table, as_column

_SAMPLE = 100
_LONGEST_NOTE = 20  # rows
_NUMBER = re.compile(r"[-+]?(\d+(?:[.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_UNIT = re.compile(r"\([^\d()]*\)|\[[^\d\[\]]*\]|-+|[$€£¥%]")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
# As Japanese and Chinese keyboards type them, and the minus of typesetters.
_OTHER_SIGNS = dict(zip("０１２３４５６７８９．，＋－−", "0123456789.,+--", strict=True))
_GROUPERS = " \u00a0\u202f'’"
_SPREADSHEET_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_CODE = r"^0[0-9]+$"  # such as a postcode, whose zeros matter


class _Notation(NamedTuple):
    decimal: str
    thousands: str

    def read(self, text: pl.Series) -> pl.Series | None:
        """The numbers, if all of the text is in this notation."""
        grouper = f"[{self.thousands}{_GROUPERS}]"
        whole = f"([0-9]*|[1-9][0-9]{{0,2}}({grouper}[0-9]{{2,3}})*{grouper}[0-9]{{3}})"
        pattern = f"^[-+]?{whole}([{self.decimal}][0-9]*)?([eE][-+]?[0-9]+)?$"
        if not text.str.contains(pattern).all():
            return None
        return _plain_numbers(text.str.replace_all(grouper, "").str.replace(",", "."))


_POINT, _COMMA = _Notation(".", ","), _Notation(",", ".")


def are_numbers(row: Sequence[str]) -> bool:
    return all(_NUMBER.fullmatch(cell.strip()) for cell in row)


def header_position(rows: Sequence[Sequence[str]], after_blanks: Sequence[int] = ()) -> int:
    """The first row that is neither a title nor part of a note that a blank row sets off.

    `after_blanks` has the rows before which a blank one was left out.
    """
    first = _past_titles(rows)
    for at in range(first + 1, min(len(rows) - 1, first + _LONGEST_NOTE)):
        is_set_off = at in after_blanks or not "".join(rows[at - 1]).strip()
        if is_set_off and _heads_numbers(rows[at], rows[first:at], rows[at + 1 : at + _SAMPLE]):
            return at
    return first


def _heads_numbers(
    row: Sequence[str], above: Sequence[Sequence[str]], below: Sequence[Sequence[str]]
) -> bool:
    """Whether it is all names, one of them over numbers that the rows above do not go on from."""
    names = [cell.strip() for cell in row if cell.strip()]
    if len(names) < max(2, sum(map(bool, above[0]))) or list(row) == list(above[0]):
        return False
    if any(is_gap(n) or _NUMBER.fullmatch(n) or _UNIT.fullmatch(n) or n[0] == "#" for n in names):
        return False

    def is_numbers(at: int, rows: Sequence[Sequence[str]]) -> bool:
        column = [other[at] for other in rows if at < len(other) and not is_gap(other[at])]
        return bool(column) and are_numbers(column)

    return any(is_numbers(at, below) and not is_numbers(at, above[1:]) for at in range(len(row)))


def _past_titles(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is no title. A title has fewer cells than the rows, or fills few."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:_SAMPLE]]
    if not any(filled):
        raise InputError("the table is empty")
    width = Counter(map(len, rows[:_SAMPLE][::-1])).most_common(1)[0][0]
    fullest = max(filled)
    for at, count in enumerate(filled):
        is_comment = rows[at][0].startswith("# ") and len(rows[at]) != width
        is_wide = len(rows[at]) >= width or count >= max(3, width - 1)
        # The column of row numbers that pandas and R write has no name.
        is_full = 2 * count > fullest or (count == fullest - 1 and not rows[at][0].strip())
        if count and is_wide and is_full and not is_comment:
            return at
    return filled.index(fullest)


class Body(NamedTuple):
    """The cells of a grid that are a table's rows, and the `places` of those rows in the grid.

    `header` is None if the grid has none, and else stands at `header_place`.
    """

    header: list[str] | None
    header_place: int
    grid: pl.DataFrame
    places: pl.Series


def body_of(grid: pl.DataFrame) -> Body:
    """Leave out blank rows and columns, repeated headers, a row of units and a row of totals.

    The first row names the columns, unless it is all numbers.
    """
    grid = grid.select(pl.all().str.strip_chars().replace("", None))
    if grid.is_empty():
        raise InputError("the table is empty")
    grid = grid.select(column.name for column in grid if column.null_count() < grid.height)
    places = pl.int_range(grid.height, dtype=pl.UInt32, eager=True)
    if grid.width > 1:
        is_kept = grid.select(~pl.all_horizontal(pl.all().is_null())).to_series()
        grid, places = grid.filter(is_kept), places.filter(is_kept)
    header = [cell or "" for cell in grid.row(0)] if grid.width else []
    if are_numbers(header) and not _counts_up(header):
        return Body(None, 0, grid, places)
    header_place, grid, places = places[0], grid.slice(1), places.slice(1)
    if grid.width > 1 and not _counts_up(header):  # files that were joined repeat it
        same = (pl.nth(at).eq_missing(name or None) for at, name in enumerate(header))
        is_kept = grid.select(~pl.all_horizontal(same)).to_series()
        grid, places = grid.filter(is_kept), places.filter(is_kept)
    if grid.height > 1 and _are_units(grid.row(0), grid.row(1)):
        grid, places = grid.slice(1), places.slice(1)
    if grid.height > 2 and _ends_in_totals(grid):
        grid, places = grid.head(-1), places.head(-1)
    return Body(header, header_place, grid, places)


def typed_table(grid: pl.DataFrame, decimal: str | None = None) -> Table:
    header, _, grid, _ = body_of(grid)
    has_header = header is not None
    names = tuple(name or f"x{at}" for at, name in enumerate(header or [""] * grid.width))
    names, kept, repeated = _distinct_names(names, grid.get_columns())
    texts = dict(enumerate(kept))
    readings = {at: _readings(text) for at, text in texts.items()}
    if decimal is not None:
        readings = {at: _only(own, decimal, names[at]) for at, own in readings.items()}
    columns, as_written = [], {}
    for at, text in texts.items():
        if readings[at]:
            columns.append(
                as_column(_choose(readings[at], list(readings.values()), names[at], text))
            )
            continue
        words = _without(text, GAP_WORDS)
        if words.null_count() > text.null_count():
            as_written[names[at]] = _words(text)
        truths = _truths(text)
        columns.append(_words(words) if truths is None else as_column(truths))
    return Table(names if has_header else None, tuple(columns), grid.height, as_written, repeated)


def _distinct_names(
    names: Sequence[str], texts: Sequence[pl.Series]
) -> tuple[tuple[str, ...], list[pl.Series], dict[str, str]]:
    """A second column "a" becomes "a.1", as in pandas, or is left out if it is the same."""
    kept: dict[str, pl.Series] = {}
    repeated: dict[str, str] = {}
    taken, copies = set(names), Counter[str]()
    for name, text in zip(names, texts, strict=True):
        new = name
        if name in kept:
            if kept[name].equals(text):
                continue
            while new in taken:
                copies[name] += 1
                new = f"{name}.{copies[name]}"
            taken.add(new)
            repeated.setdefault(name, new)
        kept[new] = text
    return tuple(kept), list(kept.values()), repeated


def _are_units(row: Sequence[str | None], below: Sequence[str | None]) -> bool:
    """Each is in brackets or is a dash or a sign, and one of them stands over a number."""
    pairs = [(cell, value or "") for cell, value in zip(row, below, strict=True) if cell]
    over_a_number = any(_NUMBER.fullmatch(value) for _, value in pairs)
    return over_a_number and all(_UNIT.fullmatch(cell) for cell, _ in pairs)


def _ends_in_totals(grid: pl.DataFrame) -> bool:
    """The last row starts with a word such as Total that no other has, and adds up a column."""
    word = grid[-1, 0] or ""
    if not _TOTAL.fullmatch(word) or (grid[:, 0] == word).sum() > 1:
        return False
    readings = (_readings(column) for column in grid.get_columns()[1:] if column[-1])
    columns = (numbers.cast(pl.Float64) for found in readings for numbers in found.values())
    return any(math.isclose(c[-1] or 0, c.head(-1).sum(), rel_tol=1e-6) and c[-1] for c in columns)


def _counts_up(header: Sequence[str]) -> bool:
    """As the names that pandas gives to the columns of an array."""
    return len(header) > 2 and list(header) == [str(at) for at in range(len(header))]


_Readings = dict[_Notation, pl.Series]


def _readings(text: pl.Series) -> _Readings:
    """The column as numbers, under each notation that all of it is in."""
    head = text.head(_SAMPLE)
    if len(text) > _SAMPLE and not _readings(head):
        return {}
    numbers = _plain_numbers(text)
    if numbers is None or (numbers.dtype.is_float() and numbers.is_nan().any()):
        text = _without(text, GAP_WORDS_AMONG_NUMBERS | _SPREADSHEET_ERRORS)
        text = text.str.replace_many(_OTHER_SIGNS).str.replace(
            r"^([-+]?)[$€£¥]\s?|\s?[$€£¥]$", "${1}"
        )
        numbers = _plain_numbers(text)
    if text.str.starts_with("0").any() and text.str.contains(_CODE).any():
        return {}
    if numbers is not None and numbers.dtype.is_integer():
        return {_POINT: numbers, _COMMA: numbers}
    found = {_POINT: _POINT.read(text) if numbers is None else numbers}
    if _COMMA.read(text.head(_SAMPLE)) is not None:
        found[_COMMA] = _COMMA.read(text)
    return {notation: read for notation, read in found.items() if read is not None}


def _only(own: _Readings, decimal: str, name: str) -> _Readings:
    wanted = _POINT if decimal == "." else _COMMA
    if own and wanted not in own:
        cause = f"its numbers do not have the decimal mark {quote(decimal)}"
        raise InputError(cause, f"column {quote(name)}")
    return {wanted: own[wanted]} if own else {}


def _choose(own: _Readings, every: Sequence[_Readings], name: str, text: pl.Series) -> pl.Series:
    """1,234 and 1.234 go by the notation that other columns of the file leave no doubt of."""
    if len(own) == 1 or own[_POINT] is own[_COMMA] or own[_POINT].equals(own[_COMMA]):
        return next(iter(own.values()))
    certain = {notation for readings in every if len(readings) == 1 for notation in readings}
    if len(certain) == 1:
        return own[certain.pop()]
    has_comma = text.str.contains(",", literal=True).fill_null(False)
    # Dollars, pounds and yen are written with a decimal point.
    if not has_comma.any() or text.filter(has_comma).str.contains("[$£¥]").all():
        return own[_POINT]
    row = int(has_comma.arg_true()[0])
    cause = (
        f"the comma in {quote(text[row])} may mark decimals or thousands; "
        'say which with the option decimal, as "," or "."'
    )
    raise InputError(cause, f"column {quote(name)}, row {row + 1}")


def _plain_numbers(text: pl.Series) -> pl.Series | None:
    if text.null_count() == len(text):
        return text.cast(pl.Float64)
    for kind in (pl.Int64, pl.Float64):
        if (head := text.head(_SAMPLE)).cast(kind, strict=False).null_count() > head.null_count():
            continue
        if (numbers := text.cast(kind, strict=False)).null_count() == text.null_count():
            return numbers
    return None


def _truths(text: pl.Series) -> pl.Series | None:
    """Yes and no stay as they are, to come back as labels, unless each has several spellings."""
    spelled = _without(text.unique(), GAP_WORDS_AMONG_NUMBERS).drop_nulls()
    if len(spelled) > 4 * len(TRUTH_WORDS):
        return None
    meanings = {word: TRUTH_WORDS.get(word.lower()) for word in spelled}
    is_plain = {word.lower() for word in spelled} <= {"true", "false"}
    is_mixed = len(spelled) > 2 and set(meanings.values()) == {True, False}
    if not (is_plain or is_mixed):
        return None
    return text.replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def _without(text: pl.Series, gaps: frozenset[str]) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(list(gaps)).fill_null(False), None)


def _words(text: pl.Series) -> Column:
    """Each distinct word is one Python object, however many rows have it."""
    distinct = text.drop_nulls().unique()
    positions = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(len(distinct))
    return np.array([*distinct.to_list(), None], dtype=object)[positions.to_numpy()]
