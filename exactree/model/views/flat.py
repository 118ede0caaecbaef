"""A forest's nodes as arrays, on which all its trees are walked at once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.domain import Columns, Domain
from exactree.model.nodes import Multiway, Split, Test, of_kind
from exactree.model.tree import Tree
from exactree.polling import poll, polled

# So many pairs of a row and a tree are walked together, which keeps them in the processor's cache.
_BATCH = 2**15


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
        kind = np.full(sum(sizes), -1)
        kind[places] = kind_of
        self._column, self._first, self._width = (
            fields[at].astype(np.intp)[kind] for at in (0, 3, 4)
        )
        self._limit, self._gap_is_low = fields[1][kind], (fields[2] > 0)[kind]
        self._members = np.array(members, np.float64)
        children = np.repeat(np.arange(len(kind)), 2).reshape(-1, 2)
        ways = np.column_stack((false, true))
        children[places] = np.where(fields[5, kind_of, None] > 0, ways[:, ::-1], ways)
        self._children, self._is_split = children.ravel(), children[:, 0] != children[:, 1]

    def leaves(self, columns: Columns, height: int) -> Iterator[tuple[slice, NDArray[np.intp]]]:
        """For each batch of rows, [tree, row]: the leaf, as a position among all the nodes."""
        step = max(1, _BATCH // len(self.roots))
        for start in range(0, height, step):
            rows = slice(start, min(start + step, height))
            codes = np.array([columns[name][rows] for name in self._names], np.float64)
            yield rows, self._walk(codes.ravel(), rows.stop - start)

    def _walk(self, codes: NDArray[np.float64], height: int) -> NDArray[np.intp]:
        reached = np.repeat(self.roots, height)
        walking = np.flatnonzero(self._is_split[reached])
        at, row, has_gaps = reached[walking], walking % height, np.isnan(codes).any()
        while len(walking):
            poll()
            code = codes[self._column[at] * height + row]
            is_low = code <= self._limit[at]
            if len(self._members) > 1:
                sets = np.flatnonzero(self._first[at])
                known = np.clip(np.nan_to_num(code[sets], nan=-1), -1, self._width[at[sets]])
                is_low[sets] = self._members[self._first[at[sets]] + known.astype(np.intp)] == 0
            if has_gaps:
                is_low |= np.isnan(code) & self._gap_is_low[at]
            at = self._children[2 * at + is_low]
            if 4 * np.count_nonzero(goes_on := self._is_split[at]) < 3 * len(at):
                reached[walking] = at
                walking, at, row = walking[goes_on], at[goes_on], row[goes_on]
        return reached.reshape(len(self.roots), height)


def _splits(tree: Tree, root: int, number: Mapping[Test, int]) -> NDArray[np.intp]:
    """[field, split]: its place among all the nodes, its test's number, and its two children."""
    places, splits = of_kind(Split, tree.nodes)
    fields: list[Any] = list(chain.from_iterable(polled(splits)))
    fields[::3] = map(number.__getitem__, polled(fields[::3]))
    tests, true, false = np.array(fields, np.intp).reshape(-1, 3).T
    return np.array([places + root, tests, true + root, false + root])
