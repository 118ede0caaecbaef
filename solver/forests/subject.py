"""The model that `prove` or `explain` is asked about, on the domain that the options describe."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactree.check.answers.claims import has_a_score, keyed_label, scores_on
from exactree.check.answers.regions import Space
from exactree.formats.domain_file import named_as_booleans, read_constraints
from exactree.formats.models import as_model
from exactree.model.alignment import with_booleans
from exactree.model.columns.codes import encode
from exactree.model.dataset import Dataset, match_columns
from exactree.model.domain import Columns, Domain
from exactree.model.errors import InputError, InternalError, placed
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Test
from exactree.model.table import Column, Table, as_table
from exactree.polling import polled
from exactree.problem.forests.cells import Cells
from exactree.problem.forests.cutoff import with_cutoff
from exactree.problem.forests.narrowing import Narrowing
from exactree.problem.forests.prove import Output, Point, SubjectOptions
from exactree.problem.forests.whole_numbers import whole_features
from exactree.problem.options import Poll
from exactree.problem.results import Conditions
from exactree.solver.inputs import require_a_point


def _fits(feature: Feature, column: Column) -> bool:
    try:
        encode(feature, column)
    except InputError:
        return False
    return True


class Subject:
    def __init__(self, model: Any, data: Any, options: SubjectOptions) -> None:
        self.model = with_booleans(as_model(model, data), named_as_booleans(options.constraints))
        for key, cutoff in (options.cutoff or {}).items():
            label = keyed_label(key, self.model, "cutoff")
            with placed("cutoff"):
                self.model = with_cutoff(self.model, label, cutoff)
        self._options = options
        # Where gaps are left out, a constraint need not say which way they go.
        stated_on = Narrowing.of(self.model.domain, options.missing, None).domain
        rules = read_constraints(options.constraints or [], stated_on)
        self.domain = self.model.domain.with_constraints(rules)
        self.used = self.model.tested | self.domain.constrained
        with placed("data"):
            self.rows = None if data is None else self.read(self.model.domain, data)
        # The features of which the row that was taken in has no value that could be read.
        self.unread: set[str] = set()
        if self.rows is not None and not self.rows.height:
            raise InputError("the domain is empty: there are no rows", "data")
        self.narrowing = Narrowing.of(self.domain, options.missing, self.rows)

    def take_in(self, row: Any) -> list[float]:
        """The codes of one row of the domain. Data no longer narrows that row away."""
        with placed("row"):
            whole = Narrowing.of(self.domain, self._options.missing, None).domain
            given = self.read(whole, [row]).columns
        self.unread = whole.by_name.keys() - given.keys()
        own = self.completed(given, 1)
        if self.rows is not None:
            columns = polled(self.rows.columns.items(), 1)
            both = {name: np.append(codes, own[name]) for name, codes in columns}
            rows = Dataset(self.domain, both, self.rows.height + 1)
            self.narrowing = Narrowing.of(self.domain, self._options.missing, rows)
        return [float(own[name][0]) for name in whole.by_name]

    def keep_whole(self, row: Mapping[str, Value | None]) -> list[str]:
        """Narrow the features that the row shows to be whole, unless data speaks for them."""
        if self.domain.rows is not None:
            return []
        in_data = () if self.rows is None else self.rows.columns
        known = {name: row[name] for name in self.used if name in row and name not in in_data}
        whole, domain = whole_features(self.model, known), self.narrowing.domain
        features = tuple(
            replace(whole[f.name], missing=f.missing) if f.name in whole else f
            for f in domain.features
        )
        self.narrowing = replace(self.narrowing, domain=replace(domain, features=features))
        return [name for name in domain.by_name if name in whole]

    def completed(self, columns: Columns, height: int) -> Columns:
        """Give each feature with no column some value of the domain. No output depends on it."""
        domain, categories = self.narrowing.domain, self.narrowing.categories
        codes = {
            f.name: categories.get(f.name, [np.clip(0.0, *f.span)])[0] for f in domain.features
        }
        return {
            name: columns[name] if name in columns else np.full(height, code, np.float64)
            for name, code in codes.items()
        }

    def read(self, domain: Domain, data: Any, needed: Collection[str] | None = None) -> Dataset:
        """Read rows, which need no column that the model does not use. As in `predict`, a fitted
        tree also overlooks such a column if it holds what the fit did not see."""
        needed = self.used if needed is None else needed
        table = as_table(data, domain.absent_is_missing)
        given = match_columns(domain, table) if domain.is_open else {}
        if unreadable := {
            name
            for name, column in given.items()
            if name not in needed and not _fits(domain.by_name[name], column)
        }:
            kept = {name: column for name, column in given.items() if name not in unreadable}
            table = Table(tuple(kept), tuple(kept.values()), table.height)
        return Dataset.within(domain, table, needed)

    def conditions(self, wanted: Value | None = None) -> Conditions:
        """Give what a result must record of the options, so that it is never read without them."""
        left_out = 0
        if (rows := self.rows) is not None:
            columns = self.completed(rows.columns, rows.height)
            left_out = int((~self.narrowing.holds(columns, rows.height)).sum())
        cutoff = {str(label): p for label, p in (self._options.cutoff or {}).items()}
        return Conditions(
            labels=sorted(self.model.classes),
            missing=self._options.missing,
            constraints=self._options.constraints or [],
            cutoff=cutoff or None,
            wanted=wanted,
            rows_left_out=left_out,
        )

    def cells(self, poll: Poll, also: Collection[Test] = ()) -> Cells:
        domain = self.narrowing.domain
        require_a_point(Space(domain, poll))
        if domain.rows == ():
            raise InputError("the domain is empty: each of its rows has a gap", "missing")
        return Cells([self.model], domain, poll, also, self.narrowing.categories)

    def checked(self, columns: Columns) -> tuple[Point, Output]:
        """One row as the user's values, with what the model's own `predict` makes of those."""
        features: Sequence[Any] = self.narrowing.domain.features
        point = {f.name: f.value_of(columns[f.name][0]) for f in features}
        if not self.narrowing.holds(columns, 1)[0]:
            raise InternalError(f"the point {point} is outside the domain")
        try:
            read = Dataset.within(self.domain, [point], point).columns
        except InputError as error:
            raise InternalError(f"the model refuses the point {point}: {error}") from None
        if not all(np.array_equal(read[name], columns[name], equal_nan=True) for name in point):
            raise InternalError(f"the point {point} does not read back as it was written")
        score = float(scores_on(self.model, read, 1)[0]) if has_a_score(self.model) else None
        return point, Output(label=self.model.predict_codes(read, 1).tolist()[0], score=score)
