"""A fitted scikit-learn tree, which takes numbers and rounds them to float32."""

import math
import warnings
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from exactree.formats.shared.floats import as_float32, float32_at_most
from exactree.formats.shared.forks import Fork, Step, Unfolder
from exactree.model.errors import quote
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Leaf, Node, Split, Test, preorder, probabilities
from exactree.model.probabilities import by_sorted_label
from exactree.model.tree import Tree
from exactree.model.views.binary import binary_nodes


def build(tree: Tree) -> Any:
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
        return _by_thresholds(node, features[node.feature], tree.domain.is_open)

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
    for at, node in enumerate(nodes):
        row = rows[at]
        if isinstance(node, Leaf):
            row["left_child"] = row["right_child"] = _tree.TREE_LEAF
            row["feature"] = row["threshold"] = _tree.TREE_UNDEFINED
            values[at] = _favouring_its_label(node, labels) if labels else node.label
        else:
            row["left_child"], row["right_child"] = node.children
            row["feature"], row["threshold"] = column[node.feature], node.test.le
            row["missing_go_to_left"] = node.test.missing_as
            values[at] = np.nan
    rows["impurity"], order = np.nan, list(preorder(nodes))
    # Where a subtree was repeated, nobody knows how its rows divide among the copies.
    if len(nodes) == sum(1 for _ in preorder(source)):
        _add_statistics(nodes, rows, values[:, 0], bool(labels))
    if labels:  # as in every scikit-learn classifier, the classes are sorted
        values = by_sorted_label(values[:, 0], labels)[:, None].copy()
    estimator = DecisionTreeClassifier() if labels else DecisionTreeRegressor()
    estimator.n_features_in_ = estimator.max_features_ = len(features) or 1
    estimator.n_outputs_ = 1
    if list(features) != [f"x{at}" for at in range(len(features))]:
        estimator.feature_names_in_ = np.array(list(features), object)
    if labels:
        estimator.classes_, estimator.n_classes_ = np.array(sorted(labels)), np.intp(len(labels))
    layout = [estimator.n_features_in_, np.array([values.shape[2]], np.intp), 1]
    if "split_kind" in _tree.NODE_DTYPE.names:  # version 1.10 adds categories; -1 is none
        rows["split_kind"][rows["left_child"] == _tree.TREE_LEAF] = -1
        layout.append(np.full(estimator.n_features_in_, -1, np.intp))
        estimator.is_categorical_ = None
    estimator.tree_ = _tree.Tree(*layout)
    state = {"max_depth": max(depth for _, depth in order), "node_count": len(nodes)}
    estimator.tree_.__setstate__(state | {"nodes": rows, "values": values})
    return estimator


def _add_statistics(nodes: Sequence[Node], rows: Any, values: Any, has_labels: bool) -> None:
    """As far as the leaves record their training rows. The rest stays 0 or NaN."""
    leaves = [node for node in nodes if isinstance(node, Leaf)]
    if any(leaf.counts is None and leaf.rows is None for leaf in leaves):
        return
    # Scores beside counts are weighted shares, and the leaf's total weight is not recorded.
    knows_weights = all(
        len(leaf.counts or ()) == values.shape[1] and leaf.scores is None
        if has_labels
        else leaf.spread is not None or not leaf.rows
        for leaf in leaves
    )
    sizes, weights, impurity = (
        rows["n_node_samples"],
        rows["weighted_n_node_samples"],
        rows["impurity"],
    )
    sums = np.zeros(values.shape)
    for at, _ in reversed(list(preorder(nodes))):
        node, children = nodes[at], list(nodes[at].children)
        if isinstance(node, Leaf):
            size = sum(node.counts or [node.rows or 0])
            sizes[at] = min(round(size), np.iinfo(sizes.dtype).max // len(leaves))
        else:
            sizes[at] = sizes[children].sum()
        if not knows_weights:
            continue
        if isinstance(node, Leaf):
            weights[at] = size if node.weight is None else node.weight
            sums[at] = node.counts if has_labels else weights[at] * values[at]
            impurity[at] = (node.spread or 0) ** 2
        else:
            weights[at], sums[at] = weights[children].sum(), sums[children].sum(axis=0)
            values[at] = sums[at] / (weights[at] or np.nan)
            scatter = impurity[children] + (values[children, 0] - values[at, 0]) ** 2
            impurity[at] = weights[children] @ np.nan_to_num(scatter) / (weights[at] or 1)
        if has_labels:
            impurity[at] = 1 - ((sums[at] / weights[at]) ** 2).sum() if weights[at] else 0


def _survives_rounding(threshold: float, feature: Feature) -> bool:
    last_to_go_left = float32_at_most(as_float32(threshold))
    return last_to_go_left < threshold + 1 if feature.is_whole else last_to_go_left == threshold


def _by_thresholds(split: Split, feature: Feature, is_open: bool) -> Fork:
    """The test on codes: 0 or 1 for a boolean, and a category's position, or -1 if it is unseen."""
    test, yes, no = split
    if test.is_missing:
        return Fork(Test(feature.name, le=math.inf), no, yes)
    if test.le is not None:
        return Fork(test._replace(le=as_float32(test.le)), yes, no)
    first = -1 if is_open and feature.values else 0
    passes = test.holds(feature, np.arange(first, feature.span[1] + 1, dtype=float))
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
        cut = Test(feature.name, le=first + code + 0.5, missing_as=ways[code] == if_missing)
        onward = fork = Fork(cut, ways[code], onward)
    return fork


def _favouring_its_label(leaf: Leaf, labels: Sequence[Value]) -> Any:
    """scikit-learn predicts the first of the most probable labels, so the leaf's must be that."""
    shares, own = np.array(probabilities(leaf, labels)), labels.index(leaf.label)
    if shares[own] < shares.max():
        return np.eye(len(labels))[own]
    if min(compress(labels, shares == shares[own])) != leaf.label:
        shares[own] = np.nextafter(shares[own], np.inf)
    return shares
