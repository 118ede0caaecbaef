"""The report's table of rules."""

from collections.abc import Iterator
from typing import Any

from exactree.check.answers.regions import Region, Space
from exactree.check.answers.walks import leaf_regions
from exactree.model import outline
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree

# A path on more features is told in parts. Otherwise the rules of a deep tree would be quadratic.
MOST_FEATURES = 32


def rules_of(tree: Tree) -> list[dict[str, Any]]:
    """Give a rule for each leaf, and for each inner node at which a long path is taken up."""
    space = Space(tree.domain)
    rules = []
    for at, top, region in sorted(_parts(tree, space), key=lambda part: part[0]):
        conditions = [
            outline.condition(test, holds, tree.domain.by_name[test.feature])
            for test, holds in space.conditions_of(region)
        ]
        if top != 0:
            conditions.insert(0, f"node {top} is reached")
        node = tree.nodes[at]
        rules.append(
            {
                "node": at,
                "is_leaf": isinstance(node, Leaf),
                "label": getattr(node, "label", None),
                "conditions": conditions,
            }
        )
    return rules


def _parts(tree: Tree, space: Space) -> Iterator[tuple[int, int, Region]]:
    """Each end of a part of a path, with the node at which the part begins, and its region."""
    tops = [0]
    for top in tops:
        for at, region in leaf_regions(tree, space, top, MOST_FEATURES):
            yield at, top, region
            if not isinstance(tree.nodes[at], Leaf):
                tops.append(at)
