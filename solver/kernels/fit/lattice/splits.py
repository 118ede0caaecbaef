"""Finds what a tree breaks, and splits the complying trees into two cases that both exclude it.

| It breaks | One case | The other |
|---|---|---|
| The limit on axes | An axis counts as tested | It is never tested |
| A direction | The output at a point is at least a threshold | It is below |
| An inequality | A row has a label | It has another |

A case only strikes ways out, so the cheapest tree of the rest bounds all of its trees.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.lattice.boxes import extend, meet, pick_point
from exactree.solver.kernels.numba_ext.jit import inlined, inner

# The values of a level's `kind`.
WHOLE, BY_AXIS, BY_OUTPUT, BY_LABEL = range(4)


@inner
def list_case(descent: Any, depth: int, case: int, start: int) -> int:
    """Copy the ways of a level that one of its cases allows to `start`, and give their end.

    If the output at a point is at least a threshold, so it is at every point above that one. A leaf
    with a lower output can hold none of those. The other case mirrors this.
    """
    lattice, level, listed = descent.lattice, descent.levels[depth], descent.listed
    graph, cone, end = lattice.graph, descent.cones[depth, case], start
    is_full = _count_axes(descent, depth + 1) == descent.most_axes
    barred = level.subject if level.kind == BY_AXIS and case else -1
    for number in listed[level.start : level.end]:
        way, is_kept = lattice.ways[np.uint32(number)], True
        if way.test >= 0:
            if level.kind <= BY_AXIS:
                axis = graph.axes[way.test]
                is_kept = axis != barred and (descent.counted[axis] or not is_full)
        elif level.kind >= BY_OUTPUT:
            leaf = graph.leaves[np.uint32(way.left)]
            if level.kind == BY_LABEL:
                is_kept = (leaf.label == level.subject) != case
            else:
                is_kept = (leaf.output - level.threshold) * (1 - 2 * case) >= -descent.loose[0]
            is_kept = is_kept or not meet(lattice.space, lattice.boxes[np.uint32(way.node)], cone)
        listed[end] = number
        end += is_kept
    graph.stack.work += 100 + 3 * (level.end - level.start)
    return end


@inlined
def _count_axes(descent: Any, depth: int) -> int:
    """Mark in `counted` the axes that count as tested by the cases above a depth."""
    count = 0
    for axis in range(len(descent.counted)):
        descent.counted[axis] = False
    for level in descent.levels[:depth]:
        if level.kind == BY_AXIS and level.case == 0:
            descent.counted[level.subject] = True
            count += 1
    return count


@inner
def split_by_shape(descent: Any, depth: int, tree: Any) -> bool:
    """Split a level by a rule on the tree that this one breaks. False if it breaks none."""
    return _split_by_axis(descent, depth, tree) or _split_by_output(descent, depth, tree)


@inlined
def _split_by_axis(descent: Any, depth: int, tree: Any) -> bool:
    lattice, level = descent.lattice, descent.levels[depth]
    spare, highest = descent.most_axes - _count_axes(descent, depth), -1
    for number in tree:
        test = lattice.ways[number].test
        if test >= 0 and not descent.counted[lattice.graph.axes[test]]:
            descent.counted[lattice.graph.axes[test]] = True
            spare, highest = spare - 1, lattice.graph.axes[test] if highest < 0 else highest
    level.kind, level.subject, level.case = BY_AXIS, highest, 0
    return spare < 0


@inlined
def _split_by_output(descent: Any, depth: int, tree: Any) -> bool:
    """Take the two leaves out of order whose pooling would add the most squared error."""
    lattice, level, cones = descent.lattice, descent.levels[depth], descent.cones[depth]
    space, leaves, below, worst = lattice.space, lattice.graph.leaves, descent.scratch[0], 0.0
    for number in tree if descent.is_directed else tree[:0]:
        upper = lattice.ways[number]
        if upper.test >= 0:
            continue
        extend(space, lattice.boxes[upper.node], -1, below)
        for other in tree:
            lower = lattice.ways[other]
            fall = leaves[lower.left].output - leaves[upper.left].output if lower.test < 0 else 0.0
            if fall > 4 * descent.loose[0] and meet(space, lattice.boxes[lower.node], below):
                rows, more = lattice.nodes[lower.node].rows + 1, lattice.nodes[upper.node].rows + 1
                harm = fall * fall * rows * more / (rows + more)
                if harm > worst:
                    worst, level.kind, level.case = harm, BY_OUTPUT, np.int64(rows < more)
                    level.threshold = leaves[upper.left].output + fall / 2
                    pick_point(space, lattice.boxes[lower.node], below, descent.scratch[1])
        lattice.graph.stack.work += 60 + 2 * len(tree)
    if worst:
        extend(space, descent.scratch[1], 1, cones[0])
        extend(space, descent.scratch[1], -1, cones[1])
    return worst > 0


@inner
def split_by_label(descent: Any, depth: int, tree: Any, other_tree: Any) -> bool:
    """Split a level at the heaviest row that two trees label differently. False if none is."""
    level, cones = descent.levels[depth], descent.cones[depth]
    for point in descent.lattice.points:
        descent.prices.stack.work += len(tree) + len(other_tree)
        label = _label_at(descent.lattice, tree, point)
        if label != _label_at(descent.lattice, other_tree, point):
            level.kind, level.subject, level.case = BY_LABEL, label, 0
            for word in range(len(point)):
                cones[0, word] = cones[1, word] = point[word]
            return True
    return False


@inlined
def _label_at(lattice: Any, tree: Any, point: Any) -> int:
    for number in tree:
        way = lattice.ways[number]
        if way.test < 0 and meet(lattice.space, lattice.boxes[way.node], point):
            return lattice.graph.leaves[way.left].label
    return -1
