"""Stores each subproblem once, under an exact key, with its bounds and its best test.

It is a hash table with open addressing. `Memo.words[entry]` is laid out as described below.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.numba_ext.jit import inlined, kernel, mixed, popcount

# An entry is one row of words, so that it costs one cache miss: six 32-bit cells, the key,
# and the bit set of its essential planes.
LOWER = 0
UPPER = 1
BEST = 2  # the test at the root of the tree that costs UPPER; until then FRESH or SEEN
PLANES = 3  # how many planes are essential
WEIGHT = 4  # a guess at the size of its tree, which only steers the search
TAG = 5  # part of the key
KEY = 3  # the word at which the key starts
FIRST = 6  # the key's first word as two cells, where it refers to other entries
SECOND = 7

# TAG is a plane for a diagram node, whose FIRST and SECOND are its children; PLAIN for a key
# that refers to no entry; and LIMITED - d for the entry FIRST under the depth limit d.
PLAIN = -1
LIMITED = -2

FRESH = -1
SEEN = -2

FULL = -1
INFINITE = 1 << 30


class Memo(NamedTuple):
    words: NDArray[np.uint64]  # [entry, word]; the row after the last entry is scratch
    cells: NDArray[np.int32]  # the same memory
    slots: NDArray[np.int32]  # open addressing: entry + 1, or 0
    used: NDArray[np.int64]  # [1]: the number of entries
    key_words: int


@inlined
def _home(memo: Memo, entry: int) -> int:
    state = mixed(np.uint64(1), np.uint64(memo.cells[entry, TAG]))
    for word in range(KEY, KEY + memo.key_words):
        state = mixed(state, memo.words[entry, word])
    return int(mixed(state, np.uint64(0)) & np.uint64(len(memo.slots) - 1))


@inlined
def find(memo: Memo) -> int:
    """The entry with the key in the scratch row, or ~slot of the free slot where it belongs."""
    scratch = memo.used[0]
    slot = np.int64(_home(memo, scratch))
    while memo.slots[slot] != 0:
        entry = memo.slots[slot] - 1
        same = memo.cells[entry, TAG] == memo.cells[scratch, TAG]
        for word in range(KEY, KEY + memo.key_words):
            same &= memo.words[entry, word] == memo.words[scratch, word]
        if same:
            return entry
        slot = (slot + 1) & (len(memo.slots) - 1)
    return ~slot  # type: ignore[return-value]


@inlined
def insert(memo: Memo, not_found: int, lower: int, is_leaf: bool, weight: int) -> int:
    """Make the scratch row an entry, given what `find` returned for it."""
    entry = memo.used[0]
    if entry + 1 >= len(memo.words):
        return FULL
    memo.cells[entry, LOWER] = lower
    memo.cells[entry, UPPER] = 0 if is_leaf else INFINITE
    memo.cells[entry, WEIGHT], memo.cells[entry, BEST] = weight, FRESH
    memo.slots[~not_found] = entry + 1
    memo.used[0] += 1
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
