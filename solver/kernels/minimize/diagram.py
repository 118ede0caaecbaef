"""Functions as nodes of a reduced, ordered decision diagram.

Equal functions are one node, whichever regions they come from. Restricting a function to one
side of a plane stretches that side's last atom over the rest of the axis, which changes no
optimum.

Missing is an axis's last atom, and the plane below it is the axis's *gap*. A function without that
plane sends missing where it sends the greatest value, which costs a tree nothing.

On an *unordered* axis a test sends any set of atoms low. There each atom that a side lacks copies
one that it has, and so can go wherever that one goes. All its planes count as one, the first.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.faces import NO_PLANE
from exactree.solver.kernels.minimize.lossy import new_cache, recall, remember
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
    int64,
    scratch_of,
)
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, lowest_bit, mixed

_HEAVIEST = 1 << 29
_ENTER, _AFTER_LOW, _AFTER_HIGH, _AFTER_TAIL = range(4)
_BELOW_CHAIN, _PARTS, _ALIKE = range(3)  # the rows of `Diagram.atoms`


class Diagram(NamedTuple):
    axis_of: NDArray[np.int32]  # [plane], never falling
    planes_of: NDArray[np.uint64]  # [axis, word]
    first_plane: NDArray[np.int32]  # [axis + 1]
    is_unordered: NDArray[np.bool_]  # [axis]
    recent: NDArray[np.int64]  # a lossy cache: by a node and a test, the two sides
    stack: NDArray[np.int32]  # [level, (node, phase, low, high)], scratch
    atoms: NDArray[np.int32]  # [3, atom of an unordered axis], scratch
    facing: NDArray[np.int32]  # [label, axis]: 1 to look for the label's corners at the high end
    shares_facing: bool  # there may be more labels than rows
    counted: NDArray[np.int64]  # a lossy cache: by a node and two neighbours, the corners
    path: NDArray[np.int32]  # [level, column], scratch
    neighbours: NDArray[np.int32]  # scratch


# The search takes both kinds of function, and uses one.
_ROW, _ROWS = np.zeros(0, np.int32), np.zeros((0, 0), np.int32)
_WORDS, _FLAGS = np.zeros((0, 0), np.uint64), np.zeros(0, np.bool_)
NO_DIAGRAM = Diagram(
    _ROW, _WORDS, _ROW, _FLAGS, new_cache(0), _ROWS, _ROWS, _ROWS, False, new_cache(0), _ROWS, _ROW
)


@inlined
def goes_on(memo: Memo, diagram: Diagram, chain: int, axis: int) -> bool:
    plane = memo.cells[chain, TAG]
    return plane >= 0 and diagram.axis_of[plane] == axis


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
def node(memo: Memo, diagram: Diagram, plane: int, low: int, high: int) -> int:
    """`low` up to the plane, and `high` past it. Only `high` may go on with the same axis."""
    cells = memo.cells
    if low == FULL or high == FULL:
        return FULL
    axis = diagram.axis_of[plane]
    if low == (cells[high, FIRST] if goes_on(memo, diagram, high, axis) else high):
        return high
    scratch = scratch_of(memo)
    cells[scratch, TAG], cells[scratch, FIRST], cells[scratch, SECOND] = plane, low, high
    found = find(memo)
    if found >= 0:
        return found
    for word in range(KEY + 1, memo.words.shape[1]):
        memo.words[scratch, word] = memo.words[low, word] | memo.words[high, word]
    bit = diagram.first_plane[axis] if diagram.is_unordered[axis] else plane
    memo.words[scratch, KEY + 1 + (bit >> 6)] |= np.uint64(1) << np.uint64(bit & 63)
    paths = min(cells[low, WEIGHT] + cells[high, WEIGHT], _HEAVIEST)
    count_planes(memo, scratch)
    return insert(memo, found, 1, False, paths)


@inner
def _on_members(memo: Memo, diagram: Diagram, chain: int, members: int) -> int:
    """A chain of an unordered axis on some of its atoms, or FULL."""
    cells, below = memo.cells, diagram.atoms[_BELOW_CHAIN]
    axis = diagram.axis_of[cells[chain, TAG]]
    first, atoms = diagram.first_plane[axis], atoms_of(diagram, axis)
    for atom in range(atoms):
        if goes_on(memo, diagram, chain, axis) and cells[chain, TAG] < first + atom:
            chain = cells[chain, SECOND]
        below[atom] = cells[chain, FIRST] if goes_on(memo, diagram, chain, axis) else chain
    tail, above = int64(FULL), -1
    for atom in range(atoms - 1, -1, -1):
        if members >> atom & 1:
            is_last = above < 0
            tail = (
                below[atom]
                if is_last
                else node(memo, diagram, first + above - 1, below[atom], tail)
            )
            above = atom
    return tail


@inlined
def atoms_of(diagram: Diagram, axis: int) -> int:
    return diagram.first_plane[axis + 1] - diagram.first_plane[axis] + 1


@inlined
def restrict(
    memo: Memo, diagram: Diagram, root: int, plane: int, gap: int, members: int, key: int
) -> tuple[int, int]:
    """The function on each side of the plane, or FULL.

    Given the axis's `gap`, both sides keep the missing value. With NO_PLANE only the high one does.
    Given `members`, the sides are those atoms of the plane's axis, and the rest. `key` stands for
    these three in the cache.
    """
    cells, stack, recent, axis_of = memo.cells, diagram.stack, diagram.recent, diagram.axis_of
    axis = axis_of[plane]
    low = high = root
    top = 0
    stack[0, 0], stack[0, 1] = root, _ENTER
    while top >= 0:
        at, phase = stack[top, 0], stack[top, 1]
        own, first, second = cells[at, TAG], cells[at, FIRST], cells[at, SECOND]
        hashed = mixed(np.uint64(key) << np.uint64(32), np.uint64(at))
        slot = int64(hashed & np.uint64(len(recent) - 1))
        if phase == _ENTER:
            on_axis = np.uint64(0)
            for word in range(diagram.planes_of.shape[1]):
                on_axis |= memo.words[at, KEY + 1 + word] & diagram.planes_of[axis, word]
            if not on_axis:
                low = high = at
            elif own >= plane and not members:
                low, high = first, second if own == plane else at
                if gap != NO_PLANE:
                    while goes_on(memo, diagram, second, axis):
                        second = cells[second, SECOND]
                    low = node(memo, diagram, gap, first, second)
                    if low == FULL:
                        return FULL, FULL
            else:
                is_known, low, high = recall(recent[slot], at, key)
                if not is_known and members and own >= plane:
                    low = _on_members(memo, diagram, at, members)
                    high = _on_members(memo, diagram, at, ~members)
                    if low == FULL or high == FULL:
                        return FULL, FULL
                elif not is_known:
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
                low = node(memo, diagram, own, first, low)
            else:
                low = node(memo, diagram, own, stack[top, 2], low)
                high = node(memo, diagram, own, stack[top, 3], high)
            if low == FULL or high == FULL:
                return FULL, FULL
            remember(recent[slot], at, key, low, high, memo.scratch >= 0)
        top -= 1
    return low, high


@inner
def sides_of(memo: Memo, diagram: Diagram, function: int, plane: int) -> tuple[int, int]:
    """As `restrict`. The low side of a gap is the function where that axis is not missing."""
    return restrict(memo, diagram, function, plane, int64(NO_PLANE), int64(0), plane)


@kernel(allocates=False)
def on_each_atom(
    memo: Memo, diagram: Diagram, function: int, axis: int, parts: NDArray[np.int32]
) -> bool:
    """Write the function on each atom of an axis. Says whether the memo had room."""
    last = atoms_of(diagram, axis) - 1
    for atom in range(last):
        parts[atom], function = sides_of(memo, diagram, function, diagram.first_plane[axis] + atom)
        if function == FULL:
            return False
    parts[last] = function
    return True


@inner
def count_classes(memo: Memo, diagram: Diagram, function: int, axis: int) -> int:
    """On how many atoms of an unordered axis the function is different, or FULL."""
    parts, alike, classes = diagram.atoms[_PARTS], diagram.atoms[_ALIKE], 0
    if not on_each_atom(memo, diagram, function, axis, parts):
        return FULL
    for atom in range(atoms_of(diagram, axis)):
        alike[atom] = 0
        for other in range(atoms_of(diagram, axis)):
            alike[atom] |= (parts[other] == parts[atom]) << other
        classes += lowest_bit(np.uint64(alike[atom])) == atom
    return classes


@inlined
def keeps_classes(diagram: Diagram, members: int) -> bool:
    """After `count_classes`. A tree can send a whole class where it sends one atom of it."""
    left = members
    while left:
        alike = diagram.atoms[_ALIKE, lowest_bit(np.uint64(left))]
        if alike & ~members:
            return False
        left &= ~alike
    return True
