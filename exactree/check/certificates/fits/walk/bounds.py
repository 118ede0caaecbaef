"""The least cost of a tree for a set of items, with no rule but its shape.

A *bound* is an array that gives that cost for at most 0, 1, 2, … leaves. Where no limit on leaves
binds it has a single entry, for any number of them.
"""

import numpy as np

from exactree.check.certificates.fits.walk import tables
from exactree.check.certificates.fits.walk.setting import Guide, Setting
from exactree.check.certificates.fits.walk.tables import BESIDE, LEAF, NO_TREE, Flags
from exactree.check.certificates.loops import Numbers
from exactree.polling import poll

_MOST_REMEMBERED_BYTES = 2**28


class Bounds:
    def __init__(self, setting: Setting, guide: Guide, most_leaves: int | None) -> None:
        self.pricing, self._most_leaves = setting.pricing(guide), most_leaves
        self._passing = setting.tests.passing
        self._has_idle_tests = setting.statement.has_idle_tests
        # Each item costs a tree at least this.
        is_of_labels = setting.statement.has_free_labels
        self.floors = guide.columns.min(axis=1) if is_of_labels else setting.floors
        counts = [np.bincount(setting.game.item_of_row)] if self.pricing.min_rows else []
        self._tally = setting.tally(np.column_stack([guide.columns, *counts]))
        columns, tests, _ = self._tally.entries.shape
        sums, sides = np.zeros((2, columns + 1, 4 * tests)), np.zeros((3, 2, tests))
        self._scratch = tables.Scratch(np.zeros_like(self._tally.entries), sums, sides)
        self._known: dict[tuple[bytes, int], tuple[float, Numbers, Numbers]] = {}

    def widened(self, costs: Numbers) -> Numbers:
        """Make bounds of the least costs for at most 1, 2, … leaves, if more are no cheaper."""
        if self._most_leaves is None:
            return costs[..., -1:].copy()
        bounds = costs[..., np.clip(np.arange(-1, self._most_leaves), 0, costs.shape[-1] - 1)]
        bounds[..., 0] = NO_TREE
        return bounds

    def joined(self, first: Numbers, second: Numbers) -> Numbers:
        """Bound two subtrees together, however they share the leaves."""
        if (size := first.shape[-1]) == 1:
            return first + second
        both = np.empty(first.shape)
        pairs = (np.ascontiguousarray(each).reshape(-1, size) for each in (first, second, both))
        tables.share_leaves(*pairs)
        return both

    def taken(self, leaves: int) -> Numbers:
        """Give the bound of a part that costs nothing, and takes so many of the leaves."""
        size = 1 if self._most_leaves is None else self._most_leaves + 1
        return np.where(np.arange(size) < leaves, NO_TREE, 0.0)

    def sides_of(self, table: Numbers) -> Numbers:
        """Give the least cost of [kind, side, test], from a table that may have more columns."""
        sides = np.zeros_like(self._scratch.sides)
        tables.price_sides(self.pricing, table, self._scratch.sums, sides)
        return sides

    def options(self, rows: Flags, depth: int, budget: float) -> tuple[Numbers, Numbers]:
        """Bound the leaf, and [test, way, side]. They are exact for the trees within the budget.

        A test has one way. In a list it has two, which say on which side its leaf is.
        """
        key = np.packbits(rows).tobytes(), depth
        if key not in self._known or self._known[key][0] < budget:
            found = self._options(rows, depth, budget)
            if len(self._known) * (len(key[0]) + found[1].nbytes) > _MOST_REMEMBERED_BYTES:
                self._known.clear()
            self._known[key] = np.inf if depth == 3 else budget, *found
        return self._known[key][1:]

    def _options(self, rows: Flags, depth: int, budget: float) -> tuple[Numbers, Numbers]:
        whole = np.empty_like(self._tally.entries)
        tables.fill_table(self._tally, rows, whole)
        sides = self.sides_of(whole)
        passing = self._passing[:-1, rows]
        is_wanted = np.asarray(passing.any(axis=1) & ~passing.all(axis=1) | self._has_idle_tests)
        leaves, beside = (sides[kind, :, :-1].T for kind in (LEAF, BESIDE))
        if depth == 3:
            below = self._of_two_levels(rows, is_wanted, whole)
        else:
            del whole
            below = self._of_more_levels(rows, is_wanted, depth - 1, budget, leaves, beside)
        options = below[:, None]
        if self.pricing.is_list:
            options = np.stack([below, below], axis=1)
            for side in range(2):
                options[:, side, side] = self.widened(beside[:, side, None])
        options[~is_wanted] = NO_TREE
        return self.widened(sides[LEAF, 0, -1:]), options

    def _of_two_levels(self, rows: Flags, is_wanted: Flags, whole: Numbers) -> Numbers:
        least = np.zeros((len(is_wanted), 2, 4))
        for test in np.flatnonzero(is_wanted):
            poll()
            passing = rows & self._passing[test]
            tables.price_both_sides(
                self.pricing, self._tally, passing, whole, self._scratch, least[test]
            )
        return self.widened(least)

    def _of_more_levels(
        self,
        rows: Flags,
        is_wanted: Flags,
        depth: int,
        budget: float,
        leaves: Numbers,
        beside: Numbers,
    ) -> Numbers:
        """A side is a leaf, or pays its items' floors and two leaves. If that leaves it any hope,
        it is the least of its own options."""
        floors = self.floors[rows]
        passing = self._passing[:-1, rows] @ floors
        larger = np.column_stack([passing, floors.sum() - passing]) + 2 * self.pricing.leaf_cost
        bounds = self.widened(np.stack([leaves, np.minimum(leaves, larger)], axis=-1))
        for test in np.flatnonzero(is_wanted):
            for side in range(2):
                other = (
                    beside[test, 1 - side] if self.pricing.is_list else bounds[test, 1 - side, -1]
                )
                if larger[test, side] < min(budget - other, leaves[test, side]):
                    own = rows & (self._passing[test] != side)
                    leaf, options = self.options(own, depth, budget - other)
                    split = self.joined(options[..., 0, :], options[..., 1, :]).min(axis=(0, 1))
                    np.maximum(bounds[test, side], np.minimum(leaf, split), out=bounds[test, side])
        return bounds
