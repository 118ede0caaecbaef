"""The parts of a tree file that describe the domain: features, tests, constraints and rows."""

import contextlib
import datetime
from dataclasses import replace
from typing import Any, get_args

from exactree.formats import expect
from exactree.model.columns.reading import Order, Reading, Unit
from exactree.model.dataset import Dataset
from exactree.model.domain import Condition, Constraint, Domain, Never, OneHot
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, FeatureType, Value, day_number, json_type
from exactree.model.nodes import Test
from exactree.model.table import from_rows
from exactree.polling import polled

TEST_KEYS = ("le", "in", "is_missing", "missing_as")
_KEYS_OF_TYPE = {
    "boolean": (),
    "categorical": ("values", "unseen_as"),
    "integer": ("min", "max", "reading"),
    "real": ("min", "max", "reading"),
    "date": ("min", "max", "reading"),
}


def read_domain(document: dict[str, Any]) -> Domain:
    features: dict[str, Feature] = {}
    listed = expect.items(document["features"], "features", may_be_empty=True)
    for at, raw in enumerate(polled(listed)):
        feature = _read_feature(raw, f"features[{at}]")
        if features.setdefault(feature.name, feature) is not feature:
            raise InputError(f"the name {quote(feature.name)} is taken", f"features[{at}]")
    domain = Domain(tuple(features.values()))
    domain = replace(domain, constraints=read_constraints(document.get("constraints", []), domain))
    if "rows" not in document:
        return domain
    with placed("rows"):
        table = from_rows(expect.items(document["rows"], ""), list(features))
        return domain.with_rows(Dataset.within(domain, table, features).columns)


def read_constraints(raw: Any, domain: Domain) -> tuple[Constraint, ...]:
    listed = expect.items(raw, "constraints", may_be_empty=True)
    return tuple(
        _read_constraint(c, domain, f"constraints[{at}]") for at, c in enumerate(polled(listed))
    )


def named_as_booleans(raw: Any) -> set[str]:
    """The features that constraints treat as booleans. What is malformed is refused later."""
    names = []
    for rule in raw or ():
        for kind, body in rule.items():
            for entry in body if isinstance(body, list | tuple) else ():
                if kind != "never":
                    names.append(entry)
                elif isinstance(entry, dict) and entry.keys().isdisjoint(
                    ("le", "in", "is_missing")
                ):
                    names.append(entry.get("feature"))
    return {name for name in names if isinstance(name, str)}


def named_feature(raw: Any, domain: Domain, place: str) -> Feature:
    feature = domain.by_name.get(raw) if isinstance(raw, str) else None
    if feature is None:
        raise InputError(f"no feature is named {quote(raw)}", place)
    return feature


def read_test(raw: dict[str, Any], domain: Domain, place: str) -> Test:
    feature = named_feature(raw["feature"], domain, place)
    if "is_missing" in raw:
        if raw["is_missing"] is not True or any(key in raw for key in ("le", "in", "missing_as")):
            raise InputError('"is_missing" is true and stands alone in its test', place)
        return Test(feature.name, is_missing=True)
    wanted = "le" if feature.is_numeric else "in" if feature.type == "categorical" else None
    for key in ("le", "in"):
        if (key in raw) != (key == wanted):
            verb = "needs" if key == wanted else "cannot have"
            subject = f"a test of the {feature.type} feature {quote(feature.name)}"
            raise InputError(f'{subject} {verb} "{key}"', place)
    if feature.missing and "missing_as" not in raw:
        cause = f'{quote(feature.name)} may be missing, so its test needs "missing_as"'
        raise InputError(cause, place)
    return Test(
        feature.name,
        le=_read_bound(raw["le"], feature.type, f"{place}.le") if wanted == "le" else None,
        values=read_values(raw["in"], feature, f"{place}.in") if wanted == "in" else None,
        missing_as=expect.flag(raw.get("missing_as", False), f"{place}.missing_as")
        and feature.missing,
    )


def read_values(raw: Any, feature: Feature, place: str) -> tuple[Value, ...]:
    values = expect.distinct_scalars(raw, place, may_be_empty=True)
    for value in values:
        if value not in feature.codes or json_type(value) != json_type(feature.values[0]):
            raise InputError(f"{quote(value)} is not a value of {quote(feature.name)}", place)
    return values


def _read_bound(raw: Any, kind: FeatureType, place: str) -> float:
    if kind != "date":
        return expect.number(raw, place)
    with contextlib.suppress(TypeError, ValueError):
        if (day := datetime.date.fromisoformat(raw)).isoformat() == raw:
            return day_number(day)
    raise InputError(f'expected a date such as "2024-01-31", not {quote(raw)}', place)


def _read_feature(raw: Any, place: str) -> Feature:
    optional = ("values", "min", "max", "missing", "unseen_as", "reading")
    expect.entries(raw, place, ("name", "type"), optional)
    kind = expect.choice(raw["type"], f"{place}.type", get_args(FeatureType))
    expect.entries(raw, place, ("name", "type"), (*_KEYS_OF_TYPE[kind], "missing"))
    categorical = kind == "categorical"
    feature = Feature(
        expect.text(raw["name"], f"{place}.name"),
        kind,
        expect.distinct_scalars(raw.get("values", []), f"{place}.values") if categorical else (),
        _read_bound(raw["min"], kind, f"{place}.min") if "min" in raw else None,
        _read_bound(raw["max"], kind, f"{place}.max") if "max" in raw else None,
        expect.flag(raw.get("missing", False), f"{place}.missing"),
    )
    if "reading" in raw:
        feature = replace(feature, reading=_read_reading(raw["reading"], kind, f"{place}.reading"))
    if "unseen_as" in raw:
        [stand_in] = read_values([raw["unseen_as"]], feature, f"{place}.unseen_as")
        feature = replace(feature, unseen_as=stand_in)
    if feature.span[0] > feature.span[1]:
        raise InputError("the domain is empty: no value lies between min and max", place)
    return feature


def _read_reading(raw: Any, kind: FeatureType, place: str) -> Reading:
    expect.entries(raw, place, (), Reading._fields[1:] if kind == "date" else Reading._fields)
    unit, order = (
        expect.choice(raw[key], f"{place}.{key}", get_args(choices)) if key in raw else None
        for key, choices in (("unit", Unit), ("order", Order))
    )
    year = raw.get("first_year")
    if year is not None and not (type(year) is int and 1000 <= year <= 9900):
        raise InputError(f"expected a year, not {quote(year)}", f"{place}.first_year")
    place = f"{place}.missing_words"
    words = expect.items(raw.get("missing_words", []), place, may_be_empty=True)
    return Reading(unit, order, year, tuple(expect.text(word, place) for word in words))


def _read_constraint(raw: Any, domain: Domain, place: str) -> Constraint:
    kinds = ("exactly_one", "at_most_one", "never")
    if len(expect.entries(raw, place, (), kinds)) != 1:
        raise InputError(f"a constraint has exactly one of the keys {', '.join(kinds)}", place)
    [(kind, body)] = raw.items()
    place = f"{place}.{kind}"
    if kind == "never":
        listed = enumerate(expect.items(body, place))
        return Never(tuple(read_condition(test, domain, f"{place}[{at}]") for at, test in listed))
    group = [named_feature(name, domain, place) for name in expect.distinct_scalars(body, place)]
    for feature in group:
        if feature.type != "boolean":
            raise InputError(f"{quote(feature.name)} is not a boolean feature", place)
    return OneHot(kind, tuple(feature.name for feature in group))


def read_condition(raw: Any, domain: Domain, place: str) -> Condition:
    expect.entries(raw, place, ("feature",), (*TEST_KEYS, "not"))
    negated = expect.flag(raw.get("not", False), f"{place}.not")
    return Condition(read_test(raw, domain, place), not negated)
