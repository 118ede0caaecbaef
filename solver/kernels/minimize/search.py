"""Finds the smallest tree for a function, by depth-first branch and bound with budgets.

A frame of the `Stack` holds a subproblem and its *choices*: tests, each with its children.
All that the search learns is in the memo, so it can pause and start again from the root.

Threads run it on one memo, and each postpones the choices that another is on.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.corners import corner_bound, corners_beyond, corners_of
from exactree.solver.kernels.minimize.diagram import Diagram, count_classes, keeps_classes
from exactree.solver.kernels.minimize.faces import NO_PLANE, Cover
from exactree.solver.kernels.minimize.fooling import Probes, fooling_bound
from exactree.solver.kernels.minimize.memo import (
    BEST,
    CORNERS,
    FRESH,
    FULL,
    INFINITE,
    LOWER,
    SEEN,
    UPPER,
    WEIGHT,
    Memo,
    int64,
    lift,
    offer,
)
from exactree.solver.kernels.minimize.space import (
    ARITY,
    CHAIN,
    COST,
    MEMBERS,
    PLANE,
    Space,
    apply_plane_bound,
    count_gaps,
    depth_of,
    function_of,
    is_alone,
    is_essential,
    is_surely_best,
    limited,
    present,
    restriction_bound,
    split,
)
from exactree.solver.kernels.numba_ext.jit import inlined, kernel, must_stop, shared_read

# What `solve` returns, beside FULL.
DONE = 0
PAUSED = -2
TOO_DEEP = -3
NO_TREE = -4  # from `best_tree`

_ENTRY, _BUDGET, _START, _END, _CURSOR, _CHILDREN_END, _PASS, FRAME_COLUMNS = range(8)
_FIRST_PASS, _SOME_POSTPONED, _INSISTING = range(3)
# The cells of `Stack.tally`: the subproblems expanded, and the children found in the memo.
EXPANDED, FOUND, TALLIES = range(3)
_TEST, _CHILDREN, _ORDER, _PROMISE = range(4)
_UNEXPANDED = -1
_BOXES_PER_SPLIT = 32  # looking at so many boxes is as much work as one split of a diagram


class Stack(NamedTuple):
    frames: NDArray[np.int64]  # [level, column]: a subproblem and its run of choices
    choices: NDArray[np.int32]  # [choice, column]: a test and where its children start
    children: NDArray[np.int32]
    probes: Probes
    work: NDArray[np.int64]  # [1]: splits left before a pause
    tally: NDArray[np.int64]
    width: int  # try only so many tests on each subproblem. Bounds are true only if that is all.
    claims: NDArray[np.int32]  # by a hash, the entries that threads are on; empty for one thread
    pause: NDArray[np.int64]  # [1]: set to have the threads return


@inlined
def _price(memo: Memo, space: Space, stack: Stack, choice: int, cell: int) -> int:
    """The cost of a choice if each child costs its LOWER, or its UPPER."""
    test, first = stack.choices[choice, _TEST], stack.choices[choice, _CHILDREN]
    total = 0
    for child in range(first, first + space.tests[test, ARITY]):
        cost = memo.cells[stack.children[child], cell]
        total = max(total, cost) if space.by_depth else total + cost
    return min(total + space.tests[test, COST], INFINITE)


@inlined
def _learn(
    memo: Memo, space: Space, diagram: Diagram, stack: Stack, entry: int, choice: int
) -> None:
    """Take what a choice's children say about their parent."""
    test, first = stack.choices[choice, _TEST], stack.choices[choice, _CHILDREN]
    cost = _price(memo, space, stack, choice, UPPER)
    if cost < memo.cells[entry, UPPER]:
        offer(memo, entry, cost, test)
    bound = 0
    function = function_of(memo, entry)
    for child in range(first, first + space.tests[test, ARITY]):
        # A child's depth limit is tighter, so only its bound without one carries over.
        part = function_of(memo, stack.children[child])
        plane = space.tests[test, PLANE]
        beyond = corners_beyond(memo, diagram, function, part, plane, child - first)
        bound = max(bound, restriction_bound(memo, space, function, part, beyond))
    lift(memo, entry, bound)


@inlined
def _spread(
    memo: Memo, space: Space, diagram: Diagram, stack: Stack, start: int, end: int, choice: int
) -> None:
    """Along one axis, each low side holds the one before it and each high side the one after."""
    test = space.tests[stack.choices[choice, _TEST]]
    chain = test[CHAIN]
    for side in range(2):
        at, step = choice, 1 - 2 * side
        while (
            start <= at + step < end
            and space.tests[stack.choices[at + step, _TEST], CHAIN] == chain
        ):
            part = stack.children[stack.choices[at, _CHILDREN] + side]
            at += step
            whole = stack.children[stack.choices[at, _CHILDREN] + side]
            beyond = corners_beyond(memo, diagram, whole, part, test[PLANE], side)
            lift(memo, whole, restriction_bound(memo, space, whole, part, beyond))


@inlined
def _expand(
    memo: Memo,
    space: Space,
    diagram: Diagram,
    cover: Cover,
    stack: Stack,
    level: int,
    signals: NDArray[np.int64],
) -> int:
    """List a frame's choices, unless their children already settle it."""
    frames, choices, cells = stack.frames, stack.choices, memo.cells
    entry, start = frames[level, _ENTRY], frames[level, _START]
    function = function_of(memo, entry)
    end, free = start, frames[level, _CHILDREN_END]
    stack.tally[EXPANDED] += 1
    known, classed, classes = memo.used[0], NO_PLANE, 0
    for test in range(len(space.tests)):
        plane = space.tests[test, PLANE]
        essential = plane != NO_PLANE and is_essential(memo, function, plane)
        if space.is_total and plane != NO_PLANE and not essential:
            continue  # it can slide to an essential plane, or off the axis, at no cost
        members = space.tests[test, MEMBERS]
        if members and plane != classed:
            classed, axis = plane, int64(diagram.axis_of[plane])
            classes = count_classes(memo, diagram, int64(function), axis)
        if members and classes == FULL:
            return FULL
        if members and not keeps_classes(diagram, members):
            continue
        if end == len(choices) or free + space.tests[test, ARITY] > len(stack.children):
            return TOO_DEEP
        stack.work[0] -= 1 if space.is_diagram else 1 + cells[function, WEIGHT] // _BOXES_PER_SPLIT
        if must_stop(signals) or stack.work[0] < 0 or shared_read(stack.pause, 0):
            return PAUSED
        arity = split(memo, space, diagram, cover, entry, test, stack.children[free:])
        if arity == FULL:
            return FULL
        if arity == 0:
            continue
        low, high = stack.children[free], stack.children[free + 1]
        for child in range(free, free + arity):
            stack.tally[FOUND] += stack.children[child] < known
        is_forced = essential and (
            classes == 2 if members else is_alone(memo, space, function, test)
        )
        is_best = is_forced and is_surely_best(memo, space, entry, low, high)
        end = start if is_best else end
        choices[end, _TEST], choices[end, _CHILDREN] = test, free
        _learn(memo, space, diagram, stack, entry, end)
        end, free = end + 1, free + arity
        if is_best or cells[entry, LOWER] >= min(frames[level, _BUDGET], cells[entry, UPPER]):
            break
    frames[level, _END], frames[level, _CHILDREN_END] = end, free
    return DONE


@inlined
def _weight(memo: Memo, entry: int, child: int) -> int:
    """Corners foretell a tree's size best, but compare only with other counts of corners."""
    is_counted = memo.words[function_of(memo, entry), CORNERS] != 0
    corners = corners_of(memo, function_of(memo, child)) if is_counted else 0
    return corners if corners else memo.cells[child, WEIGHT]


@inlined
def _rank(memo: Memo, space: Space, stack: Stack, entry: int, start: int, end: int) -> None:
    """Put the choices in order of their children's weight, lightest first."""
    choices = stack.choices
    for choice in range(start, end):
        test, first, promise = choices[choice, _TEST], choices[choice, _CHILDREN], 0
        for child in range(first, first + space.tests[test, ARITY]):
            weight = _weight(memo, entry, stack.children[child])
            promise = max(promise, weight) if space.by_depth else promise + weight
        promise = min(promise + space.tests[test, COST], INFINITE)
        at = choice
        while at > start and choices[at - 1, _PROMISE] > promise:
            choices[at, _ORDER] = choices[at - 1, _ORDER]
            choices[at, _PROMISE] = choices[at - 1, _PROMISE]
            at -= 1
        choices[at, _ORDER], choices[at, _PROMISE] = choice, promise


@inlined
def _next_child(
    memo: Memo, space: Space, stack: Stack, entry: int, choice: int, limit: int
) -> tuple[int, int]:
    """An unsolved child's side, and the budget at which to bound it.

    Proving a bound takes time exponential in the bound. So a choice is refuted most cheaply by
    asking each child for its share of the limit, not one child for all that is missing.
    """
    cells = memo.cells
    test, first = stack.choices[choice, _TEST], stack.choices[choice, _CHILDREN]
    last = first + space.tests[test, ARITY]
    to_share, lacking, weight = limit - space.tests[test, COST], limit - space.tests[test, COST], 0
    for at in range(first, last):
        child = stack.children[at]
        lacking -= cells[child, LOWER]
        if cells[child, LOWER] < cells[child, UPPER]:
            weight += _weight(memo, entry, child)
        else:
            to_share -= cells[child, LOWER]
    chosen, side, budget = -1, -1, 0
    for at in range(first, last):
        child = stack.children[at]
        if cells[child, LOWER] >= cells[child, UPPER]:
            continue
        if space.by_depth:
            share = limit - 1
        else:
            share = (to_share * _weight(memo, entry, child) + weight - 1) // weight
            share = min(share, cells[child, LOWER] + lacking)
        is_lighter = chosen < 0 or cells[child, WEIGHT] < cells[chosen, WEIGHT]
        if is_lighter and share > cells[child, LOWER]:
            chosen, side, budget = child, at - first, share
    return side, budget


@inlined
def _count_leaves(
    memo: Memo, space: Space, diagram: Diagram, cover: Cover, stack: Stack, entry: int
) -> bool:
    """Apply the dearer bounds, once, when a function is first visited. Says whether it did."""
    function = function_of(memo, entry)
    weight = memo.cells[function, WEIGHT]
    is_fresh = memo.cells[function, BEST] == FRESH
    for visited in (int64(function), int64(entry)):
        if memo.cells[visited, BEST] == FRESH:
            offer(memo, visited, INFINITE, SEEN)
    if not is_fresh or space.by_depth or count_gaps(memo, space, function):
        return False
    if space.is_diagram:
        lift(memo, function, corner_bound(memo, diagram, function))
    elif len(stack.probes.boxes):
        lift(
            memo,
            function,
            fooling_bound(memo, stack.probes, cover.labels, function, space.is_plain),
        )
        stack.work[0] -= weight
    lift(memo, entry, memo.cells[function, LOWER])
    return True


@inlined
def _present_part(memo: Memo, space: Space, diagram: Diagram, stack: Stack, entry: int) -> int:
    """The subproblem without missing values, which is far easier and so is bounded first.

    It is the entry itself if it has none, or if the search is too narrow to prove anything.
    """
    function = function_of(memo, entry)
    if stack.width < len(space.tests) or not count_gaps(memo, space, function):
        return entry
    part = present(memo, space, diagram, function)
    if part != FULL:
        apply_plane_bound(memo, space, part)
    return part if function == entry else limited(memo, space, part, depth_of(memo, entry))


@inlined
def _descend(stack: Stack, level: int, entry: int, budget: int, start: int) -> int:
    above, frame = stack.frames[level], stack.frames[level + 1]
    frame[_ENTRY], frame[_BUDGET], frame[_START], frame[_CURSOR] = entry, budget, start, _UNEXPANDED
    frame[_CHILDREN_END], frame[_PASS] = above[_CHILDREN_END], _FIRST_PASS
    if len(stack.claims):
        stack.claims[entry & len(stack.claims) - 1] = entry
    return level + 1


@inlined
def _ascend(stack: Stack, level: int) -> int:
    """Leave a frame, and free its entry for the other threads."""
    if len(stack.claims):
        stack.claims[stack.frames[level, _ENTRY] & len(stack.claims) - 1] = -1
    return level - 1


@inlined
def _is_settled(memo: Memo, frame: NDArray[np.int64]) -> bool:
    return memo.cells[frame[_ENTRY], LOWER] >= min(frame[_BUDGET], memo.cells[frame[_ENTRY], UPPER])


@inlined
def _leave_settled(memo: Memo, stack: Stack, level: int) -> int:
    """Another thread may have settled a frame above. Gives the level to go on from."""
    for above in range(level if len(stack.claims) else 0):
        if _is_settled(memo, stack.frames[above]):
            while level > above:
                level = _ascend(stack, level)
            break
    return level


@inlined
def _take_up(stack: Stack, level: int, choice: int, side: int, budget: int) -> int:
    """Descend into a child, or postpone the choice. Gives the level to go on from."""
    frame = stack.frames[level]
    child = stack.children[stack.choices[choice, _CHILDREN] + side]
    is_taken = (
        len(stack.claims) and shared_read(stack.claims, child & len(stack.claims) - 1) == child
    )
    if is_taken and frame[_PASS] != _INSISTING:
        frame[_PASS], frame[_CURSOR] = _SOME_POSTPONED, frame[_CURSOR] + 1
        return level
    return _descend(stack, level, child, budget, frame[_END])


@kernel(allocates=False)
def solve(
    memo: Memo,
    space: Space,
    diagram: Diagram,
    cover: Cover,
    stack: Stack,
    root: int,
    budget: int,
    signals: NDArray[np.int64],
) -> int:
    """DONE means that the root's LOWER has reached the budget, or its UPPER."""
    frames, cells = stack.frames, memo.cells
    level = 0
    frames[0, _ENTRY], frames[0, _BUDGET], frames[0, _CURSOR] = root, budget, _UNEXPANDED
    frames[0, _START] = frames[0, _CHILDREN_END] = 0
    frames[0, _PASS] = _FIRST_PASS
    while level >= 0:
        entry, start = frames[level, _ENTRY], frames[level, _START]
        if _is_settled(memo, frames[level]):
            level = _ascend(stack, level)
            continue
        if _count_leaves(memo, space, diagram, cover, stack, entry):
            continue
        if frames[level, _CURSOR] == _UNEXPANDED:
            part = _present_part(memo, space, diagram, stack, entry)
            if part == FULL:
                return FULL
            if part != entry:
                lift(memo, entry, cells[part, LOWER])
                limit = min(frames[level, _BUDGET], cells[entry, UPPER])
                if cells[entry, LOWER] >= limit:
                    continue
                if cells[part, LOWER] < cells[part, UPPER]:
                    if level + 1 == len(frames):
                        return TOO_DEEP
                    level = _descend(stack, level, part, limit, start)
                    continue
            outcome = _expand(memo, space, diagram, cover, stack, level, signals)
            if outcome != DONE:
                return outcome
            _rank(memo, space, stack, entry, start, frames[level, _END])
            frames[level, _CURSOR] = start
            level = _leave_settled(memo, stack, level)
            continue
        end = frames[level, _END]
        last = min(end, start + stack.width)
        if frames[level, _CURSOR] == last and frames[level, _PASS] == _SOME_POSTPONED:
            frames[level, _CURSOR], frames[level, _PASS] = start, _INSISTING
        if frames[level, _CURSOR] == last:
            # Every tree starts with one of the choices.
            bound = INFINITE
            for at in range(start, last):
                choice = stack.choices[at, _ORDER]
                bound = min(bound, _price(memo, space, stack, choice, LOWER))
            lift(memo, entry, bound)
            level = _ascend(stack, level)
            continue
        choice = stack.choices[frames[level, _CURSOR], _ORDER]
        _learn(memo, space, diagram, stack, entry, choice)
        _spread(memo, space, diagram, stack, start, end, choice)
        limit = min(frames[level, _BUDGET], cells[entry, UPPER])
        if max(cells[entry, LOWER], _price(memo, space, stack, choice, LOWER)) >= limit:
            frames[level, _CURSOR] += 1
            continue
        if level + 1 == len(frames):
            return TOO_DEEP
        side, share = _next_child(memo, space, stack, entry, choice, limit)
        if side >= 0:  # or another thread has just solved the children
            level = _take_up(stack, level, choice, side, share)
    return DONE


@kernel(allocates=False)
def best_tree(
    memo: Memo,
    space: Space,
    diagram: Diagram,
    cover: Cover,
    stack: Stack,
    root: int,
    steps: NDArray[np.int32],
) -> int:
    """Write the root's best tree in preorder: a test, or ~entry for a leaf.

    Gives its length, TOO_DEEP if `steps` is too short, or NO_TREE if an entry on the way has no
    tree, which is a fault. Every entry on the way exists already.
    """
    pending, count = 1, 0
    stack.children[0] = root
    while pending:
        if count == len(steps):
            return TOO_DEEP
        pending -= 1
        entry = stack.children[pending]
        steps[count] = ~entry if memo.cells[entry, UPPER] == 0 else memo.cells[entry, BEST]
        if steps[count] < 0 < memo.cells[entry, UPPER]:
            return NO_TREE
        if steps[count] >= 0:
            children = stack.children[pending:]
            arity = split(memo, space, diagram, cover, entry, steps[count], children)
            for at in range(arity // 2):
                children[at], children[arity - 1 - at] = children[arity - 1 - at], children[at]
            pending += arity
        count += 1
    return count
