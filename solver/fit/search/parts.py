"""The subproblems that a worker has finished, as entries of the memo, traded with its team."""

import numpy as np
from numpy.typing import NDArray

from exactree.solver.fit.search.memory import grow_memo, lengthen
from exactree.solver.fit.search.searcher import Searcher
from exactree.solver.fit.search.sharing import Sharing
from exactree.solver.fit.search.threads import SearchThreads
from exactree.solver.kernels.fit.memo import TREE, TREES, WORK, adopt
from exactree.solver.kernels.fit.search import LASTING_WORK, LOGGED
from exactree.solver.kernels.fit.stack import NODE
from exactree.solver.kernels.numba_ext.cache import code_of
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.team import Team, topic_of

# An entry is worth sending if it took this much work for each of its bytes and each seat.
_WORK_FOR_A_BYTE = 150
_LOG_BYTES = 2**22


class Parts:
    def __init__(
        self, team: Team, searcher: Searcher, threads: SearchThreads, board: Board
    ) -> None:
        self._searcher, self._threads = searcher, threads
        self._sharing = Sharing(team, _topic(searcher), board)
        width = searcher.memo.entries.shape[1]
        threads.crew.log = np.empty((_LOG_BYTES // (8 * width) + 16, width), np.int64)

    def trade(self) -> None:
        """Between two slices of the search, if it is time to."""
        sharing, crew = self._sharing, self._threads.crew
        if sharing.takes_turn():
            sharing.trade_board()
            self._post()
            for entries, trees in sharing.take():
                self._adopt(entries, trees)
            self._threads.seating = seating = sharing.seating
            crew.least_work = _WORK_FOR_A_BYTE * crew.log[0].nbytes * seating.seats

    def close(self) -> None:
        self._sharing.trade_board()

    def _post(self) -> None:
        crew = self._threads.crew
        logged, crew.cells[LOGGED] = crew.log[: crew.cells[LOGGED]], 0
        for lasts in (True, False):
            entries = logged[(logged[:, WORK] >= LASTING_WORK) == lasts]
            if len(entries) and (lasts or self._threads.seating.seats > 1):
                self._sharing.post(lasts, entries, self._cut_out(entries[:, TREE]))

    def _cut_out(self, roots: NDArray[np.int64]) -> NDArray[np.int64]:
        """The trees under these roots, numbered from 0. The roots are renumbered in place."""
        planted, numbers = self._searcher.memo.trees, np.unique(roots[roots >= 0])
        latest = numbers
        while len(latest):
            sides = planted[latest, 1:]
            latest = np.setdiff1d(sides[sides >= 0], numbers)
            numbers = np.union1d(numbers, latest)
        trees = planted[numbers]
        for cells in (roots, trees[:, 1:]):
            cells[cells >= 0] = numbers.searchsorted(cells[cells >= 0])
        return trees

    def _adopt(self, entries: NDArray[np.int64], trees: NDArray[np.int64]) -> None:
        memo, run = self._searcher.memo, self._searcher.run
        first = memo.used[TREES]
        if first + len(trees) > len(memo.trees):
            lengthen([(memo, "trees", 2 * (first + len(trees)))], run)
        for cells in (entries[:, TREE], trees[:, 1:]):
            cells[cells >= 0] += first
        memo.trees[first : first + len(trees)] = trees
        memo.used[TREES] += len(trees)
        while len(entries := entries[adopt(memo, entries, np.zeros(1, NODE)) :]):
            grow_memo(memo, run.threads, run)


def _topic(searcher: Searcher) -> str:
    """An entry means the same only on the same rows, tests and costs, and under the same code."""
    problem = searcher.problem
    axes = [(axis.atoms, axis.subsets) for axis in problem.grid]
    facts = axes, problem.splits, searcher.limits, problem.error_cost, problem.leaf_cost
    arrays = (np.ascontiguousarray(a).data for a in (problem.atoms.T, searcher.candidates.stats))
    return topic_of(code_of(__name__), repr((*facts, searcher.floor)).encode(), *arrays)
