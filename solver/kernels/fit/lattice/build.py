"""Lists every node that a tree could have, level by level, and the *ways* to go on from each.

A node is a box with a limit on depth. A way is a leaf with one label, or a test with its two
children. The tests, the rows' sums and the leaves' records are those of a listing's `Graph`.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.lattice.boxes import meet
from exactree.solver.kernels.fit.listing.graph import DONE, PAUSED
from exactree.solver.kernels.fit.listing.options import add_leaves
from exactree.solver.kernels.fit.listing.sums import sum_rows, sums_of_sides
from exactree.solver.kernels.fit.stack import INFINITE, UNLIMITED
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, mixed, must_stop
from exactree.solver.kernels.numba_ext.structs import Struct


def _narrow_record(names: str) -> Any:
    return np.dtype([(name, np.int32) for name in names.split()])


# It was first reached by `branch` from `parent`, and has so many `rows`. Its leaves' records run
# from `first_leaf` to `end_leaf`.
NODE = _narrow_record("depth parent branch rows first_leaf end_leaf")
# A leaf has the test -1, and `left` is its record.
WAY = _narrow_record("node test left right")


class Lattice(Struct):
    """`boxes[node]` is a node's box, and `sides[branch]` that of the points which take a branch.

    `lookup` finds a node by its hash. Nodes before `cursor` have their ways, which lie together.
    `points` are the rows as boxes, heaviest first. `rows` is scratch.
    The arrays are long enough from the start.
    """


@kernel(allocates=False)
def build(lattice: Lattice, work: int, signals: Any) -> int:
    graph = lattice.graph
    if lattice.nodes_used == 0:
        sum_rows(graph, graph.passing[0])
        _node_for(lattice, -1, 0, lattice.depth, graph.sums[0])
    while lattice.cursor < lattice.nodes_used:
        if graph.stack.work >= work or must_stop(signals):
            return PAUSED
        at, node = lattice.cursor, lattice.nodes[lattice.cursor]
        for record in range(node.first_leaf, node.end_leaf):
            _add_way(lattice, at, -1, record, -1)
        # What rules out a leaf, such as too few rows, rules out its parts too.
        if node.depth and node.first_leaf < node.end_leaf:
            _add_tests(lattice, at)
        lattice.cursor += 1
    return DONE


@inlined
def _add_tests(lattice: Lattice, at: int) -> None:
    graph, rows, box, node = lattice.graph, lattice.rows, lattice.boxes[at], lattice.nodes[at]
    for word in range(len(rows)):
        rows[word] = graph.passing[0, word]
    above = node
    while above.parent >= 0:
        for word in range(len(rows)):
            rows[word] &= graph.passing[above.branch, word]
        above = lattice.nodes[above.parent]
    sum_rows(graph, rows)
    sums, depth = graph.sums, node.depth - (node.depth < UNLIMITED)
    least = max(graph.min_rows, 1 - graph.keeps_idle)
    for test in range(1, graph.binary):
        first, second = lattice.sides[2 * test], lattice.sides[2 * test + 1]
        count = min(sums[test, graph.count], sums[0, graph.count] - sums[test, graph.count])
        if count >= least and meet(lattice.space, box, first) and meet(lattice.space, box, second):
            sums_of_sides(graph, test, sums[-1], sums[-2])
            left = _node_for(lattice, at, 2 * test, depth, sums[-1])
            right = _node_for(lattice, at, 2 * test + 1, depth, sums[-2])
            _add_way(lattice, at, test, left, right)
            graph.stack.work += 60


@inlined
def _add_way(lattice: Lattice, node: int, test: int, left: int, right: int) -> None:
    way = lattice.ways[lattice.ways_used]
    way.node, way.test, way.left, way.right = node, test, left, right
    lattice.ways_used += 1


@inner
def _node_for(lattice: Lattice, parent: int, branch: int, depth: int, sums: Any) -> int:
    """Find or make the node that a branch leads to. The root has no parent."""
    graph, lookup, box = lattice.graph, lattice.lookup, lattice.boxes[lattice.nodes_used]
    above, state = lattice.boxes[parent] if parent >= 0 else lattice.sides[0], mixed(1, depth)
    for word in range(len(box)):
        box[word] = above[word] & lattice.sides[branch, word]
        state = mixed(state, box[word])
    slot = np.int64(mixed(state, 0)) & len(lookup) - 1
    while lookup[slot]:
        at, difference = lookup[slot] - 1, np.uint64(0)
        for word in range(len(box)):
            difference |= box[word] ^ lattice.boxes[at, word]
        if difference == 0 and lattice.nodes[at].depth == depth:
            return at
        slot = slot + 1 & len(lookup) - 1
    node = lattice.nodes[lattice.nodes_used]
    node.depth, node.parent, node.branch, node.rows = depth, parent, branch, sums[graph.count]
    node.first_leaf = graph.leaves_used
    add_leaves(graph, sums, INFINITE)
    node.end_leaf = graph.leaves_used
    lattice.nodes_used += 1
    lookup[slot] = lattice.nodes_used
    graph.stack.work += 60
    return lattice.nodes_used - 1
