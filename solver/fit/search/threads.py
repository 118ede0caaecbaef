"""Drives the search kernel on one node: its threads, their slices of work and their stacks."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from exactree.problem.fit.rows import RowNumbers
from exactree.problem.fit.subproblem import Subproblem
from exactree.problem.plan import Plan
from exactree.solver.fit.search.memory import grow_memo, lengthen
from exactree.solver.fit.search.searcher import Searcher
from exactree.solver.kernels.fit import search as kernel
from exactree.solver.kernels.fit.stack import INFINITE, NO_TREE, UNLIMITED, Stack
from exactree.solver.runtime.team import Seating

# In units of work. A slice doubles up to the longest, and threads join once it pays to.
_FIRST_SLICE = 2_000_000
_LONGEST_SLICE = 64_000_000
_THREADED_SLICE = 8_000_000
# Reading out a better tree after a slice takes time for each row, so large tables get longer ones.
_ROWS_FOR_A_SLICE = 20_000


class SearchThreads:
    """Up to `threads` threads that solve one node at a time.

    After `solve`, no tree costs less than `lower`. If `upper` is below the budget, it is the
    cost of `plan()`.
    """

    def __init__(self, searcher: Searcher, threads: int) -> None:
        self._searcher, self._threads = searcher, threads
        tests = searcher.layout.tests
        self.crew = kernel.Crew(searcher.memo, searcher.fan_rows, searcher.fan_rest, tests)
        self._all: list[SearchThread] = []
        self._active: list[SearchThread] = []
        self._pool: ThreadPoolExecutor | None = None
        self._slice = _FIRST_SLICE
        self._rows: RowNumbers = np.empty(0, np.intp)
        self.lower = 0
        self.seating = Seating()

    @property
    def upper(self) -> int:
        return min(thread.best for thread in self._active)

    def plan(self) -> Plan:
        root = min(self._active, key=lambda thread: thread.best).stack.frames[0]
        parts = int(root["test"]), int(root["left"]), int(root["right"])
        return self._searcher.plan(parts, self._rows)

    def limit_budget(self, budget: int) -> None:
        cells = self.crew.cells
        cells[kernel.ROOT_BUDGET] = min(cells[kernel.ROOT_BUDGET], budget)

    def solve(self, subproblem: Subproblem) -> Iterator[int]:
        """Yields the work done, now and then."""
        searcher, crew = self._searcher, self.crew
        rows, (depth, leaves, min_rows, _), budget, lower = subproblem
        members = np.zeros(len(searcher.problem.atoms), np.bool_)
        members[rows] = True
        bits = searcher.layout.bits(members)
        limits = needed_limits(searcher, depth, leaves, budget)
        root = (0, *limits, min_rows, -1, 0, lower, INFINITE, NO_TREE)
        self._rows, self._active, self.lower = rows, [], lower
        crew.cells[kernel.ROOT_BUDGET] = budget
        crew.claims[:] = 0
        while True:
            searcher.run.poll()
            wanted = self._threads if self._slice >= _THREADED_SLICE else 1
            while len(self._active) < wanted and self._enlist():
                self._active[-1].start(root, bits, budget)
            for stack in (thread.stack for thread in self._active):
                stack.frames[0]["seat"], stack.frames[0]["seats"] = self.seating
                stack.has_news = len(self._active) > 1 or len(crew.log) > 0
            before = self._active[0].stack.work
            done = self._advance()
            if done is not None:
                self.lower = int(done.stack.nodes[0, 0]["lower"])
            yield self._active[0].stack.work - before + 1
            if done is not None:
                return

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def _enlist(self) -> bool:
        if len(self._active) == len(self._all):
            run = self._searcher.run
            if self._all and 2 * run.memory_used > run.memory_bytes:
                self._threads = len(self._all)  # the memo has a better use for the rest
                return False
            self._all.append(SearchThread(self._searcher))
        self._active.append(self._all[len(self._active)])
        return True

    def _advance(self) -> "SearchThread | None":
        """Run each thread for a slice, or until one returns. Gives one that has finished."""
        searcher, crew, (first, *others) = self._searcher, self.crew, self._active
        crew.threads, crew.cells[kernel.PAUSE] = len(self._active), 0
        grow_memo(searcher.memo, crew.threads, searcher.run)
        if others and self._pool is None:
            self._pool = ThreadPoolExecutor(self._threads - 1)
        pool, work = self._pool, self._slice * (1 + len(self._rows) // _ROWS_FOR_A_SLICE)
        futures = [pool.submit(thread.search, crew, work) for thread in others if pool]
        reasons = [first.search(crew, work), *(future.result() for future in futures)]
        for stack in (thread.stack for thread in self._active):
            searcher.run.tally.add_search(stack.subproblems, stack.memo_hits)
            stack.subproblems = stack.memo_hits = 0
        for thread, reason in zip(self._active, reasons, strict=True):
            if reason == kernel.FINISHED:
                return thread
            if reason == kernel.STACK_FULL:
                thread.grow()
        if kernel.MEMO_FULL not in reasons and kernel.STACK_FULL not in reasons:
            self._slice = min(2 * self._slice, _LONGEST_SLICE)
        return None


class SearchThread:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self.stack = Stack(16, searcher.layout.words, bool(searcher.fans))
        self.stack.leaf_cost = searcher.problem.leaf_cost
        self.stack.error_cost = searcher.problem.error_cost
        self.stack.lists_only = int(searcher.limits.is_list)
        self.branch, self.brancher = searcher.layout.brancher(self.stack)

    @property
    def best(self) -> int:
        return int(self.stack.frames[0]["best"])

    def start(self, root: tuple[int, ...], bits: Any, budget: int) -> None:
        self.stack.nodes[0, 0], self.stack.rows[0, 0] = root, bits
        kernel.start(self.stack, budget)

    def search(self, crew: kernel.Crew, work: int) -> int:
        until, signals = self.stack.work + work, self._searcher.run.signals
        return kernel.search(crew, self.stack, self.branch, self.brancher.address, until, signals)

    def grow(self) -> None:
        stack = self.stack
        if stack.level + 1 == len(stack.frames):
            levels = 2 * len(stack.frames)
            arrays = [
                (stack, "frames", levels),
                (stack, "nodes", levels + 1),
                (stack, "rows", levels + 1),
            ]
            lengthen(arrays, self._searcher.run)
        else:
            lengthen(self._searcher.layout.growth(self.brancher), self._searcher.run)


def needed_limits(
    searcher: Searcher, depth: int | None, leaves: int | None, budget: int
) -> tuple[int, int]:
    """The limits on depth and leaves, less those that no tree under the budget could break."""
    problem = searcher.problem
    affordable = (budget - 1) // problem.leaf_cost if problem.leaf_cost else UNLIMITED
    if searcher.limits.is_list:  # Its leaves say how deep it is, and the kernel shares those out.
        limits = leaves, None if depth is None else depth + 1, problem.most_leaves
        return UNLIMITED, max(min(each for each in limits if each is not None), 1)
    if leaves is None or leaves >= min(affordable, problem.most_leaves + 1):
        leaves = UNLIMITED
    if depth is None or depth >= min(affordable, len(problem.atoms)) - 1:
        depth = UNLIMITED
    if depth < 30 and not searcher.fans and leaves >= 2**depth:
        leaves = UNLIMITED
    return depth, leaves
