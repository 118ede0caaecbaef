"""The short notation: `p(q(3,r(1,2)),0)` is a boolean feature, its true and its false branch."""

import re

from exactree.model.domain import Domain
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Leaf, Node, Split, Test
from exactree.model.tree import Tree
from exactree.polling import poll, polled

_TOKEN = re.compile(r"[(),]|[^\s(),]+")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def parse_notation(text: str) -> Tree:
    """Labels are integers if all of them are written as such, and text otherwise."""
    tokens = [(match[0], match.start()) for match in polled(_TOKEN.finditer(text))]
    tokens.append(("", len(text)))
    words: list[str] = []
    false_child: dict[int, int] = {}  # by test; its true child is the next node
    open_tests: list[int] = []
    at = 0

    def take(expected: str, matches: bool) -> None:
        nonlocal at
        if not matches:
            token, offset = tokens[at]
            found = quote(token) if token else "the end"
            raise InputError(f"expected {expected}, found {found}", f"character {offset + 1}")
        at += 1

    while True:
        poll()
        word = tokens[at][0]
        take("a feature or a label", word not in ("", "(", ")", ",") and word.isprintable())
        words.append(word)
        if tokens[at][0] == "(":
            at += 1
            open_tests.append(len(words) - 1)
            continue
        while open_tests and open_tests[-1] in false_child:
            take('")"', tokens[at][0] == ")")
            open_tests.pop()
        if not open_tests:
            break
        take('","', tokens[at][0] == ",")
        false_child[open_tests[-1]] = len(words)
    take("the end", tokens[at][0] == "")

    numeric = all(_INTEGER.fullmatch(w) for node, w in enumerate(words) if node not in false_child)
    nodes: list[Node] = []
    for node, word in enumerate(polled(words)):
        if node in false_child:
            nodes.append(Split(Test(word), node + 1, false_child[node]))
        else:
            label: Value = int(word) if numeric else word
            nodes.append(Leaf(label))
    names = dict.fromkeys(node.feature for node in nodes if isinstance(node, Split))
    return Tree(Domain(tuple(Feature(name, "boolean") for name in names)), tuple(nodes))
