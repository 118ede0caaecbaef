"""A fitted scikit-learn tree, which takes numbers and rounds them to float32."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactree.formats import extras
from exactree.formats.floats import as_float32, float32_at_most
from exactree.formats.forks import Fork, Step, Unfolder
from exactree.model.binary import binary_nodes
from exactree.model.errors import quote
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Leaf, Split, Test, preorder, probabilities
from exactree.model.tree import Tree


def build(tree: Tree) -> Any:
    extras.require("sklearn")
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, _tree

    source, features = binary_nodes(tree.nodes, tree.domain), tree.domain.by_name
    rounded: dict[str, None] = {}

    def step_at(at: int) -> Leaf | Fork:
        node = source[at]
        if isinstance(node, Leaf):
            return node
        if node.test.le is not None and not _survives_rounding(
            node.test.le, features[node.feature]
        ):
            rounded[node.feature] = None
        return _by_thresholds(node, features[node.feature])

    nodes: Any = Unfolder().nodes(step_at)
    if rounded:
        cause = "scikit-learn rounds to float32, so a value just above a threshold may go left"
        warnings.warn(f"{cause}: {', '.join(map(quote, rounded))}", stacklevel=3)
    labels = tree.classes
    column = {name: at for at, name in enumerate(features)}
    rows, values = (
        np.zeros(len(nodes), _tree.NODE_DTYPE),
        np.zeros((len(nodes), 1, len(labels) or 1)),
    )
    weights, order = rows["weighted_n_node_samples"], list(preorder(nodes))
    for at, _ in reversed(order):
        node, row = nodes[at], rows[at]
        if isinstance(node, Leaf):
            row["left_child"] = row["right_child"] = _tree.TREE_LEAF
            row["feature"] = row["threshold"] = _tree.TREE_UNDEFINED
            values[at] = _favouring_its_label(node, labels) if labels else node.label
            weights[at] = sum(node.counts or ()) or 1
        else:
            children = list(node.children)
            row["left_child"], row["right_child"] = children
            row["feature"], row["threshold"] = column[node.feature], node.test.le
            row["missing_go_to_left"] = node.test.missing_as
            weights[at] = weights[children].sum()
            values[at] = np.average(values[children], axis=0, weights=weights[children])
    rows["n_node_samples"] = np.ceil(weights)
    if labels:
        rows["impurity"] = 1 - (values[:, 0] ** 2).sum(axis=1)
    estimator = DecisionTreeClassifier() if labels else DecisionTreeRegressor()
    estimator.n_features_in_ = estimator.max_features_ = len(features) or 1
    estimator.n_outputs_ = 1
    if list(features) != [f"x{at}" for at in range(len(features))]:
        estimator.feature_names_in_ = np.array(list(features), object)
    if labels:
        estimator.classes_, estimator.n_classes_ = np.array(labels), np.intp(len(labels))
    layout = [estimator.n_features_in_, np.array([values.shape[2]], np.intp), 1]
    if "split_kind" in _tree.NODE_DTYPE.names:  # version 1.10 adds categories; -1 is none
        rows["split_kind"][rows["left_child"] == _tree.TREE_LEAF] = -1
        layout.append(np.full(estimator.n_features_in_, -1, np.intp))
        estimator.is_categorical_ = None
    estimator.tree_ = _tree.Tree(*layout)
    state = {"max_depth": max(depth for _, depth in order), "node_count": len(nodes)}
    estimator.tree_.__setstate__(state | {"nodes": rows, "values": values})
    return estimator


def _survives_rounding(threshold: float, feature: Feature) -> bool:
    last_to_go_left = float32_at_most(as_float32(threshold))
    return (
        last_to_go_left < threshold + 1
        if feature.type == "integer"
        else last_to_go_left == threshold
    )


def _by_thresholds(split: Split, feature: Feature) -> Fork:
    """The test on codes: 0 or 1 for a boolean, and a category's position."""
    test, yes, no = split
    if test.is_missing:
        return Fork(Test(feature.name, le=math.inf), no, yes)
    if test.le is not None:
        return Fork(test._replace(le=as_float32(test.le)), yes, no)
    passes = test.holds(feature, np.arange(feature.span[1] + 1, dtype=float))
    ways = [yes if passed else no for passed in passes]
    if_missing = yes if test.missing_as else no
    cuts = [code for code in range(len(ways) - 1) if ways[code] != ways[code + 1]]
    if not cuts:
        return Fork(
            Test(feature.name, le=math.inf, missing_as=ways[0] == if_missing),
            ways[0],
            yes + no - ways[0],
        )
    onward: Step = ways[-1]
    for code in reversed(cuts):
        cut = Test(feature.name, le=code + 0.5, missing_as=ways[code] == if_missing)
        onward = fork = Fork(cut, ways[code], onward)
    return fork


def _favouring_its_label(leaf: Leaf, labels: Sequence[Value]) -> Any:
    """scikit-learn predicts the first of the most probable labels, so the leaf's must be that."""
    shares, own = np.array(probabilities(leaf, labels)), labels.index(leaf.label)
    if shares[own] < shares.max():
        return np.eye(len(labels))[own]
    if shares.argmax() != own:
        shares[own] = np.nextafter(shares[own], np.inf)
    return shares
