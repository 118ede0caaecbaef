"""Cheap tries for a point at which two models differ. They prove nothing if they find none."""

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.claims import scores_on
from exactree.check.answers.equivalence import Comparison
from exactree.model.domain import Columns
from exactree.problem.boxes import atoms_in
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.query import Atoms
from exactree.problem.options import Poll

Points = NDArray[np.intp]  # [axis, point]: a position among the axis's allowed atoms

_POINTS = 256
_STEPS = (*range(-12, 0), *range(1, 13))  # in atoms
_MOST_MOVES, _KEPT_MOVES = 400, 48


class Sampler:
    def __init__(self, comparison: Comparison, cells: Cells) -> None:
        self._comparison, self._cells = comparison, cells
        self._random = np.random.default_rng(0)
        self._atoms = [np.array(list(atoms_in(each))) for each in cells.within]
        self._counts = np.array(list(map(len, self._atoms)), np.intp)

    def anywhere(self) -> Atoms | None:
        """Models that have little in common differ nearly anywhere."""
        return self._differing(self._drawn())

    def near_a_tie(self, gap: float, poll: Poll) -> Atoms:
        """Models whose scores are at most `gap` apart differ only so near a tie. Walk along it,
        until a point is found or `poll` raises."""
        points = self._drawn()
        while True:
            poll()
            distances = np.abs(self._scores(points))
            if found := self._differing(points[:, distances <= gap]):
                return found
            point = points[:, self._random.choice(distances.argsort()[: _POINTS // 16])]
            points = np.hstack([self._towards_a_tie(point), self._drawn()[:, : _POINTS // 4]])

    def _towards_a_tie(self, point: NDArray[np.intp]) -> Points:
        """Small moves on different axes mostly touch different trees, so their effects add up.
        Pairs of moves are matched with the pairs that best cancel what is left of the score."""
        every = np.arange(len(point) * len(_STEPS))
        axes, steps = np.divmod(self._random.permutation(every)[:_MOST_MOVES], len(_STEPS))
        atoms = (point[axes] + np.take(_STEPS, steps)) % self._counts[axes]

        def moved(moves: NDArray[np.intp]) -> Points:
            points = np.repeat(point[:, None], moves.shape[1], axis=1)
            points[axes[moves], np.arange(moves.shape[1])] = atoms[moves]
            return points

        [score] = self._scores(point[:, None])
        effects, kept = np.unique(
            self._scores(moved(np.arange(len(axes))[None])) - score, return_index=True
        )
        slightest = np.abs(effects).argsort()[:_KEPT_MOVES]
        effects, kept = effects[slightest], kept[slightest]
        one, other = np.nonzero(axes[kept, None] < axes[kept])
        order = np.argsort(sums := effects[one] + effects[other])
        sums, pairs = sums[order], kept[np.array([one, other])[:, order]]
        match = np.minimum(sums.searchsorted(-score - sums), len(sums) - 1)
        fours = np.vstack([pairs, pairs[:, match]])
        are_apart = (np.diff(np.sort(axes[fours], axis=0), axis=0) > 0).all(axis=0)
        # The same four moves are found several times, with the same miss.
        _, best = np.unique(np.abs(score + sums + sums[match])[are_apart], return_index=True)
        return moved(fours[:, are_apart][:, best[:_POINTS]])

    def _drawn(self) -> Points:
        return self._random.integers(self._counts[:, None], size=(len(self._counts), _POINTS))

    def _columns(self, points: Points) -> Columns:
        axes = zip(self._cells.axis_of, self._cells.ends, self._atoms, points, strict=True)
        return {name: high[atoms[chosen]] for name, (_, high), atoms, chosen in axes}

    def _scores(self, points: Points) -> NDArray[np.float64]:
        return scores_on(self._comparison.a, self._columns(points), points.shape[1])

    def _differing(self, points: Points) -> Atoms | None:
        columns, height = self._columns(points), points.shape[1]
        if height:
            differing = self._comparison.differing_rows(columns, height)
            broken = self._cells.domain.broken_rules(columns, height).sum(axis=0) > 0
            for row in differing[~broken[differing]]:
                return [
                    int(atoms[at]) for atoms, at in zip(self._atoms, points[:, row], strict=True)
                ]
        return None
