"""The search for the nearest point, under the rules that join columns.

Each atom is one value, and each but the anchor's costs something. So a box's cheapest point changes
an axis only if every point of the box does, and a rule against changes that it breaks is broken
by them all.
"""

from typing import Any

from exactree.solver.kernels.forests.boxes import (
    EXHAUSTED,
    FIRST_ATOM,
    FOUND,
    FULL,
    PAUSED,
    branch,
    copy,
    narrow,
)
from exactree.solver.kernels.forests.nearest import step
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel
from exactree.solver.kernels.numba_ext.structs import Struct


class Rules(Struct):
    """values[atom]: NaN for missing.
    relations[relation]: two axes. After a change to either, the first's value is not the greater.
    excluded[set, axis]: flags of axes that may not all change.
    """


@inlined
def _holds_anchor(leaves: Any, stack: Any, axis: int) -> bool:
    box, anchor = stack.boxes[stack.top - 1], stack.anchor[axis]
    run, _, _, flags = leaves.axes[axis]
    if anchor < run:
        return bool(box[2 * axis] <= anchor <= box[2 * axis + 1])
    return bool(box[flags + anchor - run] != 0)


@inner
def _drop_leaves_outside(leaves: Any, stack: Any, axis: int) -> None:
    live, spare = stack.lives[stack.top - 1], stack.lives[stack.top]
    narrow(leaves, stack.boxes[stack.top - 1], axis, live, spare)
    copy(spare, live)


@inner
def _pin(leaves: Any, stack: Any, axis: int) -> None:
    box, anchor = stack.boxes[stack.top - 1], stack.anchor[axis]
    run, loose, _, flags = leaves.axes[axis]
    box[2 * axis], box[2 * axis + 1] = (anchor, anchor) if anchor < run else (0, -1)
    for at in range(loose):
        box[flags + at] = run + at == anchor
    _drop_leaves_outside(leaves, stack, axis)


@inner
def _apply_exclusions(leaves: Any, stack: Any, rules: Any) -> bool:
    """Keep the last unchanged axis of a set as it is. False if some set has none."""
    for number in range(len(rules.excluded)):
        kept = last = 0
        for axis in range(len(leaves.axes)):
            if rules.excluded[number, axis] and _holds_anchor(leaves, stack, axis):
                kept, last = kept + 1, axis
        if kept == 0:
            return False
        if kept == 1:
            _pin(leaves, stack, last)
    return True


@inlined
def _binds(leaves: Any, stack: Any, rules: Any, a: int, b: int) -> bool:
    """Whether a ≤ b at every allowed point of the box.

    Exempt are a point with a gap in either, and one that keeps two values that were out of order.
    """
    own_a = rules.values[leaves.axes[a, FIRST_ATOM] + stack.anchor[a]]
    own_b = rules.values[leaves.axes[b, FIRST_ATOM] + stack.anchor[b]]
    keeps_a, keeps_b = _holds_anchor(leaves, stack, a), _holds_anchor(leaves, stack, b)
    if (keeps_a and own_a != own_a) or (keeps_b and own_b != own_b):
        return False
    return bool(not (keeps_a and keeps_b) or own_a <= own_b)


@inner
def _apply_relations(leaves: Any, stack: Any, rules: Any) -> bool:
    """Drop the values of a above all of b's, and of b below all of a's. False if none is left."""
    box, values, has_moved = stack.boxes[stack.top - 1], rules.values, True
    while has_moved:
        has_moved = False
        for number in range(len(rules.relations)):
            a, b = rules.relations[number]
            if not _binds(leaves, stack, rules, a, b):
                continue
            first_a, first_b = leaves.axes[a, FIRST_ATOM], leaves.axes[b, FIRST_ATOM]
            least, most = values[first_a + box[2 * a]], values[first_b + box[2 * b + 1]]
            if least > most:
                return False
            if values[first_a + box[2 * a + 1]] > most:
                while values[first_a + box[2 * a + 1]] > most:
                    box[2 * a + 1] -= 1
                _drop_leaves_outside(leaves, stack, a)
                has_moved = True
            if values[first_b + box[2 * b]] < least:
                while values[first_b + box[2 * b]] < least:
                    box[2 * b] += 1
                _drop_leaves_outside(leaves, stack, b)
                has_moved = True
    return True


@inner
def _split_at_a_broken_relation(leaves: Any, stack: Any, rules: Any) -> bool:
    """If the cheapest point has a > b, cut a between the two, so that neither side keeps both."""
    box, values = stack.boxes[stack.top - 1], rules.values
    for number in range(len(rules.relations)):
        a, b = rules.relations[number]
        first = leaves.axes[a, FIRST_ATOM]
        value_a = values[first + stack.point[a]]
        value_b = values[leaves.axes[b, FIRST_ATOM] + stack.point[b]]
        if value_a > value_b and _binds(leaves, stack, rules, a, b):
            plane = stack.point[a] - 1
            while plane > box[2 * a] and values[first + plane] > value_a / 2 + value_b / 2:
                plane -= 1
            # Pinning may have come after the relations were applied, and then they are due again.
            if plane >= box[2 * a]:
                branch(leaves, stack, (a, plane, 0), 0)
            return True
    return False


@kernel(allocates=False)
def advance(leaves: Any, stack: Any, market: Any, rules: Any, steps: int) -> int:
    """Go on for at most so many steps. A box in which a point is `FOUND` stays on top."""
    for _ in range(steps):
        if stack.top == 0:
            return EXHAUSTED
        if stack.top + 2 > len(stack.boxes):
            return FULL
        stack.opened += 1
        if not (_apply_relations(leaves, stack, rules) and _apply_exclusions(leaves, stack, rules)):
            stack.top -= 1
        elif step(leaves, stack, market) and not _split_at_a_broken_relation(leaves, stack, rules):
            return FOUND
    return PAUSED
