"""The XML of a PMML file, and the fields that its trees read."""

import io
import math
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from exactree.formats.importers import parts
from exactree.formats.importers.pmml.expressions import Term, read_term
from exactree.formats.importers.pmml.truths import outline, source_of_truth
from exactree.formats.importers.pmml.values import WIDENED, literals, typed
from exactree.formats.importers.steps.derived import Derived, as_values, gaps_of
from exactree.model.columns.spellings import is_gap
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value
from exactree.polling import polled

DEEPEST = 1000
# By the type of a field and the type that it is cast to, how the result compares.
_CASTS = {
    **{(was, "float"): "float" for was in ("integer", "double", WIDENED)},
    **{(was, "double"): WIDENED for was in ("float", WIDENED)},
    ("integer", "double"): "double",
}
_TREATMENTS = ("missingValueReplacement", "invalidValueReplacement", "outliers")
_DEEPEST_DERIVATION = 20


def read_xml(text: str) -> Element:
    """The root, with the namespace taken off every tag."""
    depth = 0
    try:
        events = ElementTree.iterparse(io.StringIO(text.lstrip()), ("start", "end"))
        for event, element in polled(events):
            depth += 1 if event == "start" else -1
            element.tag = element.tag.rpartition("}")[2]
            if depth > DEEPEST:
                raise InputError(f"the XML is nested more than {DEEPEST} deep")
    except DefusedXmlException:
        raise InputError("XML entities are not read") from None
    except ParseError as error:
        raise InputError(f"not valid XML: {error}") from None
    return element


class Fields:
    """`source` maps each field that a predicate may name to one of `features` and its dataType.

    Those are the `inputs`, and the `derived` fields that are more than a cast of one.
    `replacements` has the values that stand in for missing ones.
    """

    def __init__(self, root: Element, model: Element) -> None:
        declared = {f.attrib["name"]: f for f in root.iterfind("DataDictionary/DataField")}
        self.target: Element | None = None
        self.source: dict[str, tuple[str, str]] = {}
        self.features: dict[str, Feature] = {}
        self.replacements: dict[str, Value] = {}
        self.derived: dict[str, Term] = {}
        self.inputs: dict[str, Element] = {}
        self._definitions: dict[str, Element] = {}
        self._terms: dict[str, Term] = {}
        for field in model.iterfind("MiningSchema/MiningField"):
            name, usage = field.attrib["name"], field.get("usageType", "active")
            if usage in ("target", "predicted"):
                self.target = declared[name]
            elif usage == "active":
                self.inputs[name] = field
                self.source[name] = name, declared[name].attrib["dataType"]
        self._require_one_treatment(model)
        truths = self._read_definitions(root, declared)
        named: dict[str, list[str]] = {name: [] for name in self.inputs}
        ordered = set()
        for predicate in polled(model.iter()):
            if predicate.tag in ("SimplePredicate", "SimpleSetPredicate"):
                if (name := predicate.attrib["field"]) not in self.source:
                    raise InputError(f"{quote(name)} is neither an input nor a derived field")
                named.setdefault(self.source[name][0], []).extend(literals(predicate))
                if predicate.get("operator", "").startswith(("less", "greater")):
                    ordered.add(self.source[name][0])
        for name, field in self.inputs.items():
            with placed(f"field {quote(name)}"):
                data_type = "boolean" if name in truths else declared[name].attrib["dataType"]
                self._terms[name] = Term(Derived(name), data_type)
                if (text := field.get("missingValueReplacement")) is not None:
                    self.replacements[name] = typed(text, data_type)
                    named[name].append(text)
                self.features[name] = _feature(declared[name], data_type, field, named[name])
        for name in (name for name in named if name not in self.inputs):
            self.derived[name] = term = self._term(name, 0)
            self.features[name] = _derived_feature(name, term, named[name], name in ordered)

    def column(self, name: str) -> Derived:
        """Of one of `features`. The trees themselves replace an input's missing values."""
        return self.derived[name].column if name in self.derived else Derived(name)

    def _require_one_treatment(self, model: Element) -> None:
        for field in model.iter("MiningField"):
            outer = self.inputs.get(field.attrib["name"], Element("MiningField"))
            for key in (key for key in _TREATMENTS if field.get(key, "asIs") != "asIs"):
                if (
                    field.get(key) != outer.get(key)
                    and field.get("usageType", "active") == "active"
                ):
                    cause = f"{key} is supported only in the outermost model"
                    raise InputError(cause, f"field {quote(field.attrib['name'])}")

    def _read_definitions(self, root: Element, declared: dict[str, Element]) -> set[str]:
        """Gives the inputs that are text for a boolean."""
        truths = set()
        for derived in root.iter("DerivedField"):
            own, now = derived.attrib["name"], derived.attrib["dataType"]
            if outline(self._definitions.setdefault(own, derived)) != outline(derived):
                raise InputError(f"two different derived fields are named {quote(own)}")
            if own in self.inputs:
                raise InputError(f"a derived field has the name of the input {quote(own)}")
            self.source[own] = own, now
            reference = derived.find("FieldRef")
            if reference is not None and reference.attrib.keys() == {"field"}:
                name, was = self.source.get(reference.attrib["field"], ("", ""))
                optypes = {derived.get("optype"), declared.get(name, derived).get("optype")}
                is_alike = len(optypes) == 1 or was == "boolean"
                if is_alike and (cast := was if was == now else _CASTS.get((was, now))):
                    self.source[own] = name, cast
            elif (name := source_of_truth(derived) or "") in self.source:
                del self.source[name]  # it is a boolean now, and no longer text
                self.source[own] = name, "boolean"
                truths.add(name)
        return truths

    def _term(self, name: str, depth: int) -> Term:
        if name in self.inputs:
            term = self._terms[name].or_else(self.inputs[name].get("missingValueReplacement"))
            return term.cast(term.data_type)
        if name not in self._terms:
            if name not in self._definitions or depth > _DEEPEST_DERIVATION:
                raise InputError(f"{quote(name)} cannot be derived from the inputs")
            with placed(f"field {quote(name)}") if depth == 0 else nullcontext():
                refer = partial(self._term, depth=depth + 1)
                self._terms[name] = read_term(self._definitions[name], refer)
        return self._terms[name]


def _derived_feature(name: str, term: Term, named: list[str], is_ordered: bool) -> Feature:
    column = term.column
    # Whether a category can come out missing is settled when it is folded.
    missing = bool(column.listed or column.breaks or gaps_of(column.of(as_values([math.nan])))[0])
    if term.data_type == "boolean":
        return Feature(name, "boolean", missing=missing)
    has_levels = term.column.kind == "levels" and term.data_type != "float" and not is_ordered
    if term.data_type != "string" and not (has_levels and named):
        return Feature(name, "real", missing=missing)
    values = list(dict.fromkeys(typed(text, term.data_type) for text in named))
    return parts.open_categories(name, values or [""], missing)


def valid_values(field: Element) -> list[Value]:
    listed = (v for v in field.iterfind("Value") if v.get("property", "valid") == "valid")
    return [typed(value.attrib["value"], field.attrib["dataType"]) for value in listed]


def _feature(declared: Element, data_type: str, use: Element, named: list[str]) -> Feature:
    name = declared.attrib["name"]
    invalid = use.get("invalidValueTreatment", "returnInvalid")
    if use.get("outliers", "asIs") != "asIs":
        raise InputError("the treatment of outliers is not supported")
    marked = [v for v in declared.iterfind("Value") if v.get("property", "valid") != "valid"]
    if any(v.get("property") != "missing" or not is_gap(v.get("value")) for v in marked):
        raise InputError("values that are declared missing or invalid are not supported")
    missing = use.get("missingValueTreatment") != "returnInvalid"
    if data_type == "date":
        return Feature(name, "date", missing=missing)
    if data_type == "boolean":
        return Feature(name, "boolean", missing=missing)
    if data_type == "string" or use.get("optype", declared.get("optype")) != "continuous":
        values = valid_values(declared)
        # An unseen category is refused where it could be a word that is declared missing.
        if values and (invalid != "asIs" or marked):
            return Feature(name, "categorical", tuple(values), missing=missing)
        if marked:
            raise InputError("values that are declared missing need the valid ones listed too")
        values += [typed(text, data_type) for text in named]
        filler: Any = "" if data_type == "string" else 0
        return parts.open_categories(name, list(dict.fromkeys(values)) or [filler], missing)
    typed("0", data_type)
    feature = Feature(name, "integer" if data_type == "integer" else "real", missing=missing)
    intervals = declared.findall("Interval")
    if not intervals or invalid == "asIs":
        return feature
    if len(intervals) > 1 or intervals[0].get("closure") != "closedClosed":
        if invalid == "returnInvalid":
            return feature
        raise InputError(f"{quote(invalid)} is supported only for one closed interval")
    low, high = (intervals[0].get(f"{side}Margin") for side in ("left", "right"))
    bounds: Any = [text if text is None else typed(text, data_type) for text in (low, high)]
    return replace(feature, min=bounds[0], max=bounds[1])
