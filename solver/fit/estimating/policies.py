"""Turns a trial into costs for each arm, and says what the policy that was found would do."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactree.evaluation.matrix import Matrix
from exactree.evaluation.outcomes import Outcomes
from exactree.evaluation.policies import (
    ASSUMPTION,
    LEAST_ROWS_TO_DEAL,
    effect_in,
    scored,
    set_aside,
)
from exactree.model.errors import InputError, quote
from exactree.model.nodes import Leaf, Observed
from exactree.model.outline import arm_text, rounded
from exactree.model.tree import Tree
from exactree.polling import polling
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.training import Training
from exactree.solver.fit.validation.samples import load_scikit_learn, outcomes_of
from exactree.solver.runtime.run import Run
from exactree.statements.words import listed

_MOST_NAMED_ARMS = 6
# An arm is scarce in a leaf if it has fewer rows than this, or under this part of its usual share.
_FEW_ROWS, _SMALL_PART = 3, 0.1


def with_scores(training: Training, options: LearnOptions, run: Run) -> Training:
    """Estimate each row's cost under each arm, and set some rows aside if the options say so."""
    if (trial := training.trial) is None:
        return training
    load_scikit_learn(run)
    values, weights = Matrix.of(training.data).values(training.data), training.own_weights
    with polling(run.poll):
        scores, doubts = scored(values, training.labels or (), training.target, trial, weights)
    costs = -scores if options.better == "higher" else scores
    training = replace(
        training, row_costs=costs, trial=trial._replace(scores=scores), doubts=doubts
    )
    if not options.set_aside:
        return training
    if training.data.height < LEAST_ROWS_TO_DEAL:
        raise InputError(f"it needs at least {LEAST_ROWS_TO_DEAL} rows", "set_aside")
    is_aside = set_aside(training.target, weights, options.set_aside)
    aside = training.take(np.flatnonzero(is_aside))
    return replace(training.take(np.flatnonzero(~is_aside)), aside=aside)


def with_effects(tree: Tree, training: Training) -> Tree:
    """Give each leaf of a policy its effect, from the rows set aside or else from its own."""
    if training.trial is None:
        return tree
    rows: Any = training.aside or training
    reached, weights = tree.leaf_indices(rows.data.columns, rows.data.height), rows.own_weights
    nodes = list(tree.nodes)
    for at, node in enumerate(nodes):
        own = np.flatnonzero((reached == at) & (weights > 0))
        if isinstance(node, Leaf) and len(own):
            effect = effect_in(
                rows.trial.scores[own], weights[own], rows.labels, node.label, rows.positive
            )
            nodes[at] = node._replace(observed=effect and Observed(effect=effect))
    return replace(tree, nodes=tuple(nodes))


def doubts_about_leaves(tree: Tree | None, training: Training) -> tuple[str, ...]:
    """Warn of each leaf of a policy whose effect rests on almost no rows of some arm."""
    if tree is None or training.trial is None:
        return ()
    rows: Any = training.aside or training
    counts = np.zeros((len(tree.nodes), len(rows.labels)), np.intp)  # [node, arm]
    reached = tree.leaf_indices(rows.data.columns, rows.data.height)
    np.add.at(counts, (reached, rows.target), rows.own_weights > 0)
    usual = counts.sum(axis=0) / counts.sum()
    which = "rows" if training.aside is None else "rows that were set aside"
    doubts = []
    for at, own in enumerate(counts):
        scarce = np.flatnonzero(own < np.maximum(_FEW_ROWS, _SMALL_PART * usual * own.sum()))
        if isinstance(tree.nodes[at], Leaf) and len(scarce):
            got = [f"{own[arm]:,} got {_arm(rows.labels[arm])}" for arm in scarce]
            doubts.append(
                f"leaf {at} has too few rows of an arm to show what it would do there: of its "
                f"{which}, {own.sum():,} in all, {listed(got[:_MOST_NAMED_ARMS])}"
            )
    return tuple(doubts)


def measured_policy(tree: Tree, training: Training, options: LearnOptions) -> Outcomes:
    return outcomes_of(tree, training.aside or training, options)


def policy_notes(tree: Tree, training: Training, options: LearnOptions) -> tuple[str, ...]:
    """Say what a policy is worth beside one arm for everybody, and what that rests on."""
    if training.trial is None:
        return ()
    outcomes = measured_policy(tree, training, options)
    if "value" not in (found := outcomes.measured()):
        return (ASSUMPTION,)
    value, low, high = (rounded(number, 4) for number in found["value"])
    always = sorted(
        outcomes.always().items(), key=lambda entry: entry[1], reverse=options.better == "higher"
    )
    others = [
        f"{rounded(each.value, 4)} for {_arm(arm)}" for arm, each in always[:_MOST_NAMED_ARMS]
    ]
    where = f"On {len(outcomes.said):,} rows that were set aside"
    if training.aside is None:
        where = "On the rows that chose it, which flatter it and its leaves' effects"
    positive = _arm((training.labels or ())[training.positive])
    return (
        f"{where}, the policy gives {positive} to {found['share'].value:.1%}, and its mean outcome "
        f"is {value} (95% interval {low} to {high}; {options.better} is better). With one arm for "
        f"everybody it is {', '.join(others)}.",
        ASSUMPTION,
    )


def _arm(arm: Any) -> str:
    return quote(arm) if isinstance(arm, str) else arm_text(arm)
