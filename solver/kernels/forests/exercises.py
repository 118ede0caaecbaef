"""Calls that compile the kernels, or load them from the cache."""

import numpy as np

from exactree.solver.kernels.forests import boxes, nearest, satisfy


def no_leaves() -> boxes.Leaves:
    """Give a query with no axis and no goal."""
    none, start = np.zeros(0, np.int64), np.zeros(1, np.int64)
    table = np.zeros((0, 0), np.uint64)
    return boxes.Leaves(
        axes=np.zeros((0, 4), np.int64),
        conditions=np.zeros((0, 4), np.int32),
        accepts=np.zeros(0, np.uint8),
        first_condition=start,
        first_word=start,
        first_term=start,
        weights=none,
        needs=none,
        below=table,
        above=table,
        everything=np.zeros(0, np.uint64),
    )


def points() -> None:
    leaves, none = no_leaves(), np.zeros(0, np.int64)
    stack = boxes.Stack.of(leaves, none)
    boxes.fill_tables(leaves)
    boxes.push(leaves, stack)
    satisfy.satisfy(leaves, stack, satisfy.Wishes.of(leaves, stack), 0)
    nearest.nearest(leaves, stack, nearest.Market.of(leaves, none), 0)
