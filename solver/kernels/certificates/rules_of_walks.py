"""Compiles or loads the verifier's loops for a walk."""

import numpy as np

from exactree.check.certificates.fits.walk import endings, tables
from exactree.solver.kernels.certificates.caching import cache_loops_of

cache_loops_of(tables, endings)


def exercise() -> None:
    """Walk the trees of no item, with only the test that all pass."""
    none, whole, flag = np.zeros(0), np.zeros(2, np.int64), np.zeros(1, np.bool_)
    pricing = tables.Pricing(0, 1, 1.0, 0.0, 0.0, none, 1, 0, False, -1)
    table, rows = np.zeros((1, 1, 1)), np.zeros(0, np.bool_)
    tally = tables.Tally(np.zeros((0, 1)), np.zeros(0, np.uint32), whole, flag, rows, table.copy())
    scratch = tables.Scratch(table.copy(), np.zeros((2, 2, 4)), np.zeros((3, 2, 1)))
    tables.fill_table(tally, rows, table)
    tables.price_sides(pricing, table, scratch.sums, scratch.sides)
    tables.price_both_sides(pricing, tally, rows, table, scratch, np.zeros((2, 4)))
    bits, matrix = np.zeros((2, 1), np.uint64), np.zeros((1, 1))
    tables.share_leaves(matrix, matrix, matrix)
    rules = endings.Rules(
        whole - 1, bits, bits, whole, none, -1, 0, none, False, 0.0, 0, 0.0, 1, -1, matrix, none
    )
    paths = np.zeros((1, 2), np.int64)
    ending = endings.Ending(table[None], paths, matrix, whole, matrix, matrix, True, 1.0, 0.0)
    endings.cheapest_ending(rules, pricing, ending, 0.0, 1, flag)
