"""Finds the part of the graph that the trees under a budget are made of."""

from typing import Any

from exactree.solver.kernels.fit.listing.graph import (
    ASKS,
    DONE,
    NODES_FULL,
    PAUSED,
    UNMET,
    is_loose,
    meet_child,
)
from exactree.solver.kernels.fit.listing.options import begin, go_on
from exactree.solver.kernels.fit.stack import INFINITE
from exactree.solver.kernels.numba_ext.jit import inlined, kernel, must_stop
from exactree.solver.kernels.numba_ext.structs import Struct


class Count(Struct):
    """Only a node's trees that cost less than `rooms[node]` can be part of one that counts.

    `by_size` lists the nodes with a room, children first, and `least` has their exact optima.
    Those of a node's options that begin such a tree are `useful[firsts[node] : ends[node]]`.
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
        else:
            reason = _examine_children(count, node, room) if is_loose(graph, node) else DONE
            if reason == DONE:
                if not _hand_down(count, node, room):
                    return NODES_FULL
                count.spread[count.at] = room
            elif reason != PAUSED:
                return reason
    return DONE


@inlined
def _examine_children(count: Count, node: Any, room: int) -> int:
    """Raise the weak bounds of a node's options, since each widens the room of a sibling.

    PAUSED means that a child is pending.
    """
    graph = count.graph
    graph.stack.work += node.end - node.first
    for option in graph.options[node.first : node.end]:
        for side in range(2 if option.test >= 0 else 0):
            if option.lower >= room:
                break
            child, branch = graph.children[option.first + side], graph.branches[option.test] + side
            if child.ref == UNMET and not meet_child(graph, count.at, branch, child):
                return NODES_FULL
            below, left = graph.nodes[child.ref], room - option.lower + child.lower
            if below.lower < left and is_loose(graph, below) and not below.is_solved:
                count.asked, count.room = child.ref, left
                return ASKS
            if below.lower < left and not is_loose(graph, below) and below.reach == 0:
                begin(graph, child.ref, INFINITE)
                return PAUSED
            rise = max(below.lower - child.lower, 0)
            child.lower, option.lower = child.lower + rise, min(option.lower + rise, INFINITE)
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
def find_least(count: Count, work: int, signals: Any) -> int:
    """Replace the bounds by the optima, from the leaves upwards."""
    graph = count.graph
    while count.at < len(count.by_size):
        if graph.stack.work >= work or must_stop(signals):
            return PAUSED
        at = count.by_size[count.at]
        node, least = graph.nodes[at], INFINITE
        for option in graph.options[node.first : node.end]:
            if option.lower < count.rooms[at]:
                least = min(least, _least(count, node, option))
        count.least[at] = least
        count.at += 1
        graph.stack.work += 20 + 3 * (node.end - node.first)
    return DONE


@kernel(allocates=False)
def tighten(count: Count, needs: Any, work: int, signals: Any) -> int:
    """Hand rooms down once more, as `needs`, and list the useful options.

    A child's tree must leave room for the cheapest tree of its sibling.
    """
    graph = count.graph
    while count.at < len(count.by_size):
        if graph.stack.work >= work or must_stop(signals):
            return PAUSED
        at = count.by_size[-1 - count.at]
        node, need = graph.nodes[at], needs[at]
        count.firsts[at] = count.used
        for place in range(node.first, node.end if need > count.least[at] else node.first):
            option = graph.options[place]
            if option.lower >= need or _least(count, node, option) >= need:
                continue
            count.useful[count.used] = place
            count.used += 1
            spare = need - _least(count, node, option)
            for side in range(2 if option.test >= 0 and node.depth > 1 else 0):
                child = graph.children[option.first + side].ref
                needs[child] = max(needs[child], count.least[child] + spare)
        count.ends[at] = count.used
        count.at += 1
        graph.stack.work += 20 + 3 * (node.end - node.first)
    return DONE


@inlined
def _least(count: Count, node: Any, option: Any) -> int:
    if option.test < 0 or node.depth == 1:
        return option.lower
    left, right = count.graph.children[option.first], count.graph.children[option.first + 1]
    return count.least[left.ref] + count.least[right.ref]
