"""The rules by which one step of a proof follows from others, as compiled loops.

A *step* claims that no tree for a set of items, within its limits, costs less than its bound.
A tree costs `leaf_cost` for each leaf, plus each leaf's loss, which is never negative and never
falls as the leaf gains items. Every number that is worked out here is a whole lower bound.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from exactree.check.certificates.fits.sums import (
    ALL,
    COLUMNS,
    COUNT,
    INSIDE,
    MOVES,
    OUTSIDE,
    OWN,
    PADDED,
    TESTS,
    WEIGHT,
    Items,
    Node,
    choose,
    choose_passing,
    lay_out,
    side_of,
    sum_chosen,
    sum_the_others,
)
from exactree.check.certificates.loops import (
    ONE,
    UNLIMITED,
    Bits,
    Indices,
    Numbers,
    compiled,
    inlined,
    lowest,
)

# A step has the items on one side of a test of an earlier step, its PARENT. SIDE is twice the
# test, plus 1 for the items that fail it. USES says how many other steps it rests on.
PARENT, SIDE, DEPTH, LEAVES, MIN_ROWS, BOUND, USES, FIELDS = range(8)
NO_TREE = 2**52  # as a bound
# A leaf's *gain*, from the sums of the target's columns: the greatest; their squares over the
# weight; or the sum of s log(s / weight), where the weight is their total or, for a RATE, an
# exposure. It loses its items' own gains, less that.
GREATEST, SQUARES, ENTROPY, RATE = range(4)
_LONG_CHAINS = 256  # tests, from which it pays to rule out several with one probe


class Prices(NamedTuple):
    criterion: int
    scale: float  # the cost of one unit of gain
    margin: float  # more than rounding can add to the cost of a leaf or a stump
    slope: float  # the most that one unit of weight can add to the cost of a tree
    leaf_cost: float
    logs: Numbers  # s log s for every sum s, or nothing if those are too many


class Sides(NamedTuple):
    """What is known of the two sides of a node's tests. A *share* parts the node's leaves."""

    step: Indices
    leaf: Numbers  # [side, test]: the cost of a single leaf
    lower: Numbers  # [share, side, test]: no tree costs less
    gains: Numbers  # [side, test], scratch
    order: Indices  # the binary tests, by halving, so that a few rule out those between them
    least: Numbers  # [leaves], scratch


def new_sides(node: Node, most_leaves: int) -> Sides:
    tests = len(node.tests)
    return Sides(
        np.zeros(FIELDS, np.int64),
        np.zeros((2, tests)),
        np.zeros((max(most_leaves - 1, 1), 2, tests)),
        np.zeros((2, tests)),
        np.zeros(tests, np.int64),
        np.zeros(most_leaves + 1),
    )


@inlined
def claim_of(step: Indices) -> float:
    return math.inf if step[BOUND] >= NO_TREE else float(step[BOUND])


@inlined
def depth_below(step: Indices) -> int:
    return step[DEPTH] - (step[DEPTH] < UNLIMITED)


@inlined
def shares_of(step: Indices) -> int:
    return 1 if step[LEAVES] == UNLIMITED else step[LEAVES] - 1


@inlined
def leaves_below(items: Items, step: Indices, share: int, side: int) -> int:
    """The most leaves on one side. A depth holds only so many, unless tests are multiway."""
    leaves, depth = step[LEAVES], depth_below(step)
    if leaves < UNLIMITED:
        leaves = leaves - share - 1 if side else share + 1
    return (
        min(leaves, 1 << depth) if depth == 0 or (depth < 30 and len(items.fans) == 1) else leaves
    )


@inlined
def times_log(logs: Numbers, amount: float) -> float:
    """Give amount × log(amount), from the table `logs` unless that is empty."""
    if len(logs):
        return logs[np.uint32(amount)]
    return amount * math.log(max(amount, 1.0))


@inlined
def gain_of_a_rate(amount: float, exposure: float) -> float:
    return amount * math.log(max(amount, 1.0) / max(exposure, 1.0))


@compiled
def _find_gains(
    items: Items, prices: Prices, node: Node, of: int, tests: int, out: Numbers
) -> None:
    """Work out the gains of the items of one set that pass each test, and of those that fail."""
    passing, failing = out[0], out[1]
    passing[:tests] = 0
    failing[:tests] = 0
    for column in range(items.targets):
        sums, total = node.sums[of, column], node.totals[of, column]
        if prices.criterion == GREATEST:
            for at in range(tests):
                passing[at] = max(passing[at], sums[at])
                failing[at] = max(failing[at], total - sums[at])
        elif prices.criterion == SQUARES:
            for at in range(tests):
                passing[at] += sums[at] * sums[at]
                failing[at] += (total - sums[at]) * (total - sums[at])
        elif prices.criterion == RATE:
            weights = node.sums[of, items.targets + WEIGHT]
            weight = node.totals[of, items.targets + WEIGHT]
            for at in range(tests):
                passing[at] = gain_of_a_rate(sums[at], weights[at])
                failing[at] = gain_of_a_rate(total - sums[at], weight - weights[at])
        else:
            for at in range(tests):
                passing[at] += times_log(prices.logs, sums[at])
                failing[at] += times_log(prices.logs, total - sums[at])
    sums, total = node.sums[of, items.targets + WEIGHT], node.totals[of, items.targets + WEIGHT]
    for at in range(tests if prices.criterion == SQUARES else 0):
        passing[at] /= max(sums[at], 1.0)
        failing[at] /= max(total - sums[at], 1.0)
    for at in range(tests if prices.criterion == ENTROPY else 0):
        passing[at] -= times_log(prices.logs, sums[at])
        failing[at] -= times_log(prices.logs, total - sums[at])


@njit(fastmath={"nnan", "nsz"}, no_cfunc_wrapper=True, _nrt=False)
def _greatest_sum(first: Numbers, second: Numbers) -> float:
    greatest = -1e300
    for at in range(len(first)):
        both = first[at] + second[at]
        greatest = both if both > greatest else greatest
    return greatest


@inlined
def _loss(prices: Prices, own: float, gain: float) -> float:
    return max(np.floor(prices.scale * (own - gain) - prices.margin), 0.0)


@inlined
def on_side(node: Node, column: int, side: int, at: int) -> float:
    return (
        node.totals[ALL, column] - node.sums[ALL, column, at]
        if side
        else node.sums[ALL, column, at]
    )


@inlined
def _own(items: Items, prices: Prices) -> int:
    return items.targets + (WEIGHT if prices.criterion == GREATEST else OWN)


@compiled
def open_node(items: Items, prices: Prices, node: Node, sides: Sides, step: Indices) -> float:
    """Bound each side of each test by itself, and give the cost of the node's own leaf.

    A side is a leaf, or pays for two. And each label that its tree predicts costs a leaf, and
    saves at most that label's whole gain.
    """
    for field in range(FIELDS):
        sides.step[field] = step[field]
    own, count, min_rows = _own(items, prices), items.targets + COUNT, step[MIN_ROWS]
    summed = count + (min_rows > 0)
    lay_out(items, node, max(summed, own + 1), prices.leaf_cost // prices.slope)
    node.sizes[COLUMNS], tests = summed, node.sizes[TESTS]
    _find_gains(items, prices, node, ALL, tests, sides.gains)
    for side in range(2):
        leaf, floor = sides.leaf[side], sides.gains[side]
        for at in range(tests):
            leaf[at] = _loss(prices, on_side(node, own, side, at), floor[at]) + prices.leaf_cost
            floor[at] = 0
        if prices.criterion == GREATEST and items.targets > 2:
            for at in range(tests):
                floor[at] = prices.scale * on_side(node, own, side, at)
            for label in range(items.targets):
                for at in range(tests):
                    saved = prices.scale * on_side(node, label, side, at) - prices.leaf_cost
                    floor[at] -= max(saved, 0.0)
        for at in range(tests if min_rows else 0):
            if on_side(node, count, side, at) < min_rows:
                leaf[at] = math.inf
            if on_side(node, count, side, at) < 2 * min_rows:
                floor[at] = math.inf
        for share in range(shares_of(step)):
            is_leaf = leaves_below(items, step, share, side) == 1
            lower, two = sides.lower[share, side], math.inf if is_leaf else 2 * prices.leaf_cost
            for at in range(tests):
                lower[at] = min(leaf[at], max(floor[at], two))
    listed, stride = 0, 1 << 30
    while stride:
        for at in range(stride - 1, node.sizes[MOVES], 2 * stride):
            sides.order[listed] = at
            listed += 1
        stride >>= 1
    return sides.leaf[1, node.sizes[MOVES]]  # which is padding, and so is failed by all


@compiled
def spread(
    items: Items,
    prices: Prices,
    node: Node,
    sides: Sides,
    of: int,
    bound: float,
    leaves: int,
    min_rows: int,
) -> None:
    """From a bound on the trees for one set A, a bound for each side B of each test.

    B's tree also serves A, where it costs at most the weight of A - B more. Each of its leaves
    loses at most the rows of B - A. So the bound carries over if A's limits allow that tree.
    """
    weight, count = items.targets + WEIGHT, items.targets + COUNT
    passing, total, slope = node.sums[of, weight], node.totals[of, weight], prices.slope
    for share in range(shares_of(sides.step)):
        for side in range(2):
            if leaves_below(items, sides.step, share, side) > leaves:
                continue
            lower = sides.lower[share, side]
            for at in range(0 if min_rows else node.sizes[TESTS]):
                elsewhere = passing[at] if side else total - passing[at]
                lower[at] = max(lower[at], bound - slope * elsewhere)
            for at in range(node.sizes[TESTS] if 0 < min_rows <= sides.step[MIN_ROWS] else 0):
                elsewhere, both = (
                    passing[at] if side else total - passing[at],
                    node.sums[of, count, at],
                )
                lost = on_side(node, count, side, at) - (
                    node.totals[of, count] - both if side else both
                )
                if min_rows <= sides.step[MIN_ROWS] - lost:
                    lower[at] = max(lower[at], bound - slope * elsewhere)


@compiled
def probe(items: Items, prices: Prices, node: Node, sides: Sides, at: int) -> None:
    """Price every stump on both sides of a test. Any larger tree pays for three leaves."""
    depth, min_rows = depth_below(sides.step), sides.step[MIN_ROWS]
    if depth == 0:
        return
    choose_passing(items, node, at)
    sum_chosen(items, node, INSIDE)
    sum_the_others(node)
    larger = 3 * prices.leaf_cost if depth > 1 or len(items.fans) > 1 else math.inf
    passing, failing = sides.gains[0, : node.sizes[PADDED]], sides.gains[1]
    for side in (INSIDE, OUTSIDE):
        _find_gains(items, prices, node, side, len(passing), sides.gains)
        own = on_side(node, _own(items, prices), side, at)
        if min_rows and len(passing) >= _LONG_CHAINS:
            leaf = _loss(prices, own, failing[node.sizes[MOVES]]) + prices.leaf_cost
            stump = _loss(prices, own, _greatest_sum(passing, failing)) + 2 * prices.leaf_cost
            spread(items, prices, node, sides, side, min(leaf, stump, larger), UNLIMITED, 0)
        rows, total = (
            node.sums[side, items.targets + COUNT],
            node.totals[side, items.targets + COUNT],
        )
        for other in range(len(passing) if min_rows else 0):
            if min(rows[other], total - rows[other]) < min_rows:
                passing[other] = -1e300
        gain = _greatest_sum(passing, failing)
        stump = _loss(prices, own, gain) + 2 * prices.leaf_cost if gain > -1e299 else math.inf
        small = min(sides.leaf[side, at], stump)
        spread(items, prices, node, sides, side, min(small, larger), UNLIMITED, min_rows)
        if small > larger and sides.step[LEAVES] < UNLIMITED:
            spread(items, prices, node, sides, side, small, 2, min_rows)


@inlined
def is_open(items: Items, prices: Prices, node: Node, sides: Sides, share: int, at: int) -> bool:
    """Whether a tree that starts with a binary test may yet be below the step's bound.

    If one side costs as much as its weight could add to a tree, the other side's tree serves all
    the items as well, with fewer leaves. So the smallest of the best trees has no such test.
    """
    passing, failing = sides.lower[share, 0, at], sides.lower[share, 1, at]
    return (
        passing + failing < claim_of(sides.step)
        and passing < prices.slope * on_side(node, items.targets + WEIGHT, 0, at)
        and failing < prices.slope * on_side(node, items.targets + WEIGHT, 1, at)
    )


@compiled
def fan_is_open(items: Items, node: Node, sides: Sides, fan: int) -> bool:
    """The same for a multiway test, which is needless if one child has all the weight."""
    least, leaves, weight = sides.least, sides.step[LEAVES], items.targets + WEIGHT
    last = 0 if leaves == UNLIMITED else leaves
    least[: last + 1] = 0  # for the children so far, with at most so many leaves
    for test in range(items.fans[fan], items.fans[fan + 1]):
        at = node.numbers[test]
        if on_side(node, weight, 1, at) == 0:
            return False
        for total in range(last, -1, -1):
            cost = math.inf if last else least[0] + sides.lower[0, 0, at]
            for own in range(1, min(total, last - 1) + 1):
                cost = min(cost, least[total - own] + sides.lower[own - 1, 0, at])
            least[total] = cost
    return least[last] < claim_of(sides.step)


@inlined
def may_split(prices: Prices, step: Indices, leaf: float) -> bool:
    """Whether any tree but the leaf is left. With too few rows for one leaf there is none."""
    is_allowed = step[DEPTH] > 0 and step[LEAVES] > 1 and leaf < math.inf
    return is_allowed and claim_of(step) > 2 * prices.leaf_cost


class FitSteps(NamedTuple):
    """The steps of a fit's certificate, as arrays."""

    steps: Indices  # [step, field]
    uses: Indices  # the steps that each rests on, one after another
    rows: Bits  # [step, word]
    weights: Numbers  # [step]


@compiled
def find_items(items: Items, proof: FitSteps, stop: NDArray[np.bool_]) -> None:
    """Work out the items of each step from its parent's. The first step has all the items."""
    for number, step in enumerate(proof.steps):
        rows = proof.rows[number]
        if stop[0]:
            return
        if number:
            side_of(items, proof.rows[step[PARENT]], step[SIDE] >> 1, step[SIDE] & 1, rows)
        for word in range(len(rows)):
            rest = rows[word]
            while rest:
                proof.weights[number] += items.weights[64 * word + lowest(rest)]
                rest &= rest - ONE


@compiled
def first_unproven(
    items: Items, prices: Prices, node: Node, sides: Sides, proof: FitSteps, stop: NDArray[np.bool_]
) -> int:
    """The first step that does not follow from the rules, or -1. A stop leaves one unproven."""
    used = 0
    for number, step in enumerate(proof.steps):
        uses = proof.uses[used : used + step[USES]]
        used += len(uses)
        for word in range(len(node.rows)):
            node.rows[word] = proof.rows[number, word]
        leaf = open_node(items, prices, node, sides, step)
        if stop[0] or leaf < claim_of(step):
            return number
        if not may_split(prices, step, leaf):
            continue
        for other in uses:
            # With less weight in each step than in the one that uses it, there is no circle.
            given = proof.steps[other]
            if (
                stop[0]
                or proof.weights[other] >= proof.weights[number]
                or given[DEPTH] < depth_below(step)
            ):
                return number
            choose(node, proof.rows[other])
            sum_chosen(items, node, INSIDE)
            elsewhere = proof.weights[other] - node.totals[INSIDE, items.targets + WEIGHT]
            bound = claim_of(given) - prices.slope * elsewhere
            spread(items, prices, node, sides, INSIDE, bound, given[LEAVES], given[MIN_ROWS])
        if not _rules_out_every_test(items, prices, node, sides, stop):
            return number
    return -1


@inlined
def _rules_out_every_test(
    items: Items, prices: Prices, node: Node, sides: Sides, stop: NDArray[np.bool_]
) -> bool:
    for at in sides.order[: node.sizes[MOVES]]:
        for share in range(shares_of(sides.step)):
            if is_open(items, prices, node, sides, share, at):
                probe(items, prices, node, sides, at)
                if stop[0] or is_open(items, prices, node, sides, share, at):
                    return False
    for fan in range(len(items.fans) - 1):
        if fan_is_open(items, node, sides, fan):
            for test in range(items.fans[fan], items.fans[fan + 1]):
                if not stop[0]:
                    probe(items, prices, node, sides, node.numbers[test])
            if fan_is_open(items, node, sides, fan):
                return False
    return True
