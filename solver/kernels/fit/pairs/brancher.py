"""Chooses which test to try next at a node, when the tests are few.

It keeps a lower and an upper bound on both sides of every test, 16 tests to a vector, in
`Pairs.sides`. Counting pairs of tests gives each side's best stump, which settles depth two as in
MurTree. A row's *weight* is the most that its label can change a tree's loss.
"""

from typing import Any

from exactree.solver.kernels.fit.pairs.counts import (
    CACHED_WORDS,
    NO_STUMP,
    any_label_stumps,
    count_block,
    fill_pairs,
    pack,
    two_label_stumps,
)
from exactree.solver.kernels.fit.seats import place_in_line
from exactree.solver.kernels.fit.stack import (
    CANDIDATE,
    EXHAUSTED,
    INFINITE,
    LEAF,
    OPEN,
    STUMP,
    TOO_SHORT,
    UNLIMITED,
    consider,
    cutoff,
    floor_past_leaf,
    floor_past_stump,
    may_split,
)
from exactree.solver.kernels.numba_ext.jit import inlined, inner, lowest_bit
from exactree.solver.kernels.numba_ext.structs import Struct
from exactree.solver.kernels.numba_ext.vectors import (
    LANES,
    choose,
    larger,
    least,
    load,
    smaller,
    splat,
    store,
    widen,
)

# What `Pairs.sides[slot, fact, side, test]` holds about the rows on one side of a test.
WEIGHT, LEAF_COST, LOWER, UPPER, FACTS = range(5)
# The columns of `Pairs.marks[slot]`: the level of the slot's frame, the nearest slot at or above
# it that is a base, and whether its bounds hold without a limit on leaves.
_LEVEL, _BASE, _UNLIMITED, MARKS = range(4)


class Pairs(Struct):
    """`bits[test]` holds the rows that pass a test, and side 0 of the test is those rows.

    `postponed[slot, block]` masks the tests left to other threads.
    `listed` and `losses` are scratch.
    """


def branch(pairs: Pairs, step: int) -> int:
    stack = pairs.stack
    frame = stack.frames[stack.level]
    node = stack.nodes[stack.level, frame.side]
    if step != OPEN:
        _learn(pairs, frame, node)
    elif frame.slot == len(pairs.marks):
        return TOO_SHORT
    elif not _open(pairs, frame, node):
        return EXHAUSTED
    return _pick(pairs, frame)


@inner
def _open(pairs: Pairs, frame: Any, node: Any) -> bool:
    """Try every tree of depth two that could matter. False if no test is worth a look."""
    stack, counts, slot = pairs.stack, pairs.counts, frame.slot
    singles, marks = counts.singles[slot], pairs.marks[slot]
    base = pairs.marks[slot - 1, _BASE] if slot else -1
    level = pairs.marks[base, _LEVEL] if base >= 0 else stack.level
    base_rows = stack.rows[level, stack.frames[level].side]
    words = pack(counts, slot, stack.rows[stack.level, frame.side], base, base_rows)
    marks[_LEVEL], marks[_BASE], marks[_UNLIMITED] = stack.level, base, node.leaves == UNLIMITED
    for channel in range(len(singles)):
        for block in range(0, singles.shape[1], LANES):
            store(singles[channel], block, count_block(counts, slot, channel, 0, block))
    row_work = singles.shape[1] // LANES * (words + 2 * counts.labels) // 2 + 4
    stack.work += 200 + 16 * words + 12 * row_work
    _price_leaves(pairs, frame, node)
    if not may_split(stack, frame, node):
        return False
    _bound_sides(pairs, frame)
    _consider_known_trees(pairs, frame)
    left, right = stack.nodes[stack.level + 1, 0], stack.nodes[stack.level + 1, 1]
    deep = min(floor_past_stump(stack, left), floor_past_stump(stack, right))
    if deep + 2 * stack.leaf_cost < cutoff(frame):
        tests = pairs.listed[: _list_supported(pairs, slot)]
        fill_pairs(counts, slot, tests, len(singles))
        marks[_BASE] = slot
        stack.work += len(tests) * len(singles) * row_work
    tests = pairs.listed[: _list_open(pairs, frame)]
    stack.work += len(tests) * row_work
    if len(tests):
        if words > 4 * CACHED_WORDS and marks[_BASE] != slot:
            # Only candidates need the weights, and there is one more channel for rows per leaf.
            is_last = deep + stack.leaf_cost >= cutoff(frame) and not node.min_rows
            fill_pairs(counts, slot, tests, counts.labels if is_last else len(singles))
        if counts.labels == 1:
            two_label_stumps(counts, slot, tests, pairs.losses)
        else:
            any_label_stumps(counts, slot, tests, node.min_rows, pairs.losses)
        _price_stumps(pairs, frame)
        _consider_known_trees(pairs, frame)
    return True


@inlined
def _price_leaves(pairs: Pairs, frame: Any, node: Any) -> None:
    stack, labels = pairs.stack, pairs.counts.labels
    singles, sides = pairs.counts.singles[frame.slot], pairs.sides[frame.slot]
    for block in range(0, singles.shape[1], LANES):
        for side in range(2):
            weight = _on_side(singles[labels], side, block)
            gain = _on_side(singles[0], side, block)
            if labels == 1:
                gain = weight + (larger(gain, 0 - gain) >> 1) >> 1
            for label in range(1, labels):
                gain = larger(gain, _on_side(singles[label], side, block))
            cost = widen(weight - gain, sides) * stack.error_cost + stack.leaf_cost
            if node.min_rows:
                is_small = _on_side(singles[labels + 1], side, block) < node.min_rows
                cost = choose(is_small, INFINITE, cost)
            store(sides[WEIGHT, side], block, widen(weight, sides) * stack.error_cost)
            store(sides[LEAF_COST, side], block, cost)
    consider(frame, sides[LEAF_COST, 0, 0], LEAF, LEAF, LEAF)


@inlined
def _label_bounds(pairs: Pairs, slot: int, side: int, block: int) -> Any:
    """Label bound: each label that a tree predicts costs a leaf, and saves at most its gain."""
    stack, singles, labels = pairs.stack, pairs.counts.singles[slot], pairs.counts.labels
    bound = load(pairs.sides[slot, WEIGHT, side], block)
    for label in range(labels):
        gain = widen(_on_side(singles[label], side, block), pairs.sides) * stack.error_cost
        bound = bound - larger(gain - stack.leaf_cost, 0)
    return bound


@inlined
def _on_side(singles: Any, side: int, block: int) -> Any:
    return singles[0] - load(singles, block) if side else load(singles, block)


@inlined
def _bound_sides(pairs: Pairs, frame: Any) -> None:
    """Subset bound: for B ⊆ A, opt(B) ≥ opt(A) - weight(A - B), as B's tree also serves A.

    Here A is the same side of the same test in the parent, whose limits are no tighter.
    """
    stack, slot = pairs.stack, frame.slot
    sides, above = pairs.sides[slot], pairs.sides[max(slot - 1, 0)]
    inherits = slot > 0 and pairs.marks[slot - 1, _UNLIMITED]
    for side in range(2):
        floor = floor_past_leaf(stack, stack.nodes[stack.level + 1, side])
        for block in range(0, sides.shape[2], LANES):
            leaf = load(sides[LEAF_COST, side], block)
            lower = choose(leaf < INFINITE, smaller(leaf, floor), INFINITE)
            if pairs.counts.labels > 2:  # for two, the leaf count bound says as much
                lower = larger(lower, _label_bounds(pairs, slot, side, block))
            if inherits:
                lost = load(above[WEIGHT, side], block) - load(sides[WEIGHT, side], block)
                lower = larger(lower, load(above[LOWER, side], block) - lost)
            store(sides[LOWER, side], block, lower)
            store(sides[UPPER, side], block, leaf)
    for block in range(pairs.postponed.shape[1]):
        pairs.postponed[slot, block] = 0


@inlined
def _lower_bounds(sides: Any, block: int) -> Any:
    """What a tree with each test at its root costs at least, or INFINITE if none is needed.

    Leaf accuracy bound (OSDT): if a side costs its whole weight or more, then the other side's
    tree serves all the rows as well, with fewer leaves. It includes the node support bound, as
    every side costs at least one leaf.
    """
    left, right = load(sides[LOWER, 0], block), load(sides[LOWER, 1], block)
    pays = (left < load(sides[WEIGHT, 0], block)) & (right < load(sides[WEIGHT, 1], block))
    return choose(pays, left + right, INFINITE)


@inlined
def _append(listed: Any, size: int, block: int, mask: int) -> int:
    while mask:
        listed[size] = block + lowest_bit(mask)
        size += 1
        mask &= mask - 1
    return size


@inlined
def _list_supported(pairs: Pairs, slot: int) -> int:
    """List test 0, and the tests that a descendant could use by the node support bound."""
    weights, size = pairs.sides[slot, WEIGHT], _append(pairs.listed, 0, 0, 1)
    for block in range(0, weights.shape[1], LANES):
        lighter = smaller(load(weights[0], block), load(weights[1], block))
        size = _append(pairs.listed, size, block, lighter >= pairs.stack.leaf_cost + 1)
    return size


@inlined
def _list_open(pairs: Pairs, frame: Any) -> int:
    """List the tests that may yet lead below the cutoff. Their `losses` are to be filled in."""
    sides, size = pairs.sides[frame.slot], 0
    for block in range(0, sides.shape[2], LANES):
        size = _append(pairs.listed, size, block, _lower_bounds(sides, block) < cutoff(frame))
        store(pairs.losses[0], block, -1)
        store(pairs.losses[1], block, -1)
    return size


@inlined
def _price_stumps(pairs: Pairs, frame: Any) -> None:
    stack, sides = pairs.stack, pairs.sides[frame.slot]
    for side in range(2):
        child = stack.nodes[stack.level + 1, side]
        two_leaves, floor = floor_past_leaf(stack, child), floor_past_stump(stack, child)
        for block in range(0, sides.shape[2], LANES):
            loss = load(pairs.losses[side], block)
            known = loss >= 0
            stump = widen(loss, sides) * stack.error_cost + two_leaves
            stump = choose(known & (loss < -NO_STUMP), stump, INFINITE)
            upper = smaller(load(sides[UPPER, side], block), stump)
            lower = load(sides[LOWER, side], block)
            store(sides[UPPER, side], block, upper)
            store(
                sides[LOWER, side],
                block,
                choose(known, larger(lower, smaller(upper, floor)), lower),
            )


@inlined
def _known_tree(sides: Any, side: int, test: int) -> int:
    return STUMP if sides[UPPER, side, test] < sides[LEAF_COST, side, test] else LEAF


@inlined
def _consider_known_trees(pairs: Pairs, frame: Any) -> None:
    sides = pairs.sides[frame.slot]
    for block in range(0, sides.shape[2], LANES):
        costs = load(sides[UPPER, 0], block) + load(sides[UPPER, 1], block)
        if costs < frame.best:
            cost = least(costs)
            test = block + lowest_bit(costs < cost + 1)
            consider(frame, cost, test, _known_tree(sides, 0, test), _known_tree(sides, 1, test))


@inner
def _learn(pairs: Pairs, frame: Any, node: Any) -> None:
    """Similarity bound (MurTree): opt(B) ≥ opt(A) - weight(A - B), for any two sides A and B.

    B's tree serves A ∩ B at no greater cost, unless leaves then become too small.
    """
    stack, counts, slot = pairs.stack, pairs.counts, frame.slot
    sides, children = pairs.sides[slot], stack.nodes[stack.level + 1]
    test = children[0].test
    if frame.postponed:
        pairs.postponed[slot, test // LANES] |= 1 << test % LANES
    left, right = children[0].lower, children[1].lower
    sides[LOWER, 0, test], sides[LOWER, 1, test] = left, right
    if node.min_rows:
        return
    # A bound crosses to the other side only if that side may have no more leaves.
    left_across = left if children[1].leaves <= children[0].leaves else 0
    right_across = right if children[0].leaves <= children[1].leaves else 0
    for block in range(0, sides.shape[2], LANES):
        both = (
            widen(count_block(counts, slot, counts.labels, test, block), sides) * stack.error_cost
        )
        only_this = sides[WEIGHT, 0, test] - both
        only_other = load(sides[WEIGHT, 0], block) - both
        neither = sides[WEIGHT, 1, test] - only_other
        lower = larger(left - only_this, right_across - neither)
        store(sides[LOWER, 0], block, larger(load(sides[LOWER, 0], block), lower))
        lower = larger(left_across - both, right - only_other)
        store(sides[LOWER, 1], block, larger(load(sides[LOWER, 1], block), lower))


@inlined
def _first_in_line(pairs: Pairs, frame: Any) -> int:
    chosen, first = -1, INFINITE
    for test in pairs.listed[: _list_open(pairs, frame)]:
        place = place_in_line(frame, test, 0)
        if place < first:
            chosen, first = test, place
    return chosen


@inner
def _pick(pairs: Pairs, frame: Any) -> int:
    """Make the open test with the cheapest known tree the candidate."""
    stack, sides = pairs.stack, pairs.sides[frame.slot]
    lowest, test, cheapest = splat(INFINITE, sides), -1, 4 * INFINITE
    for block in range(0, sides.shape[2], LANES):
        lower = _lower_bounds(sides, block)
        lowest = smaller(lowest, lower)
        costs = load(sides[UPPER, 0], block) + load(sides[UPPER, 1], block)
        costs = choose(pairs.postponed[frame.slot, block // LANES], costs + INFINITE, costs)
        costs = choose(lower < cutoff(frame), costs, cheapest)
        if costs < cheapest:
            cheapest = least(costs)
            test = block + lowest_bit(costs < cheapest + 1)
    if test < 0:
        frame.lower = min(frame.lower, least(lowest))
        return EXHAUSTED
    frame.insist = cheapest >= INFINITE
    if frame.insist and frame.seats > 1:
        test = _first_in_line(pairs, frame)
    for side in range(2):
        child = stack.nodes[stack.level + 1, side]
        child.test, child.tree = test, _known_tree(sides, side, test)
        child.lower, child.upper = sides[LOWER, side, test], sides[UPPER, side, test]
    rows, bits = stack.rows[stack.level, frame.side], pairs.bits[test]
    left, right = stack.rows[stack.level + 1, 0], stack.rows[stack.level + 1, 1]
    for word in range(len(rows)):
        left[word], right[word] = rows[word] & bits[word], rows[word] & ~bits[word]
    stack.work += 100 + 2 * len(rows)
    return CANDIDATE
