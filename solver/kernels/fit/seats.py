"""The order in which a worker takes over the candidates that fell to other seats."""

from typing import Any

import numpy as np

from exactree.solver.kernels.numba_ext.jit import inlined, mixed


@inlined
def place_in_line(frame: Any, test: int, cost: Any) -> Any:
    """Rank a postponed candidate, by a number that is less than INFINITE if its cost is.

    Threads share a memo, and so join each other on the cheapest. Workers would repeat each other
    there, so each has an order of its own.
    """
    if frame.seats == 1:
        return cost
    return np.int64(mixed(mixed(mixed(1, frame.seat), test), 0) >> np.uint64(8))
