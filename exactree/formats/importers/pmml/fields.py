"""The XML of a PMML file, and the fields that its tree model reads."""

import io
import re
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from exactree.formats.importers import parts
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value

DEEPEST = 1000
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
    if data_type not in ("integer", "float", "double"):
        raise InputError(f"the dataType {quote(data_type)} is not supported")
    return int(text) if data_type == "integer" and text.lstrip("-").isdigit() else float(text)


def literals(predicate: Element) -> list[str]:
    """The values that a simple predicate or a set predicate names."""
    if (array := predicate.find("Array")) is None:
        return [predicate.attrib["value"]] if "value" in predicate.attrib else []
    return [bare or quoted.replace('\\"', '"') for quoted, bare in _WORD.findall(array.text or "")]


class Fields:
    """`source` maps each field that a predicate may name to an input and its dataType."""

    def __init__(self, root: Element, model: Element) -> None:
        declared = {f.attrib["name"]: f for f in root.iterfind("DataDictionary/DataField")}
        self.target: Element | None = None
        self.source: dict[str, tuple[str, str]] = {}
        self.features: dict[str, Feature] = {}
        inputs = []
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
                if was == now or {was, now} == {"float", "double"}:
                    self.source[derived.attrib["name"]] = name, now if was == "double" else was
        named: dict[str, list[str]] = {name: [] for name in self.source}
        for predicate in model.iter():
            if predicate.tag in ("SimplePredicate", "SimpleSetPredicate"):
                if (name := predicate.attrib["field"]) not in self.source:
                    raise InputError(f"{quote(name)} is no input; derived fields are not supported")
                named[self.source[name][0]] += literals(predicate)
        for field in inputs:
            name = field.attrib["name"]
            with placed(f"field {quote(name)}"):
                self.features[name] = _feature(declared[name], field, named[name])


def valid_values(field: Element) -> list[Value]:
    listed = (v for v in field.iterfind("Value") if v.get("property", "valid") == "valid")
    return [typed(value.attrib["value"], field.attrib["dataType"]) for value in listed]


def _feature(declared: Element, use: Element, named: list[str]) -> Feature:
    name, data_type = declared.attrib["name"], declared.attrib["dataType"]
    invalid = use.get("invalidValueTreatment", "returnInvalid")
    if use.get("outliers", "asIs") != "asIs":
        raise InputError("the treatment of outliers is not supported")
    if any(value.get("property", "valid") != "valid" for value in declared.iterfind("Value")):
        raise InputError("values that are declared missing or invalid are not supported")
    # Where a missing value is replaced or is an error, the feature does not allow one.
    missing = "missingValueReplacement" not in use.attrib
    missing &= use.get("missingValueTreatment") != "returnInvalid"
    if data_type == "boolean":
        return Feature(name, "boolean", missing=missing)
    if data_type == "string" or use.get("optype", declared.get("optype")) != "continuous":
        values = valid_values(declared)
        if values and invalid != "asIs":
            return Feature(name, "categorical", tuple(values), missing=missing)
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
