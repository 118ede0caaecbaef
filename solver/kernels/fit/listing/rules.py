"""Says whether the tree that a walk is building complies, and what function it computes.

`atoms[branch, word]` is the bit set of the atoms, on its test's axis, that take a branch. A slot's
*box* is the set of points that reach it: on each axis, the atoms that take all its branches.

The rules are judged loosely here, so that rounding drops no tree, and exactly by the board.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.numba_ext.jit import inlined, inner, lowest_bit, mixed, popcount

_ONE = np.uint64(1)


@inlined
def _box_word(walk: Any, at: int, axis: int, word: int) -> Any:
    atoms = ~np.uint64(0)
    while at:
        slot = walk.slots[at]
        if slot.axis == axis:
            atoms &= walk.atoms[slot.branch, word]
        at = slot.parent
    return atoms


@inlined
def boxes_meet(walk: Any, a: int, b: int, axis: int) -> bool:
    for word in range(walk.sizes[axis] // 64 + 1):
        if _box_word(walk, a, axis, word) & _box_word(walk, b, axis, word):
            return True
    return False


@inlined
def _has_values(walk: Any, at: int, axis: int) -> bool:
    """Whether the box has an atom on the axis besides the last, which stands for missing."""
    size = walk.sizes[axis]
    for word in range(size // 64 + 1):
        atoms = _box_word(walk, at, axis, word)
        if atoms and 64 * word + lowest_bit(atoms) < size:
            return True
    return False


@inlined
def _parting(slots: Any, a: int, b: int) -> tuple[int, int]:
    """Give the two children of one test under which two slots lie."""
    while slots[a].parent != slots[b].parent:  # a child comes after its parent
        if slots[a].parent > slots[b].parent:
            a = slots[a].parent
        else:
            b = slots[b].parent
    return a, b


@inner
def is_in_order(walk: Any, at: int) -> bool:
    """Whether a new leaf's output keeps the axes' directions, beside the leaves that are placed.

    Two points that differ in one column part at a test on it. So only leaves that part there
    are compared, and only if their boxes meet on every other axis.
    """
    slots, leaves = walk.slots, walk.graph.leaves
    for other in range(1, walk.size):
        if slots[other].leaf < 0 or not slots[other].is_watched or other == at:
            continue
        a, b = _parting(slots, at, other)
        axis, rise = slots[a].axis, leaves[slots[at].leaf].output - leaves[slots[other].leaf].output
        if rise * walk.directions[axis] * (slots[a].branch - slots[b].branch) >= -walk.loose[0]:
            continue
        meet = _has_values(walk, at, axis) and _has_values(walk, other, axis)
        for step in (at, other):
            while step and meet:
                meet = slots[step].axis == axis or boxes_meet(walk, at, other, slots[step].axis)
                step = slots[step].parent
        if meet:
            return False
    return True


@inner
def forced_loss(walk: Any, at: int) -> Any:
    """Bound the loss of an open slot's rows, by the outputs that its neighbours leave them.

    Take a placed leaf that parts from the slot at a test with a direction. A row of the slot that
    passes the leaf's tests on all other axes has a point of the leaf in line with it, and so cannot
    get a label that is out of order with the leaf's. Each such row loses at least what the best
    of the other labels does. The leaf that forces the most gives the bound.
    """
    graph, slots, rows, most = walk.graph, walk.slots, walk.forced_rows, 0.0
    own = graph.rows[graph.children[slots[at].child].ref]
    for other in range(1, walk.size):
        if slots[other].leaf < 0 or not slots[other].is_watched:
            continue
        a, b = _parting(slots, at, other)
        axis, label = slots[a].axis, graph.leaves[slots[other].leaf].label
        way = graph.slopes[slots[slots[a].parent].test] * (slots[a].branch - slots[b].branch)
        if way == 0 or not _has_values(walk, other, axis):
            continue
        for word in range(len(rows)):
            rows[word] = own[word]
        while other != b:
            for word in range(len(rows) if slots[other].axis != axis else 0):
                rows[word] &= graph.passing[slots[other].branch, word]
            other = slots[other].parent
        loss = 0.0
        for kind in range(len(graph.kinds)):
            if walk.regrets[np.int64(way > 0), label, kind]:
                count = np.int64(0)
                for word in range(len(rows)):
                    count += np.int64(popcount(rows[word] & graph.kind_rows[kind, word]))
                loss += count * walk.regrets[np.int64(way > 0), label, kind]
        most = max(most, loss)
        graph.stack.work += 20 + len(rows)
    return np.int64(most)


@inlined
def suits_its_sibling(walk: Any, at: int) -> bool:
    """Whether a slot that has just been decided keeps the shape of a list."""
    if at == 0 or not walk.lists_only:
        return True
    slot, parent = walk.slots[at], walk.slots[walk.slots[at].parent]
    sibling = walk.slots[2 * parent.first + 1 - at]
    if walk.in_order and 0 <= slot.test <= parent.test:
        return False
    # Each of these needs a plain leaf beside it.
    return not (_is_unusual(walk, slot) and _is_unusual(walk, sibling))


@inlined
def _is_unusual(walk: Any, slot: Any) -> bool:
    if slot.leaf < 0:
        return slot.test >= 0
    return walk.usual_label >= 0 and walk.graph.leaves[slot.leaf].label != walk.usual_label


@inlined
def true_cost(walk: Any) -> Any:
    """Give the finished tree's cost. It leaves the tree's rates in `walk.rates`."""
    graph, rates = walk.graph, walk.rates
    cost: Any = 0
    for rate in range(len(rates)):
        rates[rate] = 0
    for slot in walk.slots[: walk.size]:
        if slot.leaf >= 0:
            cost += graph.leaves[slot.leaf].cost
            for rate in range(len(rates)):
                rates[rate] += graph.rates[slot.leaf, rate]
    if walk.ratio_units:
        above, below = walk.ratio[0, -1], walk.ratio[1, -1]
        for rate in range(len(rates)):
            above += walk.ratio[0, rate] * rates[rate]
            below += walk.ratio[1, rate] * rates[rate]
        cost += np.int64(max(above, 0.0) / below * walk.ratio_units + 0.5)
    return cost


@inlined
def keeps_the_inequalities(walk: Any) -> bool:
    """Whether `walk.rates`, as `true_cost` left them, meet every inequality."""
    for at in range(len(walk.bounds)):
        total = 0.0
        for term in range(walk.first_terms[at], walk.first_terms[at + 1]):
            total += walk.factors[term] * walk.rates[walk.terms[term]]
        if total > walk.bounds[at]:
            return False
    return True


@inner
def fingerprint(walk: Any) -> Any:
    """The same for trees that compute the same function, and almost surely not for others.

    Each atom has a random weight, and those of an axis total 1 modulo 2^64. This is the integral
    of a hash of the output under those weights, which no way of parting the domain changes.
    """
    slots, total = walk.slots, np.uint64(0)
    for at in range(walk.size):
        if slots[at].leaf < 0:
            continue
        signature = walk.graph.leaves[slots[at].leaf].signature
        term, step = mixed(mixed(1, np.int64(np.rint(signature * 1e11))), 1), at
        while step:
            axis, above = slots[step].axis, slots[step].parent
            while above and slots[above].axis != axis:
                above = slots[above].parent
            if not above:  # the highest test on this axis stands for them all
                weight = np.uint64(0)
                for word in range(walk.sizes[axis] // 64 + 1):
                    atoms = _box_word(walk, at, axis, word)
                    while atoms:
                        weight += walk.weights[walk.starts[axis] + 64 * word + lowest_bit(atoms)]
                        atoms &= atoms - _ONE
                term *= weight
            step = slots[step].parent
        total += term
    return np.int64(total)
