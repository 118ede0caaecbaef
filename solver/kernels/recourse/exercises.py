"""Calls that compile the kernels, or load them from the cache."""

import numpy as np

from exactree.solver.kernels.forests import boxes, nearest
from exactree.solver.kernels.forests.exercises import no_leaves
from exactree.solver.kernels.recourse import advice, restrict, scores


def recourse() -> None:
    """On a query with no axis and no goal."""
    none, table = np.zeros(0, np.int64), np.zeros((0, 0))
    leaves = restrict.restricted(no_leaves(), np.zeros((0, 4), np.int64), none)
    stack = boxes.Stack.of(leaves, none)
    boxes.push(leaves, stack)
    rules = advice.Rules(
        values=np.zeros(0),
        relations=np.zeros((0, 2), np.int64),
        excluded=np.zeros((0, 0), np.bool_),
    )
    advice.advance(leaves, stack, nearest.Market.of(leaves, none), rules, 0)
    scores.find_leaves(leaves, none, none)
    scores.add_shifts(leaves, table, none, none, table)
