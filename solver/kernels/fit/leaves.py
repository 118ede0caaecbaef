"""Works out the loss of one leaf in float64, which is what every tree's cost is made of.

`members` lists the leaf's rows, and `stats[row, column]` is as `layout` describes it.
`floors[row]` is the loss that a row has in a leaf of its own, which costs leave out.
"""

import math
from typing import Any

import numpy as np

from exactree.solver.kernels.fit.layout import GAINS, SQUARES, WEIGHT
from exactree.solver.kernels.numba_ext.jit import inlined, lowest_bit

_ONE = np.uint64(1)


@inlined
def list_rows(bits: Any, members: Any) -> int:
    """Write the rows of a bit set, and say how many they are."""
    size = 0
    for word in range(len(bits)):
        rest = bits[word]
        while rest:
            members[size] = 64 * word + lowest_bit(rest)
            size += 1
            rest &= rest - _ONE
    return size


@inlined
def leaf_loss(criterion: int, stats: Any, floors: Any, members: Any, sums: Any) -> float:
    """It also leaves the sum of each column in `sums`."""
    last = len(sums) - 1
    for a in range(0, len(sums), 4):  # four sums at once take no longer than one
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        at_a = at_b = at_c = at_d = 0.0
        for row in members:
            own = stats[np.uint32(row)]
            at_a, at_b = at_a + own[np.uint32(a)], at_b + own[np.uint32(b)]
            at_c, at_d = at_c + own[np.uint32(c)], at_d + own[np.uint32(d)]
        sums[a], sums[b], sums[c], sums[d] = at_a, at_b, at_c, at_d
    loss = 0.0
    if criterion == GAINS:
        for gain in sums[:WEIGHT]:
            loss = max(loss, gain)
        return sums[WEIGHT] - loss
    if criterion == SQUARES:
        for column in range(len(sums) - 2):
            mean = sums[column] / max(sums[WEIGHT], 1)
            for row in members:
                own = stats[np.uint32(row)]
                loss += (own[column] - mean * own[WEIGHT]) ** 2 / max(own[WEIGHT], 1)
        return loss
    for mass in sums[:WEIGHT]:
        loss += mass * math.log(max(sums[WEIGHT], 1) / max(mass, 1))
    least = 0.0
    for row in members:
        least += floors[np.uint32(row)]
    return max(loss - least, 0.0)
