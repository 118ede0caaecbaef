"""The interface of restrictions: rules that a fitted tree must obey."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows
from exactree.model.tree import Tree
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training
from exactree.problem.options import Settings
from exactree.problem.plan import Plan


class TreeFormula(Protocol):
    """A tree as variables, from `encodings`. `template` has its nodes, tests and leaves."""

    formula: Any
    template: Any

    def arrivals(self) -> Mapping[Any, list[tuple[int, int]]]:
        """For each slot and merged row: the literal that the row arrives there, and its count."""


class Restriction(ABC):
    name: ClassVar[str]  # the option by which errors know it
    Options: ClassVar[type[Settings]]  # every way of calling `fit` gains these fields
    # Whether `narrowed` says all of it. If not, subtrees cannot be solved apart, which switches
    # off every bound of the search.
    decomposes: ClassVar[bool] = True
    counts_rows: ClassVar[bool] = False  # whether `state` asks for arrivals

    @classmethod
    @abstractmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        """None if the options do not ask for it."""

    @abstractmethod
    def holds_for(self, tree: Tree, rows: RawRows) -> bool:
        """The check. It must use the tree and the raw rows alone."""

    @abstractmethod
    def allows(self, plan: Plan, rows: MergedRows, reached: NDArray[np.intp]) -> bool:
        """The same question for the board. Each merged row has `reached` a step of the plan."""

    def narrowed(self, limits: Limits) -> Limits:
        """What is left for the search's root, and so which tests each node may use."""
        return limits

    @abstractmethod
    def state(self, tree: TreeFormula) -> None:
        """Add it to a formula for SAT or CP-SAT."""
