"""What else the held-out rows show: other cutoffs, and other sizes of tree."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactree.evaluation.measures import RowShares
from exactree.evaluation.outcomes import Outcomes
from exactree.model.tree import Tree
from exactree.problem.fit.plans import moved
from exactree.problem.fit.results import Size, Sizes
from exactree.problem.plan import leaves_of
from exactree.solver.fit.automatic.trials import Trial, Trials
from exactree.solver.fit.solving import solve
from exactree.solver.fit.validation.cart import Cart
from exactree.solver.fit.validation.samples import outcomes_of
from exactree.solver.runtime.run import Run

_MOST_POINTS = 100
_DEPTH, _WORK = 4, 10_000_000  # of the search for each smaller tree


def trade_off(rows: Outcomes) -> list[tuple[float, float]] | None:
    """Give the specificity and the sensitivity of the label `positive` at each cutoff."""
    from sklearn.metrics import roc_curve

    if rows.shares is None or (has := rows.truth == rows.positive).all() or not has.any():
        return None
    alarms, found, _ = roc_curve(
        has, rows.shares.of_label(rows.positive), sample_weight=rows.weights
    )
    kept = np.unique(np.linspace(0, len(found) - 1, _MOST_POINTS).round().astype(np.intp))
    return [(round(1 - float(alarms[at]), 4), round(float(found[at]), 4)) for at in kept]


def sizes_of(trials: Trials, carts: list[Cart], least_rows: list[int], run: Run) -> Sizes | None:
    """Measure the folds' trees and CARTs at 1, 2, 4, … leaves, and the folds' teachers."""
    most = max(leaves_of(trial.learner.plan or [0]) for trial in trials.each)
    counts = sorted({*(2**power for power in range(most.bit_length())), most})
    ours, theirs, taught = [], [], []
    for trial, cart, least in zip(trials.each, carts, least_rows, strict=True):
        run.poll()
        held = trial.fold.held
        trees = _smaller(trial, counts, run)
        ours.append([tree and outcomes_of(tree, held, trials.options) for tree in trees])
        grown = [outcomes_of(tree, held, trials.options) for tree in cart.trees(counts, least)]
        theirs.append(grown)
        taught.append(_of_the_teacher(trial, grown[0]))
    measure = theirs[0][0].own_measure
    each = [
        Size(
            leaves=count,
            tree=_mean([fold[at] for fold in ours], measure),
            cart=_mean([fold[at] for fold in theirs], measure),
        )
        for at, count in enumerate(counts)
    ]
    return Sizes(measure=measure, each=each, teacher=_mean(taught, measure))


def _smaller(trial: Trial, counts: list[int], run: Run) -> list[Tree | None]:
    """Give for each count the best tree that a short search finds among the fold's tree's tests.

    Pruning would not do: of equal trees, the fold's may have its least telling test at the root.
    """
    learner, plan = trial.learner, trial.learner.plan or [0]
    own = learner.on_all_rows(
        learner.problem.training, learner.least_penalty, plan
    ).solution.problem
    trees: list[Tree | None] = []
    for count in counts:
        if count >= leaves_of(plan):
            trees.append(learner.problem.tree(plan))
            continue
        depth = min(own.limits.depth or count, count - 1, _DEPTH)
        problem = own.with_limits(leaves=count, depth=depth)
        with run.stage() as stage:
            stage.most_work = _WORK
            start = moved(learner.pruned_to(count), learner.problem, problem)
            found = solve(problem, stage, "search", [start])
        run.poll()
        trees.append(None if found.plan is None else problem.tree(found.plan))
    return trees


def _of_the_teacher(trial: Trial, rows: Outcomes) -> Outcomes | None:
    """Give the held-out rows with the teacher's predictions in the place of a tree's."""
    if trial.lesson is None or trial.lesson.taught is None:
        return None
    said = trial.lesson.taught[trial.lesson.own_weights > 0]
    if rows.values is not None:
        return replace(rows, said=said.argmin(axis=1))
    if rows.labels is not None:
        return replace(rows, said=said.argmax(axis=1), shares=RowShares(said, np.arange(len(said))))
    if rows.exposures is not None:  # it predicts each row's count, where a tree predicts a rate
        said = said / np.where(rows.exposures > 0, rows.exposures, 1)
    return replace(rows, said=said)


def _mean(by_fold: list[Any], measure: str) -> float | None:
    """Measures that rank rows need this, since the trees of two folds do not share a scale."""
    if any(rows is None for rows in by_fold):
        return None
    if measure not in ("auc", "concordance"):
        by_fold = [Outcomes.joined(by_fold)]
    values = [found.value for rows in by_fold if (found := rows.measure(measure))]
    return float(np.mean(values)) if values else None
