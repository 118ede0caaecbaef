"""Turns cases into checked notices, and those into the result."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from exactree.check.answers.advice import decisions, require_variety
from exactree.model.feature import Value
from exactree.problem.recourse.results import Advice, Group, Notice, Reason, RecourseResult
from exactree.problem.results import Status
from exactree.solver.recourse.case import Case
from exactree.solver.recourse.setting import Setting
from exactree.solver.runtime.run import Run

if TYPE_CHECKING:
    from exactree.solver.recourse.search import Point


class Notices:
    """`rows` has the latest notice of each row of the table, and `groups` its group, if any."""

    def __init__(self, setting: Setting, height: int, groups: list[Value | None] | None) -> None:
        self._setting, self._groups = setting, groups
        people, cutoff = setting.people, setting.options.cutoff
        self.rows = [Notice()] * height
        for place, cause in people.errors.items():
            self.rows[place] = Notice(error=cause)
        said = decisions(setting.model, setting.columns, people.height, setting.label, cutoff)
        self.declined: list[int] = []
        for person, (place, label, chance) in enumerate(zip(people.places, *said, strict=True)):
            if label == setting.label:
                notice = Notice(label=label, probability=chance, status="optimal", is_complete=True)
            else:
                notice = Notice(label=label, probability=chance)
                self.declined.append(person)
            self.rows[place] = notice

    def of(self, person: int) -> Notice:
        return self.rows[self._setting.people.places[person]]

    def put(self, person: int, notice: Notice) -> None:
        self.rows[self._setting.people.places[person]] = notice

    def write(self, cases: Sequence[Case]) -> None:
        """Check the advice of these cases together, which costs little more than one would."""
        if not cases:
            return
        setting = self._setting
        points = [case.pieces or ([case.best] if case.best else []) for case in cases]
        changes = [list(map(self._changes, each)) for each in points]
        owners = [case.person for case, each in zip(cases, points, strict=True) for _ in each]
        before = {name: codes[owners] for name, codes in setting.columns.items()}
        every = [piece for each in changes for piece in each]
        chances = iter(setting.terms.probabilities_after(before, every))
        for case, own_points, own_changes in zip(cases, points, changes, strict=True):
            require_variety(own_changes)
            advice = [
                Advice(changes=piece, distance=case.distance_of(point), probability=next(chances))
                for point, piece in zip(own_points, own_changes, strict=True)
            ]
            self.put(case.person, self._notice(case, advice))

    def result(self, run: Run) -> RecourseResult:
        setting, rows = self._setting, list(self.rows)
        finished = sum(row.is_complete for row in rows)
        is_done = all(row.is_complete or row.error for row in rows)
        without_recourse = sum(row.status == "infeasible" for row in rows)
        return RecourseResult(
            status="optimal" if is_done else "feasible" if finished else "unknown",
            label=setting.label,
            cutoff=setting.options.cutoff,
            rows=rows,
            finished=finished,
            without_recourse=without_recourse,
            groups=self._summaries(rows),
            fixed=setting.fixed,
            norm=setting.options.norm,
            scale=setting.scale,
            warnings=self._warnings(rows, without_recourse),
            engine="search",
            seconds=run.seconds,
            stopped_by=None if is_done else run.stopped_by,
            statistics=run.tally.statistics(),
            scope="domain" if setting.model.domain.rows is None else "data",
            splits=None,
        )

    def _changes(self, point: "Point") -> dict[str, Any]:
        levers = self._setting.levers
        moved = point.is_changed.nonzero()[0].tolist()
        return {levers[at].feature.name: levers[at].shown(float(point.values[at])) for at in moved}

    def _notice(self, case: Case, advice: list[Advice]) -> Notice:
        status: Status
        lower: float | None
        if case.pieces:
            status, lower = "optimal", advice[0].distance
        elif advice:
            status, lower = "feasible", min(case.lower, advice[0].distance)
        else:
            status, lower = ("infeasible", None) if case.is_complete else ("unknown", 0.0)
        decided = self.of(case.person)
        return Notice(
            label=decided.label,
            probability=decided.probability,
            reasons=[self._reason(case, axis, points) for axis, points in case.reasons or ()],
            advice=advice,
            status=status,
            lower_bound=lower,
            is_complete=case.is_complete,
            error=case.error,
        )

    def _reason(self, case: Case, axis: int, points: float) -> Reason:
        lever, code = self._setting.levers[axis], case.codes[axis]
        name, value = lever.feature.name, lever.shown(code)
        if lever.feature.unseen_as is not None and not math.isnan(code):
            # The model may lump this category with others, so the person's own word is shown.
            [value] = self._setting.people.raw[name][case.person : case.person + 1].tolist()
        return Reason(feature=name, value=value, points=points)

    def _summaries(self, rows: list[Notice]) -> list[Group]:
        members: dict[Value | None, list[Notice]] = defaultdict(list)
        for group, row in zip(self._groups or (), rows, strict=False):
            members[group].append(row)
        summaries = []
        for group in sorted(
            members, key=lambda g: (g is None, isinstance(g, str), 0 if g is None else g)
        ):
            own = members[group]
            distances = [row.advice[0].distance for row in own if row.advice]
            summaries.append(
                Group(
                    group=group,
                    rows=len(own),
                    declined=sum(row.label not in (None, self._setting.label) for row in own),
                    without_recourse=sum(row.status == "infeasible" for row in own),
                    median_distance=statistics.median(distances) if distances else None,
                )
            )
        return summaries

    def _warnings(self, rows: list[Notice], without_recourse: int) -> list[str]:
        setting = self._setting
        warnings = setting.inferred_groups
        if errors := [row.error for row in rows if row.error]:
            subject = "1 row was" if len(errors) == 1 else f"{len(errors)} rows were"
            warnings.append(f"{subject} not answered (first: {errors[0]})")
        if without_recourse and setting.population is setting.people:
            warnings.append(
                "advice keeps to the values that these rows have; `data` can give a population's"
            )
        return warnings
