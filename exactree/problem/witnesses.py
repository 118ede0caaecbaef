"""A lower bound from pairs of points, for models of any size."""

import numpy as np

from exactree.model.forest import outputs_on, trees_of
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.problem.regions import Poll, Region, all_atoms, lowest_atom
from exactree.problem.shrink import ShrinkProblem

_PROBES = 4000  # at least, over all nodes
_BATCH = 4096


def witnessed_planes(problem: ShrinkProblem, poll: Poll) -> int:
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
    for first in range(0, len(sites), _BATCH):
        poll()
        batch = sites[first : first + _BATCH]
        low = np.zeros((len(batch), len(grid)), np.int64)
        high = low + np.array([axis.size for axis in grid], np.int64)
        for row, (_, _, spans) in enumerate(batch):
            for at, span in spans.items():
                low[row, at], high[row, at] = span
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


def _sites(
    tree: Tree, problem: ShrinkProblem, poll: Poll
) -> list[tuple[int, int, dict[int, tuple[int, int]]]]:
    """For each threshold: its axis and rank, and the atoms that lead there on each axis."""
    sites = []
    stack: list[tuple[int, Region, dict[int, tuple[int, int]]]] = [(0, {}, {})]
    while stack:
        poll()
        number, region, spans = stack.pop()
        node = tree.nodes[number]
        if isinstance(node, Leaf):
            continue
        at = problem.atomiser.axis_of[node.feature]
        axis = problem.grid[at]
        values = region.get(at, all_atoms(axis)) & (1 << axis.size) - 1
        parts = [(atoms & values, child) for atoms, child in problem.atomiser.branches(node)]
        if axis.ordered and all(atoms for atoms, _ in parts):
            sites.append((at, min(atoms for atoms, _ in parts).bit_length() - 1, spans))
        for atoms, child in parts:
            if atoms:
                span = lowest_atom(atoms), atoms.bit_length()
                stack.append((child, {**region, at: atoms}, {**spans, at: span}))
    return sites
