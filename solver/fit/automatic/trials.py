"""Learns a tree in each fold, and chooses the penalty by the rows that were held out."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.losses import recount
from exactree.model.errors import InputError
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.training import Training
from exactree.solver.fit.answers import raw_rows
from exactree.solver.fit.automatic.learner import Learner
from exactree.solver.fit.automatic.shortlist import scale_of
from exactree.solver.fit.estimating.teacher import Teacher
from exactree.solver.fit.validation.folds import Fold, pooled
from exactree.solver.runtime.run import Run

_STEP, _RULED_STEP, _MOST_PENALTY = 1.6, 4, 0.3  # between the penalties that are tried
# A smaller tree is taken if it gives up no more than this share of the best one's gain.
_INDIFFERENCE = 0.005
_TEACHER_SHARE = 0.4


class Trial(NamedTuple):
    """One fold with its learner. `lesson` is the held-out rows with the teacher's predictions."""

    fold: Fold
    learner: Learner
    lesson: Training | None


class Trials:
    """Each fold has its own teacher and its own tests, so its held-out rows have no say in them.

    `rows` are a sample of `height` rows, and `folds[row]` is the fold that holds a row out.
    """

    def __init__(
        self,
        rows: Training,
        folds: NDArray[np.intp],
        teacher: Teacher | None,
        options: FitOptions,
        height: int,
        run: Run,
    ) -> None:
        self.options, self._run = options, run
        self.each: list[Trial] = []
        rows = rows.with_costs(options)
        for number in range(folds.max() + 1):
            taught = replace(rows, taught=teacher.of_fold(number) if teacher else None)
            fold = Fold.of(taught, is_held := folds == number)
            try:
                learner = Learner(fold.kept, options, height, run).learn()
            except InputError:
                continue  # A group or the positive label has all of its rows in this fold.
            if learner.plan is not None and fold.held.weights.any():
                lesson = taught.take(np.flatnonzero(is_held)) if teacher else None
                self.each.append(Trial(fold, learner, lesson))
        self._trees: dict[tuple[Any, ...], Tree] = {}

    def trees_at(self, penalty: float) -> list[Tree]:
        trees = []
        for number, (_, learner, _) in enumerate(self.each):
            self._run.poll()
            plan = learner.plan_at(penalty) or learner.plan or [0]
            if (key := (number, *plan)) not in self._trees:
                self._trees[key] = learner.problem.tree(plan)
            trees.append(self._trees[key])
        return trees

    def loss_of(self, trees: list[Tree], by_the_teacher: bool = False) -> float:
        """Give the loss of one tree for each fold, on the rows that it held out."""
        kind, scores = self.options.loss_kind, []
        for trial, tree in zip(self.each, trees, strict=True):
            rows = trial.lesson if by_the_teacher and trial.lesson else trial.fold.held
            scores.append(recount(kind.name, _hedged(tree, trial.fold.kept), raw_rows(rows)))
        # The teacher's predictions vary less than the targets, whose scale serves for both.
        if by_the_teacher and kind.is_additive:
            wholes = [t.fold.score(kind, tree) for t, tree in zip(self.each, trees, strict=True)]
        else:
            wholes = scores
        total = sum(score.total * score.unit for score in wholes)
        return pooled(scores, kind, scores[0]._replace(total=total, unit=1.0))

    def best_penalty(self, least: float) -> float:
        """Give the highest penalty, from `least` up, whose trees are about as good as any.

        Part of a taught tree's score is against the teacher, which lessens the noise. To follow the
        teacher's own errors costs as much on the targets as it gains there, so it is under half.
        """
        problem = self.each[0].learner.problem
        step = _RULED_STEP if problem.rules or not problem.loss.is_additive else _STEP
        count = math.ceil(math.log(max(_MOST_PENALTY * scale_of(problem) / least, 1), step))
        losses: dict[float, float] = {}
        known: dict[tuple[int, ...], float] = {}
        for penalty in (min(float(f"{least * step**at:.2g}"), 1e9) for at in range(count + 1)):
            trees = self.trees_at(penalty)
            if (key := tuple(map(id, trees))) not in known:
                known[key] = self.loss_of(trees)
                if self.each[0].lesson is not None:
                    taught = self.loss_of(trees, by_the_teacher=True)
                    known[key] += _TEACHER_SHARE * (taught - known[key])
            losses[penalty] = known[key]
        best = min(losses.values())
        enough = best + _INDIFFERENCE * (losses[max(losses)] - best)
        highest = max(penalty for penalty, loss in losses.items() if loss <= enough)
        # Of the penalties that give the folds just these trees, the middle one is the safest.
        alike = [penalty for penalty, loss in losses.items() if loss == losses[highest]]
        return alike[(len(alike) - 1) // 2] if len(alike) < len(losses) else alike[0]


def _hedged(tree: Tree, kept: Training) -> Tree:
    """Mix a little of the table's mean into each leaf, which would otherwise be too sure of 0."""
    nodes: list[Any] = list(tree.nodes)
    leaves: list[Any] = [(at, node) for at, node in enumerate(nodes) if isinstance(node, Leaf)]
    if kept.labels is None:
        if min(leaf.label for _, leaf in leaves) == 0 and leaves[0][1].spread is None:
            least = 0.01 * np.mean([leaf.label for _, leaf in leaves])
            for at, leaf in leaves:
                nodes[at] = leaf._replace(label=float(leaf.label or least))
    elif kept.row_costs is None:
        common = np.bincount(kept.target, kept.weights / kept.weights.mean(), len(kept.labels)) + 1
        shares = tree.shares()
        for at, leaf in leaves:
            doubt = 1 / (2 + sum(leaf.counts or ())) if kept.taught is None else 1e-4
            mixed = (1 - doubt) * shares[at] + doubt * common / common.sum()
            nodes[at] = leaf._replace(scores=tuple(mixed.tolist()))
    return replace(tree, nodes=tuple(nodes))
