"""The transformers of a scikit-learn Pipeline, followed from the raw columns to the estimator."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from exactree.formats.importers import parts
from exactree.formats.importers.steps.derived import REFUSED, Derived, gaps_of
from exactree.formats.importers.steps.scalers import SCALERS, Numbers
from exactree.formats.importers.wrappers import (
    is_a,
    require_known_parameters,
    require_own_predictions,
)
from exactree.model.errors import InputError, placed, quote
from exactree.model.table import as_scalar

Type = np.dtype[Any]
FLOAT64, OBJECT, _BOOLEAN = np.dtype(np.float64), np.dtype(object), np.dtype(np.bool_)

_GAP = np.full(1, np.nan)
_JOINING = ("n_jobs", "transformer_weights", "verbose", "verbose_feature_names_out")
_ENCODING = ("categories", "dtype", "handle_unknown", "min_frequency", "max_categories")
# Each is followed here, or shows in what the step has learnt, or has no effect on its output.
_PARAMETERS = {
    "StandardScaler": ("copy", "with_mean", "with_std"),
    "RobustScaler": ("copy", "with_centering", "with_scaling", "quantile_range", "unit_variance"),
    "MaxAbsScaler": ("copy", "clip"),
    "MinMaxScaler": ("copy", "clip", "feature_range"),
    "ColumnTransformer": (
        *_JOINING,
        *("transformers", "remainder", "sparse_threshold", "force_int_remainder_cols"),
    ),
    "FeatureUnion": (*_JOINING, "transformer_list"),
    "SimpleImputer": (
        *("missing_values", "strategy", "fill_value"),
        *("copy", "add_indicator", "keep_empty_features"),
    ),
    "MissingIndicator": ("missing_values", "features", "sparse", "error_on_new"),
    "OneHotEncoder": (*_ENCODING, "drop", "sparse_output", "feature_name_combiner"),
    "OrdinalEncoder": (*_ENCODING, "unknown_value", "encoded_missing_value"),
}
# These attributes have the type of the numbers on which a step was fitted.
_TYPED_ATTRIBUTES = ("data_min_", "max_abs_", "center_", "_fit_dtype")


class Matrix(NamedTuple):
    """Only a dataframe has columns of several types."""

    columns: list[Derived]
    types: list[Type]
    is_sparse: bool = False
    is_frame: bool = False

    @classmethod
    def of(cls, columns: list[Derived], kind: Any, is_sparse: bool) -> "Matrix":
        return cls(columns, [np.dtype(kind)] * len(columns), is_sparse)

    @property
    def kind(self) -> Type:
        """The type of the one array that a step makes of it."""
        return np.result_type(*set(self.types)) if self.types else FLOAT64

    @property
    def kind_of_float(self) -> Type:
        return self.kind if self.kind.kind == "f" else FLOAT64

    def taken(self, positions: Sequence[int]) -> "Matrix":
        columns, types = ([each[at] for at in positions] for each in (self.columns, self.types))
        return self._replace(columns=columns, types=types)  # type: ignore[arg-type]


class Walk:
    """Follows steps, and notes by the raw columns' names what they show of them.

    scikit-learn tells None from NaN. A gap is whichever the steps were fitted on.
    """

    def __init__(self) -> None:
        self.gaps_are_none: set[str | None] = set()
        self.tells_gaps_apart: set[str | None] = set()
        self.held_as: dict[str | None, Type] = {}
        self.fitted_in: dict[str | None, Type] = {}
        self.scaled_in: dict[str | None, Type] = {}
        self.met: list[Derived] = []  # also those that no tree sees, as a step may fail on them

    def chain(self, steps: Iterable[tuple[str, Any]], matrix: Matrix) -> Matrix:
        for name, step in steps:
            with placed(f"step {quote(name)}"):
                matrix = self._step(step, matrix)
            self.met += matrix.columns
        return matrix

    def _step(self, step: Any, matrix: Matrix) -> Matrix:
        from sklearn.utils._set_output import _get_output_config

        if step in (None, "passthrough"):
            return matrix
        if is_a(step, "Pipeline"):
            require_own_predictions(step)
            return self.chain(step.steps, matrix)
        # A subclass from elsewhere may do anything, so the class itself must be scikit-learn's.
        name, is_own = type(step).__name__, type(step).__module__.startswith("sklearn.")
        if is_own and name == "FrozenEstimator":
            return self._step(step.estimator, matrix)
        if is_own and name == "FunctionTransformer" and step.func is None:
            return matrix
        if not is_own or not (name in _PARAMETERS or is_a(step, "SelectorMixin")):
            known = "ColumnTransformer, FeatureUnion, SimpleImputer, linear scalers, selectors"
            raise InputError(f"a {name} is not supported; {known} and the two encoders are")
        if name != "FeatureUnion" and not hasattr(step, "n_features_in_"):
            raise InputError(f"the {name} is not fitted")
        is_frame = _get_output_config("transform", step)["dense"] != "default"
        self._note_type(step, matrix)
        if name in _PARAMETERS:
            require_known_parameters(step, _PARAMETERS[name])
            made = _STEPS.get(name, Walk.scale)(self, step, matrix)
        else:
            made = self._select(step, matrix, is_frame and matrix.is_frame)
        if is_frame:
            return made._replace(is_frame=True)
        return Matrix.of(made.columns, made.kind, made.is_sparse)

    def _note_type(self, step: Any, matrix: Matrix) -> None:
        for held in (vars(step).get(name) for name in _TYPED_ATTRIBUTES):
            kind = getattr(held, "dtype", held)
            if isinstance(kind, np.dtype) and kind.kind == "f" and kind.itemsize < 8:
                self.fitted_in |= {c.source: kind for c in matrix.columns if c.kind != "levels"}

    def _select(self, step: Any, matrix: Matrix, is_unchecked: bool) -> Matrix:
        from sklearn.utils import get_tags

        if not is_unchecked:
            matrix = Matrix.of(matrix.columns, matrix.kind, matrix.is_sparse)
            if not get_tags(step).input_tags.allow_nan:
                self._refuse_gaps(matrix.columns)
        return matrix.taken(step.get_support(indices=True))

    def _refuse_gaps(self, columns: Iterable[Derived]) -> None:
        self.met += [column.refusing(column, gaps_of) for column in columns]

    def scale(self, step: Any, matrix: Matrix) -> Matrix:
        kind = matrix.kind_of_float
        numbers = Numbers([c.rounded(kind) for c in matrix.columns], kind, matrix.is_sparse)
        self.scaled_in = {
            c.source: kind for c in matrix.columns if c.kind == "raw"
        } | self.scaled_in
        return Matrix.of(
            SCALERS[type(step).__name__](step, numbers).columns, kind, matrix.is_sparse
        )

    def by_columns(self, step: Any, matrix: Matrix) -> Matrix:
        chosen = step._transformer_to_input_indices
        inputs = [(n, part, matrix.taken(chosen[n])) for n, part, _ in step.transformers_]
        return self._side_by_side(step, inputs)._replace(is_sparse=step.sparse_output_)

    def unite(self, step: Any, matrix: Matrix) -> Matrix:
        return self._side_by_side(step, [(n, part, matrix) for n, part in step.transformer_list])

    def _side_by_side(self, step: Any, inputs: list[tuple[str, Any, Matrix]]) -> Matrix:
        from sklearn.utils._set_output import _get_output_config

        is_frame = _get_output_config("transform", step)["dense"] != "default"
        columns, types, is_sparse = list[Derived](), list[Type](), False
        for name, part, given in inputs:
            if part == "drop" or not given.columns:
                continue
            made = self.chain([(name, part)], given)
            if (weight := (step.transformer_weights or {}).get(name)) is not None:
                made = _weighted(made, weight)
            if not is_frame and _BOOLEAN in made.types and len(set(made.types)) > 1:
                made = Matrix.of(made.columns, OBJECT, False)  # as pandas makes an array of them
            columns, types, is_sparse = (
                columns + made.columns,
                types + made.types,
                is_sparse or made.is_sparse,
            )
        return Matrix(columns, types, is_sparse)

    def impute(self, step: Any, matrix: Matrix) -> Matrix:
        """A column that had no value in training is dropped, unless the imputer keeps such."""
        kind = (
            matrix.kind if step.strategy in ("most_frequent", "constant") else matrix.kind_of_float
        )
        kind = OBJECT if step._fit_dtype == OBJECT else kind
        if step.strategy in ("most_frequent", "constant"):  # the others first make None a NaN
            self._note_gaps(step, matrix)
        given = Matrix.of([c.rounded(kind) for c in matrix.columns], kind, matrix.is_sparse)
        columns = []
        for column, fill in zip(given.columns, step.statistics_, strict=True):
            gap = self._gap(step, column, kind)
            if kind in (OBJECT, _BOOLEAN):  # it takes booleans only as it was fitted on them
                self.held_as.setdefault(column.source, step._fit_dtype)
            if fill == fill or step.keep_empty_features:
                fill = _held_as(kind, np.array([fill]).astype(step._fill_dtype).tolist()[0])
                columns.append(column if gap is None else column.replaced(gap, fill))
        if step.add_indicator:
            columns += self._indicators(step.indicator_, given)
        return Matrix.of(columns, kind, matrix.is_sparse)

    def indicate(self, step: Any, matrix: Matrix) -> Matrix:
        self._note_gaps(step, matrix)
        given = matrix._replace(columns=[c.rounded(matrix.kind) for c in matrix.columns])
        for at, column in enumerate(given.columns):
            gap = self._gap(step, column, matrix.kind)
            if step.error_on_new and at not in step.features_ and gap != gap:
                self._refuse_gaps([column])
        is_sparse = matrix.is_sparse if step.sparse == "auto" else step.sparse
        return Matrix.of(self._indicators(step, given), _BOOLEAN, is_sparse)

    def _indicators(self, step: Any, matrix: Matrix) -> list[Derived]:
        columns = []
        for column in matrix.taken(step.features_).columns:
            gap = self._gap(step, column, matrix.kind)
            listed = [] if gap is None else [gap]
            columns.append(column.is_missing() if gap != gap else column.is_among(listed))
        return columns

    def encode(self, step: Any, matrix: Matrix) -> Matrix:
        """The encoder itself is asked what it makes of each category."""
        widths = getattr(step, "_n_features_outs", [1] * len(matrix.columns))
        columns, starts = [], np.cumsum([0, *widths])
        for at, (column, known) in enumerate(zip(matrix.columns, step.categories_, strict=True)):
            gaps = [value for value in known.tolist() if value is None or value != value]
            if len(gaps) > 1:
                cause = "its gaps are both None and NaN, which the encoder tells apart"
                raise InputError(cause, f"column {quote(column.source)}")
            # A gap that passed an imputer of NaN was None, though pandas may have made it NaN.
            is_imputed = column.source in self.tells_gaps_apart and column.operations
            if gaps == [None] or (gaps and is_imputed and not gaps_of(column.of(_GAP))[0]):
                self.gaps_are_none.add(column.source)
            if known.dtype == OBJECT:
                self.held_as.setdefault(column.source, OBJECT)
            present = [value for value in known.tolist() if value is not None and value == value]
            values = list(map(as_scalar, present))
            if known.dtype.kind in "Mm" or not all(
                isinstance(v, str | int | float) for v in values
            ):
                cause = "only text, numbers and booleans are supported as categories"
                raise InputError(cause, f"column {quote(column.source)}")
            if known.dtype.kind == "i" and values[0] == np.iinfo(np.int64).min:
                cause = "scikit-learn cast its gaps to an integer, as it does in a pandas category"
                raise InputError(
                    f"{cause}; fit on floats or objects", f"column {quote(column.source)}"
                )
            unseen = parts.open_categories("", values).unseen_as
            outputs = slice(starts[at], starts[at + 1])
            table, other, gap = (
                _encoded(step, at, tried, outputs)
                for tried in (present, [2 if unseen is None else unseen], gaps or [math.nan])
            )
            if gaps and not column.operations:  # the other kind of gap is an unseen category
                self.tells_gaps_apart.add(column.source)
            listing = column.as_categories(values)
            positions = listing.looked_up(
                {value: place + 2 for place, value in enumerate(values)},
                REFUSED if other is None else 0,
                REFUSED if gap is None else 1,
            )
            self.met.append(positions)
            blank = np.zeros((1, widths[at]))
            rows = [blank if part is None else part for part in (other, gap, table)]
            columns += [positions.entry_of(entries) for entries in np.vstack(rows).T]
        return Matrix.of(columns, step.dtype, getattr(step, "sparse_output", False))

    def _note_gaps(self, step: Any, matrix: Matrix) -> None:
        if type(step.missing_values).__name__ != "NAType":
            self.tells_gaps_apart.update(c.source for c in matrix.columns if not c.operations)

    def _gap(self, step: Any, column: Derived, kind: Type) -> Any:
        """What an imputer looks for in a column: NaN for its gaps, a value, or None for nothing."""
        sought = step.missing_values
        if sought is None:
            self.gaps_are_none.add(column.source)
            return math.nan
        if type(sought).__name__ == "NAType":  # pandas' takes in every kind of gap
            return math.nan
        if column.source in self.gaps_are_none and kind == OBJECT:
            return None if sought != sought else as_scalar(sought)
        if sought == sought:
            self._refuse_gaps([column])
        return _held_as(kind, sought)


def _held_as(kind: Type, value: Any) -> Any:
    return (
        float(kind.type(value))
        if kind.kind == "f" and not isinstance(value, str)
        else as_scalar(value)
    )


def _weighted(matrix: Matrix, weight: float) -> Matrix:
    types = [np.result_type(kind, weight) for kind in matrix.types]
    columns = [
        column.rounded(kind).calculated("*", _held_as(kind, weight)).rounded(kind)
        for column, kind in zip(matrix.columns, types, strict=True)
    ]
    return matrix._replace(columns=columns, types=types)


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


_STEPS: dict[str, Callable[[Walk, Any, Matrix], Matrix]] = {
    "ColumnTransformer": Walk.by_columns,
    "FeatureUnion": Walk.unite,
    "SimpleImputer": Walk.impute,
    "MissingIndicator": Walk.indicate,
    "OneHotEncoder": Walk.encode,
    "OrdinalEncoder": Walk.encode,
}
