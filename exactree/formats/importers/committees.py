"""scikit-learn's AdaBoost and bagging, whose members are estimators of their own."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from exactree.formats.importers import parts
from exactree.formats.importers.wrappers import require_own_predictions
from exactree.model.errors import InputError
from exactree.model.feature import Feature, Value
from exactree.model.forest import Forest, Model
from exactree.model.nodes import Leaf, Node, Split
from exactree.model.probabilities import Link
from exactree.model.tree import Tree

Reader = Callable[[Any], Model]


def boosted(
    estimator: Any, features: list[Feature], labels: Sequence[Value], read: Reader
) -> Forest:
    """Each tree gives its weight to its label, and takes an equal part of it from each other."""
    if getattr(estimator, "algorithm", None) == "SAMME.R":
        raise InputError("the algorithm SAMME.R of AdaBoostClassifier is not supported")
    if (count := len(labels)) < 2:
        raise InputError("an AdaBoostClassifier with one label is not supported")
    trees = []
    # Boosting that stops early leaves weights of 0 beyond its last tree.
    for member, weight in zip(
        estimator.estimators_, estimator.estimator_weights_.tolist(), strict=False
    ):
        votes = np.where(np.eye(count), weight, -1 / (count - 1) * weight)
        if count == 2:  # the second total alone is the margin
            votes[:, 0] = 0
        leaves = {
            label: Leaf(None, None, tuple(row))
            for label, row in zip(labels, votes.tolist(), strict=True)
        }
        tree = _tree_of(member, estimator, read)
        nodes = (
            leaves[n.label] if isinstance(n, Leaf) and n.label is not None else n
            for n in tree.nodes
        )
        trees.append(_on(features, tree, tuple(nodes)))
    scale = (2 if count == 2 else 1 / (count - 1)) / float(estimator.estimator_weights_.sum())
    return parts.forest(features, trees, labels, link=Link("softmax", scale))


def bagged(
    estimator: Any, features: list[Feature], labels: Sequence[Value] | None, read: Reader
) -> Forest:
    """Each tree has its own draw of the columns, and knows the labels that it saw by position."""
    trees = []
    for member, columns in zip(estimator.estimators_, estimator.estimators_features_, strict=True):
        tree = _tree_of(member, estimator, read)
        nodes = tree.nodes
        if labels is not None:
            shares = np.zeros((len(nodes), len(labels)))
            shares[:, np.array(tree.classes, np.intp)] = tree.shares()
            nodes = tuple(
                Leaf(None, None, tuple(row)) if isinstance(node, Leaf) else node
                for node, row in zip(nodes, shares.tolist(), strict=True)
            )
        trees.append(_on([features[at] for at in columns], tree, nodes))
    return parts.forest(features, trees, labels, "mean")


def _tree_of(member: Any, whole: Any, read: Reader) -> Tree:
    require_own_predictions(member)
    tree = read(member) if hasattr(member, "tree_") else None
    if not isinstance(tree, Tree) or any(feature.values for feature in tree.domain.features):
        kinds = f"{type(whole).__name__} of {type(member).__name__}"
        raise InputError(f"a {kinds} is not supported; its members must be single trees on numbers")
    return tree


def _on(features: Sequence[Feature], tree: Tree, nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    """Give the nodes with these features in place of the tree's own."""
    twins = dict(zip(tree.domain.by_name, features, strict=True))

    def moved(node: Node) -> Node:
        if not isinstance(node, Split):
            return node
        twin = twins[node.feature]
        missing_as = twin.missing and node.test.missing_as
        return node._replace(test=node.test._replace(feature=twin.name, missing_as=missing_as))

    return tuple(map(moved, nodes))
