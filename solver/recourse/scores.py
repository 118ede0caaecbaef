"""A model's totals at a point, and the reasons for them. Import it once the kernels are loaded."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.advice import has_probabilities
from exactree.model.forest import Forest
from exactree.model.probabilities import Link
from exactree.problem.forests.query import Goal, Query, Term
from exactree.problem.recourse.results import MOST_REASONS
from exactree.problem.recourse.target import Totals
from exactree.solver.forests.layout import leaves_of
from exactree.solver.kernels.recourse.scores import add_shifts, find_leaves
from exactree.solver.recourse.setting import Setting
from exactree.solver.runtime.run import Run

# A smaller rise of a probability is rounding, and no reason.
_LEAST_POINTS = 1e-12


class Scorer:
    """A point is one atom of the model's grid on each axis."""

    def __init__(self, setting: Setting, run: Run) -> None:
        model, cells, sums = setting.model, setting.cells, setting.target.sums
        self._sums, self._wanted = sums, setting.target.wanted
        # With equal weights, each tree's leaves keep their order in the layout.
        terms = [Term(boxes, np.zeros(len(boxes), np.int64)) for _, boxes in sums.leaves]
        self._leaves = leaves_of(Query(cells.grid, cells.within, [Goal(terms, 0)], []), run)
        self._scores = self._by_leaf(sums.tables).astype(sums.precision)
        # Where the model has no probabilities, its decision counts as one of 0 or 1.
        self._link: Link | None = Link("step")
        self._chance_scores = self._scores.astype(np.float64)
        if has_probabilities(model) and isinstance(model, Forest):
            self._link = model.to_probabilities
        elif has_probabilities(model) and not isinstance(model, Forest):
            self._link, self._chance_scores = None, self._by_leaf([model.shares()])
        shares = []
        for axis in cells.grid:
            codes = setting.population.columns.get(axis.feature.name, np.zeros(0))
            shares.append(
                np.bincount(axis.atoms_of(codes), minlength=axis.atoms) / max(len(codes), 1)
            )
        self._shares = np.concatenate([np.zeros(0), *shares])
        self._axis_of = np.repeat(np.arange(len(shares)), [len(each) for each in shares])

    def totals(self, point: NDArray[np.int64]) -> Totals:
        """Add in the model's own order and precision."""
        return self._scores[self._reached(point)].cumsum(axis=0)[-1] / self._sums.divisor

    def reasons(self, point: NDArray[np.int64]) -> list[tuple[int, float]]:
        """Give the axes on which the population's values would help most, and by how much."""
        reached, scores = self._reached(point), self._chance_scores
        shifts = np.zeros((len(self._shares) + 1, scores.shape[1]))  # the last is the point itself
        add_shifts(self._leaves, scores, point, reached, shifts)
        moved = np.flatnonzero(shifts[:-1].any(axis=1) & (self._shares > 0))
        totals = (scores[reached].sum(axis=0) + shifts[np.append(moved, -1)]) / self._sums.divisor
        chances = (totals if self._link is None else self._link(totals))[:, self._wanted]
        rises = (chances[:-1] - chances[-1]) * self._shares[moved]
        points = np.bincount(self._axis_of[moved], rises, len(point))
        ranked = np.argsort(-points, kind="stable")[:MOST_REASONS].tolist()
        return [(axis, float(points[axis])) for axis in ranked if points[axis] > _LEAST_POINTS]

    def _reached(self, point: NDArray[np.int64]) -> NDArray[np.int64]:
        reached = np.empty(len(self._sums.tables), np.int64)
        find_leaves(self._leaves, point, reached)
        return reached

    def _by_leaf(self, tables: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
        """Turn each tree's [node, total] into one [leaf of the layout, total]."""
        scores = np.zeros((len(self._leaves.weights), tables[0].shape[1]))
        starts = (64 * self._leaves.first_word[:-1]).tolist()
        for start, table, (nodes, _) in zip(starts, tables, self._sums.leaves, strict=True):
            scores[start : start + len(nodes)] = table[nodes]
        return scores
