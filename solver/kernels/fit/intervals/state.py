"""What the brancher for many thresholds keeps: each node's chains, and its open intervals."""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.intervals.sweeps import NO_LOSS
from exactree.solver.kernels.fit.stack import (
    INFINITE,
)
from exactree.solver.kernels.numba_ext.jit import inlined
from exactree.solver.kernels.numba_ext.structs import Struct
from exactree.solver.kernels.numba_ext.vectors import LANES

# The tests of the entries from `low` up to `high`, and a lower bound for each side of them all.
# `left_chains` and `right_chains` have bit c % 64 set if a stump on chain c may serve that side.
_INTERVAL = "chain low high left right postponed left_chains right_chains"
INTERVAL = np.dtype([(name, np.int64) for name in _INTERVAL.split()])
EVERY_CHAIN = -1
# One lane's test has the entries from `begin` up to `end`, in the interval numbered `source`.
# Its sides cost `left` and `right`.
PROBE = np.dtype([(name, np.int64) for name in ("source", "begin", "end", "left", "right")])
# How many intervals are open, the one that is the candidate, and a bound on trees of depth two.
MARK = np.dtype([(name, np.int64) for name in ("size", "current", "lower")])

# Taken last in, first out, intervals pile up by at most two batches for each halving.
SPARE_INTERVALS = 2 * LANES * 34


class Chains(Struct):
    """A *chain* is a run of tests, each passed by the rows of the one before and some more.

    Chain c has the entries from `bounds[c]` to `bounds[c + 1]`. Entry e says that `tests[e]`
    is the first of the chain that `rows[e]` passes; a row that passes none has no entry.
    Tests are numbered in the order of their entries, and there are `size` of them.
    """

    def __init__(self, rows: Any, tests: Any, bounds: Any, size: int) -> None:
        super().__init__(rows=rows, tests=tests, bounds=bounds, size=size)


class Intervals(Struct):
    """`open[slot]` holds a node's intervals. `batch`, `probes` and `sums` are scratch.

    `free` and `full` are the addresses of the sweeps without and with a limit on rows per leaf,
    and `free_data` and `full_data` those of their `Sweep`s. One entry costs them `effort`.
    """


@inlined
def price(stack: Any, loss: float, leaves_cost: int) -> int:
    if loss >= NO_LOSS or leaves_cost == INFINITE:
        return INFINITE
    return np.int64(loss + 0.5) * stack.error_cost + leaves_cost


@inlined
def first_from(tests: Any, low: int, high: int, test: int) -> int:
    """The first entry in the range whose test is at least this one."""
    while low < high:
        middle = low + high >> 1
        low, high = (middle + 1, high) if tests[middle] < test else (low, middle)
    return low


@inlined
def entries_of_test(tests: Any, low: int, high: int, entry: int) -> tuple[int, int]:
    """Where the entries of this entry's test begin and end."""
    test = tests[entry]
    return first_from(tests, low, entry, test), first_from(tests, entry, high, test + 1)


@inlined
def add_interval(
    intervals: Intervals, slot: int, chain: int, span: Any, left: int, right: int
) -> None:
    mark = intervals.marks[slot]
    if span[0] < span[1]:
        new = intervals.open[slot, mark.size]
        new.chain, new.low, new.high, new.left, new.right = chain, span[0], span[1], left, right
        new.postponed, new.left_chains, new.right_chains = False, EVERY_CHAIN, EVERY_CHAIN
        mark.size += 1
