"""A model on derived columns, as the same function of the raw ones."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from exactree.formats.importers import parts
from exactree.formats.importers.steps.derived import Derived, as_values
from exactree.formats.importers.steps.rules import Pieces, Rule, Same, codes_for, rules_for
from exactree.formats.shared.forks import MOST_REPEATED
from exactree.model.domain import Condition, Constraint, Domain, Never
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, require_one_type
from exactree.model.forest import Forest, Model, trees_of
from exactree.model.nodes import Leaf, Multiway, Node, Split, Test
from exactree.model.tree import Tree
from exactree.model.views.binary import binary_nodes
from exactree.polling import poll

# What the tests on a path leave of a number: low < x ≤ high, and whether it may be missing.
_Known = Mapping[str, tuple[float, float, bool]]
_Uses = list[tuple[Feature, Derived]]


def folded(
    model: Model,
    columns: Sequence[Derived],
    raw: Sequence[Feature],
    most_repeated: int = MOST_REPEATED,
    dropped: Sequence[Derived] = (),
) -> Model:
    """`columns` has one for each of the model's features. A number among `raw` becomes a category
    if a step takes it for one. What a step would fail on is left out of the domain, also
    in the columns that are `dropped` before the trees."""
    if len(columns) != len(model.domain.features):
        counts = f"{len(columns)} columns, and the trees take {len(model.domain.features)}"
        raise InputError(f"the steps give {counts}")
    uses: dict[str | None, _Uses] = defaultdict(list)
    for inner, column in zip(model.domain.features, columns, strict=True):
        if inner.values:
            column = column.as_categories(v for v in inner.values if v != inner.unseen_as)
        uses[column.source].append((inner, column))
    features, unseen = {}, defaultdict[str | None, _Uses](list)
    for column in dropped:
        unseen[column.source].append((Feature("", "real"), column.is_missing()))
    for feature in raw:
        with placed(f"column {quote(feature.name)}"):
            features[feature.name] = _as_used(feature, uses[feature.name] + unseen[feature.name])
    trees = [_binary(tree) for tree in trees_of(model)]
    tests: dict[str, dict[Test, None]] = defaultdict(dict)
    for test in (node.test for nodes in trees for node in nodes if type(node) is Split):
        tests[test.feature][test] = None
    for condition in (c for rule in model.domain.constraints for c in rule.conditions):
        tests[condition.test.feature][condition.test] = None
    rules: dict[Test, Rule] = {}
    for source, used in uses.items():
        feature = Feature("", "boolean") if source is None else features[source]
        for inner, column in used:
            poll()
            if own := list(tests[inner.name]):
                rules |= zip(own, rules_for(own, inner, column, feature), strict=True)
    domain = Domain(tuple(features.values()), _constraints(model.domain, rules))
    writer = _Writer(rules, most_repeated + sum(map(len, trees)))
    members = [Tree(domain, writer.nodes(nodes), model.task, model.labels) for nodes in trees]
    meta = {**model.meta, **parts.DEPLOYED}
    if isinstance(model, Forest):
        return replace(model, domain=domain, trees=tuple(members), meta=meta)
    return replace(members[0], meta=meta)


def _binary(tree: Tree) -> Sequence[Node]:
    is_binary = Multiway not in set(map(type, tree.nodes))
    return tree.nodes if is_binary else binary_nodes(tree.nodes, tree.domain)


def _as_used(feature: Feature, uses: _Uses) -> Feature:
    listed = list(dict.fromkeys(chain(*{column.listed: None for _, column in uses})))
    is_closed = feature.type == "boolean" or (feature.values and feature.unseen_as is None)
    if not is_closed and any(c.is_looked_up or str in map(type, c.listed) for _, c in uses):
        known = [value for value in feature.values if value != feature.unseen_as]
        listed = list(dict.fromkeys([*known, *listed])) or [""]
        require_one_type(listed, "its categories")
        feature = parts.open_categories(feature.name, listed, feature.missing)
    tried = as_values([*(feature.values or [0]), math.nan])
    is_refused = np.zeros(len(tried), np.bool_)
    for inner, column in uses:
        poll()
        values = column.of(tried)
        if not inner.values and any(isinstance(value, str) for value in values.tolist()):
            raise InputError("its text reaches the trees without an encoder")
        codes = codes_for(inner, values)
        is_refused |= np.isnan(codes) & (not inner.missing) | (codes < 0) & bool(inner.values)
        for refuses in column.refusals:
            is_refused |= refuses(tried)
    feature = replace(feature, missing=feature.missing and not is_refused[-1])
    if not feature.values:
        return feature
    kept = tuple(v for v, refused in zip(feature.values, is_refused, strict=False) if not refused)
    if not kept:
        raise InputError("the steps fail on each of its values")
    unseen_as = feature.unseen_as if feature.unseen_as in kept else None
    if unseen_as is not None and any(c.kind != "levels" and not f.values for f, c in uses):
        raise InputError("it is used both as a number and as a category that may be unseen")
    return replace(feature, values=kept, unseen_as=unseen_as)


def _constraints(inner: Domain, rules: Mapping[Test, Rule]) -> tuple[Constraint, ...]:
    kept: list[Constraint] = []
    for constraint in inner.constraints:
        pairs: list[Any] = [(rules[test], outcome) for test, outcome in constraint.conditions]
        if all(rules[test] == (test, False) for test, _ in constraint.conditions):
            kept.append(constraint)
            continue
        if not isinstance(constraint, Never) or any(type(rule) is Pieces for rule, _ in pairs):
            raise InputError("a constraint on derived columns cannot be stated of the raw ones")
        if all(rule == outcome for rule, outcome in pairs if type(rule) is bool):
            tested = [(rule, outcome) for rule, outcome in pairs if type(rule) is Same]
            kept.append(Never(tuple(Condition(r.test, way != r.is_opposite) for r, way in tested)))
    return tuple(kept)


class _Writer:
    """A test in several pieces repeats its subtrees, less what the path to each rules out."""

    def __init__(self, rules: Mapping[Test, Rule], most_nodes: int) -> None:
        self._rules, self._most_nodes, self._written = rules, most_nodes, 0

    def nodes(self, source: Sequence[Node]) -> tuple[Node, ...]:
        nodes: list[Node] = [Leaf(None)]
        stack: list[tuple[int, int, _Known]] = [(0, 0, {})]
        while stack:
            place, at, known = stack.pop()
            if not place % 1024:
                poll()
            node = source[at]
            if type(node) is not Split:
                nodes[place] = node
                continue
            rule = self._rules[node.test]
            if type(rule) is Same:
                test, ways = rule.test, node.children[:: -1 if rule.is_opposite else 1]
            else:
                step = _next_test(rule, known) if type(rule) is Pieces else rule
                if not isinstance(step, Test):
                    stack.append((place, node.if_true if step else node.if_false, known))
                    continue
                test, ways = step, (at, at)
            nodes[place] = Split(test, len(nodes), len(nodes) + 1)
            stack.append((len(nodes) + 1, ways[1], _knowing(known, test, False)))
            stack.append((len(nodes), ways[0], _knowing(known, test, True)))
            nodes += [node, node]
            if self._written + len(nodes) > self._most_nodes:
                cause = "numbers that stand for a gap, as 0 does in a sparse matrix for XGBoost,"
                raise InputError(f"{cause} repeat subtrees past {self._most_nodes} nodes")
        self._written += len(nodes)
        return tuple(nodes)


def _knowing(known: _Known, test: Test, outcome: bool) -> _Known:
    if test.values is not None:
        return known
    low, high, missing = known.get(test.feature, (-math.inf, math.inf, True))
    if test.is_missing:
        return {**known, test.feature: (high, high, missing) if outcome else (low, high, False)}
    if test.le is None:
        return known
    low, high = (low, min(high, test.le)) if outcome else (max(low, test.le), high)
    return {**known, test.feature: (low, high, missing and test.missing_as == outcome)}


def _next_test(rule: Pieces, known: _Known) -> Test | bool:
    """The outcome, if the path decides it."""
    name = rule.feature.name
    low, high, missing = known.get(name, (-math.inf, math.inf, True))
    missing &= rule.feature.missing
    if low >= high:
        return rule.if_missing
    first, last = bisect_right(rule.ends, low), bisect_left(rule.ends, high)
    goes_alike = rule.outcomes[first] == rule.if_missing
    if first < last:
        return Test(name, le=rule.ends[first], missing_as=missing and goes_alike)
    return Test(name, is_missing=True) if missing and not goes_alike else rule.outcomes[first]
