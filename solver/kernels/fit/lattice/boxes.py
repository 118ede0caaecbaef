"""Boxes as bit sets, with a bit for each atom of each axis.

Axis a has the bits from `starts[a]` to `starts[a + 1]`. Its first `sizes[a]` are its values in
order, and the last is a *guard* that no box has. `fields` holds every bit but the guards.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.numba_ext.jit import inlined, inner

_ONE = np.uint64(1)


@inlined
def meet(space: Any, one: Any, other: Any) -> bool:
    """Say whether two boxes share a point.

    Adding an axis' full field to the atoms that they share carries into its guard, if any are.
    """
    carry = np.uint64(0)
    for word in range(len(one)):
        partial = (one[word] & other[word]) + space.fields[word]
        total = partial + carry
        if ~total & space.guards[word]:
            return False
        carry = np.uint64(partial < space.fields[word]) | np.uint64(total < partial)
    return True


@inlined
def _has(box: Any, bit: int) -> bool:
    return box[bit >> 6] >> np.uint64(bit & 63) & _ONE != 0


@inlined
def _put(box: Any, bit: int) -> None:
    box[bit >> 6] |= _ONE << np.uint64(bit & 63)


@inner
def extend(space: Any, box: Any, way: int, into: Any) -> None:
    """Write the box of the points where a monotone output is no lower than somewhere in a box.

    With `way` -1 it is those where it is no higher. A missing value is in no order, and so stays.
    """
    for word in range(len(box)):
        into[word] = box[word]
    for axis in range(len(space.sizes)):
        step, is_reached = way * space.directions[axis], False
        for at in range(space.sizes[axis] if step else 0):
            bit = space.starts[axis] + (at if step > 0 else space.sizes[axis] - 1 - at)
            is_reached |= _has(box, bit)
            if is_reached:
                _put(into, bit)


@inner
def pick_point(space: Any, one: Any, other: Any, into: Any) -> None:
    """Write a point that two boxes share: on each axis, the atom that most rows have."""
    for word in range(len(into)):
        into[word] = 0
    for axis in range(len(space.sizes)):
        best = -1
        for bit in range(space.starts[axis], space.starts[axis + 1] - 1):
            if _has(one, bit) and _has(other, bit):
                best = bit if best < 0 or space.masses[bit] > space.masses[best] else best
        _put(into, best)
