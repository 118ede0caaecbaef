"""Compiles or loads the verifier's rules for boxes."""

import numpy as np

from exactree.check.certificates.forests import boxes
from exactree.solver.kernels.certificates.caching import cache_loops_of

cache_loops_of(boxes)


def no_space() -> tuple[boxes.Space, boxes.Stack]:
    none, ends = np.zeros(0, np.int64), np.zeros(1, np.int64)
    runs = ends.astype(np.int32), np.zeros((0, 2), np.int32)
    space = boxes.Space(ends, none, 1, none, ends, ends, none, ends, *runs)
    return space, boxes.new_stack(space, np.zeros(0, np.bool_), 2)


def exercise() -> None:
    boxes.check_cases(*no_space(), np.zeros((0, 3), np.int64), 0)
