"""A scikit-learn Pipeline, as a model of its raw columns. Numbers are taken to be float64."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from exactree.formats.importers import parts
from exactree.formats.importers.audit import audited_on_raw_rows
from exactree.formats.importers.steps.derived import REFUSED, Derived, gaps_of
from exactree.formats.importers.steps.folding import folded
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature
from exactree.model.forest import Model
from exactree.model.table import as_scalar

# An object in memory is no stranger's file, so it may unfold further than one.
_MOST_REPEATED = 3_000_000


class _Matrix(NamedTuple):
    columns: list[Derived]
    is_sparse: bool = False


def is_pipeline(model: Any) -> bool:
    return any(
        kind.__name__ == "Pipeline" and kind.__module__.startswith("sklearn.")
        for kind in type(model).__mro__
    )


def from_object(pipeline: Any, read_estimator: Callable[[Any], Model]) -> Model:
    steps, estimator = [], pipeline
    while is_pipeline(estimator):
        *before, (_, estimator) = estimator.steps
        steps += [(name, step) for name, step in before if step not in (None, "passthrough")]
    inner = read_estimator(estimator)
    if not steps:
        return inner
    first = next((step for _, step in steps if hasattr(step, "n_features_in_")), None)
    if first is None:
        raise InputError(f"the {type(steps[0][1]).__name__} is not fitted, or not supported")
    given = getattr(first, "feature_names_in_", None)
    names = parts.feature_names(given, first.n_features_in_)
    walk, start = _Walk(), _Matrix([Derived(name) for name in names])
    columns, is_sparse = walk.chain(steps, start)
    if walk.gaps_are_none:  # the imputers before an encoder must know of them
        columns, is_sparse = walk.chain(steps, start)
    if is_sparse and inner.domain.absent_is_missing:
        columns = [column.replaced(0, math.nan) for column in columns]
    elif is_sparse and type(estimator).__module__.startswith("sklearn."):
        columns = [
            column.refusing(column, gaps_of) for column in columns
        ]  # only dense rows have any
    used = {column.source for column in columns}
    raw = [Feature(n, "real", missing=True) if n in used else _unused(n) for n in names]
    model = folded(inner, columns, raw, _MOST_REPEATED)
    pairs = zip(inner.domain.features, columns, strict=True)
    passed_on = {c.source for f, c in pairs if f.values and not c.operations}
    return audited_on_raw_rows(model, pipeline, given is not None, walk.gaps_are_none, passed_on)


def _unused(name: str) -> Feature:
    """It may hold anything."""
    return Feature(name, "categorical", ("(unused)",), missing=True, unseen_as="(unused)")


class _Walk:
    """scikit-learn tells None from NaN. A gap is whichever the steps were fitted on."""

    def __init__(self) -> None:
        self.gaps_are_none: set[str | None] = set()

    def chain(self, steps: list[tuple[str, Any]], matrix: _Matrix) -> _Matrix:
        for name, step in steps:
            with placed(f"step {quote(name)}"):
                matrix = self._step(step, matrix)
        return matrix

    def _step(self, step: Any, matrix: _Matrix) -> _Matrix:
        from sklearn.feature_selection import SelectorMixin

        if step in (None, "passthrough"):
            return matrix
        if is_pipeline(step):
            return self.chain(step.steps, matrix)
        # A subclass from elsewhere may do anything, so the class itself must be scikit-learn's.
        name = type(step).__name__
        if type(step).__module__.startswith("sklearn."):
            if name == "FunctionTransformer" and step.func is None:
                return matrix
            if not hasattr(step, "n_features_in_") and name in (*_SCALERS, *_OTHERS):
                raise InputError(f"the {name} is not fitted")
            if name in _SCALERS:
                return matrix._replace(columns=_SCALERS[name](step, matrix))
            if name in _OTHERS:
                return _OTHERS[name](self, step, matrix)
            if isinstance(step, SelectorMixin):
                kept = step.get_support(indices=True)
                return matrix._replace(columns=[matrix.columns[at] for at in kept])
        known = "ColumnTransformer, SimpleImputer, linear scalers, OneHotEncoder and OrdinalEncoder"
        raise InputError(f"a {name} is not supported; {known} are")

    def side_by_side(self, step: Any, matrix: _Matrix) -> _Matrix:
        columns = []
        for name, part, _ in step.transformers_:
            chosen = [matrix.columns[at] for at in step._transformer_to_input_indices[name]]
            if part != "drop" and chosen:
                made = self.chain([(name, part)], matrix._replace(columns=chosen)).columns
                weight = (step.transformer_weights or {}).get(name)
                columns += made if weight is None else [c.calculated("*", weight) for c in made]
        return _Matrix(columns, step.sparse_output_)

    def impute(self, step: Any, matrix: _Matrix) -> _Matrix:
        """A column that had no value in training is dropped, unless the imputer keeps such."""
        columns = []
        for column, fill in zip(matrix.columns, step.statistics_, strict=True):
            if fill == fill or step.keep_empty_features:
                fill = as_scalar(np.array([fill]).astype(step._fill_dtype).tolist()[0])
                gap = self._gap(step, column)
                columns.append(column if gap is None else column.replaced(gap, fill))
        if step.add_indicator:
            columns += self.indicate(step.indicator_, matrix).columns
        return matrix._replace(columns=columns)

    def indicate(self, step: Any, matrix: _Matrix) -> _Matrix:
        columns = []
        for column in (matrix.columns[at] for at in step.features_):
            gap = self._gap(step, column)
            listed = [] if gap is None else [gap]
            columns.append(column.is_missing() if gap != gap else column.is_among(listed))
        return _Matrix(columns, matrix.is_sparse if step.sparse == "auto" else step.sparse)

    def encode(self, step: Any, matrix: _Matrix) -> _Matrix:
        """The encoder itself is asked what it makes of each category."""
        widths = getattr(step, "_n_features_outs", [1] * len(matrix.columns))
        columns, starts = [], np.cumsum([0, *widths])
        for at, (column, known) in enumerate(zip(matrix.columns, step.categories_, strict=True)):
            gaps = [value for value in known.tolist() if value is None or value != value]
            if len(gaps) > 1:
                cause = "its gaps are both None and NaN, which the encoder tells apart"
                raise InputError(cause, f"column {quote(column.source)}")
            if gaps == [None]:
                self.gaps_are_none.add(column.source)
            present = [value for value in known.tolist() if value is not None and value == value]
            values = list(map(as_scalar, present))
            if known.dtype.kind in "Mm" or not all(
                isinstance(v, str | int | float) for v in values
            ):
                cause = "only text, numbers and booleans are supported as categories"
                raise InputError(cause, f"column {quote(column.source)}")
            unseen = parts.open_categories("", values).unseen_as
            outputs = slice(starts[at], starts[at + 1])
            table, other, gap = (
                _encoded(step, at, tried, outputs)
                for tried in (present, [2 if unseen is None else unseen], gaps or [math.nan])
            )
            listing = column.as_categories(values)
            positions = listing.looked_up(
                {value: place + 2 for place, value in enumerate(values)},
                REFUSED if other is None else 0,
                REFUSED if gap is None else 1,
            )
            blank = np.zeros((1, widths[at]))
            rows = [blank if part is None else part for part in (other, gap, table)]
            columns += [positions.entry_of(entries) for entries in np.vstack(rows).T]
        return _Matrix(columns, getattr(step, "sparse_output", False))

    def _gap(self, step: Any, column: Derived) -> Any:
        """What an imputer looks for in a column: NaN for its gaps, a value, or None for nothing."""
        sought = step.missing_values
        if sought is None:
            self.gaps_are_none.add(column.source)
            return math.nan
        if type(sought).__name__ == "NAType":  # pandas' takes in every kind of gap
            return math.nan
        return (
            None if sought != sought and column.source in self.gaps_are_none else as_scalar(sought)
        )


def _encoded(encoder: Any, at: int, values: list[Any], outputs: slice) -> Any:
    """[value, output], or None if the encoder refuses them."""
    rows = np.array([[known[0] for known in encoder.categories_]] * len(values), object)
    if not values:
        return None
    rows[:, at] = values
    if all(known.dtype.kind in "biuf" for known in encoder.categories_):
        rows = rows.astype(np.float64)
    try:
        with warnings.catch_warnings(action="ignore"):  # of unseen values and of absent names
            made = encoder.transform(rows)
    except (ValueError, TypeError):
        return None
    made = made[:, outputs].toarray() if hasattr(made, "toarray") else np.asarray(made)[:, outputs]
    return made.astype(np.float64)


def _each(columns: list[Derived], sign: str, numbers: Any) -> list[Derived]:
    if numbers is None:
        return columns
    # A column that had no value in training has NaN here, and so is always missing.
    return [
        column.calculated(sign, n) if n == n else Derived.constant(math.nan)
        for column, n in zip(columns, numbers.tolist(), strict=True)
    ]


def _scaled(matrix: _Matrix, centres: Any, scales: Any) -> list[Derived]:
    if matrix.is_sparse:
        return _each(matrix.columns, "*", None if scales is None else 1 / scales)
    return _each(_each(matrix.columns, "-", centres), "/", scales)


def _clipped(step: Any, columns: list[Derived], low: float, high: float) -> list[Derived]:
    if not getattr(step, "clip", False):
        return columns
    return [column.calculated("max", low).calculated("min", high) for column in columns]


_SCALERS: dict[str, Callable[[Any, _Matrix], list[Derived]]] = {
    "StandardScaler": lambda s, m: _scaled(m, s.mean_ if s.with_mean else None, s.scale_),
    "RobustScaler": lambda s, m: _scaled(m, s.center_, s.scale_),
    "MaxAbsScaler": lambda s, m: _clipped(s, _scaled(m, None, s.scale_), -1, 1),
    "MinMaxScaler": lambda s, m: _clipped(
        s, _each(_each(m.columns, "*", s.scale_), "+", s.min_), *s.feature_range
    ),
}
_OTHERS: dict[str, Callable[[_Walk, Any, _Matrix], _Matrix]] = {
    "ColumnTransformer": _Walk.side_by_side,
    "SimpleImputer": _Walk.impute,
    "MissingIndicator": _Walk.indicate,
    "OneHotEncoder": _Walk.encode,
    "OrdinalEncoder": _Walk.encode,
}
