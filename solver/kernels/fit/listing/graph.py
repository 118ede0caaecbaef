"""Holds the nodes that listing has met, and for each the *options* by which its tree can begin.

A node is a set of rows with a limit on depth. An option is a leaf, or a test with a *child* for
each side. Costs are those of the *guide*, a problem with no rules whose costs bound the true ones.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, mixed
from exactree.solver.kernels.numba_ext.structs import Struct


def record_of(integers: str, reals: str = "") -> Any:
    return np.dtype([(n, np.int64) for n in integers.split()] + [(n, float) for n in reals.split()])


# No tree for the node costs less than `lower`, which is its optimum if `is_solved`. Its options
# are `order[first:end]`, and include all that may cost less than `reach`.
NODE = record_of("depth hash lower is_solved first end reach")
# A leaf has the test -1, and `first` is its record. A test's children start at `first`.
# It `is_idle` if it sends all of the rows one way.
OPTION = record_of("lower test first is_idle")
# `ref` is a node, or UNMET, or else `leaf_ref` of a leaf's record.
CHILD = record_of("ref lower")
# `cost` is the true one.
# An axis' direction is about `output`. Equal leaves have equal signatures.
LEAF = record_of("guide cost label", "output signature")
UNMET = -1

# Why a kernel returned. The FULL ones name the array to lengthen.
DONE, PAUSED, FOUND, ASKS = range(4)
NODES_FULL, OPTIONS_FULL, CHILDREN_FULL, LEAVES_FULL, SLOTS_FULL, ENTRIES_FULL = range(4, 10)
# The screen gives tight bounds for the children of a node that is at most so deep.
_SCREENED_DEPTH = 3


class Graph(Struct):
    """The tests: test t has the *branches* from `branches[t]` to `branches[t + 1]`, and
    `passing[branch]` holds the rows that take one. Those from `binary` on are multiway. If
    `slopes[test]` is 1 or -1, a stump's output may fall or rise by `reals[1]` at most.

    `table[row]` has the sums of `Layout`, then at `apart` what the row gains in a leaf of its own.
    From `true`, `masses` and `rated`, unless they are 0, come its true loss under each label, its
    weight with each, and what it adds to each of a leaf's `rates` if `counted[label, rate]` is 1.
    In every leaf, those sums must reach `floors[rate]`, whatever its label.
    `outputs[label]` is what a label stands for in a leaf's output, and two labels whose gains
    differ by at most `tie` for each row are equally good.
    `rows[node]` is a node's bit set, and `lookup` finds a node by its hash. `pending` is the node
    whose options are being listed, and `sight` how far the screen has got with it.
    """


@inlined
def leaf_ref(record: int) -> int:
    """It is its own inverse."""
    return -2 - record


@inlined
def is_loose(graph: Graph, node: Any) -> bool:
    """Whether its options have weak bounds. They are then in the order of a guess."""
    return node.depth > _SCREENED_DEPTH or (node.depth > 0 and graph.binary < len(graph.axes))


@inner
def node_for(graph: Graph, depth: int) -> int:
    """The node of the rows that were put in `rows[nodes_used]`, which is made if it is new."""
    rows, state = graph.rows[graph.nodes_used], mixed(1, depth)
    for word in rows:
        state = mixed(state, word)
    key = np.int64(mixed(state, 0))
    slot = key & len(graph.lookup) - 1
    while graph.lookup[slot]:
        at = graph.lookup[slot] - 1
        if graph.nodes[at].hash == key and graph.nodes[at].depth == depth:
            difference = np.uint64(0)
            for word in range(len(rows)):
                difference |= rows[word] ^ graph.rows[at, word]
            if difference == 0:
                return at
        slot = slot + 1 & len(graph.lookup) - 1
    node = graph.nodes[graph.nodes_used]
    node.depth, node.hash, node.lower, node.is_solved = depth, key, graph.stack.leaf_cost, False
    node.first = node.end = node.reach = 0
    graph.nodes_used += 1
    graph.lookup[slot] = graph.nodes_used
    return graph.nodes_used - 1


@inner
def meet_child(graph: Graph, parent: int, branch: int, child: Any) -> bool:
    """Find or make a child's node. False if there is no room."""
    if graph.nodes_used == len(graph.nodes):
        return False
    rows, above, depth = graph.rows[graph.nodes_used], graph.rows[parent], graph.nodes[parent].depth
    for word in range(len(rows)):
        rows[word] = above[word] & graph.passing[branch, word]
    child.ref = node_for(graph, depth - (depth < graph.unlimited))
    graph.nodes[child.ref].lower = max(graph.nodes[child.ref].lower, child.lower)
    graph.stack.work += 40 + 3 * len(rows)
    return True


@kernel(allocates=False)
def plant_root(graph: Graph, depth: int) -> int:
    return node_for(graph, depth)


@kernel(allocates=False)
def reindex(graph: Graph) -> None:
    """Put every node in the empty `lookup`."""
    for at in range(graph.nodes_used):
        slot = graph.nodes[at].hash & len(graph.lookup) - 1
        while graph.lookup[slot]:
            slot = slot + 1 & len(graph.lookup) - 1
        graph.lookup[slot] = at + 1
