"""A searcher on a forest's decision diagram."""

import numpy as np
from numpy.typing import NDArray

from exactree.model.forest import Forest
from exactree.model.nodes import Leaf
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.plan import Plan
from exactree.solver.kernels.minimize import ensemble as kernels
from exactree.solver.kernels.minimize.corners import corner_bound
from exactree.solver.kernels.minimize.diagram import Diagram
from exactree.solver.kernels.minimize.faces import NO_COVER
from exactree.solver.kernels.minimize.memo import FIRST, FULL, KEY, Memo
from exactree.solver.kernels.minimize.space import GAP, present
from exactree.solver.minimize.search.bits import bit_rows, words_for
from exactree.solver.minimize.search.forest_layout import ForestLayout
from exactree.solver.minimize.search.memo_store import MemoStore
from exactree.solver.minimize.search.searcher import Searcher, space_of
from exactree.solver.runtime.run import Run

_FIRST_SEEN_BYTES = 1 << 20


def forest_searcher(forest: Forest, problem: MinimizeProblem, run: Run, allowance: int) -> Searcher:
    layout = ForestLayout(forest, problem, run, allowance)
    leaves, holding, cuts, axis_of = layout.leaves, layout.holding, layout.cuts, layout.axis_of
    words = words_for(len(leaves))
    whole_output = problem.whole_output or forest.task == "regression"
    ensemble = kernels.Ensemble(
        np.array([number for number, _, _ in leaves], np.int32),
        np.array([forest.scores[number][at] for number, at, _ in leaves], np.float64),
        np.concatenate([np.zeros((0, words), np.uint64), *holding]),
        np.cumsum([0, *map(len, holding)], dtype=np.int32),
        float(forest.divisor),
        forest.precision == "float32",
        whole_output,
        _cache(words, min(_FIRST_SEEN_BYTES, allowance // 8)),
    )
    store = MemoStore(1, words_for(len(axis_of)), allowance * 3 // 4)
    totals = MemoStore(ensemble.scores.shape[1], 0, allowance // 8)
    while (root := kernels.build(store.memo, axis_of, ensemble, totals.memo, run.signals)) < 0:
        run.poll()
        short = totals if totals.is_full else store
        if root == FULL and not short.grow():
            raise MemoryError
        if (room := min(16 * store.memo.words.nbytes, allowance // 8)) > 2 * ensemble.seen.nbytes:
            ensemble = ensemble._replace(seen=_cache(words, room))

    def output(number: int) -> Leaf:
        if not whole_output:
            return Leaf((forest.labels or ())[number])
        return forest.output(totals.memo.words[number, KEY:].view(np.float64))

    def labelled(searcher: Searcher, steps: list[int]) -> Plan:
        cells = searcher.store.memo.cells
        numbers = {
            s: problem.number(output(cells[~s, FIRST])) for s in dict.fromkeys(steps) if s < 0
        }
        return [numbers[step] if step < 0 else cuts[step] for step in steps]

    gaps = bit_rows(np.isin(np.arange(len(axis_of)), layout.tests[:, GAP])[None])[0]
    kinds = {"is_diagram": True, "is_total": True, "is_plain": True}
    space = space_of(layout.tests, problem.objective, gaps if gaps.any() else gaps[:0], **kinds)
    diagram = Diagram(
        axis_of,
        bit_rows(axis_of == np.arange(len(holding))[:, None]),
        np.zeros((1 << 10, 4), np.int32),
        np.empty((len(cuts) + 2, 4), np.int32),
        np.zeros(len(holding), np.int32),
        np.zeros((1 if whole_output else ensemble.scores.shape[1], len(holding)), np.int32),
    )
    while (plain := present(store.memo, space, diagram, root)) == FULL:
        if not store.grow():
            raise MemoryError
    _face_the_most_corners(store.memo, diagram, plain, run)
    return Searcher(store, space, diagram, NO_COVER, root, cuts, labelled, len(cuts) + 1, run)


def _face_the_most_corners(memo: Memo, diagram: Diagram, root: int, run: Run) -> None:
    """Any facing gives a true bound. Turn one axis at a time, or all, while that raises it."""
    most, improved = corner_bound(memo, diagram, root), True
    while improved:
        improved = False
        for facing in diagram.facing:
            for axes in (slice(None), *range(len(facing))):
                run.poll()
                facing[axes] ^= 1
                if (bound := corner_bound(memo, diagram, root)) > most:
                    most, improved = bound, True
                else:
                    facing[axes] ^= 1


def _cache(words: int, room: int) -> NDArray[np.uint64]:
    slots = max(room // (8 * (words + 2)), 1)
    return np.zeros((1 << slots.bit_length() - 1, words + 2), np.uint64)
