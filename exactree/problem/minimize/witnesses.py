"""A lower bound from pairs of points, for models of any size."""

from collections.abc import Iterator

import numpy as np

from exactree.model.forest import outputs_on, trees_of
from exactree.model.nodes import Split
from exactree.model.tree import Tree
from exactree.problem.boxes import Box, all_values, lowest_atom
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.options import Poll

_PROBES = 4000  # at least, over all nodes
_BATCH, _BATCH_CELLS = 4096, 2**19  # the most points at once, and points times axes


def witnessed_planes(problem: MinimizeProblem, poll: Poll) -> int:
    """How many planes have two neighbouring points, one on each side, with different outputs.

    Only a test at that plane parts such points, so every tree has at least this many nodes.
    The points are drawn from the regions of the nodes that test the plane.
    """
    model, grid = problem.model, problem.grid
    if model.domain.constraints or model.domain.rows is not None:
        return 0
    sites = [site for tree in trees_of(model) for site in _sites(tree, problem, poll)]
    sites *= 1 + _PROBES // (len(sites) + 1)
    codes = [np.array(problem.atomiser.witness_codes(at), np.float64) for at in range(len(grid))]
    random = np.random.default_rng(0)
    essential: set[tuple[int, int]] = set()
    step = min(_BATCH, 1 + _BATCH_CELLS // (len(grid) + 1))
    for first in range(0, len(sites), step):
        poll()
        batch = sites[first : first + step]
        low = np.zeros((len(batch), len(grid)), np.int64)
        high = low + np.array([axis.size for axis in grid], np.int64)
        for row, (_, _, region) in enumerate(batch):
            for at, held in region.items():
                run = held & all_values(grid[at]) or held  # missing, only if nothing else
                low[row, at], high[row, at] = lowest_atom(run), run.bit_length()
        below = random.integers(low, high)
        rows, axes, ranks = np.arange(len(batch)), [s[0] for s in batch], [s[1] for s in batch]
        below[rows, axes] = ranks
        above = below.copy()
        above[rows, axes] += 1
        atoms = np.concatenate([below, above])
        columns = {axis.feature.name: codes[at][atoms[:, at]] for at, axis in enumerate(grid)}
        said = outputs_on(model, columns, len(atoms), problem.whole_output)
        essential.update(
            site[:2] for row, site in enumerate(batch) if said[row] != said[row + len(batch)]
        )
    return len(essential)


def _sites(tree: Tree, problem: MinimizeProblem, poll: Poll) -> Iterator[tuple[int, int, Box]]:
    """For each threshold: its axis and rank, and the region that leads there."""
    for number, region, _ in problem.atomiser.visit(tree, poll):
        if isinstance(node := tree.nodes[number], Split):
            axis = problem.grid[at := problem.atomiser.axis_of[node.feature]]
            values = region.get(at, -1) & all_values(axis)
            low = min(atoms & values for atoms, _ in problem.atomiser.branches(node))
            if axis.ordered and low:
                yield at, low.bit_length() - 1, region
