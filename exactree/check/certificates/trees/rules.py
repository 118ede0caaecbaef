"""The rules by which one step of a proof follows from others, as compiled loops.

A *step* claims that no tree within its depth parts the boxes of a set by their labels, and costs
less than its bound. A *face* is two boxes with different labels that only the tests of one *plane*
can part. That plane is *essential* in a set that has both.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.loops import (
    ONE,
    UNLIMITED,
    Bits,
    Indices,
    compiled,
    has,
    inlined,
    lowest,
    ones,
    put,
)

# A step has the boxes of an earlier one, its PARENT, that meet a SIDE. Side 0 has every box.
# USES and POINTS say how many other steps and how many points it rests on.
PARENT, SIDE, DEPTH, BOUND, USES, POINTS, FIELDS = range(7)
NO_TREE = 2**30  # as a bound


class Game(NamedTuple):
    labels: Indices  # [box]
    sides: Bits  # [side, word]: the boxes that meet it
    sides_from: Indices  # [test]: its first side
    faces: Indices  # [face, (plane, word, bits)]: boxes across a plane, from `faces_from[box]` on
    faces_from: Indices
    planes: int
    is_plain: bool  # then plane p has only the test p
    by_depth: bool  # the cost is the depth
    by_leaves: bool  # a test costs the leaves that it adds, and not 1
    widest: int  # the most sides of a test
    fullest: Indices  # [depth]: the most that a tree of that depth costs, ending with NO_TREE
    boxes_of: Indices  # [point]: a box that holds it
    points: Bits  # [point, word]: the tests at which it goes to the second side
    misses: Bits  # [box, side, word]: the tests whose first, or second, side it does not meet


class TreeSteps(NamedTuple):
    """The steps of a minimal tree's certificate, as arrays."""

    steps: Indices  # [step, field]
    uses: Indices  # [use, (side, step)], for one step after another
    points: Indices  # likewise
    sets: Bits  # [step, word]
    facts: Indices  # [step, (boxes, essential planes)]


class Scratch(NamedTuple):
    part: Bits
    touched: Bits
    seen: Indices  # [label]
    essential: Bits  # [3, word]: in a set, and in two of its sides
    lower: Indices  # [side]
    parting: Bits  # [point, word]


@compiled
def describe(
    game: Game, boxes: Bits, essential: Bits, touched: Bits, seen: Indices
) -> tuple[int, int]:
    """How many planes are essential, and a bound: each needs a node, and each label a leaf.

    Where boxes are plain, a region has one label exactly if it has no face. So the boxes that are
    in no face are dropped.
    """
    essential[:], touched[:], seen[:], labels = 0, 0, 0, 0
    for word in range(len(boxes)):
        rest = boxes[word]
        while rest:
            box = 64 * word + lowest(rest)
            rest &= rest - ONE
            labels, seen[game.labels[box]] = labels + 1 - seen[game.labels[box]], 1
            for face in range(game.faces_from[box], game.faces_from[box + 1]):
                across = boxes[game.faces[face, 1]] & np.uint64(game.faces[face, 2])
                if across:
                    put(essential, game.faces[face, 0])
                    put(touched, box)
                    touched[game.faces[face, 1]] |= across
    for word in range(len(boxes) * game.is_plain):
        boxes[word] = touched[word]
    planes = bound = _count(essential)
    if game.by_depth:
        bound = 0
        while game.fullest[bound] < planes:
            bound += 1
    added = max(labels, 2) if game.by_depth else 1 if game.by_leaves else game.widest - 1
    return planes, max(bound, (labels + added - 2) // added)


@inlined
def _count(bits: Bits) -> int:
    count: Any = 0
    for word in bits:
        count += np.int64(ones(word))
    return count


@inlined
def _within(game: Game, bound: int, depth: int) -> int:
    """Give the bound that holds under a depth limit. A depth holds only so costly a tree."""
    most = depth if game.by_depth else game.fullest[min(depth, len(game.fullest) - 1)]
    return bound if bound <= most else NO_TREE


@inlined
def _is_subset(part: Bits, whole: Bits) -> bool:
    extra = np.uint64(0)
    for word in range(len(part)):
        extra |= part[word] & ~whole[word]
    return bool(extra == 0)


@compiled
def find_sets(game: Game, proof: TreeSteps, scratch: Scratch, stop: NDArray[np.bool_]) -> int:
    """Plain boxes must be those of a region, so some box must lie wholly on the side that is taken.
    Gives the first step of which that is untrue, or -1."""
    for number, step in enumerate(proof.steps):
        boxes, above = proof.sets[number], proof.sets[step[PARENT]] if number else game.sides[0]
        is_cut = game.is_plain and step[SIDE] > 0
        if stop[0] or (is_cut and _is_subset(above, game.sides[(step[SIDE] - 1 ^ 1) + 1])):
            return number
        for word in range(len(boxes)):
            boxes[word] = above[word] & game.sides[step[SIDE], word]
        planes, _ = describe(game, boxes, scratch.essential[0], scratch.touched, scratch.seen)
        proof.facts[number, 0], proof.facts[number, 1] = _count(boxes), planes
    return -1


@compiled
def first_unproven(game: Game, proof: TreeSteps, scratch: Scratch, stop: NDArray[np.bool_]) -> int:
    """The first step that does not follow from the rules, or -1. A stop leaves one unproven."""
    used = pointed = 0
    for number, step in enumerate(proof.steps):
        uses = proof.uses[used : used + step[USES]]
        points = proof.points[pointed : pointed + step[POINTS]]
        used, pointed = used + len(uses), pointed + len(points)
        if stop[0] or not _follows(game, proof, scratch, number, uses, points, stop):
            return number
    return -1


@inlined
def _follows(
    game: Game,
    proof: TreeSteps,
    scratch: Scratch,
    number: int,
    uses: Indices,
    points: Indices,
    stop: Any,
) -> bool:
    """Say whether a step follows from the rules.

    A tree for a set serves each part of it. Where boxes are plain, it then has a node to spare for
    each essential plane that the part lacks: that node is idle, or slides onto another.
    """
    boxes, depth, need = proof.sets[number], proof.steps[number, DEPTH], proof.steps[number, BOUND]
    planes, bound = describe(game, boxes, scratch.essential[0], scratch.touched, scratch.seen)
    if bound == 0:
        return need == 0
    below = depth - (depth < UNLIMITED)
    scratch.lower[:] = 0
    for at in range(len(uses)):
        side, other = uses[at, 0], uses[at, 1]
        given, is_smaller = proof.steps[other], proof.facts[other, 0] < proof.facts[number, 0]
        # A step uses only those with fewer boxes or more depth, so there is no circle.
        if not (_is_subset(proof.sets[other], boxes) and (is_smaller or given[DEPTH] > depth)):
            return False
        if given[DEPTH] >= below and _is_subset(proof.sets[other], game.sides[side]):
            scratch.lower[side] = max(scratch.lower[side], given[BOUND])
        if given[DEPTH] >= depth:
            spares = game.is_plain and not game.by_depth and given[DEPTH] == UNLIMITED
            bound = max(bound, given[BOUND] + spares * (planes - proof.facts[other, 1]))
    if len(points):
        if not _are_apart(game, scratch, boxes, points, stop):
            return False
        bound = max(bound, len(points) - 1)
    return _within(game, bound, depth) >= need or _every_test_reaches(
        game, scratch, boxes, below, need, stop
    )


@inlined
def _every_test_reaches(
    game: Game, scratch: Scratch, boxes: Bits, depth: int, need: int, stop: Any
) -> bool:
    """Say whether every first test leads to at least the bound.

    A tree starts with some test. One with a side that has every box is needless, and where boxes
    are plain, so is one that is not essential: it can slide to one that is, or off its axis.

    There, if the two sides of a test share no essential plane, every tree has nodes for both.
    """
    reaches, essential = True, scratch.essential
    for test in range(len(game.sides_from) - 1):
        first, end = game.sides_from[test], game.sides_from[test + 1]
        is_needless = game.is_plain and not has(essential[0], test)
        for side in range(first, first if is_needless else end):
            is_needless |= _is_subset(boxes, game.sides[side])
        if is_needless:
            continue
        total = 0
        for side in range(first, end):
            for word in range(len(boxes)):
                scratch.part[word] = boxes[word] & game.sides[side, word]
            own = essential[1 + (side > first)]
            bound = describe(game, scratch.part, own, scratch.touched, scratch.seen)[1]
            bound = _within(game, max(bound, scratch.lower[side]), depth)
            total = max(total, bound) if game.by_depth else total + bound
        total += end - first - 1 if game.by_leaves else 1
        is_best = game.is_plain and not game.by_depth and depth == UNLIMITED and total >= need
        for word in range(len(essential[0]) * is_best):
            is_best &= essential[1, word] & essential[2, word] == 0
        if is_best or stop[0]:
            return is_best
        reaches &= total >= need
    return reaches


@inlined
def _parting(game: Game, tests: Bits, point: int, box: int, word: int) -> Any:
    """Those of the tests that send the point where the box does not go."""
    second = game.points[point, word]
    return (game.misses[box, 0, word] & ~second | game.misses[box, 1, word] & second) & tests[word]


@compiled
def _are_apart(game: Game, scratch: Scratch, boxes: Bits, points: Indices, stop: Any) -> bool:
    """Whether each point needs a leaf of its own, and so each after the first a binary test.

    The tests above a leaf with two points send both the same way. So the leaf has every box that
    none of those tests parts from them, and no such box may have another label. A test that alone
    parts such a box from a point is noted, since it settles most pairs at once.
    """
    tests, alone, words = scratch.essential[1], scratch.parting, game.points.shape[1]
    for word in range(words):
        tests[word] = scratch.essential[0, word] if game.is_plain else ~np.uint64(0)
    for at, point in enumerate(points):
        if stop[0] or not has(boxes, game.boxes_of[point]):
            return False
        label, alone[at] = game.labels[game.boxes_of[point]], 0
        for box in range(len(game.labels)):
            if has(boxes, box) and game.labels[box] != label:
                count: Any = 0
                for word in range(words):
                    count += np.int64(ones(_parting(game, tests, point, box, word)))
                for word in range(words if count == 1 else 0):
                    alone[at, word] |= _parting(game, tests, point, box, word)
        for before in range(at):
            other = points[before]
            is_apart = game.labels[game.boxes_of[other]] != label
            for word in range(words):
                differ = game.points[point, word] ^ game.points[other, word]
                is_apart |= differ & (alone[at, word] | alone[before, word]) != 0
            box = 0
            while not is_apart:
                if box == len(game.labels):
                    return False
                is_apart = has(boxes, box) != 0 and game.labels[box] != label
                for word in range(words * is_apart):
                    parted = _parting(game, tests, point, box, word)
                    is_apart &= parted & _parting(game, tests, other, box, word) == 0
                box += 1
    return True


def new_scratch(game: Game, most_points: int) -> Scratch:
    words, marks = game.sides.shape[1], max(game.planes // 64 + 1, game.points.shape[1])
    return Scratch(
        np.zeros(words, np.uint64),
        np.zeros(words, np.uint64),
        np.zeros(game.labels.max(initial=0) + 1, np.int64),
        np.zeros((3, marks), np.uint64),
        np.zeros(len(game.sides), np.int64),
        np.zeros((most_points, game.points.shape[1]), np.uint64),
    )
