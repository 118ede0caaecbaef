"""Says whether a problem suits the lattice, and how large its lattice can be."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from exactree.problem.fit.losses.kinds.labels import LabelLoss
from exactree.problem.fit.problem import FitProblem
from exactree.problem.grid import Axis
from exactree.solver.fit.listing.coarse import has_more_tests

_MOST_TESTS = 500
_MOST_WAYS = 20_000_000
_PAIRS_FOR_A_WAY = 16
_MOST_INEQUALITIES = 12
_EXACT_IN_FLOATS = 2**52


class Size(NamedTuple):
    """`depth` is None where a box needs only one node, and `leaves` where they need no count."""

    depth: int | None
    leaves: int | None
    nodes: int
    leaf_ways: int
    ways: int


class _Choice(NamedTuple):
    """One kind of node: with a depth, or with None a box alone."""

    pairs: float
    depth: int | None
    nodes: float
    splits: float


def needs_every_label(problem: FitProblem) -> bool:
    """Say whether a rule or the loss ties the leaves' labels. If not, each takes its best."""
    outline = problem.outline
    is_tied = outline.directions.any() or outline.usual_label is not None
    return bool(is_tied or problem.inequalities.each or not problem.loss.is_additive)


def suits_a_lattice(problem: FitProblem) -> bool:
    """Say whether a lattice can state the problem's loss and rules, given few enough tests."""
    is_plain = not (problem.limits.is_list or problem.multiway_cuts or problem.given_leaves > 1)
    has_few_inequalities = len(problem.inequalities.each) <= _MOST_INEQUALITIES
    return is_plain and problem.loss.is_additive and has_few_inequalities


def lattice_size(problem: FitProblem, most_ways: int = _MOST_WAYS) -> Size | None:
    """Give upper bounds on the lattice, or None if it is too large or cannot state the problem."""
    limits = problem.limits
    if not suits_a_lattice(problem) or has_more_tests(problem, _MOST_TESTS):
        return None
    if problem.ceiling >= _EXACT_IN_FLOATS:
        return None
    tests = Counter(cut.axis for cut in problem.cuts())
    is_labelled = isinstance(problem.loss, LabelLoss) and needs_every_label(problem)
    labels, total = problem.label_count if is_labelled else 1, tests.total()
    # No best tree has more leaves, and no path asks a test twice.
    deepest = min(problem.most_leaves - 1, total)
    depth = deepest if limits.depth is None else min(limits.depth, deepest)
    leaves = limits.leaves if limits.leaves and limits.leaves < 2**depth else None
    by_depth = np.ones(1)
    for at, count in tests.items():
        most = _most_parts(problem.grid[at], count)
        parts = [min(math.comb(count, n) << n, most) for n in range(min(count, depth) + 1)]
        by_depth = np.convolve(by_depth, np.array(parts, float))[: depth + 1]
    splits = by_depth[:depth] * (total - np.arange(len(by_depth[:depth])))
    # Pricing a test pairs each count of leaves on one side with each on the other.
    counts = np.minimum(2.0 ** (depth - 1 - np.arange(len(splits))), leaves or 1)
    choices = [_Choice(float(splits @ counts**2), depth, by_depth.sum(), splits.sum())]
    if depth == deepest:
        boxes = math.prod(min(_most_parts(problem.grid[at], n), 3**n) for at, n in tests.items())
        if boxes < most_ways:
            choices.append(_Choice(boxes * total * (leaves or 1) ** 2, None, boxes, boxes * total))
    pairs, chosen, nodes, tested = min(choices, key=lambda choice: choice.pairs)
    if not (nodes * labels + tested <= most_ways and pairs <= _PAIRS_FOR_A_WAY * most_ways):
        return None
    return Size(chosen, leaves, int(nodes), int(nodes) * labels, int(nodes * labels + tested))


def _most_parts(axis: Axis, tests: int) -> int:
    """Bound the number of sets of an axis' atoms that a box can have."""
    if not axis.ordered:
        return 2 ** min(axis.atoms, 2 * tests, 64)
    intervals = axis.size * (axis.size + 1) // 2
    return 2 * intervals + 1 if axis.feature.missing else intervals
