"""A tree as an outline, whose text wraps and which breaks across printed pages."""

from typing import NamedTuple

from exactree.model import outline
from exactree.model.nodes import Leaf, Multiway, Node
from exactree.model.tree import Tree
from exactree.statements.words import number

_MOST_NODES, _MOST_LEVELS = 255, 12
_COLOURS = ("#4269d0", "#efb118", "#ff725c", "#6cc5b0", "#3ca951", "#ff8ab7", "#a463f2", "#97bbf5")
_GOLDEN_ANGLE = 137.5


class Box(NamedTuple):
    """One node of the picture.

    A test has `children`, unless the outline ends at it. A leaf has a `colour`.
    """

    answer: str
    text: str
    about: str = ""
    colour: str = ""
    children: tuple["Box", ...] = ()


def outline_of(tree: Tree) -> Box:
    """Lay a tree out as nested boxes."""
    colours: dict[object, str] = {
        label: _COLOURS[at]
        if at < len(_COLOURS)
        else f"hsl({at * _GOLDEN_ANGLE % 360:.0f} 60% 50%)"
        for at, label in enumerate(sorted(tree.classes))
    }
    levels = _levels_that_fit(tree)

    def box(at: int, answer: str, depth: int) -> Box:
        node = tree.nodes[at]
        if isinstance(node, Leaf):
            recorded = outline.leaf_parts(node, tree.classes, tree.purpose)[1]
            about = ", ".join([f"leaf {at}", *recorded])
            return Box(
                answer, label_text(tree, node.label), about, colours.get(node.label, _COLOURS[0])
            )
        text = outline.plain(node.feature)
        if not isinstance(node, Multiway):
            text = f"if {outline.describe(node.test, tree.domain.by_name[node.feature])}"
        if depth == levels:
            return Box(answer, text, "goes on in the table of leaves")
        branches = zip(node.children, _answers(node), strict=True)
        return Box(answer, text, children=tuple(box(*branch, depth + 1) for branch in branches))

    return box(0, "", 0)


def label_text(tree: Tree, label: object) -> str:
    if tree.purpose.treatment:
        return outline.arm_text(label)  # type: ignore[arg-type]
    if tree.task != "regression":
        return outline.plain(label)
    return outline.output_text(number(label, 5), tree.purpose)  # type: ignore[arg-type]


def _levels_that_fit(tree: Tree) -> int:
    level, shown = [0], 1
    for levels in range(_MOST_LEVELS):
        level = [child for at in level for child in tree.nodes[at].children]
        if (shown := shown + len(level)) > _MOST_NODES:
            return levels
    return _MOST_LEVELS


def _answers(node: Node) -> list[str]:
    if not isinstance(node, Multiway):
        return ["then", "else"]
    answers = []
    for case in node.cases:
        words = [outline.plain(value) for value in case.values]
        if case.is_missing:
            words.append("missing")
        answers.append(", ".join(words))
    return answers
