"""The values that a PMML file writes as text."""

import datetime
import re
from xml.etree.ElementTree import Element

from exactree.model.errors import InputError, quote
from exactree.model.feature import Value, day_number

# A float that was cast to a double: the value is rounded, and what it is compared with is not.
WIDENED = "widened float"
_WORD = re.compile(r'"((?:\\"|[^"])*+)"|(\S+)')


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
