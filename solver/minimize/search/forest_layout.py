"""A forest's leaves, axes and tests, in the order of its decision diagram."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.forest import Forest
from exactree.model.nodes import Leaf
from exactree.polling import polled
from exactree.problem.boxes import Box, all_atoms, atoms_in
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.plan import Cut, Groups, Threshold
from exactree.solver.kernels.minimize.faces import NO_PLANE
from exactree.solver.minimize.search.bits import words_for
from exactree.solver.minimize.search.box_tests import MOST_SUBSET_VALUES
from exactree.solver.runtime.run import Run

_ROOT_IMPORTANCE = 1 << 20

Test = tuple[Cut, tuple[int, ...]]  # with its row of `Space.tests`


class Line(NamedTuple):
    """An axis of the diagram. `holding` has, for each of its atoms, the bit set of its leaves."""

    at: int  # in the grid
    holding: list[int]
    classes: list[tuple[int, ...]]  # of categories: the grid's atoms for each of the line's
    twin: int | None = None  # of an ordered axis: the atom that missing goes with, if any

    @property
    def is_unordered(self) -> bool:
        return 2 < len(self.classes) <= MOST_SUBSET_VALUES

    def merged(self, kinds: Iterable[Hashable]) -> "Line":
        """Merge the classes of each kind into one atom, which reaches the first one's leaves."""
        places: dict[Hashable, list[int]] = {}
        for place, kind in enumerate(kinds):
            places.setdefault(kind, []).append(place)
        classes = [sorted(a for p in alike for a in self.classes[p]) for alike in places.values()]
        holding = [self.holding[alike[0]] for alike in places.values()]
        return Line(self.at, holding, list(map(tuple, classes)))


class ForestLayout:
    """A forest's leaves and axes, as the kernels of the diagram take them.

    `leaves` are (tree, node).

    The diagram parts categories by subsets, and knows nothing of constraints. If an axis has too
    many classes, it takes these in their order.
    """

    def __init__(self, forest: Forest, problem: MinimizeProblem, run: Run, allowance: int) -> None:
        self._problem, grid = problem, problem.grid
        self.leaves: list[tuple[int, int]] = []
        regions: list[Box] = []
        importance: Counter[int] = Counter()  # how near the roots each axis is tested
        for number, tree in enumerate(forest.trees):
            for at, region, depth in problem.atomiser.visit(tree, run.poll):
                if isinstance(node := tree.nodes[at], Leaf):
                    self.leaves.append((number, at))
                    regions.append(region)
                else:
                    axis = problem.atomiser.axis_of[node.feature]
                    importance[axis] += (_ROOT_IMPORTANCE >> depth) + 1
        if len(self.leaves) * sum(grid[at].atoms for at in importance) > 2 * allowance:
            raise MemoryError
        # For each axis, the leaves with each set of its atoms.
        by_atoms: dict[int, dict[int, int]] = {at: {} for at, _ in importance.most_common()}
        for leaf, region in enumerate(polled(regions, 256)):
            for at, atoms in region.items():
                by_atoms[at][atoms] = by_atoms[at].get(atoms, 0) | 1 << leaf
        lines = (self._line(at, leaves) for at, leaves in by_atoms.items())
        self.lines = [line for line in lines if len(line.holding) > 1]

    @property
    def holding(self) -> NDArray[np.uint64]:
        """[atom, word], line by line."""
        words = words_for(len(self.leaves))
        rows = (held.to_bytes(8 * words, "little") for line in self.lines for held in line.holding)
        return np.frombuffer(bytearray().join(rows), np.uint64).reshape(-1, words)

    @property
    def bounds_the_problem(self) -> bool:
        """Whether the diagram has every test of the family, on the problem's own domain."""
        problem, classes = self._problem, [len(line.classes) for line in self.lines]
        if problem.model.domain.constraints or max(classes, default=0) > MOST_SUBSET_VALUES:
            return False
        return problem.splits != "multiway" or all(axis.ordered for axis in problem.grid)

    @property
    def is_in_family(self) -> bool:
        """Whether it has no other tests."""
        return self._problem.splits == "subset" or not self.has_categories

    @property
    def has_categories(self) -> bool:
        return any(len(line.classes) > 1 for line in self.lines)

    def tests(self) -> list[Test]:
        """Give the table of tests.

        Each plane's test has the plane's number, and the others come after.
        """
        of_planes: list[Test] = []
        others: list[Test] = []
        for line in self.lines:
            first = len(of_planes)
            chains = count(~len(others), -1)
            tests = list(
                _subsets(line, first, chains)
                if line.classes
                else self._thresholds(line, first, next(chains))
            )
            of_planes += tests[: len(line.holding) - 1]
            others += tests[len(line.holding) - 1 :]
        return of_planes + others

    def _line(self, at: int, by_atoms: dict[int, int]) -> Line:
        """Lay out one axis.

        Where missing reaches the same leaves as some value, a tree can send it wherever that value
        goes, at no cost. It then needs no atom. Nor does a category that is like another.
        """
        axis, every = self._problem.grid[at], (1 << len(self.leaves)) - 1
        changes = [0] * axis.atoms  # the leaves that hold an atom or the one before it, not both
        whole = all_atoms(axis)
        for atoms, leaves in polled(by_atoms.items(), 64):
            lacking = whole ^ atoms
            for atom in atoms_in((lacking ^ lacking << 1) & whole):
                changes[atom] ^= leaves
        holding = [every := every ^ change for change in changes]
        if not axis.ordered:
            return Line(at, holding, [(atom,) for atom in range(axis.atoms)]).merged(holding)
        if axis.feature.missing and holding[-1] in holding[:-1]:
            return Line(at, holding[:-1], [], axis.size - 1 - holding[-2::-1].index(holding[-1]))
        return Line(at, holding, [])

    def _thresholds(self, line: Line, first: int, chain: int) -> Iterator[Test]:
        axis, planes = self._problem.grid[line.at], len(line.holding) - 1
        gap = first + planes - 1 if axis.feature.missing and line.twin is None else NO_PLANE
        for rank in range(planes):
            if first + rank == gap:
                yield Threshold(line.at, -1, True), _row(gap, gap, gap)
            else:
                missing_low = line.twin is not None and rank >= line.twin
                yield Threshold(line.at, rank, missing_low), _row(first + rank, first, gap)
        for rank in range(0 if gap == NO_PLANE else planes - 1):
            yield Threshold(line.at, rank, True), _row(first + rank, chain, gap)


def _subsets(line: Line, first: int, chains: Iterator[int]) -> Iterator[Test]:
    """List the tests on subsets of an axis's classes.

    The last class always goes high. Only a prefix has neighbours in a chain.
    """
    planes = len(line.classes) - 1

    def cut(members: int) -> Groups:
        atoms = (atom for place in atoms_in(members) for atom in line.classes[place])
        return Groups(line.at, (tuple(sorted(atoms)),))

    for rank in range(planes):
        prefix = (2 << rank) - 1
        row = _row(first, first, NO_PLANE, prefix) if line.is_unordered else None
        yield cut(prefix), row or _row(first + rank, first, NO_PLANE)
    for members in range(1 << planes if line.is_unordered else 0):
        if members & members + 1:
            yield cut(members), _row(first, next(chains), NO_PLANE, members)


def _row(plane: int, chain: int, gap: int, members: int = 0) -> tuple[int, ...]:
    side, arity, cost, alone = 0, 2, 1, True
    return side, arity, cost, plane, alone, chain, gap, members
