"""Builds the structs of the lattice from plain arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.lattice.build import NODE, WAY, Lattice
from exactree.solver.kernels.fit.lattice.descent import LEVEL, TREES, Descent
from exactree.solver.kernels.fit.lattice.prices import SPAN
from exactree.solver.kernels.fit.layout import bit_set
from exactree.solver.kernels.fit.listing.graph import LEAF, Graph
from exactree.solver.kernels.fit.stack import UNLIMITED
from exactree.solver.kernels.numba_ext.structs import Struct

_FIRST_LEVELS = 64


class AxisAtoms(NamedTuple):
    """An axis' atoms that its tests tell apart: `size` values in order, and perhaps then missing.

    `masses[atom]` counts the rows in each, and `direction` is 1, -1 or 0.
    """

    size: int
    masses: NDArray[np.float64]
    direction: int


class Capacity(NamedTuple):
    """A lattice of this depth has at most so many nodes, leaves and ways."""

    depth: int
    nodes: int
    leaves: int
    ways: int


def new_lattice(
    graph: Graph,
    axes: list[AxisAtoms],
    tests: list[tuple[int, NDArray[np.bool_]]],
    rows: NDArray[np.intp],
    capacity: Capacity,
) -> Lattice:
    """Each of the graph's tests from 1 on has its axis, and which atoms go to its child 0.

    `rows[row, axis]` has the atoms of the rows that a descent may branch on, best first.
    """
    starts = np.cumsum([0, *(len(axis.masses) + 1 for axis in axes)], dtype=np.int64)
    words, everything = int(starts[-1]) // 64 + 1, np.ones(starts[-1], np.bool_)
    everything[starts[1:] - 1] = False
    sides = np.tile(everything, (2 * len(tests) + 2, 1))
    for test, (axis, is_first) in enumerate(tests, 1):
        sides[2 * test : 2 * test + 2, starts[axis] : starts[axis + 1] - 1] = is_first, ~is_first
    space = Struct(
        starts=starts,
        sizes=np.array([axis.size for axis in axes], np.int64),
        directions=np.array([axis.direction for axis in axes], np.int64),
        masses=np.concatenate([np.zeros(0), *(np.append(axis.masses, 0) for axis in axes)]),
        fields=bit_set(everything, words),
        guards=bit_set(~everything, words),
    )
    points = np.zeros((len(rows), words), np.uint64)
    for bits in (rows + starts[:-1]).T:
        points[np.arange(len(rows)), bits >> 6] |= np.uint64(1) << (bits & 63).astype(np.uint64)
    graph.leaves, graph.leaves_used = np.empty(capacity.leaves, LEAF), 0
    graph.rates = np.empty((capacity.leaves, graph.rates.shape[1]))
    return Lattice(
        graph=graph,
        space=space,
        depth=capacity.depth,
        points=points,
        sides=np.array([bit_set(side, words) for side in sides]),
        nodes=np.empty(capacity.nodes + 1, NODE),
        boxes=np.empty((capacity.nodes + 1, words), np.uint64),
        lookup=np.zeros(1 << (capacity.nodes * 5 // 4).bit_length(), np.int32),
        ways=np.empty(capacity.ways, WAY),
        rows=np.empty(graph.rows.shape[1], np.uint64),
        **dict.fromkeys(("nodes_used", "ways_used", "cursor"), 0),
    )


def new_prices(lattice: Lattice, most_leaves: int | None, matrix: NDArray[np.float64]) -> Struct:
    """Prepare to price a built lattice. `matrix[inequality, rate]` is about the first rates."""
    graph, depths = lattice.graph, lattice.nodes["depth"][: lattice.nodes_used]
    spans = np.zeros(len(depths), SPAN)
    spans["length"] = most_leaves or 1
    if most_leaves and lattice.depth < UNLIMITED:
        # Each test above a node leaves it one leaf fewer.
        spans["length"] = np.minimum(1 << depths.clip(0, 30), most_leaves - lattice.depth + depths)
    spans["first"][1:] = np.cumsum(spans["length"][:-1])
    entries, rates = int(spans["length"].sum()), graph.rates[: graph.leaves_used, : matrix.shape[1]]
    return Struct(
        stack=graph.stack,
        ways=lattice.ways,
        spans=spans,
        inside=np.empty(entries),
        outside=np.empty(entries),
        costs=graph.leaves["cost"][: graph.leaves_used].astype(np.float64),
        terms=np.ascontiguousarray(np.einsum("lr,ir->li", rates, matrix)),
        counts_leaves=int(most_leaves is not None),
        stamp=0,
    )


def all_ways(lattice: Lattice) -> NDArray[np.int32]:
    """List a built lattice's ways, parents first."""
    numbers = np.arange(lattice.ways_used, dtype=np.int32)
    if lattice.depth < UNLIMITED:
        return numbers
    atoms = np.bitwise_count(lattice.boxes[: lattice.nodes_used]).sum(axis=1, dtype=np.int16)
    return numbers[np.argsort(-atoms[lattice.ways["node"][: len(numbers)]], stable=True)]


class Demands(NamedTuple):
    """`bounds` are the inequalities'. Outputs within `loose` of each other count as equal."""

    bounds: NDArray[np.float64]
    most_axes: int
    loose: float


def new_descent(
    lattice: Lattice, prices: Struct, demands: Demands, ways: NDArray[np.int32], multipliers: Any
) -> Descent:
    """Begin on a list of ways, with these multipliers."""
    levels, space = np.zeros(_FIRST_LEVELS, LEVEL), lattice.space
    # The first level is not split: it has one case, which allows all its ways.
    levels[0]["end"], levels[0]["cases_begun"], levels[0]["case"] = len(ways), 1, 1
    listed = np.empty(3 * len(ways) + 2, np.int32)
    listed[: len(ways)] = ways
    most_nodes = min(2 << min(lattice.depth, 30), lattice.nodes_used)
    return Descent(
        lattice=lattice,
        prices=prices,
        bounds=demands.bounds,
        most_axes=demands.most_axes,
        loose=np.array([demands.loose]),
        is_directed=int(space.directions.any()),
        limit=0,
        depth=0,
        levels=levels,
        listed=listed,
        cones=np.zeros((_FIRST_LEVELS, 2, len(space.fields)), np.uint64),
        multipliers=np.tile(multipliers, (_FIRST_LEVELS, 1)),
        trees=np.empty((TREES, 2, most_nodes), np.int64),
        sizes=np.zeros(TREES, np.int64),
        sums=np.zeros((TREES, len(demands.bounds) + 1)),
        counted=np.zeros(len(space.sizes) + 1, np.bool_),
        scratch=np.zeros((2, len(space.fields)), np.uint64),
    )
