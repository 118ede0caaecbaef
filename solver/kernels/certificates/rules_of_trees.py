"""Compiles or loads the verifier's rules for minimal trees."""

import numpy as np

from exactree.check.certificates.trees import rules
from exactree.solver.kernels.certificates.caching import cache_loops_of

cache_loops_of(rules)


def exercise() -> None:
    row, table, sets = (
        np.zeros(1, np.int64),
        np.zeros((0, 1), np.int64),
        np.zeros((1, 1), np.uint64),
    )
    game = rules.Game(
        row, sets, row, table, row, 0, False, False, False, 2, row, row, sets, sets[None].copy()
    )
    arrays = game, rules.TreeSteps(table, table, row, sets, table), rules.new_scratch(game, 0)
    rules.find_sets(*arrays, np.zeros(1, np.bool_))
    rules.first_unproven(*arrays, np.zeros(1, np.bool_))
