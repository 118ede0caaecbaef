"""Finds each person's pieces of advice in turn. Import it once the kernels are loaded."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from exactree.problem.forests.query import Query, cell_of
from exactree.problem.forests.sums import Form
from exactree.solver.forests.layout import leaves_of
from exactree.solver.forests.search import Budgets
from exactree.solver.kernels.forests.boxes import Leaves
from exactree.solver.recourse.case import Case
from exactree.solver.recourse.scores import Scorer
from exactree.solver.recourse.search import Allowance, OutOfWork, Point, Search
from exactree.solver.recourse.setting import Setting
from exactree.solver.runtime.run import Run

# Costs are counted afresh, in a finer unit, for advice so many times nearer than the farthest.
_MOST_FALL = 2**20
# Under l0 and linf many points tie. So much work goes into finding one with small changes.
_TIDYING_WORK = 300_000
# Small budgets begin at this share of the farthest point's cost, and end after so many boxes.
_FIRST_SHARE, _NEARBY_BOXES = 1024, 100


class Adviser:
    """Holds the model as the kernels read it, for all the people and threads."""

    def __init__(self, setting: Setting, run: Run) -> None:
        self.setting, self.run, self.scorer = setting, run, Scorer(setting, run)
        self._goals = [*setting.cells.goals_of_the_domain(), *setting.target.goals()]
        self.leaves = self.leaves_with([])

    def leaves_with(self, mixes: list[Form]) -> Leaves:
        """Lay out the goals, and with them the planes of these mixes."""
        cells, planes = self.setting.cells, map(self.setting.target.plane, mixes)
        return leaves_of(Query(cells.grid, cells.within, [*self._goals, *planes], []), self.run)

    def take_turn(self, case: Case, work: float) -> None:
        """Go on with a case until it is complete, or that much work is done."""
        if case.reasons is None:
            row = self.setting.cells.columns([case.codes])
            point = self.setting.cells.atoms_of(row, 1)[0].astype(np.int64)
            case.reasons = self.scorer.reasons(point)
        with suppress(OutOfWork):
            _Turn(self, case, Allowance(work, self.run)).finish()


class _NewPlane(Exception):
    """The goals have been tightened, so the search starts again."""


class _Turn:
    def __init__(self, adviser: Adviser, case: Case, allowance: Allowance) -> None:
        self._adviser, self._case, self._allowance = adviser, case, allowance
        self._setting, self._options = adviser.setting, adviser.setting.options
        self._leaves = adviser.leaves_with(case.mixes) if case.mixes else adviser.leaves
        self._searches: dict[float, Search] = {}
        limit, axes = self._options.max_changes, len(case.codes)
        self._most_changes = axes if limit is None else min(limit, axes)

    def finish(self) -> None:
        case = self._case
        approach = {"l1": self._least_sum, "l0": self._fewest, "linf": self._least_largest}
        while not case.is_complete:
            with suppress(_NewPlane):
                if case.best is None and self._options.norm == "l1":
                    self._look_nearby()
                if case.best is not None or self._improve(math.inf, self._most_changes):
                    approach[self._options.norm]()
                case.settle(self._options.count)

    def _look_nearby(self) -> None:
        """Try small budgets first. Most advice is near, and then costs less to find and to prove
        than any advice costs to find without a budget."""
        case, search = self._case, self._search(math.inf)
        budget = max(int(case.lower / search.unit), search.above_all // _FIRST_SHARE) + 1
        began = search.opened
        while case.best is None and budget < search.above_all:
            if search.opened - began > _NEARBY_BOXES:
                return
            before = search.opened
            self._descend(search, budget, self._most_changes)
            self._raise_bound(search)
            budget = 2 * budget if search.opened - before <= 1 else int(1.3 * budget) + 1

    def _raise_bound(self, search: Search) -> None:
        """Take in that no point is below the budget. A cost is off by under a unit on each axis."""
        case, search.proven = self._case, search.market.budget
        case.lower = max(case.lower, (search.market.budget - len(case.codes)) * search.unit)

    def _least_sum(self) -> None:
        case, radius = self._case, math.inf
        while True:
            search = self._search(radius)
            known = max(search.proven, int(case.lower / search.unit))
            budgets = Budgets(max(search.cost_of(self._best) // 16, known) + 1)
            while known < (upper := search.cost_of(self._best)):
                before = search.opened
                self._descend(search, min(budgets.budget, upper), self._most_changes)
                self._raise_bound(search)
                known = search.proven
                budgets.advance(search.opened - before)
            if (distance := case.distance_of(self._best)) * _MOST_FALL >= search.reach:
                return
            radius = distance

    def _fewest(self) -> None:
        case = self._case
        while (count := int(case.lower)) < case.distance_of(self._best):
            if not self._improve(math.inf, count):
                case.lower = count + 1
        self._tidy(math.inf, int(case.distance_of(self._best)))

    def _least_largest(self) -> None:
        """Halve the gap. If its lower half is empty, ask for anything nearer than the best."""
        case = self._case
        while case.lower < (best := case.distance_of(self._best)):
            just_below = math.nextafter(best, 0)
            middle = min(case.lower / 2 + best / 2, just_below)
            if not self._improve(middle, self._most_changes):
                case.lower = middle
                if not self._improve(just_below, self._most_changes):
                    case.lower = best
        self._tidy(case.distance_of(self._best), self._most_changes)

    def _tidy(self, radius: float, most_changes: int) -> None:
        """Lower the sum of the changes, among the points that are as near as the best."""
        search, whole = self._search(radius), self._allowance
        self._allowance = Allowance(_TIDYING_WORK, whole.run)
        try:
            with suppress(OutOfWork):
                self._descend(search, search.cost_of(self._best), most_changes)
        finally:
            self._allowance = whole

    def _improve(self, radius: float, most_changes: int) -> bool:
        """Take any advice within these limits as the best. False if there is none."""
        search = self._search(radius)
        for point in self._advice(search, search.above_all, most_changes):
            self._case.best = point
            return True
        return False

    def _descend(self, search: Search, budget: int, most_changes: int) -> None:
        for point in self._advice(search, budget, most_changes):
            self._case.best, search.market.budget = point, search.cost_of(point)

    def _advice(self, search: Search, budget: int, most_changes: int) -> Iterator[Point]:
        """Give the points that the model's own arithmetic accepts."""
        case, target = self._case, self._setting.target
        excluded = np.array([piece.is_changed for piece in case.pieces], np.bool_)
        excluded = excluded.reshape(len(case.pieces), len(case.codes))
        before = search.opened
        try:
            for point in search.points(budget, most_changes, excluded, self._allowance):
                if target.is_met(totals := self._adviser.scorer.totals(point.atoms)):
                    yield point
                    continue
                mix = target.mix_against(totals)
                # Rounding may keep a plane from cutting its own point off.
                if mix is not None and not any(np.array_equal(mix, old) for old in case.mixes):
                    case.mixes.append(mix)
                    self._leaves, self._searches = self._adviser.leaves_with(case.mixes), {}
                    raise _NewPlane
                search.cut_off(cell_of(point.atoms.tolist(), target.sums.steps))
        finally:
            self._adviser.run.tally.add_search(search.opened - before, 0)

    def _search(self, radius: float) -> Search:
        """Only the search with no radius is kept, since each piece begins with that one."""
        if radius in self._searches:
            return self._searches[radius]
        choices = self._setting.chooser.choices(self._case.codes, radius)
        search = Search(self._leaves, choices, self._setting.relations, self._adviser.run)
        if radius == math.inf:
            self._searches[radius] = search
        return search

    @property
    def _best(self) -> Point:
        assert self._case.best is not None
        return self._case.best
