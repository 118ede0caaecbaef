"""Why a model gives a row its label, and the least change that would give another."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from exactree.check.answers.claims import named_label
from exactree.formats.domain_file import named_feature
from exactree.formats.models import as_model
from exactree.model.columns.arrays import require_known_gaps
from exactree.model.columns.spellings import paired
from exactree.model.errors import InputError, InternalError, placed
from exactree.model.feature import Value
from exactree.model.table import as_row
from exactree.problem.forests.distances import Distances
from exactree.problem.forests.explain import ExplainOptions, ExplainResult
from exactree.problem.forests.prove import Point
from exactree.problem.forests.query import Atoms, Hunt, Query
from exactree.problem.forests.sums import Sums
from exactree.problem.options import as_plain
from exactree.problem.results import Status, StoppedBy
from exactree.solver.forests.certifying import certified_explanation
from exactree.solver.forests.finder import Finder, Found, Judge
from exactree.solver.forests.subject import Subject
from exactree.solver.runtime.run import Cancel, Run, Stopped
from exactree.solver.runtime.unprepared import unknown_if_unprepared

# Costs are counted afresh, in a finer unit, once the best distance has fallen so many times.
_MOST_FALL = 64
_FIRST_TRY_SHARE = 0.25


@ExplainOptions.documents
@unknown_if_unprepared
def explain(
    model: Any, row: Any, *, data: Any = None, cancel: Cancel | None = None, **options: Any
) -> ExplainResult:
    """Give a minimal reason for a row's label, and the nearest point with another label.

    `data` narrows the domain to its ranges, types and categories, and gives the default scale.
    """
    settings = ExplainOptions.of(row=as_row(row), **as_plain(options))
    with Run(settings, cancel) as run:
        # The settings hold the row as JSON, which no longer shows its types.
        model = as_model(model, row if data is None else data)
        with placed("row"):
            require_known_gaps(model.domain, row)
        explaining = Explaining(Subject(model, data, settings), settings, run)
        with suppress(Stopped):
            explaining.solve()
        return explaining.certified() if settings.certificate else explaining.result()


class Explaining:
    def __init__(self, subject: Subject, options: ExplainOptions, run: Run) -> None:
        self._subject, self._options, self._run = subject, options, run
        model, domain = subject.model, subject.domain
        if model.task == "regression":
            cause = 'a regression has no label to explain; prove bounds it with "at_most"'
            raise InputError(cause, "model")
        self._codes = subject.take_in(options.row)
        self._given = _by_feature(options.row, domain.by_name)
        self._whole = subject.keep_whole(self._given)
        self._fixed = {
            named_feature(n, domain, "fixed").name for n in _names(options.fixed, domain.by_name)
        }
        self._wanted = None if options.label is None else named_label(options.label, model, "label")
        columns = {
            name: np.array([code]) for name, code in zip(domain.by_name, self._codes, strict=True)
        }
        self._row, output = subject.checked(columns)
        self._label = output.label
        self._finder = Finder(options.engine, run)
        matter = model.tested | domain.constrained
        self._reason = [name for name in domain.by_name if name in matter]
        self._undecided = list(self._reason)  # those of the reason that might yet be dropped
        self._distances: Distances | None = None
        self._best: Atoms | None = None
        self._lower, self._is_settled = 0.0, False
        self._stopped_by: StoppedBy | None = None

    def _queries(self) -> tuple[list[Query], list[Query]]:
        """Those of the points with another label, and those of the counterfactuals."""
        subject = self._subject
        self._cells = cells = subject.cells(self._run.poll)
        self._distances = Distances(cells, self._codes, subject.narrowing, self._options)
        sums = Sums(subject.model, cells, cells.within, of_labels=True)
        own, rules = sums.labels.index(self._label), list(cells.goals_of_the_domain())
        rivals = (sums.beats(other, own) for other in range(len(sums.labels)) if other != own)
        others = [Query(cells.grid, cells.within, [*rules, goal], sums.steps) for goal in rivals]
        targets = others
        if self._wanted is not None:
            goals = [*rules, *sums.wins(sums.labels.index(self._wanted))]
            targets = [Query(cells.grid, cells.within, goals, sums.steps)]
        tests = Counter(step[0] for steps in sums.steps for step in steps if step)
        self._undecided.sort(key=lambda name: tests[cells.axis_of[name]])
        return others, targets

    def hunts(self, known: float | None) -> list[Hunt]:
        """For an outside solver. Some counterfactual is no farther than `known`, if given."""
        targets, distances = self._queries()[1], self._from_row
        if known is None:
            known = math.fsum(float(change.max()) for change in distances.changes)
        near = distances.no_farther(self._allowed(), known)
        costs, _ = distances.costs(known)
        return [Hunt(query, near, distances.anchor, costs) for query in targets]

    def facts_of(self, point: Atoms) -> dict[str, Any] | None:
        """None if the point is no counterfactual."""
        if not self._judge(self._wanted)(point):
            return None
        self._best = point
        shown = {"status", "counterfactual", "counterfactual_label", "distance"}
        return self.result().model_dump(include=shown)

    def solve(self) -> None:
        (others, targets), distances = self._queries(), self._from_row
        within, judge = self._allowed(), self._judge(self._wanted)
        found = Found(distances.anchor)
        if self._wanted != self._label:
            found = self._finder.first(targets, judge, distances.anchor, within)
        self._is_settled = found == Found(None)
        self._take(found)
        if self._best is not None:
            self._best = self._drawn_in(self._best, judge)
        # The reason has the first turn, but must leave time for the counterfactual.
        self._shorten_reason(others, self._run.seconds_left * _FIRST_TRY_SHARE)
        if self._best is not None:
            approach = self._bisect if self._options.norm == "linf" else self._minimise
            approach(targets, within, judge)
        self._shorten_reason(others, math.inf)

    def result(self) -> ExplainResult:
        point = label = distance = None
        changes: dict[str, Any] = {}
        status: Status = "infeasible" if self._is_settled else "unknown"
        if self._best is not None and self._distances is not None:
            status = "optimal" if self._is_settled else "feasible"
            codes = self._cells.columns([self._distances.codes(self._best)])
            point, output = self._subject.checked(codes)
            label, distance = output.label, self._distances.of(self._best)
            is_wanted = label != self._label if self._wanted is None else label == self._wanted
            if not is_wanted or any(point[name] != self._row[name] for name in self._fixed):
                raise InternalError(f"the point {point} is no counterfactual")
            changes = self._changes(self._best, label)
        is_done = self._is_settled and not self._undecided
        return ExplainResult(
            status=status,
            row=self._as_given(self._row),
            label=self._label,
            reason=self._reason,
            reason_is_minimal=not self._undecided,
            counterfactual=point and self._as_given(point),
            counterfactual_label=label,
            changes=changes,
            fixed=[name for name in self._subject.domain.by_name if name in self._fixed],
            whole=self._whole,
            conditions=self._subject.conditions(self._wanted),
            distance=distance,
            lower_bound=distance if self._is_settled else min(self._lower, distance or 0),
            norm=self._options.norm,
            scale={} if self._distances is None else self._distances.scale,
            domain=self._subject.narrowing.to_dict(),
            engine=self._finder.engine,
            seconds=self._run.seconds,
            stopped_by=None if is_done else self._run.stopped_by or self._stopped_by,
            statistics=self._run.tally.statistics(),
            scope="domain" if self._subject.domain.rows is None else "data",
            splits=None,
        )

    def certified(self) -> ExplainResult:
        """Give the result, with a certificate if its counterfactual is proven."""
        points = [self._row]
        if self._best is not None:
            codes = self._cells.columns([self._from_row.codes(self._best)])
            points.append(self._subject.checked(codes)[0])
        return certified_explanation(self.result(), self._subject, points, self._wanted, self._run)

    def _changes(self, best: Atoms, label: Value) -> dict[str, Any]:
        """Give the new values as they are printed, which must work as they stand."""
        rounded = self._cells.columns([self._from_row.rounded_codes(best)])
        point, output = self._subject.checked(rounded)
        if output.label != label:
            raise InternalError(f"the rounded point {point} is no counterfactual")
        shown = self._as_given(point)
        return {name: shown[name] for name in shown if point[name] != self._row[name]}

    def _as_given(self, point: Point) -> Point:
        """Where it keeps a category that the model does not list, it has the row's own word.

        A column that the model does not use is as in the row, or absent if it is absent there.
        One that the row gives as a boolean stays so.
        """
        features, given = self._subject.domain.by_name, self._given
        unread = self._subject.unread
        point = point | {
            name: bool(value)
            for name, value in point.items()
            if isinstance(given.get(name), bool) and features[name].is_numeric and value in (0, 1)
        }
        return {
            name: given.get(name, value)
            if name in unread
            or (value is not None and value == self._row[name] == features[name].unseen_as)
            else value
            for name, value in point.items()
            if name in given or name not in unread
        }

    @property
    def _from_row(self) -> Distances:
        assert self._distances is not None
        return self._distances

    def _allowed(self) -> list[int]:
        """Give the atoms of a counterfactual. Nobody can act on advice to blank a value."""
        within = self._pinned(self._fixed)
        for at, axis in enumerate(self._cells.grid):
            if self._from_row.anchor[at] != axis.size:
                within[at] &= ~(1 << axis.size)
        return within

    def _pinned(self, names: set[str]) -> list[int]:
        within = list(self._cells.within)
        for axis in map(self._cells.axis_of.__getitem__, names):
            within[axis] = 1 << self._from_row.anchor[axis]
        return within

    def _judge(self, wanted: Value | None) -> Judge:
        def is_counterfactual(point: Atoms) -> bool:
            columns = self._cells.columns([self._from_row.codes(point)])
            [label] = self._subject.model.predict_codes(columns, 1).tolist()
            return bool(label != self._label if wanted is None else label == wanted)

        return is_counterfactual

    def _take(self, found: Found) -> None:
        self._stopped_by = found.stopped_by or self._stopped_by
        distance = self._from_row.of
        if found.point is not None:
            self._best = min(self._best or found.point, found.point, key=distance)

    def _drawn_in(self, point: Atoms, judge: Judge) -> Atoms:
        """Undo the changes that a first counterfactual can do without, the largest first."""
        changes, anchor = self._from_row.changes, self._from_row.anchor
        for axis in sorted(range(len(point)), key=lambda at: -changes[at][point[at]]):
            is_free = self._cells.grid[axis].feature.name not in self._cells.domain.constrained
            nearer = [*point[:axis], anchor[axis], *point[axis + 1 :]]
            self._run.poll()
            if is_free and nearer != point and judge(nearer):
                point = nearer
        return point

    def _shorten_reason(self, others: list[Query], seconds: float) -> None:
        """Drop each feature without which the rest still force the label.

        One that cannot be dropped from a reason cannot be dropped from a part of it either.
        """
        deadline, judge = self._run.seconds + seconds, self._judge(None)
        for name in list(self._undecided):
            self._run.poll()
            within = self._pinned(set(self._reason) - {name})
            share = (deadline - self._run.seconds) / 2
            found = self._finder.first(others, judge, self._from_row.anchor, within, share)
            if found.stopped_by:
                self._stopped_by = found.stopped_by
                continue
            self._undecided.remove(name)
            if found.point is None:
                self._reason.remove(name)

    def _bisect(self, targets: list[Query], within: Sequence[int], judge: Judge) -> None:
        """The largest change is that of some atom, so only those radii are tried."""
        distances = self._from_row
        radii = np.unique(np.concatenate([[0.0], *distances.changes]))
        low = 0
        while low < (high := int(radii.searchsorted(distances.of(self._best or [])))):
            middle = (low + high) // 2
            near = distances.no_farther(within, radii[middle])
            self._take(found := self._finder.first(targets, judge, distances.anchor, near))
            if found.stopped_by:
                return
            if found.point is None:
                low = middle + 1
                self._lower = float(radii[low])
        self._is_settled = True

    def _minimise(self, targets: list[Query], within: Sequence[int], judge: Judge) -> None:
        distances, known = self._from_row, math.inf
        while 0 < (best := distances.of(self._best or [])) < known / _MOST_FALL:
            known, bounds, stopped = best, [], False
            (costs, unit), near = distances.costs(known), distances.no_farther(within, known)
            for query in targets:
                hunt = Hunt(query, near, distances.anchor, costs)
                self._take(
                    found := self._finder.cheapest(hunt, judge, hunt.cost_of(self._best or []))
                )
                bounds.append(found.lower_bound * unit)
                stopped |= found.stopped_by is not None
            self._lower = max(self._lower, min(bounds))
            if stopped:
                return
        self._is_settled = True


def _by_feature(row: Point | list[Value | None], features: Mapping[str, Any]) -> Point:
    """Key the row's values by the features that they were read as."""
    if not isinstance(row, dict):
        return dict(zip(features, row, strict=True))
    names = paired((n for n in features if n not in row), (n for n in row if n not in features))
    return row | {feature: row[name] for feature, name in names.items()}


def _names(fixed: list[str] | str, known: Mapping[str, Any]) -> list[str]:
    """On the command line, several names stand between commas."""
    if isinstance(fixed, list):
        return fixed
    return [fixed] if fixed in known else [name.strip() for name in fixed.split(",")]
