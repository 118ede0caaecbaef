"""Every shape of tree, to go through."""

from functools import cache
from itertools import product

from exactree.theory.shapes import LEAF, Shape


def shape_text(shape: Shape) -> str:
    return f"({''.join(map(shape_text, shape))})" if shape else "."


@cache
def shapes_up_to(depth: int) -> tuple[Shape, ...]:
    """Every binary shape."""
    below = shapes_up_to(depth - 1) if depth else ()
    return LEAF, *product(below, below)
