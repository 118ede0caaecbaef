"""Boxes of the grid. Each axis has a bit mask of atoms; an axis that is not named has them all."""

from collections.abc import Iterator

from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Poll
from exactree.problem.plan import Cut, Plan, Threshold, children_of

Box = dict[int, int]


def all_atoms(axis: Axis) -> int:
    return (1 << axis.atoms) - 1


def all_values(axis: Axis) -> int:
    """Every atom but missing."""
    return (1 << axis.size) - 1


def atoms_in(mask: int) -> Iterator[int]:
    while mask:
        yield lowest_atom(mask)
        mask &= mask - 1


def lowest_atom(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def sides(cut: Cut, grid: Grid, region: Box) -> list[int]:
    """For each child of the cut, the region's atoms that go there."""
    axis = grid[cut.axis]
    rest = region.get(cut.axis) or all_atoms(axis)
    if isinstance(cut, Threshold):
        low = rest & ((1 << cut.rank + 1) - 1 | cut.missing_low << axis.size)
        return [low, rest ^ low]
    taken = [rest & sum(1 << atom for atom in group) for group in cut.groups]
    return [*taken, rest ^ sum(taken)]


class Router:
    """Sends regions down a plan."""

    def __init__(self, plan: Plan, grid: Grid) -> None:
        self.plan = plan
        self.grid = grid
        self.children = children_of(plan)

    def below(self, at: int, region: Box) -> list[tuple[int, Box]]:
        """The children of a step that some of the region reaches, each with its part."""
        cut = self.plan[at]
        if isinstance(cut, int):
            return []
        parts = zip(self.children[at], sides(cut, self.grid, region), strict=True)
        return [(child, {**region, cut.axis: side}) for child, side in parts if side]

    def leaves(self, region: Box, poll: Poll) -> Iterator[tuple[Box, int]]:
        """The parts of the region that end in one leaf, each with its label."""
        stack = [(0, region)]
        while stack:
            poll()
            at, part = stack.pop()
            if isinstance(label := self.plan[at], int):
                yield part, label
            stack += reversed(self.below(at, part))
