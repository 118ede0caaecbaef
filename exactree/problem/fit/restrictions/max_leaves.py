"""At most so many leaves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exactree.check.answers.fitted import RawRows
from exactree.model.tree import Tree
from exactree.problem.fit.restrictions.restriction import Restriction, TreeFormula
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.options import LARGEST_COUNT, Settings
from exactree.problem.plan import Plan, leaves_of


@dataclass(frozen=True)
class MaxLeaves(Restriction):
    most: int
    name = "max_leaves"

    class Options(Settings):
        max_leaves: int | None = Field(
            None, ge=1, le=LARGEST_COUNT, description="The most leaves. Default: any."
        )

    @classmethod
    def of(cls, options: Options, training: Training) -> Self | None:
        return None if options.max_leaves is None else cls(options.max_leaves)

    def holds_for(self, tree: Tree, rows: RawRows) -> bool:
        return tree.leaves <= self.most

    def allows(self, plan: Plan, rows: MergedRows, reached: NDArray[np.intp]) -> bool:
        return leaves_of(plan) <= self.most

    def narrowed(self, limits: Limits) -> Limits:
        return limits._replace(leaves=self.most)

    def state(self, tree: TreeFormula) -> None:
        tree.formula.clause(tree.formula.at_most(tree.template.extra_leaves(), self.most - 1))
