"""Whether a forest unfolds into more nodes than any memory holds."""

import numpy as np
from numpy.typing import NDArray

from exactree.model.forest import Forest, outputs_on
from exactree.model.nodes import Multiway, Split
from exactree.problem.boxes import Box, all_atoms, atoms_in
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.options import Poll

_DEPTH = 40
_WALKS, _POINTS = 64, 128
_MOST_CELLS = 2**22  # points times axes
_LEAST_OPEN = 2


def is_out_of_reach(forest: Forest, problem: MinimizeProblem, poll: Poll) -> bool:
    """Guess by random walks whether a forest unfolds into too many nodes.

    An estimate after Knuth (1975). It decides only whether to try, and bounds nothing.

    Graft the trees on one another, the weightiest first, and stop wherever the output is settled. A
    random walk reaches each node at `_DEPTH` with a chance of at most 2 ** -_DEPTH. So if some of a
    few walks end at a node that still holds two outputs, there are billions of such nodes.
    """
    if sum(tree.depth for tree in forest.trees) < _DEPTH:
        return False
    random, open_ends = np.random.default_rng(0), 0
    order = np.argsort([-_spread(scores) for scores in forest.scores], kind="stable").tolist()
    for _ in range(_WALKS):
        poll()
        box = _walked(forest, order, problem, random)
        open_ends += box is not None and _holds_two_outputs(box, problem, random)
        if open_ends == _LEAST_OPEN:
            return True
    return False


def _spread(scores: NDArray[np.floating]) -> float:
    return float(np.ptp(scores.astype(np.float64), axis=0).max())


def _walked(
    forest: Forest, order: list[int], problem: MinimizeProblem, random: np.random.Generator
) -> Box | None:
    """The box after `_DEPTH` tests that each part it. None if the trees end sooner."""
    atomiser, box, depth = problem.atomiser, Box(), 0
    for tree in map(forest.trees.__getitem__, order):
        node = tree.nodes[0]
        while isinstance(node, Split | Multiway):
            axis = atomiser.axis_of[node.feature]
            held = box.get(axis, all_atoms(problem.grid[axis]))
            ways = [(atoms & held, to) for atoms, to in atomiser.branches(node) if atoms & held]
            box[axis], child = ways[random.integers(len(ways))]
            node, depth = tree.nodes[child], depth + (len(ways) > 1)
            if depth == _DEPTH:
                return box
    return None


def _holds_two_outputs(box: Box, problem: MinimizeProblem, random: np.random.Generator) -> bool:
    height, columns = min(_POINTS, 2 + _MOST_CELLS // _WALKS // len(problem.grid)), {}
    for at, axis in enumerate(problem.grid):
        codes = np.array(problem.atomiser.witness_codes(at), np.float64)
        atoms = list(atoms_in(box.get(at, all_atoms(axis))))
        columns[axis.feature.name] = codes[random.choice(atoms, height)]
    outputs = outputs_on(problem.model, columns, height, problem.whole_output)
    broken = problem.model.domain.broken_rules(columns, height).sum(axis=0)
    return len({outputs[row] for row in np.flatnonzero(broken == 0)}) > 1
