"""Turns cases into checked notices, and those into the result."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from exactree.check.answers.advice import decisions, require_variety
from exactree.model.errors import quote
from exactree.model.feature import Value
from exactree.problem.recourse.results import Advice, Group, Notice, Reason, RecourseResult
from exactree.problem.recourse.rounding import short_value
from exactree.problem.results import Status
from exactree.solver.recourse.case import Case
from exactree.solver.recourse.setting import Setting
from exactree.solver.runtime.run import Run

if TYPE_CHECKING:
    from exactree.solver.recourse.search import Point

# Those who are declined share their faults, so a comparison with them hides the real reasons.
# Rows past the first share are not taken for a population, and `data` past the second is doubted.
_MOST_DECLINED_ROWS, _MOST_DECLINED_DATA = 0.5, 0.9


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
        are_most_declined = len(self.declined) > _MOST_DECLINED_ROWS * people.height
        self._gives_reasons = setting.has_data or not are_most_declined
        self._cautions = self._cautions_of_the_input() if self.declined else []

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
        pairs = zip(cases, points, strict=True)
        rounded = [self._rounded(case, point) for case, each in pairs for point in each]
        if rounded != every:
            setting.terms.without_steps().probabilities_after(before, rounded)
        printed = iter(rounded)
        for case, own_points, own_changes in zip(cases, points, changes, strict=True):
            require_variety(own_changes)
            advice = [
                Advice(
                    changes=piece,
                    printed=next(printed),
                    before={
                        setting.levers[at].feature.name: self._own_value(case, at)
                        for at in point.is_changed.nonzero()[0].tolist()
                    },
                    distance=case.distance_of(point),
                    probability=next(chances),
                )
                for point, piece in zip(own_points, own_changes, strict=True)
            ]
            self.put(case.person, self._notice(case, advice))

    def result(self, run: Run) -> RecourseResult:
        setting, rows = self._setting, list(self.rows)
        finished = sum(row.is_complete for row in rows)
        is_done = all(row.is_complete or row.error for row in rows)
        is_proven = is_done and all(row.is_complete or row.label is None for row in rows)
        without_recourse = sum(row.status == "infeasible" for row in rows)
        return RecourseResult(
            status="optimal" if is_proven else "feasible" if finished else "unknown",
            label=setting.label,
            cutoff=setting.options.cutoff,
            rows=rows,
            finished=finished,
            without_recourse=without_recourse,
            group=setting.options.group,
            groups=self._summaries(rows),
            fixed=setting.fixed,
            norm=setting.options.norm,
            scale=setting.scale,
            warnings=self._warnings(rows),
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

    def _rounded(self, case: Case, point: "Point") -> dict[str, Any]:
        """Give the changes with short numbers, unless those would break a relation."""
        setting, changes, values = self._setting, self._changes(point), point.values.tolist()
        shortened = {}
        for at in point.is_changed.nonzero()[0].tolist():
            short = short_value(setting.levers[at], case.codes[at], values[at])
            if short != values[at]:
                shortened[setting.names[at]] = values[at] = short
        is_out_of_order = any(
            (point.is_changed[a] or point.is_changed[b]) and values[a] > values[b]
            for a, b in setting.relations
        )
        return changes if is_out_of_order else changes | shortened

    def _notice(self, case: Case, advice: list[Advice]) -> Notice:
        status: Status
        lower: float | None
        is_complete, error = case.is_complete, case.error
        if case.pieces:
            status, lower = "optimal", advice[0].distance
        elif advice:
            status, lower = "feasible", min(case.lower, advice[0].distance)
        elif is_complete and (cramped := self._setting.cramped_columns(case.codes)):
            status, lower, is_complete = "unknown", 0.0, False
            error = (
                f"these rows have too few values of {', '.join(map(quote, cramped))} to tell "
                "whether a change helps; pass the population as `data`"
            )
        else:
            status, lower = ("infeasible", None) if case.is_complete else ("unknown", 0.0)
        decided = self.of(case.person)
        reasons = case.reasons if case.reasons and self._gives_reasons else []
        return Notice(
            label=decided.label,
            probability=decided.probability,
            reasons=[self._reason(case, axis, points) for axis, points in reasons],
            advice=advice,
            status=status,
            lower_bound=lower,
            is_complete=is_complete,
            error=error,
        )

    def _reason(self, case: Case, axis: int, points: float) -> Reason:
        name = self._setting.levers[axis].feature.name
        return Reason(feature=name, value=self._own_value(case, axis), points=points)

    def _own_value(self, case: Case, axis: int) -> Value | None:
        lever, code = self._setting.levers[axis], case.codes[axis]
        name, value = lever.feature.name, lever.shown(code)
        if lever.feature.unseen_as is not None and not math.isnan(code):
            # The model may lump this category with others, so the person's own word is shown.
            [value] = self._setting.people.raw[name][case.person : case.person + 1].tolist()
        return value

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
                    unread=sum(row.label is None for row in own),
                    declined=sum(row.label not in (None, self._setting.label) for row in own),
                    without_recourse=sum(row.status == "infeasible" for row in own),
                    median_distance=statistics.median(distances) if distances else None,
                )
            )
        return summaries

    def _cautions_of_the_input(self) -> list[str]:
        setting, cautions = self._setting, []
        if setting.options.actions is None:
            cautions.append(
                "with no `actions`, advice may change any column, even one that a person cannot "
                "change or that the law protects, such as age, race or sex; name those that may"
            )
        if not self._gives_reasons:
            cautions.append(
                "no reasons are given, since most of these rows are declined and so are no "
                "population to compare with; pass all applicants as `data`"
            )
        if not setting.has_data:
            cautions.append(
                "with no `data`, these rows stand for the population: advice keeps to their "
                "values, and each answer depends on who else is among them"
            )
        elif setting.declined_share_of_data() > _MOST_DECLINED_DATA:
            cautions.append(
                "nearly all of `data` is declined, so the reasons may mislead; "
                "it should hold all applicants"
            )
        return cautions

    def _warnings(self, rows: list[Notice]) -> list[str]:
        warnings = self._setting.inferred_groups
        if errors := [row.error for row in rows if row.error]:
            subject = "1 row was" if len(errors) == 1 else f"{len(errors)} rows were"
            warnings.append(f"{subject} not answered (first: {errors[0]})")
        return warnings + self._cautions
