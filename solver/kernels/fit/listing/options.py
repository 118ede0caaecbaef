"""Lists a node's options: its leaves and stumps exactly, and deeper trees by the screen's bounds.

`graph.sums[test]` holds the sums of `table` over the node's rows that pass a test, and the two
rows after the last test's are scratch.
"""

import math
from typing import Any

import numpy as np

from exactree.solver.kernels.fit.layout import GAINS, SQUARES
from exactree.solver.kernels.fit.leaves import list_rows
from exactree.solver.kernels.fit.listing.graph import (
    CHILDREN_FULL,
    DONE,
    LEAVES_FULL,
    OPTIONS_FULL,
    PAUSED,
    UNMET,
    Graph,
    is_loose,
    leaf_ref,
)
from exactree.solver.kernels.fit.listing.sums import sum_rows, sums_of_sides
from exactree.solver.kernels.fit.screens.criteria import NO_GAIN, round_rows
from exactree.solver.kernels.fit.screens.screen import see_further, see_leaves, sum_by_test
from exactree.solver.kernels.fit.stack import INFINITE
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel

# The values of `graph.labelling`: which labels a leaf may take under GAINS.
ONE_BEST, EVERY_BEST, ANY = range(3)


@inner
def begin(graph: Graph, at: int, reach: int) -> None:
    """Make a node `pending`. Only stumps are so many that it pays to leave the dear ones out."""
    screen, sums, node = graph.screen, graph.sums, graph.nodes[at]
    sum_rows(graph, graph.rows[at])
    graph.pending, graph.sight, graph.reach = at, 0, reach if node.depth == 1 else INFINITE
    if node.depth > 1:
        members = graph.members[: list_rows(graph.rows[at], graph.members)]
        for column in range(len(screen.sums)):
            screen.sums[column] = sums[0, column]
        round_rows(
            screen, members, _loss(graph, sums[0], _best_label(graph, sums[0])), graph.min_rows
        )
        see_leaves(screen, members, graph.gains)
        sum_by_test(screen, members, screen.apart, graph.gains_apart)
        graph.stack.work += len(members) * graph.binary // 3


@inner
def go_on(graph: Graph) -> int:
    """Do a slice of the pending node. DONE once its options are listed."""
    node = graph.nodes[graph.pending]
    if graph.sight < min(node.depth - 1, 2) and graph.binary > 1:
        rows = graph.rows[graph.pending]
        graph.sight += see_further(graph.screen, graph.stack, rows, graph.live, graph.gains)
        return PAUSED
    used = graph.options_used, graph.children_used, graph.leaves_used
    reason = _list(graph, node)
    if reason != DONE:
        graph.options_used, graph.children_used, graph.leaves_used = used
        return reason
    node.first, node.end, node.reach, graph.pending = used[0], graph.options_used, graph.reach, -1
    lowest = graph.reach
    for at in range(node.first, node.end):
        lowest = min(lowest, graph.options[at].lower)
    node.lower = max(node.lower, lowest)
    _sort(graph.order[node.first : node.end], node.first)
    graph.stack.work += 30 * graph.binary + 60 * (node.end - node.first)
    return DONE


@kernel
def _sort(order: Any, first: int) -> None:
    """It holds each option's key, and then their positions by rising key."""
    ranked = np.argsort(order)
    for at in range(len(order)):
        order[at] = first + ranked[at]


@inlined
def _list(graph: Graph, node: Any) -> int:
    sums, labels = graph.sums, graph.labels
    whole, first, second = sums[0], sums[-1], sums[-2]
    for test in range(len(graph.axes) if node.depth else 1):
        arity = graph.branches[test + 1] - graph.branches[test]
        if graph.leaves_used + 2 * labels > len(graph.leaves):
            return LEAVES_FULL
        if graph.options_used + labels * labels > len(graph.options):
            return OPTIONS_FULL
        if graph.children_used + arity * labels * labels > len(graph.children):
            return CHILDREN_FULL
        if test == 0:
            start = graph.leaves_used
            add_leaves(graph, whole, INFINITE)
            for record in range(start, graph.leaves_used):
                guide = graph.leaves[record].guide
                _add_option(graph, -1, record, False, guide, guide)
        elif test >= graph.binary:
            _add_fan(graph, test)
        else:
            count, total = sums[test, graph.count], whole[graph.count]
            is_idle = count == 0 or count == total
            if min(count, total - count) < graph.min_rows or (is_idle and not graph.keeps_idle):
                continue
            if node.depth == 1 and _is_too_dear(graph, test):
                continue
            sums_of_sides(graph, test, first, second)
            if node.depth == 1:
                _add_stumps(graph, test, is_idle, first, second)
            else:
                _add_split(graph, node, test, is_idle)
    return DONE


@inlined
def _add_option(graph: Graph, test: int, first: int, is_idle: bool, lower: int, key: int) -> None:
    option = graph.options[graph.options_used]
    option.test, option.first, option.is_idle, option.lower = test, first, is_idle, lower
    graph.order[graph.options_used] = key
    graph.options_used += 1


@inlined
def _add_child(graph: Graph, ref: int, lower: int) -> None:
    graph.children[graph.children_used].ref = ref
    graph.children[graph.children_used].lower = lower
    graph.children_used += 1


@inlined
def _best_label(graph: Graph, sums: Any) -> int:
    """That of the greatest gain or mass. With no mass at all, it is that of the whole table."""
    if graph.screen.criterion != GAINS and not graph.masses:
        return 0
    best = graph.likeliest if sums[graph.count - 1] == 0 else 0
    for label in range(graph.labels):
        best = label if sums[graph.masses + label] > sums[graph.masses + best] else best
    return best


@inlined
def _loss(graph: Graph, sums: Any, label: int) -> float:
    criterion, weight = graph.screen.criterion, sums[graph.count - 1]
    if criterion == GAINS:
        return weight - sums[label]
    loss = sums[graph.apart]
    for total in sums[: graph.count - 1]:
        if criterion == SQUARES:
            loss -= total * total / max(weight, 1)
        else:
            loss -= total * math.log(max(total, 1) / max(weight, 1))
    return max(loss, 0.0)


@inlined
def _price(graph: Graph, loss: float, leaves: int) -> int:
    return np.int64(loss + 0.5) * graph.stack.error_cost + leaves * graph.stack.leaf_cost


@inner
def add_leaves(graph: Graph, sums: Any, reach: int) -> None:
    """Record a leaf for these sums under each label that it may take."""
    best, weight = _best_label(graph, sums), sums[graph.count - 1]
    if sums[graph.count] < graph.min_rows or (graph.needs_weight and weight == 0):
        return
    for rate in range(len(graph.floors)):
        if sums[graph.rated + rate] < graph.floors[rate]:
            return
    is_label = graph.screen.criterion == GAINS
    for label in range(graph.labels):
        is_tie = graph.labelling == EVERY_BEST and is_label and _ties(graph, sums, label, best)
        if not (label == best or is_tie or (graph.labelling == ANY and is_label)):
            continue
        leaf = graph.leaves[graph.leaves_used]
        leaf.guide = leaf.cost = _price(graph, _loss(graph, sums, label), 1)
        if leaf.guide >= reach:
            continue
        if graph.true:
            leaf.cost = np.int64(sums[graph.true + label]) * graph.error_cost + graph.leaf_cost
        leaf.label, leaf.output, leaf.signature = label, graph.outputs[label], label
        if graph.masses:
            leaf.output = leaf.signature = 0.0
            for other in range(graph.labels):
                share = sums[graph.masses + other] / max(weight, 1)
                leaf.output += share * graph.outputs[other]
                leaf.signature += share * math.sin(other)
        elif not is_label:
            leaf.output = leaf.signature = sums[0] / max(weight, 1) * graph.reals[0]
        for rate in range(graph.rates.shape[1]):
            added = sums[graph.rated + rate] * graph.counted[label, rate]
            graph.rates[graph.leaves_used, rate] = added
        graph.leaves_used += 1


@inlined
def _ties(graph: Graph, sums: Any, label: int, best: int) -> bool:
    """Whether a label is as good as the best. Each row's cost may have been rounded by `tie`."""
    return sums[best] - sums[label] <= graph.tie * sums[graph.count]


@inlined
def are_alike(a: Any, b: Any) -> bool:
    """Two such leaves under one test are no better than one leaf in its place."""
    return abs(a.signature - b.signature) <= 1e-13


@inlined
def _is_too_dear(graph: Graph, test: int) -> bool:
    """A quick look at a stump with labels, which most often settles that it is out of reach."""
    if graph.screen.criterion != GAINS:
        return False
    sums, passed, failed = graph.sums, 0.0, 0.0
    for label in range(graph.labels):
        passed = max(passed, sums[test, label])
        failed = max(failed, sums[0, label] - sums[test, label])
    return _price(graph, sums[0, graph.count - 1] - passed - failed, 2) >= graph.reach


@inlined
def _add_stumps(graph: Graph, test: int, is_idle: bool, first: Any, second: Any) -> None:
    costs = (
        _price(graph, _loss(graph, first, _best_label(graph, first)), 1),
        _price(graph, _loss(graph, second, _best_label(graph, second)), 1),
    )
    if costs[0] + costs[1] >= graph.reach:
        return
    start, options = graph.leaves_used, graph.options_used
    add_leaves(graph, first, graph.reach - costs[1])
    middle = graph.leaves_used
    add_leaves(graph, second, graph.reach - costs[0])
    for a in range(start, middle):
        for b in range(middle, graph.leaves_used):
            cost = graph.leaves[a].guide + graph.leaves[b].guide
            fall = (graph.leaves[a].output - graph.leaves[b].output) * graph.slopes[test]
            is_wanted = cost < graph.reach and fall <= graph.reals[1]
            if is_wanted and not are_alike(graph.leaves[a], graph.leaves[b]):
                _add_option(graph, test, graph.children_used, is_idle, cost, cost)
                _add_child(graph, leaf_ref(a), graph.leaves[a].guide)
                _add_child(graph, leaf_ref(b), graph.leaves[b].guide)
    if graph.options_used == options:
        graph.leaves_used = start


@inlined
def _add_split(graph: Graph, node: Any, test: int, is_idle: bool) -> None:
    """A child costs its leaves, and the least loss that the screen allows for so many.

    The screen sees no tree of depth three, which has four leaves, and no multiway test.
    """
    scale, slack, leaf_cost = graph.screen.reals[0], graph.screen.reals[1], graph.stack.leaf_cost
    unseen = 4 * leaf_cost if node.depth > 3 else INFINITE
    unseen = leaf_cost if graph.binary < len(graph.axes) else unseen
    total = guesses = 0
    for child in range(2):
        side, apart = child ^ graph.flipped[test], graph.gains_apart[test]
        apart = graph.gains_apart[0] - apart if side else apart
        guess = INFINITE
        for leaves in range(1, 3 if node.depth == 2 else 5):
            gain = graph.gains[leaves - 1, side, test]
            if gain > NO_GAIN / 2:
                loss = np.ceil(max(apart - gain * scale - slack, 0.0))
                guess = min(guess, _price(graph, loss, leaves))
            elif leaves == 1:  # it weighs nothing once rounded, and so loses nothing
                guess = leaf_cost
        _add_child(graph, UNMET, min(guess, unseen))
        total, guesses = total + min(guess, unseen), guesses + guess
    key = guesses if is_loose(graph, node) else total
    _add_option(graph, test, graph.children_used - 2, is_idle, total, key)


@inlined
def _add_fan(graph: Graph, test: int) -> None:
    rows, reached = graph.rows[graph.pending], 0
    first, end = graph.branches[test], graph.branches[test + 1]
    for branch in range(first, end):
        taken = np.uint64(0)
        for word in range(len(rows)):
            taken |= rows[word] & graph.passing[branch, word]
        reached += taken != 0
    if (reached > 1 or graph.keeps_idle) and (reached == end - first or not graph.min_rows):
        lower = (end - first) * min(graph.stack.leaf_cost, INFINITE // (end - first))
        _add_option(graph, test, graph.children_used, reached < 2, lower, lower)
        for _ in range(first, end):
            _add_child(graph, UNMET, graph.stack.leaf_cost)
