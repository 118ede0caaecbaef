"""The shape of a tree, written with a dot for a leaf: `(.(..))`."""

from exactree.model.errors import InputError, quote

Shape = tuple["Shape", ...]
LEAF: Shape = ()
MOST_DEPTH = 64
MOST_CHARACTERS = 100_000


def parse_shape(text: str, arity: int) -> Shape:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"has more than {MOST_CHARACTERS:,} characters", "shape")
    open_nodes: list[list[Shape]] = [[]]
    for at, sign in enumerate(text):
        place = f"shape: character {at + 1}"
        if sign == "(":
            if len(open_nodes) > MOST_DEPTH:
                raise InputError(f"is deeper than {MOST_DEPTH}", place)
            open_nodes.append([])
        elif sign == ")" and len(open_nodes) > 1:
            if len(children := open_nodes.pop()) != arity:
                raise InputError(f"a node has {arity} children, not {len(children)}", place)
            open_nodes[-1].append(tuple(children))
        elif sign == ".":
            open_nodes[-1].append(LEAF)
        elif not sign.isspace():
            raise InputError(f"unexpected {quote(sign)}", place)
    if len(open_nodes) > 1 or len(open_nodes[0]) != 1:
        raise InputError("expected one tree, such as (.(..))", "shape")
    return open_nodes[0][0]


def nodes_in(shape: Shape) -> int:
    """Count the internal nodes of a shape."""
    return 1 + sum(map(nodes_in, shape)) if shape else 0
