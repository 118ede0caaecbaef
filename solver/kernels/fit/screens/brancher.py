"""Chooses which test to try next at a node, from lower bounds that a screen gives.

The screen rounds, so it never prices a tree. It rules out nearly every test three levels above
the leaves, and the search follows the few that are left down to exact leaves.
A row's *cap* is the most that adding it to a leaf can raise that leaf's loss.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.layout import COUNT
from exactree.solver.kernels.fit.leaves import leaf_loss, list_rows
from exactree.solver.kernels.fit.screens.criteria import NO_GAIN, round_rows
from exactree.solver.kernels.fit.screens.screen import see_further, see_leaves, sum_by_test
from exactree.solver.kernels.fit.seats import place_in_line
from exactree.solver.kernels.fit.stack import (
    ADVANCE,
    BUSY,
    CANDIDATE,
    EXHAUSTED,
    INFINITE,
    LEAF,
    OPEN,
    TOO_SHORT,
    UNLIMITED,
    consider,
    cutoff,
    floor_past_leaf,
    floor_past_stump,
    may_split,
)
from exactree.solver.kernels.numba_ext.jit import inlined, inner
from exactree.solver.kernels.numba_ext.structs import Struct

# What `Screens.sides[slot, fact, side, test]` holds about the rows on one side of a test. The
# guess is the cost of the best tree seen, and only steers the search.
CAP, APART, LOWER, GUESS, FACTS = range(5)
# The depth to which the sides are seen, the screen's scale and slack, and whether the bounds hold
# without a limit on leaves.
MARK = np.dtype([("sight", np.int64), ("scale", float), ("slack", float), ("unlimited", np.int64)])
# The values of `Screens.live[slot, test]` besides 0, which is for a test that no best tree needs.
_OPEN, _POSTPONED = 1, 2
# Screening depth two costs as much as descending into about this share of the tests.
_FEW_TESTS = 1 / 6


class Screens(Struct):
    """`bits[test]` holds the rows that pass a test, and side 0 of the test is those rows.

    `gains[slot]` is what the screen has seen, and `owner` the slot whose rows it holds now.
    `members` and `shared` are scratch.
    """


def branch(screens: Screens, step: int) -> int:
    stack = screens.stack
    frame = stack.frames[stack.level]
    node, rows = stack.nodes[stack.level, frame.side], stack.rows[stack.level, frame.side]
    if step == ADVANCE:
        _learn(screens, frame, node)
        return _pick(screens, frame, node)
    if frame.slot == len(screens.marks):
        return TOO_SHORT
    mark = screens.marks[frame.slot]
    if step != OPEN:
        live, gains = screens.live[frame.slot], screens.gains[frame.slot]
        if not see_further(screens.screen, stack, rows, live, gains):
            return BUSY
        mark.sight += 1
    elif frame.best == INFINITE:
        if not _open(screens, frame, node):
            return EXHAUSTED
    elif not may_split(stack, frame, node):  # it is opened again for each share of its leaves
        return EXHAUSTED
    _bound_sides(screens, frame, node)
    if not _should_see_further(screens, frame):
        return _pick(screens, frame, node)
    if screens.owner != frame.slot and not _open(screens, frame, node):
        return EXHAUSTED
    return BUSY


@inner
def _weigh(screens: Screens, rows: Any, min_rows: int) -> tuple[int, float, int]:
    """List the rows. Gives how many they are, their loss as a leaf, and that leaf's cost."""
    stack, screen = screens.stack, screens.screen
    size = list_rows(rows, screens.members)
    members = screens.members[:size]
    loss = leaf_loss(screen.criterion, screen.stats, screen.floors, members, screen.sums)
    stack.work += 50 + size * (2 + len(screen.sums))
    is_small = screen.sums[COUNT] < min_rows
    return size, loss, INFINITE if is_small else np.int64(loss + 0.5) + stack.leaf_cost


@inner
def _open(screens: Screens, frame: Any, node: Any) -> bool:
    """Consider the leaf, and see the sides as leaves. False if no test is worth a look.

    Node support bound (OSDT): if a side's cap is at most a leaf's cost, the other side's tree
    serves all the rows as well. That holds for every part of the side too.
    """
    stack, screen, slot = screens.stack, screens.screen, frame.slot
    size, loss, leaf = _weigh(screens, stack.rows[stack.level, frame.side], node.min_rows)
    consider(frame, leaf, LEAF, LEAF, LEAF)
    if not may_split(stack, frame, node):
        return False
    members, sides, gains = screens.members[:size], screens.sides[slot], screens.gains[slot]
    round_rows(screen, members, loss, node.min_rows)
    see_leaves(screen, members, gains)
    for fact, values in ((CAP, screens.caps), (APART, screen.apart)):
        sum_by_test(screen, members, values, sides[fact, 0])
        for test in range(sides.shape[2]):
            sides[fact, 1, test] = sides[fact, 0, 0] - sides[fact, 0, test]
    caps = sides[CAP]
    for test in range(len(screen.own)):
        is_repeat = screen.extends[test] and caps[0, test] == caps[0, test - 1]
        is_small = node.min_rows and min(gains[0, 0, test], gains[0, 1, test]) <= NO_GAIN
        pays = min(caps[0, test], caps[1, test]) > stack.leaf_cost
        screens.live[slot, test] = pays and not (is_repeat or is_small)
    mark = screens.marks[slot]
    mark.sight, mark.scale, mark.slack = 0, screen.reals[0], screen.reals[1]
    screens.owner = slot
    stack.work += 300 + size * (10 + sides.shape[2] // 3) + 20 * sides.shape[2]
    return True


@inner
def _bound_sides(screens: Screens, frame: Any, node: Any) -> None:
    """A tree of k leaves costs k leaves, and the least loss that the screen allows for its depth.

    Subset bound: for B ⊆ A, opt(B) ≥ opt(A) - cap(A - B), as B's tree also serves A. Here A is
    the same side of the same test in the parent, whose limits are no tighter.
    """
    stack, slot, mark = screens.stack, frame.slot, screens.marks[frame.slot]
    sides, gains, above = screens.sides[slot], screens.gains[slot], screens.sides[max(slot - 1, 0)]
    inherits, mark.unlimited = (
        slot > 0 and screens.marks[slot - 1].unlimited,
        node.leaves == UNLIMITED,
    )
    for side in range(2):
        child = stack.nodes[stack.level + 1, side]
        most = (
            1
            + (floor_past_leaf(stack, child) < INFINITE)
            + (floor_past_stump(stack, child) < INFINITE)
        )
        most += most == 3 and child.leaves > 3
        seen = min(most, 1 << mark.sight)
        # A tree that is not seen pays at least for its leaves. Depth three takes four.
        unseen = seen + 1 if seen < most else 4 if seen == 4 and child.depth > 2 else 0
        floor = float(unseen * stack.leaf_cost if unseen else INFINITE)
        for test in range(len(screens.bits)):
            lower, guess = floor, float(INFINITE)
            for leaves in range(1, seen + 1):
                # A side that weighs nothing once rounded has no gain, and loses nothing.
                gain = gains[leaves - 1, side, test]
                loss = sides[APART, side, test] - gain * mark.scale
                if gain <= NO_GAIN / 2:
                    loss = 0.0 if leaves == 1 else np.inf
                lower = min(lower, max(loss - mark.slack, 0.0) + leaves * stack.leaf_cost)
                guess = min(guess, loss + leaves * stack.leaf_cost)
            if inherits:
                lost = above[CAP, side, test] - sides[CAP, side, test]
                lower = max(lower, above[LOWER, side, test] - lost)
            sides[LOWER, side, test], sides[GUESS, side, test] = lower, guess
            screens.live[slot, test] = min(screens.live[slot, test], _OPEN)
    stack.work += 10 * len(screens.bits)


@inlined
def _lower_bound(sides: Any, test: int) -> int:
    """What a tree with the test at its root costs at least, or INFINITE if none is needed.

    Leaf accuracy bound (OSDT): a side that costs its whole cap is not worth splitting off.
    """
    left, right = sides[LOWER, 0, test], sides[LOWER, 1, test]
    pays = left < sides[CAP, 0, test] and right < sides[CAP, 1, test]
    return int(left) + int(right) if pays else INFINITE


@inlined
def _should_see_further(screens: Screens, frame: Any) -> bool:
    stack, sight = screens.stack, screens.marks[frame.slot].sight
    left, right = stack.nodes[stack.level + 1, 0], stack.nodes[stack.level + 1, 1]
    if sight == 0:
        floor = min(floor_past_leaf(stack, left), floor_past_leaf(stack, right))
    elif sight == 1 and not stack.has_fans:  # the screen knows no multiway tests
        floor = min(floor_past_stump(stack, left), floor_past_stump(stack, right))
    else:
        return False
    live = undecided = 0
    for test in range(len(screens.bits)):
        if screens.live[frame.slot, test]:
            live += 1
            undecided += _lower_bound(screens.sides[frame.slot], test) < cutoff(frame)
    return floor + stack.leaf_cost < cutoff(frame) and undecided > sight * live * _FEW_TESTS


@inner
def _learn(screens: Screens, frame: Any, node: Any) -> None:
    """Similarity bound (MurTree): opt(B) ≥ opt(A) - cap(A - B), for any two sides A and B.

    B's tree serves A ∩ B at no greater cost, unless leaves then become too small.
    """
    stack, sides = screens.stack, screens.sides[frame.slot]
    children = stack.nodes[stack.level + 1]
    test, left, right = children[0].test, float(children[0].lower), float(children[1].lower)
    if frame.postponed:
        screens.live[frame.slot, test] = _POSTPONED
    sides[LOWER, 0, test], sides[LOWER, 1, test] = left, right
    if node.min_rows:
        return
    size = list_rows(stack.rows[stack.level + 1, 0], screens.members)
    sum_by_test(screens.screen, screens.members[:size], screens.caps, screens.shared)
    stack.work += (size // 8 + 2) * len(screens.bits)
    # A bound crosses to the other side only if that side may have no more leaves.
    left_across = left if children[1].leaves <= children[0].leaves else 0.0
    right_across = right if children[0].leaves <= children[1].leaves else 0.0
    for other in range(len(screens.bits)):
        both = screens.shared[other]
        only_this, only_other = sides[CAP, 0, test] - both, sides[CAP, 0, other] - both
        neither = sides[CAP, 1, test] - only_other
        sides[LOWER, 0, other] = max(
            sides[LOWER, 0, other], left - only_this, right_across - neither
        )
        sides[LOWER, 1, other] = max(sides[LOWER, 1, other], left_across - both, right - only_other)


@inner
def _pick(screens: Screens, frame: Any, node: Any) -> int:
    """Make the open test with the best guess the candidate."""
    stack, sides, live = screens.stack, screens.sides[frame.slot], screens.live[frame.slot]
    lowest, best, cheapest = INFINITE, -1, np.inf
    for test in range(len(screens.bits)):
        if live[test]:
            lower = _lower_bound(sides, test)
            lowest = min(lowest, lower)
            guess = sides[GUESS, 0, test] + sides[GUESS, 1, test]
            if live[test] == _POSTPONED:
                guess = INFINITE + place_in_line(frame, test, guess)
            if lower < cutoff(frame) and guess < cheapest:
                best, cheapest = test, guess
    stack.work += 100 + 2 * len(live)
    if best < 0:
        frame.lower = min(frame.lower, lowest)
        return EXHAUSTED
    frame.insist = live[best] == _POSTPONED
    rows, bits = stack.rows[stack.level, frame.side], screens.bits[best]
    parts = stack.rows[stack.level + 1]
    for word in range(len(rows)):
        parts[0, word], parts[1, word] = rows[word] & bits[word], rows[word] & ~bits[word]
    for side in range(2):
        child = stack.nodes[stack.level + 1, side]
        child.test, child.tree, child.upper = (
            best,
            LEAF,
            _weigh(screens, parts[side], node.min_rows)[2],
        )
        lower = max(int(sides[LOWER, side, best]), floor_past_leaf(stack, child))
        child.lower = child.upper if child.upper == INFINITE else min(lower, child.upper)
    return CANDIDATE
