"""The memo's memory: it grows up to an allowance, and then makes room by forgetting."""

import numpy as np

from exactree.solver.kernels.minimize import memo as kernels
from exactree.solver.kernels.minimize.memo import BEST, FRESH, KEY, WEIGHT, Memo

_FIRST_BYTES = 1 << 16
_MOST_ENTRIES = 1 << 29
_SLOT_BYTES = 16  # for each entry, at worst: four slots
_SCRATCH_ROWS = 4  # for each thread, so that no two write to one cache line
_KEPT_SHARE = 0.2  # for being dear, and as much again for being recent


class MemoStore:
    def __init__(self, key_words: int, plane_words: int, allowance: int) -> None:
        self._key_words, self._threads = key_words, 1
        row_words = KEY + key_words + plane_words
        self._most = min(allowance // (8 * row_words + _SLOT_BYTES), _MOST_ENTRIES)
        if self._most < 4:
            raise MemoryError
        entries = min(max(_FIRST_BYTES // (8 * row_words), 4), self._most)
        self._words = np.zeros((entries, row_words), np.uint64)
        self._count = np.zeros(1, np.int64)
        self._index()

    @property
    def is_full(self) -> bool:
        return bool(self._count[0] >= self.memo.room)

    def share(self, threads: int) -> None:
        """Make rows in which so many threads can each build a key."""
        entries, self._threads = self.memo.room + 1, threads
        self._resize(entries)

    def memo_for(self, thread: int) -> Memo:
        return self.memo._replace(scratch=self.memo.scratch + _SCRATCH_ROWS * thread)

    def copy(self, allowance: int) -> "MemoStore":
        twin = MemoStore(self._key_words, self._words.shape[1] - KEY - self._key_words, allowance)
        count = int(self._count[0])
        if count >= twin._most:
            raise MemoryError
        twin._words, twin._count = self._words[: count + 1].copy(), self._count.copy()
        twin._index()
        return twin

    def grow(self) -> bool:
        entries = self.memo.room + 1
        if entries >= self._most:
            return False
        factor = 4 if self._words.nbytes < 1 << 26 else 2
        # Every step at least doubles, so the old rows and their copy fit in the new size.
        self._resize(factor * entries if 2 * factor * entries <= self._most else self._most)
        return True

    def evict(self, root: int) -> int:
        """Forget the old entries that were cheap to bound. Gives the root's new number."""
        count = int(self._count[0])
        sample = self.memo.cells[: count : max(1, count // 10_000)]
        worth = np.where(sample[:, BEST] == FRESH, 0, sample[:, WEIGHT])
        for share in (_KEPT_SHARE, _KEPT_SHARE / 8, 0.0):
            lightest = int(np.quantile(worth, 1 - share)) + 1
            recent = int(self._count[0] * (1 - share))
            root = kernels.evict(self.memo, root, lightest, recent)
            if self._count[0] < 0.75 * count:
                self.memo.slots[:] = 0
                kernels.rehash(self.memo)
                return root
        raise MemoryError

    def _resize(self, entries: int) -> None:
        """Move the memo into arrays of another size.

        NumPy asks for huge pages for a new array, and not for one that grows in place.
        """
        del self.memo
        words = np.empty((entries + self._scratch_rows, self._words.shape[1]), np.uint64)
        words[: self._count[0]] = self._words[: self._count[0]]
        self._words = words
        self._index()

    @property
    def _scratch_rows(self) -> int:
        return _SCRATCH_ROWS * self._threads if self._threads > 1 else 0

    def _index(self) -> None:
        entries = len(self._words) - self._scratch_rows
        slots = np.zeros(1 << (2 * entries - 1).bit_length(), np.int32)
        scratch = entries + _SCRATCH_ROWS - 1 if self._threads > 1 else -1
        arrays = self._words, self._words.view(np.int32), slots, self._count
        self.memo = Memo(*arrays, self._key_words, entries - 1, scratch)
        kernels.rehash(self.memo)
