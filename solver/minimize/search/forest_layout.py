"""A forest's leaves, axes and tests, in the order of its decision diagram."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from exactree.model.forest import Forest
from exactree.model.nodes import Leaf
from exactree.problem.boxes import Box, all_atoms
from exactree.problem.grid import Axis
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.plan import Cut, Groups, Threshold
from exactree.solver.kernels.minimize.faces import NO_PLANE
from exactree.solver.kernels.minimize.space import COLUMNS
from exactree.solver.minimize.search.bits import bit_rows
from exactree.solver.runtime.run import Run

_ROOT_IMPORTANCE = 1 << 20


class ForestLayout:
    """`leaves` are (tree, node, region), and `holding` has [atom, word] for each axis in turn.

    `tests` are the rows of `Space.tests`, and `cuts` what each stands for. The diagram takes
    categories in their order and knows nothing of constraints. So its trees compute the forest,
    but its bounds are the problem's only if `is_faithful`.
    """

    def __init__(self, forest: Forest, problem: MinimizeProblem, run: Run, allowance: int) -> None:
        grid = problem.grid
        self.leaves: list[tuple[int, int, Box]] = []
        importance: Counter[int] = Counter()  # how near the roots each axis is tested
        for number, tree in enumerate(forest.trees):
            for at, region, depth in problem.atomiser.visit(tree, run.poll):
                if isinstance(node := tree.nodes[at], Leaf):
                    self.leaves.append((number, at, region))
                else:
                    axis = problem.atomiser.axis_of[node.feature]
                    importance[axis] += (_ROOT_IMPORTANCE >> depth) + 1
        if len(self.leaves) * sum(grid[at].atoms for at in importance) > 2 * allowance:
            raise MemoryError
        self.holding: list[NDArray[np.uint64]] = []
        self.cuts: list[Cut] = []
        self._rows: list[tuple[int, ...]] = []
        self._missing_low: list[tuple[Cut, tuple[int, ...]]] = []
        regions = [region for _, _, region in self.leaves]
        for at, _ in importance.most_common():
            self._add_axis(at, grid[at], _holding(regions, at, problem, run))
        self.axis_of = np.repeat(
            np.arange(len(self.holding), dtype=np.int32), [len(rows) - 1 for rows in self.holding]
        )
        self.cuts += [cut for cut, _ in self._missing_low]
        rows = self._rows + [row for _, row in self._missing_low]
        self.tests = np.array(rows, np.int32).reshape(-1, COLUMNS)

    def _add_axis(self, at: int, axis: Axis, holding: NDArray[np.uint64]) -> None:
        """Where missing reaches the same leaves as some value, a tree can send it wherever that
        value goes, at no cost. It then needs no atom."""
        first, gap, twin = len(self.cuts), NO_PLANE, axis.atoms
        if axis.ordered and axis.feature.missing:
            if len(alike := np.flatnonzero((holding[:-1] == holding[-1]).all(axis=1))):
                holding, twin = holding[:-1], int(alike[-1])
            else:
                gap = first + axis.size - 1
        if len(holding) == 1:
            return
        self.holding.append(holding)
        for rank in range(len(holding) - 1):
            plane = first + rank
            if not axis.ordered:
                self.cuts.append(Groups(at, (tuple(range(rank + 1)),)))
            elif plane == gap:
                self.cuts.append(Threshold(at, -1, True))
            else:
                self.cuts.append(Threshold(at, rank, rank >= twin))
            self._rows.append(_row(plane, chain=gap if plane == gap else first, gap=gap))
            if gap not in (NO_PLANE, plane):
                self._missing_low.append((Threshold(at, rank, True), _row(plane, ~first, gap)))


def is_faithful(problem: MinimizeProblem) -> bool:
    return all(axis.ordered for axis in problem.grid) and not problem.model.domain.constraints


def _row(plane: int, chain: int, gap: int) -> tuple[int, ...]:
    side, arity, cost, alone = 0, 2, 1, True
    return side, arity, cost, plane, alone, chain, gap


def _holding(regions: list[Box], at: int, problem: MinimizeProblem, run: Run) -> NDArray[np.uint64]:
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
