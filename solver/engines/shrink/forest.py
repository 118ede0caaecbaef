"""A searcher on a forest's decision diagram."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from exactree.model.forest import Forest
from exactree.model.nodes import Leaf
from exactree.problem.plan import Cut, Groups, Plan, Threshold
from exactree.problem.regions import Region, all_atoms
from exactree.problem.shrink import ShrinkProblem
from exactree.solver.engines.shrink.bits import bit_rows, words_for
from exactree.solver.engines.shrink.searcher import Searcher, space_of
from exactree.solver.engines.shrink.table import Table
from exactree.solver.kernels.shrink import ensemble as kernels
from exactree.solver.kernels.shrink.corners import corner_bound
from exactree.solver.kernels.shrink.diagram import Diagram
from exactree.solver.kernels.shrink.faces import NO_COVER
from exactree.solver.kernels.shrink.memo import FIRST, FULL, KEY, Memo
from exactree.solver.run import Run

_FIRST_SEEN_BYTES = 1 << 20


def forest_searcher(forest: Forest, problem: ShrinkProblem, run: Run, allowance: int) -> Searcher:
    """The diagram takes the atoms of every axis in order, and knows nothing of constraints.

    So its trees compute the forest, but its bounds are the problem's only if `is_faithful`.
    """
    grid = problem.grid
    leaves, importance = _leaves(forest, problem, run)
    order = [at for at, _ in importance.most_common() if grid[at].atoms > 1]
    cuts: list[Cut] = [
        Threshold(at, rank) if grid[at].ordered else Groups(at, (tuple(range(rank + 1)),))
        for at in order
        for rank in range(grid[at].atoms - 1)
    ]
    axis_of = np.repeat(np.arange(len(order)), [grid[at].atoms - 1 for at in order]).astype(
        np.int32
    )
    if len(leaves) * (len(cuts) + len(order)) > 2 * allowance:
        raise MemoryError
    holding = [_holding([leaf[2] for leaf in leaves], at, problem, run) for at in order]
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
    table = Table(1, words_for(len(cuts)), allowance * 3 // 4)
    totals = Table(ensemble.scores.shape[1], 0, allowance // 8)
    while (root := kernels.build(table.memo, axis_of, ensemble, totals.memo, run.signals)) < 0:
        run.poll()
        short = totals if totals.is_full else table
        if root == FULL and not short.grow():
            raise MemoryError
        if (room := min(16 * table.memo.words.nbytes, allowance // 8)) > 2 * ensemble.seen.nbytes:
            ensemble = ensemble._replace(seen=_cache(words, room))

    def output(number: int) -> Leaf:
        if not whole_output:
            return Leaf((forest.labels or ())[number])
        return forest.output(totals.memo.words[number, KEY:].view(np.float64))

    def labelled(searcher: Searcher, steps: list[int]) -> Plan:
        cells = searcher.table.memo.cells
        numbers = {
            s: problem.number(output(cells[~s, FIRST])) for s in dict.fromkeys(steps) if s < 0
        }
        return [numbers[step] if step < 0 else cuts[step] for step in steps]

    planes = np.arange(len(cuts), dtype=np.int32)
    ones = np.ones_like(planes)
    tests = np.stack([0 * ones, 2 * ones, ones, planes, ones, axis_of], axis=1)
    space = space_of(tests, problem.objective, is_diagram=True, is_total=True, is_plain=True)
    diagram = Diagram(
        axis_of,
        bit_rows(axis_of == np.arange(len(order))[:, None]),
        np.zeros((1 << 10, 4), np.int32),
        np.empty((len(cuts) + 2, 4), np.int32),
        np.zeros(len(order), np.int32),
        np.zeros((1 if whole_output else ensemble.scores.shape[1], len(order)), np.int32),
    )
    _face_the_most_corners(table.memo, diagram, root, run)
    return Searcher(table, space, diagram, NO_COVER, root, cuts, labelled, len(cuts) + 1, run)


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


def is_faithful(problem: ShrinkProblem) -> bool:
    plain = all(axis.ordered and not axis.feature.missing for axis in problem.grid)
    return plain and not problem.model.domain.constraints


def _leaves(
    forest: Forest, problem: ShrinkProblem, run: Run
) -> tuple[list[tuple[int, int, Region]], Counter[int]]:
    """Each reachable leaf as (tree, node, region), and how near the roots each axis is tested."""
    leaves = []
    importance: Counter[int] = Counter()
    for number, tree in enumerate(forest.trees):
        stack: list[tuple[int, Region, int]] = [(0, {}, 1 << 20)]
        while stack:
            run.poll()
            at, region, share = stack.pop()
            node = tree.nodes[at]
            if isinstance(node, Leaf):
                leaves.append((number, at, region))
                continue
            axis = problem.atomiser.axis_of[node.feature]
            importance[axis] += share + 1
            for atoms, child in problem.atomiser.branches(node):
                if side := atoms & region.get(axis, -1):
                    stack.append((child, {**region, axis: side}, share // 2))
    return leaves, importance


def _holding(
    regions: list[Region], at: int, problem: ShrinkProblem, run: Run
) -> NDArray[np.uint64]:
    """[atom, word]: the regions that hold each atom of an axis."""
    axis = problem.grid[at]
    whole, length = all_atoms(axis), axis.atoms // 8 + 1
    columns = []
    for first in range(0, len(regions), 4096):
        run.poll()
        some = regions[first : first + 4096]
        packed = b"".join(region.get(at, whole).to_bytes(length, "little") for region in some)
        masks = np.frombuffer(packed, np.uint8).reshape(len(some), length)
        columns.append(bit_rows(np.unpackbits(masks, 1, axis.atoms, bitorder="little").T > 0))
    return np.concatenate(columns, axis=1)


def _cache(words: int, room: int) -> NDArray[np.uint64]:
    slots = max(room // (8 * (words + 2)), 1)
    return np.zeros((1 << slots.bit_length() - 1, words + 2), np.uint64)
