"""Models as the plain data of a tree file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from exactree.model.domain import Constraint, Domain, OneHot
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Case, Leaf, Node, Observed, Split, Test
from exactree.polling import polled

FORMAT = "exactree/1"
# The same with more keys. It is written only where one of them is needed.
LATER_FORMAT = "exactree/2"
FORMATS = (FORMAT, LATER_FORMAT)
# How rows are read does not change the function, so `meta` holds it, which any release can skip.
READING = {
    "is_open": ("new_rows", "routed"),
    "absent_is_missing": ("sparse", "absent is missing"),
    "rounds_integers": ("integer_arrays", "as float32"),
}
# The same for single columns, with the words that each entry may say of one.
READING_BY_COLUMN = {"gaps": ("NaN", "None"), "scaled_in": ("float16", "float32", "float64")}
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"?')


def model_to_dict(
    domain: Domain,
    task: str,
    labels: Sequence[Value] | None,
    body: Mapping[str, Any],
    meta: Mapping[str, Any],
) -> dict[str, Any]:
    reading: dict[str, Any] = dict(e for flag, e in READING.items() if getattr(domain, flag))
    reading |= {key: dict(said) for key in READING_BY_COLUMN if (said := getattr(domain, key))}
    return _given(
        format=LATER_FORMAT if _needs_later_keys(domain, body) else FORMAT,
        task=None if task == "classification" else task,
        features=[_feature_to_dict(feature) for feature in domain.features],
        constraints=[constraint_to_dict(rule, domain) for rule in domain.constraints] or None,
        labels=_listed(labels),
        **body,
        rows=None if domain.rows is None else [list(row) for row in domain.rows],
        meta={**meta, **reading, **_given(warnings=_warnings(domain) or None)} or None,
    )


def _needs_later_keys(domain: Domain, body: Mapping[str, Any]) -> bool:
    nodes = (node for tree in body.get("trees", [body]) for node in tree.get("nodes", ()))
    return (
        any(feature.type == "date" or any(feature.reading) for feature in domain.features)
        or not body.keys().isdisjoint(("rules", "link"))
        or any(not node.keys().isdisjoint(("rows", "spread", "weight")) for node in nodes)
    )


def _warnings(domain: Domain) -> list[str]:
    """Those about a column whose values are withheld quote none of them."""
    features = (
        replace(f, doubt=_QUOTED.sub('"…"', f.doubt)) if f.doubt and f.is_withheld else f
        for f in domain.features
    )
    return Domain(tuple(features)).warnings


def nodes_to_list(nodes: Sequence[Node], domain: Domain) -> list[dict[str, Any]]:
    return [_node_to_dict(node, domain) for node in polled(nodes)]


def constraint_to_dict(rule: Constraint, domain: Domain) -> dict[str, Any]:
    if isinstance(rule, OneHot):
        return {rule.kind: list(rule.features)}
    return {"never": [condition_to_dict(*condition, domain) for condition in rule.conditions]}


def condition_to_dict(test: Test, outcome: bool, domain: Domain) -> dict[str, Any]:
    return _test_to_dict(test, domain) | ({} if outcome else {"not": True})


def _feature_to_dict(feature: Feature) -> dict[str, Any]:
    words = list(feature.reading.missing_words) or None
    reading = feature.reading._asdict() | {"missing_words": words}
    return _given(
        name=feature.name,
        type=feature.type,
        values=list(feature.values) or None,
        min=_written(feature, feature.min),
        max=_written(feature, feature.max),
        missing=feature.missing or None,
        unseen_as=feature.unseen_as,
        reading=_given(**reading) or None,
    )


def _written(feature: Feature, bound: float | None) -> float | str | None:
    return None if bound is None else feature.written(bound)


def _test_to_dict(test: Test, domain: Domain) -> dict[str, Any]:
    if test.is_missing:
        return {"feature": test.feature, "is_missing": True}
    feature = domain.by_name[test.feature]
    le, missing_as = _written(feature, test.le), test.missing_as if feature.missing else None
    values = {"in": _listed(test.values)}
    return _given(feature=test.feature, le=le, **values, missing_as=missing_as)


def _node_to_dict(node: Node, domain: Domain) -> dict[str, Any]:
    if isinstance(node, Leaf):
        lists = {"counts": _listed(node.counts), "scores": _listed(node.scores)}
        meta = node.observed and {"observed": _observed_to_dict(node.observed)}
        return _given(**node._asdict() | lists | {"observed": None}, meta=meta)
    if isinstance(node, Split):
        children = {"if_true": node.if_true, "if_false": node.if_false}
        return _test_to_dict(node.test, domain) | children
    return {"feature": node.feature, "cases": [_case_to_dict(case) for case in node.cases]}


def _observed_to_dict(observed: Observed) -> dict[str, Any]:
    """It does not change the function, so a leaf's `meta` holds it, which any release can skip."""
    curve = observed.curve and [list(point) for point in observed.curve]
    effect = observed.effect and observed.effect._asdict()
    return _given(
        **observed._asdict()
        | {"shares": _listed(observed.shares), "curve": curve, "effect": effect}
    )


def _case_to_dict(case: Case) -> dict[str, Any]:
    missing = {"is_missing": True} if case.is_missing else {}
    return {"in": list(case.values), **missing, "child": case.child}


def _listed(values: Sequence[Any] | None) -> list[Any] | None:
    return None if values is None else list(values)


def _given(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value is not None}
