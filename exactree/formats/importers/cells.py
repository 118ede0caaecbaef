"""The cells of a small forest: the regions in which each of its trees reaches one leaf.

A format may settle a tie in a way that no sum of scores states. Where the cells are few enough to
visit, an importer can still compare its forest with the format's own rule in each of them.
"""

from collections.abc import Mapping, Sequence

from exactree.formats.importers.extents import Extent, Extents
from exactree.model.feature import Feature
from exactree.model.nodes import Leaf, Node, Split
from exactree.polling import poll

MOST_STEPS = 100_000
_Leaves = tuple[Leaf, ...]


def cells_of(
    trees: Sequence[Sequence[Node]], features: Mapping[str, Feature]
) -> tuple[list[Node], dict[int, _Leaves]] | None:
    """One tree whose leaves are the cells and, by the position of each, the leaves that the trees
    reach in it. None if that takes more than `MOST_STEPS`."""
    nodes: list[Node] = [Leaf(None)]
    reached: dict[int, _Leaves] = {}
    # A place in `nodes`, its region, the leaves of the first trees, and a node of the next tree
    stack: list[tuple[int, Extents, _Leaves, int]] = [(0, {}, (), 0)]
    for step in range(MOST_STEPS):
        if not stack:
            return nodes, reached
        if not step % 1024:
            poll()
        place, region, leaves, at = stack.pop()
        if len(leaves) == len(trees):
            reached[place] = leaves
        elif isinstance(node := trees[len(leaves)][at], Leaf):
            stack.append((place, region, (*leaves, node), 0))
        elif isinstance(node, Split):
            extent = region.get(node.feature) or Extent.of(features[node.feature])
            yes, no = extent.where(node.test, True), extent.where(node.test, False)
            if yes.is_empty or no.is_empty:
                stack.append(
                    (place, region, leaves, node.if_true if no.is_empty else node.if_false)
                )
                continue
            nodes[place] = Split(node.test, len(nodes), len(nodes) + 1)
            for part, child in ((yes, node.if_true), (no, node.if_false)):
                stack.append((len(nodes), {**region, node.feature: part}, leaves, child))
                nodes.append(Leaf(None))
    return None
