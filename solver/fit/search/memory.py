"""Keeps the kernels' arrays within the memory limit."""

from collections.abc import Sequence

import numpy as np

from exactree.solver.kernels.fit.layout import aligned
from exactree.solver.kernels.fit.memo import ENTRIES, TREES, WORK, Memo, reindex
from exactree.solver.kernels.numba_ext.structs import Struct
from exactree.solver.runtime.run import Run

_FIRST_BYTES = 2**18
_SMALL_BYTES = 2**20  # Asking what is in use takes longer than making so few. The polls see them.
_MOST_ENTRIES = 2**30
_SLOTS = 2  # for each entry, at least
_GROWTH = 4


def require_memory(run: Run, size: int) -> None:
    if (
        size > min(_SMALL_BYTES, run.memory_bytes // 64)
        and run.memory_used + size > run.memory_bytes
    ):
        raise MemoryError


def lengthen(arrays: Sequence[tuple[Struct, str, int]], run: Run) -> None:
    """Give each owner's named array a longer first axis, with its content kept."""
    require_memory(run, sum(getattr(owner, name).nbytes for owner, name, _ in arrays))
    for owner, name, length in arrays:
        old = getattr(owner, name)
        new = aligned((length, *old.shape[1:]), old.dtype)
        new[: len(old)] = old
        setattr(owner, name, new)


def grow_memo(memo: Memo, threads: int, run: Run) -> None:
    """Grow the memo if it is nearly full or, failing that, forget its cheaper half."""
    spare = 2 * threads + 2
    if memo.used[TREES] + spare > len(memo.trees):
        lengthen([(memo, "trees", 2 * len(memo.trees) + 4096 + spare)], run)
    size, width = memo.entries.shape
    if memo.used[ENTRIES] + spare <= size:
        return
    entry_bytes = 8 * (width + 2 * _SLOTS)
    # The old entries are held while they are copied, and a share is left for the stacks.
    used = memo.entries.nbytes
    if used >= _FIRST_BYTES // 2:
        used = max(run.memory_used, used)
    affordable = (run.memory_bytes - used) * 3 // 4 // entry_bytes
    wanted = max(_GROWTH * size, _FIRST_BYTES // entry_bytes)
    longer = min(affordable if affordable < 2 * wanted else wanted, _MOST_ENTRIES)
    least_work = 0
    if longer > size * 5 // 4 or size < 4 * spare:
        lengthen([(memo, "entries", max(longer, 4 * spare))], run)
        memo.slots = np.zeros(1 << (_SLOTS * len(memo.entries)).bit_length(), np.int64)
    else:
        least_work = int(np.median(memo.entries[: memo.used[ENTRIES] : size // 4096 + 1, WORK])) + 1
        memo.slots[:] = 0
    reindex(memo, least_work)
