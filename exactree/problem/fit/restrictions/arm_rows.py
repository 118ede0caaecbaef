"""At least so many rows of each arm of a treatment, in every leaf."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exactree.model.errors import InputError
from exactree.model.tree import Tree
from exactree.problem.fit.restrictions.restriction import Draft, Outline, TreeRule, recording
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.options import LARGEST_COUNT, Settings
from exactree.problem.plan import leaves_of


@dataclass(frozen=True)
class ArmRows(TreeRule):
    least: int
    arms: int
    name = "min_rows_per_arm"
    has_clauses = False

    class Options(Settings):
        min_rows_per_arm: int | None = Field(
            None, ge=1, le=LARGEST_COUNT, description="The fewest rows of each arm in any leaf."
        )

    @classmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        if options.min_rows_per_arm is None:
            return None
        if training.trial is None:
            raise InputError("it needs a treatment", cls.name)
        return cls(options.min_rows_per_arm, len(training.labels or ()))

    def narrowed(self, limits: Limits) -> Limits:
        """The search that guides the walk knows only this consequence of the rule."""
        return limits._replace(min_rows=max(limits.min_rows, self.least * self.arms))

    def outlined(self, outline: Outline, rows: MergedRows) -> Outline:
        return outline._replace(held=self._by_arm(rows), least_held=self.least)

    def allows(self, draft: Draft) -> bool:
        fewest = np.min(
            [np.bincount(draft.reached, arm) for arm in self._by_arm(draft.rows).T], axis=0
        )
        return np.count_nonzero(fewest >= self.least) == leaves_of(draft.plan)

    def finished(self, tree: Tree) -> Tree:
        return recording(tree, min_rows_per_arm=self.least)

    def _by_arm(self, rows: MergedRows) -> NDArray[np.float64]:
        return np.column_stack(
            [rows.summed(rows.training.target == arm) for arm in range(self.arms)]
        )
