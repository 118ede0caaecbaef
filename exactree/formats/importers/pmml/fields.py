"""The XML of a PMML file, and the fields that its trees read."""

import io
import math
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from exactree.formats.importers import parts
from exactree.formats.importers.pmml.expressions import Term, read_term
from exactree.formats.importers.pmml.inputs import (
    Input,
    listed,
    on_invalid,
    read_input,
    require_no_second_treatment,
    takes_gaps,
)
from exactree.formats.importers.pmml.spellings import bare_word, outline, truth_as_number
from exactree.formats.importers.pmml.values import WIDENED, literals, typed
from exactree.formats.importers.pmml.vocabulary import require_known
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
        self._declared = {f.attrib["name"]: f for f in root.iterfind("DataDictionary/DataField")}
        self.target: Element | None = None
        self.source: dict[str, tuple[str, str]] = {}
        self.features: dict[str, Feature] = {}
        self.replacements: dict[str, Value] = {}
        self.derived: dict[str, Term] = {}
        self.inputs: dict[str, Input] = {}
        self._uses: dict[str, Element] = {}
        self._definitions: dict[str, Element] = {}
        self._terms: dict[str, Term] = {}
        self._read_schema(model)
        self._read_definitions([*root.iterfind("TransformationDictionary"), model])
        named: dict[str, list[str]] = {}
        ordered = set()
        for predicate in polled(model.iter()):
            if predicate.tag in ("SimplePredicate", "SimpleSetPredicate"):
                if (name := predicate.attrib["field"]) not in self.source:
                    raise InputError(f"{quote(name)} is neither an input nor a derived field")
                named.setdefault(self.source[name][0], []).extend(literals(predicate))
                if predicate.get("operator", "").startswith(("less", "greater")):
                    ordered.add(self.source[name][0])
        read = {e.get("field") for field in self._definitions.values() for e in field.iter()}
        for name in self._uses:
            with placed(f"field {quote(name)}"):
                self._read_input(name, named.get(name, []), name in named or name in read)
        for name in (name for name in named if name not in self.inputs):
            self.derived[name] = term = self._term(name, 0)
            self.features[name] = _derived_feature(name, term, named[name], name in ordered)

    @property
    def are_raw(self) -> bool:
        """Whether the trees read the values of a row as they are."""
        return not self.derived and all(each.column is None for each in self.inputs.values())

    def column(self, name: str) -> Derived:
        """Of one of `features`. The trees themselves replace an input's missing values."""
        if name in self.derived:
            return self.derived[name].column
        return self.inputs[name].column or Derived(name)

    def _read_schema(self, model: Element) -> None:
        for use in model.iterfind("MiningSchema/MiningField"):
            name, usage = use.attrib["name"], use.get("usageType", "active")
            if usage in ("target", "predicted"):
                if self.target is not None:
                    raise InputError("a model with several targets is not supported")
                self.target = self._declared[name]
            elif usage == "active":
                require_known(self._declared[name])
                self._uses[name] = use
                self.source[name] = name, self._declared[name].attrib["dataType"]
        for inner in polled(model.iterfind("Segmentation//MiningField")):
            if inner.get("usageType", "active") not in ("target", "predicted"):
                name = inner.attrib["name"]
                with placed(f"field {quote(name)}"):
                    outer = self._uses.get(name, Element("MiningField"))
                    require_no_second_treatment(inner, outer, self._declared.get(name))

    def _read_definitions(self, scopes: list[Element]) -> None:
        for derived in (field for scope in scopes for field in scope.iter("DerivedField")):
            own, now = derived.attrib["name"], derived.attrib["dataType"]
            if own in self._definitions:
                if outline(self._definitions[own]) != outline(derived):
                    raise InputError(f"two different derived fields are named {quote(own)}")
                continue
            if own in self._uses:
                raise InputError(f"a derived field has the name of the input {quote(own)}")
            self._definitions[own], self.source[own] = derived, (own, now)
            reference = derived.find("FieldRef")
            if reference is not None and reference.attrib.keys() == {"field"}:
                name, was = self.source.get(reference.attrib["field"], ("", ""))
                optypes = {derived.get("optype"), self._declared.get(name, derived).get("optype")}
                is_alike = len(optypes) == 1 or was == "boolean"
                if is_alike and (cast := was if was == now else _CASTS.get((was, now))):
                    require_known(derived)
                    self.source[own] = name, cast
            elif (feature := self._exported(derived)) is not None:
                del self.source[feature.name]  # only this field may read its text
                self.source[own] = feature.name, "string" if feature.values else "boolean"
                self.inputs[feature.name] = Input(feature)

    def _exported(self, derived: Element) -> Feature | None:
        """The feature of an exported tree that this field reads as `predict` does, if any."""
        reference = derived.find(".//FieldRef")
        name = "" if reference is None else reference.get("field", "")
        if self.source.get(name) != (name, "string") or name not in self._uses:
            return None
        use, own, declared = self._uses[name], derived.attrib["name"], self._declared[name]
        is_replaced = any(key.endswith("Replacement") for key in use.attrib)
        if is_replaced or not all(map(is_gap, listed(declared, "missing"))):
            return None
        if outline(derived) == outline(truth_as_number(own, name)):
            return Feature(name, "boolean", missing=takes_gaps(use))
        words = Feature(name, "categorical", tuple(listed(declared)), missing=takes_gaps(use))
        is_ours = words.values and on_invalid(use) == "asIs"
        return words if is_ours and outline(derived) == outline(bare_word(own, words)) else None

    def _read_input(self, name: str, named: list[str], is_read: bool) -> None:
        declared, use = self._declared[name], self._uses[name]
        data_type, stand_in = declared.attrib["dataType"], use.get("missingValueReplacement")
        if stand_in is not None:
            self.replacements[name] = typed(stand_in, data_type)
            named = [*named, stand_in]
        if name not in self.inputs:
            self.inputs[name] = read_input(declared, use, named, is_read)
            values = self.inputs[name].feature.values
            if values and stand_in is not None and self.replacements[name] not in values:
                self._list_stand_in(name)
            term = Term(self.column(name), data_type, may_be_invalid=on_invalid(use) == "asIs")
            self._terms[name] = term.or_else(stand_in).cast(data_type)
        self.features[name] = self.inputs[name].feature

    def _list_stand_in(self, name: str) -> None:
        """The value that replaces a gap need not be a valid one, yet a predicate may name it."""
        feature, raw, column = self.inputs[name]
        widened = replace(feature, values=(*feature.values, self.replacements[name]))
        self.inputs[name] = Input(widened, raw or feature, column or Derived(name))

    def _term(self, name: str, depth: int) -> Term:
        if name not in self._terms:
            if name not in self._definitions or depth > _DEEPEST_DERIVATION:
                raise InputError(f"{quote(name)} cannot be derived from the inputs")
            with placed(f"field {quote(name)}") if depth == 0 else nullcontext():
                require_known(self._definitions[name])
                refer = partial(self._term, depth=depth + 1)
                self._terms[name] = read_term(self._definitions[name], refer)
        return self._terms[name]


def _derived_feature(name: str, term: Term, named: list[str], is_ordered: bool) -> Feature:
    column = term.column
    # Whether a category can come out missing is settled when it is folded.
    missing = bool(
        column.listed
        or column.is_looked_up
        or column.breaks
        or gaps_of(column.of(as_values([math.nan, 0, 1]))).any()
    )
    if term.data_type == "boolean":
        return Feature(name, "boolean", missing=missing)
    has_levels = term.column.kind == "levels" and term.data_type != "float" and not is_ordered
    if term.data_type != "string" and not (has_levels and named):
        return Feature(name, "real", missing=missing)
    values = list(dict.fromkeys(typed(text, term.data_type) for text in named))
    return parts.open_categories(name, values or [""], missing)
