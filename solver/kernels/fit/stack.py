"""The state that the search and a brancher share.

A *node* is a set of rows with limits on depth, leaves and rows per leaf, and opt(node) is the
least cost of a tree for it. Costs leave out the loss that every tree has on merged rows
(the equivalent points bound of OSDT), so a pure leaf costs `leaf_cost` exactly.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.numba_ext.jit import inlined
from exactree.solver.kernels.numba_ext.structs import Struct

INFINITE = 2**60
UNLIMITED = 2**31 - 1

# A tree is a number that `plant` gave, or one of these.
NO_TREE = -1
LEAF = -2
STUMP = -3  # the best tree of two leaves, whose test is worked out only if it is ever needed

# What a brancher is asked: to start on the top frame, or to go on after a candidate.
OPEN, ADVANCE, RESUME = range(3)
# What it answers. BUSY: nothing yet, so poll and RESUME.
CANDIDATE, EXHAUSTED, BUSY, TOO_SHORT = range(4)

NODE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "test",  # the rows are those on one side of this test of the parent
            "depth",
            "leaves",
            "min_rows",
            "fan",  # if not -1, the node stands for the later children of a multiway test
            "hash",
            "lower",  # ≤ opt(node)
            "upper",  # the cost of `tree`
            "tree",
        )
    ]
)

FRAME = np.dtype(
    [
        (name, np.int64)
        for name in (
            "side",  # the frame at level i solves nodes[i, side], and its children are nodes[i + 1]
            "slot",  # where the brancher keeps its state; the parent's is one before
            "step",
            "budget",  # find opt(node) if it is below this, or else prove that it is not
            "best",  # the cost of the best tree so far: `test`, with `left` and `right` under it
            "test",  # LEAF or STUMP if the tree is one
            "left",
            "right",
            "lower",  # ≤ the cost of every tree that was set aside
            "share",  # how many of the node's leaves the left side may take
            "fan",  # the multiway test being tried, or -1 while the brancher has candidates
            "postponed",  # set by the search: another thread is on the candidate
            "insist",  # set by the brancher: only postponed candidates are left
            "seat",  # this worker's number among the `seats` that solve the node together
            "seats",
            "work",  # `Stack.work` when the frame began
        )
    ]
)


class Stack(Struct):
    """One thread's path. `rows[level, side]` is the bit set of `nodes[level, side]`.

    `work` grows by about 1 a nanosecond, but is the same on every run. `has_news` says that
    others may have settled a node of the path. With `lists_only`, one side of every test is a leaf,
    and every node has a limit on leaves and none on depth.
    """

    def __init__(self, levels: int, words: int, has_fans: bool) -> None:
        super().__init__(
            frames=np.zeros(levels, FRAME),
            nodes=np.zeros((levels + 1, 2), NODE),
            rows=np.zeros((levels + 1, 2, words), np.uint64),
            level=0,
            work=0,
            subproblems=0,
            memo_hits=0,
            has_news=0,
            leaf_cost=0,
            error_cost=1,
            has_fans=int(has_fans),
            lists_only=0,
        )


@inlined
def cutoff(frame: Any) -> int:
    """Only trees that cost less than this matter."""
    return min(frame.budget, frame.best)


@inlined
def consider(frame: Any, cost: int, test: int, left: int, right: int) -> None:
    if cost < frame.best:
        frame.best, frame.test, frame.left, frame.right = cost, test, left, right


@inlined
def floor_past_leaf(stack: Stack, node: Any) -> int:
    """Leaf count bound (OSDT): a tree that is no leaf pays for at least two."""
    return 2 * stack.leaf_cost if node.depth >= 1 and node.leaves >= 2 else INFINITE


@inlined
def floor_past_stump(stack: Stack, node: Any) -> int:
    """Leaf count bound: a tree that is neither a leaf nor a stump pays for at least three."""
    is_possible = node.depth >= 2 - stack.has_fans and node.leaves >= 3
    return 3 * stack.leaf_cost if is_possible else INFINITE


@inlined
def may_split(stack: Stack, frame: Any, node: Any) -> bool:
    """Once the leaf has been considered: whether any other tree could be below the cutoff."""
    if frame.best == INFINITE:
        return False  # too few rows even for one leaf
    floor = max(floor_past_leaf(stack, node), node.lower)
    if cutoff(frame) <= floor:
        frame.lower = min(frame.lower, floor)
        return False
    return True
