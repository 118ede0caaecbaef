"""One function under search: the kernels' arrays, and the calls into them."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.problem.options import Objective
from exactree.problem.plan import Cut, Plan
from exactree.solver.kernels.minimize import search
from exactree.solver.kernels.minimize.diagram import Diagram
from exactree.solver.kernels.minimize.faces import Cover
from exactree.solver.kernels.minimize.fooling import NO_PROBES, Probes
from exactree.solver.kernels.minimize.memo import FULL, INFINITE, LOWER, UPPER, Memo
from exactree.solver.kernels.minimize.space import ARITY, COST, Space, apply_plane_bound, limited
from exactree.solver.minimize.search.memo_store import MemoStore
from exactree.solver.runtime.run import GaveUp, Run

EVERY_TEST = 1 << 30
_CORNERS_FROM = 64
_MOST_CHOICES = 1 << 22
_MOST_RECENT = 1 << 22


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
class Searcher:
    """`cuts` are the space's tests, and `labelled` turns `best_tree`'s steps into a plan.

    Lower bounds are true only while `width` is EVERY_TEST.
    """

    store: MemoStore
    space: Space
    diagram: Diagram
    cover: Cover
    root: int
    cuts: list[Cut]
    labelled: Callable[["Searcher", list[int]], Plan]
    levels: int  # no path of useful tests is longer
    run: Run
    width: int = EVERY_TEST
    probes: Probes = NO_PROBES

    def __post_init__(self) -> None:
        choices = min(self.levels * len(self.cuts) + 1, _MOST_CHOICES)
        arity = int(self.space.tests[:, ARITY].max(initial=2))
        self._stack = search.Stack(
            np.empty((self.levels + 1, 6), np.int32),
            np.empty((choices, 4), np.int32),
            np.empty(min(choices * arity, 4 * _MOST_CHOICES), np.int32),
            Probes._make([*self.probes[:2], *(scratch.copy() for scratch in self.probes[2:])]),
            _CORNERS_FROM,
            np.zeros(1, np.int64),
            np.zeros(2, np.int64),
            self.width,
        )
        apply_plane_bound(self.store.memo, self.space, self.root)

    def narrowed(self, width: int, allowance: int) -> "Searcher":
        """A searcher of its own that tries only the most promising tests."""
        twin = copy(self)
        twin.store, twin.width = self.store.copy(allowance), min(width, self.width)
        twin.diagram = self.diagram._replace(
            stack=self.diagram.stack.copy(), place=self.diagram.place.copy()
        )
        twin.cover = self.cover._replace(
            touched=self.cover.touched.copy(), has_label=self.cover.has_label.copy()
        )
        twin._forget_restrictions()
        twin.__post_init__()
        return twin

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
            entry = self._entry(max_depth)
            outcome = search.solve(*self._arrays(), entry, budget, self.run.signals)
            self.run.tally.add_search(*self._stack.tally.tolist())
            self._stack.tally[:] = 0
            if outcome == search.TOO_DEEP:
                raise GaveUp
            if outcome != FULL:
                return int(self._stack.work[0]) if outcome == search.DONE else -1
            self._grow_memo()

    def plan(self, max_depth: int | None) -> Plan:
        """The tree that costs `bounds().upper`."""
        entry, length = self._entry(max_depth), 1 << 8
        while True:
            steps = np.empty(length, np.int32)
            if (count := search.best_tree(*self._arrays(), entry, steps)) != search.TOO_DEEP:
                return self.labelled(self, steps[:count].tolist())
            length *= 8
            if length * 100 > self.run.memory_bytes:
                raise MemoryError

    def _arrays(self) -> tuple[Memo, Space, Diagram, Cover, search.Stack]:
        return self.store.memo, self.space, self.diagram, self.cover, self._stack

    def _entry(self, max_depth: int | None) -> int:
        if max_depth is None or max_depth >= self.levels:
            return self.root
        while (entry := limited(self.store.memo, self.space, self.root, max_depth)) == FULL:
            self._grow_memo()
        return entry

    def _grow_memo(self) -> None:
        self.run.poll()
        if not self.store.grow():
            self.root = self.store.evict(self.root)
            self._forget_restrictions()
        elif len(self.diagram.recent) < min(len(self.store.memo.slots), _MOST_RECENT):
            self._forget_restrictions()

    def _forget_restrictions(self) -> None:
        if self.space.is_diagram:
            slots = min(len(self.store.memo.slots) // 2, _MOST_RECENT)
            self.diagram = self.diagram._replace(recent=np.zeros((slots, 4), np.int32))
