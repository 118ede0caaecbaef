"""Enters in the memo what another worker's log says, by splitting as that worker did."""

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.diagram import Diagram
from exactree.solver.kernels.minimize.faces import Cover
from exactree.solver.kernels.minimize.memo import (
    BEST,
    ELSEWHERE,
    FRESH,
    FULL,
    INFINITE,
    SEEN,
    UPPER,
    Memo,
    lift,
    offer,
)
from exactree.solver.kernels.minimize.search import (
    BOUND,
    BY_SIDE,
    BY_TEST,
    DONE,
    IS_SOLVED,
    LEVEL,
    PRESENT,
    Stack,
)
from exactree.solver.kernels.minimize.space import (
    Space,
    depth_of,
    function_of,
    limited,
    present,
    split,
)
from exactree.solver.kernels.numba_ext.jit import kernel


@kernel(allocates=False)
def replay(
    memo: Memo,
    space: Space,
    diagram: Diagram,
    cover: Cover,
    stack: Stack,
    root: int,
    log: NDArray[np.int32],
) -> int:
    """DONE, or FULL. Doing it again does no harm."""
    path = stack.frames[:, 0]
    for record in log:
        level, entry = record[LEVEL], root
        if level:
            parent = path[level - 1]
            if record[BY_TEST] == PRESENT:
                entry = present(memo, space, diagram, function_of(memo, parent))
                if function_of(memo, parent) != parent:
                    entry = limited(memo, space, entry, depth_of(memo, parent))
            elif (
                split(memo, space, diagram, cover, parent, record[BY_TEST], stack.children) == FULL
            ):
                entry = FULL
            else:
                entry = stack.children[record[BY_SIDE]]
        if entry == FULL:
            return FULL
        path[level] = entry
        if record[IS_SOLVED] and record[BOUND] < memo.cells[entry, UPPER]:
            offer(memo, entry, record[BOUND], ELSEWHERE)
        elif memo.cells[entry, BEST] == FRESH:
            offer(memo, entry, INFINITE, SEEN)  # its dearer bounds are in the record's
        lift(memo, entry, record[BOUND])
    return DONE
