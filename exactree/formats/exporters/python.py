"""Python source that imports nothing. Users' text appears only in string literals."""

import contextlib
import math
from collections import Counter

from exactree.formats.exporters.categories import forms_of, has_words
from exactree.formats.exporters.statements import statements
from exactree.model.columns.spellings import (
    GAP_WORDS_AMONG_NUMBERS,
    TRUTH_WORDS,
    gap_words,
    ignores_padding,
)
from exactree.model.feature import LARGEST_INTEGER, Feature, Value
from exactree.model.nodes import Test
from exactree.model.tree import Tree
from exactree.model.views.binary import binary_nodes

_CELL = f"""\
_GAPS = {sorted(GAP_WORDS_AMONG_NUMBERS | {""})!a}


def _missing(value):
    return value is None or type(value).__name__ == "NAType" or value != value


def _folded(name):
    return " ".join(str(name).casefold().replace("_", " ").split()).strip(" .")


def _cell(row, name, gaps=_GAPS):
    try:
        value = row[name]
    except LookupError:
        alike = [key for key in row.keys() if _folded(key) == _folded(name)]
        if len(alike) != 1:
            raise
        value = row[alike[0]]
    is_gap = value.strip().lower() in gaps if isinstance(value, str) else _missing(value)
    return None if is_gap else value


"""
_READERS = {
    "_number": f"""\
_TRUTHS = {TRUTH_WORDS!a}


def _number(row, name):
    value = _cell(row, name)
    if isinstance(value, str):
        value = _TRUTHS.get(value.strip().lower(), value)
    return float("nan" if value is None else value)


""",
    "_word": """\
def _word(row, name, gaps=(), strip=True):
    value = _cell(row, name, gaps)
    if isinstance(value, str):
        return value.strip() if strip else value
    if hasattr(value, "isoformat"):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value) if type(value).__name__ in ("Interval", "Period") else value


""",
    "_date": """\
def _date(row, name):
    value = _cell(row, name)
    day = None if value is None else str(value).strip()[:10]
    if day and [len(part) for part in day.split("-") if part.isdigit()] != [4, 2, 2]:
        raise ValueError(f"{name}: expected a date such as 2024-01-31, not {value!r}")
    return day


""",
}
_PREDICT = '''\
def predict(row):
    """The prediction for a mapping of feature names to values. None and NaN are missing."""
'''


def write(tree: Tree) -> str:
    def condition(test: Test) -> str:
        return _condition(test, tree.domain.by_name[test.feature])

    forms = ("if {}:", "if not ({}):", "return {}", "")
    body = statements(binary_nodes(tree.nodes, tree.domain), condition, ascii, *forms)
    used = {_reader(tree.domain.by_name[name]) for name in tree.tested}
    readers = [source for name, source in _READERS.items() if name in used]
    return "".join([_CELL * bool(used), *readers, _PREDICT, *body])


def _reader(feature: Feature) -> str:
    if has_words(feature):
        return "_word"
    if any(isinstance(value, int) and abs(value) > LARGEST_INTEGER for value in feature.values):
        return "_cell"  # as floats, two of them might be one
    return "_date" if feature.type == "date" else "_number"


def _condition(test: Test, feature: Feature) -> str:
    arguments = ["row", ascii(feature.name)]
    if has_words(feature):
        if (test.is_missing or test.missing_as) and gap_words(feature):
            arguments.append(ascii(gap_words(feature)))
        arguments += ["strip=False"] * (not ignores_padding(feature))
    value = f"{_reader(feature)}({', '.join(arguments)})"
    if test.is_missing:
        return f"_missing({value})"
    if test.le is not None:
        holds = f"{value} <= {feature.written(test.le)!r}"
    elif test.values is None:
        holds = f"{value} > 0.5"
    else:
        listed = (*forms_of(test.values, feature), *_numbers_spelled(test.values, feature))
        holds = f"{value} in {listed!a}"
    if test.missing_as:
        return f"_missing({value}) or {holds}"
    return f"not _missing({value}) and {holds}" if feature.type == "date" else holds


def _numbers_spelled(values: tuple[Value, ...], feature: Feature) -> list[float]:
    """A dataframe may hold the category "04" as 4, which counts if no other category spells 4."""
    numbers: dict[Value, float] = {}
    for value in feature.values:
        with contextlib.suppress(ValueError):
            if isinstance(value, str) and math.isfinite(float(value)):
                numbers[value] = int(value) if value.isdigit() else float(value)
    counts = Counter(numbers.values())
    return [numbers[v] for v in values if v in numbers and counts[numbers[v]] == 1]
