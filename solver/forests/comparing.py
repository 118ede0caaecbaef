"""The search for a point at which two models differ that are too large to walk side by side."""

from itertools import chain

import numpy as np

from exactree.check.answers.equivalence import Comparison
from exactree.check.answers.regions import Point
from exactree.model.domain import Columns
from exactree.model.errors import InternalError
from exactree.model.forest import Forest, Model
from exactree.problem.boxes import atoms_in
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.differences import Differences
from exactree.problem.forests.query import Atoms
from exactree.problem.options import EngineName
from exactree.problem.results import StoppedBy
from exactree.solver.forests.finder import Finder
from exactree.solver.runtime.run import Run

_RANDOM_POINTS = 256
# Scores that are this close everywhere differ by rounding, and not by what was learnt.
_ROUNDING_GAP = 0.01


class Comparing:
    def __init__(self, comparison: Comparison, engine: EngineName, run: Run) -> None:
        self._comparison, self._run, self._is_auto = comparison, run, engine == "auto"
        self.finder = Finder(engine, run)
        self.stopped_by: StoppedBy | None = None
        self.notes: list[str] = []

    def counterexample(self) -> Point | None:
        a, b, _, _ = comparison = self._comparison
        self._run.poll()
        if self._is_auto and _is_a_copy(a, b):
            return None
        cells = Cells([a, b], a.domain, self._run.poll)

        def columns_of(point: Atoms) -> Columns:
            return cells.columns([cells.plain_codes(point)])

        def differs(point: Atoms) -> bool:
            return len(comparison.differing_rows(columns_of(point), 1)) > 0

        differences = Differences(comparison, cells)
        queries = (query for query in differences.queries() if not query.is_out_of_reach)
        if (query := next(queries, None)) is None:
            return None
        self._note_rounding(differences.greatest_gap())
        if (point := self._by_chance(cells)) is None:
            point, self.stopped_by, _ = self.finder.first(chain([query], queries), differs)
        if point is None:
            return None
        columns = columns_of(point)
        if a.domain.broken_rules(columns, 1).any() or not differs(point):
            raise InternalError("the models do not differ at the point that was found")
        return {f.name: f.value_of(columns[f.name][0]) for f in a.domain.features}

    def _by_chance(self, cells: Cells) -> Atoms | None:
        """Models that have little in common differ nearly anywhere."""
        if not self._is_auto or not cells.grid:
            return None
        random = np.random.default_rng(0)
        atoms = [random.choice(list(atoms_in(each)), _RANDOM_POINTS) for each in cells.within]
        codes = [high[chosen] for (_, high), chosen in zip(cells.ends, atoms, strict=True)]
        columns = dict(zip(cells.axis_of, codes, strict=True))
        differing = self._comparison.differing_rows(columns, _RANDOM_POINTS)
        broken = cells.domain.broken_rules(columns, _RANDOM_POINTS).sum(axis=0) > 0
        for row in differing[~broken[differing]]:
            self.finder.engine = "sample"
            return [int(chosen[row]) for chosen in atoms]
        return None

    def _note_rounding(self, gap: float | None) -> None:
        if gap is not None and gap < _ROUNDING_GAP and self._comparison.tolerance < gap:
            self.notes = [
                f"the two scores are nowhere more than {gap * 1.05:.2g} apart; to allow for such "
                'rounding, compare with keep "output" and a tolerance of that size'
            ]


def _is_a_copy(a: Model, b: Model) -> bool:
    if not (isinstance(a, Forest) and isinstance(b, Forest)):
        return False
    same_kind = list(map(type, a.classes)) == list(map(type, b.classes))  # True is not 1
    return same_kind and a == b
