"""Counts the trees under a budget without building them, where no rule ties two subtrees together.

A node's *histogram* says how many of its trees have each cost. That of a test is the convolution
of its children's, so millions of trees take no more room than their distinct costs do.
"""

from typing import Any

from exactree.solver.kernels.fit.listing.count import Count
from exactree.solver.kernels.fit.listing.graph import DONE, ENTRIES_FULL, PAUSED
from exactree.solver.kernels.fit.listing.options import are_alike
from exactree.solver.kernels.numba_ext.jit import inlined, kernel, must_stop
from exactree.solver.kernels.numba_ext.structs import Struct


class Histograms(Struct):
    """A node's is `costs` and `trees` from `spans[node, 0]` to `spans[node, 1]`.

    `trees[entry, lane]` counts the trees that do not test the axis `without[lane]`.
    `entries[cost - least]` is one past the entry of a cost, and is 0 between nodes.
    """


@kernel(allocates=False)
def add_up(count: Count, sums: Histograms, work: int, signals: Any) -> int:
    graph = count.graph
    while count.at < len(count.by_size):
        if graph.stack.work >= work or must_stop(signals):
            return PAUSED
        at = count.by_size[count.at]
        node, least, room = graph.nodes[at], count.least[at], count.rooms[at]
        if sums.used + room - least > len(sums.costs):
            return ENTRIES_FULL
        first = sums.used
        for place in count.useful[count.firsts[at] : count.ends[at]]:
            option = graph.options[place]
            axis = graph.axes[option.test] if option.test >= 0 else -2
            for lane in range(len(sums.without)):
                sums.counted[lane] = sums.without[lane] != axis
            if option.test < 0 or node.depth == 1:
                _add(sums, _entry(sums, option.lower, least), 1.0)
            else:
                left, right = graph.children[option.first].ref, graph.children[option.first + 1].ref
                _convolve(count, sums, at, left, right)
                _leave_out_twins(count, sums, at, left, right)
        for cost in sums.costs[first : sums.used]:
            sums.entries[cost - least] = 0
        sums.spans[at, 0], sums.spans[at, 1] = first, sums.used
        count.at += 1
        graph.stack.work += 20 + (10 + len(sums.without)) * (count.ends[at] - count.firsts[at])
    return DONE


@inlined
def _entry(sums: Histograms, cost: int, least: int) -> int:
    if sums.entries[cost - least] == 0:
        sums.costs[sums.used] = cost
        for lane in range(len(sums.without)):
            sums.trees[sums.used, lane] = 0
        sums.used += 1
        sums.entries[cost - least] = sums.used
    return sums.entries[cost - least] - 1


@inlined
def _add(sums: Histograms, entry: int, trees: float) -> None:
    into, counted = sums.trees[entry], sums.counted
    for lane in range(len(into)):
        into[lane] += trees * counted[lane]


@inlined
def _convolve(count: Count, sums: Histograms, at: int, left: int, right: int) -> None:
    spans, costs, counted = sums.spans, sums.costs, sums.counted
    least, room = count.least[at], count.rooms[at]
    for a in range(spans[left, 0], spans[left, 1]):
        if costs[a] + count.least[right] >= room:
            continue
        for b in range(spans[right, 0], spans[right, 1]):
            if costs[a] + costs[b] < room:
                into = sums.trees[_entry(sums, costs[a] + costs[b], least)]
                one, other = sums.trees[a], sums.trees[b]
                for lane in range(len(into)):
                    into[lane] += one[lane] * other[lane] * counted[lane]
        count.graph.stack.work += (2 + len(counted) // 4) * (spans[right, 1] - spans[right, 0])


@inlined
def _leave_out_twins(count: Count, sums: Histograms, at: int, left: int, right: int) -> None:
    """Two sibling leaves with one label do not count. A node's leaves are its first options."""
    graph = count.graph
    for one in graph.options[graph.nodes[left].first : graph.nodes[left].end]:
        if one.test >= 0:
            break
        for other in graph.options[graph.nodes[right].first : graph.nodes[right].end]:
            if other.test >= 0:
                break
            cost, leaves = one.lower + other.lower, graph.leaves
            if cost < count.rooms[at] and are_alike(leaves[one.first], leaves[other.first]):
                _add(sums, _entry(sums, cost, count.least[at]), -1.0)
