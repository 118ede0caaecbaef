"""The interface of losses: what a leaf costs and predicts, in whole units on merged rows."""

import math
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.errors import InputError
from exactree.model.nodes import Leaf
from exactree.model.tree import Task, Tree
from exactree.problem.fit.rows import MergedRows

# How a leaf's loss follows from sums over its rows. That decides the kernels and their bounds.
# gains: its weight, less the greatest sum. squares: a constant, less the squared sums over weight.
# entropy: that of the sums as shares of the weight, times the weight.
Criterion = Literal["gains", "squares", "entropy"]

# Sums of units stay below this, so float64 holds them exactly.
MOST_UNITS = 2**50
_MOST_ROUNDING = 1e-6


class Loss(ABC):
    """One unit adds `unit` to the objective. If not `exact`, units were rounded."""

    name: ClassVar[str]
    task: ClassVar[Task]
    criterion: ClassVar[Criterion]
    # Whether a tree loses the sum of its leaves. If not, `sums` and `best_leaf` only steer.
    is_additive: ClassVar[bool] = True
    unit: Fraction
    exact: bool
    scatter = 0  # what every tree loses within merged rows, which only `total` includes
    offset = Fraction(0)  # what the objective has besides the units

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
    def leaves(self, rows: MergedRows, reached: NDArray[np.intp], said: list[int]) -> list[Leaf]:
        """The leaves in the user's terms, given each merged row's leaf and each leaf's label."""

    @staticmethod
    @abstractmethod
    def recount(tree: Tree, rows: RawRows) -> Score:
        """The check. It must use the tree and the raw rows alone."""


def whole_weights(weights: NDArray[np.float64]) -> tuple[NDArray[np.float64], bool]:
    """Weights in proportion, and whether they are whole numbers with an exact sum."""
    if weights.min() == weights.max():
        return np.ones(len(weights)), True
    scaled = np.ldexp(weights, math.frexp(MOST_UNITS)[1] - 1 - math.frexp(weights.sum())[1])
    if not np.array_equal(scaled, np.floor(scaled)):
        return scaled, False
    return scaled / np.gcd.reduce(scaled.astype(np.int64)), True


def label_masses(rows: MergedRows, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """[merged row, label]: the weight of the training rows that have it."""
    labels, height = len(rows.training.labels or ()), len(rows.atoms)
    cells = rows.training.target * height + rows.merged
    return np.bincount(cells, weights, height * labels).astype(np.float64).reshape(labels, -1).T


def require_close(rounding: float, single_leaf: float) -> None:
    """Rounding the weights may move a loss by as much as `rounding`, and seldom moves it so far."""
    if rounding > _MOST_ROUNDING * single_leaf:
        cause = "the weights differ too much: the rows that matter have too small a share of them"
        raise InputError(cause, "sample_weight")
