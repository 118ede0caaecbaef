"""A picture of a tree, as SVG."""

import unicodedata
from collections.abc import Sequence
from html import escape

from exactree.model.domain import Domain
from exactree.model.feature import Value
from exactree.model.nodes import Leaf, preorder
from exactree.model.outline import describe, leaf_text
from exactree.model.views.binary import Nodes
from exactree.model.views.purpose import Purpose

_FILLS = ("#cfe3f5", "#fbd9b5", "#cdebd3", "#f4cfe0", "#f7f0b9", "#dcd3f0", "#c8ecec", "#e3e3e3")
BRANCHES = ("yes", "no")
# In pixels, for a monospaced font of size 13.
_LETTER, _PADDING, _BOX_HEIGHT, _LEVEL, _GAP = 8, 16, 28, 72, 12


def svg(nodes: Nodes, domain: Domain, labels: Sequence[Value], purpose: Purpose) -> str:
    """Each subtree has a band of its own, as wide as its root's box or its children's bands."""
    boxes, order = boxes_of(nodes, domain, labels, purpose), list(preorder(nodes))
    widths = [_PADDING + _LETTER * _columns(text) for text, _ in boxes]
    bands = [0] * len(nodes)
    for at, _ in reversed(order):
        bands[at] = max(widths[at] + _GAP, sum(bands[child] for child in nodes[at].children))
    middles, edges, shapes = {0: bands[0] // 2}, [], []
    for at, depth in order:
        x, y = middles[at], _GAP + depth * _LEVEL
        left = x - sum(bands[child] for child in nodes[at].children) // 2
        for child, word in zip(nodes[at].children, BRANCHES, strict=False):
            middles[child] = end = left + bands[child] // 2
            left += bands[child]
            fork = y + (_BOX_HEIGHT + _LEVEL) // 2 - 6
            path = f"M{x} {y + _BOX_HEIGHT}V{fork}H{end}V{y + _LEVEL}"
            edges.append(f'<path d="{path}" fill="none" stroke="#777"/>')
            edges.append(f'<text x="{end + 16}" y="{y + _LEVEL - 8}" font-size="11">{word}</text>')
        text, fill = boxes[at]
        size = f'width="{widths[at]}" height="{_BOX_HEIGHT}" rx="5"'
        shapes.append(
            f'<rect x="{x - widths[at] // 2}" y="{y}" {size} fill="{fill}" stroke="#444"/>'
        )
        shapes.append(f'<text x="{x}" y="{y + 18}">{escape(text, quote=False)}</text>')
    width, height = bands[0] + _PADDING, 2 * _GAP + _BOX_HEIGHT + _LEVEL * max(d for _, d in order)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="13" '
        'text-anchor="middle"><rect width="100%" height="100%" fill="#fff"/>'
    )
    return "\n".join([opening, *edges, *shapes, "</svg>\n"])


def boxes_of(
    nodes: Nodes, domain: Domain, labels: Sequence[Value], purpose: Purpose
) -> list[tuple[str, str]]:
    """Each node's text, which is printable, and its colour."""
    fills: dict[object, str] = {v: _FILLS[at % len(_FILLS)] for at, v in enumerate(labels)}
    return [
        (leaf_text(node, labels, purpose), fills.get(node.label, _FILLS[0]))
        if isinstance(node, Leaf)
        else (describe(node.test, domain.by_name[node.feature]), "#ffffff")
        for node in nodes
    ]


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)
