"""The search for a point at which two models differ that are too large to walk side by side."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from exactree.check.answers.equivalence import Comparison
from exactree.check.answers.regions import Point
from exactree.model.domain import Columns
from exactree.model.errors import InternalError
from exactree.model.forest import Forest, Model
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.differences import Differences
from exactree.problem.forests.query import Atoms, Query
from exactree.problem.options import EngineName
from exactree.problem.results import StoppedBy
from exactree.solver.forests.finder import Finder, Judge
from exactree.solver.forests.sampling import Sampler
from exactree.solver.runtime.run import Run, Stopped

# Scores that are this close everywhere differ by rounding, and not by what was learnt.
_ROUNDING_GAP = 0.01
# Below this they differ by float64's rounding, and no walk comes so near a tie.
_LEAST_WALKED_GAP = 1e-9
_TURNS = (0.5, 1, 2, 4, 8)  # seconds for the engines, and then as many for the walk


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
        self._note_rounding(gap := differences.greatest_gap())
        if (point := self._point_of(chain([query], queries), differs, cells, gap)) is None:
            return None
        columns = columns_of(point)
        if a.domain.broken_rules(columns, 1).any() or not differs(point):
            raise InternalError("the models do not differ at the point that was found")
        return {f.name: f.value_of(columns[f.name][0]) for f in a.domain.features}

    def _point_of(
        self, queries: Iterable[Query], judge: Judge, cells: Cells, gap: float | None
    ) -> Atoms | None:
        comparison, finder = self._comparison, self.finder
        if self._is_auto and cells.grid:
            sampler = Sampler(comparison, cells)
            point = sampler.anywhere()
            is_of_labels = comparison.a.task == "classification" and not comparison.whole_output
            if is_of_labels and gap is not None and _LEAST_WALKED_GAP < gap < _ROUNDING_GAP:
                # The engines settle a small forest, but a large one has too many near ties.
                queries, turns = list(queries), iter(_TURNS)
                while point is None and (seconds := next(turns, None)):
                    self._run.poll()
                    if (found := finder.first(queries, judge, seconds=seconds)).stopped_by is None:
                        return found.point
                    with suppress(Stopped), self._run.stage(seconds) as stage:
                        point = sampler.near_a_tie(gap, stage.poll)
            if point is not None:
                finder.engine = "sample"
                return point
        point, self.stopped_by, _ = finder.first(queries, judge)
        return point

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
