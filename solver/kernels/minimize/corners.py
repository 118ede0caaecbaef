"""Counts the corners of a function, each of which needs a leaf of its own.

Each label faces one way along each axis. A *corner* is a point from which every step that way
leaves the grid or changes the label. Among categories, a step goes to any later one. A corner must
be the farthest point of its leaf in that direction, and a leaf has only one. It is also the
farthest point of its path in the diagram.

So the count walks the paths, and takes along the *neighbours*: what the function is one step beyond
each interval on the path. Labels past the rows of `Diagram.facing` share its last row.
"""

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.diagram import Diagram, goes_on
from exactree.solver.kernels.minimize.lossy import recall, remember
from exactree.solver.kernels.minimize.memo import CORNERS, FIRST, SECOND, TAG, WEIGHT, Memo, int64
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, mixed, must_stop

FACINGS = 4  # an entry's word of CORNERS has a count of 16 bits for each
_MOST_PATHS = (1 << 16) - 1
_MOST_TRIALS = 2000
_WORTH_CACHING = 6  # paths
_NONE = -1
# The columns of `Diagram.path`: an axis's chain, the rest of it, the interval before that and the
# plane above this, where its neighbours start and end, the corners so far, and its cache slot.
_HEAD, _REST, _BELOW, _BELOW_PLANE, _START, _END, _TOTAL, _SLOT, PATH_COLUMNS = range(9)


@inlined
def _settle(
    memo: Memo, diagram: Diagram, at: int, start: int, end: int, side: int
) -> tuple[int, int]:
    """Bring the neighbours down to the node's axis, and drop those that are sure to differ.

    Gives the count if that settles it, and the neighbours' new end.
    """
    cells, axis_of, last = memo.cells, diagram.axis_of, len(diagram.facing) - 1
    is_leaf = cells[at, TAG] < 0
    if is_leaf and min(cells[at, FIRST], last) != side:
        return 0, start
    axis, kept = len(diagram.planes_of) if is_leaf else axis_of[cells[at, TAG]], start
    for place in range(start, end):
        other = diagram.neighbours[place]
        while cells[other, TAG] >= 0 and axis_of[cells[other, TAG]] < axis:
            other = cells[other, FIRST + diagram.facing[side, axis_of[cells[other, TAG]]]]
        may_match = cells[other, TAG] >= 0 or min(cells[other, FIRST], last) == side
        is_alone = side < last or not diagram.shares_facing
        if other == at or (cells[other, TAG] < 0 and may_match and is_alone):
            return 0, start
        diagram.neighbours[kept] = other
        kept += may_match
    return 1 if is_leaf else _NONE, kept


@inlined
def _step(memo: Memo, diagram: Diagram, row: NDArray[np.int32], side: int) -> tuple[int, int]:
    """Take a row's next interval, and list its neighbours after the row's. Gives both's ends."""
    cells, neighbours, rest = memo.cells, diagram.neighbours, row[_REST]
    axis = diagram.axis_of[cells[row[_HEAD], TAG]]
    is_last, faces_high = not goes_on(memo, diagram, rest, axis), diagram.facing[side, axis]
    above = len(diagram.axis_of) if is_last else cells[rest, TAG]
    place, end = above if faces_high else row[_BELOW_PLANE] + 1, int64(row[_END])
    for at in range(row[_START], row[_END]):
        other = neighbours[at]
        while goes_on(memo, diagram, other, axis):
            other = cells[other, SECOND if place > cells[other, TAG] else FIRST]
        neighbours[end] = other
        end += 1
    if not faces_high and row[_BELOW] != _NONE:
        neighbours[end] = row[_BELOW]
        end += 1
    later = rest
    while faces_high and goes_on(memo, diagram, later, axis):
        later = cells[later, SECOND]
        neighbours[end] = cells[later, FIRST] if goes_on(memo, diagram, later, axis) else later
        end += 1
        if not diagram.is_unordered[axis]:
            break
    row[_BELOW], row[_BELOW_PLANE] = rest if is_last else cells[rest, FIRST], above
    row[_REST] = _NONE if is_last else cells[rest, SECOND]
    return row[_BELOW], end


@inlined
def _key(diagram: Diagram, start: int, end: int) -> tuple[int, int]:
    first = diagram.neighbours[start] if end > start else _NONE
    return first, diagram.neighbours[start + 1] if end > start + 1 else _NONE


@inner
def _count(memo: Memo, diagram: Diagram, function: int, side: int, trial: int) -> int:
    """The corners of one row of `facing`, or _NONE if the paths are too long.

    The parts of one function recur in many others, so their counts are cached, by the trial.
    """
    path, cache, stamp = diagram.path, diagram.counted, (trial * FACINGS + side) << 16
    level, at, start, end = -1, int64(function), int64(0), int64(0)
    while True:
        count, end = _settle(memo, diagram, at, start, end, side)
        slot = _NONE
        if count == _NONE and end - start <= 2 and memo.cells[at, WEIGHT] >= _WORTH_CACHING:
            first, second = _key(diagram, start, end)
            state = mixed(mixed(mixed(stamp + at, first), second), 0)
            slot = int64(state & np.uint64(len(cache) - 1))
            is_known, its_second, stamped = recall(cache[slot], at, first)
            if is_known and its_second == second and stamped & ~0xFFFF == stamp:
                count = stamped & 0xFFFF
        if count == _NONE:
            level += 1
            if level == len(path) or 2 * end - start + 64 > len(diagram.neighbours):
                return _NONE
            row = path[level]
            row[_HEAD], row[_REST], row[_BELOW], row[_BELOW_PLANE] = at, at, _NONE, _NONE
            row[_START], row[_END], row[_TOTAL], row[_SLOT], count = start, end, 0, slot, 0
        while level >= 0 and path[level, _REST] == _NONE:
            row = path[level]
            count += row[_TOTAL]
            if row[_SLOT] != _NONE:
                first, second = _key(diagram, row[_START], row[_END])
                is_shared = memo.scratch >= 0
                remember(cache[row[_SLOT]], row[_HEAD], first, second, stamp + count, is_shared)
            level -= 1
        if level < 0:
            return count
        path[level, _TOTAL] += count
        at, end = _step(memo, diagram, path[level], side)
        start = path[level, _END]


@inlined
def _facing_count(memo: Memo, function: int, side: int) -> int:
    return int64(memo.words[function, CORNERS]) >> 16 * side & 0xFFFF


@inlined
def corners_of(memo: Memo, function: int) -> int:
    """0 if they have not been counted."""
    total = 0
    for side in range(FACINGS):
        total += _facing_count(memo, function, side)
    return total


@kernel(allocates=False, forceinline=True)
def corner_bound(memo: Memo, diagram: Diagram, function: int) -> int:
    """cost ≥ corners - 1. The counts are kept in the entry."""
    if not memo.words[function, CORNERS] and memo.cells[function, WEIGHT] <= _MOST_PATHS:
        counts = 0
        for side in range(len(diagram.facing)):
            count = _count(memo, diagram, int64(function), side, int64(0))
            if count == _NONE:
                return 0
            counts |= count << 16 * side
        memo.words[function, CORNERS] = counts
    return max(corners_of(memo, function) - 1, 0)


@inlined
def corners_beyond(
    memo: Memo, diagram: Diagram, whole: int, part: int, plane: int, is_high: int
) -> int:
    """cost(whole) ≥ cost(part) + this, if the part is the whole on one side of an ordered plane.

    The leaf of a corner that lies outside the part and faces it does not meet the part, so the
    whole's tree loses that leaf there. The other corners that face that way are the part's own.
    """
    beyond = 0
    if memo.words[whole, CORNERS] and memo.words[part, CORNERS]:
        axis = diagram.axis_of[plane]
        for side in range(0 if diagram.is_unordered[axis] else len(diagram.facing)):
            if diagram.facing[side, axis] == is_high:
                beyond += _facing_count(memo, whole, side) - _facing_count(memo, part, side)
    return beyond


@kernel(allocates=False)
def face_the_most_corners(
    memo: Memo, diagram: Diagram, function: int, signals: NDArray[np.int64]
) -> None:
    """Any facing gives a true bound. Turn one axis at a time, or all, while that raises it."""
    axes = diagram.facing.shape[1]
    for side in range(len(diagram.facing) if memo.cells[function, WEIGHT] <= _MOST_PATHS else 0):
        facing, trial, in_vain = diagram.facing[side], int64(1), 0
        most = _count(memo, diagram, function, side, trial)
        while in_vain <= axes and trial < _MOST_TRIALS and not must_stop(signals):
            turned = (trial - 1) % (axes + 1) - 1
            first, last = max(turned, 0), axes if turned < 0 else turned + 1
            for axis in range(first, last):
                facing[axis] ^= 1 - diagram.is_unordered[axis]
            trial += 1
            count = _count(memo, diagram, function, side, trial)
            in_vain = 0 if count > most else in_vain + 1
            most = max(most, count)
            for axis in range(first, last if in_vain else first):
                facing[axis] ^= 1 - diagram.is_unordered[axis]
