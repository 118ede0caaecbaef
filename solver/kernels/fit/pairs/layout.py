"""A problem with few tests, laid out for the `pairs` brancher."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.greedy import best_by_outcomes
from exactree.solver.kernels.fit.layout import COUNT, WEIGHT, aligned, bit_set
from exactree.solver.kernels.fit.pairs import brancher as pairs
from exactree.solver.kernels.fit.pairs.counts import Counts
from exactree.solver.kernels.fit.pairs.outcomes import GROUP, pack_rows, tests_by_bit, unpack_rows
from exactree.solver.kernels.fit.stack import Stack
from exactree.solver.kernels.numba_ext.structs import Struct, address_of
from exactree.solver.kernels.numba_ext.vectors import LANES


class PairLayout:
    """`passing[test]` is the bit set of the rows that pass, and every row passes test 0.

    The bit sets have room for one more row, which stands for none.
    A row of weight w stands in one stratum for each binary digit of w.
    """

    def __init__(
        self, passing: NDArray[np.uint64], stats: NDArray[np.float64], min_rows: int
    ) -> None:
        self.tests, self._min_rows = len(passing), min_rows
        is_signed = stats.shape[1] == 4 and not min_rows
        self._labels = 1 if is_signed else stats.shape[1] - 2
        strata = list(_strata(stats.T.astype(np.int32, order="C"), is_signed, min_rows > 0))
        self._gains = np.zeros((self._labels + 1 + (min_rows > 0), len(strata)), np.int32)
        self._starts = np.cumsum([0, *(-(-len(rows) // 64) for rows, _ in strata)])
        self.words = max(1, int(self._starts[-1]))
        self._source = np.full(64 * self.words, len(stats), np.int32)
        for at, (rows, gains) in enumerate(strata):
            self._source[64 * self._starts[at] :][: len(rows)] = rows
            self._gains[list(gains), at] = list(gains.values())
        spans = [np.flatnonzero(gains) for gains in self._gains]
        self._spans = np.array([(s[0], s[-1] + 1) if len(s) else (0, 0) for s in spans], np.int64)
        packed = np.zeros((2 * passing.shape[1], _rounded(self.tests, GROUP)), np.int32)
        packed[:, : self.tests] = passing.view(np.int32).T
        self._by_bit = tests_by_bit(packed.shape[1] // GROUP)
        self._outcomes = np.empty((packed.shape[1] // GROUP, 32 * len(packed)), np.int64)
        unpack_rows(packed.take(self._by_bit, axis=1), self._outcomes)
        packed = np.empty((2 * self.words, packed.shape[1]), np.int32)
        pack_rows(self._outcomes, self._source, packed)
        self._bits = packed[:, : self.tests].T.copy().view(np.uint64)

    def best_tests(
        self, nodes: list[NDArray[np.intp]], stats: NDArray[np.float64], criterion: int
    ) -> list[int]:
        shape, limits = (stats.shape[1], len(self._by_bit)), (criterion, self._min_rows)
        bits = (
            best_by_outcomes(self._outcomes, rows, stats, *limits, np.zeros(shape))
            for rows in nodes
        )
        return [-1 if bit < 0 else int(self._by_bit[bit]) for bit in bits]

    def bits(self, rows: NDArray[np.bool_]) -> NDArray[np.uint64]:
        return bit_set(np.append(rows, False)[self._source], self.words)

    def brancher(self, stack: Stack) -> tuple[int, Struct]:
        slots, channels, width = 4, len(self._gains), _rounded(self.tests, LANES)
        counts = Counts(
            labels=self._labels,
            strata=self._starts,
            gains=self._gains,
            spans=self._spans,
            outcomes=self._outcomes,
            source=self._source,
            picked=np.empty(len(self._source) + 2 * LANES, np.int32),
            packed=aligned((slots, 2 * self.words, len(self._by_bit)), np.int32),
            weights=np.empty((slots, channels, 2 * self.words), np.int32),
            starts=np.empty((slots, len(self._starts)), np.int64),
            base=np.empty(slots, np.int64),
            singles=aligned((slots, channels, width), np.int32),
            pairs=aligned((slots, channels, width, width), np.int32),
        )
        state = pairs.Pairs(
            stack=stack,
            counts=counts,
            bits=self._bits,
            sides=aligned((slots, pairs.FACTS, 2, width), np.int64),
            marks=np.empty((slots, pairs.MARKS), np.int64),
            postponed=np.empty((slots, width // LANES), np.int64),
            listed=np.empty(width, np.int32),
            losses=aligned((2, width), np.int32),
        )
        return address_of(pairs.branch, state), state

    def growth(self, state: Struct) -> list[tuple[Struct, str, int]]:
        slots = len(state.marks) * 3 // 2
        counted = ("packed", "weights", "starts", "base", "singles", "pairs")
        own = [(state, name, slots) for name in ("sides", "marks", "postponed")]
        return own + [(state.counts, name, slots) for name in counted]


def _rounded(count: int, step: int) -> int:
    return -(-count // step) * step


def _strata(
    stats: NDArray[np.int32], is_signed: bool, counts_rows: bool
) -> Iterator[tuple[NDArray[np.intp], dict[int, int]]]:
    """Each stratum's rows, and what one of them adds to each channel, from `stats[column, row]`."""
    labels, unweighed = len(stats) - 2, stats[WEIGHT].copy()
    for label in range(labels):
        # A row's weight is its greatest gain, and is counted with the first label that has it.
        is_best = stats[label] == unweighed
        unweighed *= ~is_best
        for rows, gain in _digits(stats[label] * is_best):
            yield (
                rows,
                {0: (2 - 4 * label) * gain, 1: gain} if is_signed else {label: gain, labels: gain},
            )
        for rows, gain in _digits(stats[label] * ~is_best):
            yield rows, {label: gain}
    if counts_rows:
        yield from ((rows, {labels + 1: count}) for rows, count in _digits(stats[COUNT]))


def _digits(values: NDArray[np.int32]) -> Iterator[tuple[NDArray[np.intp], int]]:
    """Sets of rows, each with an amount, that add up to `values`."""
    rows = np.flatnonzero(values > 0)
    if not len(rows):
        return
    values = values[rows]
    unit = int(values.min())
    if unit > 1:
        unit = int(np.gcd.reduce(values))
        values = values // unit
    if values.max() == 1:
        yield rows, unit
        return
    carried = rows[:0]
    for digit in reversed(range(int(values.max()).bit_length())):
        carried = np.concatenate([rows[values >> digit & 1 == 1], carried.repeat(2)])
        if len(carried) > LANES or (digit == 0 and len(carried)):  # else not worth a word
            yield carried, unit << digit
            carried = rows[:0]
