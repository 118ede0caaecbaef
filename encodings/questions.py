"""The test at one node, as variables: which axis it asks about, and where each atom goes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from exactree.encodings.formula import FALSE, TRUE, Assignment, Formula, the_true_one
from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Splits
from exactree.problem.plan import Cut, Groups, Threshold, one_child_per_atom


class Kind(NamedTuple):
    """The tests of one axis that have one arity."""

    axis: int
    arity: int


def kinds_of(grid: Grid, splits: Splits) -> list[Kind]:
    kinds = []
    for at, axis in enumerate(grid):
        is_multiway = splits == "multiway" and not axis.ordered and axis.atoms > 2
        if is_multiway:
            kinds.append(Kind(at, axis.atoms))
        if axis.atoms > 1 and (axis.feature.missing or not is_multiway):
            kinds.append(Kind(at, 2))
    return kinds


class Question:
    """`asks[k]` says that the node's test is of kind k. A binary test is then given by which
    atoms go low, so that thresholds and subsets are never listed."""

    def __init__(self, formula: Formula, node: int, grid: Grid, splits: Splits) -> None:
        self._formula = formula
        self._node = node
        self._grid = grid
        self._splits = splits
        self.kinds = kinds_of(grid, splits)
        self.asks = [formula.variable("asks", node, *kind) for kind in self.kinds]
        self._goes_low = {at: self._atoms_go_low(at) for at, arity in self.kinds if arity == 2}

    def meets(self, kind: Kind, low: int, high: int, side: int) -> int:
        """The literal for: some atom of a simple span, from `low` to `high`, goes to that side."""
        if side >= kind.arity:
            return FALSE
        if kind.arity > 2:
            return TRUE if low <= side <= high else FALSE
        if high - low + 1 == self._grid[kind.axis].atoms:
            return TRUE
        return -self._goes_low[kind.axis][high] if side else self._goes_low[kind.axis][low]

    def literals_for(self, cut: Cut, mirrored: bool) -> list[int]:
        """They are all true if this is the node's test, with its two sides swapped if mirrored."""
        axis, kind = self._grid[cut.axis], Kind(cut.axis, cut.arity)
        literals = [self.asks[self.kinds.index(kind)]]
        if cut.arity > 2:
            return [FALSE] if mirrored else literals
        sides = cut.children_of(axis, np.arange(axis.atoms, dtype=np.int32)).tolist()
        goes = zip(self._goes_low[cut.axis], sides, strict=True)
        return literals + [low if side == mirrored else -low for low, side in goes]

    def decode(self, holds: Assignment) -> Cut:
        at, arity = self.kinds[the_true_one(holds, self.asks)]
        axis = self._grid[at]
        if arity > 2:
            return one_child_per_atom(at, axis)
        low = tuple(atom for atom, goes in enumerate(self._goes_low[at]) if holds(goes))
        if not axis.ordered:
            return Groups(at, (low,))
        return Threshold(at, sum(atom < axis.size for atom in low) - 1, axis.size in low)

    def _atoms_go_low(self, at: int) -> list[int]:
        axis, formula = self._grid[at], self._formula
        if axis.size == 1 or (self._splits == "multiway" and not axis.ordered and axis.atoms > 2):
            return [FALSE] * axis.size + [TRUE]  # only `is missing` is left
        if axis.atoms == 2:
            return [TRUE, FALSE]
        goes = [formula.variable("low", self._node, at, atom) for atom in range(axis.atoms)]
        if axis.subsets is not None:
            self._one_subset_goes_low(at, goes)
            return goes
        if axis.ordered:
            self._values_go_low_in_order(axis, goes)
        elif self._splits == "value":
            formula.at_most_one(goes[: axis.size])
        # Of a test and its mirror image, keep the one that sends the last value high.
        if axis.ordered or self._splits == "subset" or axis.size == 2:
            formula.clause(-goes[axis.size - 1])
        formula.clause(*goes)
        return goes

    def _one_subset_goes_low(self, at: int, goes: list[int]) -> None:
        axis, formula = self._grid[at], self._formula
        subsets = [*(axis.subsets or ()), ()]  # with none, the test asks only about gaps
        chosen = [formula.variable("subset", self._node, at, n) for n in range(len(subsets))]
        formula.clause(*chosen)
        formula.clause(*goes)
        for literal, subset in zip(chosen, subsets, strict=True):
            for atom in range(axis.size):
                formula.clause(-literal, goes[atom] if atom in subset else -goes[atom])

    def _values_go_low_in_order(self, axis: Axis, goes: list[int]) -> None:
        for below, above in pairwise(goes[: axis.size]):
            self._formula.clause(below, -above)
