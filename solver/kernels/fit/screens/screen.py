"""Finds the most that trees of up to four leaves can gain on each side of every test of a node.

For each two tests it needs one vector: the sums over the rows that pass both and a third. The
other three cells of the two follow by subtraction. Tests come in chains, so a row is added only
under the first test of each chain that it passes, and running totals do the rest.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.screens.criteria import NO_GAIN, leaf_gain, stump_gain
from exactree.solver.kernels.numba_ext.jit import inlined, inner, lowest_bit
from exactree.solver.kernels.numba_ext.structs import Struct
from exactree.solver.kernels.numba_ext.vectors import LANES, choose, load, splat, store

_ONE = np.uint64(1)
_BATCH = 256  # rows, which stay in the cache while each block of tests is summed
_WORK_BEFORE_A_POLL = 2_000_000


class Screen(Struct):
    """The table: `passes[row, block]` masks the tests that a row passes. A test that `extends`
    the one before is passed by the same rows and by those of `own[test]`; any other, by `own[test]`
    alone. `owners[starts[row] : starts[row + 1]]` are the tests that own a row, in order.

    The node: `values[channel, row]`, `apart`, `least` and `reals` are as `round_rows` sets them.
    `pairs[i]` is the cell of the rows that pass test i, and `triples[i]` of those that also pass
    the test `outer`. `added[i]` collects the rows that both own, and is otherwise 0.
    `cursor` is the word of the node's rows at which that goes on. `cells` is scratch.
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

    Only the `live` tests get their gains, and only they are tried at the root of a side.
    """
    outer, began = screen.outer, stack.work
    while screen.cursor < len(rows):
        if stack.work > began + _WORK_BEFORE_A_POLL:
            return False
        _add_rows(screen, stack, rows[screen.cursor] & screen.own[outer, screen.cursor])
        screen.cursor += 1
    stack.work += 20 + len(rows)
    screen.has_triples &= screen.extends[outer]
    if outer == 0:
        _see_stumps(screen, stack, live, gains)
    elif screen.has_added or (screen.has_triples and live[outer]):
        _see_depth_two(screen, stack, live, gains)
    screen.outer, screen.cursor, screen.has_added = outer + 1, 0, False
    return outer == 0 or outer + 1 == len(screen.own)


@inlined
def _add_rows(screen: Screen, stack: Any, bits: Any) -> None:
    """Add each of one word's rows under the tests that own it, from `outer` on."""
    width, added = screen.cells.shape[2], screen.added
    spread = screen.cells[0].reshape(-1)
    while bits:
        row = np.uint64(64 * screen.cursor + lowest_bit(bits))
        bits &= bits - _ONE
        for block in range(width // LANES):
            passed = choose(screen.passes[row, block], splat(-1, spread), 0)
            for channel in range(len(screen.values)):
                store(spread, channel * width + LANES * block, passed & screen.values[channel, row])
        entry = screen.starts[row + _ONE]
        while entry > screen.starts[row] and screen.owners[entry - 1] >= screen.outer:
            entry -= 1
            sums = added[np.uint32(screen.owners[entry])]
            for at in range(0, len(spread), LANES):
                store(sums, at, load(sums, at) + load(spread, at))
        stack.work += (2 + screen.starts[row + _ONE] - entry) * (3 + len(spread) // 20)
        screen.has_added = True


@inlined
def _collect(screen: Screen, test: int, runs_on: bool, into: Any, keeps: bool) -> None:
    """Move `added[test]` to the chain's running total, and give or add that to `into`."""
    added, running = screen.added[test], screen.running
    kept, run = -np.int32(keeps), -np.int32(runs_on)
    for at in range(0, len(running), LANES):
        total = (load(running, at) & run) + load(added, at)
        store(added, at, 0)
        store(running, at, total)
        store(into, at, (load(into, at) & kept) + total)


@inlined
def _see_stumps(screen: Screen, stack: Any, live: Any, gains: Any) -> None:
    whole, rest = screen.pairs[0].reshape(-1), screen.cells[0].reshape(-1)
    for test in range(1, len(screen.own)):
        passed = screen.pairs[test].reshape(-1)
        _collect(screen, test, screen.extends[test], passed, False)
        if live[test]:
            for at in range(0, len(whole), LANES):
                store(rest, at, load(whole, at) - load(passed, at))
            for side in range(2):
                cell = screen.cells[0] if side else screen.pairs[test]
                leaf = leaf_gain(screen, cell, 0, 0)
                gains[1, side, test] = stump_gain(screen, cell, leaf)
            stack.work += 2 * screen.cell_work
    stack.work += len(screen.own) * len(whole) // 10


@inlined
def _see_depth_two(screen: Screen, stack: Any, live: Any, gains: Any) -> None:
    """The four cells of two tests serve both orders of them, so only later tests are paired."""
    outer, cells, found = screen.outer, screen.cells, screen.found
    whole, first = screen.pairs[0].reshape(-1), screen.pairs[outer].reshape(-1)
    flat = cells.reshape(4, -1)
    for test in range(outer, len(screen.own)):
        both, second = screen.triples[test], screen.pairs[test].reshape(-1)
        _collect(screen, test, test > outer and screen.extends[test], both, screen.has_triples)
        if test == outer or not (live[outer] and live[test]):
            continue
        for at in range(0, len(whole), LANES):
            inside, only_second = load(both, at), load(second, at) - load(both, at)
            store(flat[0], at, inside)
            store(flat[1], at, load(first, at) - inside)
            store(flat[2], at, only_second)
            store(flat[3], at, load(whole, at) - load(first, at) - only_second)
        for cell in range(4):
            found[0, cell] = leaf_gain(screen, cells[cell], 0, 0)
        for cell in range(4):
            # A cell matters only beside a sibling that is large enough for a leaf.
            has_sibling = max(found[0, cell ^ 1], found[0, cell ^ 2]) > NO_GAIN
            found[1, cell] = found[0, cell]
            if has_sibling and found[0, cell] > NO_GAIN:
                found[1, cell] = stump_gain(screen, cells[cell], found[0, cell])
                stack.work += screen.cell_work
        for side in range(2):
            _note(gains, side, outer, found, 2 * side, 2 * side + 1)
            _note(gains, side, test, found, side, side + 2)
    screen.has_triples = True
    stack.work += (len(screen.own) - outer) * len(whole) // 10


@inlined
def _note(gains: Any, side: int, test: int, found: Any, a: int, b: int) -> None:
    """The side parts into the cells a and b. `found` has their leaves, then their stumps."""
    three = max(found[0, a] + found[1, b], found[1, a] + found[0, b])
    gains[2, side, test] = max(gains[2, side, test], three)
    gains[3, side, test] = max(gains[3, side, test], found[1, a] + found[1, b])
