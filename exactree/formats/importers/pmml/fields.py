"""The XML of a PMML file, and the fields that its tree model reads."""

import datetime
import io
import re
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from exactree.formats.importers import parts
from exactree.formats.importers.pmml.truths import source_of_truth
from exactree.model.columns.spellings import is_gap
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value, day_number

DEEPEST = 1000
# A float that was cast to a double: the value is rounded, and what it is compared with is not.
WIDENED = "widened float"
# By the type of a field and the type that it is cast to, how the result compares.
_CASTS = {
    **{(was, "float"): "float" for was in ("integer", "double", WIDENED)},
    **{(was, "double"): WIDENED for was in ("float", WIDENED)},
    ("integer", "double"): "double",
}
_WORD = re.compile(r'"((?:\\"|[^"])*+)"|(\S+)')


def read_xml(text: str) -> Element:
    """The root, with the namespace taken off every tag."""
    depth = 0
    try:
        for event, element in ElementTree.iterparse(io.StringIO(text.lstrip()), ("start", "end")):
            depth += 1 if event == "start" else -1
            element.tag = element.tag.rpartition("}")[2]
            if depth > DEEPEST:
                raise InputError(f"the XML is nested more than {DEEPEST} deep")
    except DefusedXmlException:
        raise InputError("XML entities are not read") from None
    except ParseError as error:
        raise InputError(f"not valid XML: {error}") from None
    return element


def typed(text: str, data_type: str) -> Value:
    if data_type == "string":
        return text
    if data_type == "boolean":
        return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
    if data_type == "date":
        return day_number(datetime.date.fromisoformat(text))
    if data_type not in ("integer", "float", "double", WIDENED):
        raise InputError(f"the dataType {quote(data_type)} is not supported")
    return int(text) if data_type == "integer" and text.lstrip("-").isdigit() else float(text)


def literals(predicate: Element) -> list[str]:
    """The values that a simple predicate or a set predicate names."""
    if (array := predicate.find("Array")) is None:
        return [predicate.attrib["value"]] if "value" in predicate.attrib else []
    return [bare or quoted.replace('\\"', '"') for quoted, bare in _WORD.findall(array.text or "")]


class Fields:
    """`source` maps each field that a predicate may name to an input and its dataType.

    `replacements` has the values that stand in for missing ones.
    """

    def __init__(self, root: Element, model: Element) -> None:
        declared = {f.attrib["name"]: f for f in root.iterfind("DataDictionary/DataField")}
        self.target: Element | None = None
        self.source: dict[str, tuple[str, str]] = {}
        self.features: dict[str, Feature] = {}
        self.replacements: dict[str, Value] = {}
        inputs, truths = [], set()
        for field in model.iterfind("MiningSchema/MiningField"):
            name, usage = field.attrib["name"], field.get("usageType", "active")
            if usage in ("target", "predicted"):
                self.target = declared[name]
            elif usage == "active":
                inputs.append(field)
                self.source[name] = name, declared[name].attrib["dataType"]
        for derived in root.iter("DerivedField"):  # sklearn2pmml casts its inputs so
            reference = derived.find("FieldRef")
            if reference is not None and reference.attrib.keys() == {"field"}:
                name, was = self.source.get(reference.attrib["field"], ("", ""))
                now = derived.attrib["dataType"]
                if cast := was if was == now else _CASTS.get((was, now)):
                    self.source[derived.attrib["name"]] = name, cast
            elif (name := source_of_truth(derived) or "") in self.source:
                del self.source[name]  # it is a boolean now, and no longer text
                self.source[derived.attrib["name"]] = name, "boolean"
                truths.add(name)
        named: dict[str, list[str]] = {field.attrib["name"]: [] for field in inputs}
        for predicate in model.iter():
            if predicate.tag in ("SimplePredicate", "SimpleSetPredicate"):
                if (name := predicate.attrib["field"]) not in self.source:
                    raise InputError(f"{quote(name)} is no input; derived fields are not supported")
                named[self.source[name][0]] += literals(predicate)
        for field in inputs:
            name = field.attrib["name"]
            with placed(f"field {quote(name)}"):
                data_type = "boolean" if name in truths else declared[name].attrib["dataType"]
                if (text := field.get("missingValueReplacement")) is not None:
                    self.replacements[name] = typed(text, data_type)
                    named[name].append(text)
                self.features[name] = _feature(declared[name], data_type, field, named[name])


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
