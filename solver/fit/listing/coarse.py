"""A problem with fewer thresholds, whose trees are also trees of the original."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan, Threshold

# The screen keeps a few tables, each with a cell for every two tests and every sum.
_MOST_CELLS = 2**24
# At depth two it needs none of those, but it still has a bit for each row and test.
_MOST_SHALLOW_TESTS, _MOST_OUTCOMES = 30_000, 2**30


def is_shallow(problem: FitProblem) -> bool:
    return problem.limits.depth is not None and problem.limits.depth <= 2


def most_tests(problem: FitProblem) -> int:
    """Give the most tests with which a problem's trees can be listed."""
    most = math.isqrt(_MOST_CELLS // (len(problem.training.labels or (0,)) + 2))
    if is_shallow(problem):
        return max(most, min(_MOST_SHALLOW_TESTS, _MOST_OUTCOMES // len(problem.atoms)))
    return most


def has_more_tests(problem: FitProblem, than: int) -> bool:
    return next(islice(problem.cuts(), than, None), None) is not None


def coarsened(
    problem: FitProblem, tests: int, wanted: Plan
) -> tuple[FitProblem, Callable[[Plan], Plan]]:
    """With about so many thresholds, evenly by rows, and those of `wanted`; and the way back."""
    sizes = np.array([(axis.size - 1) * axis.feature.is_numeric for axis in problem.grid])
    copies = np.array([1 + axis.feature.missing for axis in problem.grid])
    each = next((n for n in range(tests, 1, -1) if np.minimum(sizes, n) @ copies <= tests), 1)
    grid, atoms, ranks = list(problem.grid), problem.atoms.copy(order="F"), {}
    for at in np.flatnonzero(sizes > each).tolist():
        axis = grid[at]
        below = np.cumsum(np.bincount(atoms[:, at], problem.counts, axis.size)[: axis.size])
        even = np.searchsorted(below, below[-1] * np.arange(1, each + 1) / (each + 1))
        given = [cut.rank for cut in wanted if isinstance(cut, Threshold) and cut.axis == at]
        ranks[at] = kept = np.unique(np.append(even, given).clip(0, axis.size - 2).astype(np.intp))
        grid[at] = replace(axis, thresholds=axis.thresholds[kept])
        atoms[:, at] = np.searchsorted(np.append(kept, axis.size - 1), atoms[:, at])

    def refined(plan: Plan) -> Plan:
        return [
            step._replace(rank=int(ranks[step.axis][step.rank]))
            if isinstance(step, Threshold) and step.axis in ranks and step.rank >= 0
            else step
            for step in plan
        ]

    return replace(problem, grid=tuple(grid), atoms=atoms), refined
