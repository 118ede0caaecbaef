"""A call that compiles the kernels, or loads them from the cache."""

import numpy as np

from exactree.solver.kernels.minimize.rows.sample import Sample
from exactree.solver.kernels.minimize.rows.tails import Stack, decide


def rows() -> None:
    """On one row."""
    sample = Sample(np.zeros((1, 1), np.int16), np.zeros(1, np.int32), np.zeros(1, np.int32))
    decide(sample, Stack(sample, 0), np.zeros(2, np.int64))
