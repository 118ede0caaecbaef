"""A problem in the whole numbers that proofs work with, and the way back to its loss."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import INFINITE, Bound, Cost
from exactree.check.certificates.fits import rules
from exactree.check.certificates.fits.exact import BITS
from exactree.check.certificates.fits.family import axes_of, items_of, tests_of
from exactree.check.certificates.fits.losses import label_totals, ledger_of
from exactree.check.certificates.fits.statement import Statement
from exactree.check.certificates.fits.sums import Items
from exactree.check.certificates.loops import UNLIMITED
from exactree.model.nodes import Leaf, preorder
from exactree.polling import polled

_CRITERIA = {
    "greatest": rules.GREATEST,
    "squares": rules.SQUARES,
    "entropy": rules.ENTROPY,
    "rate": rules.RATE,
}
_MOST_LOGS = 2**20
_STEEP = 2.0**200  # as a slope: any weight at all may cost more than every bound


class Part(NamedTuple):
    """The rows of a leaf of `top`, or all rows, with the depth that is left below them."""

    rows: NDArray[np.bool_]
    depth: int


class Game:
    """A problem as the rules see it. Items are in the order of their columns.

    With `keeps_rules`, its trees are those that obey the rules on rates and on the tree.
    """

    def __init__(
        self,
        statement: Statement,
        ratio: Fraction | None = None,
        cap: Fraction | None = None,
        keeps_rules: bool = False,
    ) -> None:
        self.statement, self.ratio, self.cap = statement, ratio, cap
        self.keeps_rules = keeps_rules
        self.axes = axes_of(statement)
        merged = items_of(self.axes, statement.rows.data.height)
        self.ledger = ledger = ledger_of(statement, merged, ratio, cap)
        counts = np.bincount(merged)
        if not statement.options["min_samples_leaf"]:
            counts[:] = 0
        excess = ledger.weights - ledger.targets.sum(axis=1)
        columns = np.column_stack([ledger.targets, excess, counts, ledger.own]).astype(np.float64)
        order = np.lexsort(columns.T)
        self._columns, self.weights = columns[order], ledger.weights[order].astype(np.float64)
        self.targets, self.own = self._columns[:, :-3], self._columns[:, -1]
        self.item_of_row = np.argsort(order)[merged]

    @cached_property
    def items(self) -> Items:
        columns, rows = self._columns, np.unique(self.item_of_row, return_index=True)[1]
        kinds = np.cumsum(np.append(0, (columns[1:] != columns[:-1]).any(axis=1)))
        tests = tests_of(self.axes, rows)
        return Items(columns, columns.shape[1] - 3, self.weights, kinds, **tests)

    def admits(self, scale: int, leaf_cost: int) -> bool:
        """Whether these prices keep every cost exact."""
        is_whole = self.ledger.criterion == "greatest"
        most_scale = 2**BITS // max(self.ledger.weights.sum(), 1) if is_whole else 1
        return 1 <= scale <= most_scale and 0 <= leaf_cost <= 2 ** (BITS + 1)

    def prices(self, scale: int, leaf_cost: int) -> rules.Prices:
        ledger, weight = self.ledger, self.ledger.weights.sum()
        sums = np.arange(
            weight + 1.0 if ledger.criterion == "entropy" and weight < _MOST_LOGS else 0.0
        )
        slope = float(scale) if ledger.criterion == "greatest" else _STEEP
        costs = float(ledger.scale * scale), float(ledger.margin), slope, float(leaf_cost)
        return rules.Prices(_CRITERIA[ledger.criterion], *costs, sums * np.log(np.maximum(sums, 1)))

    @cached_property
    def parts(self) -> list[Part]:
        data, top = self.statement.rows.data, self.statement.top
        most = self.statement.options["max_depth"]
        if top is None:
            return [Part(np.ones(data.height, np.bool_), _less(most, 0))]
        reached = top.leaf_indices(data.columns, data.height)
        leaves = (each for each in preorder(top.nodes) if isinstance(top.nodes[each[0]], Leaf))
        return [Part(reached == at, _less(most, depth)) for at, depth in polled(leaves, 1)]

    @cached_property
    def most_useful_leaves(self) -> int:
        """The smallest of the best trees has no more leaves than this, whatever its limits.

        Below `top` all its tests part items or, if an idle one may be of use, at least points.
        """
        arity = max([2, *(axis.children for axis in self.axes)])
        cells = len(self._columns)
        if self.keeps_rules and self.statement.has_idle_tests:
            cells = math.prod(max([1, *(len(c.first) for c in axis.chains)]) for axis in self.axes)
        return len(self.parts) + (cells - 1) * (arity - 1)

    @cached_property
    def most_leaves(self) -> int:
        """Give the most leaves that need to be considered."""
        options, arity = self.statement.options, max([2, *(a.children for a in self.axes)])
        caps = [self.most_useful_leaves, options["max_leaves"]]
        caps.append(sum(arity ** min(max(part.depth, 0), 64) for part in self.parts))
        if self.keeps_rules and options.get("shape") and self.statement.top is None:
            caps.append(self.parts[0].depth + 1)
        if options["min_samples_leaf"]:
            caps.append(len(self.item_of_row) // options["min_samples_leaf"])
        return min(cap for cap in caps if cap is not None)

    def unit_at(self, scale: int) -> Fraction:
        """Give what one whole cost is of the loss."""
        return self.ledger.unit / (Fraction(self.ledger.scale) * scale)

    def losses(self, scale: int, leaf_cost: int, cost: Cost) -> Callable[[int], Bound]:
        """Given that no tree costs less, the least loss of a tree with so many leaves."""
        ledger, positives = self.ledger, 0
        unit = self.unit_at(scale)
        if self.ratio is not None:
            weights = label_totals(self.statement)
            positives = weights[self.statement.positive]
            widest = 1 + Fraction(weights.sum(), positives)

        def least(leaves: int) -> Bound:
            if cost == INFINITE:
                return INFINITE
            lost = max(int(cost) - leaf_cost * leaves, 0) * unit
            lost = math.ceil(lost / ledger.lattice) * ledger.lattice if ledger.lattice else lost
            lost += ledger.floor
            if self.ratio is None:
                return lost
            # 1 - F1 is the ratio plus this over (2 TP + FP + FN) / (TP + FN). That is at most
            # `widest`, and for a tree that is below the ratio at least 2 / (1 + ratio).
            return self.ratio + min(lost / widest, lost * (1 + self.ratio) / 2)

        return least


def _less(limit: int | None, used: int) -> int:
    return UNLIMITED if limit is None else min(limit - used, UNLIMITED)
