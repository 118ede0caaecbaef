"""Finds the best single test for a set of rows, which is how CART grows.

`stats[row, column]` is as `layout` describes it. `sums` adds it up over the rows that pass a test.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.layout import COUNT, GAINS, RATE, SQUARES, WEIGHT
from exactree.solver.kernels.fit.pairs.outcomes import GROUP
from exactree.solver.kernels.numba_ext.jit import inlined, kernel
from exactree.solver.kernels.numba_ext.structs import Struct
from exactree.solver.kernels.numba_ext.vectors import LANES, choose, load, splat, store

_BATCH = 128  # rows, which stay in the cache while each column is summed


@kernel(allocates=False)
def best_by_outcomes(
    outcomes: Any, rows: NDArray[np.intp], stats: Any, criterion: int, min_rows: int, sums: Any
) -> int:
    """The bit of the best test. Every row passes that of bit 0, and `sums[column, bit]` is 0."""
    for start in range(0, len(rows), _BATCH):
        for group in range(len(outcomes)):
            for column in range(len(sums)):
                a = b = c = d = splat(0, stats)
                for row in rows[start : start + _BATCH]:
                    bits, value = outcomes[group, row], stats[row, column]
                    a, b = choose(bits, a + value, a), choose(bits >> LANES, b + value, b)
                    c = choose(bits >> 2 * LANES, c + value, c)
                    d = choose(bits >> 3 * LANES, d + value, d)
                for quarter, total in enumerate((a, b, c, d)):
                    at = GROUP * group + LANES * quarter
                    store(sums[column], at, load(sums[column], at) + total)
    best, most = -1, -1.0
    for bit in range(1, sums.shape[1]):
        gain = split_gain(sums[:, bit], sums[:, 0], criterion, min_rows)
        if gain > most:
            best, most = bit, gain
    return best


@kernel(allocates=False)
def best_by_chains(
    chains: Struct,
    nodes: NDArray[np.int32],
    stats: Any,
    criterion: int,
    min_rows: int,
    sums: Any,
    gains: Any,
    marks: Any,
) -> None:
    """For all nodes in one pass: `nodes[row]` is the row's node, or -1.

    `sums[2, node, column]` starts at 0, and `gains[node]` and `marks[3, node]` at -1.
    The answers end up in `marks[0]`.
    """
    totals, passed = sums[0], sums[1]
    best, latest, touched = marks[0], marks[1], marks[2]
    for at, node in enumerate(nodes):
        if node >= 0:
            _add(totals[node], stats[at])
    for chain in range(len(chains.bounds) - 1):
        size = 0
        for entry in range(chains.bounds[chain], chains.bounds[chain + 1]):
            row, test = np.uint32(chains.rows[entry]), chains.tests[entry]
            node = nodes[row]
            if node < 0:
                continue
            if latest[node] < 0:
                touched[size] = node
                size += 1
            elif latest[node] != test:
                gain = split_gain(passed[node], totals[node], criterion, min_rows)
                if gain > gains[node]:
                    gains[node], best[node] = gain, latest[node]
            latest[node] = test
            _add(passed[node], stats[row])
        for node in touched[:size]:
            gain = split_gain(passed[node], totals[node], criterion, min_rows)
            if gain > gains[node]:
                gains[node], best[node] = gain, latest[node]
            latest[node] = -1
            for column in range(stats.shape[1]):
                passed[node, column] = 0


@inlined
def _add(sums: Any, stats: Any) -> None:
    """Unrolled, as the compiler's vector loop costs more to enter than these few columns do."""
    sums[0] += stats[0]
    sums[1] += stats[1]
    sums[2] += stats[2]
    column = 3
    while column < len(stats):
        if stats[column]:
            sums[column] += stats[column]
        column += 1


@inlined
def split_gain(passed: Any, totals: Any, criterion: int, min_rows: int) -> float:
    """What the two sides gain, or -1 if one has too few rows.

    A side's gain is a constant less its loss. SQUARES ranks tests as variance does or, given each
    label's weight, as Gini impurity does.
    """
    if min(passed[COUNT], totals[COUNT] - passed[COUNT]) < max(min_rows, 1):
        return -1.0
    left = right = 0.0
    weight, other_weight = max(passed[WEIGHT], 1), max(totals[WEIGHT] - passed[WEIGHT], 1)
    for column in range(len(totals) - 2):
        here, rest = passed[column], totals[column] - passed[column]
        if criterion == SQUARES:
            left, right = left + here**2, right + rest**2
        elif criterion == GAINS:
            left, right = max(left, here), max(right, rest)
        elif criterion == RATE:
            # Rates are taken relative to that of all the rows, so that the gain is not negative.
            common = max(totals[column], 1) / max(totals[WEIGHT], 1)
            left += here * math.log(max(here, 1) / weight / common) + 1
            right += rest * math.log(max(rest, 1) / other_weight / common) + 1
        else:
            left += here * math.log(max(here, 1) / weight * len(totals))
            right += rest * math.log(max(rest, 1) / other_weight * len(totals))
    return left / weight + right / other_weight if criterion == SQUARES else left + right
