"""Chooses which test to try next at a node, when there are many thresholds.

Interval bound (ConTree): fewer rows never cost more, so every test from s to u costs at least
opt(rows that pass s) + opt(rows that fail u). That needs no test in between to be looked at.

A node first finds its best tree of depth two, by sweeps. If deeper trees could matter, it then
hands intervals to the search, and halves each one that the bound does not rule out.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.intervals.probes import probe_batch, set_masks, sweep
from exactree.solver.kernels.fit.intervals.state import (
    EVERY_CHAIN,
    Intervals,
    add_interval,
    entries_of_test,
    first_from,
    price,
)
from exactree.solver.kernels.fit.layout import COUNT, GAINS, WEIGHT
from exactree.solver.kernels.fit.leaves import leaf_loss, list_rows
from exactree.solver.kernels.fit.seats import place_in_line
from exactree.solver.kernels.fit.stack import (
    ADVANCE,
    BUSY,
    CANDIDATE,
    EXHAUSTED,
    INFINITE,
    LEAF,
    OPEN,
    STUMP,
    TOO_SHORT,
    consider,
    cutoff,
    floor_past_leaf,
    floor_past_stump,
    may_split,
)
from exactree.solver.kernels.numba_ext.jit import inlined, inner

_HALVINGS = 34
_ONE = np.uint64(1)


def branch(intervals: Intervals, step: int) -> int:
    stack = intervals.stack
    frame = stack.frames[stack.level]
    node = stack.nodes[stack.level, frame.side]
    if step == OPEN:
        return _open(intervals, frame, node)
    mark = intervals.marks[frame.slot]
    if step == ADVANCE:
        _settle(intervals, frame)
    elif mark.size:
        probe_batch(intervals, frame, node)
        return BUSY
    else:
        children = stack.nodes[stack.level + 1]
        deep = min(floor_past_stump(stack, children[0]), floor_past_stump(stack, children[1]))
        if cutoff(frame) <= deep + stack.leaf_cost or frame.best <= node.lower:
            frame.lower = min(frame.lower, mark.lower, deep + stack.leaf_cost)
            return EXHAUSTED
        _open_chains(intervals, frame.slot)
    return _pick(intervals, frame, node)


@inner
def _open(intervals: Intervals, frame: Any, node: Any) -> int:
    stack, lanes, slot = intervals.stack, intervals.lanes, frame.slot
    rows = stack.rows[stack.level, frame.side]
    consider(frame, _weigh(intervals, node, rows), LEAF, LEAF, LEAF)
    if not may_split(stack, frame, node):
        return EXHAUSTED
    if slot == len(intervals.marks) or not _filter_chains(intervals, slot, rows):
        return TOO_SHORT
    children = stack.nodes[stack.level + 1]
    floor = min(floor_past_leaf(stack, children[0]), floor_past_leaf(stack, children[1]))
    if cutoff(frame) <= floor + stack.leaf_cost:
        set_masks(lanes, 1)
        sweep(intervals, slot, node.min_rows, EVERY_CHAIN)
        stump = price(stack, lanes.best_stumps[0, 0], 2 * stack.leaf_cost)
        consider(frame, stump, STUMP, LEAF, LEAF)
        frame.lower = min(frame.lower, floor + stack.leaf_cost)
        return EXHAUSTED
    _open_chains(intervals, slot)
    intervals.marks[slot].lower = INFINITE
    return BUSY


@inner
def _weigh(intervals: Intervals, node: Any, rows: Any) -> int:
    """List the node's rows, raise its bound, and give the cost of its leaf."""
    stack, stats, sums = intervals.stack, intervals.stats, intervals.sums
    intervals.lanes.size = size = list_rows(rows, intervals.lanes.members)
    members = intervals.lanes.members[:size]
    loss = leaf_loss(intervals.criterion, stats, intervals.floors, members, sums)
    stack.work += 50 + size * (1 + len(sums))
    if sums[COUNT] < node.min_rows:
        node.lower = INFINITE
        return INFINITE
    if intervals.criterion == GAINS:
        node.lower = max(node.lower, _label_bound(stack, node, sums))
    leaf = price(stack, loss, stack.leaf_cost)
    node.lower = max(node.lower, min(leaf, floor_past_leaf(stack, node)))
    return leaf


@inlined
def _label_bound(stack: Any, node: Any, sums: Any) -> int:
    """Label bound: each label that a tree predicts costs a leaf, and saves at most its gain.

    It spoils the gains in `sums`.
    """
    leaves = node.leaves if stack.has_fans else min(node.leaves, 1 << min(node.depth, 30))
    bound = np.int64(sums[WEIGHT]) * stack.error_cost
    for _ in range(min(leaves, len(sums) - 2)):
        label = 0
        for other in range(1, len(sums) - 2):
            label = other if sums[other] > sums[label] else label
        saved = np.int64(sums[label]) * stack.error_cost - stack.leaf_cost
        if saved <= 0:
            break
        bound, sums[label] = bound - saved, 0
    return max(bound, 0)


@inlined
def _filter_chains(intervals: Intervals, slot: int, rows: Any) -> bool:
    """Copy the parent's entries for these rows. False if they might not fit."""
    lanes, chains = intervals.lanes, intervals.chains
    bounds = lanes.bounds[slot - 1] if slot else chains.bounds
    from_rows, from_tests = (lanes.rows, lanes.tests) if slot else (chains.rows, chains.tests)
    to = np.uint64(bounds[-1] + 1 if slot else 0)
    if np.int64(to) + bounds[-1] - bounds[0] >= len(lanes.rows):
        return False
    lanes.bounds[slot, 0] = to
    for chain in range(len(bounds) - 1):
        for entry in range(np.uint64(bounds[chain]), np.uint64(bounds[chain + 1])):
            row = np.uint64(from_rows[entry])
            lanes.rows[to], lanes.tests[to] = row, from_tests[entry]
            to += rows[row >> np.uint64(6)] >> (row & np.uint64(63)) & _ONE
        lanes.bounds[slot, chain + 1] = to
    lanes.tests[to] = -1  # so that the last entry ends a test
    intervals.stack.work += bounds[-1] - bounds[0]
    return True


@inner
def _open_chains(intervals: Intervals, slot: int) -> None:
    lanes, leaf_cost = intervals.lanes, intervals.stack.leaf_cost
    intervals.marks[slot].size = 0
    for chain in range(lanes.bounds.shape[1] - 1):
        low, high = lanes.bounds[slot, chain], lanes.bounds[slot, chain + 1]
        if high - low == lanes.size:  # all rows pass the last test
            high = first_from(lanes.tests, low, high, lanes.tests[high - 1])
        add_interval(intervals, slot, chain, (low, high), leaf_cost, leaf_cost)


@inlined
def _middle(tests: Any, low: int, high: int, is_shared: bool) -> int:
    """Where to halve an interval: at its median, or where every other node would.

    The test whose number ends in the most zero bits is the same for all nodes, so their
    descendants meet in the memo. That is worth an uneven split if they have any.
    """
    if is_shared:
        test = tests[high - 1]
        while test & test - 1 > tests[low]:
            test &= test - 1
        return first_from(tests, low, high, test)
    begin, end = entries_of_test(tests, low, high, low + high >> 1)
    return begin if begin - low > high - end else end


@inner
def _settle(intervals: Intervals, frame: Any) -> None:
    """Take back the candidate, with the bounds that the search found for it."""
    slot, mark = frame.slot, intervals.marks[frame.slot]
    children, current = (
        intervals.stack.nodes[intervals.stack.level + 1],
        intervals.open[slot, mark.current],
    )
    left, right = children[0].lower, children[1].lower
    current.left, current.right = left, right
    if frame.postponed:
        current.postponed = True
    elif left + right < cutoff(frame):
        chain, low, high = current.chain, current.low, current.high
        middle = _middle(intervals.lanes.tests, low, high, children[0].depth > 2)
        current.high, current.postponed = middle, False
        add_interval(intervals, slot, chain, (middle, high), left, right)


@inner
def _pick(intervals: Intervals, frame: Any, node: Any) -> int:
    """Make the open interval with the lowest bound the candidate."""
    mark, candidates = intervals.marks[frame.slot], intervals.open[frame.slot]
    size, lowest = 0, 2 * INFINITE
    for at in range(mark.size):
        bound = candidates[at].left + candidates[at].right
        if bound >= cutoff(frame):
            frame.lower = min(frame.lower, bound)
            continue
        if candidates[at].postponed:
            bound = INFINITE + place_in_line(frame, candidates[at].low, bound)
        if bound < lowest:
            mark.current, lowest = size, bound
        candidates[size] = candidates[at]
        size += 1
    mark.size, frame.insist = size, lowest >= INFINITE
    if size == 0:
        return EXHAUSTED
    if size >= len(candidates) - _HALVINGS:  # depth first, until there is room again
        mark.current, frame.insist = size - 1, True
    _describe(intervals, frame, node, candidates[mark.current])
    return CANDIDATE


@inlined
def _describe(intervals: Intervals, frame: Any, node: Any, interval: Any) -> None:
    """Set the two children: the rows that pass the first test, and those that fail the last.

    With g rows between the two, each leaf of a side loses at most g rows. So the interval bound
    holds under a limit on rows per leaf once that limit is lowered by g.
    """
    stack, lanes = intervals.stack, intervals.lanes
    rows, children = stack.rows[stack.level, frame.side], stack.nodes[stack.level + 1]
    passed, failed = stack.rows[stack.level + 1, 0], stack.rows[stack.level + 1, 1]
    begin = lanes.bounds[frame.slot, interval.chain]
    end = entries_of_test(lanes.tests, interval.low, interval.high, interval.low)[1]
    if end < interval.high:
        end = interval.low  # leaving out the first test's own rows gives a node that others share
    for word in range(len(rows)):
        passed[word] = 0
    _flip(passed, lanes.rows[begin:end])
    for word in range(len(rows)):
        failed[word] = rows[word] & ~passed[word]
    _flip(failed, lanes.rows[end : interval.high])
    min_rows = node.min_rows
    if min_rows:
        for row in lanes.rows[end : interval.high]:
            min_rows -= np.int64(intervals.stats[row, COUNT])
    children[0].test, children[0].lower = lanes.tests[interval.low], interval.left
    children[1].test, children[1].lower = lanes.tests[interval.high - 1], interval.right
    for side in range(2):
        child = children[side]
        child.tree, child.min_rows = LEAF, max(min_rows, 0)
        child.upper = _weigh(intervals, child, stack.rows[stack.level + 1, side])
    stack.work += 100 + 2 * (interval.high - begin + len(rows)) + len(intervals.open[0]) // 8


@inlined
def _flip(bits: Any, rows: Any) -> None:
    for row in rows:
        bits[np.uint32(row) >> np.uint32(6)] ^= _ONE << np.uint64(row & 63)
