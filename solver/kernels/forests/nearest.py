"""Depth-first search on boxes for a point that reaches every goal and costs less than a budget.

A point's cost is the sum of its atoms' costs, which never fall on the way out from the anchor.
Take a box's cheapest point. Any other point gains on it only by entering better leaves, and each
of those needs *moves*: so much spent on an axis, in one direction. A leaf whose moves pass the
budget is dropped. The gain of each other leaf is credited to its moves, so that a term gains at
most the credits of the moves that are made. What remains is a knapsack, and its Lagrangian bound
says how much the budget can buy. If that is less than a goal lacks, the box is dropped.

A point may also be allowed to leave the anchor on only so many axes. With k of those to spare, a
leaf that needs more than k new axes is dropped, and the knapsack takes at most k new axes.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.forests.boxes import (
    AXIS,
    EXHAUSTED,
    FIRST_ATOM,
    FIRST_FLAG,
    FLAGS,
    FOUND,
    FULL,
    HIGH,
    LOOSE,
    LOW,
    NO_PLANE,
    PAUSED,
    RUN,
    branch,
)
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, lowest_bit
from exactree.solver.kernels.numba_ext.structs import Struct

# A *way* is an axis with a direction. Its moves are grouped into so many bands of cost.
_BANDS = 64
_FAR = 2**62
_WAY, _BAND, _COST, _ATOM = range(4)  # the columns of `moves`
_DEAREST, _GAIN, _FIRST, _END = range(4)  # of `better`
_CREDIT = 1  # of `credited`, between its way and its cost
# The bound is summed in floats, whose rounding is far below this share.
_MARGIN = 1e-9
_MOST_PRICES = 12


class Market(Struct):
    """costs[atom]; budget: only cheaper points are wanted.
    most_changes: on how many axes a point may leave the anchor. If that is fewer than all, every
    atom but the anchor's must cost something. The rest is scratch space.

    is_kept[axis], spare: whether the cheapest point is at the anchor, and how many such may move.
    bought[way], spent[way]: the gain and the cost of the moves that pay best at some price.
    is_mixed[axis]: a loose atom is in play, so that the axis is one way, whatever the direction.
    better, moves, credited: one term's better leaves, their moves, and the credits given so far.
    used[way]: the bands in use, as bits. offers[way, band]: credit, least cost and that atom.
    """

    @classmethod
    def of(cls, leaves: Any, costs: Any) -> "Market":
        ways, ends = 2 * len(leaves.axes), 64 * leaves.first_word
        most_leaves = int(np.diff(ends).max(initial=1))
        most_moves = int(np.diff(leaves.first_condition[ends]).max(initial=1)) + 1
        return cls(
            costs=costs,
            budget=0,
            most_changes=len(leaves.axes),
            spare=0,
            is_kept=np.zeros(len(leaves.axes), np.int64),
            is_mixed=np.zeros(len(leaves.axes), np.int64),
            better=np.zeros((most_leaves, 4), np.int64),
            order=np.zeros(most_leaves, np.int64),
            moves=np.zeros((most_moves, 4), np.int64),
            credited=np.zeros((most_moves, 3), np.int64),
            used=np.zeros(ways, np.uint64),
            offers=np.zeros((ways, _BANDS, 3), np.int64),
            bought=np.zeros(ways, np.int64),
            spent=np.zeros(ways, np.int64),
            profits=np.zeros(len(leaves.axes)),
        )


@inner
def _cheapest_point(leaves: Any, stack: Any, market: Any, box: Any) -> int:
    """Write it to `stack.point`, and give what is left of the budget."""
    left, market.spare = market.budget, market.most_changes
    for axis in range(len(leaves.axes)):
        run, count, first, flags = leaves.axes[axis]
        atom, cost = 0, _FAR
        if box[2 * axis] <= box[2 * axis + 1]:
            atom = min(max(stack.anchor[axis], box[2 * axis]), box[2 * axis + 1])
            cost = market.costs[first + atom]
        for loose in range(count):
            if box[flags + loose] and market.costs[first + run + loose] < cost:
                atom, cost = run + loose, market.costs[first + run + loose]
        stack.point[axis] = atom
        left -= cost
        market.is_kept[axis] = atom == stack.anchor[axis]
        market.spare -= 1 - market.is_kept[axis]
    for axis in range(len(leaves.axes)):
        run, count, first, flags = leaves.axes[axis]
        market.is_mixed[axis] = 0
        paid = market.costs[first + stack.point[axis]]
        for loose in range(count):
            if box[flags + loose] and market.costs[first + run + loose] - paid < left:
                market.is_mixed[axis] = 1
    return left


@inlined
def _entry(leaves: Any, stack: Any, market: Any, box: Any, at: int) -> int:
    """The box's cheapest atom that meets a condition; -1 if that is the cheapest point's."""
    conditions = leaves.conditions
    axis = conditions[at, AXIS]
    here, run = stack.point[axis], leaves.axes[axis, RUN]
    if conditions[at, LOW] <= here <= conditions[at, HIGH]:
        return -1
    if here >= run and leaves.accepts[conditions[at, FLAGS] + here - run]:
        return -1
    low = max(conditions[at, LOW], box[2 * axis])
    high = min(conditions[at, HIGH], box[2 * axis + 1])
    atom = min(max(stack.anchor[axis], low), high)
    if leaves.axes[axis, LOOSE]:
        first, flags = leaves.axes[axis, FIRST_ATOM], leaves.axes[axis, FIRST_FLAG]
        cost = market.costs[first + atom] if low <= high else _FAR
        for loose in range(leaves.axes[axis, LOOSE]):
            is_open = box[flags + loose] and leaves.accepts[conditions[at, FLAGS] + loose]
            if is_open and market.costs[first + run + loose] < cost:
                atom, cost = run + loose, market.costs[first + run + loose]
    return atom


@inlined
def _list_better(leaves: Any, stack: Any, market: Any, term: int, left: int) -> Any:
    """List the term's affordable leaves that come before the cheapest point's own. Gives their
    count and that leaf's weight, which is -1 if the point is in none."""
    box, live = stack.boxes[stack.top - 1], stack.lives[stack.top - 1]
    moves, better, per_band = market.moves, market.better, _BANDS / (left * (1 + _MARGIN))
    count = end = 0
    for word in range(leaves.first_word[term], leaves.first_word[term + 1]):
        waiting = live[word]
        while waiting:
            bit = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            leaf, begin, total, dearest, new = 64 * word + bit, end, 0, 0, 0
            for at in range(leaves.first_condition[leaf], leaves.first_condition[leaf + 1]):
                atom = _entry(leaves, stack, market, box, at)
                if atom >= 0:
                    axis = leaves.conditions[at, AXIS]
                    here, first = stack.point[axis], leaves.axes[axis, FIRST_ATOM]
                    cost = market.costs[first + atom] - market.costs[first + here]
                    moves[end, _WAY] = 2 * axis + (atom > here and not market.is_mixed[axis])
                    moves[end, _BAND] = int(cost * per_band)
                    moves[end, _COST], moves[end, _ATOM] = cost, atom
                    total, dearest, end = total + cost, max(dearest, cost), end + 1
                    new += market.is_kept[axis]
            if end == begin:
                return count, leaves.weights[leaf]
            if total >= left or new > market.spare:
                live[word] ^= np.uint64(1) << np.uint64(bit)
                end = begin
            else:
                better[count, _DEAREST], better[count, _GAIN] = dearest, leaves.weights[leaf]
                better[count, _FIRST], better[count, _END] = begin, end
                count += 1
    return count, -1


@inlined
def _credit(market: Any, count: int, weight: int) -> None:
    """Give each better leaf's dearest move what its moves do not yet have of its gain."""
    moves, better, order, credited = market.moves, market.better, market.order, market.credited
    for at in range(count):
        place = at
        while place and better[order[place - 1], _DEAREST] > better[at, _DEAREST]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = at
    given = 0
    for at in range(count):
        dearest, gain, begin, end = better[order[at]]
        gain, chosen = gain - weight, begin
        for move in range(begin, end):
            if moves[move, _COST] == dearest:
                chosen = move
            for earlier in range(given):
                same_way = credited[earlier, _WAY] == moves[move, _WAY]
                is_made = same_way & (credited[earlier, _COST] <= moves[move, _COST])
                gain -= is_made * credited[earlier, _CREDIT]
        if gain <= 0:
            continue
        way, band, cost, atom = moves[chosen]
        credited[given, _WAY], credited[given, _COST], credited[given, _CREDIT] = way, cost, gain
        given += 1
        offer, bit = market.offers[way, band], np.uint64(1) << np.uint64(band)
        if not market.used[way] & bit:
            market.used[way] |= bit
            offer[0], offer[1] = 0, _FAR
        offer[0] += gain
        if cost < offer[1]:
            offer[1], offer[2] = cost, atom


@inner
def _keep_to_spare_axes(market: Any, price: float) -> None:
    """Undo purchases until each axis moves one way, and only `spare` axes leave the anchor.

    Those that profit most stay, so the purchase is the best that a point can make at this price.
    """
    bought, spent, profits, new = market.bought, market.spent, market.profits, 0
    for axis in range(len(profits)):
        down = bought[2 * axis] - price * spent[2 * axis]
        up = bought[2 * axis + 1] - price * spent[2 * axis + 1]
        worse = 2 * axis + (up < down)
        bought[worse] = spent[worse] = 0
        profits[axis] = max(up, down) * market.is_kept[axis]
        new += profits[axis] > 0
    if new <= market.spare:
        return
    for _ in range(market.spare):
        best = 0
        for axis in range(len(profits)):
            if profits[axis] > profits[best]:
                best = axis
        profits[best] = 0
    for way in range(len(bought)):
        if profits[way // 2] > 0:
            bought[way] = spent[way] = 0


@inner
def _buy(market: Any, price: float) -> Any:
    """The gain and the cost of the moves that make most of gain - price × cost."""
    for way in range(len(market.used)):
        waiting, gain, best, best_gain, best_cost = market.used[way], 0, 0.0, 0, 0
        while waiting:
            band = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            gain += market.offers[way, band, 0]
            profit = gain - price * market.offers[way, band, 1]
            if profit > best:
                best, best_gain, best_cost = profit, gain, market.offers[way, band, 1]
        market.bought[way], market.spent[way] = best_gain, best_cost
    if market.most_changes < len(market.is_kept):
        _keep_to_spare_axes(market, price)
    gains = costs = 0.0
    for way in range(len(market.used)):
        gains, costs = gains + market.bought[way], costs + market.spent[way]
    return gains, costs


@inner
def _most_gain(market: Any, left: int, lacking: int) -> float:
    """At any price, gain ≤ max(gain - price × cost) + price × left. Leaves a purchase that is
    at or just over the budget in `bought`."""
    over_gain, over_cost = _buy(market, 0.0)
    bound, over_price, under_gain, under_cost = over_gain, 0.0, 0.0, 0.0
    if over_cost <= left:
        return bound
    for _ in range(_MOST_PRICES):
        price = max((over_gain - under_gain) / (over_cost - under_cost), 0.0)
        gain, cost = _buy(market, price)
        bound = min(bound, gain + price * (left - cost) + _MARGIN * (gain + price * left))
        if bound < lacking:
            return bound
        if cost in (over_cost, under_cost):
            break
        if cost > left:
            over_gain, over_cost, over_price = gain, cost, price
        else:
            under_gain, under_cost = gain, cost
    _buy(market, over_price)
    return bound


@inner
def _chosen_move(market: Any) -> Any:
    """The axis on which most is bought, and the atom at which half of that is reached."""
    way = 0
    for other in range(len(market.bought)):
        if market.bought[other] > market.bought[way]:
            way = other
    waiting, gain, band = market.used[way], 0, 0
    while 2 * gain < market.bought[way]:
        band = lowest_bit(waiting)
        waiting &= waiting - np.uint64(1)
        gain += market.offers[way, band, 0]
    return way // 2, market.offers[way, band, 2]


@inner
def step(leaves: Any, stack: Any, market: Any) -> bool:
    """Drop or split the top box. True if its cheapest point reaches every goal instead."""
    left = _cheapest_point(leaves, stack, market, stack.boxes[stack.top - 1])
    if left <= 0 or market.spare < 0:
        stack.top -= 1
        return False
    axis, atom, tightest = -1, 0, np.inf
    for goal in range(len(leaves.needs)):
        for way in range(len(market.used)):
            market.used[way] = 0
        lacking, on_offer = leaves.needs[goal], 0
        for term in range(leaves.first_term[goal], leaves.first_term[goal + 1]):
            count, weight = _list_better(leaves, stack, market, term, left)
            lacking -= weight
            if count:
                on_offer += market.better[0, _GAIN] - weight
                _credit(market, count, weight)
        if lacking <= 0:
            continue
        most = 0.0 if on_offer < lacking else _most_gain(market, left, lacking)
        if most < lacking:
            stack.top -= 1
            return False
        if most / lacking < tightest:
            tightest = most / lacking
            axis, atom = _chosen_move(market)
    if axis < 0:
        return True
    here, run = stack.point[axis], leaves.axes[axis, RUN]
    if atom >= run:
        cut, far_side = (axis, NO_PLANE, atom - run), 0
    elif here >= run:
        cut, far_side = (axis, NO_PLANE, here - run), 1
    else:
        far_side = int(atom > here)
        cut = (axis, atom - far_side, 1 - far_side)
    branch(leaves, stack, cut, far_side)
    return False


@kernel(allocates=False)
def nearest(leaves: Any, stack: Any, market: Any, steps: int) -> int:
    """Go on for at most so many steps. A box in which a point is `FOUND` stays on top."""
    for _ in range(steps):
        if stack.top == 0:
            return EXHAUSTED
        if stack.top + 2 > len(stack.boxes):
            return FULL
        stack.opened += 1
        if step(leaves, stack, market):
            return FOUND
    return PAUSED
