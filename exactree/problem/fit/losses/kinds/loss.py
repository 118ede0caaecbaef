"""The interface of losses: what a leaf costs and predicts, in whole units on merged rows.

An engine reads only what this class and its three kinds declare: `LabelLoss`, `RatioLoss` and
`Shares`. It never asks which loss it has.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exactree.model.nodes import Leaf, Observed
from exactree.model.tree import Task
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training
from exactree.problem.options import Settings

# How a leaf's loss follows from sums over its rows. That decides the kernels and their bounds.
# gains: its weight, less the greatest sum.
# squares: a constant, less the squared sums over the weight.
# entropy: that of the sums as shares of the weight, times the weight.
# rate: a constant, plus the one sum times the logarithm of the weight over it.
Criterion = Literal["gains", "squares", "entropy", "rate"]
Positions = NDArray[np.intp]

# The kernels round each leaf's loss, and not quite as `total` rounds the tree's.
USUAL_DOUBT = 2**12


class Sums(NamedTuple):
    """`columns[row, column]` is what the criterion adds up, with the weight last.

    `alone[row]` is what the criterion gives a row in a leaf of its own, which kernels subtract.
    `floors[row]` is the part of `best_leaf`'s loss that the row has in any leaf.
    """

    columns: NDArray[np.float64]
    alone: NDArray[Any]
    floors: NDArray[np.int64]


class Loss(ABC):
    """A tree's loss is `offset` + `unit` × its `total`, or more where units were rounded."""

    name: ClassVar[str]
    title: ClassVar[str]  # how a sentence names it
    task: ClassVar[Task]
    criterion: ClassVar[Criterion]
    # Every way of calling `fit` gains these fields. Each names a column that is never tested.
    Options: ClassVar[type[Settings] | None] = None
    # Whether a tree loses the sum of its leaves. If not, `sums` and `best_leaf` only steer.
    is_additive: ClassVar[bool] = True
    # Whether a single leaf loses at most 1, so that penalties mean the same on every table.
    is_relative: ClassVar[bool] = True
    # Whether a regression's output is the mean of its targets, which then have a spread around it.
    predicts_the_target: ClassVar[bool] = True
    # 1 if a leaf's output grows with its first sum over its weight, and -1 if it falls.
    output_sign: ClassVar[int] = 1

    unit: Fraction
    exact: bool  # whether no cost was rounded
    scatter = 0  # what every tree loses within merged rows, which only `total` includes
    offset = Fraction(0)  # what the objective has besides the units
    least = Fraction(0)  # no tree loses less, whatever its tests
    # If set, a label counts as at most this much dearer than its row's best.
    cap: Fraction | None = None
    # Rounding may have raised a tree's loss by `excess`, and lowered `value` by `shortfall`.
    excess = 0.0
    shortfall = 0.0
    distortion = 0.0  # by what share of their range rounding may have moved leaves' outputs

    @classmethod
    @abstractmethod
    def of(cls, rows: MergedRows, penalty: Fraction) -> Self:
        """The penalty only hints at how fine the units must be."""

    @classmethod
    def observed(cls, training: Training) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Of a regression: give each row's amount, and the exposure that it is a rate of."""
        return training.target, np.ones(training.data.height)

    @classmethod
    def more_observed(cls, training: Training, rows: Positions) -> Observed:
        """Give what a leaf records of its rows, if its output is not their mean target."""
        return Observed()

    @abstractmethod
    def sums(self) -> Sums: ...

    @abstractmethod
    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        """Give the best label for these rows, and its loss."""

    @abstractmethod
    def total(self, reached: Positions, labels: Positions) -> int:
        """Give the loss when each row reaches the leaf `reached[row]`, which has `labels[leaf]`."""

    @abstractmethod
    def leaves(self, rows: MergedRows, reached: Positions, labels: Positions) -> list[Leaf]:
        """Give those leaves in the user's terms."""

    def value(self, reached: Positions, labels: Positions) -> Fraction:
        """Give those leaves' term of the objective, with as little rounding as the loss knows."""
        return self.offset + self.unit * self.total(reached, labels)

    def said(self, reached: Positions, labels: Positions) -> Positions:
        """Give the label that each leaf predicts. A loss may overrule those of the plan."""
        return labels

    def worst(self) -> int:
        """No tree has a greater `total`. Where leaves follow their rows, splitting never hurts."""
        return self.best_leaf(slice(None))[1] + self.scatter + USUAL_DOUBT

    def doubt(self, leaves: int) -> int:
        """By how much the kernels' cost of a tree of so many leaves may differ from `total`."""
        return USUAL_DOUBT

    def finer(
        self, reached: Positions, labels: Positions, penalty: Fraction, reach: Fraction
    ) -> "Loss | None":
        """Round again, in units that suit this tree and those near it, if the loss can.

        Costs above `reach`, in terms of the objective, need not be told apart.
        """
        return None
