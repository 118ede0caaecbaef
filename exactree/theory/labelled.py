"""A tree with the rows and labels that it is about."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.formats.models import as_model
from exactree.model.columns.codes import encode, encode_labels
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, placed
from exactree.model.feature import Feature, Value, json_type
from exactree.model.nodes import Leaf, parents_first
from exactree.model.table import as_column
from exactree.model.tree import Tree


class Labelled(NamedTuple):
    """A tree with the labels of the rows that reach each node.

    `counts` is [node, label]: the rows that pass through each node.
    """

    rows: Dataset
    labels: list[Value]
    target: NDArray[np.intp]
    counts: NDArray[np.int64]


def classification_tree(model: Any) -> Tree:
    tree = as_model(model)
    if not isinstance(tree, Tree) or tree.task != "classification":
        raise InputError("expected a single classification tree", "model")
    return tree


def labelled(tree: Tree, X: Any, y: Any) -> Labelled:
    with placed("data"):
        rows, column = Dataset.within(tree.domain, X, tree.domain.by_name, None), as_column(y)
    if not rows.height or len(column) != rows.height:
        raise InputError(f"has {len(column)} labels for {rows.height} rows", "target")
    given, _ = encode_labels(column)
    ours = list({node.label: None for node in tree.nodes if isinstance(node, Leaf)})
    labels: list[Any] = list(dict.fromkeys([*(tree.labels or ()), *ours]))
    if json_type(given[0]) == json_type(labels[0]):
        labels += [label for label in given if label not in labels]
    target = encode(Feature("target", "categorical", tuple(labels)), column).astype(np.intp)
    counts = np.zeros((len(tree.nodes), len(labels)), np.int64)
    np.add.at(counts, (tree.leaf_indices(rows.columns, rows.height), target), 1)
    for at in reversed(parents_first(tree.nodes)):
        for child in tree.nodes[at].children:
            counts[at] += counts[child]
    return Labelled(rows, labels, target, counts)
