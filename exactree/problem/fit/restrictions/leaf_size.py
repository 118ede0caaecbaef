"""At least so many rows in every leaf, whatever their weights."""

import math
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
class LeafSize(Restriction):
    """Fewer rows can now cost more, so the kernels drop the similarity bound under this limit."""

    least: int
    name = "min_samples_leaf"
    counts_rows = True

    class Options(Settings):
        min_samples_leaf: int | None = Field(
            None, ge=1, le=LARGEST_COUNT, description="The fewest rows in any leaf. Default: any."
        )
        leaf_exponent: float | None = Field(
            None,
            gt=0,
            le=1,
            description="a: with m rows, each leaf has at least m^a. Try 2/3 or 5/8.",
        )

    @classmethod
    def of(cls, options: Options, training: Training) -> Self | None:
        least = options.min_samples_leaf or 0
        if exponent := options.leaf_exponent:
            # The nudge keeps 1000^(2/3) from rounding up to 101.
            least = max(least, math.ceil(training.data.height**exponent * (1 - 1e-12)))
        return cls(least) if least else None

    def holds_for(self, tree: Tree, rows: RawRows) -> bool:
        return bool(np.sum(np.bincount(rows.reached(tree)) >= self.least) == tree.leaves)

    def allows(self, plan: Plan, rows: MergedRows, reached: NDArray[np.intp]) -> bool:
        return bool(np.sum(np.bincount(reached, rows.counts) >= self.least) == leaves_of(plan))

    def narrowed(self, limits: Limits) -> Limits:
        return limits._replace(min_rows=self.least)

    def state(self, tree: TreeFormula) -> None:
        for slot, rows in tree.arrivals().items():
            tree.formula.at_least_if(tree.template.is_leaf[slot], rows, self.least)
