"""A region of points in which none may be wanted, in the whole numbers that the rules work with."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.forests.cells import Axis, Box, Cells
from exactree.check.certificates.forests.totals import Goal, Totals
from exactree.check.certificates.forests.ways import Question, open_ways
from exactree.check.certificates.trees.tests import mask_of
from exactree.model.domain import Columns
from exactree.polling import poll, polled

Indices = NDArray[np.int64]
_WEIGHT_BITS = 44  # of a goal's total


class WholeGoal(NamedTuple):
    """A goal as arrays, which every point that reaches the goal also reaches."""

    need: int
    leaves: Indices  # [term]: how many it has
    weights: Indices  # [leaf]
    conditions: Indices  # [leaf]: how many it has
    run_counts: Indices  # [condition]
    runs: Indices  # [run, first or last atom]


class Atoms:
    """The atoms of all the axes, numbered in one row."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.axes = cells, list(cells.within)
        sizes = [len(cells.codes[name]) for name, _ in self.axes]
        self.starts = np.cumsum([0, *sizes], dtype=np.int64)
        self._start_of = dict(zip(self.axes, self.starts.tolist(), strict=False))

    def within(self) -> NDArray[np.bool_]:
        """Say of each atom whether the cells have it."""
        flags = np.zeros(self.starts[-1], np.bool_)
        for condition in self.cells.within.items():
            for first, last in self._runs(*condition):
                flags[first : last + 1] = True
        return flags

    def box_of(self, flags: NDArray[np.bool_]) -> Box:
        parts = np.split(flags, self.starts[1:-1])
        return {axis: mask_of(part) for axis, part in zip(self.axes, parts, strict=False)}

    def whole(self, goal: Goal) -> WholeGoal:
        """Round a goal's values up to whole weights, of which each term's least is 0."""
        ratios = [[v.as_integer_ratio() for v in own] for _, own in polled(goal.terms, 16)]
        reach = math.fsum(max((abs(p / q) for p, q in own), default=0) for own in ratios)
        power = _WEIGHT_BITS - math.frexp(reach)[1]
        above, below = 2 ** max(power, 0), 2 ** max(-power, 0)
        bar = Fraction(goal.need) * above / below
        need, weights = math.floor(bar) + 1 if goal.is_strict else math.ceil(bar), list[int]()
        for values in polled(ratios, 16):
            own = [-(-p * above // (q * below)) for p, q in values]
            least = min(own, default=0)
            weights += [weight - least for weight in own]
            need -= least
        step = math.gcd(*weights) or 1
        boxes = [box for own, _ in goal.terms for box in own]
        return WholeGoal(
            max(0, min(-(-need // step), 2 ** (_WEIGHT_BITS + 2))),
            np.array([len(own) for own, _ in goal.terms], np.int64),
            np.array(weights, np.int64) // step,
            np.fromiter(map(len, boxes), np.int64, len(boxes)),
            *self._conditions(list(chain.from_iterable(map(dict.items, boxes)))),
        )

    def _conditions(self, every: list[tuple[Axis, int]]) -> tuple[Indices, Indices]:
        """Give how many runs each condition has, and all those runs. Few conditions differ."""
        poll()
        numbers = dict(zip(dict.fromkeys(every), count()))
        runs = [list(self._runs(*condition)) for condition in polled(numbers)]
        sizes = np.array(list(map(len, runs)), np.int64)
        kinds = np.fromiter(map(numbers.__getitem__, every), np.intp, len(every))
        counts, firsts = sizes[kinds], (np.cumsum(sizes) - sizes)[kinds]
        places = np.arange(counts.sum()) + np.repeat(firsts - np.cumsum(counts) + counts, counts)
        return counts, np.array(list(chain.from_iterable(runs)), np.int64).reshape(-1, 2)[places]

    def _runs(self, axis: Axis, atoms: int) -> Iterator[tuple[int, int]]:
        start = self._start_of[axis] - 1
        while atoms:
            run = atoms & ~(atoms + (atoms & -atoms))
            yield start + (run & -run).bit_length(), start + run.bit_length()
            atoms ^= run


class Region(NamedTuple):
    """The points of `box` that cost less than the budget. Each wanted one reaches all the goals.

    Goals leave room for rounding, so `is_wanted` has the last word, by the model's own arithmetic.
    """

    atoms: Atoms
    box: NDArray[np.bool_]
    goals: Sequence[WholeGoal]
    sides: Sequence[Totals]
    is_wanted: Callable[[Columns, Columns], bool]
    costs: Indices | None = None  # [atom]
    budget: int = 1

    def is_cleared_by_the_model(self, flags: NDArray[np.bool_]) -> bool:
        """Say whether every tree has one leaf for all of a box, and its points are not wanted.

        The first point is taken lowest and the second highest, so they are in order if any are.
        """
        cells, box = self.atoms.cells, self.atoms.box_of(flags)
        for side in self.sides:
            for tree, size in zip(side.trees, side.sizes, strict=True):
                if size.any() and len(list(islice(cells.leaves(tree, side.point, box), 2))) > 1:
                    return False
        point: Mapping[Axis, Any] = {
            axis: (atoms if axis[1] else atoms & -atoms).bit_length() - 1
            for axis, atoms in box.items()
        }
        return not self.is_wanted(cells.columns(point, 0), cells.columns(point, 1))


def regions_of(question: Question) -> Iterator[Region]:
    """Give a region for each way to fail that the greatest values alone do not rule out."""
    if not (ways := open_ways(question)):
        return
    atoms = Atoms(question.cells)
    premises = list(map(atoms.whole, question.premises))
    for goals in ways:
        # A way with no goal is settled leaf by leaf, so the cases must know the trees.
        goals = goals or [side.at_least({}, 0, False) for side in question.sides]
        wholes = [*premises, *map(atoms.whole, goals)]
        yield Region(atoms, atoms.within(), wholes, question.sides, question.is_broken_at)
