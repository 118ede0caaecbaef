"""The tests worth trying on some boxes."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from exactree.problem.grid import Axis
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.minimize.targets import Boxes
from exactree.problem.plan import Cut, Groups, Threshold, one_child_per_atom
from exactree.solver.kernels.minimize.faces import NO_PLANE
from exactree.solver.minimize.search.bits import bit_rows, words_for

# With more values than this to tell apart, only some subsets are tried, and nothing is proven.
MOST_SUBSET_VALUES = 14


class BoxTests:
    """`rows` are those of `Space.tests`, and `cuts` what each stands for."""

    def __init__(self, boxes: Boxes, problem: MinimizeProblem, allowance: int) -> None:
        self._boxes = boxes
        self._problem = problem
        self._most_sides = allowance // (8 * words_for(len(boxes.labels)))
        self._side_count = 0
        self.cuts: list[Cut] = []
        self.rows: list[tuple[int, ...]] = []
        self.sides: list[NDArray[np.uint64]] = []
        self.planes = 0
        self.plane_above = np.full_like(boxes.low, NO_PLANE)
        self.plane_below = np.full_like(boxes.low, NO_PLANE)
        self.are_all = True

    def add_ordered(self, at: int, axis: Axis) -> None:
        """Only at a box's upper end: sliding a threshold down to one takes boxes from its low
        side and adds none to its high side."""
        low, high = self._boxes.low[:, at], self._boxes.high[:, at]
        is_missing, may_be_missing = low == axis.size, high == axis.size
        ranks = np.unique(high[high < low[~is_missing].max(initial=0)])
        has_missing = bool(is_missing.any())
        planes = self.planes + np.arange(len(ranks))
        self.planes += len(ranks)
        above, below = np.searchsorted(ranks, high), np.searchsorted(ranks, low) - 1
        self.plane_above[:, at] = np.append(planes, NO_PLANE)[above]
        self.plane_below[:, at] = np.append(planes, NO_PLANE)[np.where(is_missing, -1, below)]
        for missing_low in (False, True)[: 1 + has_missing]:
            chain = len(self.rows)
            if missing_low:
                sides = np.array([may_be_missing, ~is_missing])
                self._add([Threshold(at, -1, True)], sides, [NO_PLANE], False, chain)
            for first in range(0, len(ranks), 256):
                some = ranks[first : first + 256, None]
                if missing_low:
                    sides = np.stack(
                        [(low <= some) | may_be_missing, (high > some) & ~is_missing], 1
                    )
                else:
                    sides = np.stack([low <= some, high > some], 1)
                cuts = [Threshold(at, rank, missing_low) for rank in some[:, 0].tolist()]
                self._add(cuts, sides, planes[first : first + 256].tolist(), not has_missing, chain)

    def add_categorical(self, at: int, axis: Axis) -> None:
        """All the tests that part values share one plane."""
        low, high = self._boxes.low[:, at], self._boxes.high[:, at]
        is_missing = low == axis.size
        values = np.unique(low[(low == high) & ~is_missing]).tolist()
        cuts: list[Groups] = []
        if len(values) > 1:
            cuts = list(self._value_cuts(at, axis, values, bool(is_missing.any())))
            self.plane_above[~is_missing, at] = self.plane_below[~is_missing, at] = self.planes
            self.planes += 1
        planes = [self.planes - 1] * len(cuts)
        if is_missing.any():
            cuts.append(Groups(at, ((axis.size,),)))
            planes.append(NO_PLANE)
        atoms = np.arange(axis.atoms, dtype=np.int32)
        for cut, plane in zip(cuts, planes, strict=True):
            goes = cut.children_of(axis, atoms) == np.arange(cut.arity)[:, None]
            before = np.pad(goes.cumsum(axis=1), ((0, 0), (1, 0)))
            alone = len(cuts) == 1 and cut.arity == 2 and plane != NO_PLANE
            self._add([cut], before[:, high + 1] > before[:, low], [plane], alone, len(self.rows))

    def _value_cuts(
        self, at: int, axis: Axis, values: list[int], has_missing: bool
    ) -> Iterator[Groups]:
        """A value that no box singles out can go with any other, so it is left with the rest."""
        if self._problem.splits == "multiway":
            yield one_child_per_atom(at, axis)
            return
        groups: list[tuple[int, ...]] = [
            (value,) for value in values[: 1 if len(values) == 2 else None]
        ]
        if self._problem.splits == "subset" and len(values) > MOST_SUBSET_VALUES:
            self.are_all = False
        elif self._problem.splits == "subset":
            groups = [g for n in range(1, len(values)) for g in combinations(values[:-1], n)]
        for chosen in groups:
            group = tuple(sorted(a for v in chosen for a in self._boxes.alike.get((at, v), (v,))))
            yield Groups(at, (group,))
            if has_missing:
                yield Groups(at, ((*group, axis.size),))

    def _add(
        self,
        cuts: Sequence[Cut],
        sides: NDArray[np.bool_],
        planes: list[int],
        alone: bool,
        chain: int,
    ) -> None:
        for cut, plane in zip(cuts, planes, strict=True):
            cost = cut.arity - 1 if self._problem.objective == "leaves" else 1
            self.rows.append((self._side_count, cut.arity, cost, plane, alone, chain, NO_PLANE, 0))
            self._side_count += cut.arity
        if self._side_count > self._most_sides:
            raise MemoryError
        self.cuts += cuts
        self.sides.append(bit_rows(sides.reshape(-1, len(self._boxes.labels))))
