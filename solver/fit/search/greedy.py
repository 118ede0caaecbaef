"""CART: split by Gini impurity or variance, a level at a time, then prune in the best way."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.plans import parted, pruned
from exactree.problem.fit.problem import FitProblem
from exactree.problem.options import Poll
from exactree.problem.plan import Cut, Plan
from exactree.solver.fit.search.candidates import Candidates
from exactree.solver.kernels.fit.layout import COUNT, GAINS, SQUARES, WEIGHT

_LONG_LEVEL = 250_000  # entries of chains


def greedy_plans(problem: FitProblem, candidates: Candidates, poll: Poll) -> Iterator[Plan]:
    """The best pruned CART, after a few shallower ones if it takes long to grow."""
    everything = np.arange(len(problem.atoms))
    for plan in growing(problem, candidates, poll):
        yield pruned(problem, plan, everything, problem.limits.leaves, poll)[0]


def growing(problem: FitProblem, candidates: Candidates, poll: Poll) -> Iterator[Plan]:
    stats = _class_masses(problem, candidates)
    levels: list[list[Cut | None]] = []
    level = [np.arange(len(problem.atoms))]
    while level and len(levels) + 1 < problem.most_leaves and len(levels) != problem.limits.depth:
        poll()
        if len(levels).bit_count() == 1 and candidates.entries > _LONG_LEVEL:
            yield preorder_of(levels)
        # A node that loses no more than a leaf costs cannot gain from any split.
        losses = (problem.loss.best_leaf(rows)[1] * problem.error_cost for rows in level)
        worth = [
            rows if loss > problem.leaf_cost else rows[:0]
            for rows, loss in zip(level, losses, strict=True)
        ]
        levels.append(candidates.best_cuts(worth, stats, SQUARES))
        splits = ((cut, rows) for cut, rows in zip(levels[-1], level, strict=True) if cut)
        level = [part for cut, rows in splits for part in parted(problem, cut, rows)]
    yield preorder_of(levels)


def preorder_of(levels: list[list[Cut | None]]) -> Plan:
    plan: Plan = []
    unvisited, pending = [iter(cuts) for cuts in levels], [0]
    while pending:
        depth = pending.pop()
        cut = next(unvisited[depth]) if depth < len(levels) else None
        plan.append(cut or 0)
        pending += [depth + 1] * 2 if cut else []
    return plan


def _class_masses(problem: FitProblem, candidates: Candidates) -> NDArray[np.float64]:
    """The weight of each label in each merged row, which is what Gini impurity is about."""
    training, stats = problem.training, candidates.stats
    if candidates.criterion != GAINS or training.row_costs is not None:
        return stats
    weights = training.label_weights()
    # The kernel takes a side to weigh at least 1.
    masses = problem.by_label(weights / weights.max() * 2**40)
    stats = np.zeros(stats.shape)
    stats[:, : masses.shape[1]] = masses
    stats[:, WEIGHT], stats[:, COUNT] = masses.sum(axis=1), problem.counts
    return stats
