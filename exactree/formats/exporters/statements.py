"""A tree as the `if` and `return` statements of a programming language."""

from collections.abc import Callable, Iterator

from exactree.model.feature import Value
from exactree.model.nodes import Leaf, Test
from exactree.model.views.binary import Nodes, leaf_counts


def statements(
    nodes: Nodes,
    condition: Callable[[Test], str],
    literal: Callable[[Value | None], str],
    when: str,
    unless: str,
    give: str,
    end: str,
) -> Iterator[str]:
    """The smaller branch is nested and the other follows it, so nesting is at most log2(leaves)."""
    leaves = leaf_counts(nodes)
    stack: list[tuple[int | None, int]] = [(0, 1)]
    while stack:
        at, depth = stack.pop()
        if at is None:
            line = end
        elif isinstance(node := nodes[at], Leaf):
            line = give.format(literal(node.label))
        else:
            inner, outer = sorted(node.children, key=leaves.__getitem__)
            line = (when if inner == node.if_true else unless).format(condition(node.test))
            stack += [(outer, depth), (None, depth), (inner, depth + 1)]
        if line:
            yield f"{'    ' * depth}{line}\n"
