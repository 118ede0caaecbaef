"""A domain's constraints on the grid."""

from collections.abc import Iterator
from typing import NamedTuple

from exactree.problem.boxes import Box, all_atoms
from exactree.problem.grid import Grid
from exactree.problem.options import Poll


class GridConstraint(NamedTuple):
    """Of these (axis, atoms) conditions, at least `least` hold and at most `most`."""

    conditions: tuple[tuple[int, int], ...]
    least: int
    most: int


def feasible_parts(
    region: Box, constraints: tuple[GridConstraint, ...], grid: Grid, poll: Poll
) -> Iterator[Box]:
    """Disjoint boxes that together hold exactly the region's points that keep every rule."""
    stack = [(region, constraints)]
    while stack:
        poll()
        part, waiting = stack.pop()
        tightest: tuple[int, int, int] | None = None  # slack, axis, atoms
        still_open = []
        for rule in waiting:
            held, undecided = 0, []
            for axis, atoms in rule.conditions:
                left = part.get(axis) or all_atoms(grid[axis])
                if left & atoms == left:
                    held += 1
                elif left & atoms:
                    undecided.append((axis, atoms))
            if held > rule.most or held + len(undecided) < rule.least:
                break
            if held < rule.least or held + len(undecided) > rule.most:
                still_open.append(rule)
                # Branching where there is no slack first is unit propagation.
                slack = min(rule.most - held, held + len(undecided) - rule.least)
                if tightest is None or slack < tightest[0]:
                    tightest = (slack, *undecided[0])
        else:
            if tightest is None:
                yield part
                continue
            _, axis, atoms = tightest
            left = part.get(axis) or all_atoms(grid[axis])
            for side in (left & atoms, left & ~atoms):
                stack.append(({**part, axis: side}, tuple(still_open)))
