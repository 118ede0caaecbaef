"""Finds a node's best tree of depth two. A *probe* is a test that is tried at its root.

Sixteen probes share one sweep. What lies between two of them is an interval, which three bounds
may rule out or narrow: the interval bound, the neighbour bound and the chain bound.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.intervals.state import (
    Intervals,
    add_interval,
    entries_of_test,
    first_from,
    price,
)
from exactree.solver.kernels.fit.intervals.sweeps import NO_LOSS
from exactree.solver.kernels.fit.layout import GAINS, WEIGHT
from exactree.solver.kernels.fit.stack import (
    INFINITE,
    LEAF,
    STUMP,
    consider,
    cutoff,
    floor_past_leaf,
)
from exactree.solver.kernels.numba_ext.jit import inlined, inner
from exactree.solver.kernels.numba_ext.structs import call
from exactree.solver.kernels.numba_ext.vectors import LANES, load, smaller, splat, store


@inlined
def set_masks(lanes: Any, mask: int) -> None:
    for row in lanes.members[: lanes.size]:
        lanes.masks[np.uint32(row)] = mask


@inner
def sweep(intervals: Intervals, slot: int, min_rows: int, chains: int) -> None:
    """Set `lanes.best_stumps[side, lane]` to the least loss of a stump on these chains."""
    lanes, entries = intervals.lanes, intervals.lanes.size
    lanes.min_rows, lanes.sweeps = min_rows, 0
    for chain in range(lanes.bounds.shape[1] - 1):
        length = lanes.bounds[slot, chain + 1] - lanes.bounds[slot, chain]
        if chains >> (chain & 63) & 1:
            lanes.swept[lanes.sweeps] = chain
            lanes.sweeps, entries = lanes.sweeps + 1, entries + length
    if min_rows:
        call(intervals.full, intervals.full_data, slot)
    else:
        call(intervals.free, intervals.free_data, slot)
    for side in range(2):
        best = splat(NO_LOSS, lanes.stumps)
        for chain in lanes.swept[: lanes.sweeps]:
            best = smaller(best, load(lanes.stumps[chain, side], 0))
        store(lanes.best_stumps[side], 0, best)
    intervals.stack.work += 300 + entries * (intervals.effort + 8 * (min_rows > 0))


@inner
def probe_batch(intervals: Intervals, frame: Any, node: Any) -> None:
    """Try 16 tests from the latest intervals, and keep what lies between them as new ones.

    Fewer rows can cost more under a limit on rows per leaf, so the bounds ignore that limit.
    """
    slot, mark = frame.slot, intervals.marks[frame.slot]
    taken = chains = 0
    while mark.size and taken < LANES:
        mark.size -= 1
        latest = intervals.open[slot, mark.size]
        if latest.left + latest.right >= cutoff(frame):
            mark.lower = min(mark.lower, latest.left + latest.right)
        else:
            taken, chains = taken + 1, chains | latest.left_chains | latest.right_chains
            intervals.batch[LANES - taken] = latest
    if taken == 0:
        return
    used = _place_probes(intervals, taken)
    _mark_rows(intervals, slot, used)
    sweep(intervals, slot, 0, chains)
    lowest = _price_probes(intervals, used)
    if not node.min_rows:
        _consider_probes(intervals, frame, used)
    for lane in range(used):
        is_first = lane == 0 or intervals.probes[lane - 1].source != intervals.probes[lane].source
        _keep_between(intervals, frame, -1 if is_first else lane - 1, lane)
        if lane == used - 1 or intervals.probes[lane + 1].source != intervals.probes[lane].source:
            _keep_between(intervals, frame, lane, -1)
    if node.min_rows and lowest >= cutoff(frame):
        mark.lower = min(mark.lower, lowest)
    elif node.min_rows:
        sweep(intervals, slot, node.min_rows, chains)
        _consider_probes(intervals, frame, used)


@inlined
def _price_probes(intervals: Intervals, used: int) -> int:
    """Gives the least that any of them costs."""
    lowest = INFINITE
    for lane in range(used):
        probe = intervals.probes[lane]
        probe.left, probe.right = (
            _side_cost(intervals, 0, lane)[0],
            _side_cost(intervals, 1, lane)[0],
        )
        lowest = min(lowest, probe.left + probe.right)
    return lowest


@inner
def _consider_probes(intervals: Intervals, frame: Any, used: int) -> None:
    for lane in range(used):
        passed, left_tree = _side_cost(intervals, 0, lane)
        failed, right_tree = _side_cost(intervals, 1, lane)
        test = intervals.lanes.tests[intervals.probes[lane].begin]
        consider(frame, passed + failed, test, left_tree, right_tree)


@inner
def _keep_between(intervals: Intervals, frame: Any, before: int, after: int) -> None:
    """Open the interval between two lanes' probes. -1 stands for an end of their source."""
    probes, mark, limit = intervals.probes, intervals.marks[frame.slot], cutoff(frame)
    source = intervals.batch[probes[max(before, after)].source]
    low, left = (
        (probes[before].end, probes[before].left) if before >= 0 else (source.low, source.left)
    )
    high, right = (
        (probes[after].begin, probes[after].right) if after >= 0 else (source.high, source.right)
    )
    if low >= high:
        return
    # The two further bounds show only that what they rule out reaches the limit.
    mark.lower = min(mark.lower, max(left + right, limit))
    if left + right >= limit:
        return
    if intervals.criterion == GAINS:
        if before >= 0:
            low = _past_neighbours(intervals, probes[before], high, limit)
        if after >= 0 and low < high:
            high = _before_neighbours(intervals, probes[after], low, limit)
        if low >= high:
            return
    add_interval(intervals, frame.slot, source.chain, (low, high), left, right)
    new = intervals.open[frame.slot, mark.size - 1]
    new.left_chains, new.right_chains = source.left_chains, source.right_chains
    if before >= 0:
        new.left_chains &= _chains_under(intervals, 0, before, limit - right)
    if after >= 0:
        new.right_chains &= _chains_under(intervals, 1, after, limit - left)


@inlined
def _past_neighbours(intervals: Intervals, probe: Any, high: int, limit: int) -> int:
    """Neighbour bound (ConTree): a row that changes sides saves at most its weight.

    So no test is under the limit until the rows since the probe outweigh the probe's excess.
    """
    lanes, excess = intervals.lanes, probe.left + probe.right - limit
    for entry in range(probe.end, high):
        excess -= np.int64(intervals.stats[lanes.rows[entry], WEIGHT]) * intervals.stack.error_cost
        if excess < 0:
            return first_from(lanes.tests, probe.end, entry, lanes.tests[entry])
    return high


@inlined
def _before_neighbours(intervals: Intervals, probe: Any, low: int, limit: int) -> int:
    """The same bound, downwards. A test moves the rows of the entries that follow its own."""
    lanes, excess = intervals.lanes, probe.left + probe.right - limit
    for entry in range(probe.end - 1, low - 1, -1):
        excess -= np.int64(intervals.stats[lanes.rows[entry], WEIGHT]) * intervals.stack.error_cost
        if excess < 0:
            return first_from(lanes.tests, low, entry, lanes.tests[entry])
    return low


@inlined
def _chains_under(intervals: Intervals, side: int, lane: int, limit: int) -> int:
    """Chain bound: the interval bound holds for each chain's stumps on their own.

    A chain whose best stump reaches the limit on the fewest rows need not be swept again.
    """
    stack, lanes, chains = intervals.stack, intervals.lanes, 0
    two_leaves = floor_past_leaf(stack, stack.nodes[stack.level + 1, side])
    for chain in lanes.swept[: lanes.sweeps]:
        chains |= np.int64(price(stack, lanes.stumps[chain, side, lane], two_leaves) < limit) << (
            chain & 63
        )
    return chains


@inlined
def _place_probes(intervals: Intervals, taken: int) -> int:
    """Share the lanes among the batch, evenly spaced within each interval."""
    used = 0
    for at in range(LANES - taken, LANES):
        low, high = intervals.batch[at].low, intervals.batch[at].high
        share = (LANES - used) // (LANES - at)
        while share and low < high:
            probe = intervals.probes[used]
            entry = low + (high - low) // (share + 1)
            probe.begin, probe.end = entries_of_test(intervals.lanes.tests, low, high, entry)
            probe.source, low, share, used = at, probe.end, share - 1, used + 1
    return used


@inlined
def _mark_rows(intervals: Intervals, slot: int, used: int) -> None:
    """The probes of one chain are adjacent and in order, so one walk along it serves them all.

    Those in the upper half of a chain that has every row start as passed, and walk from its end.
    """
    lanes, probes, masks = intervals.lanes, intervals.probes, intervals.lanes.masks
    upper = 0
    for lane in range(used):
        chain = intervals.batch[probes[lane].source].chain
        begin, end = lanes.bounds[slot, chain], lanes.bounds[slot, chain + 1]
        upper |= int(end - begin == lanes.size and 2 * probes[lane].end > begin + end) << lane
    set_masks(lanes, upper)
    first = 0
    while first < used:
        chain, last = intervals.batch[probes[first].source].chain, first + 1
        while last < used and intervals.batch[probes[last].source].chain == chain:
            last += 1
        begin, end = lanes.bounds[slot, chain], lanes.bounds[slot, chain + 1]
        for lane in range(first, last + 1):
            before, after = (1 << lane) - (1 << first), (1 << last) - (1 << lane)
            flips, stop = before & upper | after & ~upper, probes[lane].end if lane < last else end
            for row in lanes.rows[begin : stop if flips else begin]:
                masks[np.uint32(row)] ^= flips
            begin = stop
        first = last


@inlined
def _side_cost(intervals: Intervals, side: int, lane: int) -> tuple[int, int]:
    """The cost of the better of a leaf and a stump, and which it is."""
    stack, lanes = intervals.stack, intervals.lanes
    two_leaves = floor_past_leaf(stack, stack.nodes[stack.level + 1, side])
    leaf = price(stack, lanes.leaves[side, lane], stack.leaf_cost)
    stump = price(stack, lanes.best_stumps[side, lane], two_leaves)
    return (stump, STUMP) if stump < leaf else (leaf, LEAF)
