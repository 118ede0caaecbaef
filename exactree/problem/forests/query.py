"""What every question about forests comes down to: is there a point that reaches some goals?

The goals are in integers, and rounded so that every true answer reaches them. A point that
reaches them may still be *spurious*. The model's own arithmetic decides that, and the engine then
goes on without the point's cell.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.problem.boxes import Box
from exactree.problem.grid import Axis, Grid

Atoms = list[int]  # a point: one atom of each axis
# A tree's nodes: the axis and, for each child, the atoms that go there. None is a leaf.
Steps = list[tuple[int, tuple[tuple[int, int], ...]] | None]

_WEIGHT_BITS = 40


class Term(NamedTuple):
    """Disjoint boxes, each convex on ordered axes. The point must lie in one, and gets its weight.

    Weights are not negative. Only a term that is alone in its goal may leave points out.
    """

    boxes: Sequence[Box]
    weights: NDArray[np.int64]


class Goal(NamedTuple):
    """The terms' weights add up to at least `need`."""

    terms: Sequence[Term]
    need: int

    @classmethod
    def inside(cls, boxes: Sequence[Box]) -> "Goal":
        return cls([Term(boxes, np.zeros(len(boxes), np.int64))], 0)

    @classmethod
    def of(
        cls,
        terms: Sequence[tuple[Sequence[Box], NDArray[np.float64]]],
        least: float,
        slack: float = 0.0,
        strict: bool = False,
    ) -> "Goal":
        """Reached wherever the exact sum of the values is at least, or above, `least` - `slack`.

        The values are scaled by a power of two and rounded up. Each term must cover every point.
        """
        sizes = [len(boxes) for boxes, _ in terms]
        if not all(sizes):
            return cls([], 1)
        starts = np.cumsum([0, *sizes])
        values = np.concatenate([np.zeros(0), *(values for _, values in terms)])
        reach = np.maximum.reduceat(np.abs(values), starts[:-1]).sum()
        shift = _WEIGHT_BITS - math.frexp(reach)[1]
        weights = np.ceil(np.ldexp(values, shift)).astype(np.int64)
        weights[(values > 0) & (weights == 0)] = 1  # it was too small to be scaled down
        lowest = np.minimum.reduceat(weights, starts[:-1])
        weights -= np.repeat(lowest, sizes)
        bar = (Fraction(least) - Fraction(slack)) * Fraction(2) ** shift
        need = (math.floor(bar) + 1 if strict else math.ceil(bar)) - int(lowest.sum())
        unit = int(np.gcd.reduce(weights)) or 1
        weights //= unit
        highest = np.maximum.reduceat(weights, starts[:-1])
        kept = [
            Term(terms[at][0], weights[starts[at] : starts[at + 1]])
            for at in np.flatnonzero(highest).tolist()
        ]
        need = -(-need // unit)
        return cls([], 0) if need <= 0 else cls([], 1) if need > highest.sum() else cls(kept, need)

    @property
    def is_out_of_reach(self) -> bool:
        """Whether that shows with no search."""
        return not all(term.boxes for term in self.terms) if self.terms else self.need > 0


@dataclass(frozen=True, eq=False)
class Query:
    """`within` has the atoms allowed on each axis. The models' outputs depend only on the leaves
    that a point reaches in `trees`."""

    grid: Grid
    within: Sequence[int]
    goals: Sequence[Goal]
    trees: Sequence[Steps]

    @property
    def is_out_of_reach(self) -> bool:
        return not all(self.within) or any(goal.is_out_of_reach for goal in self.goals)

    def cell_of(self, point: Atoms) -> Box:
        return cell_of(point, self.trees)


class Hunt(NamedTuple):
    """For an engine: a point of the query in a part of its box or, with `costs`, the cheapest.

    `costs` has each atom's, and they never fall along a run on the way out from `anchor`. Without
    them, a point near `anchor` is merely preferred.
    """

    query: Query
    within: Sequence[int]
    anchor: Atoms
    costs: Sequence[NDArray[np.int64]] | None = None

    def cost_of(self, point: Atoms) -> int:
        return sum(int(costs[atom]) for costs, atom in zip(self.costs or (), point, strict=False))


def cell_of(point: Atoms, trees: Iterable[Steps]) -> Box:
    """The points that reach the same leaves as this one."""
    cell: Box = {}
    for steps in trees:
        at = 0
        while (step := steps[at]) is not None:
            axis, branches = step
            atoms, at = next(branch for branch in branches if branch[0] >> point[axis] & 1)
            cell[axis] = cell.get(axis, atoms) & atoms
    return cell


def run_length(axis: Axis) -> int:
    """How many of its atoms are in order. The others, missing or categories, are *loose*."""
    return axis.size if axis.ordered else 0
