"""Compiles or loads the verifier's rules for fits."""

import numpy as np

from exactree.check.certificates.fits import rules, sums
from exactree.solver.kernels.certificates.caching import cache_loops_of

cache_loops_of(sums, rules)


def no_items() -> tuple[sums.Items, rules.Prices, sums.Node, rules.Sides]:
    none, ends = np.zeros(0, np.int32), np.zeros(1, np.int64)
    items = sums.Items(np.zeros((0, 4)), 1, np.zeros(0), ends, none, ends, none, ends, ends, ends)
    node = sums.new_node(items)
    return items, rules.Prices(0, 1.0, 0.0, 1.0, 0.0, np.zeros(0)), node, rules.new_sides(node, 1)


def exercise() -> None:
    arrays, none, stop = no_items(), np.zeros(0, np.int64), np.zeros(1, np.bool_)
    steps, rows = np.zeros((0, rules.FIELDS), np.int64), np.zeros((0, 1), np.uint64)
    proof = rules.FitSteps(steps, none, rows, np.zeros(0))
    rules.find_items(arrays[0], proof, stop)
    rules.first_unproven(*arrays, proof, stop)
