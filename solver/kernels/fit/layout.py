"""What the search engine asks of a problem that is laid out for one of the branchers."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.stack import Stack
from exactree.solver.kernels.numba_ext.structs import Struct

# The criteria, which say how a leaf's loss follows from the sums of `stats[row]` over its rows.
# GAINS: a column for each label, with what predicting it saves on the row.
# SQUARES: a column for each coordinate of the target, times the row's weight.
# ENTROPY: a column for each label, with the part of the row's weight that has it.
# RATE: one column, with an amount. The weight is then what the amount is a rate of.
CRITERIA = ("gains", "squares", "entropy", "rate")
GAINS, SQUARES, ENTROPY, RATE = range(4)
# The last two columns of a `stats[row]`, which follow those.
WEIGHT, COUNT = -2, -1
# Weights that total less than this can be doubled and added in int32 lanes.
NARROW_WEIGHT = 2**29


class RowSums(NamedTuple):
    """What a brancher knows of each row. `floors[row]` is what it loses in a leaf of its own."""

    stats: NDArray[np.float64]
    floors: NDArray[np.float64]
    criterion: int
    min_rows: int


class Layout(Protocol):
    """There are `tests` tests, and a set of rows takes `words` words."""

    words: int
    tests: int

    def best_tests(
        self, nodes: list[NDArray[np.intp]], stats: NDArray[np.float64], criterion: int
    ) -> list[int]:
        """For each of these disjoint sets of rows, the test that gains most by `split_gain`.

        It is -1 where no test parts the rows.
        """

    def bits(self, rows: NDArray[np.bool_]) -> NDArray[np.uint64]:
        """A set of rows as the brancher's bit set."""

    def brancher(self, stack: Stack) -> tuple[int, Struct]:
        """The address of the brancher's function, and its state for one thread."""

    def growth(self, state: Struct) -> list[tuple[Struct, str, int]]:
        """The arrays to lengthen after TOO_SHORT: their owners, names and new lengths."""


def aligned(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.empty(size + 64, np.uint8)
    return space[-space.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def bit_set(rows: NDArray[np.bool_], words: int) -> NDArray[np.uint64]:
    bits = np.zeros(8 * words, np.uint8)
    bits[: (len(rows) + 7) // 8] = np.packbits(rows, bitorder="little")
    return bits.view("<u8").astype(np.uint64, copy=False)
