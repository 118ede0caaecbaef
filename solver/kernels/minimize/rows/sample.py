"""The rows under search, and the scratch arrays of the kernels.

A *column* ranks the rows, and each test of the family is a threshold on one. A *direction* is a
column read upwards or downwards. A set of rows is a bit set.
"""

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.numba_ext.jit import inlined, inner, lowest_bit, popcount
from exactree.solver.kernels.numba_ext.structs import Struct
from exactree.solver.kernels.numba_ext.vectors import LANES

MOST_ROWS = 1 << 14  # so that ranks and positions fit in 16 bits
_SPARSE = 8  # a set with fewer than one row in so many is sorted, not looked for in an order
Rows = NDArray[np.uint64]


class Sample(Struct):
    """`ranks` are [column, row], from 0. Rows with one `leaf_of` share a leaf of a known tree."""

    def __init__(
        self, ranks: NDArray[np.int16], labels: NDArray[np.int32], leaf_of: NDArray[np.int32]
    ) -> None:
        columns, height = ranks.shape
        width = -(-columns // LANES) * LANES
        values = np.zeros((2, width, height), np.int16)
        values[0, :columns], values[1, :columns] = ranks, -ranks
        values = values.reshape(2 * width, height)
        order = np.argsort(values, axis=1, kind="stable")
        ordered = np.take_along_axis(values, order, axis=1)
        is_first = np.ones((2 * width, height + 1), np.bool_)
        is_first[:, 1:-1] = ordered[:, 1:] != ordered[:, :-1]
        places = np.arange(height + 1, dtype=np.int16)
        positions = np.empty_like(values)
        np.put_along_axis(positions, order, places[:-1], axis=1)
        starts = np.maximum.accumulate(np.where(is_first, places, 0), axis=1)
        ends = np.minimum.accumulate(np.where(is_first, places, height)[:, ::-1], axis=1)
        super().__init__(
            columns=columns,
            width=width,  # direction d + width is the opposite of d
            values=np.ascontiguousarray(values.T),  # [row, direction]
            order=order.astype(np.int16),  # [direction, position]: the rows, least value first
            positions=positions,  # [direction, row]
            starts=np.ascontiguousarray(starts[:, :-1]),  # where a position's tie starts
            ends=np.ascontiguousarray(ends[:, -2::-1]),  # and the position after it
            labels=labels,
            leaf_of=leaf_of,
            least=np.empty((2, 2 * width), np.int16),  # [label, direction], among some rows
            floors=np.empty(2 * width, np.int16),
            open=np.empty(2 * width // LANES, np.int64),
            listed=np.empty(height, np.int16),
            few=np.empty(128, np.int16),  # as `listed`, but kept for longer
            taken=np.zeros((height + 63) // 64, np.uint64),  # positions, left empty
            has_label=np.empty(int(labels.max()) + 1, np.bool_),
        )


@inlined
def holds(rows: Rows, row: int) -> bool:
    return (rows[row >> 6] >> np.uint64(row & 63)) & np.uint64(1) != 0


@inlined
def height_of(rows: Rows) -> int:
    height = 0
    for word in range(len(rows)):
        height += np.int64(popcount(rows[word]))  # type: ignore[assignment]
    return height


@inlined
def list_rows(sample: Sample, rows: Rows, most: int) -> int:
    """Write the first rows to `listed`. Gives how many."""
    count = 0
    for word in range(len(rows)):
        bits = rows[word]
        while bits and count < most:
            sample.listed[count] = 64 * word + lowest_bit(bits)
            count += 1
            bits &= bits - np.uint64(1)
    return count


@inlined
def opposite(sample: Sample, direction: int) -> int:
    return direction - sample.width if direction >= sample.width else direction + sample.width


@inlined
def list_in_order(sample: Sample, rows: Rows, direction: int) -> bool:
    """Write the rows to `listed` by their positions, if they are few. Says whether they are."""
    taken, order = sample.taken, sample.order[direction]
    if _SPARSE * height_of(rows) > len(order):
        return False
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            at = sample.positions[direction, 64 * word + lowest_bit(bits)]
            taken[at >> 6] |= np.uint64(1) << np.uint64(at & 63)
            bits &= bits - np.uint64(1)
    count = 0
    for word in range(len(taken)):
        bits, taken[word] = taken[word], 0
        while bits:
            sample.listed[count] = order[64 * word + lowest_bit(bits)]
            count += 1
            bits &= bits - np.uint64(1)
    return True


@inner
def take_prefix(sample: Sample, rows: Rows, direction: int, end: int, prefix: Rows) -> None:
    """Those of the rows that come before a position."""
    order = sample.order[direction]
    if 2 * height_of(rows) < min(end, len(order) - end):
        for word in range(len(rows)):
            bits, kept = rows[word], np.uint64(0)
            while bits:
                is_before = sample.positions[direction, 64 * word + lowest_bit(bits)] < end
                kept |= (bits & -bits) * np.uint64(is_before)
                bits &= bits - np.uint64(1)
            prefix[word] = kept
        return
    is_short = 2 * end <= len(order)
    for word in range(len(rows)):
        prefix[word] = np.uint64(0) if is_short else rows[word]
    for at in range(0 if is_short else end, end if is_short else len(order)):
        row = order[at]
        prefix[row >> 6] ^= rows[row >> 6] & np.uint64(1) << np.uint64(row & 63)
