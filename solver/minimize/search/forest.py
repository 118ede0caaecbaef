"""A searcher on a forest's decision diagram."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from exactree.model.forest import Forest
from exactree.model.nodes import Leaf
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.minimize.unfold import plan_steps, unfold
from exactree.problem.plan import Plan
from exactree.solver.kernels.minimize import ensemble as kernels
from exactree.solver.kernels.minimize.corners import FACINGS, PATH_COLUMNS, face_the_most_corners
from exactree.solver.kernels.minimize.diagram import Diagram, on_each_atom
from exactree.solver.kernels.minimize.faces import NO_COVER, NO_PLANE
from exactree.solver.kernels.minimize.lossy import new_cache
from exactree.solver.kernels.minimize.memo import FIRST, FULL, KEY
from exactree.solver.kernels.minimize.space import COLUMNS, GAP, present
from exactree.solver.minimize.search.bits import bit_rows, words_for
from exactree.solver.minimize.search.box_tests import MOST_SUBSET_VALUES
from exactree.solver.minimize.search.forest_layout import ForestLayout, Line
from exactree.solver.minimize.search.memo_store import MemoStore
from exactree.solver.minimize.search.searcher import BoxSearcher, space_of
from exactree.solver.runtime.run import Run

_FIRST_SEEN_BYTES = 1 << 16
_FIRST_CACHE_SLOTS = 1 << 10
_LONGEST_PATH, _MOST_NEIGHBOURS = 64, 1 << 12  # past these, corners are not counted


class ForestDiagram:
    """A forest's function as an ordered decision diagram.

    The diagram is built again if it shows that some categories are alike.
    """

    def __init__(self, forest: Forest, problem: MinimizeProblem, run: Run, allowance: int) -> None:
        self._forest, self._problem, self._run, self._allowance = forest, problem, run, allowance
        self._whole_output = problem.whole_output or forest.task == "regression"
        self.layout = ForestLayout(forest, problem, run, allowance)
        self._build()
        lines = [self._merged(axis, line) for axis, line in enumerate(self.layout.lines)]
        if lines != self.layout.lines:
            self.layout.lines = lines
            del self._store
            self._build()

    def searcher(self) -> BoxSearcher:
        """Set up a search on the diagram.

        Its plans are of the problem's family, and so may cost more than it says.
        """
        store, diagram, tests = self._store, self._diagram, self.layout.tests()
        cuts = [cut for cut, _ in tests]
        table = np.array([row for _, row in tests], np.int32).reshape(-1, COLUMNS)
        is_gap = np.zeros((1, len(diagram.axis_of)), np.bool_)
        is_gap[0, table[table[:, GAP] != NO_PLANE, GAP]] = True
        gaps = bit_rows(is_gap)[0] if is_gap.any() else np.zeros(0, np.uint64)
        kinds = {"is_diagram": True, "is_total": True, "is_plain": True}
        space = space_of(table, self._problem.objective, gaps, **kinds)
        while (plain := present(store.memo, space, diagram, self._root)) == FULL:
            self._grow(store)
        face_the_most_corners(store.memo, diagram, plain, self._run.signals)
        self._run.poll()

        def labelled(searcher: BoxSearcher, steps: list[int]) -> Plan:
            cells, number = searcher.store.memo.cells, self._problem.number
            leaves = (step for step in dict.fromkeys(steps) if step < 0)
            numbers = {step: number(self._output(cells[~step, FIRST])) for step in leaves}
            plan: Plan = [numbers[step] if step < 0 else cuts[step] for step in steps]
            if not self.layout.has_categories:
                return plan
            grid, family = self._problem.grid, self._problem.splits
            return unfold(0, plan_steps(plan, grid), grid, family, self._run.poll)

        levels = min(len(cuts), 2 * len(diagram.axis_of)) + 1
        return BoxSearcher(
            store, space, diagram, NO_COVER, self._root, cuts, labelled, levels, self._run
        )

    def _output(self, number: int) -> Leaf:
        if not self._whole_output:
            return Leaf((self._forest.labels or ())[number])
        return self._forest.output(self._totals.memo.words[number, KEY:].view(np.float64))

    def _build(self) -> None:
        forest, layout, allowance = self._forest, self.layout, self._allowance
        words = words_for(len(layout.leaves))
        ensemble = kernels.Ensemble(
            np.array([number for number, _ in layout.leaves], np.int32),
            np.array([forest.scores[number][at] for number, at in layout.leaves], np.float64),
            layout.holding,
            np.array([0, *accumulate(len(line.holding) for line in layout.lines)], np.int32),
            float(forest.divisor),
            forest.precision == "float32",
            self._whole_output,
            _cache(words, min(_FIRST_SEEN_BYTES, allowance // 8)),
        )
        labels = ensemble.scores.shape[1]
        diagram = self._diagram = _diagram(layout.lines, None if self._whole_output else labels)
        store = self._store = MemoStore(1, words_for(len(diagram.axis_of)), allowance * 3 // 4)
        totals = self._totals = MemoStore(labels, 0, allowance // 8)
        signals = self._run.signals
        while (root := kernels.build(store.memo, diagram, ensemble, totals.memo, signals)) < 0:
            self._run.poll()
            if root == FULL:
                self._grow(totals if totals.is_full else store)
            room = min(16 * store.memo.words.nbytes, allowance // 8)
            if room > 2 * ensemble.seen.nbytes:
                ensemble = ensemble._replace(seen=_cache(words, room))
        self._root = root

    def _merged(self, axis: int, line: Line) -> Line:
        if not line.classes:
            return line
        parts = np.empty(len(line.classes), np.int32)
        slots = max(len(self._store.memo.slots) // 2, _FIRST_CACHE_SLOTS)
        diagram = self._diagram._replace(recent=new_cache(slots))
        while not on_each_atom(self._store.memo, diagram, self._root, axis, parts):
            self._grow(self._store)
        return line.merged(parts.tolist())

    def _grow(self, store: MemoStore) -> None:
        self._run.poll()
        if not store.grow():
            raise MemoryError


def _diagram(lines: list[Line], labels: int | None) -> Diagram:
    """Make the kernels' arrays for a diagram on these axes.

    `labels` is None where there is no telling how many outputs there are.
    """
    planes = [len(line.holding) - 1 for line in lines]
    axis_of = np.repeat(np.arange(len(lines), dtype=np.int32), planes)
    is_unordered = np.array([line.is_unordered for line in lines], np.bool_)
    return Diagram(
        axis_of=axis_of,
        planes_of=bit_rows(axis_of == np.arange(len(lines))[:, None]),
        first_plane=np.array([0, *accumulate(planes)], np.int32),
        is_unordered=is_unordered,
        recent=new_cache(_FIRST_CACHE_SLOTS),
        stack=np.empty((len(axis_of) + 2, 4), np.int32),
        atoms=np.empty((3, MOST_SUBSET_VALUES), np.int32),
        facing=np.repeat(is_unordered[None], min(labels or 1, FACINGS), 0).astype(np.int32),
        shares_facing=labels is None or labels > FACINGS,
        counted=new_cache(_FIRST_CACHE_SLOTS),
        path=np.empty((_LONGEST_PATH, PATH_COLUMNS), np.int32),
        neighbours=np.empty(_MOST_NEIGHBOURS, np.int32),
    )


def _cache(words: int, room: int) -> NDArray[np.uint64]:
    slots = max(room // (8 * (words + 2)), 1)
    return np.zeros((1 << slots.bit_length() - 1, words + 2), np.uint64)
