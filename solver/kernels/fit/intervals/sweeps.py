"""Finds the best leaf and stump on each side of 16 tests at once, one test to a lane.

A *sweep* walks along each chain of the node, and keeps running sums of the rows passed so far.
There is one for each kind of loss. It reads its question from `Lanes`, and answers there.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.layout import COUNT, SQUARES, WEIGHT
from exactree.solver.kernels.numba_ext.jit import inlined
from exactree.solver.kernels.numba_ext.structs import Struct
from exactree.solver.kernels.numba_ext.vectors import (
    LANES,
    choose,
    larger,
    load,
    log,
    smaller,
    splat,
    store,
    widen,
)

NO_LOSS = 1e300  # for a tree that has too few rows in a leaf


class Lanes(Struct):
    """A question about the node in one slot, and the losses that answer it.

    The node has the rows `members[:size]`, and `masks[row]` says which of the 16 tests a row
    passes. Its chains are as in `Chains`: `rows` and `tests`, within `bounds[slot]`.
    The answer is `leaves[side, lane]` and, for each of `swept[:sweeps]`,
    `stumps[chain, side, lane]`. A stump may have an empty leaf.
    """


class Sweep(Struct):
    """`lanes`, and each row's data in the form that one of the functions below wants."""


@inlined
def _entries(lanes: Lanes, slot: int, chain: int) -> Any:
    return range(np.uint64(lanes.bounds[slot, chain]), np.uint64(lanes.bounds[slot, chain + 1]))


@inlined
def _ends_test(lanes: Lanes, entry: Any) -> bool:
    return lanes.tests[entry] != lanes.tests[entry + np.uint64(1)]


def two_labels(sweep: Sweep, slot: int) -> int:
    """`margins[row]` is the gain of one label less that of the other.

    With margin d and weight w a leaf loses (w - |d|) / 2, and a stump that parts x from d - x
    loses (w - |2x - d|) / 2 or as much as the leaf. So only the extremes of x matter.
    `steps[row]` takes the margin in the lanes whose test the row passes, once for all chains.
    """
    lanes, margins, steps = sweep.lanes, sweep.margins, sweep.steps
    zero = splat(0, margins)
    margin = all_margin = weight = all_weight = zero
    for member in lanes.members[: lanes.size]:
        row = np.uint32(member)
        step = choose(lanes.masks[row], margins[row], zero)
        store(steps[row], 0, step)
        margin, all_margin = margin + step, all_margin + margins[row]
        weight, all_weight = weight + larger(step, 0 - step), all_weight + abs(margins[row])
    right_weight, right_margin = all_weight - weight, all_margin - margin
    _store_two_labels(lanes.leaves[0], weight, margin, zero, zero)
    _store_two_labels(lanes.leaves[1], right_weight, right_margin, zero, zero)
    for chain in lanes.swept[: lanes.sweeps]:
        left = both = left_high = left_low = right_high = right_low = zero
        for entry in _entries(lanes, slot, chain):
            row = np.uint32(lanes.rows[entry])
            left, both = left + load(steps[row], 0), both + margins[row]
            if _ends_test(lanes, entry):
                right = both - left
                left_high, left_low = larger(left_high, left), smaller(left_low, left)
                right_high, right_low = larger(right_high, right), smaller(right_low, right)
        _store_two_labels(lanes.stumps[chain, 0], weight, margin, left_high, left_low)
        _store_two_labels(lanes.stumps[chain, 1], right_weight, right_margin, right_high, right_low)
    return 0


@inlined
def _store_two_labels(losses: Any, weight: Any, margin: Any, high: Any, low: Any) -> None:
    best = larger(high * 2 - margin, margin - low * 2)
    store(losses, 0, (widen(weight, losses) - widen(best, losses)) * 0.5)


def many_labels(sweep: Sweep, slot: int) -> int:
    """A row gains `gains[row]` under `labels[row]`. Any further gains follow through `later`.

    `weights[row]` is its greatest gain. `steps` is as for two labels, and
    `scratch[3, label, side × lane]` is for this call.

    `passed[label]` is the label's gain on the rows so far, and `first` the greatest of those
    at the latest threshold. `second[label]` is the best gain of a first leaf followed by a leaf
    with that label. A row changes only its own labels' cells, however many labels there are.
    """
    lanes, steps, scratch = sweep.lanes, sweep.steps.reshape(-1), sweep.scratch
    cells = scratch[1:].reshape(-1)
    apart = len(cells) // 2
    totals, passed, second = scratch[0], scratch[1], scratch[2]
    zero = splat(0, totals)
    _clear(totals)
    left_weight = right_weight = zero
    for member in lanes.members[: lanes.size]:
        at = row = np.uint32(member)
        left, right = _parted(lanes.masks[row], sweep.weights[row], zero)
        left_weight, right_weight = left_weight + left, right_weight + right
        while True:
            left, right = _parted(lanes.masks[row], sweep.gains[at], zero)
            store(steps, LANES * np.int64(at), left)
            _increase(totals[sweep.labels[at]], 0, left)
            _increase(totals[sweep.labels[at]], LANES, right)
            at = sweep.later[at]
            if not at:
                break
    for side, weight in ((0, left_weight), (1, right_weight)):
        store(lanes.leaves[side], 0, widen(weight - _most(totals, side * LANES), lanes.leaves))
    for chain in lanes.swept[: lanes.sweeps]:
        _clear(passed)
        _clear(second)
        left_first = right_first = left_most = right_most = zero
        for entry in _entries(lanes, slot, chain):
            at = np.uint32(lanes.rows[entry])
            while True:
                left, so_far = (
                    load(steps, LANES * np.int64(at)),
                    2 * LANES * np.int64(sweep.labels[at]),
                )
                right, after, at = sweep.gains[at] - left, so_far + apart, sweep.later[at]
                left_most = larger(left_most, _increase(cells, so_far, left))
                right_most = larger(right_most, _increase(cells, so_far + LANES, right))
                store(cells, after, larger(load(cells, after), left_first) + left)
                store(cells, after + LANES, larger(load(cells, after + LANES), right_first) + right)
                if not at:
                    break
            # Ties make this hard to foresee, so it is a factor and no branch.
            is_end = np.int64(_ends_test(lanes, entry))
            left_first = larger(left_first, left_most * is_end)
            right_first = larger(right_first, right_most * is_end)
        for side, weight, first in ((0, left_weight, left_first), (1, right_weight, right_first)):
            best = _close(totals, passed, second, side * LANES, first)
            store(lanes.stumps[chain, side], 0, widen(weight - best, lanes.stumps))
    return 0


@inlined
def _parted(mask: int, value: Any, zero: Any) -> Any:
    return choose(mask, value, zero), choose(mask, zero, value)


@inlined
def _increase(cells: Any, at: Any, amount: Any) -> Any:
    total = load(cells, at) + amount
    store(cells, at, total)
    return total


@inlined
def _clear(table: Any) -> None:
    for cells in table:
        store(cells, 0, 0)
        store(cells, LANES, 0)


@inlined
def _most(table: Any, at: int) -> Any:
    most = splat(0, table)
    for cells in table:
        most = larger(most, load(cells, at))
    return most


@inlined
def _close(totals: Any, passed: Any, second: Any, at: int, first: Any) -> Any:
    """The best stump's gain, once the rows that pass no test join the second leaf."""
    best = first
    for label in range(len(totals)):
        rest = load(totals[label], at) - load(passed[label], at)
        best = larger(best, larger(load(second[label], at), first) + rest)
    return best


def full_leaves(sweep: Sweep, slot: int) -> int:
    """Labels, with `lanes.min_rows` in every leaf. `scratch[2, column of stats, side × lane]`."""
    lanes, stats, totals, passed = sweep.lanes, sweep.stats, sweep.scratch[0], sweep.scratch[1]
    zero = splat(0, stats)
    _clear(totals)
    for row in lanes.members[: lanes.size]:
        _add_row(totals, stats[row], lanes.masks[row])
    for side in range(2):
        weight, count = load(totals[WEIGHT], side * LANES), load(totals[COUNT], side * LANES)
        leaf = weight - _most(totals[:WEIGHT], side * LANES)
        store(lanes.leaves[side], 0, choose(count < lanes.min_rows, NO_LOSS, leaf))
    for chain in lanes.swept[: lanes.sweeps]:
        left_best = right_best = zero - NO_LOSS
        _clear(passed)
        for entry in _entries(lanes, slot, chain):
            row = lanes.rows[entry]
            _add_row(passed, stats[row], lanes.masks[row])
            if _ends_test(lanes, entry):
                left_best = larger(left_best, _full_gain(totals, passed, 0, lanes.min_rows))
                right_best = larger(right_best, _full_gain(totals, passed, LANES, lanes.min_rows))
        for side, best in ((0, left_best), (1, right_best)):
            store(lanes.stumps[chain, side], 0, load(totals[WEIGHT], side * LANES) - best)
    return 0


@inlined
def _add_row(sums: Any, stats: Any, mask: int) -> None:
    for column in range(len(stats)):
        left, right = _parted(mask, stats[column], splat(0, stats))
        _increase(sums[column], 0, left)
        _increase(sums[column], LANES, right)


@inlined
def _are_full(count: Any, total: Any, min_rows: int) -> int:
    return smaller(count, total - count) >= min_rows


@inlined
def _full_gain(totals: Any, passed: Any, at: int, min_rows: int) -> Any:
    first = second = splat(0, totals)
    for label in range(len(totals) - 2):
        so_far = load(passed[label], at)
        first, second = larger(first, so_far), larger(second, load(totals[label], at) - so_far)
    full = _are_full(load(passed[COUNT], at), load(totals[COUNT], at), min_rows)
    return choose(full, first + second, -NO_LOSS)


def squares(sweep: Sweep, slot: int) -> int:
    """Regression, with `lanes.min_rows` in every leaf.

    With sum s and weight w a leaf gains s² / w, and loses what its rows would gain apart.
    """
    lanes, stats = sweep.lanes, sweep.stats
    zero = splat(0, stats)
    left_totals = right_totals = (zero, zero, zero)
    left_apart = right_apart = zero
    for row in lanes.members[: lanes.size]:
        mask = lanes.masks[row]
        left_totals = _with_row(left_totals, stats[row], mask)
        right_totals = _with_row(right_totals, stats[row], ~mask)
        left, right = _parted(mask, stats[row, 0] ** 2 / max(stats[row, WEIGHT], 1), zero)
        left_apart, right_apart = left_apart + left, right_apart + right
    for side, totals, apart in ((0, left_totals, left_apart), (1, right_totals, right_apart)):
        leaf = larger(apart - totals[0] * totals[0] / larger(totals[1], 1), 0)
        store(lanes.leaves[side], 0, choose(totals[2] < lanes.min_rows, NO_LOSS, leaf))
    for chain in lanes.swept[: lanes.sweeps]:
        left_best = right_best = zero - 1
        left_sums, total, weight, count = (zero, zero, zero), 0.0, 0.0, 0.0
        for entry in _entries(lanes, slot, chain):
            row = np.uint32(lanes.rows[entry])
            left_sums = _with_row(left_sums, stats[row], lanes.masks[row])
            total, weight, count = (
                total + stats[row, 0],
                weight + stats[row, 1],
                count + stats[row, 2],
            )
            if _ends_test(lanes, entry):
                right_sums = total - left_sums[0], weight - left_sums[1], count - left_sums[2]
                left_best = _better_gain(left_best, left_sums, left_totals, lanes.min_rows)
                right_best = _better_gain(right_best, right_sums, right_totals, lanes.min_rows)
        for side, apart, best in ((0, left_apart, left_best), (1, right_apart, right_best)):
            store(lanes.stumps[chain, side], 0, choose(best < 0, NO_LOSS, larger(apart - best, 0)))
    return 0


@inlined
def _with_row(sums: Any, stats: Any, mask: int) -> Any:
    total, weight, count = sums
    total, weight = choose(mask, total + stats[0], total), choose(mask, weight + stats[1], weight)
    return total, weight, choose(mask, count + stats[2], count)


@inlined
def _better_gain(best: Any, sums: Any, totals: Any, min_rows: int) -> Any:
    first, second = sums[0], totals[0] - sums[0]
    first_weight, second_weight = larger(sums[1], 1), larger(totals[1] - sums[1], 1)
    above = first * first * second_weight + second * second * first_weight
    below = first_weight * second_weight
    better = (best * below < above) & _are_full(sums[2], totals[2], min_rows)
    return choose(better, above / below, best) if better else best  # dividing is slow


def shares(sweep: Sweep, slot: int) -> int:
    """SQUARES with several coordinates, ENTROPY or RATE, with `lanes.min_rows` in every leaf.

    A leaf loses what its rows gain `apart[row]`, less what they gain together.
    `scratch` is as for `full_leaves`.
    """
    lanes, stats, totals, passed = sweep.lanes, sweep.stats, sweep.scratch[0], sweep.scratch[1]
    left_apart = right_apart = zero = splat(0, stats)
    _clear(totals)
    for row in lanes.members[: lanes.size]:
        _add_row(totals, stats[row], lanes.masks[row])
        left, right = _parted(lanes.masks[row], sweep.apart[row], zero)
        left_apart, right_apart = left_apart + left, right_apart + right
    _clear(passed)
    for side, apart in ((0, left_apart), (1, right_apart)):
        leaf = larger(apart - _shared_gain(sweep, side * LANES, 0), 0)
        is_small = load(totals[COUNT], side * LANES) < lanes.min_rows
        store(lanes.leaves[side], 0, choose(is_small, NO_LOSS, leaf))
    for chain in lanes.swept[: lanes.sweeps]:
        left_best = right_best = zero - NO_LOSS
        _clear(passed)
        for entry in _entries(lanes, slot, chain):
            row = lanes.rows[entry]
            _add_row(passed, stats[row], lanes.masks[row])
            if _ends_test(lanes, entry):
                left_best = larger(left_best, _shared_gain(sweep, 0, lanes.min_rows))
                right_best = larger(right_best, _shared_gain(sweep, LANES, lanes.min_rows))
        for side, apart, best in ((0, left_apart, left_best), (1, right_apart, right_best)):
            store(lanes.stumps[chain, side], 0, larger(apart - best, 0))
    return 0


@inlined
def _shared_gain(sweep: Sweep, at: int, min_rows: int) -> Any:
    """What the rows passed so far gain as one leaf, and the rest as another."""
    totals, passed = sweep.scratch[0], sweep.scratch[1]
    weight = load(passed[WEIGHT], at)
    first_share = 1 / larger(weight, 1)
    second_share = 1 / larger(load(totals[WEIGHT], at) - weight, 1)
    gain = splat(0, totals)
    for column in range(len(totals) - 2):
        first = load(passed[column], at)
        second = load(totals[column], at) - first
        if sweep.criterion == SQUARES:
            gain = gain + first * first * first_share + second * second * second_share
        else:
            gain = gain + first * log(larger(first, 1) * first_share)
            gain = gain + second * log(larger(second, 1) * second_share)
    full = _are_full(load(passed[COUNT], at), load(totals[COUNT], at), min_rows)
    return choose(full, gain, -NO_LOSS)
