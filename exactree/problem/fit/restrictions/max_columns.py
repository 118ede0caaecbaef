"""At most so many distinct columns in the whole tree."""

from dataclasses import dataclass
from typing import Self

from pydantic import Field

from exactree.model.tree import Tree
from exactree.problem.fit.restrictions.restriction import (
    Draft,
    Outline,
    TreeFormula,
    TreeRule,
    recording,
)
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training
from exactree.problem.options import LARGEST_COUNT, Settings


@dataclass(frozen=True)
class MaxColumns(TreeRule):
    most: int
    name = "max_columns"

    class Options(Settings):
        max_columns: int | None = Field(
            None, ge=0, le=LARGEST_COUNT, description="The most columns to test. Default: any."
        )

    @classmethod
    def of(cls, options: Options, training: Training) -> Self | None:
        return None if options.max_columns is None else cls(options.max_columns)

    def outlined(self, outline: Outline, rows: MergedRows) -> Outline:
        return outline._replace(most_axes=self.most)

    def allows(self, draft: Draft) -> bool:
        return len({step.axis for step in draft.plan if not isinstance(step, int)}) <= self.most

    def state(self, tree: TreeFormula) -> None:
        formula, template = tree.formula, tree.template
        tested = [formula.variable("tested", at) for at in range(len(template.family.grid))]
        for question in template.questions:
            for kind, asks in zip(question.kinds, question.asks, strict=True):
                formula.clause(-asks, tested[kind.axis])
        formula.clause(formula.at_most(tested, self.most))

    def finished(self, tree: Tree) -> Tree:
        return recording(tree, max_columns=self.most)
