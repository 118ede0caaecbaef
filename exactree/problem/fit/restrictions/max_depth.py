"""At most so many tests on any path."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows
from exactree.model.tree import Tree
from exactree.problem.fit.restrictions.restriction import Restriction, TreeFormula
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.options import DepthLimit, Settings
from exactree.problem.plan import Plan, depth_of


@dataclass(frozen=True)
class MaxDepth(Restriction):
    most: int
    name = "max_depth"

    class Options(Settings):
        max_depth: DepthLimit = None

    @classmethod
    def of(cls, options: Options, training: Training) -> Self | None:
        return None if options.max_depth is None else cls(options.max_depth)

    def holds_for(self, tree: Tree, rows: RawRows) -> bool:
        return tree.depth <= self.most

    def allows(self, plan: Plan, rows: MergedRows, reached: NDArray[np.intp]) -> bool:
        return depth_of(plan) <= self.most

    def narrowed(self, limits: Limits) -> Limits:
        return limits._replace(depth=self.most)

    def state(self, tree: TreeFormula) -> None:
        """The template is built for the limits, and so holds no deeper tree."""
