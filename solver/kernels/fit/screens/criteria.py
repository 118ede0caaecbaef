"""Rounds a node's rows to 32-bit integers, and works out what leaves and stumps gain on those.

A tree's loss is at least what its rows gain `apart`, less what its leaves gain, less a *slack*
that covers all rounding. A *cell* is a set of rows: `cell[channel, test]` is a channel's sum over
those that pass a test, and all pass test 0. There is a channel for each of the `labels` columns
of the criterion, then the weight, then the count of rows if the weight cannot stand for it.
"""

import math
from typing import Any

import numpy as np

from exactree.solver.kernels.fit.layout import COUNT, ENTROPY, GAINS, RATE, SQUARES, WEIGHT
from exactree.solver.kernels.numba_ext.jit import inlined, inner
from exactree.solver.kernels.numba_ext.vectors import (
    LANES,
    greatest_real,
    halves,
    joined,
    larger,
    load,
    log,
    splat,
    unless_below,
    widen,
)

NO_GAIN = -1e30  # of a tree that has too few rows in a leaf
_TOTAL = 2.0**30  # that a channel is scaled to, which leaves room for rounding each row up
_FLOAT32_ERROR = 2.0**-24
_LOG_OF_TOTAL = 21
_LEAF_ROUNDING = 8  # of the exact costs, in units of loss. Gains are whole, and have none.


@inner
def round_rows(screen: Any, members: Any, loss: float, min_rows: int) -> None:
    """Set `values`, `apart`, `least`, and the `scale` of gains and the slack in `reals`.

    Less weight never loses more, so weights are rounded down and gains up. The square root of a
    squared error is a norm of the targets, so rounding them by ε lowers it by at most ε.
    """
    stats, values, sums, labels = screen.stats, screen.values, screen.sums, screen.labels
    # A power of two keeps whole weights exact.
    by_weight = 2.0 ** math.floor(math.log2(_TOTAL / max(sums[WEIGHT], 1)))
    by_target = _TOTAL / (by_weight * math.sqrt(max(sums[WEIGHT], 1) * max(loss, 1)))
    scale = 1 / (by_weight * by_target**2) if screen.criterion == SQUARES else 1 / by_weight
    by_amount = 2.0 ** math.floor(math.log2(_TOTAL / max(sums[0], 1)))
    if screen.criterion == RATE:
        scale = 1 / by_amount
    energy = moved = 0.0
    for member in members:
        row = np.uint32(member)
        own, weight, apart = stats[row], 0, 0.0
        if screen.criterion == SQUARES:
            weight = int(own[WEIGHT] * by_weight)
            for label in range(labels):
                gap = own[label] / max(own[WEIGHT], 1) - sums[label] / max(sums[WEIGHT], 1)
                exact = gap * weight * by_target
                values[label, row] = rounded = np.rint(exact)
                apart += rounded**2 * scale / max(weight, 1)
                moved += (exact - rounded) ** 2 * scale / max(weight, 1)
        elif screen.criterion == GAINS:
            weight, apart = math.ceil(own[WEIGHT] * by_weight), own[WEIGHT]
            for label in range(labels):
                values[label, row] = math.ceil(own[label] * by_weight)
        elif screen.criterion == RATE:
            weight = int(own[WEIGHT] * by_weight)
            values[0, row], apart = _rounded_amount(own[0], weight, by_amount, by_weight)
            if weight:
                apart -= screen.floors[row]
        else:
            apart = -screen.floors[row]
            for label in range(labels):
                values[label, row] = int(own[label] * by_weight)
                weight += values[label, row]
        values[labels, row], screen.apart[row] = weight, apart
        if len(values) > labels + 1:
            values[labels + 1, row] = own[COUNT]
        energy += apart
    largest = sums[WEIGHT] * _LOG_OF_TOTAL if screen.criterion == ENTROPY else energy
    if screen.criterion == RATE:
        largest = sums[0] * _LOG_OF_TOTAL
    slack = largest * (16 + 2 * labels) * _FLOAT32_ERROR + 2 * math.sqrt(moved * abs(energy))
    screen.reals[0], screen.reals[1] = scale, slack + _LEAF_ROUNDING * (screen.criterion != GAINS)
    screen.least = max(1, int(min_rows * (1 if len(values) > labels + 1 else by_weight)))


@inlined
def _rounded_amount(
    amount: float, weight: int, by_amount: float, by_weight: float
) -> tuple[int, float]:
    """Round a row's amount up under RATE, and say what that and the scales add to its loss.

    A leaf gains A log(A / W). That is convex in A, with a slope above log(a / `_TOTAL`) for each
    of its rows' amounts a, so rounding a up by δ lowers it by at most δ log(`_TOTAL` / a).
    A row whose weight rounds to 0 is left out, which never raises a loss.
    """
    if weight == 0 or amount == 0:
        return 0, 0.0
    scaled = amount * by_amount
    rounded = math.ceil(scaled)
    lowered = (rounded - scaled) * math.log(_TOTAL / scaled) / by_amount
    return rounded, amount * math.log(by_amount / by_weight) - lowered


@inlined
def leaf_gain(screen: Any, cell: Any, test: int, side: int) -> float:
    """What the cell's rows on one side of a test gain as a leaf."""
    if _on_side(cell[-1], test, side) < screen.least:
        return NO_GAIN
    weight, gain = max(_on_side(cell[screen.labels], test, side), 1.0), 0.0
    if screen.labels == 1 and screen.criterion == SQUARES:
        return _on_side(cell[0], test, side) ** 2 / weight
    for label in range(screen.labels):
        total = _on_side(cell[label], test, side)
        if screen.criterion == SQUARES:
            gain += total * total / weight
        elif screen.criterion == GAINS:
            gain = max(gain, total)
        else:
            gain += total * math.log(max(total, 1.0) / weight)
    return gain


@inlined
def _on_side(sums: Any, test: int, side: int) -> float:
    return float(sums[0] - sums[test] if side else sums[test])


@inlined
def stump_gain(screen: Any, cell: Any, leaf: float) -> float:
    """What the cell's best stump gains, and never less than its leaf."""
    if cell[-1, 0] < 2 * screen.least:
        return leaf
    best = splat(NO_GAIN, screen.float32)
    for block in range(0, cell.shape[1], LANES):
        gains = splat(0, joined(best, best))
        for label in range(screen.labels):
            gains = with_label(screen, gains, _both_sides(cell[label], block))
        gains = with_weights(screen, gains, _both_sides(cell[screen.labels], block))
        gains = unless_below(gains, _both_sides(cell[-1], block), screen.least, NO_GAIN)
        first, second = halves(gains)
        best = larger(best, first + second)
    return max(greatest_real(best), leaf)


@inlined
def _both_sides(sums: Any, block: int) -> Any:
    passed = load(sums, block)
    return joined(passed, sums[0] - passed)


@inlined
def with_label(screen: Any, so_far: Any, sums: Any) -> Any:
    """Take one more label's sums into the gains of a vector of leaves, which begin at 0.

    Sums are subtracted from each other beforehand, while that is exact.
    """
    sums = widen(sums, screen.float32)
    if screen.criterion == SQUARES:
        return so_far + sums * sums
    if screen.criterion == ENTROPY:
        return so_far + sums * log(larger(sums, 1))
    return larger(so_far, sums)


@inlined
def with_weights(screen: Any, so_far: Any, weights: Any) -> Any:
    """Give what the leaves gain, once `with_label` has taken every label."""
    weights = larger(widen(weights, screen.float32), 1)
    if screen.criterion == SQUARES:
        return so_far / weights
    if screen.criterion == ENTROPY:
        return so_far - weights * log(weights)
    if screen.criterion == RATE:
        return so_far * log(larger(so_far, 1) / weights)
    return so_far
