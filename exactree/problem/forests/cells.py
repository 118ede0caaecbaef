"""The grid that some models cut, their trees on it, and the way between atoms and values."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from exactree.model.domain import Columns, Condition, Domain
from exactree.model.forest import Model, trees_of
from exactree.model.nodes import Leaf, Multiway, Split, Test
from exactree.model.tree import Tree
from exactree.problem.atomise import Atomiser
from exactree.problem.boxes import Box, all_atoms
from exactree.problem.forests.query import Atoms, Goal, Steps
from exactree.problem.options import Poll


class Cells:
    """An axis for each feature of `domain`, which may be narrower than the models' own.

    `categories` has, for some features, the only codes that can occur.
    """

    def __init__(
        self,
        models: Sequence[Model],
        domain: Domain,
        poll: Poll,
        also: Collection[Test] = (),
        categories: Mapping[str, Collection[int]] = {},
    ) -> None:
        self.domain, self.poll = domain, poll
        tests = {Test(name, is_missing=True) for name in domain.by_name}.union(also)
        for tree in (tree for model in models for tree in trees_of(model)):
            poll()
            tests.update(node.test for node in tree.nodes if type(node) is Split)
        self._atomiser = Atomiser(Tree(domain, (Leaf(0),)), tests)
        self._sides: dict[Test, tuple[int, int, int]] = {}
        self.grid, self.axis_of = self._atomiser.grid, self._atomiser.axis_of
        self.within = [all_atoms(axis) for axis in self.grid]
        for name, codes in categories.items():
            axis = self.grid[at := self.axis_of[name]]
            self.within[at] = sum(1 << code for code in codes) | axis.feature.missing << axis.size

    def steps(self, tree: Tree) -> Steps:
        self.poll()
        steps: Steps = []
        for node in tree.nodes:
            if type(node) is Split:
                axis, true, false = self._sides.get(node.test) or self._sides_of(node.test)
                steps.append((axis, ((true, node.if_true), (false, node.if_false))))
            elif isinstance(node, Multiway):
                steps.append((self.axis_of[node.feature], tuple(self._atomiser.branches(node))))
            else:
                steps.append(None)
        return steps

    def where(self, conditions: Sequence[Condition]) -> list[int]:
        """`within`, cut down to the atoms that meet the conditions."""
        within = list(self.within)
        for test, outcome in conditions:
            axis, true, false = self._sides_of(test)
            within[axis] &= true if outcome else false
        return within

    def goals_of_the_domain(self, moved: Mapping[int, int] = {}) -> Iterator[Goal]:
        """For a second point that has the axes `moved` elsewhere, those goals that differ."""
        for conditions, least, most in self._atomiser.constraints():
            if moved and not any(axis in moved for axis, _ in conditions):
                continue
            stumps = []
            for axis, atoms in conditions:
                sides = {1.0: atoms, 0.0: all_atoms(self.grid[axis]) ^ atoms}
                met = [value for value, side in sides.items() if side]
                boxes = [{moved.get(axis, axis): sides[value]} for value in met]
                stumps.append((boxes, np.array(met)))
            yield Goal.of(stumps, least)
            yield Goal.of([(boxes, -met) for boxes, met in stumps], -most)
        if self.domain.rows is not None:
            rows = self.atoms_of(self.domain.row_columns, len(self.domain.rows)).tolist()
            yield Goal.inside(
                [{moved.get(a, a): 1 << atom for a, atom in enumerate(row)} for row in rows]
            )

    @cached_property
    def ends(self) -> list[tuple[NDArray[np.float64], NDArray[np.float64]]]:
        """For each axis, the least and the greatest code in each atom."""
        ends = []
        for at, axis in enumerate(self.grid):
            low = high = np.array(self._atomiser.witness_codes(at), np.float64)
            if axis.feature.is_numeric and self.domain.rows is None:
                planes, low = axis.thresholds, high.copy()
                low[0] = axis.feature.span[0]
                after = planes + 1 if axis.feature.is_whole else np.nextafter(planes, np.inf)
                low[1 : axis.size] = after
            ends.append((low, high))
        return ends

    def atoms_of(self, columns: Columns, height: int) -> NDArray[np.int32]:
        """[row, axis]"""
        atoms = [axis.atoms_of(columns[axis.feature.name]) for axis in self.grid]
        return np.array(atoms, np.int32).reshape(len(atoms), height).T

    def plain_code(self, axis: int, atom: int) -> float:
        """The value in the atom that is written with the fewest digits."""
        low, high = (float(end[atom]) for end in self.ends[axis])
        return roundest(low, high) if low < high else high

    def plain_codes(self, point: Atoms) -> list[float]:
        return [self.plain_code(axis, atom) for axis, atom in enumerate(point)]

    def columns(self, codes: Sequence[Sequence[float]]) -> Columns:
        """From a list of codes for each row."""
        table = np.array(codes, np.float64).reshape(len(codes), len(self.grid))
        return {axis.feature.name: table[:, at] for at, axis in enumerate(self.grid)}

    def _sides_of(self, test: Test) -> tuple[int, int, int]:
        axis, true = self.axis_of[test.feature], self._atomiser.atoms_where(test)
        self._sides[test] = axis, true, all_atoms(self.grid[axis]) ^ true
        return self._sides[test]


def leaves_of(
    steps: Steps, within: Sequence[int], box: Box, poll: Poll
) -> tuple[list[int], list[Box]]:
    """The leaves that a box reaches, and its part in each."""
    leaves, boxes, stack = [], [], [(0, box)]
    while stack:
        at, box = stack.pop()
        if (step := steps[at]) is None:
            leaves.append(at)
            boxes.append(box)
            continue
        poll()
        axis, branches = step
        left = box.get(axis) or within[axis]
        for atoms, child in branches:
            if side := atoms & left:
                stack.append((child, box if side == left else {**box, axis: side}))
    return leaves, boxes


def roundest(low: float, high: float) -> float:
    """Of the numbers from `low` to `high`, a whole one near 0, or else one with few decimals."""
    if low <= 0 <= high:
        return 0.0
    if high < 0:
        return -roundest(-high, -low)
    if math.ceil(low) <= high:
        return float(math.ceil(low))
    shortest = (round(low / 2 + high / 2, digits) for digits in range(1, 18))
    return next((value for value in shortest if low <= value <= high), high)
