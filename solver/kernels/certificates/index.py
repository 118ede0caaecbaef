"""Finds the step that a draft already has for a set, by a hash of that set."""

from typing import Any

import numpy as np

from exactree.solver.kernels.numba_ext.jit import inlined, kernel, mixed


@inlined
def key_of(limits: tuple[int, int, int], words: Any) -> Any:
    """No set is compared, so every word is mixed three times. Under the memos' lighter hashes, sets
    that differ in a few members collide."""
    state = np.uint64(1)
    for limit in limits:
        state = mixed(mixed(state, limit), 0)
    for word in words:
        state = mixed(mixed(mixed(state, word), 0), 0)
    return np.int64(state)


@inlined
def slot_of(draft: Any, key: int) -> int:
    """`draft.slots` is open-addressed, and holds steps, or 0. `draft.keys` has each step's key."""
    slot = key & len(draft.slots) - 1
    while draft.slots[slot] and draft.keys[draft.slots[slot]] != key:
        slot = slot + 1 & len(draft.slots) - 1
    return slot


@kernel(allocates=False)
def reindex(draft: Any, steps: int) -> None:
    for number in range(1, steps):
        draft.slots[slot_of(draft, draft.keys[number])] = number
