"""Counts the trees under a budget without building them, where no rule ties two subtrees together.

A node's *histogram* says how many of its trees have each cost. That of a test is the convolution
of its children's, so millions of trees take no more room than their distinct costs do.
"""

from typing import Any

from exactree.solver.kernels.fit.listing.graph import (
    ASKS,
    DONE,
    ENTRIES_FULL,
    NODES_FULL,
    PAUSED,
    UNMET,
    is_loose,
    meet_child,
)
from exactree.solver.kernels.fit.listing.options import are_alike, begin, go_on
from exactree.solver.kernels.numba_ext.jit import inlined, kernel, must_stop
from exactree.solver.kernels.numba_ext.structs import Struct


class Count(Struct):
    """Only a node's trees that cost less than `rooms[node]` can be part of one that counts.

    Its histogram is `costs` and `trees` from `spans[node, 0]` to `spans[node, 1]`. `by_size` lists
    the nodes with a room, children first. `scratch[cost - lower]` is 0 between nodes.
    """


@kernel(allocates=False)
def spread(count: Count, work: int, signals: Any) -> int:
    """Hand rooms down from the root, in passes over the nodes until none changes."""
    graph = count.graph
    while count.at < graph.nodes_used or count.again:
        if graph.stack.work >= work or must_stop(signals):
            return PAUSED
        if count.at == graph.nodes_used:
            count.at = count.again = 0
        node, room = graph.nodes[count.at], count.rooms[count.at]
        graph.stack.work += 5
        if graph.pending >= 0:
            reason = go_on(graph)
            if reason > PAUSED:
                return reason
        elif room <= max(node.lower, count.spread[count.at]):
            count.at += 1
        elif is_loose(graph, node) and not node.is_solved:
            count.asked, count.room = count.at, room
            return ASKS
        elif node.reach < room:
            begin(graph, count.at, max(room, node.lower + count.slack))
        elif _hand_down(count, node, room):
            count.spread[count.at] = room
        else:
            return NODES_FULL
    return DONE


@inlined
def _hand_down(count: Count, node: Any, room: int) -> bool:
    graph = count.graph
    for option in graph.options[node.first : node.end if node.depth > 1 else node.first]:
        for side in range(2 if option.test >= 0 and option.lower < room else 0):
            child, branch = graph.children[option.first + side], graph.branches[option.test] + side
            if child.ref == UNMET and not meet_child(graph, count.at, branch, child):
                return False
            left = room - option.lower + child.lower
            if left > count.rooms[child.ref]:
                count.rooms[child.ref] = left
                count.again |= child.ref < count.at
    return True


@kernel(allocates=False)
def add_up(count: Count, without: int, work: int, signals: Any) -> int:
    """Fill in the histograms of the trees that do not test the axis `without`."""
    graph, scratch = count.graph, count.scratch
    while count.at < len(count.by_size):
        if graph.stack.work >= work or must_stop(signals):
            return PAUSED
        at = count.by_size[count.at]
        node, room = graph.nodes[at], count.rooms[at]
        if count.used + room - node.lower > len(count.costs):
            return ENTRIES_FULL
        first = count.used
        for option in graph.options[node.first : node.end]:
            if option.lower >= room or (option.test >= 0 and graph.axes[option.test] == without):
                continue
            if option.test < 0 or node.depth == 1:
                _add(count, node, option.lower, 1.0)
            else:
                left, right = graph.children[option.first].ref, graph.children[option.first + 1].ref
                _convolve(count, node, room, left, right)
        for entry in range(first, count.used):
            count.trees[entry] = scratch[count.costs[entry] - node.lower] - 1
            scratch[count.costs[entry] - node.lower] = 0
        count.spans[at, 0], count.spans[at, 1] = first, count.used
        count.at += 1
        graph.stack.work += 20 + 3 * (node.end - node.first)
    return DONE


@inlined
def _add(count: Count, node: Any, cost: int, trees: float) -> None:
    """A cost that has been met holds 1 more than its count, so that it is listed only once."""
    if count.scratch[cost - node.lower] == 0:
        count.scratch[cost - node.lower], count.costs[count.used] = 1, cost
        count.used += 1
    count.scratch[cost - node.lower] += trees


@inlined
def _convolve(count: Count, node: Any, room: int, left: int, right: int) -> None:
    graph, spans = count.graph, count.spans
    if spans[left, 0] == spans[left, 1] or spans[right, 0] == spans[right, 1]:
        return
    for a in range(spans[left, 0], spans[left, 1]):
        for b in range(spans[right, 0], spans[right, 1]):
            if count.costs[a] + count.costs[b] < room:
                _add(count, node, count.costs[a] + count.costs[b], count.trees[a] * count.trees[b])
        graph.stack.work += 2 * (spans[right, 1] - spans[right, 0])
    # Two sibling leaves with one label do not count. A node's leaves are its first options.
    for one in graph.options[graph.nodes[left].first : graph.nodes[left].end]:
        if one.test >= 0:
            break
        for other in graph.options[graph.nodes[right].first : graph.nodes[right].end]:
            if other.test >= 0:
                break
            cost = one.lower + other.lower
            if cost < room and are_alike(graph.leaves[one.first], graph.leaves[other.first]):
                _add(count, node, cost, -1.0)
