"""Reads what a model is to be measured against: labels, numbers, counts, durations or a trial."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactree.evaluation.matrix import Matrix
from exactree.evaluation.measures import Array, RowShares
from exactree.evaluation.outcomes import Outcomes
from exactree.evaluation.policies import scored
from exactree.evaluation.results import EvaluateOptions
from exactree.model.columns.codes import (
    encode,
    encode_labels,
    gaps_in,
    label_position,
    spelled_position,
)
from exactree.model.columns.inference import infer
from exactree.model.columns.spellings import GAP_WORDS
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import MOST_LABELS, Feature, Value, json_type
from exactree.model.forest import Model, has_outputs
from exactree.model.probabilities import by_sorted_label
from exactree.model.table import Column, Table, as_column
from exactree.model.tree import Tree
from exactree.model.views.purpose import Purpose
from exactree.problem.fit.losses.survival import cumulative_hazards
from exactree.problem.fit.trial import Trial, amounts_of, chances_of, numbers_of, require_arms


class Job:
    """`outcomes` has all of the table's rows, of which only those that are `known` have a target.

    A column that the options do not name is the one that the model's fit had, if it had one.
    """

    def __init__(self, model: Model, table: Table, target: Any, options: EvaluateOptions) -> None:
        self._model, self._table, self._options = model, table, options
        self._purpose = purpose = Purpose.of(model.meta)
        self.treatment = None if options.cost_columns else options.treatment or purpose.treatment
        self._require_suited(target)
        y = None if target is None else self._target(target)
        self._weights = np.ones(table.height)
        if options.weight_column is not None:
            self._weights = numbers_of(
                self._column(options.weight_column, "weight_column"), "weight_column", 0
            )
        self.warnings: list[str] = []
        self.known = np.arange(table.height) if y is None else self._with_a_target(y)
        exposure, event = options.exposure or purpose.exposure, options.event or purpose.event
        sides = {"exposure": exposure, "event": event, "treatment": self.treatment}
        self._sides = {option: self._column(name, option) for option, name in sides.items() if name}
        with placed("data"):
            self.rows = Dataset.within(model.domain, self._features(), model.tested, None)
        self.warnings[:0] = self.rows.warnings
        said = model.predict_codes(self.rows.columns, self.rows.height)
        if y is None or self.treatment:
            self.outcomes = self._of_a_policy(said, y)
        else:
            self.outcomes = (self._of_labels if model.classes else self._of_numbers)(said, y)

    def _require_suited(self, target: Any) -> None:
        options, is_regression = self._options, self._model.task == "regression"
        if (target is None) != bool(options.cost_columns):
            raise InputError("give either a target or cost_columns", "target")
        for name in (
            ("positive", "treatment", "cost_columns") if is_regression else ("exposure", "event")
        ):
            if getattr(options, name) is not None:
                cause = "a regression has no labels" if is_regression else "it is for a regression"
                raise InputError(cause, name)
        if options.propensity is not None and not self.treatment:
            raise InputError("it needs a treatment", "propensity")
        if options.exposure and options.event:
            raise InputError("give an exposure or an event, not both", "event")

    def _target(self, target: Any) -> Column:
        """A word such as NA is a label, and no gap, if the model has it."""
        if not isinstance(target, str):
            if len(y := as_column(target)) != self._table.height:
                cause = f"has {len(y)} values, but the table has {self._table.height} rows"
                raise InputError(cause, "target")
            return y
        if target in self._model.tested:
            raise InputError(f"{quote(target)} is a column that the model tests", "target")
        if any(str(label).lower() in GAP_WORDS for label in self._model.classes):
            self._table = self._table.with_written([target])
        self._table, y = self._table.split_off(target)
        return y

    def _column(self, name: str, option: str) -> Column:
        with placed(option):
            return self._table.split_off(name)[1]

    def _features(self) -> Table:
        """Give the table without the columns that the job reads, as some tables go by position."""
        options, purpose, table = self._options, self._purpose, self._table
        names = {options.weight_column, self.treatment, *(options.cost_columns or {}).values()}
        names |= {options.exposure or purpose.exposure, options.event or purpose.event}
        names |= {options.propensity} if isinstance(options.propensity, str) else set()
        for name in names & table.positions.keys() - self._model.domain.by_name.keys():
            table = table.split_off(name or "")[0]
        return table

    def _with_a_target(self, y: Column) -> Array:
        is_gap = gaps_in(y)
        if self._model.classes and not self.treatment:
            labels = Feature(
                "target", "categorical", tuple(sorted(self._model.classes)), missing=True
            )
            is_gap = np.isnan(encode(labels, y, False))
        if is_gap.all():
            raise InputError("no row has one", "target")
        if not self._weights[~is_gap].any():
            raise InputError("every weight is 0", "weight_column")
        if is_gap.any():
            self.warnings.append(f"rows with no target are left out: {is_gap.sum()}")
        return np.flatnonzero(~is_gap)

    def _of_labels(self, said: Array, y: Column) -> Outcomes:
        model, own = self._model, sorted(self._model.classes)
        if others := _other_labels(own, y):
            self.warnings.append(f"the model has no label {', '.join(map(quote, others[:5]))}")
        labels = sorted([*own, *others])
        feature, shares = Feature("target", "categorical", tuple(labels), missing=True), None
        if has_outputs(model):
            codes = self.rows.columns, self.rows.height
            if isinstance(model, Tree):
                own_table = by_sorted_label(model.shares(), model.classes)
                kinds = model.leaf_indices(*codes)
            else:
                own_table, kinds = model.proba_codes(*codes), np.arange(self.rows.height)
            shares = RowShares(np.zeros((len(own_table), len(labels))), kinds)
            shares.table[:, [feature.codes[x] for x in own]] = own_table
        said = encode(feature, said).astype(np.intp)
        return Outcomes(
            encode(feature, y), said, self._weights, labels, shares, self._positive(labels)
        )

    def _positive(self, labels: list[Value]) -> int:
        named = (self._options.positive, self._purpose.positive, max(self._model.classes))
        return label_position(labels, next(each for each in named if each is not None))

    def _of_numbers(self, said: Array, y: Column) -> Outcomes:
        truth = encode(Feature("target", "real", (), -1e100, 1e100, True), y)
        outcomes = Outcomes(truth, said.astype(np.float64), self._weights, loss=self._purpose.loss)
        if "event" in self._sides and not self._options.exposure:
            events = amounts_of(self._sides["event"], "event")
            _require(np.isin(events, (0, 1)), "must be 1 for an event, and else 0", "event")
            _require(~(truth < 0), "a duration cannot be negative", "target")
            hazards, known = np.zeros(len(truth)), self.known
            hazards[known] = cumulative_hazards(truth[known], events[known], self._weights[known])
            return replace(outcomes, loss="survival", amounts=events, exposures=hazards)
        if "exposure" not in self._sides and outcomes.loss != "poisson":
            return outcomes
        exposures = numbers_of(self._sides.get("exposure", np.ones(len(truth))), "exposure", 0)
        _require(~(truth < 0), "a count cannot be negative", "target")
        if ((said * exposures <= 0) & (truth > 0)).any():
            self.warnings.append(
                "the deviance is infinite: a row has a count where none is expected"
            )
        return replace(outcomes, loss="poisson", amounts=truth, exposures=exposures)

    def _of_a_policy(self, said: Array, y: Column | None) -> Outcomes:
        labels = sorted(self._model.classes)
        feature = Feature("treatment", "categorical", tuple(labels))
        values = self._costs(labels) if y is None else self._scores(feature, y)
        said = encode(feature, said).astype(np.intp)
        return Outcomes(said, said, self._weights, labels, None, self._positive(labels), values)

    def _costs(self, labels: list[Value]) -> Array:
        names = {
            spelled_position(labels, str(label), "cost_columns"): name
            for label, name in (self._options.cost_columns or {}).items()
        }
        if lacking := [label for at, label in enumerate(labels) if at not in names]:
            raise InputError(f"the label {quote(lacking[0])} has no column", "cost_columns")
        columns = (self._column(names[at], "cost_columns") for at in range(len(labels)))
        return np.column_stack([numbers_of(column, "cost_columns") for column in columns])

    def _scores(self, arms: Feature, y: Column) -> Array:
        """The arms are compared by the columns that the fit had, or else by the model's."""
        known, received = self.known, encode(arms, self._sides["treatment"]).astype(np.intp)
        require_arms(arms.values, received[known], self._weights[known])
        table, chances = chances_of(self._options.propensity, self._table, arms.values, received)
        wanted = self._purpose.covariates or list(self._model.domain.by_name)
        names = [name for name in table.headers if name in wanted and name != self.treatment]
        if lacking := [quote(name) for name in wanted if name not in names]:
            self.warnings.append(
                f"the arms are compared without the columns {', '.join(lacking[:5])}"
            )
        columns = tuple(table.columns[table.positions[name]][known] for name in names)
        data = infer(Table(tuple(names), columns, len(known)), None)
        trial = Trial(amounts_of(y[known], "target"), None if chances is None else chances[known])
        values = Matrix.of(data).values(data)
        found = scored(values, arms.values, received[known], trial, self._weights[known])
        self.warnings += found.doubts
        scores = np.zeros((len(y), len(arms.values)))
        scores[known] = found.scores
        return scores


def _require(holds: Array, cause: str, place: str) -> None:
    if not holds.all():
        raise InputError(cause, f"{place}, row {holds.argmin() + 1}")


def _other_labels(own: list[Value], y: Column) -> list[Value]:
    """Those of the rows that are not the model's, however they are spelled."""
    codes = encode(Feature("target", "categorical", tuple(own), missing=True), y, False)
    if not (unknown := codes < 0).any():
        return []
    others = encode_labels(y[unknown])[0]
    if not (codes >= 0).any() or json_type(others[0]) != json_type(own[0]):
        listed = ", ".join(map(quote, own[:10]))
        place = f"target, row {unknown.argmax() + 1}"
        first = y[unknown][:1].tolist()[0]
        raise InputError(f"{quote(first)} is not among the model's labels, {listed}", place)
    if len(own) + len(others) > MOST_LABELS:
        raise InputError(f"it has more than {MOST_LABELS} labels", "target")
    return others
