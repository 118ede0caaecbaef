"""One function under search: the kernels' arrays, and the calls into them."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InternalError
from exactree.problem.options import Objective
from exactree.problem.plan import Cut, Plan
from exactree.solver.kernels.minimize import search
from exactree.solver.kernels.minimize.diagram import Diagram
from exactree.solver.kernels.minimize.faces import Cover
from exactree.solver.kernels.minimize.fooling import NO_PROBES, Probes
from exactree.solver.kernels.minimize.lossy import new_cache
from exactree.solver.kernels.minimize.memo import FULL, INFINITE, LOWER, UPPER, Memo
from exactree.solver.kernels.minimize.space import ARITY, COST, Space, apply_plane_bound, limited
from exactree.solver.minimize.search.memo_store import MemoStore
from exactree.solver.runtime.run import GaveUp, Run

EVERY_TEST = 1 << 30
_MOST_CHOICES = 1 << 22
_MOST_RECENT = 1 << 22
_ENDLESS = 1 << 62
_CLAIMS = 1 << 14
_CACHE_LINE = 16  # words, by which each thread's counters are kept apart


class Bounds(NamedTuple):
    lower: int
    upper: int  # INFINITE until one is found


def space_of(
    tests: NDArray[np.int32], objective: Objective, gaps: NDArray[np.uint64], **kinds: bool
) -> Space:
    arity = int(tests[:, ARITY].max(initial=2))
    most_cost, dearest = [0], int(tests[:, COST].max(initial=1))
    while most_cost[-1] < INFINITE:
        most_cost.append(min(dearest + arity * most_cost[-1], INFINITE))
    return Space(tests, np.array(most_cost, np.int32), gaps, by_depth=objective == "depth", **kinds)


@dataclass
class BoxSearcher:
    """Runs the search kernel on one function, on one thread or several.

    `cuts` are the space's tests, and `labelled` turns `best_tree`'s steps into a plan.

    Lower bounds are true only while `width` is EVERY_TEST.
    """

    store: MemoStore
    space: Space
    diagram: Diagram
    cover: Cover
    root: int
    cuts: list[Cut]
    labelled: Callable[["BoxSearcher", list[int]], Plan]
    levels: int  # no path of useful tests is longer
    run: Run
    width: int = EVERY_TEST
    probes: Probes = NO_PROBES

    def __post_init__(self) -> None:
        self._others: list[BoxSearcher] = []  # a twin for each further thread
        self._running: list[Future[int]] = []
        self._pool: ThreadPoolExecutor | None = None
        self._thread = self.work_of_others = 0
        self._stack = self._new_stack()
        apply_plane_bound(self.store.memo, self.space, self.root)

    def narrowed(self, width: int, allowance: int) -> "BoxSearcher":
        """A searcher of its own that tries only the most promising tests."""
        twin = self._twin(self.store.copy(allowance), min(width, self.width))
        twin._forget_restrictions()
        return twin

    def enlist(self, threads: int) -> None:
        """Have the other threads search on after each `solve` from now on, until `rest`."""
        if threads > 1 and not self._others:
            self.store.share(threads)
            self._stack = self._stack._replace(claims=np.empty(_CLAIMS, np.int32))
            self._others = [self._twin(self.store, self.width) for _ in range(threads - 1)]
            for thread, twin in enumerate(self._others, 1):
                twin._thread = thread
                twin._stack = twin._stack._replace(
                    claims=self._stack.claims, pause=self._stack.pause
                )
            self._pool = ThreadPoolExecutor(threads - 1)

    def rest(self) -> None:
        """Stop the other threads, and add what they have done to `work_of_others`."""
        self._stack.pause[0] = 1
        running, self._running = self._running, []
        self.work_of_others += sum(future.result() for future in running)
        self._stack.pause[0] = 0

    def bounds(self, max_depth: int | None) -> Bounds:
        entry = self._entry(max_depth)
        cells = self.store.memo.cells[entry]
        return Bounds(int(cells[LOWER]), int(cells[UPPER]))

    def accept(self, cost: int, max_depth: int | None) -> None:
        """Stop at the first tree that costs no more than this."""
        entry = self._entry(max_depth)
        cells = self.store.memo.cells[entry]
        cells[LOWER] = min(max(cells[LOWER], cost), cells[UPPER])

    def solve(self, budget: int, max_depth: int | None, work: int) -> int:
        """Find the optimum if it is below the budget. Gives the work left, or -1 if too little."""
        self._stack.work[0] = work
        while True:
            self.rest()
            entry = self._entry(max_depth)
            self._stack.claims[:] = -1
            for twin in self._others:
                twin._stack.work[0] = _ENDLESS
                if self._pool:
                    self._running.append(self._pool.submit(twin._help, entry, budget))
            if (outcome := self._search(entry, budget)) == search.TOO_DEEP:
                raise GaveUp
            if outcome != FULL:
                return int(self._stack.work[0]) if outcome == search.DONE else -1
            self._grow_memo()

    def plan(self, max_depth: int | None) -> Plan:
        """Give the tree that costs `bounds().upper`."""
        self.rest()
        entry, steps = self._entry(max_depth), np.empty(1 << 8, np.int32)
        while (count := search.best_tree(*self._arrays(), entry, steps)) < 0:
            if count == search.NO_TREE:
                raise InternalError("the memo has a cost for which it has no tree")
            if len(steps := np.empty(8 * len(steps), np.int32)) * 100 > self.run.memory_bytes:
                raise MemoryError
        return self.labelled(self, steps[:count].tolist())

    def _search(self, entry: int, budget: int) -> int:
        stack = self._stack
        outcome = search.solve(*self._arrays(), entry, budget, self.run.signals)
        self.run.tally.add_search(*stack.tally[: search.TALLIES].tolist())
        stack.tally[: search.TALLIES] = 0
        return outcome

    def _help(self, entry: int, budget: int) -> int:
        self._search(entry, budget)
        return _ENDLESS - int(self._stack.work[0])

    def _twin(self, store: MemoStore, width: int) -> "BoxSearcher":
        """Give a copy with scratch arrays of its own, and the same caches."""
        twin = copy(self)
        twin.store, twin.width = store, width
        scratch = ("stack", "atoms", "path", "neighbours")
        twin.diagram = self.diagram._replace(
            **{name: getattr(self.diagram, name).copy() for name in scratch}
        )
        twin.cover = self.cover._replace(
            touched=self.cover.touched.copy(), has_label=self.cover.has_label.copy()
        )
        twin.__post_init__()
        return twin

    def _new_stack(self) -> search.Stack:
        choices = min(self.levels * len(self.cuts) + 1, _MOST_CHOICES)
        arity = int(self.space.tests[:, ARITY].max(initial=2))
        return search.Stack(
            frames=np.zeros((self.levels + 1, search.FRAME_COLUMNS), np.int64),
            choices=np.empty((choices, 4), np.int32),
            children=np.empty(min(choices * arity, 4 * _MOST_CHOICES), np.int32),
            probes=Probes._make([*self.probes[:2], *(each.copy() for each in self.probes[2:])]),
            work=np.zeros(_CACHE_LINE, np.int64),
            tally=np.zeros(search.TALLIES + _CACHE_LINE, np.int64),
            width=self.width,
            claims=np.empty(0, np.int32),
            pause=np.zeros(_CACHE_LINE, np.int64),
        )

    def _arrays(self) -> tuple[Memo, Space, Diagram, Cover, search.Stack]:
        return self.store.memo_for(self._thread), self.space, self.diagram, self.cover, self._stack

    def _entry(self, max_depth: int | None) -> int:
        if max_depth is None or max_depth >= self.levels:
            return self.root
        while (entry := limited(self.store.memo, self.space, self.root, max_depth)) == FULL:
            self._grow_memo()
        return entry

    def _grow_memo(self) -> None:
        self.rest()
        self.run.poll()
        if not self.store.grow():
            self.root = self.store.evict(self.root)
            self._forget_restrictions()
        elif len(self.diagram.recent) < min(len(self.store.memo.slots) // 4, _MOST_RECENT):
            self._forget_restrictions()

    def _forget_restrictions(self) -> None:
        if self.space.is_diagram:
            slots = min(len(self.store.memo.slots) // 4, _MOST_RECENT)
            recent, counted = new_cache(slots), new_cache(slots)
            for each in (self, *self._others):
                each.diagram = each.diagram._replace(recent=recent, counted=counted)
