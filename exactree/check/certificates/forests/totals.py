"""A model's totals as sums over its trees, and how far its own rounding can move them."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.forests.cells import Box, Cells
from exactree.model.forest import Forest, Model, trees_of
from exactree.model.nodes import Leaf
from exactree.polling import polled

Scores = NDArray[np.float64]  # [box, total]
Form = dict[int, Fraction | int]  # a factor for some of the totals
# Multiples of 1 / _GRAIN that stay below _EXACT_REACH add exactly, even in float32, and two such
# sums that differ still do so after a division.
_GRAIN, _EXACT_REACH = 256, 2**13
_LARGEST = 1e30
_TINY = Fraction(1, 2**120)  # more than any operation loses to underflow


class Goal(NamedTuple):
    """A condition on a point.

    A point lies in one box of each term. Their values add up to at least, or above, `need`.
    """

    terms: Sequence[tuple[Sequence[Box], Sequence[Any]]]
    need: Fraction | int
    is_strict: bool = False

    @property
    def is_out_of_reach(self) -> bool:
        if not all(len(values) for _, values in self.terms):
            return True
        most = sum(max(values) for _, values in polled(self.terms, 1))
        return bool(most <= self.need if self.is_strict else most < self.need)


def values_of(scores: Scores, form: Form) -> list[Any]:
    """Give the exact value of a form for each box."""
    columns = [_times(factor, scores[:, at]) for at, factor in form.items() if scores[:, at].any()]
    if not columns:
        return [0] * len(scores)
    return [sum(rest, first) for first, *rest in zip(*columns, strict=True)]


def _times(factor: Fraction | int, numbers: NDArray[np.float64]) -> list[Fraction]:
    if abs(factor) == 1:  # A float takes a sign exactly, and far faster than a fraction does.
        return list(map(Fraction, (numbers * int(factor)).tolist()))
    return [factor * Fraction(number) for number in numbers.tolist()]


class Totals:
    """A model's totals at the first or the second point.

    A lone tree counts as a forest: with `of_labels` its leaf
    casts a vote, and without it gives its probabilities.
    """

    def __init__(self, model: Model, cells: Cells, of_labels: bool, point: int = 0) -> None:
        self.model, self.cells, self.point, self.trees = model, cells, point, trees_of(model)
        self.divisor = model.divisor if isinstance(model, Forest) else 1
        self.precision = model.precision if isinstance(model, Forest) else "float64"
        self.tables = [table.astype(np.float64) for table in _tables(model, of_labels)]
        self.sizes = np.array([np.abs(table).max(axis=0) for table in polled(self.tables, 16)])
        if not self.sizes.sum() < _LARGEST:
            raise Rejected("the scores are too large")

    @cached_property
    def leaves(self) -> list[tuple[list[Box], Scores]]:
        """For each tree, the leaves that the point can reach."""
        reached = [list(self.cells.leaves(tree, self.point, {})) for tree in self.trees]
        return [
            ([box for _, box in leaves], table[[at for at, _ in leaves]])
            for leaves, table in zip(reached, self.tables, strict=True)
        ]

    @cached_property
    def is_exact(self) -> bool:
        """Whether no addition rounds, in any order."""
        is_small = self.sizes.sum(axis=0).max() < _EXACT_REACH
        return len(self.trees) == 1 or (
            is_small and not any((t * _GRAIN % 1).any() for t in self.tables)
        )

    @property
    def score(self) -> Form:
        """The regression total, or the greater label's total minus the other's."""
        labels: Any = self.model.classes
        return {int(labels[1] > labels[0]): 1, int(labels[1] < labels[0]): -1} if labels else {0: 1}

    def error(self, form: Form) -> Fraction:
        """How far a form of the model's totals, times `divisor`, can lie from that of the sums."""
        errors = (abs(Fraction(factor)) * self._errors[at] for at, factor in form.items())
        return sum(errors, Fraction())

    @cached_property
    def ends(self) -> Any:
        """[least or greatest, tree, total]: adding floats is monotone, so adding each tree's least
        or greatest score in the model's own precision bounds its running totals."""
        ends = [[end(scores, axis=0) for _, scores in self.leaves] for end in (np.min, np.max)]
        return np.array(ends).astype(self.precision).cumsum(axis=1)

    @cached_property
    def _errors(self) -> list[Fraction]:
        """Bound the rounding error of each total.

        An addition errs by half the spacing of floats at its result, unless it adds 0. The
        division, and a subtraction of two totals, each err by less than the last spacing.
        """
        spacings = np.spacing(np.abs(self.ends).max(axis=0)).astype(np.float64)
        rounds = (self.sizes > 0) * (not self.is_exact)
        return [
            sum(map(Fraction, (own * adds).tolist()), Fraction()) / 2
            + 3 * Fraction(own[-1])
            + _TINY
            for own, adds in zip(spacings.T, rounds.T, strict=True)
        ]

    def at_least(self, form: Form, need: Fraction | int, is_strict: bool) -> Goal:
        terms = [(boxes, values_of(scores, form)) for boxes, scores in polled(self.leaves, 1)]
        return Goal(terms, need, is_strict)

    def beats(self, label: int, other: int) -> Goal:
        """Give the goal that one label beats another. A tie goes to the earlier label."""
        form: Form = {label: 1, other: -1}
        return self.at_least(form, 0 if self.is_exact else -self.error(form), label > other)

    def wins(self, label: int) -> Iterator[Goal]:
        others = range(len(self.model.classes))
        return (self.beats(label, other) for other in others if other != label)


def _tables(model: Model, of_labels: bool) -> Sequence[NDArray[Any]]:
    """For each tree, [node, total]."""
    if isinstance(model, Forest):
        return model.scores
    said = [node.label if isinstance(node, Leaf) else None for node in model.nodes]
    if model.task == "regression":
        return [np.array([[label or 0] for label in said], np.float64)]
    if not of_labels:
        return [model.shares()]
    return [np.array([[label == each for each in model.classes] for label in polled(said)])]
