"""One flat CASE expression, since databases limit how deeply expressions nest.

A tree does not know how a table stores a column: a boolean may be one, or 0 and 1, or yes and no.
So each test reads its column in a way that suits them all.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from exactree.formats.exporters.categories import forms_of, has_words
from exactree.model.columns.spellings import TRUTH_WORDS, gap_words, ignores_padding
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature, Value, day_text
from exactree.model.nodes import Leaf, Test
from exactree.model.tree import Tree
from exactree.model.views.binary import binary_nodes

Dialect = Literal["standard", "sqlite", "postgresql", "mysql", "sqlserver", "bigquery"]


def write(tree: Tree, dialect: Dialect) -> str:
    """True branches come first, so a leaf's WHEN can leave out the tests that it fails."""
    sql, nodes, lines = _DIALECTS[dialect], binary_nodes(tree.nodes, tree.domain), []
    stack: list[tuple[int, tuple[str, ...]]] = [(0, ())]
    while stack:
        at, passed = stack.pop()
        node = nodes[at]
        if not isinstance(node, Leaf):
            feature = tree.domain.by_name[node.feature]
            if tree.domain.is_open:  # a new row may have a gap anywhere
                feature = replace(feature, missing=True)
            holds = sql.condition(node.test, feature)
            stack += [(node.if_false, passed), (node.if_true, (*passed, holds))]
        elif passed:
            lines.append(f"  WHEN {' AND '.join(passed)} THEN {sql.literal(node.label)}\n")
        else:
            otherwise = sql.literal(node.label)
    return f"CASE\n{''.join(lines)}  ELSE {otherwise}\nEND\n" if lines else f"{otherwise}\n"


class _Standard:
    """What the standard, SQLite and PostgreSQL all read alike."""

    text_type = "VARCHAR(4000)"
    real_type = "DOUBLE PRECISION"

    def condition(self, test: Test, feature: Feature) -> str:
        value = column = self.name(_without_nul(feature.name))
        if feature.type == "boolean" or isinstance(next(iter(feature.values), 0), bool):
            value = self.truth(column, feature)
        elif feature.type == "date":
            value = self.date(column)
        elif not has_words(feature):
            value = self.number(column)
        is_gap = f"{value} IS NULL"
        if has_words(feature) and (gaps := gap_words(feature)):
            is_gap = f"COALESCE({self.lower(column)}, '') IN ({self.listed(gaps)})"
        if test.is_missing:
            return is_gap
        if test.le is not None:
            is_date = feature.type == "date"
            holds = self.until(value, test.le) if is_date else f"{value} <= {test.le!r}"
        elif test.values is None:
            holds = f"{value} > 0.5"
        elif not test.values:
            holds = "1 = 0"
        elif has_words(feature):
            text = f"TRIM({self.text(column)})" if ignores_padding(feature) else self.text(column)
            holds = f"{self.exact(text)} IN ({self.listed(forms_of(test.values, feature))})"
        else:
            numbers = (int(v) if isinstance(v, bool) else v for v in test.values)
            holds = f"{value} IN ({self.listed(numbers)})"
        return f"({holds} OR {is_gap})" if test.missing_as else holds

    def truth(self, column: str, feature: Feature) -> str:
        """A boolean as a number."""
        word = self.lower(column)
        meanings = {
            "1": [text for text, truth in TRUTH_WORDS.items() if truth],
            "0": [text for text, truth in TRUTH_WORDS.items() if not truth],
            "NULL": self.truth_gaps(feature),
        }
        cases = (f"WHEN {word} IN ({self.listed(w)}) THEN {n}" for n, w in meanings.items() if w)
        return f"CASE {' '.join(cases)} ELSE {self.real(word)} END"

    def truth_gaps(self, feature: Feature) -> list[str]:
        return gap_words(feature) if feature.missing else [""]

    def real(self, text: str) -> str:
        return f"CAST({text} AS {self.real_type})"

    def text(self, column: str) -> str:
        return f"CAST({column} AS {self.text_type})"

    def lower(self, column: str) -> str:
        return f"LOWER(TRIM({self.text(column)}))"

    def exact(self, text: str) -> str:
        """Text that compares with regard to case and accents."""
        return text

    def number(self, column: str) -> str:
        return column

    def date(self, column: str) -> str:
        return column

    def until(self, date: str, day: float) -> str:
        """Before the next day, which holds for a date, a timestamp and their text alike."""
        if day_text(day) == "9999-12-31":
            return f"{date} IS NOT NULL"
        return f"{date} < '{day_text(day + 1)}'"

    def name(self, name: str) -> str:
        return _between(name, '"')

    def string(self, text: str) -> str:
        return _between(text, "'")

    def literal(self, value: Value | None) -> str:
        if isinstance(value, str):
            return self.string(_without_nul(value))
        return str(value).upper() if isinstance(value, bool) else repr(value)

    def listed(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.literal, values))


class _SQLite(_Standard):
    """Any column may hold text, as all do after `.import`, and text without a digit is a gap."""

    text_type = "TEXT"

    def name(self, name: str) -> str:
        return _between(name, "`")  # in double quotes, an unknown name would pass for a string

    def truth_gaps(self, feature: Feature) -> list[str]:
        return []

    def real(self, text: str) -> str:
        return self.number(text)

    def number(self, column: str) -> str:
        return f"CASE WHEN {column} GLOB '*[0-9]*' THEN CAST({column} AS NUMERIC) END"

    def date(self, column: str) -> str:
        return f"DATE(SUBSTR(TRIM({column}), 1, 10))"

    def until(self, date: str, day: float) -> str:
        return f"{date} <= '{day_text(day)}'"


class _WithDates(_Standard):
    def date(self, column: str) -> str:
        return f"CAST({column} AS DATE)"

    def until(self, date: str, day: float) -> str:
        return f"{date} <= DATE '{day_text(day)}'"


class _PostgreSQL(_WithDates):
    text_type = "TEXT"

    def string(self, text: str) -> str:
        # With E, a backslash means the same under every setting.
        return "E" * ("\\" in text) + _between(text.replace("\\", "\\\\"), "'")


class _MySQL(_WithDates):
    text_type = "CHAR CHARACTER SET utf8mb4"
    real_type = "DOUBLE"

    def name(self, name: str) -> str:
        return _between(name, "`")

    def exact(self, text: str) -> str:
        return f"CAST({text} AS BINARY)"

    def string(self, text: str) -> str:
        # What a backslash means depends on a setting, and other letters on the connection.
        is_plain = text.isascii() and "\\" not in text
        return _between(text, "'") if is_plain else f"_utf8mb4 X'{text.encode().hex()}'"


class _SQLServer(_WithDates):
    text_type = "NVARCHAR(4000)"
    real_type = "FLOAT"

    def name(self, name: str) -> str:
        return f"[{name.replace(']', ']]')}]"

    def exact(self, text: str) -> str:
        return f"{text} COLLATE Latin1_General_100_BIN2"

    def until(self, date: str, day: float) -> str:
        return f"{date} <= CAST('{day_text(day)}' AS DATE)"

    def string(self, text: str) -> str:
        # A backslash at the end of a line would join it to the next.
        return "N" + re.sub(r"\\(?=[\r\n])", r"\\' + N'", _between(text, "'"))

    def literal(self, value: Value | None) -> str:
        return super().literal(int(value) if isinstance(value, bool) else value)


class _BigQuery(_WithDates):
    text_type = "STRING"
    real_type = "FLOAT64"

    def name(self, name: str) -> str:
        return _escaped(name, "`")

    def string(self, text: str) -> str:
        return _escaped(text, "'")


_DIALECTS: dict[Dialect, _Standard] = {
    "standard": _Standard(),
    "sqlite": _SQLite(),
    "postgresql": _PostgreSQL(),
    "mysql": _MySQL(),
    "sqlserver": _SQLServer(),
    "bigquery": _BigQuery(),
}


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {quote(text)}")
    return text


def _between(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _escaped(text: str, mark: str) -> str:
    escapes = {"\\": "\\\\", mark: f"\\{mark}", "\n": "\\n", "\r": "\\r"}
    return mark + "".join(escapes.get(letter, letter) for letter in text) + mark
