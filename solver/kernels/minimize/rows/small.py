"""Whether rows need two tests, or three, from each label's bounding box.

One test is enough for two labels exactly if their boxes lie apart in some column.
"""

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.rows.sample import (
    Rows,
    Sample,
    holds,
    list_in_order,
    list_rows,
    opposite,
)
from exactree.solver.kernels.numba_ext.jit import inlined, inner, lowest_bit
from exactree.solver.kernels.numba_ext.vectors import LANES, larger, load, smaller, store

NO, YES, UNDECIDED = range(3)
_FAR = 1 << 14  # above every value
_PIVOTS = 4
_FIRST_ROWS = 64  # which are nearly always enough for a yes


@inlined
def _clear(sample: Sample) -> None:
    for at in range(0, 2 * sample.width, LANES):
        store(sample.least[0], at, _FAR)
        store(sample.least[1], at, _FAR)


@inlined
def _add(sample: Sample, row: int, side: int) -> None:
    least, values = sample.least[np.int64(side)], sample.values[row]
    for at in range(0, 2 * sample.width, LANES):
        store(least, at, smaller(load(least, at), load(values, at)))


@inlined
def _apart_from(sample: Sample, at: int) -> int:
    """The first block of directions from `at` on in which the boxes lie apart, or the end."""
    width = sample.width
    while at < 2 * width:
        across = at - width if at >= width else at + width
        if (0 - load(sample.least[1], across)) < load(sample.least[0], at):
            break
        at += LANES
    return at


@inner
def first_too_many(sample: Sample, rows: Rows, direction: int, tests: int) -> int:
    """The first position up to which the rows need more than 0 tests, or 1. There must be one."""
    is_listed = tests > 0 and list_in_order(sample, rows, direction)
    order = sample.listed if is_listed else sample.order[direction]
    first, second, apart = -1, -1, 0
    if tests:
        _clear(sample)
    for at in range(len(order)):
        if holds(rows, order[at]):
            label = sample.labels[order[at]]
            first = label if first < 0 else first
            second = label if second < 0 and label != first else second
            if label != first and (label != second or not tests):
                break
            if tests:
                _add(sample, order[at], label != first)
                apart = _apart_from(sample, apart)
                if apart == 2 * sample.width:
                    break
    return sample.positions[direction, order[at]]


@inlined
def _take(
    sample: Sample, row: int, seen: tuple[int, int, int]
) -> tuple[bool, tuple[int, int, int]]:
    """Whether the rows need two tests once this one joins them, and what is then `seen`.

    That is their first two labels, and where to go on looking for a direction that parts them.
    """
    first, second, apart = seen
    label = sample.labels[row]
    first = label if first < 0 else first
    second = label if second < 0 and label != first else second
    _add(sample, row, label != first)
    apart = _apart_from(sample, apart)
    is_needed = apart == 2 * sample.width or (label != first and label != second)
    return is_needed, (first, second, apart)


@inner
def needs_two(sample: Sample, rows: Rows) -> bool:
    seen = -1, -1, 0
    _clear(sample)
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            is_needed, seen = _take(sample, 64 * word + lowest_bit(bits), seen)
            if is_needed:
                return True
            bits &= bits - np.uint64(1)
    return False


@inlined
def _listed_need_two(sample: Sample, rows: NDArray[np.int16], direction: int, floor: int) -> bool:
    """Those of them whose value in a direction is at least the floor. It leaves their boxes."""
    seen = -1, -1, 0
    _clear(sample)
    for row in rows:
        if sample.values[row, direction] >= floor:
            is_needed, seen = _take(sample, row, seen)
            if is_needed:
                return True
    return False


@inner
def has_two_each_side(sample: Sample, count: int, direction: int) -> bool:
    """Whether a short search finds a threshold with two tests needed on each side, among `few`."""
    rows, low, high, tries = sample.few[:count], -_FAR, _FAR, 0
    for row in rows:
        value = sample.values[row, direction]
        if low < value < high:
            if not _listed_need_two(sample, rows, direction, value):
                high = value
            elif not _listed_need_two(sample, rows, opposite(sample, direction), 1 - value):
                low = value
            else:
                return True
            tries += 1
            if tries == _PIVOTS:
                break
    return False


@inner
def needs_three(sample: Sample, rows: Rows) -> int:
    """UNDECIDED if there are more than two labels."""
    count = list_rows(sample, rows, _FIRST_ROWS)
    answer = _listed_need_three(sample, count)
    if answer == NO and count == _FIRST_ROWS:
        return _listed_need_three(sample, list_rows(sample, rows, len(sample.listed)))
    return answer


@inner
def _listed_need_three(sample: Sample, count: int) -> int:
    """A tree of two tests first cuts off a tail with one label, at best the longest in its
    direction. Rows that need two tests refute every direction whose tail holds none of them."""
    least, floors, listed = sample.least, sample.floors, sample.listed
    first, second = sample.labels[listed[0]] if count else -1, -1
    _clear(sample)
    for at in range(count):
        label = sample.labels[listed[at]]
        second = label if second < 0 and label != first else second
        if label != first and label != second:
            return UNDECIDED
        _add(sample, listed[at], label != first)
    if second < 0:
        return NO
    for block in range(len(sample.open)):
        ours, theirs = load(least[0], block * LANES), load(least[1], block * LANES)
        store(floors, block * LANES, larger(ours, theirs))
        sample.open[block] = smaller(ours, theirs) < larger(ours, theirs)
    for block in range(len(sample.open)):
        while sample.open[block]:
            direction = block * LANES + lowest_bit(sample.open[block])
            if not _listed_need_two(sample, listed[:count], direction, floors[direction]):
                return NO
            for later in range(block, len(sample.open)):
                both = smaller(load(least[0], later * LANES), load(least[1], later * LANES))
                sample.open[later] &= both < load(floors, later * LANES)
    return YES
