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
    """One for each leaf, and one for each inner node at which a long path is taken up again."""
    space = Space(tree.domain)
    return [
        {
            "node": at,
            "is_leaf": isinstance(node := tree.nodes[at], Leaf),
            "label": getattr(node, "label", None),
            "conditions": [f"node {top} is reached"] * (top != 0)
            + [
                outline.condition(test, holds, tree.domain.by_name[test.feature])
                for test, holds in space.conditions_of(region)
            ],
        }
        for at, top, region in sorted(_parts(tree, space), key=lambda part: part[0])
    ]


def _parts(tree: Tree, space: Space) -> Iterator[tuple[int, int, Region]]:
    """Each end of a part of a path, with the node at which the part begins, and its region."""
    tops = [0]
    for top in tops:
        for at, region in leaf_regions(tree, space, top, MOST_FEATURES):
            yield at, top, region
            if not isinstance(tree.nodes[at], Leaf):
                tops.append(at)
