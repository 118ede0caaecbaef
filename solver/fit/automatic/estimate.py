"""Says how the automatic fit does on rows that it has not seen, beside CART."""

import math
from typing import Any

import numpy as np

from exactree.evaluation import measures
from exactree.evaluation.outcomes import Outcomes
from exactree.model.tree import Tree
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.results import Estimate, Scores
from exactree.problem.fit.training import Training
from exactree.solver.fit.automatic.curves import sizes_of, trade_off
from exactree.solver.fit.automatic.trials import Trials
from exactree.solver.fit.validation.cart import Cart
from exactree.solver.fit.validation.samples import outcomes_of
from exactree.solver.runtime.run import Run

# These rank rows, and the trees of two folds do not share a scale.
_BY_FOLD = ("auc", "concordance")


def estimate_of(trials: Trials, trees: list[Tree], options: FitOptions, run: Run) -> Estimate:
    """Measure each fold's tree on the rows that it held out, and a CART of as many leaves."""
    growers = [Cart(trial.fold.kept, options) for trial in trials.each]
    carts, least_rows = _best_carts(trials, trees, growers, run)
    ours, theirs = (held_out(trials, each) for each in (trees, carts))
    every, calibration = Outcomes.joined(ours), None
    if every.shares is not None:
        calibration = measures.calibration(every.truth, every.shares, every.positive, every.weights)
    return Estimate(
        tree=scores_of(ours, trees, trials.loss_of(trees)),
        cart=scores_of(theirs, carts, trials.loss_of(carts)),
        folds=len(trees),
        rows=sum(trial.fold.held.data.height for trial in trials.each),
        calibration=calibration,
        always={label: found.value for label, found in every.always().items()},
        curve=trade_off(every),
        sizes=sizes_of(trials, growers, least_rows, run),
    )


def on_the_rows_set_aside(
    estimate: Estimate, tree: Tree, training: Training, options: FitOptions
) -> Estimate:
    """Measure the policy itself, and not its kind, on the rows that had no say in it."""
    if training.aside is None:
        return estimate
    cart = Cart(training, options).tree(tree.leaves, round(math.sqrt(training.data.height)))
    ours, theirs = (outcomes_of(each, training.aside, options) for each in (tree, cart))
    if not all("value" in each.measured() for each in (ours, theirs)):
        return estimate
    sign = -1 if options.better == "higher" else 1
    return Estimate(
        tree=scores_of([ours], [tree], sign * ours.measured()["value"].value),
        cart=scores_of([theirs], [cart], sign * theirs.measured()["value"].value),
        folds=1,
        rows=training.aside.data.height,
        always={label: found.value for label, found in ours.always().items()},
        sizes=estimate.sizes,
    )


def speaks_for(estimate: Estimate, tree: Tree) -> bool:
    """Say whether the folds' trees are like this one, which they are not if most never split.

    Under rules, a fold's search may find no complying test where that of all the rows does.
    """
    return estimate.tree.leaves >= 2 or tree.leaves <= 2 * estimate.tree.leaves


def held_out(trials: Trials, trees: list[Tree]) -> list[Outcomes]:
    pairs = zip(trials.each, trees, strict=True)
    return [outcomes_of(tree, trial.fold.held, trials.options) for trial, tree in pairs]


def _best_carts(
    trials: Trials, trees: list[Tree], growers: list[Cart], run: Run
) -> tuple[list[Tree], list[int]]:
    """Give each fold's CART, and the fewest rows that its leaves were allowed.

    The same folds choose whether CART's leaves may be small, as they chose our size.
    """
    choices: list[tuple[list[Tree], list[int]]] = [([], []), ([], [])]
    for trial, tree, cart in zip(trials.each, trees, growers, strict=True):
        height, least = trial.fold.kept.data.height, trial.learner.problem.limits.min_rows
        for (carts, floors), rows in zip(choices, (1, round(math.sqrt(height))), strict=True):
            run.poll()
            floors.append(max(rows, least))
            carts.append(cart.tree(tree.leaves, floors[-1]))
    return min(choices, key=lambda choice: trials.loss_of(choice[0]))


def scores_of(by_fold: list[Outcomes], trees: list[Tree], loss: float) -> Scores:
    found = Outcomes.joined(by_fold).measured()
    for name in found.keys() & set(_BY_FOLD):
        # The mean of the folds' own values takes the place of the pooled one, in its interval.
        values = [each[name].value for each in map(Outcomes.measured, by_fold) if name in each]
        shift = float(np.mean(values)) - found[name].value if values else 0.0
        found[name] = measures.Measured(*(min(max(x + shift, 0.0), 1.0) for x in found[name]))
    known: dict[str, Any] = {k: m.value for k, m in found.items() if k in Scores.model_fields}
    intervals = {name: (found[name].low, found[name].high) for name in known}
    leaves = float(np.mean([tree.leaves for tree in trees]))
    return Scores(leaves=leaves, loss=loss, intervals=intervals, **known)
