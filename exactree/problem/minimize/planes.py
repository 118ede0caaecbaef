"""A lower bound from a tree's own tests, in time that is linear in the tree."""

from collections import defaultdict
from typing import Any

from exactree.problem.boxes import Box, all_values, lowest_atom, sides
from exactree.problem.grid import Grid
from exactree.problem.options import Poll
from exactree.problem.plan import Cut, Plan, Threshold, children_of

_MOST_STEPS = 100  # for each test
_ANY_PLANE = -1


def planes_tested(plan: Plan) -> int:
    """The most that `essential_planes` can be."""
    return len({(cut.axis, _plane_of(cut)) for cut in plan if not isinstance(cut, int)})


def essential_planes(plan: Plan, grid: Grid, poll: Poll) -> int:
    """Count the planes across which the plan's label changes.

    Every tree for the plan's function, on the whole grid, has at least so many tests.

    Two neighbouring points with different labels can be parted only at the plane between them. Two
    that differ on one axis alone need some test of it. At each test, a short walk down both sides
    looks for such a pair.
    """
    children = children_of(plan)
    found: dict[int, set[int]] = defaultdict(set)
    region: Box = {}  # a task without a step puts an axis back
    stack: list[tuple[int | None, int, int]] = [(0, -1, 0)]
    while stack:
        at, axis, atoms = stack.pop()
        region[axis] = atoms
        if at is None or isinstance(cut := plan[at], int):
            continue
        poll()
        parts = [p for p in zip(children[at], sides(cut, grid, region), strict=True) if p[1]]
        if len(parts) > 1:
            (low, below), (high, above) = parts[:2]
            plane, values = _plane_of(cut), all_values(grid[cut.axis])
            if plane != _ANY_PLANE and below & values and above & values:
                pair = plane, plane + 1
            else:
                plane, pair = _ANY_PLANE, (lowest_atom(below), lowest_atom(above))
            is_known = plane in found[cut.axis]
            if not is_known and _differ(plan, children, grid, region, cut.axis, pair, low, high):
                found[cut.axis].add(plane)
        stack.append((None, cut.axis, region.get(cut.axis, 0)))
        stack += [(child, cut.axis, side) for child, side in parts]
    return sum(len(planes - {_ANY_PLANE}) or len(planes) for planes in found.values())


def _plane_of(cut: Cut) -> int:
    return cut.rank if isinstance(cut, Threshold) else _ANY_PLANE


def _differ(
    plan: Plan,
    children: list[list[int]],
    grid: Grid,
    region: Box,
    fixed: int,
    pair: tuple[int, int],
    *subtrees: int,
) -> bool:
    """Whether two subtrees are seen to differ in the region, each at its atom of the fixed axis."""
    stack: list[tuple[Any, Box]] = [(subtrees, {})]
    for _ in range(_MOST_STEPS):
        if not stack:
            break
        (first, second), narrowed = stack.pop()
        which = int(isinstance(plan[first], int))
        if isinstance(cut := plan[second if which else first], int):
            if plan[first] != cut:
                return True
            continue
        axis = cut.axis
        atoms = 1 << pair[which] if axis == fixed else narrowed.get(axis) or region.get(axis, 0)
        ways = zip(
            children[second if which else first], sides(cut, grid, {axis: atoms}), strict=True
        )
        # A leaf goes on top, since it may end the walk.
        for child, side in sorted(ways, key=lambda way: isinstance(plan[way[0]], int)):
            if side:
                stack.append(
                    ((first, child) if which else (child, second), {**narrowed, axis: side})
                )
    return False
