"""Functions as nodes of a reduced, ordered decision diagram.

Equal functions are one node, whichever regions they come from. Restricting a function to one
side of a plane stretches that side's last atom over the rest of the axis, which changes no
optimum.

Missing is an axis's last atom, and the plane below it is the axis's *gap*. A function without that
plane sends missing where it sends the greatest value, which costs a tree nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.faces import NO_PLANE
from exactree.solver.kernels.minimize.memo import (
    FIRST,
    FULL,
    KEY,
    PLAIN,
    PLANES,
    SECOND,
    TAG,
    WEIGHT,
    Memo,
    count_planes,
    find,
    insert,
    scratch_of,
)
from exactree.solver.kernels.numba_ext.jit import inlined, inner, mixed

_HEAVIEST = 1 << 29
_ENTER, _AFTER_LOW, _AFTER_HIGH, _AFTER_TAIL = range(4)


class Diagram(NamedTuple):
    axis_of: NDArray[np.int32]  # [plane], never falling
    planes_of: NDArray[np.uint64]  # [axis, word]
    recent: NDArray[np.int32]  # [slot, (node + 1, plane, low, high)]: a lossy cache of restrictions
    stack: NDArray[np.int32]  # [level, (node, phase, low, high)], scratch
    place: NDArray[np.int32]  # [axis], scratch
    facing: NDArray[np.int32]  # [label, axis]: 1 to look for the label's corners at the high end


# The search takes both kinds of function, and uses one.
_ROW, _ROWS = np.zeros(0, np.int32), np.zeros((0, 0), np.int32)
NO_DIAGRAM = Diagram(_ROW, np.zeros((0, 0), np.uint64), _ROWS, _ROWS, _ROW, _ROWS)


@inlined
def terminal(memo: Memo, label: int) -> int:
    scratch = scratch_of(memo)
    for word in range(KEY, memo.words.shape[1]):
        memo.words[scratch, word] = 0
    memo.cells[scratch, FIRST] = label
    memo.cells[scratch, TAG] = PLAIN
    memo.cells[scratch, PLANES] = 0
    found = find(memo)
    return found if found >= 0 else insert(memo, found, 0, True, 1)


@inlined
def node(memo: Memo, axis_of: NDArray[np.int32], plane: int, low: int, high: int) -> int:
    """`low` up to the plane, and `high` past it. Only `high` may go on with the same axis."""
    cells = memo.cells
    if low == FULL or high == FULL:
        return FULL
    following = cells[high, TAG]
    goes_on = following >= 0 and axis_of[following] == axis_of[plane]
    if low == (cells[high, FIRST] if goes_on else high):
        return high
    scratch = scratch_of(memo)
    cells[scratch, TAG], cells[scratch, FIRST], cells[scratch, SECOND] = plane, low, high
    found = find(memo)
    if found >= 0:
        return found
    for word in range(KEY + 1, memo.words.shape[1]):
        memo.words[scratch, word] = memo.words[low, word] | memo.words[high, word]
    memo.words[scratch, KEY + 1 + (plane >> 6)] |= np.uint64(1) << np.uint64(plane & 63)
    paths = min(cells[low, WEIGHT] + cells[high, WEIGHT], _HEAVIEST)
    count_planes(memo, scratch)
    return insert(memo, found, 1, False, paths)


@inlined
def restrict(memo: Memo, diagram: Diagram, root: int, plane: int, gap: int) -> tuple[int, int]:
    """The function on each side of the plane, or FULL.

    Given the axis's `gap`, both sides keep the missing value. With NO_PLANE only the high one does.
    """
    cells, stack, recent, axis_of = memo.cells, diagram.stack, diagram.recent, diagram.axis_of
    axis, key = axis_of[plane], plane if gap == NO_PLANE else ~plane
    low = high = root
    top = 0
    stack[0, 0], stack[0, 1] = root, _ENTER
    while top >= 0:
        at, phase = stack[top, 0], stack[top, 1]
        own, first, second = cells[at, TAG], cells[at, FIRST], cells[at, SECOND]
        hashed = mixed(np.uint64(key) << np.uint64(32), np.uint64(at))
        slot = np.int64(hashed & np.uint64(len(recent) - 1))
        if phase == _ENTER:
            on_axis = np.uint64(0)
            for word in range(diagram.planes_of.shape[1]):
                on_axis |= memo.words[at, KEY + 1 + word] & diagram.planes_of[axis, word]
            if not on_axis:
                low = high = at
            elif own >= plane:
                low, high = first, second if own == plane else at
                if gap != NO_PLANE:
                    while cells[second, TAG] >= 0 and axis_of[cells[second, TAG]] == axis:
                        second = cells[second, SECOND]
                    low = node(memo, axis_of, gap, first, second)
                    if low == FULL:
                        return FULL, FULL
            elif recent[slot, 0] == at + 1 and recent[slot, 1] == key:
                low, high = recent[slot, 2], recent[slot, 3]
            else:
                is_tail = axis_of[own] == axis
                stack[top, 1] = _AFTER_TAIL if is_tail else _AFTER_LOW
                top += 1
                stack[top, 0], stack[top, 1] = second if is_tail else first, _ENTER
                continue
        elif phase == _AFTER_LOW:
            stack[top, 1], stack[top, 2], stack[top, 3] = _AFTER_HIGH, low, high
            top += 1
            stack[top, 0], stack[top, 1] = second, _ENTER
            continue
        else:
            if phase == _AFTER_TAIL:
                low = node(memo, axis_of, own, first, low)
            else:
                low = node(memo, axis_of, own, stack[top, 2], low)
                high = node(memo, axis_of, own, stack[top, 3], high)
            if low == FULL or high == FULL:
                return FULL, FULL
            recent[slot, 0], recent[slot, 1] = at + 1, key
            recent[slot, 2], recent[slot, 3] = low, high
        top -= 1
    return low, high


@inner
def without_gap(memo: Memo, diagram: Diagram, function: int, gap: int) -> int:
    """The function where that axis is not missing, or FULL."""
    return restrict(memo, diagram, function, gap, NO_PLANE)[0]
