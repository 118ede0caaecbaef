"""The rows to learn from, checked: features, target, weights and what each error costs."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows
from exactree.model.columns.codes import encode, encode_labels, gaps_in, label_position
from exactree.model.columns.inference import CompactCodes, infer
from exactree.model.dataset import Dataset
from exactree.model.domain import Domain
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import MOST_LABELS, Feature, Value
from exactree.model.fitted import unread
from exactree.model.table import Column, Table, as_column, as_table
from exactree.polling import polled
from exactree.problem.fit.table_options import TableOptions

_LARGEST_NUMBER = 1e100  # so that weighted sums of squares stay finite


@dataclass(frozen=True, eq=False)
class Training:
    """`table` and `y` are as the user gave them, less the `skipped` rows that had no target.

    `target` holds each row's position in `labels`, or for regression its number. With
    `row_costs[row, label]` it is the cheapest label. `cost_matrix[true, predicted]` leaves the
    class weights out. `data` has a feature for every column, and codes for all but the ignored.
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
        column, given = _column(y, table.height, "target"), table
        if options.skip_unlabelled and (gaps := gaps_in(column)).any():
            if gaps.all():
                raise InputError("no row has one", "target")
            table, column = _rows_of(table, ~gaps), as_column(column[~gaps].tolist())
            weights = None if weights is None else _weights(weights[~gaps], table.height)
        try:
            data = _typed(table, options)
        except InputError:
            _typed(given, options)  # which numbers the rows as the user does
            raise
        skipped = given.height - table.height
        if options.task == "regression":
            numbers, matrix = _numbers(column, "target"), np.empty((0, 0))
            return cls(table, column, data, numbers, None, weights, (), matrix, skipped=skipped)
        labels, target = encode_labels(column)
        if len(labels) > MOST_LABELS:
            cause = f"has {len(labels)} labels, and the limit is {MOST_LABELS}"
            raise InputError(f"{cause}; to predict a number, set task to regression", "target")
        totals = np.bincount(target, weights, len(labels))
        class_weight = _class_weights(options.class_weight, labels, totals)
        matrix = _cost_matrix(options.cost_matrix, len(labels))
        rest = class_weight, matrix, label_position(labels, options.positive), None, skipped
        return cls(table, column, data, target, tuple(labels), weights, *rest)

    @classmethod
    def _with_row_costs(cls, table: Table, weights: Any, options: TableOptions) -> "Training":
        names: Any = options.cost_columns
        labels, _ = encode_labels(as_column(list(names)), "cost_columns")
        with placed("cost_columns"):
            columns = [_numbers(table.split_off(names[at])[1], names[at]) for at in labels]
            for name in set(names.values()):
                table, _ = table.split_off(name)
        costs = np.column_stack(columns)
        cheapest, alike = costs.argmin(axis=1), (Fraction(1),) * len(labels)
        rest = alike, 1 - np.eye(len(labels)), label_position(labels, options.positive), costs
        y = as_column(labels)[cheapest]
        return cls(table, y, _typed(table, options), cheapest, tuple(labels), weights, *rest)

    @cached_property
    def raw(self) -> RawRows:
        """What the checks see."""
        weights = dict(zip(self.labels or (), map(float, self.class_weight), strict=True))
        rest = self.cost_matrix, self.positive, self.row_costs
        return RawRows(self.table, self.y, self.sample_weight, weights, *rest)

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

    def sums(
        self, groups: NDArray[Any], size: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each group of rows: the weighted sums of the target's coordinates, and the weight.

        A label has a coordinate of its own. These steer the choice of tests, and prove nothing.
        """
        weights = self.weights / self.weights.max()
        if self.labels is not None and self.row_costs is None:
            cells, width = groups.astype(np.intp) * len(self.labels) + self.target, len(self.labels)
            masses = np.bincount(cells, weights, size * width).reshape(size, width)
            return masses.astype(np.float64), masses.sum(axis=1)
        targets = self.target[:, None] - self.target.mean()
        if self.row_costs is not None:
            targets = self.row_costs - self.row_costs.mean(axis=1, keepdims=True)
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


def _typed(table: Table, options: TableOptions) -> Dataset:
    """An ignored column is never read. It keeps its place, since some tables go by position."""
    if not (ignored := set(options.ignore or ())):
        return infer(table, options.types)
    for name in sorted(ignored):
        _require_column(table, name, "ignore")
    named = {n: c for n, c in zip(table.headers, table.columns, strict=True) if n not in ignored}
    types = {name: kind for name, kind in (options.types or {}).items() if name not in ignored}
    data = infer(replace(table, names=tuple(named), columns=tuple(named.values())), types)
    features = tuple(data.domain.by_name.get(name) or unread(name) for name in table.headers)
    return replace(data, domain=Domain(features))


def _column(values: Any, height: int, place: str) -> Column:
    with placed(place):
        column = as_column(values)
    if len(column) != height:
        raise InputError(f"has {len(column)} values, but the table has {height} rows", place)
    return column


def _numbers(column: Column, place: str, low: float = -_LARGEST_NUMBER) -> NDArray[np.float64]:
    return encode(Feature(place, "real", min=low, max=_LARGEST_NUMBER), column)


def _weights(values: Any, height: int) -> NDArray[np.float64]:
    weights = _numbers(_column(values, height, "sample_weight"), "sample_weight", low=0)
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
        weights[_position(name, labels)] = Fraction(weight)
    if not any(weight and total for weight, total in zip(weights, totals, strict=True)):
        raise InputError("every row has weight 0", "class_weight")
    return tuple(weights)


def _position(name: str, labels: list[Value]) -> int:
    for at, label in enumerate(labels):
        if isinstance(label, str):
            spellings = {label}
        else:
            spellings = {str(label), str(label).lower(), str(float(label))}
            spellings |= {str(int(label))} if label == int(label) else set()
        if name in spellings:
            return at
    raise InputError(f"no row has the label {quote(name)}", "class_weight")


def _cost_matrix(given: list[list[float]] | None, labels: int) -> NDArray[np.float64]:
    if given is None:
        return 1 - np.eye(labels)
    if len(given) != labels or any(len(row) != labels for row in given):
        raise InputError(f"must be {labels} by {labels}: a row for each label", "cost_matrix")
    return np.array(given, np.float64)
