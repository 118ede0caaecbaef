"""Counts the corners of a function, each of which needs a leaf of its own.

It walks every path of the function's diagram. `Diagram.stack` holds the path, a row to an axis.
"""

from exactree.solver.kernels.minimize.diagram import Diagram
from exactree.solver.kernels.minimize.memo import FIRST, SECOND, TAG, WEIGHT, Memo
from exactree.solver.kernels.numba_ext.jit import inlined, kernel

_MOST_PATHS = 1 << 16
_NOTHING = -1
# The columns of the stack: the rest of an axis's chain, and the interval of it that is taken.
_CHAIN, _BELOW, _BELOW_PLANE, _AXIS = range(4)


@inlined
def _goes_on(memo: Memo, diagram: Diagram, chain: int, axis: int) -> bool:
    plane = memo.cells[chain, TAG]
    return plane >= 0 and diagram.axis_of[plane] == axis


@inlined
def _first_interval(memo: Memo, diagram: Diagram, chain: int, axis: int) -> int:
    return memo.cells[chain, FIRST] if _goes_on(memo, diagram, chain, axis) else chain


@inlined
def _leaf_at_place(memo: Memo, diagram: Diagram, at: int) -> int:
    while memo.cells[at, TAG] >= 0:
        plane = memo.cells[at, TAG]
        at = memo.cells[at, SECOND if diagram.place[diagram.axis_of[plane]] > plane else FIRST]
    return at


@inlined
def _is_corner(memo: Memo, diagram: Diagram, levels: int, leaf: int) -> bool:
    """Whether the end of the path on the stack is one. An axis's place is the first plane that
    the point is below."""
    cells, stack, place = memo.cells, diagram.stack, diagram.place
    facing = diagram.facing[cells[leaf, FIRST] % len(diagram.facing)]
    for axis in range(len(place)):
        place[axis] = len(diagram.axis_of) * facing[axis]
    for level in range(levels - 1, -1, -1):
        chain, axis = stack[level, _CHAIN], stack[level, _AXIS]
        if not facing[axis]:
            place[axis], beyond = stack[level, _BELOW_PLANE] + 1, stack[level, _BELOW]
        elif _goes_on(memo, diagram, chain, axis):
            place[axis] = cells[chain, TAG]
            beyond = _first_interval(memo, diagram, cells[chain, SECOND], axis)
        else:
            continue
        if beyond != _NOTHING and _leaf_at_place(memo, diagram, beyond) == leaf:
            return False
    return True


@kernel(allocates=False)
def corner_bound(memo: Memo, diagram: Diagram, function: int) -> int:
    """cost ≥ corners - 1.

    Each label faces one way along each axis. A corner is a point from which every step that way
    leaves the grid or changes the label. It must be the farthest point of its leaf in that
    direction, and a leaf has only one. It is also the farthest point of its path in the diagram.
    """
    cells, stack = memo.cells, diagram.stack
    if cells[function, WEIGHT] > _MOST_PATHS:
        return 0
    corners, levels, at = 0, 0, function
    while True:
        while cells[at, TAG] >= 0:
            stack[levels, _CHAIN], stack[levels, _AXIS] = at, diagram.axis_of[cells[at, TAG]]
            stack[levels, _BELOW] = stack[levels, _BELOW_PLANE] = _NOTHING
            levels += 1
            at = cells[at, FIRST]
        corners += _is_corner(memo, diagram, levels, at)
        while levels and not _goes_on(
            memo, diagram, stack[levels - 1, _CHAIN], stack[levels - 1, _AXIS]
        ):
            levels -= 1
        if not levels:
            return corners - 1
        top = levels - 1
        chain = stack[top, _CHAIN]
        stack[top, _BELOW], stack[top, _BELOW_PLANE] = cells[chain, FIRST], cells[chain, TAG]
        stack[top, _CHAIN] = cells[chain, SECOND]
        at = _first_interval(memo, diagram, stack[top, _CHAIN], stack[top, _AXIS])
