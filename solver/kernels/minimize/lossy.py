"""A row of a lossy cache that threads share: four 32-bit numbers, behind a sequence lock.

The row's version counts, in its low bits, the threads that are trying to write, and above those
the tries so far. Nobody waits: a write that meets another is dropped, and a read that does misses.
"""

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.memo import int64
from exactree.solver.kernels.numba_ext.atomics import shared_add
from exactree.solver.kernels.numba_ext.jit import inlined, shared_read

_KEY, _VALUE, _VERSION, ROW_WORDS = range(4)
_WRITERS = (1 << 16) - 1  # more than there can be threads
_LOW = (1 << 32) - 1


def new_cache(slots: int) -> NDArray[np.int64]:
    return np.zeros((slots, ROW_WORDS), np.int64)


@inlined
def _pair(high: int, low: int) -> int:
    return int64(high) << 32 | low & _LOW


@inlined
def recall(row: NDArray[np.int64], node: int, other: int) -> tuple[bool, int, int]:
    """Whether the row holds this key, and its two numbers. The second is never negative."""
    version = shared_read(row, _VERSION)
    key, value = shared_read(row, _KEY), shared_read(row, _VALUE)
    is_whole = (version & _WRITERS == 0) & (shared_read(row, _VERSION) == version)
    return is_whole & (key == _pair(node + 1, other)), value >> 32, value & _LOW


@inlined
def remember(
    row: NDArray[np.int64], node: int, other: int, first: int, second: int, is_shared: bool
) -> None:
    if not is_shared or shared_add(row, _VERSION, 1) & _WRITERS == 0:
        row[_KEY], row[_VALUE] = _pair(node + 1, other), _pair(first, second)
    if is_shared:
        shared_add(row, _VERSION, _WRITERS)
