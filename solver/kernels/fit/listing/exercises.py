"""Calls that compile the kernels of listing."""

import numpy as np

from exactree.solver.kernels.fit.layout import GAINS, RowSums
from exactree.solver.kernels.fit.listing.count import find_least, spread, tighten
from exactree.solver.kernels.fit.listing.graph import Graph, plant_root, reindex
from exactree.solver.kernels.fit.listing.histograms import add_up
from exactree.solver.kernels.fit.listing.layout import (
    Columns,
    Labels,
    Rules,
    new_count,
    new_graph,
    new_histograms,
    new_walk,
)
from exactree.solver.kernels.fit.listing.walk import advance
from exactree.solver.kernels.fit.screens.layout import ScreenLayout

_FACTS = "labelling likeliest tie keeps_idle needs_weight error_cost leaf_cost"


def tiny_graph() -> Graph:
    rows, none = RowSums(np.ones((1, 4)), np.zeros(1), GAINS, 0), np.empty((1, 0))
    bits, zero = np.ones((1, 1), np.uint64), np.zeros(1, np.int64)
    tests = {"axes": zero, "slopes": zero, "branches": np.arange(2)}
    tests["passing"] = np.vstack([bits, bits])
    facts = dict.fromkeys(_FACTS.split(), 0)
    columns, meanings = Columns(none, none, none), Labels(np.zeros(1), none)
    return new_graph(ScreenLayout(bits, rows), rows, columns, meanings, tests, True, 0.0, **facts)


def listing() -> None:
    bits, zero = np.ones((1, 1), np.uint64), np.zeros(1, np.int64)
    reindex(graph := tiny_graph())
    plant_root(graph, 0)
    walk = new_walk(graph, Rules(bits, zero, zero, bits[0], zero), 0)
    advance(walk, 0, np.zeros(2, np.int64))
    spread(count := new_count(graph, 0), 0, np.zeros(2, np.int64))
    find_least(count, 0, np.zeros(2, np.int64))
    tighten(count, zero, 0, np.zeros(2, np.int64))
    add_up(count, new_histograms(1, 1, 1, 1), 0, np.zeros(2, np.int64))
