"""The game of fitting: items are rows, and costs are whole multiples of `unit`."""

import math
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import INFINITE, Cost
from exactree.check.certificates.trees.tests import Test, mask_of, require_few, tests_of
from exactree.check.certificates.version_one.game import Game, State
from exactree.model.dataset import Dataset
from exactree.polling import polled


def tests_on_rows(
    data: Dataset, rows: NDArray[np.intp], splits: str, poll: Callable[[], None]
) -> list[Test]:
    """List every test on the rows.

    A number's atoms are its distinct values in the rows. The items are `rows`, in that order.
    """
    tests: list[Test] = []
    for at, feature in enumerate(data.domain.features):
        poll()
        codes = data.columns[feature.name][rows]
        gaps = np.isnan(codes)
        values = np.unique(codes[~gaps]) if feature.is_numeric else range(len(feature.values) or 2)
        require_few(len(rows), len(tests) + len(values))
        holders = [mask_of(codes == value) for value in polled(values, 4)]
        if feature.missing:
            holders.append(mask_of(gaps))
        tests += tests_of(at, feature, holders, splits)
    return tests


class Totals:
    """Sums a whole number over any set of items, one binary digit at a time."""

    def __init__(self, numbers: list[int]) -> None:
        self._step = math.gcd(*numbers) or 1
        steps = np.array([number // self._step for number in polled(numbers)], dtype=object)
        self._digits = [
            mask_of(steps >> at & 1 == 1) for at in polled(range(max(steps).bit_length()), 1)
        ]

    def __call__(self, items: int) -> int:
        digits = enumerate(self._digits)
        return self._step * sum((items & mask).bit_count() << at for at, mask in digits)


class FitGame(Game):
    """A fit as the first format's rules see it.

    A tree costs its loss, and a penalty for each leaf after the first.

    `losses[row][label]` is what that prediction adds to errors / n. Equal rows are one item, and
    items are in the order of their first rows.
    """

    counts_leaves = True

    def __init__(
        self,
        data: Dataset,
        losses: list[tuple[Fraction, ...]],
        problem: dict[str, Any],
        poll: Callable[[], None],
    ) -> None:
        super().__init__(poll)
        penalty, distinct = Fraction(problem["penalty"]), set(polled(losses))
        scale = math.lcm(penalty.denominator, *(x.denominator for loss in distinct for x in loss))
        self.unit, self.move_cost = Fraction(1, scale), int(penalty * scale)
        whole = {
            loss: np.array([int(x * scale) for x in loss], object) for loss in polled(distinct)
        }
        codes = np.column_stack([np.zeros(data.height), *data.columns.values()]) + 0.0
        first: dict[bytes, int] = {}
        merged: dict[int, Any] = {}
        counts: Counter[int] = Counter()
        for row, loss in enumerate(losses):
            poll()
            item = first.setdefault(codes[row].tobytes(), row)
            merged[item] = merged.get(item, 0) + whole[loss]
            counts[item] += 1
        self._labels = [Totals(list(column)) for column in zip(*merged.values(), strict=True)]
        self._unavoidable = Totals([min(loss) for loss in polled(merged.values())])
        self._rows, self._min_rows = Totals(list(counts.values())), problem["min_rows"]
        self.tests = tests_on_rows(data, np.array(list(merged)), problem["splits"], poll)
        self.root = State((1 << len(merged)) - 1, problem["max_depth"], problem["max_leaves"])
        self._as_leaf = cache(self._best_label)

    def as_leaf(self, items: int) -> Cost:
        return self._as_leaf(items)

    def least_split(self, items: int) -> Cost:
        """A second leaf, and what each item loses under its own best label."""
        return self.move_cost + self._unavoidable(items)

    def _best_label(self, items: int) -> Cost:
        if self._min_rows and self._rows(items) < self._min_rows:
            return INFINITE
        return min(loss(items) for loss in self._labels)
