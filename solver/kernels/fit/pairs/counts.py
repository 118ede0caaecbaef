"""Weighted counts of the rows that pass two tests, and the best stumps that follow from them.

A node's rows are packed densely as [word, test], so that one vector serves 16 tests. Where it
is shorter, the node packs the rows that an ancestor has and it lacks, and subtracts from that
ancestor's counts.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.pairs.outcomes import pack_word
from exactree.solver.kernels.numba_ext.jit import inlined, inner, lowest_bit, popcount
from exactree.solver.kernels.numba_ext.structs import Struct
from exactree.solver.kernels.numba_ext.vectors import (
    LANES,
    choose,
    count_bits,
    greatest,
    larger,
    load,
    splat,
    store,
)

CACHED_WORDS = 128  # so many are counted against every test before the next are read
NO_STUMP = -(2**30)
_ONE = np.uint64(1)


class Counts(Struct):
    """Test 0 holds on every row, so counts[0, j] is for test j alone.

    Rows come in *strata* that start at the words `strata[s]`. A row of stratum s adds
    `gains[channel, s]` to a channel, which is 0 outside the strata `spans[channel]`.
    It is the row `source[row]` of `outcomes`, whose last row is blank.

    For each slot: `packed[slot, word, test]` with `weights[slot, channel, word]`, and
    `starts[slot, s]` for the strata; `base[slot]`, the slot that it subtracts from, or -1;
    `singles[slot, channel, test]`; and `pairs[slot, channel, i, j]` if it is its own base.
    """


@inner
def pack(counts: Counts, slot: int, rows: Any, base: int, base_rows: Any) -> int:
    """Pack the rows or, if that is fewer, the rest of `base_rows`. Gives the number of words."""
    inside = outside = np.int64(0)
    for word in range(len(rows)):
        inside += np.int64(popcount(rows[word]))
        outside += np.int64(popcount(base_rows[word] & ~rows[word]))
    subtracts = base >= 0 and outside < inside
    counts.base[slot] = base if subtracts else -1
    picked, blank, size = counts.picked, counts.outcomes.shape[1] - 1, 0
    for stratum in range(len(counts.strata) - 1):
        counts.starts[slot, stratum] = first = size >> 5
        for word in range(counts.strata[stratum], counts.strata[stratum + 1]):
            bits = base_rows[word] & ~rows[word] if subtracts else rows[word]
            while bits:
                picked[size] = counts.source[np.uint64(64 * word + lowest_bit(bits))]
                size += 1
                bits &= bits - _ONE
        store(picked, size, blank)
        store(picked, size + LANES, blank)
        size = size + 31 & ~31
        for channel in range(len(counts.gains)):
            gain = counts.gains[channel, stratum]
            for word in range(first, size >> 5):
                counts.weights[slot, channel, word] = -gain if subtracts else gain
    counts.starts[slot, -1] = size >> 5
    for word in range(size >> 5):
        pack_word(counts.outcomes, picked[32 * word :], counts.packed[slot, word])
    return size >> 5


@inlined
def _words(counts: Counts, slot: int, channel: int) -> tuple[Any, Any]:
    if counts.base[slot] == slot:
        return np.uint32(0), np.uint32(0)
    starts, span = counts.starts[slot], counts.spans[channel]
    return np.uint32(starts[span[0]]), np.uint32(starts[span[1]])


@inlined
def count_block(counts: Counts, slot: int, channel: int, test: int, block: int) -> Any:
    """The channel's total on rows that pass `test` and each of the 16 tests from `block` on."""
    packed, weights, base = counts.packed[slot], counts.weights[slot, channel], counts.base[slot]
    total = load(counts.pairs[base, channel, test], block) if base >= 0 else splat(0, packed)
    first, last = _words(counts, slot, channel)
    for word in range(first, last):
        total = total + count_bits(load(packed[word], block) & packed[word, test]) * weights[word]
    return total


@inlined
def _count_tile(packed: Any, weights: Any, words: Any, tests: Any, block: int, totals: Any) -> Any:
    """As `count_block` for four tests, which then share each load."""
    a, b, c, d = totals
    for word in range(words[0], words[1]):
        bits, weight = packed[word], splat(weights[word], packed)
        others = load(bits, block)
        a = a + count_bits(others & bits[tests[0]]) * weight
        b = b + count_bits(others & bits[tests[1]]) * weight
        c = c + count_bits(others & bits[tests[2]]) * weight
        d = d + count_bits(others & bits[tests[3]]) * weight
    return a, b, c, d


@inlined
def _tile_at(tests: NDArray[np.int32], at: int) -> Any:
    last = len(tests) - 1
    i, j, k = tests[min(at + 1, last)], tests[min(at + 2, last)], tests[min(at + 3, last)]
    return np.uint32(tests[at]), np.uint32(i), np.uint32(j), np.uint32(k)


@inlined
def _load_tile(pairs: NDArray[np.int32], tile: Any, block: int) -> Any:
    a, b = load(pairs[tile[0]], block), load(pairs[tile[1]], block)
    return a, b, load(pairs[tile[2]], block), load(pairs[tile[3]], block)


@inner
def fill_pairs(counts: Counts, slot: int, tests: NDArray[np.int32], channels: int) -> None:
    """Work out `pairs` for these tests and the first channels, and make the slot its own base."""
    packed = counts.packed[slot]
    zero = splat(0, packed)
    for channel in range(channels):
        first, last = _words(counts, slot, channel)
        weights, pairs, base = (
            counts.weights[slot, channel],
            counts.pairs[slot, channel],
            counts.base[slot],
        )
        for start in range(first, max(last, first + 1), CACHED_WORDS):
            words = np.uint32(start), np.uint32(min(start + CACHED_WORDS, last))
            so_far = counts.pairs[max(base, 0), channel]
            for at in range(0, len(tests), 4):
                tile = _tile_at(tests, at)
                for block in range(0, pairs.shape[1], LANES):
                    totals = (
                        _load_tile(so_far, tile, block) if base >= 0 else (zero, zero, zero, zero)
                    )
                    totals = _count_tile(packed, weights, words, tile, block, totals)
                    for row in range(4):
                        store(pairs[tile[row]], block, totals[row])
            base = slot
    counts.base[slot] = slot


@inlined
def _reach(best: Any, vector: Any) -> Any:
    return larger(best, larger(vector, 0 - vector))


@inner
def two_label_stumps(counts: Counts, slot: int, tests: NDArray[np.int32], losses: Any) -> None:
    """Set `losses[side, test]` to that of the best stump on each side of each test.

    Channel 0 is twice a signed margin d, and channel 1 the weight w. A leaf loses (w - |d|) / 2,
    and a stump that parts x from d - x loses (w - max(|d|, |2x - d|)) / 2.
    """
    base, packed, weights = counts.base[slot], counts.packed[slot], counts.weights[slot, 0]
    words, inherited = _words(counts, slot, 0), counts.pairs[max(base, 0), 0]
    doubled, mass = counts.singles[slot, 0], counts.singles[slot, 1]
    zero, margin = splat(0, packed), splat(doubled[0] >> 1, packed)
    for at in range(0, len(tests), 4):
        tile = i, j, k, m = _tile_at(tests, at)
        di, dj = zero - (doubled[i] >> 1), zero - (doubled[j] >> 1)
        dk, dm = zero - (doubled[k] >> 1), zero - (doubled[m] >> 1)
        li = lj = lk = lm = ri = rj = rk = rm = zero
        for block in range(0, len(doubled), LANES):
            a, b, c, d = di, dj, dk, dm
            if base >= 0:
                a, b, c, d = _load_tile(inherited, tile, block)
                a, b, c, d = a + di, b + dj, c + dk, d + dm
            a, b, c, d = _count_tile(packed, weights, words, tile, block, (a, b, c, d))
            both = load(doubled, block) - margin
            li, lj, lk, lm = _reach(li, a), _reach(lj, b), _reach(lk, c), _reach(lm, d)
            ri, rj = _reach(ri, both - a), _reach(rj, both - b)
            rk, rm = _reach(rk, both - c), _reach(rm, both - d)
        for test, left, right in ((i, li, ri), (j, lj, rj), (k, lk, rk), (m, lm, rm)):
            losses[0, test] = mass[test] - greatest(left) >> 1
            losses[1, test] = mass[0] - mass[test] - greatest(right) >> 1


@inner
def any_label_stumps(
    counts: Counts, slot: int, tests: NDArray[np.int32], min_rows: int, losses: Any
) -> None:
    """As `two_label_stumps`, with a channel for each label's gain, then the weight, then rows.

    A leaf loses its weight less its greatest gain. Where no stump has `min_rows` in both
    leaves, the loss is above -NO_STUMP.
    """
    singles, labels = counts.singles[slot], counts.labels
    for test in tests:
        left = right = splat(NO_STUMP, singles)
        for block in range(0, singles.shape[1], LANES):
            a = b = c = d = splat(0, singles)
            for label in range(labels):
                w, x, y, z = _quarters(counts, slot, label, test, block)
                a, b, c, d = larger(a, w), larger(b, x), larger(c, y), larger(d, z)
            a, c = a + b, c + d
            if min_rows:
                w, x, y, z = _quarters(counts, slot, labels + 1, test, block)
                a = choose((w >= min_rows) & (x >= min_rows), a, NO_STUMP)
                c = choose((y >= min_rows) & (z >= min_rows), c, NO_STUMP)
            left, right = larger(left, a), larger(right, c)
        losses[0, test] = singles[labels, test] - greatest(left)
        losses[1, test] = singles[labels, 0] - singles[labels, test] - greatest(right)


@inlined
def _quarters(counts: Counts, slot: int, channel: int, test: int, block: int) -> Any:
    """The channel's totals where both tests hold, only `test`, only the other, and neither."""
    singles = counts.singles[slot, channel]
    both = count_block(counts, slot, channel, test, block)
    other = load(singles, block) - both
    return both, singles[test] - both, other, singles[0] - singles[test] - other
