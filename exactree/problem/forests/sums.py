"""A model's totals as sums over leaves, with a bound on what rounding does to them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError
from exactree.model.feature import Value
from exactree.model.forest import Forest, Model, trees_of
from exactree.model.nodes import Leaf
from exactree.problem.boxes import Box
from exactree.problem.forests.cells import Cells, leaves_of
from exactree.problem.forests.query import Goal

# A linear form of the totals: a factor of 1, 0 or -1 for each.
Form = NDArray[np.float64]

# Our own few float64 operations on a leaf's scores err by less than this share of them.
_OWN_ROUNDING = 2.0**-48
# Multiples of 1 / _GRAIN that stay below _EXACT_REACH add exactly, even in float32, and two such
# sums that differ still do so after a division.
_GRAIN, _EXACT_REACH = 256, 2**13


class Sums:
    """`tables` has for each tree [node, total]. The totals are not yet divided by `divisor`.

    A lone tree counts as a forest: with `of_labels` its leaf casts a vote, and without it gives
    its probabilities.
    """

    def __init__(self, model: Model, cells: Cells, within: Sequence[int], of_labels: bool) -> None:
        self.model, self.within, self._cells = model, within, cells
        self.labels: list[Value] = model.classes
        self.steps = [cells.steps(tree) for tree in trees_of(model)]
        self.divisor = model.divisor if isinstance(model, Forest) else 1
        self.precision = model.precision if isinstance(model, Forest) else "float64"
        self.tables = [table.astype(np.float64) for table in _tables(model, of_labels)]

    @cached_property
    def leaves(self) -> list[tuple[list[int], list[Box]]]:
        """For each tree, the leaves that a point can reach, and their boxes."""
        leaves = []
        for steps in self.steps:
            self._cells.poll()
            leaves.append(leaves_of(steps, self.within, {}, self._cells.poll))
        return leaves

    @cached_property
    def reached(self) -> list[NDArray[np.float64]]:
        """For each tree, [one of `leaves`, total]."""
        return [table[at] for table, (at, _) in zip(self.tables, self.leaves, strict=True)]

    @cached_property
    def extremes(self) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """[tree, total]: bounds on the running totals, in the model's own precision.

        Adding floats is monotone, so adding each tree's least or greatest score gives them.
        """
        scores = np.concatenate(self.reached).astype(self.precision)
        starts = np.cumsum([0, *map(len, self.reached[:-1])])
        with np.errstate(over="ignore", invalid="ignore"):
            low, high = (
                f.reduceat(scores, starts).cumsum(axis=0) for f in (np.minimum, np.maximum)
            )
        if not np.abs([low, high]).max() < float(np.finfo(self.precision).max) / 2**10:
            raise InputError(f"the totals of its scores are too large for {self.precision}")
        return low, high

    def form(self, plus: int, minus: int | None = None) -> Form:
        form = np.zeros(self.tables[0].shape[1])
        form[plus] = 1
        if minus is not None:
            form[minus] = -1
        return form

    @property
    def score(self) -> Form:
        """The regression total, or the greater label's total minus the other's."""
        if not self.labels:
            return self.form(0)
        return self.form(*sorted(range(2), key=self.labels.__getitem__, reverse=True))

    def error(self, form: Form) -> float:
        """How far the form of the model's totals, times `divisor`, can lie from the exact sum.

        Each addition errs by at most half the spacing of floats at its result, unless one of its
        terms is 0. So does the division. It is 0 where totals compare as the exact sums do.
        """
        return float(np.abs(form) @ self._errors)

    def error_of_a_difference(self, form: Form) -> float:
        """As `error`, for a score that is itself compared with another.

        Exact sums keep their order when they are divided, but not their distance from each other.
        """
        if self.is_exact and self.divisor.bit_count() == 1:
            return 0.0
        return self.error(form) + self.own_error(form)

    @property
    def is_exact(self) -> bool:
        """Whether no addition rounds, in any order."""
        return not self._errors.any()

    def own_error(self, form: Form) -> float:
        """What our own arithmetic on the leaves' scores, and the division, add to `error`."""
        low, high = self.extremes
        reach = np.abs(form) @ np.maximum(np.abs(low[-1]), np.abs(high[-1])).astype(np.float64)
        division = float(np.finfo(self.precision).eps) * (self.divisor > 1)
        return float(reach * (division + _OWN_ROUNDING))

    def at_least(self, form: Form, least: float, strict: bool = False, slack: float = 0) -> Goal:
        pairs = zip(self.leaves, self.reached, strict=True)
        terms = [(boxes, scores @ form) for (_, boxes), scores in pairs]
        return Goal.of(terms, least, self.error(form) + slack, strict)

    def beats(self, label: int, other: int) -> Goal:
        """A tie goes to the earlier label."""
        return self.at_least(self.form(label, other), 0, strict=label > other)

    def wins(self, label: int) -> list[Goal]:
        return [self.beats(label, other) for other in range(len(self.labels)) if other != label]

    def error_near_a_tie(self, form: Form, farthest: float) -> float:
        """As `error`, at the points where two totals end at most `farthest` apart.

        Each then ends near the other's range. A running total is its final one less what the
        later trees add, so it is smaller than `extremes` allow, and floats lie closer there.
        """
        low, high = (ends.astype(np.float64) for ends in self.extremes)
        if low.shape[1] != 2:
            return self.error(form)
        # `extremes` and the totals each stray from the exact sums by at most the errors.
        gap = farthest + 8 * float(self._errors.sum())
        least = low[-1, ::-1] - gap - (high[-1] - high)
        most = high[-1, ::-1] + gap - (low[-1] - low)
        ends = np.abs([np.clip(least, low, high), np.clip(most, low, high)]).max(axis=0)
        reach = np.nextafter(ends.astype(self.precision), np.inf)
        return float(np.abs(form) @ np.minimum(self._errors_within(reach), self._errors))

    @cached_property
    def _errors(self) -> NDArray[np.float64]:
        return self._errors_within(np.abs(self.extremes).max(axis=0))

    def _errors_within(self, reach: NDArray[np.floating]) -> NDArray[np.float64]:
        """`reach` is [tree, total]: how large each running total can be."""
        scores = np.concatenate(self.reached)
        if reach.max() < _EXACT_REACH and not (scores * _GRAIN % 1).any():
            return np.zeros(reach.shape[1])
        starts = np.cumsum([0, *map(len, self.reached[:-1])])
        sizes = np.maximum.reduceat(np.abs(scores), starts)
        rounds = (sizes > 0) & ((sizes > 0).cumsum(axis=0) > 1)
        errors = (np.spacing(reach).astype(np.float64) * rounds).sum(axis=0) / 2
        if self.divisor > 1:
            errors += np.spacing(reach[-1] / self.divisor).astype(np.float64) * self.divisor
        return (errors + sizes.sum(axis=0) * _OWN_ROUNDING) * (1 + 2.0**-20)


class Pairing(NamedTuple):
    """Two trees side by side: disjoint boxes, and the scores [box, total] of each tree there."""

    boxes: list[Box]
    first: NDArray[np.float64]
    second: NDArray[np.float64]


def some_score_moves(pairings: Sequence[Pairing], form: Form) -> Goal:
    """Some tree gives the first side more of a total with the factor 1, or less of one with -1.

    Adding floats in one order is monotone, so without that the form is no greater there.
    """
    moves = (
        ((first > second) & (form > 0)) | ((first < second) & (form < 0))
        for _, first, second in pairings
    )
    terms = [
        (p.boxes, np.sign(m.sum(axis=1), dtype=np.float64))
        for p, m in zip(pairings, moves, strict=True)
    ]
    return Goal.of(terms, 1)


def _tables(model: Model, of_labels: bool) -> Sequence[NDArray[np.floating]]:
    if isinstance(model, Forest):
        return model.scores
    if model.task == "classification" and not of_labels:
        return [model.shares()]
    labels = [node.label if isinstance(node, Leaf) else None for node in model.nodes]
    if model.task == "regression":
        return [np.array([[label or 0] for label in labels], np.float64)]
    position = {label: at for at, label in enumerate(model.classes)}
    positions = np.array([-1 if label is None else position[label] for label in labels])
    return [(positions[:, None] == np.arange(len(position))) * 1.0]
