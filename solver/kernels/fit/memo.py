"""Stores the bounds and trees found for nodes, where all threads see them without a lock.

Permutation bound (OSDT): a node is keyed by its rows, so all paths to the same rows are one
problem. `entries[entry]` holds the columns named below, then the bit set of the node's rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.stack import INFINITE, LEAF, NO_TREE, STUMP
from exactree.solver.kernels.numba_ext.atomics import shared_add, shared_claim, shared_max
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, mixed, shared_read
from exactree.solver.kernels.numba_ext.structs import Struct

# The columns of an entry. The node's rows follow them.
LIMITS, SHAPE, HASH, LOWER, TREE, WORK, HEADER = range(7)
# The cells of `Memo.used`.
ENTRIES, TREES = range(2)

_ENTRY_BITS = 2**32 - 1
_SEED = np.uint64(0x9E3779B97F4A7C15)


class Memo(Struct):
    """An entry with a tree is solved, and LOWER is that tree's cost.

    `slots` is an open-addressed index, whose cells hold the top of a hash and an entry + 1.
    `trees[i]` is a test and the trees on its two sides.
    """

    def __init__(self, words: int) -> None:
        super().__init__(
            entries=np.empty((0, HEADER + words), np.int64),
            slots=np.zeros(1, np.int64),
            trees=np.empty((0, 3), np.int64),
            used=np.zeros(2, np.int64),
        )

    def parts(self, tree: int) -> tuple[int, int, int]:
        """The test and the two sides of a tree that `plant` numbered."""
        if tree >= 0:
            test, left, right = self.trees[tree].tolist()
            return test, left, right
        test, sides = divmod(STUMP - 1 - tree, 4)
        return test, LEAF - sides // 2, LEAF - sides % 2


@inlined
def _limits(node: Any) -> tuple[int, int]:
    return node.depth << 32 | node.leaves, node.min_rows << 32 | node.fan + 1


@inlined
def hash_of(node: Any, rows: NDArray[np.uint64]) -> Any:
    limits, shape = _limits(node)
    even, odd = mixed(_SEED, limits), mixed(_SEED, ~shape)  # two chains hide the multiplier's delay
    for at in range(1, len(rows), 2):
        even, odd = mixed(even, rows[at - 1]), mixed(odd, rows[at])
    return np.int64(mixed(mixed(mixed(even, rows[-1]), 0), odd))


@inner
def _find(memo: Memo, node: Any, rows: NDArray[np.uint64]) -> int:
    """The node's entry, or else -1 - the free slot where it belongs."""
    limits, shape = _limits(node)
    slot = node.hash & len(memo.slots) - 1
    while True:
        cell = shared_read(memo.slots, slot)
        if cell == 0:
            return -1 - slot
        if cell >> 32 == node.hash >> 32:
            entry = memo.entries[(cell & _ENTRY_BITS) - 1]
            difference = entry[LIMITS] ^ limits | entry[SHAPE] ^ shape
            for at in range(len(rows)):
                difference |= entry[HEADER + at] ^ np.int64(rows[at])
            if difference == 0:
                return (cell & _ENTRY_BITS) - 1
        slot = slot + 1 & len(memo.slots) - 1


@inlined
def recall(memo: Memo, node: Any, rows: NDArray[np.uint64]) -> bool:
    """Tighten the node's bounds. Says whether the memo has it."""
    at = _find(memo, node, rows)
    if at >= 0:
        tree = shared_read(memo.entries[at], TREE)  # first, as it is written last
        lower = shared_read(memo.entries[at], LOWER)
        node.lower = max(node.lower, lower)
        if tree != NO_TREE and lower < node.upper:
            node.upper, node.tree = lower, tree
    return at >= 0


@inlined
def remember(memo: Memo, node: Any, rows: NDArray[np.uint64], work: int) -> None:
    tree = node.tree if node.lower >= node.upper else NO_TREE
    at = _find(memo, node, rows)
    if at >= 0:
        entry = memo.entries[at]
        shared_max(entry, LOWER, node.lower)
        entry[WORK] += work
        if tree != NO_TREE:
            shared_add(entry, TREE, 0)  # a fence, so that LOWER is seen before the tree
            entry[TREE] = tree
        return
    new = shared_add(memo.used, ENTRIES, 1)
    write_entry(memo.entries[new], node, rows, work)
    # If another thread took the slot meanwhile, the entry goes unused.
    shared_claim(memo.slots, -1 - at, node.hash & ~_ENTRY_BITS | new + 1)


@inlined
def write_entry(entry: Any, node: Any, rows: NDArray[np.uint64], work: int) -> None:
    entry[LIMITS], entry[SHAPE] = _limits(node)
    entry[HASH], entry[LOWER], entry[WORK] = node.hash, node.lower, work
    entry[TREE] = node.tree if INFINITE > node.lower >= node.upper else NO_TREE
    for word in range(len(rows)):
        entry[HEADER + word] = rows[word]


@kernel(allocates=False)
def adopt(memo: Memo, entries: Any, scratch: Any) -> int:
    """Remember another memo's entries, and say how many there was room for."""
    node = scratch[0]
    for at, entry in enumerate(entries):
        if is_full(memo, 1):
            return at
        node.depth, node.leaves = entry[LIMITS] >> 32, entry[LIMITS] & _ENTRY_BITS
        node.min_rows, node.fan = entry[SHAPE] >> 32, (entry[SHAPE] & _ENTRY_BITS) - 1
        node.hash, node.lower, node.tree = entry[HASH], entry[LOWER], entry[TREE]
        node.upper = node.lower + (node.tree == NO_TREE)
        remember(memo, node, entry[HEADER:], entry[WORK])
    return len(entries)


@inlined
def plant(memo: Memo, test: int, left: int, right: int) -> int:
    """A tree's number. Most are a test over leaves and stumps, and spell that out in it."""
    if STUMP <= left <= LEAF and STUMP <= right <= LEAF:
        return STUMP - 1 - (4 * test + 2 * (LEAF - left) + LEAF - right)
    tree = shared_add(memo.used, TREES, 1)
    memo.trees[tree, 0], memo.trees[tree, 1], memo.trees[tree, 2] = test, left, right
    return tree


@inlined
def is_full(memo: Memo, threads: int) -> bool:
    """Whether one more node from each thread might not fit."""
    entries, trees = shared_read(memo.used, ENTRIES), shared_read(memo.used, TREES)
    return entries + threads > len(memo.entries) or trees + threads > len(memo.trees)


@kernel(allocates=False)
def reindex(memo: Memo, least_work: int) -> None:
    """Drop the entries that took less work than this, and put the rest in the empty `slots`."""
    kept = 0
    for at in range(memo.used[ENTRIES]):
        entry = memo.entries[at]
        if entry[WORK] < least_work:
            continue
        if kept < at:
            for column in range(len(entry)):
                memo.entries[kept, column] = entry[column]
        slot = entry[HASH] & len(memo.slots) - 1
        while memo.slots[slot] != 0:
            slot = slot + 1 & len(memo.slots) - 1
        kept += 1
        memo.slots[slot] = entry[HASH] & ~_ENTRY_BITS | kept
    memo.used[ENTRIES] = kept
