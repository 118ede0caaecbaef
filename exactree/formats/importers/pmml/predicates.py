"""PMML's predicates, evaluated on a whole region of the domain at once."""

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element

import numpy as np

from exactree.formats.importers.extents import Extent, Extents
from exactree.formats.importers.pmml.fields import Fields
from exactree.formats.importers.pmml.values import WIDENED, literals, typed
from exactree.formats.shared.floats import as_float32, float32_at_most, float32_below
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Test

DEEPEST_PREDICATE = 20


class Undecided(Exception):
    """The predicate differs within the region, which has to be cut by this test."""

    def __init__(self, test: Test) -> None:
        self.test = test


class Predicates:
    def __init__(self, fields: Fields, features: Mapping[str, Feature]) -> None:
        self._fields = fields
        self._features = features
        self._literals: dict[Element, list[Value]] = {}  # a predicate is asked in many regions

    def extent(self, region: Extents, name: str) -> Extent:
        return region[name] if name in region else Extent.of(self._features[name])

    def narrowed(self, region: Extents, test: Test, outcome: bool) -> Extents:
        return {**region, test.feature: self.extent(region, test.feature).where(test, outcome)}

    def truth(self, predicate: Element, region: Extents, depth: int = 0) -> bool | None:
        """None is PMML's UNKNOWN."""
        if predicate.tag in ("True", "False"):
            return predicate.tag == "True"
        if predicate.tag != "CompoundPredicate":
            return self._simple(predicate, region)
        if depth > DEEPEST_PREDICATE:
            raise InputError(f"a predicate is nested more than {DEEPEST_PREDICATE} deep")
        operator = predicate.attrib["booleanOperator"]
        ends_on: dict[str, list[bool | None]] = {
            "and": [False],
            "or": [True],
            "xor": [None],
            "surrogate": [False, True],
        }
        truths = []
        for part in (part for part in predicate if part.tag != "Extension"):
            truths.append(self.truth(part, region, depth + 1))
            if truths[-1] in ends_on[operator]:
                return truths[-1]
        if None in truths:
            return None
        return sum(map(bool, truths)) % 2 == 1 if operator == "xor" else operator == "and"

    def _simple(self, predicate: Element, region: Extents) -> bool | None:
        name, data_type = self._fields.source[predicate.attrib["field"]]
        feature, extent = self._features[name], self.extent(region, name)
        operator = predicate.get("operator") or predicate.attrib["booleanOperator"]
        stand_in = self._fields.replacements.get(name)
        is_unknown = extent.missing and stand_in is None
        if is_unknown and extent.has_a_value:
            raise Undecided(Test(name, is_missing=True))
        if operator in ("isMissing", "isNotMissing"):
            return is_unknown == (operator == "isMissing")
        if is_unknown:
            return None

        def holds(test: Test) -> bool:
            if extent.missing and stand_in is not None:
                code = feature.codes.get(stand_in, -1) if feature.values else float(stand_in)
                test = test._replace(missing_as=bool(test.holds(feature, np.array([code]))[0]))
            can_hold, can_fail = (not extent.where(test, way).is_empty for way in (True, False))
            if can_hold and can_fail:
                raise Undecided(test)
            return can_hold

        def up_to(value: float, inclusive: bool) -> bool:
            boundary = _boundary(value, inclusive, data_type)
            if feature.type == "boolean":  # R compares a logical column as 0 and 1
                return boundary >= 1 or (boundary >= 0 and not holds(Test(name)))
            is_whole = feature.is_whole and math.isfinite(boundary)
            boundary = math.floor(boundary) if is_whole else boundary
            if not extent.missing and not extent.low < boundary < extent.high:
                return boundary >= extent.high
            return holds(Test(name, le=boundary))

        is_equality = operator in ("equal", "notEqual", "isIn", "isNotIn")
        literal_type = "double" if data_type == "boolean" and not is_equality else data_type
        if predicate not in self._literals:
            self._literals[predicate] = [typed(text, literal_type) for text in literals(predicate)]
        values = self._literals[predicate]
        if is_equality:
            if feature.is_numeric:
                found = any(up_to(float(v), True) and not up_to(float(v), False) for v in values)
            elif feature.type == "boolean":
                found = holds(Test(name)) in values
            else:
                found = holds(Test(name, values=_categories_among(feature, values, data_type)))
            return found == (operator in ("equal", "isIn"))
        if feature.values:
            raise InputError(f"{quote(operator)} on the category {quote(name)} is not supported")
        if operator in ("lessOrEqual", "lessThan"):
            return up_to(float(values[0]), operator == "lessOrEqual")
        return not up_to(float(values[0]), {"greaterThan": True, "greaterOrEqual": False}[operator])


def _categories_among(feature: Feature, values: list[Value], data_type: str) -> tuple[Value, ...]:
    if data_type not in ("float", WIDENED):
        return tuple(value for value in feature.values if value in values)
    wanted = {as_float32(float(value)) if data_type == "float" else value for value in values}
    return tuple(value for value in feature.values if as_float32(float(value)) in wanted)


def _boundary(value: float, inclusive: bool, data_type: str) -> float:
    """The largest number that is below a value, or at most that value."""
    if math.isnan(value):
        raise InputError("a threshold is not a number")
    if math.isinf(value):
        return value
    if data_type in ("float", WIDENED):
        literal = as_float32(value) if data_type == "float" else value
        return (float32_at_most if inclusive else float32_below)(literal)
    if data_type == "integer":
        return math.floor(value) if inclusive else math.ceil(value) - 1
    return value if inclusive else math.nextafter(value, -math.inf)
