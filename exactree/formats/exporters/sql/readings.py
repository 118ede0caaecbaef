"""A cell as the value that `predict` takes it for, with NULL for a gap.

A tree does not know how a table stores a column: a boolean may be one, or 0 and 1, or yes and no.
So each column is read in a way that suits them all.
"""

import math
from collections import Counter
from collections.abc import Sequence

from exactree.formats.exporters.categories import has_words
from exactree.formats.exporters.sql.cells import Cell, kind_of
from exactree.formats.exporters.sql.standard import Standard, case
from exactree.model.columns.spellings import TRUTH_WORDS, gap_words, ignores_padding, spelling
from exactree.model.feature import Feature
from exactree.model.nodes import Test


def reading(sql: Standard, cell: Cell, feature: Feature, tests: Sequence[Test]) -> str:
    if feature.type == "date":
        return sql.date(cell)
    if feature.type == "boolean":
        return case(*_truth_words(sql, cell), otherwise=sql.number_in_text(cell))
    if feature.is_numeric:
        return sql.quantity(cell)
    # Unless a test asks for gaps, a gap fails every test, as an unseen category does.
    gaps = []
    if any(test.is_missing or test.missing_as for test in tests) and (words := gap_words(feature)):
        gaps = [(sql.among(sql.lowered(cell), words), "NULL")]
    if has_words(feature):
        return _word(sql, cell, feature, gaps)
    if isinstance(feature.values[0], bool):
        stored = sql.is_number(cell), sql.number_in_text(cell)
        return _or_unseen(sql, cell, [stored, *_truth_words(sql, cell), *gaps], -1)
    number = sql.spells_number(cell), sql.number(cell, kind_of(feature))
    unseen = next(n for n in range(-1, -2 - len(feature.values), -1) if n not in feature.codes)
    nan = [(is_nan, "NULL")] if (is_nan := sql.is_nan(cell)) else []
    truths = _truths(sql, cell, "1", "0") if {0, 1} & feature.codes.keys() else []
    return _or_unseen(sql, cell, [number, *truths, *nan, *gaps], unseen)


def _or_unseen(sql: Standard, cell: Cell, cases: list[tuple[str, str]], unseen: int) -> str:
    return case(*cases, (f"{sql.trimmed(cell)} IS NOT NULL", str(unseen)))


def _truth_words(sql: Standard, cell: Cell) -> list[tuple[str, str]]:
    spellings = {n: [word for word, truth in TRUTH_WORDS.items() if truth == n] for n in (1, 0)}
    return [(sql.among(sql.lowered(cell), words), str(n)) for n, words in spellings.items()]


def _truths(sql: Standard, cell: Cell, if_true: str, if_false: str) -> list[tuple[str, str]]:
    """The case of a column whose type is boolean, where the database has such a type."""
    if not (is_truth := sql.is_truth(cell)):
        return []
    return [(is_truth, case((f"{sql.trimmed(cell)} = 'true'", if_true), otherwise=if_false))]


def _word(sql: Standard, cell: Cell, feature: Feature, gaps: list[tuple[str, str]]) -> str:
    """A stored number or boolean is the category that spells it, if only one does."""
    spellers = Counter(spelling(value) for value in feature.values)
    spelled = {spelling(v): v for v in feature.values if spellers[spelling(v)] == 1}
    unseen = "(unseen)"
    while unseen in feature.codes:
        unseen = f"({unseen})"

    def category(key: str) -> str:
        return sql.literal(spelled.get(key, unseen))

    cases = []
    if numbers := {key: n for key in spellers if (n := _number_spelled(key)) is not None}:
        kind = kind_of(Feature("", "categorical", tuple(numbers.values())))
        codes = (f"WHEN {sql.compared(n)} THEN {category(key)}" for key, n in numbers.items())
        code = f"CASE {sql.number(cell, kind)} {' '.join(codes)} ELSE {sql.literal(unseen)} END"
        cases.append((sql.is_number(cell), case((sql.has_digit(cell), code))))
    if {"True", "False", "1", "0"} & spellers.keys():
        cases += _truths(sql, cell, category("True"), category("False"))
    if ignores_padding(feature):
        text = sql.trimmed(cell)
    elif any(str(value).endswith(" ") for value in feature.values):
        text = sql.padded(cell)
    else:
        text = sql.untrimmed(cell)
    return case(*cases, *gaps, otherwise=text)


def _number_spelled(text: str) -> float | None:
    try:
        number = int(text) if text.lstrip("-").isdecimal() else float(text)
        return number if math.isfinite(number) else None
    except (ValueError, OverflowError):
        return None
