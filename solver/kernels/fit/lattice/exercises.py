"""Calls that compile the kernels of the lattice."""

import numpy as np

from exactree.solver.kernels.fit.lattice.build import build
from exactree.solver.kernels.fit.lattice.descent import advance
from exactree.solver.kernels.fit.lattice.layout import (
    Capacity,
    Demands,
    all_ways,
    new_descent,
    new_lattice,
    new_prices,
)
from exactree.solver.kernels.fit.listing.exercises import tiny_graph


def lattice() -> None:
    built, signals = (
        new_lattice(tiny_graph(), [], [], np.zeros((0, 0), np.intp), Capacity(0, 1, 1, 1)),
        np.zeros(2, np.int64),
    )
    build(built, 0, signals)
    prices, none = new_prices(built, None, np.zeros((0, 0))), np.zeros(0)
    advance(new_descent(built, prices, Demands(none, 0, 0.0), all_ways(built), none), 0, signals)
