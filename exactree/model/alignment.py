"""The same function on features that are declared otherwise."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from exactree.model.columns.spellings import paired
from exactree.model.domain import Condition, Constraint, Never
from exactree.model.feature import Feature
from exactree.model.forest import Forest, Model, on_domain, trees_of
from exactree.model.nodes import Multiway, Node, Split


def aligned(a: Model, b: Model) -> tuple[Model, Model]:
    """The same two functions, with the features of `b` under the names that `a` gives them.

    Names are paired as `predict` pairs them with columns. It is LightGBM that rewrites names, and
    it allows a gap in every feature, so a paired feature has gaps only if both models allow them.
    """
    ours, theirs = a.domain.by_name, b.domain.by_name
    names = paired((n for n in theirs if n not in ours), (n for n in ours if n not in theirs))
    b = renamed(b, names) if names else b
    return _like(a, b, set(names.values())), _like(b, a, set(names.values()))


def with_booleans(model: Model, names: Collection[str]) -> Model:
    """Libraries hold a one-hot column as a number. These become booleans, where each of their
    thresholds parts 0 from 1."""
    domain = model.domain
    numbers = (f for f in domain.features if f.type in ("real", "integer") and f.name in names)
    chosen = {f.name for f in numbers if f.span[0] <= 0 and f.span[1] >= 1} - domain.constrained
    if not chosen:
        return model
    tests = (n.test for tree in trees_of(model) for n in tree.nodes if isinstance(n, Split))
    chosen -= {test.feature for test in tests if test.le is not None and not 0 <= test.le < 1}

    def node(old: Node) -> Node:
        if not isinstance(old, Split) or old.feature not in chosen or old.test.le is None:
            return old
        missing_as = domain.by_name[old.feature].missing and not old.test.missing_as
        return Split(old.test._replace(le=None, missing_as=missing_as), old.if_false, old.if_true)

    features = tuple(
        Feature(f.name, "boolean", missing=f.missing) if f.name in chosen else f
        for f in domain.features
    )
    return on_domain(_with_nodes(model, node), replace(domain, features=features))


def _like(model: Model, other: Model, paired_names: set[str]) -> Model:
    def matched(feature: Feature) -> Feature:
        twin = other.domain.by_name.get(feature.name, feature)
        if feature.is_withheld and feature.name not in model.tested | model.domain.constrained:
            return replace(twin, missing=twin.missing or (twin.is_withheld and feature.missing))
        if feature.name in paired_names and model.domain.rows is None:
            return replace(feature, missing=feature.missing and twin.missing)
        return feature

    features = tuple(map(matched, model.domain.features))
    return on_domain(model, replace(model.domain, features=features))


def renamed(model: Model, names: Mapping[str, str]) -> Model:
    def name(old: str) -> str:
        return names.get(old, old)

    def node(old: Node) -> Node:
        if isinstance(old, Split):
            return old._replace(test=old.test._replace(feature=name(old.feature)))
        return old._replace(feature=name(old.feature)) if isinstance(old, Multiway) else old

    def rule(old: Constraint) -> Constraint:
        if not isinstance(old, Never):
            return old._replace(features=tuple(map(name, old.features)))
        tests = (Condition(t._replace(feature=name(t.feature)), way) for t, way in old.conditions)
        return Never(tuple(tests))

    features = tuple(replace(f, name=name(f.name)) for f in model.domain.features)
    rules = tuple(map(rule, model.domain.constraints))
    return on_domain(
        _with_nodes(model, node), replace(model.domain, features=features, constraints=rules)
    )


def _with_nodes(model: Model, changed: Callable[[Node], Node]) -> Model:
    if isinstance(model, Forest):
        trees = tuple(replace(tree, nodes=tuple(map(changed, tree.nodes))) for tree in model.trees)
        return replace(model, trees=trees)
    return replace(model, nodes=tuple(map(changed, model.nodes)))
