"""The tests of a split family on some rows, as thresholds on columns of ranks."""

import numpy as np
from numpy.typing import NDArray

from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.minimize.targets import Boxes, RowsTarget
from exactree.problem.options import Poll
from exactree.problem.plan import Cut, Threshold
from exactree.solver.minimize.search.box_tests import BoxTests
from exactree.solver.runtime.run import GaveUp

_CELL_BYTES = 64  # for each row and column, while a sample is built


class Columns:
    """The rows as ordered columns, whose tails the search takes.

    An ordered axis has a column with missing last, and one with it first. Each test on categories
    has its own. `are_all` is false if there were too many subsets to list.
    """

    def __init__(
        self, rows: RowsTarget, problem: MinimizeProblem, allowance: int, poll: Poll
    ) -> None:
        self._grid, height = rows.grid, len(rows.labels)
        self._columns: list[tuple[Cut, NDArray[np.integer]]] = []
        boxes = Boxes(rows.atoms, rows.atoms, rows.labels)
        categories = BoxTests(boxes, problem, allowance // (4 * _CELL_BYTES))
        for at in np.flatnonzero((rows.atoms != rows.atoms[0]).any(axis=0)).tolist():
            poll()
            axis, atoms = rows.grid[at], rows.atoms[:, at]
            if not axis.ordered:
                categories.add_categorical(at, axis)
                continue
            self._columns.append((Threshold(at, 0, False), atoms))
            if (is_missing := atoms == axis.size).any():
                self._columns.append((Threshold(at, 0, True), np.where(is_missing, -1, atoms)))
        if (len(self._columns) + len(categories.cuts)) * height * _CELL_BYTES > allowance:
            raise MemoryError
        for cut in categories.cuts:
            if cut.arity > 2:
                raise GaveUp
            sides = cut.children_of(rows.grid[cut.axis], rows.atoms[:, cut.axis])
            self._columns.append((cut, sides))
        self.are_all = categories.are_all
        self.ranks = np.empty((len(self._columns), height), np.int16)
        for ranks, (_, values) in zip(self.ranks, self._columns, strict=True):
            ranks[:] = np.unique(values, return_inverse=True)[1]

    def cut_between(self, column: int, low: NDArray[np.intp], high: NDArray[np.intp]) -> Cut:
        """A test that parts these rows. It lies halfway, where it best suits the rows left out."""
        cut, values = self._columns[column]
        if not isinstance(cut, Threshold):
            return cut
        below, above = int(values[low].max()), int(values[high].min())
        if below < 0 or above == self._grid[cut.axis].size:
            return Threshold(cut.axis, -1, True)
        return cut._replace(rank=(below + above - 1) // 2)
