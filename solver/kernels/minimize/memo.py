"""Stores each subproblem once, under an exact key, with its bounds and its best test.

It is a hash table with open addressing. `Memo.words[entry]` is laid out as described below.
Threads share it without a lock. Two may race to raise a lower bound, and either value is true.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.numba_ext.atomics import shared_add, shared_claim, shared_min
from exactree.solver.kernels.numba_ext.jit import (
    inlined,
    kernel,
    mixed,
    popcount,
    shared_read,
)

# An entry is one row of words, so that it costs one cache miss: six 32-bit cells, its
# counts of corners, the key, and the bit set of its essential planes.
BEST = 0  # the test at the root of the tree that costs UPPER, or FRESH or SEEN
UPPER = 1  # the high half of BEST's word, so that the two change together
LOWER = 2
PLANES = 3  # how many planes are essential
WEIGHT = 4  # a guess at the size of its tree, which only steers the search
TAG = 5  # part of the key
CORNERS = 3  # a word, which is 0 until they are counted
KEY = 4  # the word at which the key starts
FIRST = 8  # the key's first word as two cells, where it refers to other entries
SECOND = 9

# TAG is a plane for a diagram node, whose FIRST and SECOND are its children; PLAIN for a key
# that refers to no entry; and LIMITED - d for the entry FIRST under the depth limit d.
PLAIN = -1
LIMITED = -2

FRESH = -1
SEEN = -2
_DEAD = 1 - 2**31  # the TAG of an entry whose key another thread entered first

FULL = -1
INFINITE = 1 << 30

# Numba compiles a callee again for each type of argument, so cells are widened before a call.
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]


class Memo(NamedTuple):
    words: NDArray[np.uint64]  # [entry, word]
    cells: NDArray[np.int32]  # the same memory
    slots: NDArray[np.int32]  # open addressing: entry + 1, or 0
    used: NDArray[np.int64]  # [1]: the number of entries
    key_words: int
    room: int  # for entries
    scratch: int  # this thread's row, past those; or -1 if there is one thread


@inlined
def scratch_of(memo: Memo) -> int:
    """The row in which a key is made. A lone thread makes it where its entry would go."""
    return memo.used[0] if memo.scratch < 0 else memo.scratch


@inlined
def lift(memo: Memo, entry: int, bound: int) -> None:
    # A write that changes nothing would still take the row from other threads' caches.
    if bound > memo.cells[entry, LOWER]:
        memo.cells[entry, LOWER] = min(bound, memo.cells[entry, UPPER])


@inlined
def offer(memo: Memo, entry: Any, cost: int, best: int) -> None:
    """Set UPPER and BEST, unless the entry has a cheaper tree."""
    shared_min(memo.words[entry], 0, np.int64(cost) << 32 | np.int64(best) & 0xFFFFFFFF)


@inlined
def _home(memo: Memo, entry: int) -> int:
    state = mixed(np.uint64(1), np.uint64(memo.cells[entry, TAG]))
    for word in range(KEY, KEY + memo.key_words):
        state = mixed(state, memo.words[entry, word])
    return int(mixed(state, np.uint64(0)) & np.uint64(len(memo.slots) - 1))


@inlined
def find(memo: Memo) -> int:
    """The entry with the key in the scratch row, or ~slot of the free slot where it belongs."""
    scratch = scratch_of(memo)
    slot = np.int64(_home(memo, scratch))
    while True:
        entry = shared_read(memo.slots, slot) - 1
        if entry < 0:
            return ~slot  # type: ignore[return-value]
        same = memo.cells[entry, TAG] == memo.cells[scratch, TAG]
        for word in range(KEY, KEY + memo.key_words):
            same &= memo.words[entry, word] == memo.words[scratch, word]
        if same:
            return entry
        slot = (slot + 1) & (len(memo.slots) - 1)


@inlined
def insert(memo: Memo, not_found: int, lower: int, is_leaf: bool, weight: int) -> int:
    """Make the scratch row an entry, given what `find` returned for it."""
    entry = scratch_of(memo)
    memo.cells[entry, LOWER], memo.words[entry, CORNERS] = lower, 0
    memo.cells[entry, UPPER] = 0 if is_leaf else INFINITE
    memo.cells[entry, WEIGHT], memo.cells[entry, BEST] = weight, FRESH
    if memo.scratch >= 0:
        return _publish(memo, not_found)
    if entry >= memo.room:
        return FULL
    memo.slots[~not_found] = entry + 1
    memo.used[0] += 1
    return entry


@inlined
def _publish(memo: Memo, found: int) -> int:
    """Copy the scratch row to an entry. If another thread enters the key first, that one counts."""
    entry = shared_add(memo.used, 0, 1)
    if entry >= memo.room:
        shared_add(memo.used, 0, -1)
        return FULL
    for word in range(memo.words.shape[1]):
        memo.words[entry, word] = memo.words[memo.scratch, word]
    while not shared_claim(memo.slots, ~found, entry + 1):
        found = find(memo)
        if found >= 0:
            memo.cells[entry, TAG], memo.cells[entry, FIRST] = _DEAD, 0
            memo.cells[entry, SECOND] = entry  # so that the dead do not share one slot
            return found
    return entry


@inlined
def count_planes(memo: Memo, entry: int) -> int:
    planes = 0
    for word in range(KEY + memo.key_words, memo.words.shape[1]):
        planes += np.int64(popcount(memo.words[entry, word]))  # type: ignore[assignment]
    memo.cells[entry, PLANES] = planes
    return planes


@kernel(allocates=False)
def rehash(memo: Memo) -> None:
    """Enter every entry in slots that are all free."""
    for entry in range(memo.used[0]):
        slot = np.int64(_home(memo, entry))
        while memo.slots[slot] != 0:
            slot = (slot + 1) & (len(memo.slots) - 1)
        memo.slots[slot] = entry + 1


@kernel(allocates=False)
def evict(memo: Memo, root: int, lightest: int, recent: int) -> int:
    """Keep the root, the entries from `recent` on, the visited ones that weigh at least
    `lightest`, and all that these refer to. Gives the root's new number.

    Kept entries forget their trees, whose parts may be gone. `slots` serves as scratch and must
    be rebuilt. An entry refers only to earlier ones, so one pass each way is enough.
    """
    cells, moved = memo.cells, memo.slots
    moved[:] = 0
    moved[root] = 1
    for entry in range(memo.used[0] - 1, -1, -1):
        is_dear = cells[entry, BEST] != FRESH and cells[entry, WEIGHT] >= lightest
        if moved[entry] or entry >= recent or is_dear:
            moved[entry] = 1
            if cells[entry, TAG] != PLAIN:
                moved[cells[entry, FIRST]] = 1
            if cells[entry, TAG] >= 0:
                moved[cells[entry, SECOND]] = 1
    kept = 0
    for entry in range(memo.used[0]):
        if moved[entry]:
            moved[entry] = kept
            for word in range(memo.words.shape[1]):
                memo.words[kept, word] = memo.words[entry, word]
            if cells[kept, TAG] != PLAIN:
                cells[kept, FIRST] = moved[cells[kept, FIRST]]
            if cells[kept, TAG] >= 0:
                cells[kept, SECOND] = moved[cells[kept, SECOND]]
            if cells[kept, UPPER] > 0:
                cells[kept, UPPER] = INFINITE
            kept += 1
    memo.used[0] = kept
    return moved[root]
