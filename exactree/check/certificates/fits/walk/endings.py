"""Compiled loops that try every way to end a partial tree whose open slots have two levels left.

A slot gets a *top*: a test with a leaf or a stump on each side, or a single leaf. Each side then
gets a *piece*: that leaf or stump, with its labels. A choice is dropped only if the tree so far
breaks a rule, or if its cost with the least costs of the open parts reaches the budget.

A *branch* is twice a test, plus 1 for the side that fails it. A *path* is a list of branches.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from exactree.check.certificates.fits.rules import GREATEST
from exactree.check.certificates.fits.walk.tables import (
    BESIDE,
    NO_TREE,
    NOTHING,
    STUMP,
    Flags,
    Pricing,
    price_leaves,
)
from exactree.check.certificates.loops import Bits, Indices, Numbers, compiled, inlined, lowest

# The columns of a piece. Each of its two leaves has a label and the ends of its output. From
# PICKED on come the sums of the cells' columns over its leaves that have the positive label.
COST, TRUE_COST, TEST, LABEL, LOW, HIGH, PICKED = 0, 1, 2, 3, 5, 7, 9
# The columns of a top: its least cost, its test, the kinds of its sides, and its leaves.
TOP_COST, TOP_TEST, KINDS, TOP_LEAVES = 0, 1, 2, 4
UNFINISHED = -NO_TREE
_TIE = 1e-12  # Outputs that differ by this share or less may be equal but for rounding.
allocating = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)


class Rules(NamedTuple):
    axes: Indices  # [branch]: its axis, or -1 for the test that all pass
    atoms: Bits  # [branch, word]: the atoms of its axis that take it
    values: Bits  # [axis, word]: the atoms that are not the missing value
    directions: Indices  # [axis]: 1 if the output may not fall along it, -1 if not rise, or 0
    ranks: Numbers  # [label]: its output, unless that is a ratio of two columns
    output_column: int  # of that ratio's numerator, or -1
    most_columns: int
    least: Numbers  # [column]: the least sum in a leaf
    is_tied: bool  # whether a leaf may have a reason not to take its best label
    label_doubt: float  # for each row, by how much a label's column may be rounded down
    true_column: int  # the first of the labels' true costs
    true_leaf_cost: float
    cell_column: int  # the first of the cells, which are the last columns
    positive: int
    factors: Numbers  # [inequality, cell]
    bounds: Numbers  # [inequality]


class Ending(NamedTuple):
    """A partial tree. If it is not `is_whole` it is a subtree, which no rule on rates binds.

    A whole tree that complies and truly costs less than c costs less than `zoom` × c + `shift`.
    """

    tables: Numbers  # [slot, column, a, b]
    paths: Indices  # [slot, place]: filled up with the branch that all take, and with two to spare
    tops: Numbers  # [top, column]: each slot's, from the cheapest on
    tops_from: Indices
    rest: Numbers  # [slot, leaves]: the least cost of the slots after it, with at most so many
    elsewhere: Numbers  # [slot, branch]: the least cost of all the tree but that side
    is_whole: bool
    zoom: float
    shift: float


@inlined
def _shared(rules: Rules, first: Indices, second: Indices, axis: int, word: int) -> np.uint64:
    """Give the atoms of an axis that take both paths."""
    atoms = ~np.uint64(0)
    for at in range(len(first)):
        if rules.axes[first[at]] == axis:
            atoms &= rules.atoms[first[at], word]
        if rules.axes[second[at]] == axis:
            atoms &= rules.atoms[second[at], word]
    return atoms


@inlined
def _meet(rules: Rules, first: Indices, second: Indices, axis: int) -> bool:
    for word in range(rules.atoms.shape[1] if axis >= 0 else 0):
        if _shared(rules, first, second, axis, word):
            return True
    return axis < 0


@inlined
def _first_value(rules: Rules, path: Indices, axis: int) -> int:
    for word in range(rules.atoms.shape[1]):
        atoms = _shared(rules, path, path, axis, word) & rules.values[axis, word]
        if atoms:
            return 64 * word + lowest(atoms)
    return -1


@compiled
def _must_not_be_below(rules: Rules, leaf: Indices, other: Indices) -> bool:
    """Say whether a point of the other leaf gets to this one by moving along a direction.

    Then the two are apart on that axis alone, and both have a value there that is not missing.
    """
    apart = -1
    for branch in leaf:
        axis = rules.axes[branch]
        if axis != apart and not _meet(rules, leaf, other, axis):
            if apart >= 0 or not rules.directions[axis]:
                return False
            apart = axis
    if apart < 0:
        return False
    ours, theirs = _first_value(rules, leaf, apart), _first_value(rules, other, apart)
    return min(ours, theirs) >= 0 and (ours - theirs) * rules.directions[apart] > 0


@compiled
def _is_in_order(rules: Rules, paths: Indices, outputs: Numbers, new: int) -> bool:
    """Compare a new leaf with the placed ones. An output is given by its ends."""
    for old in range(new):
        if outputs[new, 1] < outputs[old, 0] and _must_not_be_below(rules, paths[new], paths[old]):
            return False
        if outputs[old, 1] < outputs[new, 0] and _must_not_be_below(rules, paths[old], paths[new]):
            return False
    return True


@inlined
def _with_axis(rules: Rules, used: Indices, count: int, branch: int) -> int:
    """Add a branch's axis to the first `count` of those used, and give how many there then are."""
    axis = rules.axes[branch]
    if axis < 0 or rules.most_columns >= len(rules.directions):
        return count
    for at in range(count):
        if used[at] == axis:
            return count
    used[count] = axis
    return count + 1


@inlined
def _sum(table: Numbers, first: int, second: int) -> float:
    """Give a column's sum over the items that take two branches."""
    a, b, every = first >> 1, second >> 1, len(table) - 1
    both, of_b = table[min(a, b), max(a, b)], table[b, b]
    of_first = table[every, every] - table[a, a] if first & 1 else table[a, a]
    both = of_b - both if first & 1 else both
    return of_first - both if second & 1 else both


@inlined
def _label_cost(rules: Rules, pricing: Pricing, sums: Numbers, least: float, label: int) -> float:
    """Give the cost of a leaf with a label, from its sums and its least cost.

    A leaf that outputs its own shares has the likeliest label, and the first of those at a tie.
    With no weight it may have any.
    """
    if not rules.is_tied:
        return least if label == 0 else NO_TREE
    if pricing.criterion == GREATEST:
        return max(sums[label] + pricing.leaf_cost, least)
    doubt = rules.label_doubt * sums[pricing.count_column]
    for other in range(pricing.targets if sums[pricing.targets] else 0):
        if sums[other] - sums[label] > doubt - 0.5 * (other < label):
            return NO_TREE
    return least


@inlined
def _describe(rules: Rules, pricing: Pricing, sums: Numbers, piece: Numbers, side: int) -> None:
    """Add to a piece what one of its leaves truly costs, outputs and picks."""
    label, rows = int(piece[LABEL + side]), sums[pricing.count_column]
    piece[LOW + side] = piece[HIGH + side] = rules.ranks[label]
    if rules.output_column >= 0:  # Each row's numerator is rounded down, and its denominator up.
        above, below = sums[rules.output_column], sums[rules.output_column + 1]
        piece[LOW + side] = above / below * (1 - _TIE)
        piece[HIGH + side] = (above + rows) / (below - rows) if below > rows else np.inf
    if rules.true_column:
        piece[TRUE_COST] += sums[rules.true_column + label] + rules.true_leaf_cost
    for cell in range(len(piece) - PICKED if label == rules.positive else 0):
        piece[PICKED + cell] += sums[rules.cell_column + cell]


@allocating
def _pieces(
    rules: Rules, pricing: Pricing, table: Numbers, path: Indices, kind: int, limit: float
) -> Numbers:
    """List, from the cheapest on, the pieces at the end of a path that cost less than the limit.

    Neither a stump with one label nor a leaf that no point reaches is listed. Without it a tree
    is the same function, keeps every rule, and has fewer leaves.
    """
    every, labels, count = table.shape[1] - 1, len(rules.ranks) if rules.is_tied else 1, 0
    tests, leaves = (np.arange(every), 2) if kind == STUMP else (np.full(1, every), 1)
    used, columns = np.empty(len(path), np.int64), 0
    for branch in path:
        columns = _with_axis(rules, used, columns, branch)
    for test in tests:
        if _with_axis(rules, used, columns, 2 * test) <= rules.most_columns:
            tests[count], count = test, count + 1
    sums, least = np.empty((len(table), 2 * count)), np.empty(2 * count)
    for column in range(pricing.count_column + 1):
        for at in range(2 * count):
            sums[column, at] = _sum(table[column], path[-2], 2 * tests[at >> 1] + (at & 1))
    price_leaves(pricing, sums, least)
    pieces = np.empty((count * labels**leaves, PICKED + len(table) - rules.cell_column))
    paths, outputs, found = np.empty((2, len(path)), np.int64), np.empty((2, 2)), 0
    for at in range(count):
        is_allowed = least[2 * at] + least[2 * at + 1] * (leaves - 1) < limit
        for side in range(leaves if is_allowed else 0):
            for place in range(len(path)):
                paths[side, place] = path[place]
            paths[side, -1] = 2 * tests[at] + side
            for column in range(len(table)):
                sums[column, 2 * at + side] = _sum(table[column], path[-2], paths[side, -1])
                is_allowed &= sums[column, 2 * at + side] >= rules.least[column]
            for branch in paths[side, -2:]:
                is_allowed &= _meet(rules, paths[side], paths[side], rules.axes[branch])
        for choice in range(labels**leaves if is_allowed else 0):
            piece = pieces[found]
            piece[:] = 0
            piece[TEST], piece[LABEL], piece[LABEL + 1] = (
                tests[at],
                choice % labels,
                choice // labels,
            )
            for side in range(leaves):
                own, label = sums[:, 2 * at + side], int(piece[LABEL + side])
                piece[COST] += _label_cost(rules, pricing, own, least[2 * at + side], label)
                _describe(rules, pricing, own, piece, side)
                outputs[side, 0], outputs[side, 1] = piece[LOW + side], piece[HIGH + side]
            has_one_label = leaves == 2 and piece[LABEL] == piece[LABEL + 1]
            found += (
                piece[COST] < limit
                and not (has_one_label and rules.is_tied and pricing.criterion == GREATEST)
                and not (kind == BESIDE and 0 <= pricing.usual_label != piece[LABEL])
                and _is_in_order(rules, paths, outputs, leaves - 1)
            )
    return pieces[np.argsort(pieces[:found, COST])]


@inlined
def _keeps_the_rates(rules: Rules, picked: Numbers) -> bool:
    for at in range(len(rules.bounds)):
        total = 0.0
        for cell in range(len(picked)):
            total += rules.factors[at, cell] * picked[cell]
        if total > rules.bounds[at]:
            return False
    return True


@allocating
def cheapest_ending(
    rules: Rules, pricing: Pricing, ending: Ending, best: float, steps: int, stop: Flags
) -> float:
    """Give the least cost below `best` of an ending that complies, or else `best`.

    Each slot takes three *turns*: its top, and the piece of each side. After so many steps, or at
    a stop, it gives UNFINISHED.
    """
    slots, cells = len(ending.paths), ending.tables.shape[1] - rules.cell_column
    turns, budget = 3 * slots + 1, ending.zoom * best + ending.shift
    # Before each turn: the cost and the true cost so far, and the picked sums.
    spent, true, picked = np.zeros(turns), np.zeros(turns), np.zeros((turns, cells))
    # And the leaves that are left, the placed leaves, the unusual ones, and the axes in use.
    left, placed, unusual, columns = np.zeros((4, turns), np.int64)
    cursor, used = np.zeros(turns, np.int64), np.zeros(len(rules.directions) + 1, np.int64)
    paths, outputs = (
        np.zeros((4 * slots, ending.paths.shape[1]), np.int64),
        np.zeros((4 * slots, 2)),
    )
    for taken in ending.paths.ravel():
        columns[0] = _with_axis(rules, used, columns[0], taken)
    # The lists of pieces are kept, by slot, branch and kind. The first is that of no piece.
    lists, known = [np.zeros((1, PICKED + cells))], np.zeros((slots, len(rules.axes), 3), np.int64)
    chosen, is_watched = np.zeros(turns, np.int64), rules.directions.any()
    turn, left[0] = 0 if columns[0] <= rules.most_columns else -1, ending.rest.shape[1] - 1
    while turn >= 0:
        slot, after, steps = turn // 3, turn + 1, steps - 1
        if steps < 0 or stop[0]:
            return UNFINISHED
        if slot == slots:
            cost = true[turn] if rules.true_column and ending.is_whole else spent[turn]
            if cost < best and (not ending.is_whole or _keeps_the_rates(rules, picked[turn])):
                best, budget = cost, ending.zoom * cost + ending.shift
            turn -= 1
            continue
        at, cursor[turn], cursor[after] = cursor[turn], cursor[turn] + 1, 0
        spent[after], true[after], left[after] = spent[turn], true[turn], left[turn]
        placed[after], unusual[after], columns[after] = placed[turn], unusual[turn], columns[turn]
        for cell in range(cells):
            picked[after, cell] = picked[turn, cell]
        if turn % 3 == 0:
            at += ending.tops_from[slot]
            room = budget - spent[turn] - ending.rest[slot, -1]
            if at == ending.tops_from[slot + 1] or ending.tops[at, TOP_COST] >= room:
                turn -= 1
                continue
            test = int(ending.tops[at, TOP_TEST])
            left[after] -= int(ending.tops[at, TOP_LEAVES])
            columns[after] = _with_axis(rules, used, columns[turn], 2 * test)
            if left[after] < 0 or columns[after] > rules.most_columns:
                continue
            room = budget - spent[turn] - ending.rest[slot, left[after]]
            if ending.tops[at, TOP_COST] >= room:
                continue
            for side in range(2):
                kind, branch = int(ending.tops[at, KINDS + side]), 2 * test + side
                if kind != NOTHING and not known[slot, branch, kind]:
                    path, table = ending.paths[slot].copy(), ending.tables[slot]
                    path[-2], known[slot, branch, kind] = branch, len(lists)
                    limit = budget - ending.elsewhere[slot, branch]
                    lists.append(_pieces(rules, pricing, table, path, kind, limit))
                    steps -= len(rules.axes)
                chosen[after + side] = 0 if kind == NOTHING else known[slot, branch, kind]
                pieces = lists[chosen[after + side]]
                spent[after] += pieces[0, COST] if len(pieces) else NO_TREE
            chosen[turn] = test
            if spent[after] + ending.rest[slot, left[after]] < budget:
                turn = after
            continue
        pieces = lists[chosen[turn]]
        if at < len(pieces):
            spent[after] += pieces[at, COST] - pieces[0, COST]
        if at == len(pieces) or spent[after] + ending.rest[slot, left[after]] >= budget:
            turn -= 1
            continue
        test, is_allowed = int(pieces[at, TEST]), True
        leaves = 0 if not chosen[turn] else 1 if rules.axes[2 * test] < 0 else 2
        if leaves:
            columns[after] = _with_axis(rules, used, columns[turn], 2 * test)
        for side in range(leaves if columns[after] <= rules.most_columns else 0):
            unusual[after] += 0 <= pricing.usual_label != pieces[at, LABEL + side]
            if is_watched and is_allowed:
                new, placed[after] = placed[after], placed[after] + 1
                for place in range(paths.shape[1]):
                    paths[new, place] = ending.paths[slot, place]
                paths[new, -2], paths[new, -1] = (
                    2 * chosen[3 * slot] + turn % 3 - 1,
                    2 * test + side,
                )
                outputs[new, 0], outputs[new, 1] = pieces[at, LOW + side], pieces[at, HIGH + side]
                is_allowed = _is_in_order(rules, paths, outputs, new)
        if is_allowed and unusual[after] <= 1 and columns[after] <= rules.most_columns:
            true[after] += pieces[at, TRUE_COST]
            for cell in range(cells):
                picked[after, cell] += pieces[at, PICKED + cell]
            turn = after
    return best
