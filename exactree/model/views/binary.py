"""A tree as drawings and exports want it: with binary tests only, and short thresholds."""

import math
from collections.abc import Sequence

from exactree.model.domain import Domain
from exactree.model.feature import Feature
from exactree.model.nodes import Leaf, Multiway, Node, Split, preorder

Nodes = Sequence[Leaf | Split]


def binary_nodes(source: Sequence[Node], domain: Domain) -> Nodes:
    """A multiway node becomes a chain. No test lists the value that stands for unseen ones."""
    nodes = list(source)
    for at, node in enumerate(nodes):  # also visits the links that it appends
        if isinstance(node, Multiway):
            first, *others = node.cases
            if len(others) == 1:
                onward = others[0].child
            else:
                onward = len(nodes)
                any_leaf = next(n for n in nodes if isinstance(n, Leaf))
                nodes.append(Multiway(node.feature, tuple(others)) if others else any_leaf)
            node = Split(node.test_of(first), first.child, onward)
        if isinstance(node, Split):
            nodes[at] = _plainest(node, domain.by_name[node.feature])
    return [node for node in nodes if not isinstance(node, Multiway)]


def _plainest(split: Split, feature: Feature) -> Split:
    test = split.test
    if test.le is not None:
        threshold = math.floor(test.le) if feature.is_whole else test.le
        is_whole = threshold % 1 == 0 and abs(threshold) < 1e16
        return split._replace(
            test=test._replace(le=int(threshold) if is_whole else float(threshold))
        )
    if test.values is not None and feature.unseen_as in test.values:
        others = tuple(value for value in feature.values if value not in test.values)
        test = test._replace(values=others, missing_as=feature.missing and not test.missing_as)
        return Split(test, split.if_false, split.if_true)
    return split


def leaf_counts(nodes: Nodes) -> list[int]:
    """For each node, the number of leaves under it."""
    counts = [1] * len(nodes)
    for at, _ in reversed(list(preorder(nodes))):
        counts[at] = sum(counts[child] for child in nodes[at].children) or 1
    return counts
