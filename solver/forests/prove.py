"""Does a claim hold at every point of a model's domain?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactree.check.answers.claims import broken_at, read_claim, scores_on
from exactree.claims import Change, Claim
from exactree.model.dataset import Dataset
from exactree.model.domain import Columns
from exactree.model.errors import InternalError, quote
from exactree.model.forest import Model
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.claims import OnePoint, TwoPoints
from exactree.problem.forests.prove import ProveOptions, ProveResult
from exactree.problem.forests.query import Atoms, Query
from exactree.problem.results import StoppedBy
from exactree.solver.forests.certifying import certified_proof
from exactree.solver.forests.finder import Finder
from exactree.solver.forests.subject import Subject
from exactree.solver.runtime.run import Cancel, Run, Stopped
from exactree.solver.runtime.unprepared import unknown_if_unprepared

_MOST_TRIED_ROWS = 4000
_SWEPT_ROWS, _MOST_SWEPT_VALUES = 100, 100


@ProveOptions.documents
@unknown_if_unprepared
def prove(
    model: Any, claim: Any, *, data: Any = None, cancel: Cancel | None = None, **options: Any
) -> ProveResult:
    """Prove a claim about a tree or a forest, or give a point at which it fails.

    `data` narrows the domain to its ranges, types and categories.
    """
    settings = ProveOptions.of(claim=claim, **options)
    with Run(settings, cancel) as run:
        subject = Subject(model, data, settings)
        parts = read_claim(settings.claim, subject.model, settings.keep == "output")
        proving = _Proving(subject, settings, run)
        points = proving.counterexample(parts)
        for label, cutoff in (settings.cutoff or {}).items():
            proving.notes.append(f"the model gives {quote(label)} from the probability {cutoff} on")
        checked = [subject.checked(columns) for columns in points]
        if isinstance(broken := proving.broken, Change) and broken.factors:
            proving.notes.append(_probabilities_at(points, broken, subject.model))
        elif len(points) > 1 and checked[0][1] == checked[1][1]:
            proving.notes.append("the two scores differ only beyond the last digit of a float")
        result = ProveResult(
            answer="no" if points else "unknown" if proving.stopped_by else "yes",
            claim=settings.claim,
            counterexample=checked[0][0] if points else None,
            versus=checked[1][0] if len(points) > 1 else None,
            outputs=[output for _, output in checked],
            domain=subject.narrowing.to_dict(),
            keep=settings.keep,
            conditions=subject.conditions(),
            is_empty=proving.is_empty,
            notes=proving.notes,
            engine=proving.finder.engine,
            seconds=run.seconds,
            stopped_by=None if points else proving.stopped_by,
            statistics=run.tally.statistics(),
            scope="domain" if subject.domain.rows is None else "data",
            splits=None,
        )
        return certified_proof(result, subject, run) if settings.certificate else result


def _probabilities_at(points: list[Columns], claim: Change, model: Model) -> str:
    labels: list[Any] = model.classes
    at = sorted(labels).index(claim.label)
    before, after = (float(model.proba_codes(point, 1)[0, at]) for point in points)
    subject = f"the probability of {quote(claim.label)}"
    if (before - after) * claim.direction <= 0:
        return f"{subject} moves only by the last digit of a float, or less"
    return f"{subject} goes from {before!r} to {after!r}"


def statement_of(claim: Claim, subject: Subject, cells: Cells) -> OnePoint | TwoPoints:
    if isinstance(claim, Change):
        return TwoPoints(claim, subject.model, cells)
    return OnePoint(claim, subject.model, cells)


def cells_for(parts: list[Claim], subject: Subject, run: Run) -> Cells:
    tests = [c.test for part in parts if not isinstance(part, Change) for c in part.conditions]
    return subject.cells(run.poll, tests)


class _Proving:
    def __init__(self, subject: Subject, options: ProveOptions, run: Run) -> None:
        self._subject, self._options, self._run = subject, options, run
        self.finder = Finder(options.engine, run)
        self.stopped_by: StoppedBy | None = None
        self.notes: list[str] = []
        self.broken: Claim | None = None
        self.is_empty = False

    def counterexample(self, parts: list[Claim]) -> list[Columns]:
        """One point, or two, or none if there is none or a limit was reached."""
        try:
            cells = cells_for(parts, self._subject, self._run)
            for part in parts:
                if points := self._among_the_rows(part) or self._anywhere(part, cells):
                    if not broken_at(part, self._subject.model, points[0], points[1], 1)[0]:
                        raise InternalError("a counterexample does not break the claim")
                    self.broken = part
                    return points if isinstance(part, Change) else points[:1]
        except Stopped:
            self.stopped_by = self._run.stopped_by
        return []

    def _among_the_rows(self, claim: Claim) -> list[Columns]:
        """A real row convinces more than a point that we made up, so some are tried first."""
        subject, rows = self._subject, self._subject.rows
        if rows is None or self._options.engine != "auto" or subject.domain.rows is not None:
            return []
        rows = Dataset(rows.domain, subject.completed(rows.columns, rows.height), rows.height)
        for point, versus, height in _tries(claim, subject.model, rows):
            self._run.poll()
            broken = broken_at(claim, subject.model, point, versus, height)
            for columns in (point, versus):
                broken &= subject.narrowing.holds(columns, height)
            if broken.any():
                self.finder.engine = "data"
                return [_taken(side, [broken.argmax()]) for side in (point, versus)]
        return []

    def _anywhere(self, claim: Claim, cells: Cells) -> list[Columns]:
        statement = statement_of(claim, self._subject, cells)
        if isinstance(statement, OnePoint) and self._has_no_point(statement, cells):
            self.notes = ['no point passes all the tests of "if", so the claim says nothing']
            self.is_empty = True

        def points(atoms: Atoms) -> list[Columns]:
            return [cells.columns([cells.plain_codes(side)]) for side in statement.points(atoms)]

        def breaks(atoms: Atoms) -> bool:
            point, versus = points(atoms)
            return bool(broken_at(claim, self._subject.model, point, versus, 1)[0])

        found = self.finder.first(statement.queries(), breaks)
        self.stopped_by = self.stopped_by or found.stopped_by
        return [] if found.point is None else points(found.point)

    def _has_no_point(self, premise: OnePoint, cells: Cells) -> bool:
        """Say whether the claim's tests contradict each other, the ranges or the constraints."""
        if not all(premise.within):
            return True
        if not (rules := list(cells.goals_of_the_domain())):
            return False
        found = self.finder.first([Query(cells.grid, premise.within, rules, [])], lambda _: True)
        return found.point is None and found.stopped_by is None


def _tries(claim: Claim, model: Model, rows: Dataset) -> Iterator[tuple[Columns, Columns, int]]:
    """Batches of rows, each beside itself with another row's values of the changing features."""
    random = np.random.default_rng(0)
    chosen = random.permutation(rows.height)[:_MOST_TRIED_ROWS]
    point = _taken(rows.columns, chosen)
    changing = {n: rows.columns[n] for n in (claim.features if isinstance(claim, Change) else ())}
    donors = random.integers(rows.height, size=len(chosen))
    yield point, {**point, **_taken(changing, donors)}, len(chosen)
    if len(changing) == 1 and len(model.classes) == 2:
        # A small step changes a label only near a tie, so those rows go through all the values.
        [(name, codes)] = changing.items()
        values = np.unique(codes[chosen])
        values = values[:: 1 + len(values) // _MOST_SWEPT_VALUES]
        nearest = np.abs(scores_on(model, point, len(chosen))).argsort()[:_SWEPT_ROWS]
        swept = _taken(point, nearest.repeat(len(values) - 1))
        before, after = (np.tile(ends, len(nearest)) for ends in (values[:-1], values[1:]))
        if len(before):
            yield {**swept, name: before}, {**swept, name: after}, len(before)


def _taken(columns: Columns, rows: Any) -> Columns:
    return {name: codes[rows] for name, codes in columns.items()}
