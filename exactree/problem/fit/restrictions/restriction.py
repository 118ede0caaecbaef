"""The interface of restrictions: rules that a fitted tree must obey."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows
from exactree.model.feature import Feature
from exactree.model.tree import Tree
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis
from exactree.problem.options import Settings
from exactree.problem.plan import Plan


class TreeFormula(Protocol):
    """A tree as variables, from `encodings`. `template` has its nodes, tests and leaves."""

    formula: Any
    template: Any

    def arrivals(self) -> Mapping[Any, list[tuple[int, int]]]:
        """For each slot and merged row: the literal that the row arrives there, and its count."""

    def predicts(self, label: int) -> list[int]:
        """For each training row, the literal that the tree gives it this label."""


class Restriction(ABC):
    name: ClassVar[str]  # the option by which errors know it
    Options: ClassVar[type[Settings]]  # every way of calling `fit` gains these fields
    # Whether the grid and `narrowed` say all of it. If not, subtrees cannot be solved apart, and
    # the search only gives bounds to an engine that lists trees.
    decomposes: ClassVar[bool] = True
    counts_rows: ClassVar[bool] = False  # whether `state` asks where rows arrive
    # Whether a test that sends all rows one way can help a tree to comply.
    needs_idle_tests: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        """None if the options do not ask for it."""

    @abstractmethod
    def holds_for(self, tree: Tree, rows: RawRows) -> bool:
        """The check. It must use the tree and the raw rows alone."""

    @abstractmethod
    def state(self, tree: TreeFormula) -> None:
        """Add it to a formula for SAT or CP-SAT."""

    def refusal(self, backend: str) -> str | None:
        """Why it cannot be stated for "sat" or "cpsat", if it cannot."""
        return None

    def allows(self, plan: Plan, rows: MergedRows, reached: NDArray[np.intp]) -> bool:
        """A quick check for the board, which uses `holds_for` unless the restriction decomposes.

        Each merged row has `reached` a step of the plan.
        """
        return True

    def narrowed(self, limits: Limits) -> Limits:
        """What is left for the search's root."""
        return limits

    def never_tests(self, name: str) -> bool:
        return False

    def own_axis(self, feature: Feature) -> Axis | None:
        """The only tests on this feature, in place of those that its values give."""
        return None

    def widened(self, axis: Axis) -> Axis:
        """With the tests that the restriction needs."""
        return axis

    def covers(self) -> str | None:
        """Which tests were tried, if the restriction left out some that the user did not."""
        return None

    def finished(self, tree: Tree) -> Tree:
        """The fitted tree as it is handed over, with the rule recorded in it."""
        return tree


def recording(tree: Tree, **rules: Any) -> Tree:
    return replace(tree, rules={**(tree.rules or {}), **rules})
