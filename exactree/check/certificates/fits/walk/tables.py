"""Compiled loops that price every tree of two levels on a set of items.

A set's *table* holds, for each column and each two tests a ≤ b, the sum over the items that pass
both. The last test is passed by all. Every column holds whole numbers, so that all sums are exact.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from exactree.check.certificates.fits.rules import (
    ENTROPY,
    GREATEST,
    RATE,
    SQUARES,
    gain_of_a_rate,
    times_log,
)
from exactree.check.certificates.loops import Indices, Numbers, compiled, inlined

Flags = NDArray[np.bool_]
# What a side of a test may be. In a checklist, a leaf BESIDE a further test has the usual label.
LEAF, STUMP, BESIDE, NOTHING = range(4)
NO_TREE = 2.0**70  # as a cost


class Pricing(NamedTuple):
    """A leaf costs `leaf_cost`, and its label's column or else `scale` × its gain less.

    Under GREATEST the target's columns are the labels' costs. Otherwise the weight follows them.
    """

    criterion: int
    targets: int
    scale: float
    margin: float
    leaf_cost: float
    logs: Numbers
    count_column: int
    min_rows: int
    is_list: bool
    usual_label: int  # of a checklist, or -1


class Tally(NamedTuple):
    """The sums of the last set, from which the next one's table follows by the items that differ.

    A *chain* is a run of tests, each passed by the items of the one before and some more.
    """

    columns: Numbers  # [item, column]
    entered: NDArray[np.uint32]  # the first test of each chain that an item passes, in order
    entered_from: Indices  # [item]
    goes_on: Flags  # [test]: whether it is in the chain of the one before
    counted: Flags  # [item]
    entries: Numbers  # [column, a, b]: sums over the counted items that enter at both tests


@compiled
def fill_table(tally: Tally, rows: Flags, table: Numbers) -> None:
    differing = 0
    for item in range(len(rows)):
        differing += int(rows[item] != tally.counted[item]) - int(rows[item])
    if differing > 0:  # Counting afresh is quicker.
        tally.entries[:], tally.counted[:] = 0, False
    for item in range(len(rows)):
        if rows[item] == tally.counted[item]:
            continue
        tally.counted[item] = rows[item]
        entered = tally.entered[tally.entered_from[item] : tally.entered_from[item + 1]]
        for column in range(len(table)):
            amount = tally.columns[item, column] if rows[item] else -tally.columns[item, column]
            for at in range(len(entered) if amount else 0):
                entries = tally.entries[column, entered[at]]
                for other in entered[at:]:
                    entries[other] += amount
    for column in range(len(table)):
        for a in range(table.shape[1]):
            entries, sums, goes_on = (
                tally.entries[column, a, a:],
                table[column, a, a:],
                tally.goes_on[a:],
            )
            passing = 0.0
            for b in range(len(sums)):
                passing = entries[b] + passing if goes_on[b] else entries[b]
                sums[b] = passing
            if goes_on[0]:
                earlier = table[column, a - 1, a:]
                for b in range(len(sums)):
                    sums[b] += earlier[b]


@compiled
def leave_the_others(whole: Numbers, table: Numbers) -> None:
    """Turn the table of some of a set's items into that of its other items."""
    for column in range(len(table)):
        for a in range(table.shape[1]):
            every, sums = whole[column, a, a:], table[column, a, a:]
            for b in range(len(sums)):
                sums[b] = every[b] - sums[b]


@compiled
def price_leaves(pricing: Pricing, sums: Numbers, costs: Numbers) -> None:
    """Give the least cost of each leaf, from `sums[column, leaf]`."""
    leaves, criterion = len(costs), pricing.criterion
    costs[:] = NO_TREE if criterion == GREATEST else 0.0
    for column in range(pricing.targets):
        own = sums[column]
        for at in range(leaves if criterion == GREATEST else 0):
            costs[at] = own[at] if own[at] < costs[at] else costs[at]
        for at in range(leaves if criterion == SQUARES else 0):
            costs[at] += own[at] * own[at]
        for at in range(leaves if criterion == ENTROPY else 0):
            costs[at] += times_log(pricing.logs, own[at])
    if criterion != GREATEST:
        first, weights = sums[0], sums[pricing.targets]
        for at in range(leaves if criterion == SQUARES else 0):
            costs[at] /= max(weights[at], 1.0)
        for at in range(leaves if criterion == ENTROPY else 0):
            costs[at] -= times_log(pricing.logs, weights[at])
        for at in range(leaves if criterion == RATE else 0):
            costs[at] = gain_of_a_rate(first[at], weights[at])
        for at in range(leaves):
            costs[at] = np.floor(-pricing.scale * costs[at] - pricing.margin)
    for at in range(leaves):
        costs[at] += pricing.leaf_cost
    for at in range(leaves if pricing.min_rows else 0):
        if sums[pricing.count_column, at] < pricing.min_rows:
            costs[at] = NO_TREE


@njit(fastmath={"nnan", "nsz"}, no_cfunc_wrapper=True, _nrt=False)
def _least_sum(first: Numbers, second: Numbers, least: float) -> float:
    for at in range(len(first)):
        both = first[at] + second[at]
        least = both if both < least else least
    return least


@inlined
def _lower(least: Numbers, first: Numbers, second: Numbers) -> None:
    for at in range(len(least)):
        both = first[at] + second[at]
        least[at] = both if both < least[at] else least[at]


@compiled
def price_sides(pricing: Pricing, table: Numbers, scratch: Numbers, sides: Numbers) -> None:
    """Write `sides[kind, side, test]`: the least cost of a leaf or a stump on that side.

    Two tests part the set into four leaves, which give two stumps for each of the two.
    """
    tests, columns = table.shape[1], scratch.shape[1] - 1
    passing, sums, costs = scratch[0], scratch[1], scratch[1, columns]
    for column in range(columns):
        for a in range(tests):
            passing[column, a] = table[column, a, a]
    sides[STUMP] = NO_TREE
    for a in range(tests):
        n = tests - a
        for column in range(columns):
            both, only_b, own = table[column, a, a:], passing[column, a:], sums[column]
            of_a, not_a = passing[column, a], passing[column, tests - 1] - passing[column, a]
            first, second, third, fourth = own[:n], own[n:], own[2 * n :], own[3 * n :]
            for b in range(n):
                first[b], second[b] = both[b], of_a - both[b]
            for b in range(n):
                third[b] = only_b[b] - both[b]
                fourth[b] = not_a - third[b]
        price_leaves(pricing, sums, costs[: 4 * n])
        for side in range(2):
            leaf, stumps = (2 * side + 1) * n - 1, sides[STUMP, side]
            sides[LEAF, side, a] = sides[BESIDE, side, a] = costs[leaf]
            if pricing.usual_label >= 0 and pricing.criterion == GREATEST:
                usual = sums[pricing.usual_label, leaf] + pricing.leaf_cost
                sides[BESIDE, side, a] = max(usual, costs[leaf])
            _lower(stumps[a:], costs[side * n :], costs[(2 + side) * n :])
            own = costs[2 * side * n :]
            stumps[a] = _least_sum(own[:n], own[n:], stumps[a])


@compiled
def least_costs(pricing: Pricing, sides: Numbers, least: Numbers) -> None:
    """Write the least cost of a tree of two levels with at most one, two, three and four leaves."""
    leaves, stumps, beside = sides[LEAF], sides[STUMP], sides[BESIDE]
    least[0] = leaves[0, -1]
    least[1] = _least_sum(leaves[0], leaves[1], least[0])
    least[2] = _least_sum(stumps[0], beside[1], _least_sum(beside[0], stumps[1], least[1]))
    least[3] = least[2] if pricing.is_list else _least_sum(stumps[0], stumps[1], least[2])


@compiled
def share_leaves(first: Numbers, second: Numbers, both: Numbers) -> None:
    """Write `both[pair, leaves]`: the least cost of two subtrees that share so many leaves."""
    for pair in range(len(both)):
        for leaves in range(both.shape[1]):
            least = NO_TREE
            for own in range(leaves + 1):
                least = min(least, first[pair, own] + second[pair, leaves - own])
            both[pair, leaves] = least


class Scratch(NamedTuple):
    table: Numbers
    sums: Numbers  # [2, column and one more, four leaves for each test]
    sides: Numbers


@compiled
def price_both_sides(
    pricing: Pricing, tally: Tally, rows: Flags, whole: Numbers, scratch: Scratch, least: Numbers
) -> None:
    """Give `least_costs` of some items, and of the others of the set whose table is `whole`."""
    fill_table(tally, rows, scratch.table)
    for side in range(2):
        if side:
            leave_the_others(whole, scratch.table)
        price_sides(pricing, scratch.table, scratch.sums, scratch.sides)
        least_costs(pricing, scratch.sides, least[side])
