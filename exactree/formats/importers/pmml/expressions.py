"""The expression of a derived field, as a column that is computed from one input."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from exactree.formats.floats import as_float32
from exactree.formats.importers.pmml.values import typed
from exactree.formats.importers.steps.derived import MOST_OPERATIONS, Derived
from exactree.model.errors import InputError, quote

_MISSING = Derived.constant(math.nan)
_WIDTHS = ("integer", "float", "double")


class Term(NamedTuple):
    column: Derived
    data_type: str

    def cast(self, data_type: str) -> "Term":
        is_widened = data_type in _WIDTHS[1:] and self.data_type in (*_WIDTHS, "boolean")
        if data_type != self.data_type and not is_widened:
            raise InputError(f"a cast from {self.data_type} to {quote(data_type)} is not supported")
        return Term(self.column.as_float32() if data_type == "float" else self.column, data_type)

    def or_else(self, text: str | None) -> "Term":
        """With this value in place of a missing one."""
        if text is None:
            return self
        return self._replace(column=self.column.replaced(math.nan, _value(text, self.data_type)))


def read_term(field: Element, named: Callable[[str], Term]) -> Term:
    """`named` gives the fields that the expression refers to."""
    expression = next(child for child in field if child.tag not in ("Extension", "Value"))
    data_type = field.attrib["dataType"]
    return _term(expression, named, data_type, 0).cast(data_type)


def _value(text: str, data_type: str) -> Any:
    value = typed(text, data_type)
    return as_float32(float(value)) if data_type == "float" else value


def _term(element: Element, named: Callable[[str], Term], wanted: str, depth: int) -> Term:
    given = element.attrib
    if depth > MOST_OPERATIONS // 2:
        raise InputError(f"an expression is nested more than {MOST_OPERATIONS // 2} deep")
    if element.tag == "FieldRef":
        return named(given["field"]).or_else(given.get("mapMissingTo"))
    if element.tag == "Constant":
        text = element.text or ""
        data_type = given.get("dataType") or _type_of(text)
        is_missing = given.get("missing") == "true"
        return Term(
            _MISSING if is_missing else Derived.constant(_value(text, data_type)), data_type
        )
    if element.tag == "NormDiscrete":
        column, data_type = named(given["field"])
        marked = column.looked_up({_value(given["value"], data_type): 1}, 0, math.nan)
        return Term(marked, "integer").or_else(given.get("mapMissingTo"))
    if element.tag == "MapValues":
        return _mapped(element, named, given.get("dataType", wanted))
    if element.tag != "Apply":
        raise InputError(f"a {quote(element.tag)} is not supported")
    terms = [_term(e, named, wanted, depth + 1) for e in element if e.tag != "Extension"]
    result = _applied(given["function"], terms).or_else(given.get("defaultValue"))
    if "mapMissingTo" not in given:
        return result
    column, stand_in = result.column, _value(given["mapMissingTo"], result.data_type)
    for term in terms:
        column = term.column.is_missing().chosen(Derived.constant(stand_in), column)
    return result._replace(column=column)


def _type_of(text: str) -> str:
    try:
        float(text)
    except ValueError:
        return "string"
    return "integer" if text.lstrip("-").isdigit() else "double"


def _mapped(element: Element, named: Callable[[str], Term], data_type: str) -> Term:
    pair, *others = element.findall("FieldColumnPair")
    if others or element.find("InlineTable") is None:
        raise InputError("a MapValues is supported only for one field and an InlineTable")
    column, key_type = named(pair.attrib["field"])
    names = [n.rpartition(":")[2] for n in (pair.attrib["column"], element.attrib["outputColumn"])]
    table: dict[Any, Any] = {}
    for row in element.iterfind("InlineTable/row"):
        cells = {cell.tag: cell.text or "" for cell in row}
        table.setdefault(_value(cells[names[0]], key_type), _value(cells[names[1]], data_type))
    other, gap = (
        _value(element.attrib[key], data_type) if key in element.attrib else math.nan
        for key in ("defaultValue", "mapMissingTo")
    )
    return Term(column.looked_up(table, other, gap), data_type)


def _applied(function: str, terms: list[Term]) -> Term:
    first, *others = (term.column for term in terms)
    if function in ("+", "-", "*", "/"):
        data_type = _common_type(terms)
        if function == "/" and data_type == "integer":
            raise InputError("a division of integers is not supported")
        left, right = (term.cast(data_type).column for term in terms)
        return Term(left.calculated(function, right), data_type).cast(data_type)
    if function == "if":
        branch = first.chosen(*[*others, _MISSING][:2])
        return Term(first.is_missing().chosen(_MISSING, branch), _common_type(terms[1:]))
    if function in ("isMissing", "isNotMissing"):
        truth = first.is_missing()
    elif function in ("equal", "notEqual", "isIn", "isNotIn"):
        listed = (as_float32(c.value) if terms[0].data_type == "float" else c.value for c in others)
        truth = first.is_missing().chosen(_MISSING, first.is_among(listed))
    else:
        raise InputError(f"the function {quote(function)} is not supported")
    is_negated = "not" in function.lower()
    return Term(Derived.constant(1).calculated("-", truth) if is_negated else truth, "boolean")


def _common_type(terms: list[Term]) -> str:
    types = {term.data_type for term in terms}
    if len(types) > 1 and not types <= set(_WIDTHS):
        raise InputError(f"an expression mixes {' and '.join(map(quote, sorted(types)))}")
    return types.pop() if len(types) == 1 else max(types, key=_WIDTHS.index)
