"""A picture of a tree: as a Graphviz graph, or as SVG."""

from exactree.model.tree import Tree
from exactree.model.views.binary import binary_nodes
from exactree.model.views.drawing import BRANCHES, boxes_of, svg

_DOT_PIECE = 1000  # Graphviz limits the length of one string


def write_dot(tree: Tree) -> str:
    nodes = binary_nodes(tree.nodes, tree.domain)
    lines = ["digraph tree {", '  node [shape=box, style="rounded,filled"];']
    for at, (text, fill) in enumerate(boxes_of(nodes, tree.domain, tree.classes, tree.purpose)):
        pieces = (text[start : start + _DOT_PIECE] for start in range(0, len(text), _DOT_PIECE))
        label = " + ".join(map(_dot_string, pieces))
        lines.append(f'  n{at} [label={label}, fillcolor="{fill}"];')
        branches = zip(nodes[at].children, BRANCHES, strict=False)
        lines += [f'  n{at} -> n{child} [label="{word}"];' for child, word in branches]
    return "\n".join([*lines, "}\n"])


def write_svg(tree: Tree) -> str:
    return svg(binary_nodes(tree.nodes, tree.domain), tree.domain, tree.classes, tree.purpose)


def _dot_string(text: str) -> str:
    """Graphviz expands both backslash escapes and HTML entities."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
