"""The interface of restrictions: rules that a fitted tree must obey. They are of three kinds.

Whatever an engine assumes of a rule is stated here. The check of the finished tree is not: that is
a clause in `exactree.check.answers.rules`, which shares nothing with these classes.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from exactree.model.feature import Feature
from exactree.model.tree import Tree
from exactree.problem.fit.rates import Inequalities
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Settings
from exactree.problem.plan import Plan


class Restriction(ABC):
    """A rule on tests: it says which tests a node may use, and so lets subtrees be solved apart.

    The grid and `narrowed` say all of it. The other two kinds may also use these members.
    """

    name: ClassVar[str]  # the option by which errors know it
    Options: ClassVar[type[Settings]]  # every way of calling `fit` gains these fields

    @classmethod
    @abstractmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        """Read the rule from the options. Give None if they do not ask for it."""

    def narrowed(self, limits: Limits) -> Limits:
        """Give the limits that are left for the search's root."""
        return limits

    def never_tests(self, name: str) -> bool:
        return False

    def own_axis(self, feature: Feature) -> Axis | None:
        """Give the only tests on this feature, in place of those that its values give."""
        return None

    def widened(self, axis: Axis) -> Axis:
        """Add the tests that the restriction needs to an axis that no other has fixed."""
        return axis

    def covers(self) -> str | None:
        """Say which tests were tried, if the restriction left out some that the user did not."""
        return None

    def finished(self, tree: Tree) -> Tree:
        """Give the fitted tree as it is handed over, with the rule recorded in it."""
        return tree


class RateRule(Restriction):
    """A rule on rates: linear inequalities in the labels that the rows get.

    Engines assume nothing more. No single leaf need comply, and a leaf may need a worse label.
    """

    @abstractmethod
    def inequalities(self, rows: MergedRows) -> Inequalities: ...


class Outline(NamedTuple):
    """What a walk holds a partial tree to.

    Along an axis with `directions[axis]` 1, a leaf's output never falls, and with -1 it never
    rises. A label stands for `outputs[label]` in that. At most `most_axes` axes are tested.
    The tree begins with the tests of `start`, which is None if the grid lacks them.

    In a list with a `usual_label`, another label is only at one of the two deepest leaves.
    In every leaf, the sum of each column of `held[row, column]` is at least `least_held`.
    """

    directions: NDArray[np.int64]
    outputs: NDArray[np.float64]
    most_axes: int | None
    start: Plan | None
    usual_label: int | None = None
    held: NDArray[np.float64] | None = None
    least_held: int = 0


class TreeFormula(Protocol):
    """A tree as variables, from `encodings`. `template` has its nodes, tests and leaves."""

    @property
    def formula(self) -> Any: ...
    @property
    def template(self) -> Any: ...


class Draft(Protocol):
    """A finished plan on its rows."""

    @property
    def plan(self) -> Plan: ...
    @property
    def rows(self) -> MergedRows: ...
    @property
    def grid(self) -> Grid: ...
    @property
    def reached(self) -> NDArray[np.intp]: ...
    @property
    def leaf_labels(self) -> NDArray[np.intp]: ...
    def has_weight_in_every_leaf(self) -> bool: ...
    def tree(self) -> Tree: ...


class TreeRule(Restriction):
    """A rule on the tree as a whole.

    Engines assume that the tests of the outline's `start`, with one label in every leaf, obey it if
    any tree does, unless it sets a `usual_label`.
    """

    # Whether a test that sends all rows one way can help a tree to comply.
    needs_idle_tests: ClassVar[bool] = False
    has_clauses: ClassVar[bool] = True

    @abstractmethod
    def outlined(self, outline: Outline, rows: MergedRows) -> Outline:
        """Add the rule to what walks keep to."""

    @abstractmethod
    def allows(self, draft: Draft) -> bool:
        """Judge a finished plan exactly, where a walk judges loosely."""

    def state(self, tree: TreeFormula) -> None:
        """Add the rule to a formula for SAT or CP-SAT, if it `has_clauses`."""
        raise NotImplementedError


def recording(tree: Tree, **rules: Any) -> Tree:
    """Note some rules in a tree's file."""
    return replace(tree, rules={**(tree.rules or {}), **rules})
