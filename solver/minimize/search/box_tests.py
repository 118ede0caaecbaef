"""The tests worth trying on some boxes."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from exactree.problem.grid import Axis
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.minimize.targets import Boxes
from exactree.problem.options import Poll
from exactree.problem.plan import Cut, Groups, Threshold, one_child_per_atom
from exactree.solver.kernels.minimize.faces import NO_PLANE
from exactree.solver.minimize.search.bits import bit_rows, words_for

# With more values than this to tell apart, only some subsets are tried, and nothing is proven.
MOST_SUBSET_VALUES = 14
_BATCH = 128  # tests


class BoxTests:
    """The tests that are worth trying on some boxes.

    `rows` are those of `Space.tests`, and `cuts` what each stands for.
    """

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

    def add_ordered(self, axes: list[int], poll: Poll) -> None:
        """Add the thresholds of these ordered axes.

        Only at a box's upper end: sliding a threshold down to one takes boxes from its low side and
        adds none to its high side. Many axes go at once, since each call costs.
        """
        low, high = self._boxes.low.T[axes], self._boxes.high.T[axes]
        sizes = np.array([[self._problem.grid[at].size] for at in axes])
        is_missing, may_be_missing = low == sizes, high == sizes
        # Each axis has its own range of keys, so that one sorted list holds all the planes.
        offsets = np.arange(len(axes) + 1)[:, None] * (int(sizes.max()) + 1)
        last_low = np.where(is_missing, 0, low).max(axis=1, keepdims=True)
        keys = np.unique((offsets[:-1] + high)[high < last_low])
        firsts = keys.searchsorted(offsets)
        above, below = keys.searchsorted(offsets[:-1] + high), keys.searchsorted(offsets[:-1] + low)
        has_below = (below > firsts[:-1]) & ~is_missing
        self.plane_above.T[axes] = np.where(above < firsts[1:], self.planes + above, NO_PLANE)
        self.plane_below.T[axes] = np.where(has_below, self.planes + below - 1, NO_PLANE)
        tests: list[tuple[int, int, bool]] = []  # an axis's place in `axes`, a rank, missing_low
        for place, has_missing in enumerate(is_missing.any(axis=1).tolist()):
            ranks = (keys[firsts[place, 0] : firsts[place + 1, 0]] - offsets[place, 0]).tolist()
            planes = list(range(self.planes, self.planes + len(ranks)))
            self.planes += len(ranks)
            for missing_low in (False, True)[: 1 + has_missing]:
                if missing_low:
                    ranks, planes = [-1, *ranks], [NO_PLANE, *planes]
                cuts = [Threshold(axes[place], rank, missing_low) for rank in ranks]
                self._add(cuts, planes, not has_missing, len(self.rows))
                tests += [(place, rank, missing_low) for rank in ranks]
        for first in range(0, len(tests), _BATCH):
            poll()
            places, some, goes_low = np.array(tests[first : first + _BATCH]).T
            some, goes_low = some[:, None], goes_low[:, None] > 0
            sides = np.empty((len(places), 2, low.shape[1]), np.bool_)
            sides[:, 0] = (low[places] <= some) | (may_be_missing[places] & goes_low)
            sides[:, 1] = (high[places] > some) & ~(is_missing[places] & goes_low)
            self.sides.append(bit_rows(sides.reshape(2 * len(places), -1)))

    def add_categorical(self, at: int, axis: Axis) -> None:
        """Add the tests of a categorical axis. All the tests that part values share one plane."""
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
            self._add([cut], [plane], alone, len(self.rows))
            self.sides.append(bit_rows(before[:, high + 1] > before[:, low]))

    def _value_cuts(
        self, at: int, axis: Axis, values: list[int], has_missing: bool
    ) -> Iterator[Groups]:
        """Give the tests that ask for one value.

        A value that no box singles out can go with any other, so it is left with the rest.
        """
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

    def _add(self, cuts: Sequence[Cut], planes: list[int], alone: bool, chain: int) -> None:
        for cut, plane in zip(cuts, planes, strict=True):
            cost = cut.arity - 1 if self._problem.objective == "leaves" else 1
            self.rows.append((self._side_count, cut.arity, cost, plane, alone, chain, NO_PLANE, 0))
            self._side_count += cut.arity
        if self._side_count > self._most_sides:
            raise MemoryError
        self.cuts += cuts
