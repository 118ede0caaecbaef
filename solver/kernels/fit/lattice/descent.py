"""Depth-first branch and bound over the cases of `splits`.

Each *level* of the path holds the ways that its case leaves, less those that only dear trees take.
Inequalities enter the prices through multipliers: for any that are not negative, a tree that
complies costs at least its price, less the multipliers times the inequalities' bounds.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.lattice.prices import drop_dear_ways, price_subtrees, read_tree
from exactree.solver.kernels.fit.lattice.splits import list_case, split_by_label, split_by_shape
from exactree.solver.kernels.fit.listing.graph import DONE, FOUND, PAUSED, SLOTS_FULL, record_of
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, must_stop
from exactree.solver.kernels.numba_ext.structs import Struct

# Its ways are `listed[start:end]`, and none of its trees costs less than `bound`. It is split by
# `kind`, with an axis or a label as `subject`. `case` is the one being solved, or else the next.
LEVEL = record_of("start end kind subject case cases_begun", "bound threshold")
# Of `Descent.trees`: the latest, the latest on each side of an inequality, and the best.
LATEST, OVER, UNDER, BEST, TREES = range(5)
# `advance` returns this if rounding has left it with no way to split a level.
STUCK = -1
_PRUNED, _SPLIT = range(2)
_MOST_CROSSINGS = 12  # for one level
_ENDLESS_PRICINGS = 60  # by which a multiplier is too large to be told from rounding
_FLOAT_ERROR = 1e-13


class Descent(Struct):
    """It looks for trees that cost less than `limit`, and lowers that to each one's cost.

    The path is `levels[: depth + 1]`. `cones[level, case]` is the box that a case is about, and
    `multipliers[level]` are the level's. `trees[which, 0]` has `sizes[which]` ways, and
    `sums[which]` has by how much that tree exceeds each inequality's bound, and then its cost.
    """


@kernel(allocates=False)
def advance(descent: Descent, work: int, signals: Any) -> int:
    """Go on until `stack.work` reaches `work`, or there is something to tell."""
    levels = descent.levels
    while descent.depth >= 0:
        if descent.prices.stack.work >= work or must_stop(signals):
            return PAUSED
        depth, level, limit = descent.depth, levels[descent.depth], descent.limit
        if level.cases_begun == 2 or level.bound > limit - 1:
            descent.depth -= 1
            continue
        if depth + 1 == len(levels) or 2 * level.end - level.start >= len(descent.listed):
            return SLOTS_FULL
        below = levels[depth + 1]
        # The second case is the last to need the level's ways, and so takes their place.
        below.start = level.start if level.cases_begun else level.end
        level.case ^= level.cases_begun
        level.cases_begun += 1
        below.end = list_case(descent, depth, level.case, below.start)
        below.cases_begun, below.bound = 0, level.bound
        for at in range(descent.multipliers.shape[1]):
            descent.multipliers[depth + 1, at] = descent.multipliers[depth, at]
        outcome = _solve_level(descent, depth + 1)
        if outcome == STUCK:
            return STUCK
        descent.depth += outcome
        if descent.limit < limit:
            return FOUND
    return DONE


@inlined
def _solve_level(descent: Descent, depth: int) -> int:
    """Bound a level, with one multiplier moved towards its best value, and split it.

    The bound is concave in a multiplier, and each tree is a line above it. So the next to try is
    where the lines of a tree that exceeds the inequality and of one that keeps it cross.
    """
    level, multipliers, sums = descent.levels[depth], descent.multipliers[depth], descent.sums
    listed, sizes = descent.listed[level.start : level.end], descent.sizes
    moved, pricings, crossings, hope = -1, 0, 0, np.inf
    while True:
        price, offset = price_subtrees(descent.prices, listed, multipliers), 0.0
        for at in range(len(multipliers)):
            offset += multipliers[at] * (descent.bounds[at] + _FLOAT_ERROR)
        if len(multipliers):  # Without them, prices are whole numbers and add up exactly.
            offset += _FLOAT_ERROR * descent.limit
        level.bound = max(level.bound, price - offset)
        if level.bound > descent.limit - 1:
            return _PRUNED
        is_broken = _take_tree(descent, depth, listed)
        if level.bound > descent.limit - 1:
            return _PRUNED
        if moved < 0 or (multipliers[moved] == 0 and sums[LATEST, moved] <= 0):
            moved, sizes[OVER], sizes[UNDER] = _furthest_off(sums[LATEST], multipliers), 0, 0
            if moved < 0 and not is_broken:
                return _PRUNED  # The cheapest tree of all complies.
            if moved < 0:
                break
        _copy_latest(descent, OVER if sums[LATEST, moved] > 0 else UNDER)
        if not sizes[OVER]:
            multipliers[moved] *= 0.9 - 0.3 * pricings if pricings < 3 else 0.0
        elif not sizes[UNDER]:
            least = 0.05 * descent.limit
            multipliers[moved] = max(multipliers[moved] * (1.1 + pricings**2), least)
        elif crossings == _MOST_CROSSINGS or price - offset >= hope - 0.05 * (descent.limit - hope):
            if not is_broken:
                under, over = descent.trees[UNDER, 0], descent.trees[OVER, 0]
                if not split_by_label(descent, depth, under[: sizes[UNDER]], over[: sizes[OVER]]):
                    return STUCK
            break
        else:
            hope, crossings = _move_to_crossing(sums, multipliers, moved), crossings + 1
        pricings += 1
        if pricings == _ENDLESS_PRICINGS:
            return STUCK
    most = descent.limit - 1 + offset
    level.end = level.start + drop_dear_ways(descent.prices, listed, multipliers, most)
    return _SPLIT


@inlined
def _take_tree(descent: Descent, depth: int, listed: Any) -> bool:
    """Read the cheapest tree, and keep it if it complies. True if it breaks a rule on the tree."""
    prices, sums, tree = descent.prices, descent.sums[LATEST], descent.trees[LATEST]
    size = descent.sizes[LATEST] = read_tree(prices, listed, descent.multipliers[depth], tree)
    sums[-1], complies = 0.0, True
    for at in range(len(descent.bounds)):
        sums[at] = -descent.bounds[at]
    for number in tree[0, :size]:
        way = prices.ways[number]
        if way.test < 0:
            sums[-1] += prices.costs[way.left]
            for at in range(len(descent.bounds)):
                sums[at] += prices.terms[way.left, at]
    for at in range(len(descent.bounds)):
        complies &= sums[at] <= 0
    is_broken = split_by_shape(descent, depth, tree[0, :size])
    if complies and not is_broken and sums[-1] < descent.limit:
        descent.limit = np.int64(sums[-1])
        _copy_latest(descent, BEST)
    return is_broken


@inner
def _copy_latest(descent: Descent, to: int) -> None:
    descent.sizes[to] = descent.sizes[LATEST]
    for at in range(descent.sizes[to]):
        descent.trees[to, 0, at] = descent.trees[LATEST, 0, at]
    for at in range(descent.sums.shape[1]):
        descent.sums[to, at] = descent.sums[LATEST, at]


@inlined
def _furthest_off(excesses: Any, multipliers: Any) -> int:
    """Pick the inequality that is the most exceeded, or else whose slack lowers the bound most."""
    exceeded, slack, most, lowest = -1, -1, 0.0, 0.0
    for at in range(len(multipliers)):
        if excesses[at] > most:
            exceeded, most = at, excesses[at]
        if multipliers[at] * excesses[at] < lowest:
            slack, lowest = at, multipliers[at] * excesses[at]
    return exceeded if exceeded >= 0 else slack


@inlined
def _move_to_crossing(sums: Any, multipliers: Any, moved: int) -> float:
    """Give the height of the crossing. No value of this multiplier lifts the bound past it."""
    over, under = sums[OVER, -1], sums[UNDER, -1]
    for at in range(len(multipliers)):
        if at != moved:
            over += multipliers[at] * sums[OVER, at]
            under += multipliers[at] * sums[UNDER, at]
    multipliers[moved] = max((under - over) / (sums[OVER, moved] - sums[UNDER, moved]), 0.0)
    return over + multipliers[moved] * sums[OVER, moved]
