"""Checks that a tree is monotone, by comparing each leaf with all that lie above it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.codes import label_position, spelled_position
from exactree.model.feature import Value
from exactree.model.nodes import Leaf, Multiway, Split
from exactree.model.tree import Tree

# For each tested feature, the probes that a point may still take.
_Box = dict[str, NDArray[np.float64]]


def is_monotone(
    tree: Tree,
    directions: Mapping[str, Any],
    share_of: Value | None,
    order: Sequence[Value] | None = None,
) -> bool:
    """Check the whole domain, apart from points at which such a column is missing.

    A plain direction is about the share of the label `share_of`. Without one, it is about a leaf's
    number, or its label's place in `order`, by default the sorted one. A direction under a label is
    about that label's share if there is a `share_of`, and otherwise about whether a leaf says it.
    """
    everything = {name: _probes(tree, name) for name in tree.tested}
    leaves = list(_leaves(tree, everything))
    for name in tree.tested & directions.keys():
        for outputs, direction in _outputs(tree, directions[name], share_of, order):
            for low, box in leaves:
                if not len(values := box[name][~np.isnan(box[name])]):
                    continue
                above = everything[name][everything[name] > values.min()]
                for high, _ in _leaves(tree, box | {name: above}):
                    first, last = (low, high) if direction == "increasing" else (high, low)
                    if outputs[first] > outputs[last]:
                        return False
    return True


def _outputs(
    tree: Tree, asked: Any, share_of: Value | None, order: Sequence[Value] | None
) -> Iterator[tuple[Any, str]]:
    """Give each node's output, with the direction that it must keep."""
    said: list[Any] = [getattr(node, "label", None) for node in tree.nodes]
    if isinstance(asked, Mapping):
        for spelling, direction in asked.items():
            at = spelled_position(tree.classes, spelling, "monotone")
            is_said = [label == tree.classes[at] for label in said]
            yield is_said if share_of is None else tree.shares()[:, at], direction
    elif share_of is not None:
        yield tree.shares()[:, label_position(tree.classes, share_of)], asked
    elif order is not None:
        yield [None if label is None else order.index(label) for label in said], asked
    else:
        yield said, asked


def _probes(tree: Tree, name: str) -> NDArray[np.float64]:
    """A code from each stretch of the feature that the tree's tests do not tell apart."""
    feature = tree.domain.by_name[name]
    codes: list[Any] = list(range(len(feature.values) or 2))
    if feature.is_numeric:
        tests = (n.test for n in tree.nodes if isinstance(n, Split) and n.feature == name)
        codes = [*{test.le for test in tests if test.le is not None}, feature.span[1]]
    return np.array(codes + [np.nan] * feature.missing, np.float64)


def _leaves(tree: Tree, box: _Box) -> Iterator[tuple[int, _Box]]:
    """The leaves that some point of the box reaches, each with its part of the box."""
    pending = [(0, box)] if all(map(len, box.values())) else []
    while pending:
        at, box = pending.pop()
        node = tree.nodes[at]
        if isinstance(node, Leaf):
            yield at, box
            continue
        feature, codes = tree.domain.by_name[node.feature], box[node.feature]
        if isinstance(node, Multiway):
            sides = [node.test_of(case).holds(feature, codes) for case in node.cases]
        else:
            sides = [passes := node.test.holds(feature, codes), ~passes]
        for child, side in zip(node.children, sides, strict=True):
            if side.any():
                pending.append((child, box | {node.feature: codes[side]}))
