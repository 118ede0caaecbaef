"""Any branching program as a plan of one split family, with dead and idle tests removed."""

from collections.abc import Callable
from typing import Any, TypeVar

from exactree.problem.boxes import Box, all_atoms, atoms_in, lowest_atom, sides
from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Poll, Splits
from exactree.problem.plan import Cut, Groups, Plan, Threshold, children_of, one_child_per_atom

State = TypeVar("State")
# A label; or an axis, with the atoms that lead to each next state.
Step = int | tuple[int, list[tuple[int, State]]]
# Given what a region holds (anything but None), what is left of it on one side of a cut.
Narrow = Callable[[Any, Box, int], Any]


def unfold(
    start: State,
    step: Callable[[State], Step[State]],
    grid: Grid,
    splits: Splits,
    poll: Poll,
    narrow: Narrow = lambda held, _region, _axis: held,
    held: Any = True,
) -> Plan:
    """Time and memory are linear in the plan, if the program's tests are of the family.

    `narrow(held, region, axis)` gives None for a region that holds no point of the domain. It
    must not keep the region, which changes.
    """
    subtrees: dict[tuple[Any, ...], int] = {}  # (label,) or (cut, children…) → its number
    finished: list[int] = []
    # One region serves all nodes, since a copy for each would be quadratic in the depth. A task
    # sets the atoms of one axis: for a child on the way down, or back to what they were.
    region: Box = {}
    stack: list[tuple[Any, ...]] = [(start, held, None, 0)]
    while stack:
        poll()
        task = stack.pop()
        if len(task) == 3:
            cut, alive, before = task
            region[cut.axis] = before
            if not before:
                del region[cut.axis]
            built = [finished.pop() for _ in range(sum(alive))]
            if len(set(built)) == 1:
                finished.append(built[0])
                continue
            # A child that nothing reaches, which only a multiway cut keeps, gets any leaf.
            children = [built.pop() if reached else 0 for reached in alive]
            finished.append(subtrees.setdefault((cut, *children), len(subtrees)))
            continue
        state, held, at, side = task
        if side:
            region[at] = side
        found = step(state)
        if isinstance(found, int):
            finished.append(subtrees.setdefault((found,), len(subtrees)))
            continue
        at, branches = found
        before = region.get(at, 0)
        left = before or all_atoms(grid[at])
        parts = [(atoms & left, target) for atoms, target in branches if atoms & left]
        if len(parts) == 1:
            stack.append((parts[0][1], held, None, 0))
            continue
        cut = _cut_towards([atoms for atoms, _ in parts], at, grid[at], splits)
        below: list[tuple[Any, ...] | None] = []
        for side in sides(cut, grid, region):
            region[at] = side
            inner = narrow(held, region, at) if side else None
            whole = (target for atoms, target in parts if side & atoms == side)
            below.append(None if inner is None else (next(whole, state), inner, at, side))
        stack.append((cut, [child is not None for child in below], before))
        stack += filter(None, reversed(below))
    return _flatten(list(subtrees), finished[0])


def plan_steps(plan: Plan, grid: Grid) -> Callable[[int], Step[int]]:
    """A plan as a program for `unfold`, which starts at 0."""
    children = children_of(plan)

    def step(at: int) -> Step[int]:
        cut = plan[at]
        if isinstance(cut, int):
            return cut
        return cut.axis, list(zip(sides(cut, grid, {}), children[at], strict=True))

    return step


def _cut_towards(parts: list[int], at: int, axis: Axis, splits: Splits) -> Cut:
    """A cut of the family that parts these sets of atoms, or that is a step towards it."""
    missing = 1 << axis.size
    if missing in parts and (len(parts) == 2 or splits != "multiway"):
        return Threshold(at, -1, True) if axis.ordered else Groups(at, ((axis.size,),))
    if axis.ordered:
        low = min(parts, key=lowest_atom)
        return Threshold(at, (low & ~missing).bit_length() - 1, bool(low & missing))
    if splits == "multiway":
        return one_child_per_atom(at, axis)
    fewest = min(parts, key=lambda atoms: (atoms & ~missing).bit_count())
    if splits == "value" and (fewest & ~missing).bit_count() > 1:
        fewest &= -fewest
    return Groups(at, (tuple(atoms_in(fewest)),))


def _flatten(subtrees: list[tuple[Any, ...]], root: int) -> Plan:
    plan: Plan = []
    stack = [root]
    while stack:
        step, *children = subtrees[stack.pop()]
        plan.append(step)
        stack += reversed(children)
    return plan
