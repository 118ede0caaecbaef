"""Depth-first branch and bound with budgets, on an explicit stack so that it can pause.

A frame of the `Stack` solves one node: it asks the brancher for a test, and solves its two sides.
Threads run the same search on one memo. Each postpones the candidates that another is on,
and joins it there when nothing else is left. Workers, which have a memo each, do the same with the
candidates that fall to another's seat.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.memo import (
    Memo,
    hash_of,
    is_full,
    plant,
    recall,
    remember,
    write_entry,
)
from exactree.solver.kernels.fit.stack import (
    ADVANCE,
    BUSY,
    CANDIDATE,
    INFINITE,
    LEAF,
    NO_TREE,
    OPEN,
    RESUME,
    TOO_SHORT,
    UNLIMITED,
    Stack,
    consider,
    cutoff,
)
from exactree.solver.kernels.numba_ext.atomics import prefetch, shared_add, shared_max, shared_min
from exactree.solver.kernels.numba_ext.jit import inlined, kernel, mixed, must_stop, shared_read
from exactree.solver.kernels.numba_ext.structs import Struct, call

# Why `search` returned.
FINISHED, PAUSED, MEMO_FULL, STACK_FULL = range(4)
# The cells of `Crew.cells`.
PAUSE, ROOT_BUDGET, LOGGED = range(3)
# A frame's steps, besides the questions to its brancher.
_SHARE, _FAN, _RECALL, _SOLVE, _FINISH = range(RESUME + 1, RESUME + 6)

_CLAIMED_LEVELS = 4
_MOST_GROUPS = 12  # into which a node divides its workers, so that each has several candidates
LASTING_WORK = 500_000_000


class Crew(Struct):
    """What the threads of one search share.

    A multiway test is a run of *fans*: fan f parts `fan_rows[f]` from the rest, of which
    `fan_rest[f]` children remain. In a tree, fan f is test number `tests` + f.
    `claims` holds hashes of nodes being solved; it only steers threads apart. `log` takes the
    memo's entry for each node that took `least_work`, for other workers.
    """

    def __init__(
        self, memo: Memo, fan_rows: NDArray[np.uint64], fan_rest: NDArray[np.int64], tests: int
    ) -> None:
        super().__init__(
            memo=memo,
            fan_rows=fan_rows,
            fan_rest=fan_rest,
            tests=tests,
            threads=1,
            cells=np.zeros(3, np.int64),
            log=np.empty((0, memo.entries.shape[1]), np.int64),
            least_work=INFINITE,
            claims=np.zeros(2**12, np.int64),
        )


@kernel(allocates=False)
def start(stack: Stack, budget: int) -> None:
    """Begin on `nodes[0, 0]`, whose limits and rows are set."""
    root = stack.nodes[0, 0]
    root.hash = hash_of(root, stack.rows[0, 0])
    _push(stack, 0, 0, 0, budget)
    stack.frames[0].seat, stack.frames[0].seats = 0, 1


@kernel(allocates=False)
def search(
    crew: Crew, stack: Stack, branch: int, brancher: int, work: int, signals: NDArray[np.int64]
) -> int:
    """Go on until the root is done or `stack.work` reaches `work`, then pause the other threads.

    `branch` and `brancher` are the addresses of a brancher's function and of its state.
    """
    reason = _run(crew, stack, branch, brancher, work, signals)
    shared_max(crew.cells, PAUSE, 1)
    return reason


@inlined
def _run(
    crew: Crew, stack: Stack, branch: int, brancher: int, work: int, signals: NDArray[np.int64]
) -> int:
    while stack.level >= 0:
        level = stack.level
        frame = stack.frames[level]
        node = stack.nodes[level, frame.side]
        if level == 0:
            frame.budget = min(frame.budget, shared_min(crew.cells, ROOT_BUDGET, frame.best))
        if frame.step <= RESUME:
            if stack.work >= work or shared_read(crew.cells, PAUSE) or must_stop(signals):
                return PAUSED
            answer = call(branch, brancher, frame.step)
            if answer == TOO_SHORT:
                return STACK_FULL
            frame.step = _RECALL if answer == CANDIDATE else RESUME if answer == BUSY else _FAN
        elif frame.step == _SHARE:
            frame.step = _next_share(stack, frame, node)
        elif frame.step == _FAN:
            frame.step = _next_fan(crew, stack, frame, node)
        elif frame.step == _RECALL:
            _recall_children(crew.memo, stack)
            frame.step, frame.postponed = _SOLVE, False
        elif frame.step == _SOLVE and stack.has_news:
            _leave_settled(crew.memo, stack)
        elif frame.step == _SOLVE:
            if level + 1 == len(stack.frames):
                return STACK_FULL
            _solve_candidate(crew, stack, frame, node)
        elif is_full(crew.memo, crew.threads):
            return MEMO_FULL
        else:
            _finish(crew, stack, frame, node)
    return FINISHED


@inlined
def _push(stack: Stack, level: int, side: int, slot: int, budget: int) -> None:
    frame = stack.frames[level]
    frame.side, frame.slot, frame.budget, frame.work = side, slot, budget, stack.work
    frame.step, frame.share = _SHARE, 0
    frame.best, frame.lower, frame.test = INFINITE, INFINITE, NO_TREE
    stack.level = level
    stack.subproblems += 1


@inlined
def _next_share(stack: Stack, frame: Any, node: Any) -> int:
    """Set the children's limits, for the next way to share the node's leaves between them."""
    left, right = stack.nodes[stack.level + 1, 0], stack.nodes[stack.level + 1, 1]
    depth = node.depth if node.depth == UNLIMITED else node.depth - 1
    # A limit on leaves that the depth already implies is dropped, so that it splits no memo key.
    full = 1 << max(depth, 0) if depth < 30 and not stack.has_fans else UNLIMITED
    if node.leaves == UNLIMITED:
        if frame.share:
            return _FINISH
        frame.share = left.leaves = right.leaves = UNLIMITED
    else:
        if frame.share >= min(max(node.leaves - 1, 1), full):
            return _FINISH
        frame.share = min(max(frame.share + 1, node.leaves - full), full)
        if stack.lists_only and frame.share > 1:  # after the left side, the right is the leaf
            frame.share = node.leaves - 1
        rest = node.leaves - frame.share
        left.leaves = UNLIMITED if frame.share >= full else frame.share
        right.leaves = UNLIMITED if rest >= full else rest
    left.depth = right.depth = depth
    left.min_rows = right.min_rows = node.min_rows
    left.fan = right.fan = frame.fan = -1
    frame.insist = False
    return OPEN if node.fan < 0 else _FAN


@inlined
def _next_fan(crew: Crew, stack: Stack, frame: Any, node: Any) -> int:
    """Make the next multiway test, or the one that a fan node continues, the candidate."""
    level, fans = stack.level, len(crew.fan_rest)
    rows, floor = stack.rows[level, frame.side], max(3 * stack.leaf_cost, node.lower)
    if fans == 0 or node.depth == 0 or node.leaves < 2 or (node.fan >= 0 and frame.fan >= 0):
        return _SHARE
    if node.fan >= 0:
        fan = node.fan
    elif frame.best == INFINITE:
        return _FINISH  # too few rows even for one leaf
    elif cutoff(frame) <= floor:
        frame.lower = min(frame.lower, floor)
        return _SHARE
    else:
        fan = 0 if frame.fan < 0 else frame.fan + crew.fan_rest[frame.fan]
        while fan < fans and not _parts_rows(crew, fan, rows):
            fan += crew.fan_rest[fan]
        if fan == fans:
            return _SHARE
    frame.fan, frame.insist = fan, True
    left, right = stack.nodes[level + 1, 0], stack.nodes[level + 1, 1]
    for word in range(len(rows)):
        stack.rows[level + 1, 0, word] = rows[word] & crew.fan_rows[fan, word]
        stack.rows[level + 1, 1, word] = rows[word] & ~crew.fan_rows[fan, word]
    rest = crew.fan_rest[fan]
    right.fan, right.depth = (fan + 1, node.depth) if rest > 1 else (-1, left.depth)
    left.test = right.test = crew.tests + fan
    left.min_rows = right.min_rows = node.min_rows
    left.upper = right.upper = INFINITE
    left.lower = stack.leaf_cost
    right.lower = rest * stack.leaf_cost if rest <= right.leaves else INFINITE
    return _RECALL


@inlined
def _parts_rows(crew: Crew, first: int, rows: NDArray[np.uint64]) -> bool:
    """Whether the multiway test that starts at this fan sends the rows to several children."""
    for fan in range(first, first + crew.fan_rest[first]):
        inside = outside = False
        for word in range(len(rows)):
            inside |= rows[word] & crew.fan_rows[fan, word] != 0
            outside |= rows[word] & ~crew.fan_rows[fan, word] != 0
        if inside:
            return outside
    return False


@inlined
def _recall_children(memo: Memo, stack: Stack) -> None:
    children, rows = stack.nodes[stack.level + 1], stack.rows[stack.level + 1]
    for side in range(2):
        if children[side].lower < children[side].upper:
            children[side].hash = hash_of(children[side], rows[side])
            prefetch(memo.slots, children[side].hash & len(memo.slots) - 1)
    for side in range(2):
        if children[side].lower < children[side].upper:
            stack.memo_hits += recall(memo, children[side], rows[side])


@inlined
def _solve_candidate(crew: Crew, stack: Stack, frame: Any, node: Any) -> None:
    """Descend into one side of the candidate, or hand it back once it is settled.

    A candidate whose sides come from two different tests is only a bound, and is no tree.
    """
    level = stack.level
    left, right = stack.nodes[level + 1, 0], stack.nodes[level + 1, 1]
    if left.test == right.test:
        consider(frame, left.upper + right.upper, left.test, left.tree, right.tree)
    if frame.best <= node.lower:
        frame.step = _FINISH
        return
    limit = cutoff(frame)
    if left.lower + right.lower >= limit or left.upper + right.upper < limit:
        if frame.fan >= 0:
            frame.lower = min(frame.lower, left.lower + right.lower)
        frame.step = _FAN if frame.fan >= 0 else ADVANCE
        return
    seat, seats = frame.seat, frame.seats
    if seats > 1:
        groups = min(seats, _MOST_GROUPS)
        state = mixed(mixed(mixed(node.hash, frame.share), left.test), right.test)
        group = np.int64(mixed(state, 0) >> np.uint64(32)) % groups
        if group == seat % groups:
            seat, seats = seat // groups, (seats - 1 - group) // groups + 1
        elif not frame.insist:
            frame.step, frame.postponed = ADVANCE, True
            return
    side, budget = _next_side(left, right, limit)
    child = stack.nodes[level + 1, side]
    if crew.threads > 1 and level < _CLAIMED_LEVELS:
        claim = child.hash & len(crew.claims) - 1
        if shared_read(crew.claims, claim) == child.hash and not frame.insist:
            frame.step, frame.postponed = ADVANCE, True
            return
        crew.claims[claim] = child.hash
    _push(stack, level + 1, side, frame.slot + (node.fan < 0), budget)
    stack.frames[level + 1].seat, stack.frames[level + 1].seats = seat, seats


@inlined
def _leave_settled(memo: Memo, stack: Stack) -> None:
    """End the highest frame whose answer is in the memo by now."""
    stack.has_news = 0
    for level in range(stack.level + 1):
        frame = stack.frames[level]
        node = stack.nodes[level, frame.side]
        recall(memo, node, stack.rows[level, frame.side])
        if node.lower >= min(cutoff(frame), node.upper if level else INFINITE):
            # Candidates are left, so those that were set aside bound nothing.
            stack.level, frame.step, frame.lower = level, _FINISH, 0
            return


@inlined
def _next_side(left: Any, right: Any, limit: int) -> tuple[int, int]:
    """The side to solve, and its budget.

    Work grows steeply with the budget, so two proofs of half the limit beat one of all of it.
    """
    if left.lower >= left.upper:
        return 1, limit - left.lower
    if right.lower >= right.upper:
        return 0, limit - right.lower
    side = int(right.upper < left.upper)
    first, second = (right, left) if side else (left, right)
    half = max((limit + 1) // 2, limit - second.upper)
    if first.lower < half:
        return side, min(half, limit - second.lower)
    return 1 - side, limit - first.lower


@inlined
def _finish(crew: Crew, stack: Stack, frame: Any, node: Any) -> None:
    level = stack.level
    node.lower = min(max(node.lower, min(frame.lower, frame.best)), frame.best, INFINITE)
    if frame.best < node.upper and node.lower == frame.best:
        node.upper = frame.best
        is_named = frame.test <= LEAF
        node.tree = (
            frame.test if is_named else plant(crew.memo, frame.test, frame.left, frame.right)
        )
    rows, work = stack.rows[level, frame.side], stack.work - frame.work
    remember(crew.memo, node, rows, work)
    if work >= crew.least_work:
        at = shared_add(crew.cells, LOGGED, 1)
        if at < len(crew.log):
            write_entry(crew.log[at], node, rows, max(work, LASTING_WORK * (level <= 1)))
    if crew.threads > 1 and level <= _CLAIMED_LEVELS:
        crew.claims[node.hash & len(crew.claims) - 1] = 0
    stack.level = level - 1
