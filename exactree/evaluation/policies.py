"""Estimates each row's outcome under every arm of a treatment, and the effect in a group of rows.

The scores are cross-fitted and doubly robust (Athey and Wager 2021). Their mean is right if either
the model of the outcome or the chances of the arms are.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.evaluation import measures
from exactree.evaluation.ensemble import Ensemble, Reals, deal, fold_count
from exactree.model.errors import quote
from exactree.model.feature import Value
from exactree.model.nodes import Effect
from exactree.problem.fit.trial import Trial

# As shares of an arm's chance over all rows: the least estimate that is believed, and a poor one.
_LEAST_CHANCE, _POOR_CHANCE = 0.02, 0.1
_MANY_ROWS = 0.05  # as a share of them
# The rows are dealt into so many parts, so that those set aside have their share of each arm.
LEAST_ROWS_TO_DEAL = 20
ASSUMPTION = (
    "The estimates assume that the arms were given at random, or by the table's other columns "
    "alone, that those were all known before the treatment, and that no row's arm changes another "
    "row's outcome."
)


class Scored(NamedTuple):
    scores: Reals  # [row, arm]
    doubts: tuple[str, ...]


def scored(
    values: Any, arms: Sequence[Value], received: NDArray[np.intp], trial: Trial, weights: Reals
) -> Scored:
    """Score the rows, whose other columns are the matrix `values`, and warn of poor overlap."""
    rows = np.arange(len(received))
    folds = deal(received, weights, fold_count(weights))
    expected = np.zeros((len(rows), len(arms)))
    for arm in np.unique(received[weights > 0]):
        model = Ensemble(values, trial.outcomes, weights * (received == arm), folds, doubting=True)
        expected[:, arm] = model.held_out[:, 0]
    usual = np.bincount(received, weights, len(arms)) / weights.sum()
    if (chances := trial.chances) is None:
        every = Ensemble(values, received, weights, folds, len(arms), doubting=True).held_out
        is_poor = every < _POOR_CHANCE * usual
        chances = np.maximum(every, _LEAST_CHANCE * usual)[rows, received]
        poor = weights @ is_poor / weights.sum()
    else:
        # A row that got an unlikely arm stands for all those that could hardly have got it.
        is_poor = chances < _POOR_CHANCE * usual[received]
        poor = np.bincount(received, weights * is_poor / chances, len(arms)) / weights.sum()
    expected[rows, received] += (trial.outcomes - expected[rows, received]) / np.maximum(
        chances, 1e-12
    )
    doubts = tuple(
        f"the arms overlap poorly: about {min(share, 1):.0%} of the rows had almost no chance of "
        f"{quote(arm)}, so what it would do for them is a guess"
        for arm, share in zip(arms, poor.tolist(), strict=True)
        if share > _MANY_ROWS
    )
    return Scored(expected, doubts)


def set_aside(received: NDArray[np.intp], weights: Reals, share: float) -> NDArray[np.bool_]:
    """Say which rows have no say in a policy. The same table always gets the same answer."""
    parts = deal(received, weights, LEAST_ROWS_TO_DEAL, 1)
    return parts < max(round(share * LEAST_ROWS_TO_DEAL), 1)


def effect_in(
    scores: Reals, weights: Reals, arms: Sequence[Value], chosen: Value | None, positive: int
) -> Effect | None:
    """Compare an arm with the baseline, which is the first arm that is not `positive`.

    The arm is the chosen one or, where that is the baseline, the positive one.
    """
    baseline = int(positive == 0)
    arm = arms.index(chosen) if chosen != arms[baseline] else positive
    if (found := measures.mean(scores[:, arm] - scores[:, baseline], weights)) is None:
        return None
    return Effect(arms[arm], arms[baseline], *found)
