"""A problem's binary tests and its rows, laid out for the brancher that suits them."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.cuts import cuts_on
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.rows import RowNumbers
from exactree.problem.plan import Cut, Groups, Threshold
from exactree.solver.fit.search.memory import require_memory
from exactree.solver.kernels.fit.intervals.layout import IntervalLayout
from exactree.solver.kernels.fit.intervals.state import Chains
from exactree.solver.kernels.fit.layout import (
    COUNT,
    CRITERIA,
    GAINS,
    NARROW_WEIGHT,
    WEIGHT,
    Layout,
    RowSums,
    bit_set,
)
from exactree.solver.kernels.fit.pairs.layout import PairLayout
from exactree.solver.kernels.fit.screens.layout import ScreenLayout
from exactree.solver.runtime.run import Run

# Counting pairs takes time and space for tests², and sweeping for tests × log(tests of a chain).
_MOST_PAIRED_TESTS = 2000
_MOST_PAIRED_CELLS = 2**23
_LONGEST_PAIRED_CHAIN = 32
_CELLS_AT_ONCE = 2**20


class _Chain(NamedTuple):
    """`first`, and the `length` - 1 ranks after it."""

    first: Cut
    length: int = 1

    def cut(self, at: int) -> Cut:
        first = self.first
        return (
            Threshold(first.axis, first.rank + at, first.missing_low)
            if isinstance(first, Threshold)
            else first
        )


class Known:
    """The tests of one table, which problems that differ only in their costs work out once."""

    def __init__(self) -> None:
        self.chains: list[Any] = []
        self.cuts: list[Cut] = []
        self.passing: NDArray[np.uint64] | None = None


class Candidates:
    """`stats` is as `kernels.fit.layout` describes it, and every tree loses `floor` besides.

    Equivalent points bound (OSDT): no tree parts a merged row, so none does better on it than its
    best label. That loss is the floor, and the search deals only with the rest.
    """

    def __init__(
        self, problem: FitProblem, run: Run, for_search: bool = True, known: Known | None = None
    ) -> None:
        self._known = known = known or Known()
        sums, alone, self._floors = problem.loss.sums()
        self.stats = np.empty((len(sums), sums.shape[1] + 1))
        self.stats[:, :COUNT], self.stats[:, COUNT] = sums, problem.counts
        self.floor = int(self._floors.sum()) + problem.loss.scatter
        # A binary test never gains by leaving a side empty.
        is_moot = problem.limits.min_rows == 1 and not problem.multiway_cuts
        self.min_rows = 0 if is_moot else problem.limits.min_rows
        known.chains = chains = known.chains or [
            chain for at in range(len(problem.grid)) for chain in _chains_on(problem, at)
        ]
        tests, labels = sum(chain.length for chain in chains), self.stats.shape[1] - 2
        self.criterion = CRITERIA.index(problem.loss.criterion)
        is_narrow = self.criterion == GAINS and self.stats[:, WEIGHT].sum() < NARROW_WEIGHT
        has_few_tests = for_search and (  # a greedy tree alone does not repay a table of tests
            tests <= min(_MOST_PAIRED_TESTS, _LONGEST_PAIRED_CHAIN * len(chains))
            and tests**2 * labels <= _MOST_PAIRED_CELLS
        )
        self._cuts: list[Cut] = []  # with few tests, for those from 1 on
        self._chains = chains
        self._firsts = np.cumsum([0, *(chain.length for chain in chains)]).tolist()
        self._flipped: set[int] = set()  # those tests, or else those chains
        self.entries = 0  # of all chains, if the layout has any
        self.layout: Layout
        self.kernel_groups: tuple[str, ...]
        rows = RowSums(self.stats, alone.astype(np.float64), self.criterion, self.min_rows)
        if has_few_tests and is_narrow:
            require_memory(run, 2 * tests * len(self.stats))
            self.layout = PairLayout(self._distinct_tests(problem, run), self.stats, self.min_rows)
            self.kernel_groups = ("core", "pairs")
        elif has_few_tests and not problem.loss.exact:
            require_memory(run, tests * len(self.stats))
            self.layout = layout = ScreenLayout(self._distinct_tests(problem, run), rows)
            self._cuts = [self._cuts[test - 1] for test in layout.order[1:]]
            self._flipped = set(np.flatnonzero(layout.flipped).tolist())
            self.kernel_groups = ("core", "screens")
        else:
            self.layout = IntervalLayout(self._entries(problem, run), rows)
            is_plain = is_narrow and not self.min_rows
            self.kernel_groups = ("core", "intervals") + (() if is_plain else ("wide_intervals",))

    def floor_of(self, rows: NDArray[np.intp]) -> int:
        """The part of the floor that a leaf's loss on these rows includes."""
        return int(self._floors[rows].sum())

    def cut(self, test: int) -> tuple[Cut, bool]:
        """A test's cut, and whether the rows that pass go to its child 1."""
        if self._cuts:
            return self._cuts[test - 1], test in self._flipped
        at = bisect_right(self._firsts, test) - 1
        return self._chains[at].cut(test - self._firsts[at]), at in self._flipped

    def best_cuts(self, nodes: list[RowNumbers], stats: Any, criterion: int) -> list[Cut | None]:
        """As `Layout.best_tests`."""
        tests = self.layout.best_tests(nodes, stats, criterion)
        return [None if test < 0 else self.cut(test)[0] for test in tests]

    def _distinct_tests(self, problem: FitProblem, run: Run) -> NDArray[np.uint64]:
        """A test that all rows pass, then one for each way of parting the rows."""
        if self._known.passing is not None:
            self._cuts = self._known.cuts
            return self._known.passing.copy()
        words = len(self.stats) // 64 + 1
        passing = [everything := bit_set(np.ones(len(self.stats), np.bool_), words)]
        seen = {everything.tobytes()}
        cuts = [chain.cut(at) for chain in self._chains for at in range(chain.length)]
        step = 1 + _CELLS_AT_ONCE // len(self.stats)
        for start in range(0, len(cuts), step):
            run.poll()
            batch = cuts[start : start + step]
            bits = _bit_sets(problem, batch, words)
            with_first_row = np.where(bits[:, :1] & 1, bits, bits ^ everything)
            for cut, own, key in zip(batch, bits, map(bytes, with_first_row), strict=True):
                if key not in seen:
                    seen.add(key)
                    passing.append(own)
                    self._cuts.append(cut)
        self._known.cuts, self._known.passing = self._cuts, np.array(passing)
        return self._known.passing.copy()

    def _entries(self, problem: FitProblem, run: Run) -> Chains:
        rows, tests = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        seen: set[bytes] = set()
        sorted_axis = None
        for at, (cut, length) in enumerate(self._chains):
            run.poll()
            axis, atoms = problem.grid[cut.axis], problem.atoms[:, cut.axis]
            if sorted_axis != cut.axis:
                sorted_axis = cut.axis
                order = np.argsort(atoms, stable=atoms.itemsize == 1).astype(np.int32)  # by radix
                starts = np.cumsum(np.bincount(atoms + 1, minlength=axis.size + 2))
            ranks: Any = 0
            if isinstance(cut, Groups):
                passing = np.concatenate([order[starts[a] : starts[a + 1]] for a in cut.groups[0]])
            elif axis.atoms == 2 == axis.size and 2 * starts[1] > len(atoms):
                passing = order[starts[1] :]  # the fewer rows
                self._flipped.add(at)
            else:
                passing = order[: starts[axis.size - 1]]
                ranks = atoms[passing]
                if cut.missing_low:
                    passing = np.concatenate([order[starts[axis.size] :], passing])
                    ranks = np.concatenate(
                        [np.zeros(len(passing) - len(ranks), np.int32), ranks + 1]
                    )
            if length == 1:  # binarised tables are full of copies and complements
                if (key := passing.tobytes()) in seen:
                    continue
                seen.add(key)
            rows.append(passing)
            tests.append(np.full(len(passing), self._firsts[at], np.int32) + ranks)
            self.entries += len(passing)
        require_memory(run, 8 * self.entries)
        bounds = np.cumsum([len(part) for part in rows])
        return Chains(np.concatenate(rows), np.concatenate(tests), bounds, self._firsts[-1])


def _chains_on(problem: FitProblem, at: int) -> Iterator[_Chain]:
    axis = problem.grid[at]
    if not axis.ordered:
        yield from (_Chain(cut) for cut in cuts_on(at, axis, problem.splits) if cut.arity == 2)
        return
    if axis.size > 1:
        yield _Chain(Threshold(at, 0), axis.size - 1)
    if axis.feature.missing:
        yield _Chain(Threshold(at, -1, True), axis.size)


def _bit_sets(problem: FitProblem, cuts: list[Cut], words: int) -> NDArray[np.uint64]:
    """Give [cut, word]: the rows that go to each cut's child 0."""
    passes = np.zeros((len(cuts), 64 * words), np.bool_)
    for cut, into in zip(cuts, passes[:, : len(problem.atoms)], strict=True):
        atoms = problem.atoms[:, cut.axis]
        if isinstance(cut, Threshold) and not cut.missing_low:
            np.less_equal(atoms, cut.rank, out=into)  # the common case, without child numbers
        else:
            np.equal(cut.children_of(problem.grid[cut.axis], atoms), 0, out=into)
    return np.packbits(passes, axis=1, bitorder="little").view("<u8").astype(np.uint64, copy=False)
