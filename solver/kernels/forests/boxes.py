"""A query as arrays, the stack of boxes left to search, and the steps that both searches take.

An axis has a *run* of ordered atoms, and then *loose* ones: missing, or the categories. A box is a
row of integers: the ends of each axis's run, and then a flag for each loose atom. A leaf is *live*
in a box that it meets. A term's leaves are bits in order of falling weight, so that the lowest
live bit is the most that the term can give.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, lowest_bit
from exactree.solver.kernels.numba_ext.structs import Struct

EXHAUSTED, FOUND, PAUSED, FULL = range(4)
# The columns of `Leaves.conditions`. FLAGS is where its loose atoms begin in `Leaves.accepts`.
AXIS, LOW, HIGH, FLAGS = range(4)
# The columns of `Leaves.axes`: the run's length, the loose atoms' count, the axis's first row in
# the tables of atoms, and the position of its first flag in a box.
RUN, LOOSE, FIRST_ATOM, FIRST_FLAG = range(4)
# In place of a plane: the cut parts one loose atom from the rest.
NO_PLANE = -1


class Leaves(Struct):
    """axes, conditions, accepts: as above.
    first_condition[leaf], first_word[term], first_term[goal]: each with one more entry at its end.
    weights[leaf], needs[goal]
    below[atom, word]: the leaves that hold this atom or, in a run, one below it.
    above[atom, word]: the leaves that hold this atom of a run or one above it.
    everything[word]: all the leaves.
    """


class Stack(Struct):
    """boxes[entry], lives[entry, word], top: the boxes that are left, with their live leaves.
    anchor[axis]: the atom to prefer. point[axis]: what was found.
    opened: how many boxes were searched.
    """

    @classmethod
    def of(cls, leaves: Any, anchor: Any) -> "Stack":
        width = 2 * len(leaves.axes) + int(leaves.axes[:, LOOSE].sum())
        return cls(
            boxes=np.zeros((8, width), np.int32),
            lives=np.zeros((8, len(leaves.everything)), np.uint64),
            top=0,
            anchor=anchor,
            point=anchor.copy(),
            opened=0,
        )


@kernel(allocates=False)
def fill_tables(leaves: Any) -> None:
    below, above, axes = leaves.below, leaves.above, leaves.axes
    # First mark where each condition shuts its leaf out, and then spread that along the run.
    for leaf in range(len(leaves.weights)):
        word, bit = leaf >> 6, np.uint64(1) << np.uint64(leaf & 63)
        for at in range(leaves.first_condition[leaf], leaves.first_condition[leaf + 1]):
            axis, low, high, flags = leaves.conditions[at]
            first, run = axes[axis, FIRST_ATOM], axes[axis, RUN]
            if low > 0:
                below[first + low - 1, word] |= bit
            if high + 1 < run:
                above[first + high + 1, word] |= bit
            for loose in range(axes[axis, LOOSE]):
                if not leaves.accepts[flags + loose]:
                    below[first + run + loose, word] |= bit
    for axis in range(len(axes)):
        first, run = axes[axis, FIRST_ATOM], axes[axis, RUN]
        for step in range(1, run):
            _include(below[first + run - step], below[first + run - 1 - step])
            _include(above[first + step - 1], above[first + step])
    for atom in range(len(below)):
        _invert(below[atom])
        _invert(above[atom])


@inlined
def _include(source: Any, target: Any) -> None:
    for word in range(len(source)):
        target[word] |= source[word]


@inlined
def _invert(words: Any) -> None:
    for word in range(len(words)):
        words[word] = ~words[word]


@inner
def narrow(leaves: Any, box: Any, axis: int, live: Any, narrowed: Any) -> None:
    """Write those live leaves that meet the box on one axis. The two rows must be distinct."""
    run, count, first, flags = leaves.axes[axis]
    low, high = box[2 * axis], box[2 * axis + 1]
    if low <= high:
        below, above = leaves.below[first + high], leaves.above[first + low]
        for word in range(len(live)):
            narrowed[word] = live[word] & below[word] & above[word]
    else:
        for word in range(len(live)):
            narrowed[word] = 0
    for loose in range(count):
        if box[flags + loose]:
            holding = leaves.below[first + run + loose]
            for word in range(len(live)):
                narrowed[word] |= live[word] & holding[word]


@inlined
def copy(source: Any, target: Any) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@kernel(allocates=False)
def push(leaves: Any, stack: Any) -> None:
    """Take on the box that was written above the top."""
    box, live, spare = stack.boxes[stack.top], stack.lives[stack.top], stack.lives[stack.top + 1]
    copy(leaves.everything, live)
    for axis in range(len(leaves.axes)):
        narrow(leaves, box, axis, live, spare)
        copy(spare, live)
    stack.top += 1


@inner
def write_side(leaves: Any, stack: Any, cut: Any, side: int, entry: int) -> None:
    """Write one side of the top box into an entry above it.

    A cut is (axis, plane, loose). Side 0 has the run up to the plane, and the loose atoms go to
    side `loose`. With `NO_PLANE`, side 0 is the atom `loose` alone.
    """
    axis, plane, loose = cut
    box = stack.boxes[entry]
    copy(stack.boxes[stack.top - 1], box)
    count, flags = leaves.axes[axis, LOOSE], leaves.axes[axis, FIRST_FLAG]
    if plane != NO_PLANE:
        box[2 * axis + 1 - side] = plane + side
        if side != loose:
            for other in range(count):
                box[flags + other] = 0
    elif side == 1:
        box[flags + loose] = 0
    else:
        box[2 * axis], box[2 * axis + 1] = 0, -1
        for other in range(count):
            box[flags + other] = other == loose
    narrow(leaves, box, axis, stack.lives[stack.top - 1], stack.lives[entry])


@inlined
def move(stack: Any, source: int, target: int) -> None:
    copy(stack.boxes[source], stack.boxes[target])
    copy(stack.lives[source], stack.lives[target])


@inner
def branch(leaves: Any, stack: Any, cut: Any, first_side: int) -> None:
    """Replace the top box by its two sides."""
    top = stack.top
    write_side(leaves, stack, cut, first_side, top)
    write_side(leaves, stack, cut, 1 - first_side, top + 1)
    move(stack, top + 1, top - 1)
    stack.top = top + 1


@inlined
def best_leaf(leaves: Any, live: Any, term: int) -> int:
    """-1 if none is live."""
    for word in range(leaves.first_word[term], leaves.first_word[term + 1]):
        if live[word]:
            return 64 * word + lowest_bit(live[word])
    return -1
