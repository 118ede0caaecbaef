"""Finds the most that trees of up to four leaves can gain on each side of every test of a node.

For each two tests it needs one vector: the sums over the rows that pass both and a third. Tests
come in chains, so a row is added only under the first test of each chain that it passes, and
running totals do the rest. `triples` makes the gains from those sums.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.screens.criteria import NO_GAIN, leaf_gain, stump_gain
from exactree.solver.kernels.fit.screens.triples import forget_stumps, note_trees, see_triples
from exactree.solver.kernels.numba_ext.jit import inlined, inner, lowest_bit
from exactree.solver.kernels.numba_ext.structs import Struct
from exactree.solver.kernels.numba_ext.vectors import (
    LANES,
    choose,
    joined,
    load,
    load_like,
    splat,
    store,
)

STRIDE = 4 * LANES  # tests, whose sums stay in registers while a bucket's rows are added
_ONE = np.uint64(1)
_BATCH = 256  # rows, which stay in the cache while each block of tests is summed
_WORK_BEFORE_A_POLL = 2_000_000


class Screen(Struct):
    """The table: `passes[row, block]` masks the tests that a row passes. A test that `extends`
    the one before is passed by the same rows and by those of `own[test]`; any other, by `own[test]`
    alone. `owners[starts[row] : starts[row + 1]]` are the tests that own a row, in order.

    The node: `values[channel, row]`, `apart`, `least` and `reals` are as `round_rows` sets them.
    `pairs[i]` is the cell of the rows that pass test i, and `triples[i]` of those that also pass
    the test `outer`. The *bucket* of test i, `buckets[bottoms[i] : tops[i]]`, has the rows that
    both own, and `running` is the cell of a chain's buckets so far. `cursor` counts the words of
    the node's rows that are in buckets, and then the tests that are done. `rest` is scratch.
    """


@inlined
def sum_by_test(screen: Screen, members: Any, values: Any, totals: Any) -> None:
    """Set `totals[test]` to the sum of `values[row]` over the members that pass the test."""
    for block in range(screen.passes.shape[1]):
        store(totals, LANES * block, 0)
    for start in range(0, len(members), _BATCH):
        for block in range(screen.passes.shape[1]):
            total = zero = splat(0, totals)
            for member in members[start : start + _BATCH]:
                row = np.uint32(member)
                total = total + choose(screen.passes[row, block], values[row], zero)
            store(totals, LANES * block, load(totals, LANES * block) + total)


@inner
def see_leaves(screen: Screen, members: Any, gains: Any) -> None:
    """Begin on a node. `gains[leaves - 1, side, test]` takes what is seen."""
    whole = screen.pairs[0]
    for channel in range(len(whole)):
        sum_by_test(screen, members, screen.values[channel], whole[channel])
    for side in range(2):
        for test in range(gains.shape[2]):
            gains[0, side, test] = leaf_gain(screen, whole, test, side)
            gains[1, side, test] = gains[2, side, test] = gains[3, side, test] = NO_GAIN
    screen.outer = screen.cursor = 0


@inner
def see_further(screen: Screen, stack: Any, rows: Any, live: Any, gains: Any) -> bool:
    """Do a slice of the work. True once the stumps are seen, and again once depth two is.

    Only the `live` tests get their gains, and only they are sure to be tried below a side.
    """
    outer, tests, until = screen.outer, len(screen.own), stack.work + _WORK_BEFORE_A_POLL
    if screen.cursor == 0:
        for test in range(outer, tests):
            screen.tops[test] = screen.bottoms[test]
        if outer == 1:
            forget_stumps(screen, stack)
    is_extended = outer + 1 < tests and screen.extends[outer + 1]
    if outer == 0 or live[outer] or is_extended:
        while screen.cursor < len(rows) and stack.work < until:
            _fill_buckets(screen, stack, rows[screen.cursor] & screen.own[outer, screen.cursor])
            screen.cursor += 1
        while screen.cursor < len(rows) + tests - outer:
            if stack.work >= until:
                return False
            test = outer + screen.cursor - len(rows)
            if outer:
                _add_bucket(screen, stack, test, test - test % LANES)
                see_triples(screen, stack, test, test > outer and live[outer] and live[test])
            elif test:
                _add_bucket(screen, stack, test, 0)
                _see_stumps(screen, stack, test, live[test], gains)
            screen.cursor += 1
        if outer and live[outer]:
            note_trees(screen, stack, gains)
    stack.work += 20 + len(rows)
    screen.outer, screen.cursor = outer + 1, 0
    return outer == 0 or outer + 1 == tests


@inlined
def _fill_buckets(screen: Screen, stack: Any, bits: Any) -> None:
    """Put each of one word's rows in the buckets of the tests that own it, from `outer` on."""
    outer, first_row, work = screen.outer, 64 * screen.cursor, 0
    while bits:
        row = np.uint64(first_row + lowest_bit(bits))
        bits &= bits - _ONE
        first, entry = screen.starts[row], screen.starts[row + _ONE]
        while entry > first and screen.owners[np.uint64(entry - 1)] >= outer:
            entry -= 1
            test = np.uint32(screen.owners[np.uint64(entry)])
            screen.buckets[np.uint64(screen.tops[test])] = row
            screen.tops[test] += 1
        work += 5 + screen.starts[row + _ONE] - entry
    stack.work += work


@inlined
def _add_bucket(screen: Screen, stack: Any, test: int, start: int) -> None:
    """Bring `running` up to a test, for the tests from `start` on. It does two channels at once."""
    bucket = screen.buckets[screen.bottoms[test] : screen.tops[test]]
    running, masks, blocks = screen.running, screen.passes.reshape(-1), screen.passes.shape[1]
    runs_on, zero = test > screen.outer and screen.extends[test], splat(0, running)
    none = joined(joined(zero, zero), joined(zero, zero))
    for at in range(start, LANES * blocks, STRIDE):
        for one in range(0, len(running), 2):
            other = min(one + 1, len(running) - 1)
            first = second = none
            if runs_on:
                first = load_like(running[one], at, none)
                second = load_like(running[other], at, none)
            for member in bucket:
                row = np.uint32(member)
                mask = _four_masks(masks, np.uint64(row * blocks + at // LANES))
                first = choose(mask, first + screen.values[one, row], first)
                second = choose(mask, second + screen.values[other, row], second)
            store(running[one], at, first)
            store(running[other], at, second)
            stack.work += 8 + 2 * len(bucket)


@inlined
def _four_masks(masks: Any, at: Any) -> Any:
    """Those past the end of a row fall on lanes of `running` that are never read."""
    mask = np.int64(0)
    for block in range(4):
        mask |= np.int64(masks[at + np.uint64(block)]) << LANES * block
    return mask


@inlined
def _see_stumps(screen: Screen, stack: Any, test: int, is_live: bool, gains: Any) -> None:
    whole, rest = screen.pairs[0], screen.rest
    passed = screen.pairs[min(test, len(screen.pairs) - 1)]  # Only depth two needs it kept.
    for channel in range(len(whole)):
        for block in range(0, whole.shape[1], LANES):
            sums = load(screen.running[channel], block)
            store(passed[channel], block, sums)
            store(rest[channel], block, load(whole[channel], block) - sums)
    stack.work += whole.size // 10
    if is_live:
        for side in range(2):
            cell = rest if side else passed
            gains[1, side, test] = stump_gain(screen, cell, leaf_gain(screen, cell, 0, 0))
        stack.work += 20 + screen.block_work * whole.shape[1] // (2 * LANES)
