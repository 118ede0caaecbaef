"""CART: split by Gini impurity or variance, a level at a time, then prune in the best way."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.plans import parted, pruned
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.rows import RowNumbers
from exactree.problem.options import Poll
from exactree.problem.plan import Cut, Plan
from exactree.solver.fit.search.candidates import Candidates
from exactree.solver.kernels.fit.layout import GAINS, SQUARES, WEIGHT

_LONG_LEVEL = 250_000  # entries of chains


class _Leaf(NamedTuple):
    """With what its best split would gain."""

    gain: float
    label: int
    cut: Cut | None
    parts: list[RowNumbers]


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
            yield _preorder(levels)
        # A node that loses no more than a leaf costs cannot gain from any split.
        losses = (problem.loss.best_leaf(rows)[1] * problem.error_cost for rows in level)
        worth = [
            rows if loss > problem.leaf_cost else rows[:0]
            for rows, loss in zip(level, losses, strict=True)
        ]
        levels.append(candidates.best_cuts(worth, stats, SQUARES))
        splits = ((cut, rows) for cut, rows in zip(levels[-1], level, strict=True) if cut)
        level = [part for cut, rows in splits for part in parted(problem, cut, rows)]
    yield _preorder(levels)


def best_first(
    problem: FitProblem, candidates: Candidates, leaves: int, poll: Poll
) -> Iterator[Plan]:
    """After the single leaf, each plan splits the leaf of the one before that gains most."""
    stats = _class_masses(problem, candidates)

    def opened(nodes: list[RowNumbers]) -> Iterator[_Leaf]:
        for rows, cut in zip(nodes, candidates.best_cuts(nodes, stats, SQUARES), strict=True):
            parts, gain = parted(problem, cut, rows) if cut else [], 0.0
            for sign, part in zip((-1, 1, 1), (rows, *parts), strict=False):
                sums = stats[part].sum(axis=0)
                gain += sign * (sums[:WEIGHT] ** 2).sum() / max(sums[WEIGHT], 1)
            yield _Leaf(gain, problem.loss.best_leaf(rows)[0], cut, parts)

    steps: list[Cut | _Leaf] = list(opened([np.arange(len(problem.atoms))]))
    for _ in range(leaves):
        yield [step.label if isinstance(step, _Leaf) else step for step in steps]
        poll()
        open_leaves = ((at, s) for at, s in enumerate(steps) if isinstance(s, _Leaf))
        at, best = max(open_leaves, key=lambda entry: entry[1].gain)
        if best.cut is None or best.gain <= 0:
            return
        steps[at : at + 1] = [best.cut, *opened(best.parts)]


def _preorder(levels: list[list[Cut | None]]) -> Plan:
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
    weights = training.weights
    weights = weights / weights.max() * 2**40  # the kernel takes a side to weigh at least 1
    cells = problem.merged * stats.shape[1] + training.target
    masses = (
        np.bincount(cells, weights, stats.size).reshape(stats.shape).astype(np.float64, copy=False)
    )
    masses[:, WEIGHT], masses[:, -1] = np.bincount(problem.merged, weights), problem.counts
    return masses
