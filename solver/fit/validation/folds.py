"""Deals rows into folds, and says what trees lose on the rows that were held out."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import Score
from exactree.check.answers.losses import recount
from exactree.model.tree import Tree
from exactree.problem.fit.losses.kinds.loss import Loss
from exactree.problem.fit.training import Training
from exactree.solver.fit.answers import raw_rows
from exactree.solver.runtime.run import Run

_RANGES = 10  # of a regression's target, of which each fold gets its share


class Fold(NamedTuple):
    """The held-out rows have their own targets, and never a teacher's."""

    kept: Training
    held: Training

    @classmethod
    def of(cls, training: Training, is_held: NDArray[np.bool_]) -> "Fold":
        kept, held = (training.take(np.flatnonzero(rows)) for rows in (~is_held, is_held))
        return cls(kept, replace(held, taught=None))

    def score(self, loss: type[Loss], tree: Tree) -> Score:
        """Give the tree's loss on the held-out rows, under their weights."""
        return recount(loss.name, tree, raw_rows(self.held))


def load_scikit_learn(run: Run) -> None:
    """Import it outside the memory limit. Only the verbs that hold rows out need it."""
    with run.loading_code():
        for module in ("ensemble", "linear_model", "metrics", "model_selection", "tree"):
            import_module(f"sklearn.{module}")


def deal(training: Training, folds: int, seed: int) -> NDArray[np.intp]:
    """Give each row's fold. Every fold gets its share of each label, or each range of targets."""
    from sklearn.model_selection import KFold, StratifiedKFold

    height, strata = training.data.height, training.target
    if training.labels is None:
        borders = np.quantile(strata, np.arange(1, _RANGES) / _RANGES)
        strata = np.searchsorted(borders, strata)
    strata = np.where(training.weights > 0, strata + 1, 0)
    # scikit-learn stratifies only where some stratum has a row for every fold.
    kind = StratifiedKFold if np.bincount(strata).max() >= folds else KFold
    dealt = np.empty(height, np.intp)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = kind(folds, shuffle=True, random_state=seed).split(np.empty(height), strata)
        for fold, (_, held) in enumerate(splits):
            dealt[held] = fold
    return dealt


def pooled(scores: Sequence[Score], loss: type[Loss], whole: Score) -> float:
    """Give the folds' loss as the objective's first term. `whole` is any tree's on all their rows.

    What a sum is divided by depends on the rows alone, but a ratio's divisor on each fold's tree.
    """
    errors = sum(score.errors * score.unit for score in scores)
    total = whole.total * whole.unit if loss.is_additive else sum(s.total for s in scores)
    return errors / total if total else 0.0
