"""A tree in integer form: a flat list in preorder, so that a subtree is a slice."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.nodes import Case, Leaf, Multiway, Node, Split, Test
from exactree.problem.grid import Axis, Grid


class Threshold(NamedTuple):
    """On an ordered axis: atoms up to `rank` go to child 0, and so does missing if `missing_low`.

    Rank -1 with `missing_low` asks only whether the value is missing.
    """

    axis: int
    rank: int
    missing_low: bool = False

    @property
    def arity(self) -> int:
        return 2

    def children_of(self, axis: Axis, atoms: NDArray[np.integer]) -> NDArray[np.intp]:
        return self.is_high(axis, atoms).astype(np.intp)

    def is_high(self, axis: Axis, atoms: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Say which of the atoms go to child 1."""
        return (atoms > self.rank) & (atoms != axis.size) if self.missing_low else atoms > self.rank


class Groups(NamedTuple):
    """On a categorical axis: the atoms of `groups[i]` go to child i, and the rest to the last."""

    axis: int
    groups: tuple[tuple[int, ...], ...]

    @property
    def arity(self) -> int:
        return len(self.groups) + 1

    def children_of(self, axis: Axis, atoms: NDArray[np.integer]) -> NDArray[np.intp]:
        children = np.full(axis.atoms, len(self.groups), np.intp)
        for child, group in enumerate(self.groups):
            children[list(group)] = child
        return children[atoms]


Cut = Threshold | Groups
# A plain int is a leaf, and numbers its label.
Plan = list[Cut | int]


def one_child_per_atom(at: int, axis: Axis) -> Groups:
    return Groups(at, tuple((atom,) for atom in range(axis.atoms - 1)))


def leaves_of(plan: Plan) -> int:
    return sum(isinstance(step, int) for step in plan)


def size_of(plan: Plan) -> int:
    return len(plan) - leaves_of(plan)


def depths(plan: Plan) -> Iterator[int]:
    """The depth of each step."""
    pending = [0]
    for step in plan:
        depth = pending.pop()
        yield depth
        if not isinstance(step, int):
            pending += [depth + 1] * step.arity


def depth_of(plan: Plan) -> int:
    return max(depths(plan))


def children_of(plan: Plan) -> list[list[int]]:
    """For each step, the positions of its children."""
    children: list[list[int]] = [[] for _ in plan]
    parents: list[int] = []
    for at, step in enumerate(plan):
        if parents:
            children[parents.pop()].append(at)
        if not isinstance(step, int):
            parents += [at] * step.arity
    return children


def route(plan: Plan, grid: Grid, atoms: NDArray[np.integer]) -> NDArray[np.intp]:
    """For each row of `atoms` ([row, axis]), the position of the leaf that it reaches."""
    reached = np.empty(len(atoms), np.intp)
    pending = [np.arange(len(atoms))]
    for at, step in enumerate(plan):
        rows = pending.pop()
        if isinstance(step, int):
            reached[rows] = at
        else:
            pending += reversed(parts_of(step, grid, atoms, rows))
    return reached


def parts_of(
    cut: Cut, grid: Grid, atoms: NDArray[np.integer], rows: NDArray[np.intp]
) -> list[NDArray[np.intp]]:
    """Give those of some rows of `atoms` that go to each child."""
    axis, own = grid[cut.axis], atoms[:, cut.axis][rows]
    if isinstance(cut, Threshold):
        is_high = cut.is_high(axis, own)
        return [rows.compress(~is_high), rows.compress(is_high)]
    sides = cut.children_of(axis, own)
    return [rows.compress(sides == child) for child in range(cut.arity)]


def to_nodes(plan: Plan, grid: Grid, leaves: Sequence[Leaf], multiway: bool) -> tuple[Node, ...]:
    """The plan in the user's terms, node for node. `leaves[i]` stands for the leaf numbered i."""
    return tuple(
        leaves[step] if isinstance(step, int) else _node(step, grid[step.axis], children, multiway)
        for step, children in zip(plan, children_of(plan), strict=True)
    )


def _node(cut: Cut, axis: Axis, children: list[int], multiway: bool) -> Node:
    feature = axis.feature
    if isinstance(cut, Threshold):
        low, high = children
        if cut.rank < 0:
            return Split(Test(feature.name, is_missing=True), low, high)
        if feature.type == "boolean":
            missing_as = feature.missing and not cut.missing_low
            return Split(Test(feature.name, missing_as=missing_as), high, low)
        threshold = float(axis.thresholds[cut.rank])
        le = int(threshold) if feature.is_whole else threshold
        return Split(Test(feature.name, le=le, missing_as=cut.missing_low), low, high)
    if cut.groups == ((axis.size,),):
        return Split(Test(feature.name, is_missing=True), *children)
    listed = {atom for group in cut.groups for atom in group}
    groups = [*cut.groups, tuple(atom for atom in range(axis.atoms) if atom not in listed)]
    cases = tuple(
        Case(tuple(feature.values[a] for a in group if a < axis.size), child, axis.size in group)
        for group, child in zip(groups, children, strict=True)
    )
    if multiway or len(cases) > 2:
        return Multiway(feature.name, cases)
    test = Test(feature.name, values=cases[0].values, missing_as=cases[0].is_missing)
    return Split(test, *children)
