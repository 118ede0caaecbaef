"""Holds some rows out, and says what trees lose on them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import Score
from exactree.check.answers.losses import recount
from exactree.model.tree import Tree
from exactree.problem.fit.losses.kinds.loss import Loss
from exactree.problem.fit.training import Training
from exactree.solver.fit.answers import raw_rows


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


def pooled(scores: Sequence[Score], loss: type[Loss], whole: Score) -> float:
    """Give the folds' loss as the objective's first term. `whole` is any tree's on all their rows.

    What a sum is divided by depends on the rows alone, but a ratio's divisor on each fold's tree.
    """
    errors = sum(score.errors * score.unit for score in scores)
    total = whole.total * whole.unit if loss.is_additive else sum(s.total for s in scores)
    return errors / total if total else 0.0
