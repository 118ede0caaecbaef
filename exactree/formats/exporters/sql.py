"""One flat CASE expression, since databases limit how deeply expressions nest."""

from exactree.model.binary import binary_nodes
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value
from exactree.model.nodes import Leaf, Test
from exactree.model.tree import Tree


def write(tree: Tree) -> str:
    """True branches come first, so a leaf's WHEN can leave out the tests that it fails."""
    nodes, lines = binary_nodes(tree.nodes, tree.domain), []
    stack: list[tuple[int, tuple[str, ...]]] = [(0, ())]
    while stack:
        at, passed = stack.pop()
        node = nodes[at]
        if not isinstance(node, Leaf):
            stack += [(node.if_false, passed), (node.if_true, (*passed, _condition(node.test)))]
        elif passed:
            lines.append(f"  WHEN {' AND '.join(passed)} THEN {_literal(node.label)}\n")
        else:
            otherwise = _literal(node.label)
    return f"CASE\n{''.join(lines)}  ELSE {otherwise}\nEND\n" if lines else f"{otherwise}\n"


def _condition(test: Test) -> str:
    column = _quoted(test.feature, '"')
    if test.is_missing:
        return f"{column} IS NULL"
    if test.le is not None:
        holds = f"{column} <= {test.le!r}"
    elif test.values is None:
        holds = f"{column} = TRUE"
    else:
        holds = f"{column} IN ({', '.join(map(_literal, test.values))})" if test.values else "1 = 0"
    return f"({holds} OR {column} IS NULL)" if test.missing_as else holds


def _literal(value: Value | None) -> str:
    if isinstance(value, str):
        return _quoted(value, "'")
    return str(value).upper() if isinstance(value, bool) else repr(value)


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {quote(text)}")
    return mark + text.replace(mark, 2 * mark) + mark
