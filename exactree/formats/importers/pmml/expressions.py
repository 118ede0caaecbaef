"""The expression of a derived field, as a column that is computed from one input."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from exactree.formats.importers.pmml.values import typed
from exactree.formats.importers.steps.derived import MOST_OPERATIONS, Derived
from exactree.formats.shared.floats import as_float32
from exactree.model.errors import InputError, quote

_MISSING = Derived.constant(math.nan)
_EQUALITIES = ("equal", "notEqual", "isIn", "isNotIn")
_WIDTHS = ("integer", "float", "double")


class Term(NamedTuple):
    """JPMML types each value by itself, so some rows may give one of the `other_types`, or one of
    the `stand_ins` for a gap, which it holds as text until they are cast."""

    column: Derived
    data_type: str
    other_types: frozenset[str] = frozenset()
    stand_ins: tuple[str, ...] = ()
    may_be_invalid: bool = False

    def cast(self, data_type: str) -> "Term":
        is_widened = data_type in _WIDTHS[1:] and self.data_type in (*_WIDTHS, "boolean")
        if data_type != self.data_type and not is_widened:
            raise InputError(f"a cast from {self.data_type} to {quote(data_type)} is not supported")
        column = self.column.as_float32() if data_type == "float" else self.column
        return Term(column, data_type, may_be_invalid=self.may_be_invalid)

    def or_else(self, text: str | None) -> "Term":
        """With this value in place of a missing one."""
        if text is None:
            return self
        return self.where(self.column.is_missing(), text)

    def where(self, truth: Derived, text: str) -> "Term":
        column = truth.chosen(Derived.constant(_number_or_word(text, self.data_type)), self.column)
        return self._replace(column=column, stand_ins=(*self.stand_ins, text))


def read_term(field: Element, named: Callable[[str], Term]) -> Term:
    """`named` gives the fields that the expression refers to."""
    expression = next(child for child in field if child.tag not in ("Extension", "Value"))
    data_type = field.attrib["dataType"]
    return _term(expression, named, data_type, 0).cast(data_type)


def _number_or_word(text: str, data_type: str) -> Any:
    if (value := typed(text, data_type)) != value:  # it is an invalid value, and no missing one
        raise InputError("NaN as a constant is not supported")
    return value


def _value(text: str, data_type: str) -> Any:
    value = _number_or_word(text, data_type)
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
        if given.get("missing") in ("true", "1") or not (text or data_type == "string"):
            return Term(_MISSING, given.get("dataType", wanted))
        return Term(Derived.constant(_value(text, data_type)), data_type)
    if element.tag == "NormDiscrete":
        field = named(given["field"])
        gap = _value(given["mapMissingTo"], "double") if "mapMissingTo" in given else math.nan
        marked = field.column.looked_up({_value(given["value"], field.data_type): 1}, 0, gap)
        return Term(marked, "double")
    if element.tag == "MapValues":
        return _mapped(element, named, given.get("dataType", wanted))
    function = given["function"]
    wanted = "string" if function in _EQUALITIES else wanted
    terms = [_term(e, named, wanted, depth + 1) for e in element if e.tag != "Extension"]
    result, stand_in = _applied(function, terms), given.get("mapMissingTo")
    if given.get("invalidValueTreatment") == "asMissing":
        may_be_undefined = function == "/" and (terms[1].column.source or not terms[1].column.value)
        if result.may_be_invalid or may_be_undefined:
            cause = f"is not supported where {quote(function)} may give an invalid value"
            raise InputError(f'"asMissing" {cause}')
    gaps = [term.column.is_missing() for term in terms] if stand_in is not None else []
    if gaps and function == "if":  # only the branch that is taken counts
        gaps[1:] = [terms[0].column.chosen(gaps[1], [*gaps, Derived.constant(0)][2])]
    result = result.or_else(given.get("defaultValue"))
    for gap in gaps:
        result = result.where(gap, given["mapMissingTo"])
    return result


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
    column, key_type, *_ = named(pair.attrib["field"])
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
        return _calculated(function, *terms)
    if function == "if":
        branch, branches = first.chosen(*[*others, _MISSING][:2]), terms[1:]
        typed_ones = [term for term in branches if term.column is not _MISSING] or branches
        data_type = _common_type(typed_ones)
        return Term(
            first.is_missing().chosen(_MISSING, branch),
            data_type,
            frozenset(kind for t in typed_ones for kind in (t.data_type, *t.other_types))
            - {data_type},
            tuple(text for term in branches for text in term.stand_ins),
            any(term.may_be_invalid for term in branches),
        )
    if function in ("isMissing", "isNotMissing"):
        truth = first.is_missing()
    elif function in _EQUALITIES:
        takes_gaps = any(column is _MISSING for column in others)
        on_a_gap = Derived.constant(takes_gaps * 1) if function.endswith("In") else _MISSING
        truth = first.is_missing().chosen(on_a_gap, _is_among(terms[0], terms[1:]))
    else:
        raise InputError(f"the function {quote(function)} is not supported")
    is_negated = "not" in function.lower()
    return Term(Derived.constant(1).calculated("-", truth) if is_negated else truth, "boolean")


def _calculated(sign: str, left: Term, right: Term) -> Term:
    data_type = _common_type([left, right])
    lefts, rights = ({term.data_type, *term.other_types} for term in (left, right))
    types = {max(a, b, key=_WIDTHS.index) for a in lefts for b in rights}
    if sign == "/" and "integer" in types:
        raise InputError("a division of integers is not supported")
    if "float" in types and len(types) > 1:
        raise InputError("arithmetic that is in float only for some rows is not supported")
    column = left.cast(data_type).column.calculated(sign, right.cast(data_type).column)
    return (
        Term(column, data_type).cast(data_type)._replace(other_types=frozenset(types - {data_type}))
    )


def _is_among(subject: Term, constants: list[Term]) -> Derived:
    """Each constant is first cast to the type of the subject."""
    data_type = subject.data_type
    given = [(c.column.value, c.data_type) for c in constants if c.column is not _MISSING]
    texts = [_text(value, kind) for value, kind in given]
    values = [
        _value(text, data_type) if "string" in (kind, data_type) else value
        for text, (value, kind) in zip(texts, given, strict=True)
    ]
    if "float" in (data_type, *subject.other_types):
        rounded = [as_float32(value) for value in values]
        if subject.other_types and rounded != values:
            raise InputError("a comparison that is in float only for some rows is not supported")
        values = rounded
    for text in subject.stand_ins:
        if (text in texts) != (_number_or_word(text, data_type) in values):
            raise InputError(f"a comparison of the stand-in {quote(text)} as text is not supported")
    return subject.column.is_among(values)


def _text(value: Any, data_type: str) -> str:
    if data_type == "boolean":
        return "true" if value else "false"
    if data_type == "float":
        return str(np.float32(value))
    return str(int(value) if data_type == "integer" else value)


def _common_type(terms: list[Term]) -> str:
    types = {term.data_type for term in terms}
    if len(types) > 1 and not types <= set(_WIDTHS):
        raise InputError(f"an expression mixes {' and '.join(map(quote, sorted(types)))}")
    return types.pop() if len(types) == 1 else max(types, key=_WIDTHS.index)
