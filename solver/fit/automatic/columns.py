"""Reads a raw table as an analyst would: its task, its dates, and the columns to leave out."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from exactree.formats.models import as_model
from exactree.model.columns.codes import gaps_in, without_words
from exactree.model.columns.dates import reading_of_dates
from exactree.model.columns.doubts import counts_time
from exactree.model.columns.inference import infer
from exactree.model.columns.kinds import ColumnType, Kind, kind_of
from exactree.model.columns.spellings import is_gap
from exactree.model.errors import InputError, placed, quote
from exactree.model.forest import trees_of
from exactree.model.table import Column, Table, as_column
from exactree.polling import poll
from exactree.problem.fit.options import FitOptions

_MOST_CLASSES = 20  # a whole-number target with more values is a quantity
# With fewer rows, distinct or consecutive values are often chance.
_ENOUGH_ROWS = 20
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid)$|[a-z]I[dD]$|^Unnamed: 0$|^(?i:index|key)$")
# Such a name is an id only if no value repeats. The words that are listed merely end like one.
_LIKELY_ID_NAME = re.compile(
    r"(?i)^id[\W_]|(?<!pa)(?<!ac)(?<!val)(?<!liqu)(?<!flu)(?<!sol)(?<!hum)(?<!lip)(?<!cov)"
    r"(?<!hybr)(?<!rap)(?<!medica)(?<!thyro)(?<![\W_]gr)(?<!^gr)(?<=[a-z]{2})id$"
)
_KINDS = {
    "real": "numbers",
    "percentage": "percentages",
    "time": "times of day",
    "duration": "durations",
    "date": "dates",
    "datetime": "dates with their times of day",
}
_SERIAL_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|num|number|code|ref|key|index)\.?$|Number$")


def is_quantity(target: Column) -> bool:
    """Whether a target's values are amounts, and not labels."""
    present = as_column(target[~gaps_in(target)].tolist()) if target.dtype == object else target
    if present.dtype == object:
        if any(isinstance(value, str | bool) for value in present):
            return False
        present = np.array([value for value in present if isinstance(value, int | float)], float)
    values = np.unique(present[present == present])
    if present.dtype.kind == "b" or len(values) <= 2:
        return False
    hardly_repeats = len(values) > max(5, len(present) / 2)
    return len(values) > _MOST_CLASSES or hardly_repeats or bool((values % 1).any())


class ColumnChoice(NamedTuple):
    """How the automatic fit reads a column, or why it leaves it out."""

    type: ColumnType | None = None
    missing_words: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    left_out: str | None = None


def reading_of(
    table: Table, y: Any, options: FitOptions, given: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Give the options that say how to read the table, and a sentence for each choice."""
    chosen: dict[str, Any] = {"task": options.task, "skip_unlabelled": True}
    notes = []
    for_labels: tuple[str, ...] = (
        "loss",
        "class_weight",
        "cost_matrix",
        "positive",
        "fairness",
        "cost_columns",
    )
    for_labels += ("treatment", "at_least", "at_most")
    is_open = "task" not in given and not any(name in given for name in for_labels)
    if is_open and y is not None and _is_a_regression(y):
        chosen["task"] = "regression"
        notes.append("The target is taken for a quantity, so this is a regression.")
    ignore, types = list(options.ignore or ()), table.by_header(options.types or {}, "types")
    words = table.by_header(options.missing_words or {}, "missing_words")
    skipped, ruled = set(ignore), _named_in_rules(options)
    skipped.update((options.cost_columns or {}).values(), options.side_columns().values())
    skipped.update(n for n in (options.treatment, options.propensity) if isinstance(n, str))
    for name, column in zip(table.headers, table.columns, strict=True):
        poll()
        if name in skipped or name == options.weight_column:
            continue
        cells = without_words(column, words.get(name, ()))
        choice = (
            _as_declared(name, cells, types[name]) if name in types else choice_for(name, cells)
        )
        if choice.left_out and name not in ruled:
            ignore.append(name)
            notes.append(f"Left out {quote(name)}: {choice.left_out}.")
            continue
        notes += choice.notes
        if choice.type:
            types[name] = choice.type
        if choice.missing_words:
            words[name] = [*words.get(name, ()), *choice.missing_words]
    chosen |= {**given, "ignore": ignore, "types": types}
    return chosen | ({"missing_words": words} if words else {}), notes


def _is_a_regression(y: Any) -> bool:
    """Refuse amounts that are written as text, which would each become a label."""
    declared = type(getattr(y, "dtype", None)).__name__
    if declared in ("CategoricalDtype", "Categorical", "Enum"):
        return False
    with placed("target"):
        target = as_column(y)
    kind = kind_of(target)
    if kind is None or kind.type not in ("real", "percentage", "duration"):
        return is_quantity(target)
    amounts = _amounts(without_words(target, kind.strays), kind.type)
    words = np.isnan(amounts) & ~gaps_in(target)
    if not is_quantity(amounts):
        return False
    cure = "or set task to classification"
    if words.any():
        row = int(words.argmax())
        cause = f"{quote(target[row])} is not a number, as most rows are; empty that cell, {cure}"
        raise InputError(cause, f"target, row {row + 1}")
    present = amounts[~np.isnan(amounts)]
    if len(np.unique(present)) <= _MOST_CLASSES:
        return False
    if kind.type != "real":
        cause = f"it holds {kind.type}s; give them as plain numbers for a regression, {cure}"
        raise InputError(cause, "target")
    # Whole numbers that were given as text, and that repeat, are the codes of labels.
    return bool((present % 1).any()) or len(np.unique(present)) > len(present) / 2


def _amounts(column: Column, kind: ColumnType) -> Column:
    return infer({"target": column}, {"target": kind}).columns["target"]


def choice_for(name: str, column: Column) -> ColumnChoice:
    if (kind := kind_of(column)) is None:
        return ColumnChoice(left_out=_reason_to_leave_out(name, column))
    cleaned, reason = without_words(column, kind.strays), None
    notes = [f"Read {quote(name)} as {_KINDS[kind.type]}."]
    if kind.type == "real":
        has_words = kind.strays or any(map(is_gap, column))
        if not has_words and _reason_to_leave_out(name, column) is None:
            return ColumnChoice()  # a few numbers that were given as text are categories
        reason = _reason_to_leave_out(name, _amounts(cleaned, "real"))
    elif kind.type in ("date", "datetime"):
        try:
            order = reading_of_dates(cleaned, "its dates").order
        except InputError as error:
            if _reason_to_leave_out(name, column):
                return ColumnChoice(left_out=str(error))
            return ColumnChoice(notes=(f"Read {quote(name)} as categories: {error}.",))
        how = [f", with the {order.replace('_', ' ')}"] if order and order != "spelled" else []
        how += [", without their times of day"] if kind.drops_times else []
        is_plain = kind.type == "date" and not how and not order
        notes = [] if is_plain else [f"Read {quote(name)} as {_KINDS[kind.type]}{''.join(how)}."]
    return ColumnChoice(kind.type, kind.strays, (*notes, *_about_strays(name, kind)), reason)


def _as_declared(name: str, column: Column, declared: ColumnType) -> ColumnChoice:
    """Keep the type that the user gave, and find the stray words among values of that type."""
    if declared in ("categorical", "boolean") or (kind := kind_of(column)) is None:
        return ColumnChoice()
    return ColumnChoice(declared, kind.strays, _about_strays(name, kind))


def _about_strays(name: str, kind: Kind) -> tuple[str, ...]:
    listed = " and ".join(map(quote, kind.strays))
    return (f"In {quote(name)}, took {listed} for a missing value.",) if listed else ()


def _named_in_rules(options: FitOptions) -> set[str]:
    names = {*(options.monotone or ()), *(options.thresholds or ()), *(options.subsets or ())}
    names |= {options.fairness.column} if options.fairness else set()
    if options.top is not None:
        with placed("top"):
            names |= {name for tree in trees_of(as_model(options.top)) for name in tree.tested}
    return names


def _reason_to_leave_out(name: str, column: Column) -> str | None:
    present = column[~gaps_in(column)]
    if len(present) < _ENOUGH_ROWS or present.dtype.kind == "b":
        return None
    if present.dtype == object and any(isinstance(value, str) for value in present):
        words = set(map(str, present.tolist()))
        if len(words) <= max(_ENOUGH_ROWS - 1, len(present) / 2):
            is_id = _ID_NAME.search(name) and len(words) > max(_ENOUGH_ROWS, len(present) / 20)
            return "it is an id" if is_id else None
        if all(map(str.isdigit, words)):  # leading zeros made it text
            return "it is an id, as most of its values occur once"
        if sum(word.lstrip("+-").replace(".", "", 1).isdigit() for word in words) > len(words) / 2:
            return "it is mostly numbers, but holds text as well; mend it to have it used"
        is_prose = sum(" " in word for word in words) > len(words) / 2
        return f"it is {'free text' if is_prose else 'an id'}, as most of its values occur once"
    if present.dtype == object and not all(isinstance(value, int | float) for value in present):
        return None
    numbers = present.astype(np.float64)
    if (numbers[:100] % 1).any() or (numbers % 1).any():
        return None
    distinct = len(np.unique(numbers))
    if _ID_NAME.search(name) and distinct > max(_ENOUGH_ROWS - 1, len(numbers) / 20):
        return "it is an id"
    is_a_run = np.ptp(numbers) < 2 * distinct and not counts_time(name, numbers)
    is_serial = is_a_run or _SERIAL_NAME.search(name) or _LIKELY_ID_NAME.search(name)
    return "it is an id, as no value repeats" if distinct == len(numbers) and is_serial else None
