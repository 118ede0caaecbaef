"""Fitted scikit-learn trees, forests and gradient boosters."""

from functools import partial
from typing import Any

import numpy as np

from exactree.formats.importers import committees, parts
from exactree.formats.shared.floats import float32_at_most
from exactree.formats.shared.forks import Fork, Unfolder, at_most
from exactree.model.domain import Domain
from exactree.model.errors import InputError
from exactree.model.feature import Feature, Value
from exactree.model.forest import Forest, Model
from exactree.model.nodes import Leaf, Node, Split, Test
from exactree.model.probabilities import Link
from exactree.model.table import as_scalar
from exactree.model.tree import Tree
from exactree.polling import polled

_Labels = tuple[Value, ...] | None
# The kinds of split. Before version 1.10 there is only the first.
_BY_THRESHOLD, _BY_BITS = range(2)
_TEST_FIELDS = ("feature", "threshold", "missing_go_to_left")
# This is `Split._make` without its call in Python, which takes most of that one's time.
_NEW_SPLIT = partial(tuple.__new__, Split)


def from_object(estimator: Any) -> Model:
    from sklearn import ensemble, tree
    from sklearn.utils import get_tags

    name = type(estimator).__name__
    if not hasattr(estimator, "n_features_in_"):
        raise InputError(f"the {name} is not fitted")
    if getattr(estimator, "n_outputs_", 1) > 1:
        raise InputError(f"a {name} with several outputs is not supported")
    forests = (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor)
    extra_trees = (ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor)
    boosters = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
    binned = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
    single = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
    bags = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
    known = (*single, *forests, *extra_trees, *boosters, *binned, *bags)
    if not isinstance(estimator, (*known, ensemble.AdaBoostClassifier)):
        cause = "pass a tree, a forest, a gradient booster, bagged trees or an AdaBoostClassifier"
        raise InputError(f"a {name} is not supported; {cause}")
    given = getattr(estimator, "feature_names_in_", None)
    names = parts.feature_names(given, estimator.n_features_in_)
    missing = get_tags(estimator).input_tags.allow_nan
    features = [Feature(name, "real", missing=missing) for name in names]
    labels = tuple(estimator.classes_.tolist()) if hasattr(estimator, "classes_") else None
    for at, values in categories_of(estimator).items():
        features[at] = parts.open_categories(names[at], list(map(as_scalar, values)))
    if isinstance(estimator, single):
        nodes = _nodes(estimator.tree_, _Tests(features), _leaves(estimator.tree_, labels))
        task: Any = "regression" if labels is None else "classification"
        return Tree(Domain(tuple(features)), nodes, task, labels, dict(parts.TRAINED))
    if isinstance(estimator, bags):
        return committees.bagged(estimator, features, labels, from_object)
    if isinstance(estimator, ensemble.AdaBoostClassifier):
        return committees.boosted(estimator, features, labels or (), from_object)
    if isinstance(estimator, boosters):
        return _boosted(estimator, features, labels)
    if isinstance(estimator, binned):
        return _boosted_on_bins(estimator, features, labels)
    members = [member.tree_ for member in estimator.estimators_]
    tests = _Tests(features)
    trees = [_nodes(member, tests, _leaves(member, labels)) for member in members]
    return parts.forest(features, trees, labels, "mean")


def categories_of(estimator: Any) -> dict[int, list[Any]]:
    """By position, the categories of each categorical feature, as the estimator holds them."""
    if getattr(estimator, "is_categorical_", None) is None:
        return {}
    steps = estimator._preprocessor.named_transformers_.values()
    [known] = [step.categories_ for step in steps if hasattr(step, "categories_")]
    pairs = zip(np.flatnonzero(estimator.is_categorical_).tolist(), known, strict=True)
    return {at: [v for v in values.tolist() if v is not None and v == v] for at, values in pairs}


def _by_bits(feature: Feature, words: Any, missing_left: bool, left: int, right: int) -> Fork:
    """The categories of a bit set go left. An unseen one goes the way of a missing one."""
    listed = [
        value
        for code, value in enumerate(feature.values)
        if (missing_left if value == feature.unseen_as else words[code // 32] >> code % 32 & 1)
    ]
    return parts.among(feature, listed, missing_left, left, right)


def _leaves(arrays: Any, labels: _Labels) -> list[Leaf]:
    values = arrays.value[:, 0]
    if labels is None:
        return [Leaf(value) for value in values[:, 0].tolist()]
    # Deep trees have many leaves and few kinds of them.
    is_leaf = arrays.children_left < 0
    rows = list(zip(*values[is_leaf].T.tolist(), strict=True))
    kinds = {row: Leaf(labels[row.index(max(row))], None, row) for row in set(rows)}
    leaves = np.fromiter(map(kinds.__getitem__, rows), object, len(rows))
    return leaves[(is_leaf.cumsum() - 1).clip(0)].tolist()


class _Tests(dict[tuple[int, float, int], Test]):
    """By `_TEST_FIELDS`, made when first asked for. A forest's trees share most of them."""

    def __init__(self, features: list[Feature]) -> None:
        self.features = features

    def __missing__(self, key: tuple[int, float, int]) -> Test:
        feature = self.features[key[0]]
        missing_as = feature.missing and key[2] > 0
        self[key] = test = Test(feature.name, float32_at_most(key[1]), None, False, missing_as)
        return test


def _nodes(arrays: Any, tests: _Tests, leaves: list[Leaf]) -> tuple[Node, ...]:
    """The nodes keep their numbers."""
    nodes: list[Node] = list(leaves)
    kinds = getattr(arrays, "split_kind", np.full(len(nodes), _BY_THRESHOLD))
    records = arrays.__getstate__()["nodes"]
    is_split = arrays.children_left >= 0
    is_plain = is_split & (kinds == _BY_THRESHOLD) & (np.abs(arrays.threshold) < 1e38)
    plain = records[is_plain]
    keys = zip(*(plain[key].tolist() for key in _TEST_FIELDS), strict=True)
    ways = (plain[key].tolist() for key in ("left_child", "right_child"))
    splits = map(_NEW_SPLIT, zip(map(tests.__getitem__, keys), *ways, strict=True))
    for at, split in polled(zip(np.flatnonzero(is_plain).tolist(), splits, strict=True)):
        nodes[at] = split
    for at in np.flatnonzero(is_split & ~is_plain).tolist():
        feature = tests.features[arrays.feature[at]]
        missing_left = feature.missing and bool(arrays.missing_go_to_left[at])
        children = int(arrays.children_left[at]), int(arrays.children_right[at])
        fork: Any
        if kinds[at] == _BY_THRESHOLD:
            boundary = float32_at_most(float(arrays.threshold[at]))
            fork = at_most(feature.name, boundary, missing_left, *children)
        elif kinds[at] == _BY_BITS:
            fork = _by_bits(feature, records[at]["left_cat_bitset"], missing_left, *children)
        else:
            raise InputError("random splits of categories, as in extra trees, are not supported")
        nodes[at] = Split(*fork)
    return tuple(nodes)


def _boosted(estimator: Any, features: list[Feature], labels: _Labels) -> Forest:
    if estimator.init not in (None, "zero"):
        raise InputError("a gradient booster with an init estimator is not supported")
    base = estimator._raw_predict_init(np.zeros((1, len(features)), np.float32))[0].tolist()
    margins = parts.Margins(labels, len(base))
    trees, tests = [margins.start(base)], _Tests(features)
    for stage in estimator.estimators_:
        for margin, member in enumerate(stage):
            scores = (estimator.learning_rate * member.tree_.value[:, 0, 0]).tolist()
            trees.append(_nodes(member.tree_, tests, [margins.leaf(margin, s) for s in scores]))
    if labels is not None and len(base) == 1:  # a margin of 0 is the second label's
        labels, trees = labels[::-1], [tuple(map(_mirrored, nodes)) for nodes in trees]
    link = Link("softmax", 2.0) if estimator.loss == "exponential" else None
    return parts.forest(features, trees, labels, link=link)


def _mirrored(node: Node) -> Node:
    return Leaf(None, scores=node.scores[::-1]) if isinstance(node, Leaf) and node.scores else node


def _boosted_on_bins(estimator: Any, features: list[Feature], labels: _Labels) -> Forest:
    links, kind = (
        {"IdentityLink": None, "LogLink": Link("exp")},
        type(estimator._loss.link).__name__,
    )
    if labels is None and kind not in links:
        raise InputError(f"the loss {estimator.loss} is not supported")
    order = list(range(len(features)))
    if estimator.is_categorical_ is not None:  # its trees see the categorical columns first
        order.sort(key=lambda at: not estimator.is_categorical_[at])
    base = estimator._baseline_prediction.ravel().tolist()
    margins = parts.Margins(labels, len(base))

    def step_at(predictor: Any, margin: int, at: int) -> Leaf | Fork:
        node = predictor.nodes[at]
        if node["is_leaf"]:
            return margins.leaf(margin, float(node["value"]))
        feature = features[order[node["feature_idx"]]]
        ways = bool(node["missing_go_to_left"]), int(node["left"]), int(node["right"])
        if not node["is_categorical"]:
            return at_most(feature.name, float(node["num_threshold"]), *ways)
        return _by_bits(feature, predictor.raw_left_cat_bitsets[node["bitset_idx"]], *ways)

    trees = [
        Unfolder().nodes(partial(step_at, predictor, margin))
        for stage in estimator._predictors
        for margin, predictor in enumerate(stage)
    ]
    return parts.forest(features, [margins.start(base), *trees], labels, link=links.get(kind))
