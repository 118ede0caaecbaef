"""The interface of losses: what a leaf costs and predicts, in whole units on merged rows."""

import math
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.nodes import Leaf
from exactree.model.tree import Task, Tree
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training

# How a leaf's loss follows from sums over its rows. That decides the kernels and their bounds.
# gains: its weight, less the greatest sum. squares: a constant, less the squared sums over weight.
Criterion = Literal["gains", "squares"]

# Sums of units stay below this, so float64 holds them exactly.
MOST_UNITS = 2**50


class Loss(ABC):
    """One unit adds `unit` to the objective. If not `exact`, units were rounded."""

    name: ClassVar[str]
    task: ClassVar[Task]
    criterion: ClassVar[Criterion]
    unit: Fraction
    exact: bool
    scatter = 0  # what every tree loses within merged rows, which only `total` includes

    @classmethod
    @abstractmethod
    def of(cls, rows: MergedRows) -> Self: ...

    @abstractmethod
    def sums(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """[row, column] for the criterion, with the weight last; and each row's least loss."""

    @abstractmethod
    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        """The best label for these rows, and its loss."""

    @abstractmethod
    def total(self, leaves: NDArray[np.intp], labels: NDArray[np.intp]) -> int:
        """The loss when each row reaches `leaves[row]`, which says `labels[leaf]`."""

    @abstractmethod
    def leaves(self, training: Training, reached: NDArray[np.intp], said: list[int]) -> list[Leaf]:
        """The leaves in the user's terms, given each training row's leaf and each leaf's label."""

    @staticmethod
    @abstractmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        """The check. It must use the tree and the raw rows alone."""


def whole_weights(training: Training) -> tuple[NDArray[np.float64], bool]:
    """Sample weights in proportion, and whether they are whole numbers with an exact sum."""
    if (weights := training.sample_weight) is None:
        return np.ones(training.data.height), True
    scaled = np.ldexp(weights, math.frexp(MOST_UNITS)[1] - 1 - math.frexp(weights.sum())[1])
    if not np.array_equal(scaled, np.floor(scaled)):
        return scaled, False
    return scaled / np.gcd.reduce(scaled.astype(np.int64)), True
