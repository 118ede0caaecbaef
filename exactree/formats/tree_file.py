"""The tree file: a JSON document that holds one tree or a forest."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from exactree.formats import expect
from exactree.formats.domain_file import (
    TEST_KEYS,
    named_feature,
    read_domain,
    read_test,
    read_values,
)
from exactree.formats.fit_records import read_observed, require_purpose
from exactree.model.document import FORMAT, FORMATS, READING, READING_BY_COLUMN
from exactree.model.domain import Domain
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value, json_type, require_one_type
from exactree.model.forest import Combine, Forest, Model, Precision
from exactree.model.nodes import Case, Leaf, Multiway, Node, Split
from exactree.model.probabilities import Link, LinkKind
from exactree.model.tree import Task, Tree
from exactree.model.views import purpose
from exactree.polling import polled

_COMMON_KEYS = ("task", "labels", "constraints", "rows", "meta")


def from_dict(document: Any) -> Model:
    if isinstance(document, dict) and document.get("format", FORMAT) not in FORMATS:
        cause = f"this release reads {' and '.join(FORMATS)}, not {quote(document['format'])}"
        raise InputError(cause, "format")
    is_forest = isinstance(document, dict) and "trees" in document
    body = ("trees", "combine") if is_forest else ("nodes",)
    optional = (*_COMMON_KEYS, "precision", "link") if is_forest else (*_COMMON_KEYS, "rules")
    expect.entries(document, "", ("format", "features", *body), optional)
    domain = read_domain(document)
    task = expect.choice(document.get("task", "classification"), "task", get_args(Task))
    labels = expect.distinct_scalars(document["labels"], "labels") if "labels" in document else None
    if task == "regression" and labels is not None:
        raise InputError("a regression model has no labels", "labels")
    meta = _read_object(document.get("meta", {}), "meta")
    require_purpose(meta.get(purpose.KEY), f"meta.{purpose.KEY}")
    for flag, (key, word) in READING.items():
        if meta.get(key) == word:
            del meta[key]
            changes: dict[str, Any] = {flag: True}
            domain = replace(domain, **changes)
    for key, words in READING_BY_COLUMN.items():
        if (
            isinstance(said := meta.get(key), dict)
            and said
            and all(w in words for w in said.values())
        ):
            changes = {key: tuple(meta.pop(key).items())}
            domain = replace(domain, **changes)
    if not is_forest:
        nodes = _NodeReader(domain, task, labels).read(document["nodes"], "nodes")
        rules = _read_object(document["rules"], "rules") if "rules" in document else None
        return Tree(domain, nodes, task, labels, meta, rules)

    combine = expect.choice(document["combine"], "combine", get_args(Combine))
    if task == "classification" and labels is None:
        raise InputError('a forest needs "labels", whose order breaks ties')
    if task == "regression" and combine == "vote":
        raise InputError("a regression forest combines by sum or mean", "combine")
    precision = expect.choice(
        document.get("precision", "float64"), "precision", get_args(Precision)
    )
    reader = _NodeReader(domain, task, labels, task == "classification" and combine != "vote")
    trees = []
    for at, raw in enumerate(expect.items(document["trees"], "trees")):
        member = expect.entries(raw, f"trees[{at}]", ("nodes",), ("meta",))
        trees.append(Tree(domain, reader.read(member["nodes"], f"trees[{at}].nodes"), task, labels))
    forest = Forest(
        domain, tuple(trees), combine, task, labels, precision, meta, _read_link(document, task)
    )
    with np.errstate(over="ignore"):
        if not np.isfinite(sum(np.abs(table).max() for table in forest.scores)):
            raise InputError(f"the scores can add up to more than {precision} holds", "trees")
    return forest


def _read_link(document: dict[str, Any], task: Task) -> Link | None:
    if "link" not in document:
        return None
    raw = expect.entries(document["link"], "link", ("kind",), ("scale",))
    for_labels = [kind for kind in get_args(LinkKind) if kind != "exp"]
    expect.choice(
        raw["kind"], "link.kind", ["logistic", "exp"] if task == "regression" else for_labels
    )
    if (link := Link.read({"scale": 1.0} | raw)) is None:
        raise InputError("expected a positive number", "link.scale")
    return link


def _read_object(raw: Any, place: str) -> dict[str, Any]:
    """A private copy, known to be JSON that can be written again."""
    if not isinstance(raw, dict):
        raise InputError(f"expected an object, not {quote(raw)}", place)
    try:
        return json.loads(json.dumps(raw, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError):
        raise InputError("holds a value that JSON cannot", place) from None


@dataclass
class _NodeReader:
    domain: Domain
    task: Task
    labels: tuple[Value, ...] | None
    leaves_need_scores: bool = False

    def read(self, raw: Any, place: str) -> tuple[Node, ...]:
        listed = enumerate(polled(expect.items(raw, place)))
        nodes = tuple(self._node(node, f"{place}[{at}]") for at, node in listed)
        _require_tree_shape(nodes, place)
        labels = (n.label for n in nodes if isinstance(n, Leaf) and n.label is not None)
        require_one_type(labels, "the labels", place)
        return nodes

    def _node(self, raw: Any, place: str) -> Node:
        if not isinstance(raw, dict) or not raw.keys() & {"feature", "if_true", "cases"}:
            return self._leaf(raw, place)
        if "cases" in raw:
            return self._multiway(raw, place)
        expect.entries(raw, place, ("feature", "if_true", "if_false"), (*TEST_KEYS, "meta"))
        return Split(read_test(raw, self.domain, place), raw["if_true"], raw["if_false"])

    def _leaf(self, raw: Any, place: str) -> Leaf:
        required = "scores" if self.leaves_need_scores else "label"
        optional = [key for key in ("label", "counts", "scores", "meta") if key != required]
        about_rows = ("rows", "spread", "weight") if self.task == "regression" else ()
        expect.entries(raw, place, (required,), (*optional, *about_rows))
        label: Value | None = None
        if "label" in raw:
            read = expect.number if self.task == "regression" else expect.scalar
            label = read(raw["label"], f"{place}.label")
            if self.labels and (
                label not in self.labels or json_type(label) != json_type(self.labels[0])
            ):
                raise InputError(f'{quote(label)} is not among "labels"', f"{place}.label")
        counts, scores = (self._per_label(raw, key, place) for key in ("counts", "scores"))
        if counts and min(counts) < 0:
            raise InputError("a count cannot be negative", f"{place}.counts")
        amounts: dict[str, Any] = {key: raw[key] for key in about_rows if key in raw}
        for key, amount in amounts.items():
            if expect.number(amount, f"{place}.{key}") < 0 or (key == "rows" and amount % 1):
                kind = "a whole number" if key == "rows" else "a number"
                raise InputError(f"expected {kind} that is not negative", f"{place}.{key}")
        observed = None
        if isinstance(meta := raw.get("meta"), dict) and isinstance(meta.get("observed"), dict):
            observed = read_observed(meta["observed"], f"{place}.meta.observed", len(counts or ()))
        return Leaf(label, counts, scores, **amounts, observed=observed)

    def _per_label(self, leaf: dict[str, Any], key: str, place: str) -> tuple[float, ...] | None:
        if key not in leaf:
            return None
        place = f"{place}.{key}"
        numbers = tuple(expect.number(raw, place) for raw in expect.items(leaf[key], place))
        if self.labels is not None and len(numbers) != len(self.labels):
            raise InputError(f"has {len(numbers)} numbers for {len(self.labels)} labels", place)
        return numbers

    def _multiway(self, raw: dict[str, Any], place: str) -> Multiway:
        expect.entries(raw, place, ("feature", "cases"), ("meta",))
        feature = named_feature(raw["feature"], self.domain, place)
        if feature.type != "categorical":
            raise InputError(f"{quote(feature.name)} is not a categorical feature", place)
        cases = []
        for at, case in enumerate(expect.items(raw["cases"], f"{place}.cases")):
            inner = f"{place}.cases[{at}]"
            expect.entries(case, inner, ("child",), ("in", "is_missing"))
            values = read_values(case.get("in", []), feature, f"{inner}.in")
            is_missing = expect.flag(case.get("is_missing", False), f"{inner}.is_missing")
            cases.append(Case(values, case["child"], is_missing))
        held: set[Value | None] = set()
        for case in cases:
            for value in (*case.values, *[None] * case.is_missing):
                if value in held:
                    raise InputError(f"{quote(value)} is in two cases", place)
                held.add(value)
        for value in (*feature.values, *[None] * feature.missing):
            if value not in held:
                what = 'a missing value ("is_missing": true)' if value is None else quote(value)
                raise InputError(f"no case takes {what}", place)
        return Multiway(feature.name, tuple(cases))


def _require_tree_shape(nodes: Sequence[Node], place: str) -> None:
    reached = [False] * len(nodes)
    reached[0] = True
    stack = [0]
    while stack:
        at = stack.pop()
        for child in nodes[at].children:
            if type(child) is not int or not 0 <= child < len(nodes):
                cause = f"a child is a position from 1 to {len(nodes) - 1}, not {quote(child)}"
                raise InputError(cause, f"{place}[{at}]")
            if reached[child]:
                fault = "is the root" if child == 0 else "already has a parent"
                raise InputError(f"its child, node {child}, {fault}", f"{place}[{at}]")
            reached[child] = True
            stack.append(child)
    if not all(reached):
        raise InputError("no path from the root leads here", f"{place}[{reached.index(False)}]")
