"""One readable rule for each leaf."""

from exactree.model.nodes import Leaf, require_short_paths
from exactree.model.outline import condition, leaf_text
from exactree.model.tree import Tree
from exactree.model.views.binary import binary_nodes


def write(tree: Tree) -> str:
    nodes, labels, lines = binary_nodes(tree.nodes, tree.domain), tree.classes, []
    require_short_paths(nodes)
    stack: list[tuple[int, tuple[str, ...]]] = [(0, ())]
    while stack:
        at, conditions = stack.pop()
        node = nodes[at]
        if isinstance(node, Leaf):
            premise = f"if {' and '.join(conditions)} then" if conditions else "always"
            lines.append(f"{premise} {leaf_text(node, labels, tree.purpose)}\n")
            continue
        feature = tree.domain.by_name[node.feature]
        for outcome, child in ((False, node.if_false), (True, node.if_true)):
            stack.append((child, (*conditions, condition(node.test, outcome, feature))))
    return "".join(lines)
