"""The rows to learn from, checked: features, target, weights and what each error costs."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.codes import encode, encode_labels
from exactree.model.columns.inference import CompactCodes, infer
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import MOST_LABELS, Feature, Value
from exactree.model.table import Column, Table, as_column, as_table
from exactree.problem.fit.table_options import TableOptions

_LARGEST_NUMBER = 1e100  # so that weighted sums of squares stay finite


@dataclass(frozen=True, eq=False)
class Training:
    """`table` and `y` are as the user gave them.

    `target` holds each row's position in `labels`, or for regression its number.
    `cost_matrix[true, predicted]` leaves the class weights out.
    """

    table: Table
    y: Column
    data: Dataset
    target: NDArray[Any]
    labels: tuple[Value, ...] | None
    sample_weight: NDArray[np.float64] | None
    class_weight: tuple[Fraction, ...]
    cost_matrix: NDArray[np.float64]

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any, options: TableOptions) -> "Training":
        table = as_table(X)
        if options.weight_column is not None:
            if sample_weight is not None:
                raise InputError("give weight_column or sample_weight, not both")
            table, sample_weight = table.split_off(options.weight_column)
        if table.height == 0:
            raise InputError("the table has no rows")
        column = _column(y, table.height, "target")
        weights = None if sample_weight is None else _weights(sample_weight, table.height)
        data = infer(table, options.types)
        if options.task == "regression":
            numbers = _numbers(column, "target")
            return cls(table, column, data, numbers, None, weights, (), np.empty((0, 0)))
        labels, target = encode_labels(column)
        if len(labels) > MOST_LABELS:
            cause = f"has {len(labels)} labels, and the limit is {MOST_LABELS}"
            raise InputError(f"{cause}; to predict a number, set task to regression", "target")
        totals = np.bincount(target, weights, len(labels))
        class_weight = _class_weights(options.class_weight, labels, totals)
        matrix = _cost_matrix(options.cost_matrix, len(labels))
        return cls(table, column, data, target, tuple(labels), weights, class_weight, matrix)

    @property
    def weights(self) -> NDArray[np.float64]:
        """Each row's sample weight times its class weight."""
        weights = np.ones(self.data.height) if self.sample_weight is None else self.sample_weight
        if self.labels is None:
            return weights
        return weights * np.array(self.class_weight, np.float64)[self.target]

    def codes(self, name: str) -> Column:
        """A feature's codes, which may be of an integer type."""
        columns = self.data.columns
        return columns.compact(name) if isinstance(columns, CompactCodes) else columns[name]

    def take(self, rows: NDArray[np.intp]) -> "Training":
        """Some of the rows, with the same domain, labels and class weights."""
        raw = tuple(column[rows] for column in self.table.columns)
        codes = {name: column[rows] for name, column in self.data.columns.items()}
        return replace(
            self,
            table=Table(self.table.names, raw, len(rows)),
            y=self.y[rows],
            data=Dataset(self.data.domain, codes, len(rows)),
            target=self.target[rows],
            sample_weight=None if self.sample_weight is None else self.sample_weight[rows],
        )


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
