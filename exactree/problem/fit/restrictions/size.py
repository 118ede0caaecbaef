"""Limits on a tree's depth, on its leaves, and on the rows in each leaf."""

import math
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field

from exactree.problem.fit.restrictions.restriction import Restriction
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.options import LARGEST_COUNT, Settings


@dataclass(frozen=True)
class Size(Restriction):
    """`max_depth` is an option of every verb that solves, and so is not declared here."""

    limits: Limits
    name = "size"

    class Options(Settings):
        max_leaves: int | None = Field(
            None, ge=1, le=LARGEST_COUNT, description="The most leaves. Default: any."
        )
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
    def of(cls, options: Any, training: Training) -> Self:
        least = options.min_samples_leaf or 0
        if exponent := options.leaf_exponent:
            # The nudge keeps 1000^(2/3) from rounding up to 101.
            least = max(least, math.ceil(training.data.height**exponent * (1 - 1e-12)))
        return cls(Limits(options.max_depth, options.max_leaves, least))

    def narrowed(self, limits: Limits) -> Limits:
        return self.limits
