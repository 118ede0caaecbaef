"""Compiled loops that sum the columns of some items, for each test that they pass.

An *item* is the rows that no test tells apart, and a set of items is an array of bits. Every
column holds whole numbers with totals below 2^53, so that all these sums are exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.loops import (
    ONE,
    Bits,
    Indices,
    Numbers,
    compiled,
    has,
    inlined,
    lowest,
    ones,
    put,
)

# The columns that follow those of the target, counted from there.
WEIGHT, COUNT, OWN = range(3)
# The cells of `Node.sizes`: its binary tests, those with their padding, all its tests, the columns
# that it sums, and the words that its items are packed in, or 0.
MOVES, PADDED, TESTS, COLUMNS, WORDS, SIZES = range(6)
PADDING = 16  # tests that no item passes, so that no loop ends in part of a vector
# The sets whose sums a node holds: some of its items, the others, and all.
INSIDE, OUTSIDE, ALL = range(3)


class Items(NamedTuple):
    """The distinct rows of a fit, with their tests.

    A *chain* is a run of tests, each passed by the items of the one before and some more.

    An item *enters* a chain at the first test that it passes. Its weight is stored less its
    target's columns, which mostly leaves a 0 that need not be summed.
    """

    columns: Numbers  # [item, column]
    targets: int  # how many columns the target has
    weights: Numbers  # [item]
    kinds: Indices  # [item]: equal for neighbours that have equal columns
    entered: NDArray[np.int32]  # the tests at which each item enters, from `entered_from[item]`
    entered_from: Indices
    entering: NDArray[np.int32]  # the items that enter at each test, from `entering_from[test]`
    entering_from: Indices
    chains: Indices  # [test]: the first test of its chain
    fans: Indices  # the tests from `fans[f]` to `fans[f + 1]` are the children of a multiway test


class Node(NamedTuple):
    """One set of items, with the tests that matter to it under numbers of its own."""

    sizes: Indices
    rows: Bits
    members: Indices  # its items, by their bit in `packed`; -1 where a bit has none
    tests: Indices  # [own number]: the test
    numbers: NDArray[np.uint32]  # [test]: the own number at which its items enter
    goes_on: Numbers  # [own number]: 1 if it is in the chain of the one before, or else 0
    packed: Bits  # [word, own number]: the items that pass. Those of a word have equal columns.
    chosen: Bits  # the items to sum: in `packed`'s words if there are any
    counted: Bits  # the items that `entries` holds
    entries: Numbers  # [column, own number]: sums over those of them that enter there
    sums: Numbers  # [set, column, own number]: sums over the items of the set that pass
    totals: Numbers  # [set, column]


def new_node(items: Items) -> Node:
    count, columns = items.columns.shape
    words, tests = count // 64 + 1, len(items.chains) + 3 * PADDING
    tests -= tests % PADDING
    most_words = min(2 * words + 64, 2**21 // tests)
    return Node(
        np.zeros(SIZES, np.int64),
        np.zeros(words, np.uint64),
        np.zeros(64 * most_words, np.int64),
        np.zeros(tests, np.int64),
        np.zeros(tests, np.uint32),
        np.zeros(tests),
        np.zeros((most_words, tests), np.uint64),
        np.zeros(max(words, most_words), np.uint64),
        np.zeros(words, np.uint64),
        np.zeros((columns, tests)),
        np.zeros((3, columns, tests)),
        np.zeros((4, columns)),
    )


@compiled
def side_of(items: Items, rows: Bits, test: int, side: int, part: Bits) -> None:
    """Write the rows that pass the test, for side 0, or else those that fail it."""
    part[:] = 0
    first, last = items.entering_from[items.chains[test]], items.entering_from[test + 1]
    for item in items.entering[first:last]:
        put(part, item)
    for word in range(len(rows)):
        part[word] = rows[word] & (~part[word] if side else part[word])


@compiled
def lay_out(items: Items, node: Node, columns: int, least_weight: float) -> None:
    """Number the tests of `node.rows`, and sum so many columns over all of them.

    A binary test is left out if it parts the weight as the one before it does, or if one of its
    sides weighs no more than `least_weight`.
    """
    weights, binary = node.entries[0, : len(items.chains)], items.fans[0]
    weights[:] = 0
    total, entries, words, kind, room = 0.0, 0, 0, -1, 0
    for word in range(len(node.rows)):
        rest = node.rows[word]
        while rest:
            item = 64 * word + lowest(rest)
            rest &= rest - ONE
            weight = items.weights[item]
            entered = items.entered[items.entered_from[item] : items.entered_from[item + 1]]
            total, entries = total + weight, entries + len(entered)
            # An item with rows and no weight still tells tests apart, where rows are counted.
            is_counted = weight == 0 and columns > items.targets + COUNT
            for test in entered:
                weights[np.uint32(test)] += weight
                if is_counted:
                    node.numbers[test] = len(node.numbers)
            if items.kinds[item] != kind or room == 0:
                words, kind, room = words + 1, items.kinds[item], 64
                node.members[64 * words - 64 : 64 * words] = -1
            if words <= len(node.packed):
                node.members[64 * words - room] = item
            room -= 1
    moves, passing, spare = 0, 0.0, len(node.tests) - 1
    for test in range(binary):
        passing = weights[test] + (passing if items.chains[test] < test else 0)
        is_new = weights[test] > 0 or node.numbers[test] == len(node.numbers)
        if is_new and min(passing, total - passing) > least_weight:
            node.tests[moves] = test
            node.goes_on[moves] = moves > 0 and node.tests[moves - 1] >= items.chains[test]
            moves += 1
    later = moves
    for test in range(binary - 1, -1, -1):
        later -= later > 0 and node.tests[later - 1] == test
        is_on_chain = later < moves and items.chains[node.tests[later]] == items.chains[test]
        node.numbers[test] = later if is_on_chain else spare
    padded = moves - moves % PADDING + PADDING
    tests = padded + len(items.chains) - binary
    node.goes_on[moves:tests] = 0
    for at in range(padded, tests):
        node.tests[at] = at - padded + binary
        node.numbers[at - padded + binary] = at
    is_packed = words <= len(node.packed) and words * tests < entries + 8 * tests
    node.sizes[MOVES], node.sizes[PADDED], node.sizes[TESTS] = moves, padded, tests
    node.sizes[COLUMNS], node.sizes[WORDS] = columns, words * is_packed
    if is_packed:
        _pack(items, node)
    else:
        node.entries[:columns, :tests], node.counted[:], node.totals[-1] = 0, 0, 0
    choose(node, node.rows)
    sum_chosen(items, node, ALL)


@inlined
def _pack(items: Items, node: Node) -> None:
    for word in range(node.sizes[WORDS]):
        packed = node.packed[word]
        packed[: node.sizes[TESTS]] = 0
        for bit in range(64):
            item = node.members[64 * word + bit]
            if item >= 0:
                for test in items.entered[items.entered_from[item] : items.entered_from[item + 1]]:
                    packed[node.numbers[np.uint32(test)]] |= ONE << np.uint64(bit)
        for at in range(1, node.sizes[MOVES]):
            if node.goes_on[at]:
                packed[at] |= packed[at - 1]


@inlined
def choose(node: Node, rows: Bits) -> None:
    """Choose those of the node's items that are among the rows."""
    for word in range(node.sizes[WORDS]):
        bits = np.uint64(0)
        for bit in range(64):
            item = node.members[64 * word + bit]
            if item < 0:
                break
            bits |= has(rows, item) << np.uint64(bit)
        node.chosen[word] = bits
    for word in range(0 if node.sizes[WORDS] else len(rows)):
        node.chosen[word] = rows[word] & node.rows[word]


@inlined
def choose_passing(items: Items, node: Node, at: int) -> None:
    """Choose the items that pass the node's test of this number."""
    for word in range(node.sizes[WORDS]):
        node.chosen[word] = node.packed[word, at]
    if not node.sizes[WORDS]:
        side_of(items, node.rows, node.tests[at], 0, node.chosen[: len(node.rows)])


@compiled
def sum_chosen(items: Items, node: Node, into: int) -> None:
    sums, totals, tests = node.sums[into], node.totals[into], node.sizes[TESTS]
    if node.sizes[WORDS]:
        _sum_words(items, node, sums, totals)
    else:
        _sum_entries(items, node, sums, totals)
    weights = sums[items.targets + WEIGHT]
    for column in range(items.targets):
        own = sums[column]
        totals[items.targets + WEIGHT] += totals[column]
        for at in range(tests):
            weights[at] += own[at]


@inlined
def _sum_words(items: Items, node: Node, sums: Numbers, totals: Numbers) -> None:
    for column in range(node.sizes[COLUMNS]):
        own, totals[column] = sums[column, : node.sizes[TESTS]], 0
        own[:] = 0
        for word in range(node.sizes[WORDS]):
            chosen, amount = node.chosen[word], items.columns[node.members[64 * word], column]
            if chosen and amount:
                totals[column] += amount * ones(chosen)
                packed = node.packed[word]
                for at in range(len(own)):
                    own[at] += amount * np.int32(ones(packed[at] & chosen))


@inlined
def _sum_entries(items: Items, node: Node, sums: Numbers, totals: Numbers) -> None:
    """Bring the sums up to date for a set of items.

    Only the items that differ from those of the last time are added, or taken away.
    """
    kept, numbers = node.totals[-1], node.numbers
    for word in range(len(node.counted)):
        rest = node.counted[word] ^ node.chosen[word]
        node.counted[word] = node.chosen[word]
        while rest:
            item = 64 * word + lowest(rest)
            rest &= rest - ONE
            sign = 1.0 if has(node.chosen, item) else -1.0
            for column in range(node.sizes[COLUMNS]):
                amount = sign * items.columns[item, column]
                if amount:
                    kept[column] += amount
                    entries = node.entries[column]
                    for test in items.entered[
                        items.entered_from[item] : items.entered_from[item + 1]
                    ]:
                        entries[numbers[np.uint32(test)]] += amount
    for column in range(node.sizes[COLUMNS]):
        own, entries, passing = sums[column], node.entries[column], 0.0
        totals[column] = kept[column]
        for at in range(node.sizes[TESTS]):
            if not node.goes_on[at]:
                passing = 0.0
            passing += entries[at]
            own[at] = passing


@inlined
def sum_the_others(node: Node) -> None:
    for column in range(node.sizes[COLUMNS]):
        node.totals[OUTSIDE, column] = node.totals[ALL, column] - node.totals[INSIDE, column]
        outside, inside = node.sums[OUTSIDE, column], node.sums[INSIDE, column]
        whole = node.sums[ALL, column]
        for at in range(node.sizes[TESTS]):
            outside[at] = whole[at] - inside[at]
