"""Reads a raw table as an analyst would: its task, its dates, and the columns to leave out."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from exactree.formats.models import as_model
from exactree.model.columns.codes import gaps_in
from exactree.model.columns.dates import holds_dates
from exactree.model.errors import placed, quote
from exactree.model.forest import trees_of
from exactree.model.table import Column, Table, as_column
from exactree.polling import poll
from exactree.problem.fit.options import FitOptions

_MOST_CLASSES = 20  # a whole-number target with more values is a quantity
# With fewer rows, distinct or consecutive values are often chance.
_ENOUGH_ROWS = 20
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid)$|[a-z]I[dD]$|^Unnamed: 0$|^(?i:index|key)$")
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


def reading_of(
    table: Table, y: Any, options: FitOptions, given: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The options that say how to read the table, and a sentence for each choice."""
    chosen: dict[str, Any] = {"task": options.task, "skip_unlabelled": True}
    notes = []
    for_labels = ("loss", "class_weight", "cost_matrix", "positive", "fairness", "cost_columns")
    if "task" not in given and not any(name in given for name in for_labels):
        with placed("target"):
            if y is not None and is_quantity(as_column(y)):
                chosen["task"] = "regression"
                notes.append("The target is taken for a quantity, so this is a regression.")
    ignore, types = list(options.ignore or ()), dict(options.types or {})
    declared, ruled = {*ignore, *types}, _named_in_rules(options)
    for name, column in zip(table.headers, table.columns, strict=True):
        poll()
        if name in declared:
            continue
        if holds_dates(column):
            types[name] = "date"
        elif name not in ruled and (reason := reason_to_leave_out(name, column)):
            ignore.append(name)
            notes.append(f"Left out {quote(name)}: {reason}.")
    return {**chosen, **given, "ignore": ignore, "types": types}, notes


def _named_in_rules(options: FitOptions) -> set[str]:
    names = {*(options.monotone or ()), *(options.thresholds or ()), *(options.subsets or ())}
    names |= {options.weight_column, *(options.cost_columns or {}).values()}
    names |= {options.fairness.column} if options.fairness else set()
    if options.top is not None:
        with placed("top"):
            names |= {name for tree in trees_of(as_model(options.top)) for name in tree.tested}
    return names


def reason_to_leave_out(name: str, column: Column) -> str | None:
    present = column[~gaps_in(column)]
    if len(present) < _ENOUGH_ROWS or present.dtype.kind == "b":
        return None
    if present.dtype == object and any(isinstance(value, str) for value in present):
        words = set(map(str, present))
        if len(words) <= max(_ENOUGH_ROWS - 1, len(present) / 2):
            is_id = _ID_NAME.search(name) and len(words) > max(_ENOUGH_ROWS, len(present) / 20)
            return "it is an id" if is_id else None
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
    is_serial = np.ptp(numbers) < 2 * distinct or _SERIAL_NAME.search(name)
    return "it is an id, as no value repeats" if distinct == len(numbers) and is_serial else None
