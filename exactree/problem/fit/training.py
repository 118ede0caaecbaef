"""The rows to learn from, checked: features, target, weights and what each error costs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.codes import (
    encode_labels,
    gaps_in,
    label_position,
    spelled_position,
)
from exactree.model.columns.inference import CompactCodes, infer
from exactree.model.dataset import Dataset
from exactree.model.domain import Domain
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import MOST_LABELS, Feature, Value
from exactree.model.fitted import unread
from exactree.model.table import Column, Table, as_column, as_table
from exactree.polling import polled
from exactree.problem.fit.table_options import TableOptions
from exactree.problem.fit.trial import Trial, amounts_of, chances_of, numbers_of, require_arms


@dataclass(frozen=True, eq=False)
class Training:
    """`table` and `y` are as the user gave them, less the `skipped` rows that had no target.

    `target` holds each row's position in `labels`, or for regression its number. With
    `row_costs[row, label]` it is the cheapest label. `cost_matrix[true, predicted]` leaves the
    class weights out. `data` has a feature for every column, and codes for all but the ignored.

    `sides` has the columns of numbers that the loss reads, by the options that name them. `order`
    lists the labels' positions from lowest to highest, if the target declares an order that is not
    the sorted one. `taught` is what a teacher predicts: [row, label] shares, or a number a row.
    `numbers` gives each row's number in the user's table, if some were left out.

    In a `trial`, the labels are the arms, and `y` and `target` have the arm that each row got.
    Its `row_costs` are estimated, and a teacher predicts those. The rows `aside` measure the
    policy. `doubts` are the warnings that estimating gave.
    """

    table: Table
    y: Column
    data: Dataset
    target: NDArray[Any]
    labels: tuple[Value, ...] | None
    sample_weight: NDArray[np.float64] | None
    class_weight: tuple[Fraction, ...]
    cost_matrix: NDArray[np.float64]
    positive: int = -1
    row_costs: NDArray[np.float64] | None = None
    skipped: int = 0
    sides: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    order: tuple[int, ...] | None = None
    taught: NDArray[np.float64] | None = None
    numbers: NDArray[np.intp] | None = None
    trial: Trial | None = None
    aside: "Training | None" = None
    doubts: tuple[str, ...] = ()

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any, options: TableOptions) -> "Training":
        table = as_table(X)
        if options.weight_column is not None:
            if sample_weight is not None:
                raise InputError("give weight_column or sample_weight, not both")
            table, sample_weight = table.split_off(options.weight_column)
        if table.height == 0:
            raise InputError("the table has no rows")
        if (y is None) != bool(options.cost_columns):
            raise InputError("give either a target or cost_columns", "target")
        weights = None if sample_weight is None else _weights(sample_weight, table.height)
        if options.cost_columns:
            return cls._with_row_costs(table, weights, options)
        given, column = table, _column(y, table.height, "target")
        kept = np.arange(table.height)
        if options.skip_unlabelled and (gaps := gaps_in(column)).any():
            if gaps.all():
                raise InputError("no row has one", "target")
            kept = np.flatnonzero(~gaps)
            table, column = _rows_of(table, kept), as_column(column[kept].tolist())
            weights = None if weights is None else _weights(weights[kept], table.height)
        if options.treatment is not None:
            training = cls._of_a_trial(table, column, weights, options)
            return replace(training, skipped=given.height - table.height)
        try:
            table, data, sides = _read(table, options)
        except InputError:
            _read(given, options)  # which numbers the rows as the user does
            raise
        common: dict[str, Any] = {"sides": sides, "skipped": given.height - table.height}
        common["numbers"] = kept if common["skipped"] else None
        if options.task == "regression":
            numbers, matrix = numbers_of(column, "target"), np.empty((0, 0))
            return cls(table, column, data, numbers, None, weights, (), matrix, **common)
        labels, target = encode_labels(column)
        if len(labels) > MOST_LABELS:
            cause = f"has {len(labels)} labels, and the limit is {MOST_LABELS}"
            raise InputError(f"{cause}; to predict a number, set task to regression", "target")
        totals = np.bincount(target, weights, len(labels))
        class_weight = _class_weights(options.class_weight, labels, totals)
        matrix = _cost_matrix(options.cost_matrix, len(labels))
        rest = weights, class_weight, matrix, label_position(labels, options.positive)
        common["order"] = _declared_order(y, labels)
        return cls(table, column, data, target, tuple(labels), *rest, **common)

    def with_costs(self, options: TableOptions) -> "Training":
        """Give the rows with the cost matrix of other options."""
        if options.cost_matrix is None:
            return self
        return replace(self, cost_matrix=_cost_matrix(options.cost_matrix, len(self.cost_matrix)))

    @classmethod
    def _of_a_trial(
        cls, table: Table, y: Column, weights: Any, options: TableOptions
    ) -> "Training":
        """Its costs are 0 until they are estimated."""
        _require_column(table, options.treatment or "", "treatment")
        table, column = table.split_off(options.treatment or "")
        arms, received = encode_labels(column, "treatment")
        require_arms(arms, received, np.ones(len(y)) if weights is None else weights)
        table, chances = chances_of(options.propensity, table, arms, received)
        costs = (Fraction(1),) * len(arms), 1 - np.eye(len(arms))
        rest = *costs, label_position(arms, options.positive), np.zeros((len(y), len(arms)))
        trial, data = Trial(amounts_of(y, "target"), chances), _typed(table, options)
        return cls(table, column, data, received, tuple(arms), weights, *rest, trial=trial)

    @classmethod
    def _with_row_costs(cls, table: Table, weights: Any, options: TableOptions) -> "Training":
        names: Any = options.cost_columns
        labels, _ = encode_labels(as_column(list(names)), "cost_columns")
        with placed("cost_columns"):
            columns = [numbers_of(table.split_off(names[at])[1], names[at]) for at in labels]
            for name in set(names.values()):
                table, _ = table.split_off(name)
        costs = np.column_stack(columns)
        cheapest, alike = costs.argmin(axis=1), (Fraction(1),) * len(labels)
        rest = alike, 1 - np.eye(len(labels)), label_position(labels, options.positive), costs
        y = as_column(labels)[cheapest]
        return cls(table, y, _typed(table, options), cheapest, tuple(labels), weights, *rest)

    def require(self, holds: NDArray[np.bool_], cause: str, place: str) -> None:
        """Refuse the first row for which something does not hold, by its number."""
        if not holds.all():
            row = int(holds.argmin())
            row = row if self.numbers is None else int(self.numbers[row])
            raise InputError(cause, f"{place}, row {row + 1}")

    def require_column(self, name: str, option: str) -> None:
        _require_column(self.table, name, option)

    def feature(self, name: str, option: str) -> Feature:
        """The feature of a column that an option names."""
        self.require_column(name, option)
        if name not in self.data.columns:
            raise InputError(f"the column {quote(name)} is ignored", option)
        return self.data.domain.by_name[name]

    @property
    def weights(self) -> NDArray[np.float64]:
        """Each row's sample weight times its class weight."""
        if self.labels is None:
            return self.own_weights
        return self.own_weights * np.array(self.class_weight, np.float64)[self.target]

    @property
    def own_weights(self) -> NDArray[np.float64]:
        """Each row's sample weight."""
        return np.ones(self.data.height) if self.sample_weight is None else self.sample_weight

    @property
    def learnt(self) -> NDArray[np.float64]:
        """Of a regression: the numbers against which the loss is measured."""
        return self.target if self.taught is None else self.taught

    @property
    def learnt_costs(self) -> NDArray[np.float64] | None:
        """Of rows with costs: those against which the loss is measured."""
        return self.row_costs if self.taught is None or self.row_costs is None else self.taught

    def label_weights(self, by_class: bool = True) -> NDArray[np.float64]:
        """Give the weights against which a loss on labels is measured.

        A row has one, for its own label. A taught row has one for each label, and those of the
        first label come first.
        """
        if self.taught is None:
            return self.weights if by_class else self.own_weights
        by_label = np.array(self.class_weight, np.float64)[:, None] if by_class else 1.0
        return (self.taught.T * self.own_weights * by_label).ravel()

    def label_totals(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """Add up weights like `label_weights` by their label."""
        if self.taught is not None:
            return weights.reshape(-1, self.data.height).sum(axis=1)
        return np.bincount(self.target, weights, len(self.labels or ())).astype(np.float64)

    def sums(
        self, groups: NDArray[Any], size: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each group of rows, give the weighted sums of the target's coordinates, and weight.

        A label has a coordinate of its own. These steer the choice of tests, and prove nothing.
        """
        if self.labels is not None and self.row_costs is None:
            weights, width = self.label_weights(), len(self.labels)
            weights = weights / weights.max()
            if self.taught is not None:
                by_label = weights.reshape(width, -1)
                masses = np.column_stack([np.bincount(groups, each, size) for each in by_label])
            else:
                cells = groups.astype(np.intp) * width + self.target
                masses = np.bincount(cells, weights, size * width).reshape(size, width)
            return masses.astype(np.float64), masses.sum(axis=1)
        weights = self.weights / self.weights.max()
        if (costs := self.learnt_costs) is not None:
            targets = costs - costs.mean(axis=1, keepdims=True)
        else:
            targets = self.learnt[:, None] - self.learnt.mean()
        targets = targets / (np.abs(targets).max() or 1)
        sums = [np.bincount(groups, weights * column, size) for column in targets.T]
        return np.column_stack(sums), np.bincount(groups, weights, size).astype(np.float64)

    def codes(self, name: str) -> Column:
        """A feature's codes, which may be of an integer type."""
        columns = self.data.columns
        return columns.compact(name) if isinstance(columns, CompactCodes) else columns[name]

    def take(self, rows: NDArray[np.intp]) -> "Training":
        """Some of the rows, with the same domain, labels and class weights."""
        codes = {name: column[rows] for name, column in polled(self.data.columns.items(), 1)}
        return replace(
            self,
            table=_rows_of(self.table, rows),
            y=self.y[rows],
            data=Dataset(self.data.domain, codes, len(rows)),
            target=self.target[rows],
            sample_weight=None if self.sample_weight is None else self.sample_weight[rows],
            row_costs=None if self.row_costs is None else self.row_costs[rows],
            sides={option: column[rows] for option, column in self.sides.items()},
            taught=None if self.taught is None else self.taught[rows],
            trial=self.trial and self.trial.take(rows),
            numbers=rows if self.numbers is None else self.numbers[rows],
        )


def _rows_of(table: Table, rows: NDArray[Any]) -> Table:
    height = int(rows.sum()) if rows.dtype == np.bool_ else len(rows)
    columns = tuple(column[rows] for column in polled(table.columns, 1))
    return replace(table, columns=columns, height=height, as_written={})


def _require_column(table: Table, name: str, option: str) -> None:
    if name not in table.positions:
        near = get_close_matches(name, table.headers, 1)
        hint = f"; the nearest is {quote(near[0])}" if near else ""
        raise InputError(f"no column is named {quote(name)}{hint}", option)


def _read(
    table: Table, options: TableOptions
) -> tuple[Table, Dataset, dict[str, NDArray[np.float64]]]:
    """Split off the loss's own columns, and type the rest."""
    sides = {}
    for option, name in options.side_columns().items():
        _require_column(table, name, option)
        table, column = table.split_off(name)
        sides[option] = amounts_of(column, option)
    return table, _typed(table, options), sides


def _declared_order(y: Any, labels: list[Value]) -> tuple[int, ...] | None:
    """Read the order of an ordered pandas categorical, or of a Polars Enum."""
    kind = getattr(y, "dtype", None)
    if not (getattr(kind, "ordered", False) or type(kind).__name__ == "Enum"):
        return None
    declared = [labels.index(value) for value in list(kind.categories) if value in labels]  # type: ignore[union-attr]
    is_another = len(declared) == len(labels) and declared != sorted(declared)
    return tuple(declared) if is_another else None


def _typed(table: Table, options: TableOptions) -> Dataset:
    """An ignored column is never read. It keeps its place, since some tables go by position."""
    if not (ignored := set(options.ignore or ())):
        return infer(table, options.types, options.missing_words)
    for name in sorted(ignored):
        _require_column(table, name, "ignore")
    named = {n: c for n, c in zip(table.headers, table.columns, strict=True) if n not in ignored}
    types = {name: kind for name, kind in (options.types or {}).items() if name not in ignored}
    words = {n: said for n, said in (options.missing_words or {}).items() if n not in ignored}
    data = infer(replace(table, names=tuple(named), columns=tuple(named.values())), types, words)
    features = tuple(data.domain.by_name.get(name) or unread(name) for name in table.headers)
    return replace(data, domain=Domain(features))


def _column(values: Any, height: int, place: str) -> Column:
    with placed(place):
        column = as_column(values)
    if len(column) != height:
        raise InputError(f"has {len(column)} values, but the table has {height} rows", place)
    return column


def _weights(values: Any, height: int) -> NDArray[np.float64]:
    weights = numbers_of(_column(values, height, "sample_weight"), "sample_weight", low=0)
    if not weights.any():
        raise InputError("every weight is 0", "sample_weight")
    return weights


def _class_weights(
    given: str | dict[str, float] | None, labels: list[Value], totals: NDArray[Any]
) -> tuple[Fraction, ...]:
    if isinstance(given, str):
        share = Fraction(totals.sum().item()) / int(np.count_nonzero(totals))
        return tuple(share / Fraction(total) if total else Fraction(1) for total in totals.tolist())
    weights = [Fraction(1)] * len(labels)
    for name, weight in (given or {}).items():
        weights[spelled_position(labels, name, "class_weight")] = Fraction(weight)
    if not any(weight and total for weight, total in zip(weights, totals, strict=True)):
        raise InputError("every row has weight 0", "class_weight")
    return tuple(weights)


def _cost_matrix(given: list[list[float]] | None, labels: int) -> NDArray[np.float64]:
    if given is None:
        return 1 - np.eye(labels)
    if len(given) != labels or any(len(row) != labels for row in given):
        raise InputError(f"must be {labels} by {labels}: a row for each label", "cost_matrix")
    return np.array(given, np.float64)
