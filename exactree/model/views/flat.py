"""A forest's nodes as arrays, on which all its trees are walked at once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.domain import Columns, Domain
from exactree.model.nodes import Multiway, Split, Test, of_kind
from exactree.model.tree import Tree
from exactree.model.views.crowns import Crowns
from exactree.polling import poll, polled

# So many pairs of a row and a tree are walked together, which keeps them in the processor's cache.
_BATCH = 2**15
# From so many rows on, they go through the crowns of a group of trees at a time.
_FEW_ROWS, _MOST_ROWS, _GROUP = 64, 2048, 64
_MOST_BITS = 2**28  # for the outcomes of all tests on a batch of rows

Scores = NDArray[np.floating]


class FlatTrees:
    """Each test is `code ≤ limit`, or a look-up for categories. A leaf leads to itself."""

    def __init__(self, trees: Sequence[Tree], domain: Domain) -> None:
        sizes = [len(tree.nodes) for tree in trees]
        self.roots = np.cumsum([0, *sizes[:-1]])
        self.is_binary = not any(Multiway in map(type, t.nodes) for t in polled(trees, 1))
        number = defaultdict[Test, int](count().__next__)
        places, kind_of, true, false = np.hstack(
            [_splits(tree, root, number) for tree, root in zip(trees, self.roots, strict=True)]
        )
        self._names = list(dict.fromkeys(test.feature for test in number))
        column = dict(zip(self._names, count()))
        kinds, members = [], [0.0]
        for test in polled(number):
            limit, first, width = -np.inf if test.is_missing else test.le, 0, 0
            if test.values is not None:
                values, listed = domain.by_name[test.feature].values, set(test.values)
                limit, first, width = 0.5, len(members) + 1, len(values)
                members += [1, *(value not in listed for value in values), 1]
            # A boolean's test holds above its limit, so there the two ways are swapped.
            gap_is_low = (test.is_missing or test.missing_as) != (limit is None)
            kinds.append(
                (
                    column[test.feature],
                    0.5 if limit is None else limit,
                    gap_is_low,
                    first,
                    width,
                    limit is None,
                )
            )
        fields = np.array([*kinds, [0] * 6], np.float64).T  # the last is that of the leaves
        self._kinds = kind = np.full(sum(sizes), -1)
        kind[places] = kind_of
        self._column, self._first, self._width = (fields[at].astype(np.intp) for at in (0, 3, 4))
        self._limit, self._gap_is_low = fields[1], fields[2] > 0
        self._members = np.array(members, np.float64)
        self._children = children = np.repeat(np.arange(len(kind)), 2).reshape(-1, 2)
        ways = np.column_stack((false, true))
        children[places] = np.where(fields[5, kind_of, None] > 0, ways[:, ::-1], ways)
        self._is_split = children[:, 0] != children[:, 1]

    def add_scores(self, scores: Scores, columns: Columns, totals: Scores) -> None:
        """Add `scores[label, node]` of each row's leaves to `totals[label, row]`, tree by tree."""
        height = totals.shape[1]
        most = max(min(_MOST_ROWS, _MOST_BITS // len(self._limit)), _FEW_ROWS)
        is_crowned = height >= _FEW_ROWS and bool(self._names)
        step = most if is_crowned else max(1, _BATCH // len(self.roots))
        for start in range(0, height, step):
            own = totals[:, start : start + step]
            codes = np.array([columns[name][start : start + step] for name in self._names], float)
            if is_crowned and own.shape[1] > 1:
                self._add_by_crowns(scores, codes, own)
                continue
            leaves = self._walk(np.repeat(self.roots[:, None], own.shape[1], axis=1), codes)
            for total, column in zip(own, scores, strict=True):
                total += column[leaves].cumsum(axis=0)[-1]  # `sum` may add out of order

    def _add_by_crowns(self, scores: Scores, codes: NDArray[np.float64], totals: Scores) -> None:
        lows, height = self._lows(codes), codes.shape[1]
        for crowns in self._crowns:
            poll()
            places, table = crowns.ways(lows, height), scores
            if crowns.holds_all:
                table = scores[:, crowns.ends.ravel()]
            else:
                places = self._walk(crowns.ends.take(places), codes)
            for total, column in zip(totals, table, strict=True):
                if not crowns.holds_all or column.any():  # A booster's tree serves one label.
                    added = column.take(places)
                    added[0] += total
                    # NumPy adds in order along any axis but the one that is adjacent in memory.
                    added.sum(axis=0, out=total)

    @cached_property
    def _crowns(self) -> list[Crowns]:
        groups = (self.roots[at : at + _GROUP] for at in range(0, len(self.roots), _GROUP))
        return [Crowns(roots, self._children, self._kinds) for roots in polled(groups, 1)]

    def _lows(self, codes: NDArray[np.float64]) -> NDArray[np.uint64]:
        """Give each test's bit set of the rows that go low."""
        tests, height = len(self._limit), codes.shape[1]
        lows, has_gaps = np.zeros((tests, -(-height // 64) * 8), np.uint8), np.isnan(codes).any()
        step = max(1, _BATCH // height)
        for start in polled(range(0, tests, step), 16):
            kinds = np.arange(start, min(start + step, tests))
            is_low = self._is_low(kinds[:, None], codes[self._column[kinds]], has_gaps)
            lows[start : start + step, : -(-height // 8)] = np.packbits(is_low, axis=1)
        return lows.view(np.uint64)

    def _is_low(self, kinds: NDArray[np.intp], code: Any, has_gaps: Any) -> NDArray[np.bool_]:
        is_low = code <= self._limit[kinds]
        if len(self._members) > 1:
            sets = np.flatnonzero(self._first[kinds])
            known = np.clip(np.nan_to_num(code[sets], nan=-1), -1, self._width[kinds[sets]])
            is_low[sets] = self._members[self._first[kinds[sets]] + known.astype(np.intp)] == 0
        if has_gaps:
            is_low |= np.isnan(code) & self._gap_is_low[kinds]
        return is_low

    def _walk(self, nodes: NDArray[np.intp], codes: NDArray[np.float64]) -> NDArray[np.intp]:
        """Go on from `nodes[tree, row]` to the leaves."""
        reached, height, children = nodes.ravel(), nodes.shape[1], self._children.ravel()
        walking = np.flatnonzero(self._is_split[reached])
        at, row, has_gaps = reached[walking], walking % height, np.isnan(codes).any()
        while len(walking):
            poll()
            kinds = self._kinds[at]
            code = codes.take(self._column[kinds] * height + row)
            at = children[2 * at + self._is_low(kinds, code, has_gaps)]
            if 4 * np.count_nonzero(goes_on := self._is_split[at]) < 3 * len(at):
                reached[walking] = at
                walking, at, row = walking[goes_on], at[goes_on], row[goes_on]
        return reached.reshape(nodes.shape)


def _splits(tree: Tree, root: int, number: Mapping[Test, int]) -> NDArray[np.intp]:
    """[field, split]: its place among all the nodes, its test's number, and its two children."""
    places, splits = of_kind(Split, tree.nodes)
    fields: list[Any] = list(chain.from_iterable(polled(splits)))
    fields[::3] = map(number.__getitem__, polled(fields[::3]))
    tests, true, false = np.array(fields, np.intp).reshape(-1, 3).T
    return np.array([places + root, tests, true + root, false + root])
