"""Lists, in which every test has a leaf as a child, and checklists, which read "any of these"."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field

from exactree.model.errors import InputError
from exactree.model.tree import Tree
from exactree.problem.fit.restrictions.restriction import (
    Draft,
    Outline,
    Restriction,
    TreeRule,
    recording,
)
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.options import Settings
from exactree.problem.plan import depth_of, depths


class ShapeOptions(Settings):
    shape: Literal["tree", "list", "checklist"] = Field(
        "tree",
        description="In a list, every test has a leaf as a child. A checklist is a list that says "
        "`positive` if any of its conditions holds.",
    )


@dataclass(frozen=True)
class ListShape(Restriction):
    shape: str
    name = "shape"
    Options = ShapeOptions

    @classmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        if options.shape == "tree":
            return None
        if options.splits == "multiway":
            raise InputError(f"a {options.shape} has no multiway tests; use other splits", cls.name)
        return cls(options.shape)

    def narrowed(self, limits: Limits) -> Limits:
        return limits._replace(is_list=True)

    def finished(self, tree: Tree) -> Tree:
        return recording(tree, shape=self.shape)


@dataclass(frozen=True)
class Checklist(TreeRule):
    """What a checklist asks of a list: at most one leaf is not positive, and that is a deepest."""

    positive: int
    name = "shape"
    Options = ShapeOptions
    has_clauses = False

    @classmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        if options.shape != "checklist":
            return None
        if training.labels is None:
            raise InputError("a checklist says a label, and a regression has none", cls.name)
        return cls(training.positive)

    def outlined(self, outline: Outline, rows: MergedRows) -> Outline:
        return outline._replace(usual_label=self.positive)

    def allows(self, draft: Draft) -> bool:
        steps = zip(draft.plan, draft.leaf_labels, depths(draft.plan), strict=True)
        others = [d for step, said, d in steps if isinstance(step, int) and said != self.positive]
        return others in ([], [depth_of(draft.plan)])

    def finished(self, tree: Tree) -> Tree:
        return recording(tree, positive=tree.classes[self.positive])
