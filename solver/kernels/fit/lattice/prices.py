"""The cheapest tree among a list of ways, and the cheapest that takes each way.

A list has each node's ways together, and parents before their children. A leaf's *price* is its
cost, and its part in each inequality times that one's multiplier. For each number of leaves that a
node's subtree may have, `inside` is its least price, and `outside` that of the rest of a tree.
With no limit on leaves, one entry stands for every number.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.numba_ext.jit import inlined, inner

# A node has `length` entries from `first` on, and its ways end at `end` in the list. It has no way
# in the list unless its `stamp` is the latest.
SPAN = np.dtype([(name, np.int32) for name in ("first", "length", "stamp", "end")])
_TIE = 1e-14


@inlined
def _leaf_price(prices: Any, record: Any, multipliers: Any) -> float:
    price = prices.costs[record]
    for at in range(len(multipliers)):
        price += multipliers[at] * prices.terms[record, at]
    return price


@inlined
def _entries(span: Any) -> Any:
    return slice(np.uint32(span.first), np.uint32(span.first + span.length))


@inner
def price_subtrees(prices: Any, listed: Any, multipliers: Any) -> float:
    """Fill in `inside`, and give the price of the cheapest tree."""
    spans, counts = prices.spans, prices.counts_leaves
    prices.stamp += 1
    stamp, work = prices.stamp, 0
    for place in range(len(listed) - 1, -1, -1):
        way = prices.ways[np.uint32(listed[place])]
        span = spans[np.uint32(way.node)]
        own = prices.inside[_entries(span)]
        if span.stamp != stamp:
            span.stamp, span.end = stamp, place + 1
            for at in range(len(own)):
                own[at] = prices.outside[np.uint32(span.first + at)] = np.inf
        work += 5
        if way.test < 0:
            own[0] = min(own[0], _leaf_price(prices, np.uint32(way.left), multipliers))
            continue
        left, right = spans[np.uint32(way.left)], spans[np.uint32(way.right)]
        if left.stamp == stamp and right.stamp == stamp:
            others = prices.inside[_entries(right)]
            for at, price in enumerate(prices.inside[_entries(left)]):
                more = min(len(others), len(own) - at - counts) if price < np.inf else 0
                while more > 0:
                    more -= 1
                    both = np.uint32(at + more + counts)
                    own[both] = min(own[both], price + others[np.uint32(more)])
                    work += 1
    prices.stack.work += work
    cheapest = np.inf
    if spans[0].stamp == stamp:
        for price in prices.inside[_entries(spans[0])]:
            cheapest = min(cheapest, price)
    return cheapest


@inner
def read_tree(prices: Any, listed: Any, multipliers: Any, tree: Any) -> int:
    """Write the ways of the cheapest tree, parents first, and say how many they are.

    `tree[0]` takes them, and `tree[1]` is scratch. Among equals it prefers fewer leaves.
    """
    spans, counts = prices.spans, prices.counts_leaves
    root, best = prices.inside[_entries(spans[0])], 0
    for at in range(len(root)):
        best = at if root[at] + _TIE * abs(root[at]) < root[best] else best
    tree[0, 0], tree[1, 0], size, done = 0, best, 1, 0
    while done < size:
        node, entry = tree[0, done], tree[1, done]
        place, least, chosen, share = spans[node].end - 1, np.inf, -1, 0
        while place >= 0 and prices.ways[listed[place]].node == node:
            way = prices.ways[listed[place]]
            if way.test < 0:
                price = _leaf_price(prices, way.left, multipliers)
                if entry == 0 and price - _TIE * abs(price) <= least:
                    least, chosen = price - _TIE * abs(price), listed[place]
            elif spans[way.left].stamp == prices.stamp == spans[way.right].stamp:
                others = prices.inside[_entries(spans[way.right])]
                for at, price in enumerate(prices.inside[_entries(spans[way.left])]):
                    rest = entry - counts - at
                    if 0 <= rest < len(others) and price + others[rest] < least:
                        least, chosen, share = price + others[rest], listed[place], at
            place -= 1
        tree[0, done], way = chosen, prices.ways[chosen]
        if way.test >= 0:
            tree[0, size], tree[1, size] = way.left, share
            tree[0, size + 1], tree[1, size + 1] = way.right, entry - counts - share
            size += 2
        done += 1
    prices.stack.work += 50 * size
    return size


@inner
def drop_dear_ways(prices: Any, listed: Any, multipliers: Any, most: float) -> int:
    """Keep at the list's front the ways of the trees whose price is at most `most`, and count them.

    The cheapest tree that takes a way has the cheapest subtrees below it and the cheapest rest
    around it. `price_subtrees` must have been the last to see this list.
    """
    spans, counts, stamp, kept, work = prices.spans, prices.counts_leaves, prices.stamp, 0, 0
    for at in range(spans[0].length):
        prices.outside[spans[0].first + at] = 0
    for number in listed:
        way = prices.ways[np.uint32(number)]
        around, is_kept = prices.outside[_entries(spans[np.uint32(way.node)])], False
        work += 5
        if way.test < 0:
            is_kept = around[0] + _leaf_price(prices, np.uint32(way.left), multipliers) <= most
        elif spans[np.uint32(way.left)].stamp == stamp == spans[np.uint32(way.right)].stamp:
            left, right = spans[np.uint32(way.left)], spans[np.uint32(way.right)]
            others, outside = prices.inside[_entries(right)], prices.outside
            for at, price in enumerate(prices.inside[_entries(left)]):
                more = min(len(others), len(around) - at - counts) if price < np.inf else 0
                while more > 0:
                    more -= 1
                    rest, other = around[np.uint32(at + more + counts)], others[np.uint32(more)]
                    if rest + price + other <= most:
                        first, second = np.uint32(left.first + at), np.uint32(right.first + more)
                        outside[first] = min(outside[first], rest + other)
                        outside[second], is_kept = min(outside[second], rest + price), True
                    work += 1
        listed[kept] = number
        kept += is_kept
    prices.stack.work += work
    return kept
