"""Builds every tree whose guide cost is under a budget, one option at a time, with backtracking.

The tree so far is a list of *slots*, parents first. The open slots are decided in that order, and
so from the top down, which lets the rules cut in early.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.listing.graph import (
    ASKS,
    DONE,
    FOUND,
    NODES_FULL,
    PAUSED,
    SLOTS_FULL,
    UNMET,
    is_loose,
    leaf_ref,
    meet_child,
)
from exactree.solver.kernels.fit.listing.options import are_alike, begin, go_on
from exactree.solver.kernels.fit.listing.rules import (
    boxes_meet,
    fingerprint,
    forced_loss,
    is_in_order,
    keeps_the_inequalities,
    suits_its_sibling,
    true_cost,
)
from exactree.solver.kernels.fit.stack import INFINITE
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, must_stop
from exactree.solver.kernels.numba_ext.structs import Struct

SLOT = np.dtype(
    [
        (name, np.int64)
        for name in (
            "parent",
            "branch",  # of the parent's test, by which the slot is reached
            "axis",  # of that test
            "is_watched",  # whether some test above it is on an axis with a direction
            "child",  # its entry in `graph.children`
            "is_given",  # whether its parent's option or the user decided it
            "test",  # once it is decided: its test or -1, and its leaf's record or -1
            "leaf",
            "first",  # the slot of its first child, if it has a test
            "cursor",  # its options that are left are `graph.order[cursor:end]`
            "end",
            "tried",
            "spent",  # the guide cost of the leaves that were placed before it was decided
            "rest",  # that, and lower bounds for the other open slots
        )
    ]
)
# What is next for the slot `walk.at`.
ENTER, NEXT, BACK = range(3)
_PRUNED, _BEGUN = -1, -2


class Walk(Struct):
    """It tries at most `width` options in a slot, and notes if that `was_narrow`.

    A tree that complies and truly costs less than `limit` adds to `count`, and to `tally[axis]` for
    each axis that it tests. It is handed over unless `prints` and `costs` hold its function, or as
    many cheaper ones as they have room for. `uses[axis]` counts the tests on an axis.
    """


@kernel(allocates=False)
def advance(walk: Walk, work: int, signals: Any) -> int:
    """Go on until `stack.work` reaches `work`, or there is something to tell."""
    graph = walk.graph
    while walk.at >= 0:
        if graph.stack.work >= work or must_stop(signals):
            return PAUSED
        if graph.pending >= 0:
            reason = go_on(graph)
            if reason > PAUSED:
                return reason
        elif walk.step == BACK:
            walk.at -= 1
            while walk.at >= 0 and walk.slots[walk.at].is_given:
                walk.at -= 1
            if walk.at >= 0:
                _withdraw(walk, walk.at)
            walk.step = NEXT
        elif walk.size + walk.arity > len(walk.slots):
            return SLOTS_FULL
        elif walk.step == NEXT:
            _take_next_option(walk, walk.slots[walk.at])
        elif walk.at < walk.size and walk.slots[walk.at].is_given:
            walk.at += 1
        elif walk.at == walk.size:
            walk.step = BACK
            if _judge(walk):
                return FOUND
        else:
            reason = _enter(walk)
            if reason > DONE:
                return reason
            walk.step = NEXT if reason == DONE else BACK if reason == _PRUNED else ENTER
    return DONE


@inlined
def _lower(graph: Any, slot: Any) -> int:
    child = graph.children[slot.child]
    return child.lower if child.ref == UNMET else max(child.lower, graph.nodes[child.ref].lower)


@inlined
def _enter(walk: Walk) -> int:
    """Bound the tree so far: its leaves, and in each open slot the cheapest option that complies.

    A rule that forbids an option now forbids it in every tree that grows from this one.
    """
    graph, slots, total = walk.graph, walk.slots, walk.spent
    for at in range(walk.at, walk.size):
        if not slots[at].is_given:
            total = min(total + _lower(graph, slots[at]), INFINITE)
    for at in range(walk.size - 1, walk.at - 1, -1):
        slot, child = slots[at], graph.children[slots[at].child]
        if slot.is_given:
            continue
        if total >= walk.budget:
            return _PRUNED
        lower = _lower(graph, slot)
        total -= lower
        room = walk.budget - total
        if child.ref == UNMET:
            parent = graph.children[slots[slot.parent].child].ref
            if not meet_child(graph, parent, slot.branch, child):
                return NODES_FULL
        node = graph.nodes[child.ref]
        if node.lower >= room:
            return _PRUNED
        if walk.regrets.size and slot.is_watched:
            graph.stack.work += 10
            if forced_loss(walk, at) * graph.stack.error_cost + graph.stack.leaf_cost >= room:
                return _PRUNED
        if is_loose(graph, node) and not node.is_solved:
            walk.asked, walk.room = child.ref, room
            return ASKS
        if node.reach < room:
            begin(graph, child.ref, max(room, min(node.lower + walk.slack, INFINITE)))
            return _BEGUN
        slot.cursor, slot.end, slot.tried = node.first, node.end, 0
        slot.spent, slot.rest, lower = walk.spent, total, max(lower, node.lower)
        if not is_loose(graph, node):
            cheapest = _place_next(walk, at, room)
            if cheapest >= room:
                return _PRUNED
            _withdraw(walk, at)
            slot.cursor, lower = slot.cursor - 1, max(lower, cheapest)
        total += lower
        graph.stack.work += 15
    return DONE


@inlined
def _take_next_option(walk: Walk, slot: Any) -> None:
    room = walk.budget - slot.rest
    if _place_next(walk, walk.at, room) >= room:
        walk.step = BACK
    elif slot.tried == walk.width:
        _withdraw(walk, walk.at)
        walk.step, walk.was_narrow = BACK, True
    else:
        slot.tried += 1
        walk.step, walk.at = ENTER, walk.at + 1


@inner
def _place_next(walk: Walk, at: int, room: int) -> int:
    """Decide a slot by its next option that complies, and give that option's lower bound."""
    graph, slot = walk.graph, walk.slots[at]
    is_sorted = not is_loose(graph, graph.nodes[graph.children[slot.child].ref])
    while slot.cursor < slot.end:
        option = graph.options[graph.order[slot.cursor]]
        slot.cursor += 1
        graph.stack.work += 4
        if option.lower >= room:
            if is_sorted:
                break
        elif option.test < 0 or _has_room(walk, option.test):
            graph.stack.work += 20
            if _place(walk, at, option):
                return option.lower
            _withdraw(walk, at)
    return INFINITE


@inlined
def _has_room(walk: Walk, test: int) -> bool:
    graph = walk.graph
    leaves = walk.leaves + graph.branches[test + 1] - graph.branches[test] - 1
    columns = walk.columns + (walk.uses[graph.axes[test]] == 0)
    return leaves <= walk.most_leaves and columns <= walk.most_columns


@inlined
def _place(walk: Walk, at: int, option: Any) -> bool:
    """Says whether the tree still complies. Either way, `_withdraw` undoes it."""
    graph, slots, slot = walk.graph, walk.slots, walk.slots[at]
    if option.test < 0:
        slot.leaf, walk.spent = option.first, walk.spent + option.lower
        if _repeats_siblings(walk, at) or not suits_its_sibling(walk, at):
            return False
        return not slot.is_watched or is_in_order(walk, at)
    test, axis = option.test, graph.axes[option.test]
    slot.test, slot.first = test, walk.size
    if walk.uses[axis] == 0:
        walk.columns += 1
        walk.tally[axis] -= walk.count
    walk.uses[axis] += 1
    for side in range(graph.branches[test + 1] - graph.branches[test]):
        below, child = slots[walk.size], graph.children[option.first + side]
        below.parent, below.branch, below.axis = at, graph.branches[test] + side, axis
        below.is_watched = slot.is_watched or walk.directions[axis] != 0
        below.child, below.is_given = option.first + side, child.ref < UNMET
        below.test, below.leaf = -1, leaf_ref(child.ref) if below.is_given else -1
        walk.spent += child.lower * below.is_given
        walk.size += 1
    walk.leaves += walk.size - slot.first - 1
    if not (suits_its_sibling(walk, at) and suits_its_sibling(walk, slot.first)):
        return False
    boxes = 0
    for side in range(slot.first, walk.size):
        if slots[side].is_given and slots[side].is_watched and not is_in_order(walk, side):
            return False
        boxes += not option.is_idle or boxes_meet(walk, side, side, axis)
    return boxes > 1  # or else the test sends the whole box one way, and changes nothing


@inlined
def _repeats_siblings(walk: Walk, at: int) -> bool:
    """Whether all children of its parent are now the same leaf, unless the user gave that test."""
    slots, graph, parent = walk.slots, walk.graph, walk.slots[walk.slots[at].parent]
    if at == 0 or parent.is_given:
        return False
    arity = graph.branches[parent.test + 1] - graph.branches[parent.test]
    for sibling in slots[parent.first : parent.first + arity]:
        if sibling.leaf < 0 or not are_alike(
            graph.leaves[sibling.leaf], graph.leaves[slots[at].leaf]
        ):
            return False
    return True


@inlined
def _withdraw(walk: Walk, at: int) -> None:
    slot = walk.slots[at]
    if slot.test >= 0:
        axis = walk.graph.axes[slot.test]
        walk.uses[axis] -= 1
        if walk.uses[axis] == 0:
            walk.columns -= 1
            walk.tally[axis] += walk.count
        walk.leaves -= walk.size - slot.first - 1
        walk.size = slot.first
    slot.test = slot.leaf = -1
    walk.spent = slot.spent


@inlined
def _judge(walk: Walk) -> bool:
    """Count the finished tree, and say whether to hand it over."""
    walk.graph.stack.work += 10 + walk.size * (1 + len(walk.rates))
    walk.cost = true_cost(walk)
    if walk.cost >= walk.limit or not keeps_the_inequalities(walk):
        return False
    walk.count += 1
    if len(walk.costs) == 0 or walk.cost >= walk.costs[walk.dearest]:
        return len(walk.costs) == 0
    walk.graph.stack.work += 30 * walk.size + len(walk.costs)
    function, walk.kept = fingerprint(walk), walk.dearest
    for at in range(len(walk.costs)):
        if walk.prints[at] == function:
            walk.kept = at
    if walk.cost >= walk.costs[walk.kept]:
        return False
    walk.prints[walk.kept], walk.costs[walk.kept] = function, walk.cost
    for at in range(len(walk.costs)):
        walk.dearest = at if walk.costs[at] > walk.costs[walk.dearest] else walk.dearest
    return True
