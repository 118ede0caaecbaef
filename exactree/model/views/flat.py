"""A forest's nodes as arrays, on which all its trees are walked at once."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from exactree.model.domain import Columns, Domain
from exactree.model.nodes import Multiway, Split
from exactree.model.tree import Tree
from exactree.polling import poll, polled

# So many pairs of a row and a tree are walked together, which keeps them in the processor's cache.
_BATCH = 2**15


class FlatTrees:
    """Each test is `code ≤ limit`, or a look-up for categories. A leaf leads to itself."""

    def __init__(self, trees: Sequence[Tree], domain: Domain) -> None:
        sizes = [len(tree.nodes) for tree in trees]
        self.roots = np.cumsum([0, *sizes[:-1]])
        nodes = [node for tree in trees for node in tree.nodes]
        self.is_binary = Multiway not in set(map(type, nodes))
        places = [at for at, node in enumerate(polled(nodes)) if type(node) is Split]
        splits: list[Split] = [nodes[at] for at in places]  # type: ignore[misc]
        tests, true, false = zip(*splits, strict=True) if splits else ((), (), ())
        number = dict(zip(dict.fromkeys(polled(tests)), count()))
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
        fields = np.zeros((6, len(nodes)))
        kind_of = np.fromiter(map(number.__getitem__, polled(tests)), np.intp, len(tests))
        fields[:, places] = np.array(kinds, np.float64).reshape(-1, 6)[kind_of].T
        self._column, self._first, self._width = fields[[0, 3, 4]].astype(np.intp)
        self._limit, self._gap_is_low = fields[1].copy(), fields[2] > 0
        self._members = np.array(members, np.float64)
        children = np.repeat(np.arange(len(nodes)), 2).reshape(-1, 2)
        ways = np.array([false, true], np.intp).T + np.repeat(self.roots, sizes)[places, None]
        children[places] = np.where(fields[5, places, None] > 0, ways[:, ::-1], ways)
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
