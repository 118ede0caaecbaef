"""Lays a problem out for the `screens` brancher: its tests in chains, and each row's cap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.greedy import split_gain
from exactree.solver.kernels.fit.layout import (
    COUNT,
    ENTROPY,
    GAINS,
    RATE,
    WEIGHT,
    RowSums,
    aligned,
    bit_set,
)
from exactree.solver.kernels.fit.screens.brancher import FACTS, MARK, Screens, branch
from exactree.solver.kernels.fit.screens.criteria import NO_GAIN
from exactree.solver.kernels.fit.screens.screen import STRIDE, Screen, sum_by_test
from exactree.solver.kernels.fit.stack import Stack
from exactree.solver.kernels.numba_ext.jit import kernel, lowest_bit
from exactree.solver.kernels.numba_ext.structs import Struct, address_of
from exactree.solver.kernels.numba_ext.vectors import LANES

_ONE = np.uint64(1)
_SPARE_ROWS = 3  # of `passes`, whose masks are read four at a time
_LOG_OF_MOST = 37  # No weight is above 2^53, so none has a greater logarithm.


class ScreenLayout:
    """`passing[test]` is the bit set of the rows that pass, and every row passes test 0.

    Test t of the layout is `passing[order[t]]` or, if `flipped[t]`, its complement: each is turned
    so that at most half the rows pass.
    """

    def __init__(self, passing: NDArray[np.uint64], rows: RowSums) -> None:
        self._rows, (self.tests, self.words), height = rows, passing.shape, len(rows.stats)
        sizes = np.bitwise_count(passing).sum(axis=1)
        flipped = (2 * sizes > height) & (sizes < height)
        bits = np.where(flipped[:, None], passing ^ passing[0], passing)
        by_size = np.argsort(np.where(flipped, height - sizes, sizes)[1:], stable=True) + 1
        chains = np.zeros(self.tests, np.int64)
        _find_chains(bits, by_size, chains, np.zeros_like(chains))
        self.order = np.append(0, by_size[np.argsort(chains[by_size], stable=True)])
        self.flipped, self._bits = flipped[self.order], bits[self.order]
        extends = np.append(False, np.diff(chains[self.order]) == 0)
        own = np.where(extends[:, None], self._bits ^ np.roll(self._bits, 1, axis=0), self._bits)
        self._bottoms = np.append(
            [0, 0], np.cumsum(np.bitwise_count(own[1:]).sum(axis=1, dtype=int))
        )
        self._table = {
            "own": own,
            "extends": extends.astype(np.int64),
            "passes": np.zeros((height + _SPARE_ROWS, -(-self.tests // LANES)), np.uint16),
            "starts": np.zeros(height + 1, np.int64),
            "owners": np.empty(self._bottoms[-1], np.int16),
        }
        self._index = Struct(**self._table)
        _index_rows(self._bits, self._index)
        self._caps = _caps(rows)

    def best_tests(
        self, nodes: list[NDArray[np.intp]], stats: NDArray[np.float64], criterion: int
    ) -> list[int]:
        sums = np.empty((stats.shape[1], self.width))
        limits = criterion, self._rows.min_rows
        return [_best_test(self._index, rows, stats, *limits, sums) for rows in nodes]

    def bits(self, rows: NDArray[np.bool_]) -> NDArray[np.uint64]:
        return bit_set(rows, self.words)

    @property
    def width(self) -> int:
        """The number of tests, rounded up to whole vectors."""
        return LANES * self._table["passes"].shape[1]

    def screen(self, only_stumps: bool = False) -> Screen:
        """One that sees `only_stumps` below a side needs no table for every two tests."""
        kept = 2 if only_stumps else self.tests
        stats, floors, criterion, min_rows = self._rows
        labels, width = stats.shape[1] - 2, self.width
        has_counts = min_rows > 0 and not np.array_equal(stats[:, WEIGHT], stats[:, COUNT])
        channels = labels + 1 + has_counts
        return Screen(
            **self._table,
            stats=stats,
            floors=floors,
            criterion=criterion,
            labels=labels,
            block_work=channels * (20 if criterion in (ENTROPY, RATE) else 6),
            sums=np.empty(stats.shape[1]),
            values=np.empty((channels, len(stats)), np.int32),
            apart=np.empty(len(stats)),
            least=0,
            reals=np.empty(2),
            pairs=aligned((kept, channels, width), np.int32),
            triples=aligned((kept, channels, width), np.int32),
            buckets=np.empty(self._bottoms[-1], np.int32),
            bottoms=self._bottoms,
            tops=self._bottoms.copy(),
            running=aligned((channels, width + STRIDE), np.int32),
            rest=aligned((channels, width), np.int32),
            stumps=aligned((kept, 4 * width), np.float32),
            found=np.full((4, width), NO_GAIN, np.float32),
            float32=np.empty(0, np.float32),
            outer=0,
            cursor=0,
        )

    def brancher(self, stack: Stack) -> tuple[int, Struct]:
        slots, width, stats = 6, self.width, self._rows.stats
        state = Screens(
            stack=stack,
            screen=self.screen(),
            bits=self._bits,
            caps=self._caps,
            owner=-1,
            sides=aligned((slots, FACTS, 2, width), np.float64),
            gains=aligned((slots, 4, 2, width), np.float64),
            live=np.empty((slots, self.tests), np.int8),
            marks=np.empty(slots, MARK),
            members=np.empty(len(stats), np.int32),
            shared=aligned((width,), np.float64),
        )
        return address_of(branch, state), state

    def growth(self, state: Struct) -> list[tuple[Struct, str, int]]:
        return [(state, name, 2 * len(state.marks)) for name in ("sides", "gains", "live", "marks")]


def _caps(rows: RowSums) -> NDArray[np.float64]:
    """The most that adding each row to any leaf can raise its loss, rounded so that sums are exact.

    A squared error rises by at most the row's own, against a mean of other targets. An entropy
    rises by at most that of telling the row from the rest. Under RATE, a row of amount a and
    weight w adds at most a log(all weight / w) for itself, and w times the highest rate for the
    others.
    """
    caps = weights = rows.stats[:, WEIGHT]
    if rows.criterion == ENTROPY:
        caps = weights * (1 + np.log(max(weights.sum(), 1) / np.maximum(weights, 1)))
    elif rows.criterion == RATE:
        amounts, divisors = rows.stats[:, 0], np.maximum(weights, 1)
        for_others = np.minimum(weights * (amounts / divisors).max(), amounts.sum() * _LOG_OF_MOST)
        caps = amounts * np.log(max(weights.sum(), 1) / divisors) + for_others + 1
    elif rows.criterion != GAINS:
        targets = rows.stats[:, :WEIGHT] / np.maximum(weights, 1)[:, None]
        reach = np.maximum(targets - targets.min(axis=0), targets.max(axis=0) - targets)
        norms = np.linalg.norm(targets, axis=1)
        caps = weights * np.minimum((reach**2).sum(axis=1), (norms + norms.max()) ** 2)
    step = 2.0 ** max(0, np.frexp(caps.sum())[1] - 51)
    return (np.floor(caps / step) + 1) * step


@kernel(allocates=False)
def _find_chains(bits: Any, by_size: Any, chains: Any, is_extended: Any) -> None:
    """Put each test in the chain that ends with its largest subset, or else in a new one."""
    for at, test in enumerate(by_size):
        chains[test] = at + 1
        for earlier in by_size[:at][::-1]:
            word = 0
            while word < bits.shape[1] and not bits[earlier, word] & ~bits[test, word]:
                word += 1
            if word == bits.shape[1] and not is_extended[earlier]:
                chains[test], is_extended[earlier] = chains[earlier], True
                break


@kernel(allocates=False)
def _index_rows(bits: Any, table: Struct) -> None:
    """Fill in `passes`, `starts` and `owners`, as `Screen` describes them."""
    for word in range(bits.shape[1]):
        for test in range(len(bits)):
            rest = bits[test, word]
            while rest:
                table.passes[64 * word + lowest_bit(rest), test // LANES] |= 1 << test % LANES
                rest &= rest - _ONE
    entry = 0
    for row, masks in enumerate(table.passes[:-_SPARE_ROWS]):
        previous = -1
        for block, mask in enumerate(masks):
            rest = np.int64(mask)
            while rest:
                test = LANES * block + lowest_bit(rest)
                if test and not (table.extends[test] and previous == test - 1):
                    table.owners[entry] = test
                    entry += 1
                previous, rest = test, rest & rest - 1
        table.starts[row + 1] = entry


@kernel(allocates=False)
def _best_test(table: Any, rows: Any, stats: Any, criterion: int, min_rows: int, sums: Any) -> int:
    for column in range(len(sums)):
        sum_by_test(table, rows, stats[:, column], sums[column])
    best, most = -1, -1.0
    for test in range(1, len(table.own)):
        gain = split_gain(sums[:, test], sums[:, 0], criterion, min_rows)
        # Rounding, and so the order of the rows, must not break a tie.
        if gain > most + 1e-13 * abs(most):
            best, most = test, gain
    return best
