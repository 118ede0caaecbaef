"""An input field: the values that it takes, and what its MiningField makes of the others."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from exactree.formats.importers import parts
from exactree.formats.importers.pmml.values import typed
from exactree.formats.importers.steps.derived import Derived
from exactree.formats.shared.floats import as_float32, float32_at_most, float32_below
from exactree.model.columns.spellings import is_gap
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature, Value

_TREATMENTS = ("missingValueReplacement", "invalidValueReplacement", "outliers")


class Input(NamedTuple):
    """The trees read `feature`. If its values are not those of a row, `column` makes them of the
    feature `raw`."""

    feature: Feature
    raw: Feature | None = None
    column: Derived | None = None


def listed(field: Element, kind: str = "valid") -> list[str]:
    """The texts of a DataField's values that are valid, invalid or missing."""
    values = field.iterfind("Value")
    return [value.attrib["value"] for value in values if value.get("property", "valid") == kind]


def valid_values(field: Element) -> list[Value]:
    return [typed(text, field.attrib["dataType"]) for text in listed(field)]


def takes_gaps(use: Element) -> bool:
    return use.get("missingValueTreatment", "").removeprefix("x-") != "returnInvalid"


def on_invalid(use: Element) -> str:
    """Under `returnInvalid` a row has no prediction, so there the import may give any or none."""
    treatment = use.get("invalidValueTreatment", "returnInvalid")
    is_replaced = treatment == "asIs" and "invalidValueReplacement" in use.attrib
    return "asValue" if is_replaced else treatment


def _changes_invalid(use: Element) -> bool:
    return on_invalid(use) in ("asMissing", "asValue")


def require_no_second_treatment(inner: Element, outer: Element, declared: Element | None) -> None:
    """A model in a segment prepares a value again. That must leave it as it is."""
    for key in (key for key in _TREATMENTS if inner.get(key, "asIs") != "asIs"):
        if inner.get(key) != outer.get(key):
            raise InputError(f"{key} is supported only in the outermost model")
    if declared is None or not _changes_invalid(inner):
        return
    has_limits = declared.find("Value") is not None or declared.find("Interval") is not None
    stand_ins = [outer.attrib[key] for key in _TREATMENTS[:2] if key in outer.attrib]
    is_alike = on_invalid(inner) == on_invalid(outer) and len(stand_ins) < 2
    is_alike &= all(inner.get(key) == outer.get(key) for key in _TREATMENTS[:2])
    is_valid_by_now = on_invalid(outer) != "asIs" and not stand_ins
    if has_limits and not (is_alike or is_valid_by_now):
        raise InputError("invalidValueTreatment is supported only in the outermost model")


def read_input(declared: Element, use: Element, named: Sequence[str], is_read: bool) -> Input:
    """`named` has the values that predicates compare it with. `is_read` says that it matters."""
    if use.get("outliers", "asIs") != "asIs":
        raise InputError("the treatment of outliers is not supported")
    name, data_type = declared.attrib["name"], declared.attrib["dataType"]
    missing = takes_gaps(use)
    if data_type == "string":
        return _words(declared, use, named, is_read)
    if data_type in ("date", "boolean"):
        feature = Feature(name, "date" if data_type == "date" else "boolean", missing=missing)
        is_whole = data_type == "boolean" and len(set(valid_values(declared))) == 2
        has_limits = declared.find("Interval") is not None or (listed(declared) and not is_whole)
        marked = [text for kind in ("missing", "invalid") for text in listed(declared, kind)]
        if is_read and ((has_limits and _changes_invalid(use)) or not all(map(is_gap, marked))):
            raise InputError(f"a {data_type} with invalid or missing values is not supported")
        return Input(feature)
    typed("0", data_type)
    gaps, invalid = (_numbers(listed(declared, kind), data_type) for kind in ("missing", "invalid"))
    is_continuous = use.get("optype", declared.get("optype")) == "continuous"
    if is_read and _changes_invalid(use) and (invalid or (is_continuous and listed(declared))):
        cause = "is not supported for a number whose Values are listed as valid or invalid"
        raise InputError(f"{quote(on_invalid(use))} {cause}")
    if is_continuous:
        raw = _continuous(declared, use, has_gaps=bool(gaps))
    else:
        values = [*valid_values(declared), *gaps]
        if listed(declared) and on_invalid(use) != "asIs":
            raw = Feature(name, "categorical", tuple(dict.fromkeys(values)), missing=missing)
        else:
            values += [typed(text, data_type) for text in named]
            raw = parts.open_categories(name, list(dict.fromkeys(values)) or [0], missing)
    if not (gaps and is_read):
        return Input(raw)
    value = Derived(name).as_float32() if data_type == "float" else Derived(name)
    is_a_gap = value.is_among(map(as_float32, gaps) if data_type == "float" else gaps)
    column = is_a_gap.chosen(Derived.constant(math.nan), Derived(name))
    return Input(replace(raw, missing=True, min=None, max=None), raw, column)


def _numbers(texts: Sequence[str], data_type: str) -> list[Any]:
    """A text that is no number can be left out: `predict` takes it for a gap, or refuses it."""
    numbers = []
    for text in texts:
        try:
            number = typed(text, data_type)
        except ValueError:
            continue
        if math.isfinite(float(number)):
            numbers.append(number)
    return numbers


def _continuous(declared: Element, use: Element, has_gaps: bool) -> Feature:
    """Where an invalid number would be replaced, the domain has only the valid ones."""
    name, data_type = declared.attrib["name"], declared.attrib["dataType"]
    feature = Feature(
        name, "integer" if data_type == "integer" else "real", missing=takes_gaps(use)
    )
    intervals, treatment = declared.findall("Interval"), on_invalid(use)
    if not intervals or treatment == "asIs":
        return feature
    if len(intervals) > 1 or intervals[0].get("closure") != "closedClosed" or has_gaps:
        if treatment == "returnInvalid":
            return feature
        cause = "only for one closed interval, with no number that is declared missing"
        raise InputError(f"{quote(treatment)} is supported {cause}")
    margins = (intervals[0].get(f"{side}Margin") for side in ("left", "right"))
    low, high = bounds = [None if text is None else typed(text, data_type) for text in margins]
    if data_type == "float" and treatment != "returnInvalid":  # it is rounded, and they are not
        bounds[0] = None if low is None else math.nextafter(float32_below(float(low)), math.inf)
        bounds[1] = None if high is None else float32_at_most(float(high))
    return replace(feature, min=bounds[0], max=bounds[1])  # type: ignore[arg-type]


def _words(declared: Element, use: Element, named: Sequence[str], is_read: bool) -> Input:
    name, missing, treatment = declared.attrib["name"], takes_gaps(use), on_invalid(use)
    valid, gaps, invalid = (listed(declared, kind) for kind in ("valid", "missing", "invalid"))
    is_plain = treatment == "returnInvalid" and all(map(is_gap, gaps))
    if valid and (is_plain or (not is_read and (gaps or treatment != "asIs"))):
        return Input(Feature(name, "categorical", tuple(dict.fromkeys(valid)), missing=missing))
    stand_in = use.attrib["invalidValueReplacement"] if treatment == "asValue" else math.nan
    stand_ins = [stand_in] if isinstance(stand_in, str) else []
    words = list(dict.fromkeys([*valid, *named, *stand_ins])) or [""]
    feature = parts.open_categories(name, words, missing)
    changes = _changes_invalid(use) and (valid or invalid)
    if not (is_read and (gaps or changes)):
        return Input(feature)
    if valid and treatment == "returnInvalid":
        raw = Feature(name, "categorical", tuple(dict.fromkeys([*valid, *gaps])), missing=missing)
    else:  # it must be open, or `predict` would take " p" for the valid "p"
        raw = parts.open_categories(name, list(dict.fromkeys([*words, *gaps, *invalid])), missing)
    column = Derived(name)
    if changes and valid:
        table: dict[Value, Any] = {word: word for word in valid if word not in invalid}
        table.update((word, math.nan) for word in gaps)
        column = column.looked_up(table, stand_in, math.nan)
    else:
        for marked, new in ((invalid if changes else [], stand_in), (gaps, math.nan)):
            if marked:
                column = Derived(name).is_among(marked).chosen(Derived.constant(new), column)
    return Input(replace(feature, missing=True), raw, column)
