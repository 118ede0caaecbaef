"""A fitted estimator, with the steps before it and the wrappers around it, on its raw columns."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from exactree.formats.importers import lightgbm, parts
from exactree.formats.importers.audit import RawForm, audited, audited_on_raw_rows, frame_types
from exactree.formats.importers.steps.derived import Derived, gaps_of
from exactree.formats.importers.steps.folding import folded
from exactree.formats.importers.steps.transformers import FLOAT64, OBJECT, Matrix, Type, Walk
from exactree.formats.importers.wrappers import Layers, is_a, layers_of
from exactree.model.columns.arrays import typed_columns
from exactree.model.errors import InputError
from exactree.model.feature import Feature
from exactree.model.forest import Model, on_domain

# An object in memory is no stranger's file, so it may unfold further than one.
_MOST_REPEATED = 3_000_000


def from_object(whole: Any, read_estimator: Callable[[Any], Model], data: Any = None) -> Model:
    """`data` shows the types of the raw columns. Without it they are those that the steps recall
    from their fit, or else float64."""
    layers = layers_of(whole)
    inner = _decided(layers, read_estimator)
    if not layers.steps:
        return audited(inner, whole, layers)
    if (first := _first_fitted(layers.steps)) is None:
        raise InputError(f"the {type(layers.steps[0][1]).__name__} is not fitted, or not supported")
    given = getattr(first, "feature_names_in_", None)
    names = parts.feature_names(given, first.n_features_in_)
    shown = {
        name: column.dtype if column.dtype.kind in "biuf" else OBJECT
        for name, column in typed_columns(names, data).items()
    }
    walk, is_frame = Walk(), given is not None or hasattr(data, "iloc")

    def followed(types: dict[str, Type]) -> Matrix:
        walk.met, walk.scaled_in = [], {}
        columns, kinds = [Derived(name) for name in names], list(types.values())
        return walk.chain(layers.steps, Matrix(columns, kinds, hasattr(data, "toarray"), is_frame))

    types = {name: shown.get(name, FLOAT64) for name in names}
    matrix = followed(types)
    # What a step shows of the raw columns also bears on the steps before it.
    if walk.gaps_are_none or walk.fitted_in:
        usual = FLOAT64 if is_frame else next(iter(walk.fitted_in.values()), FLOAT64)
        types = {name: shown.get(name, walk.fitted_in.get(name, usual)) for name in names}
        types |= {name: OBJECT for name in names if name in walk.gaps_are_none}
        matrix = followed(types)
    model = _folded(inner, _as_read(matrix, inner, layers.estimator), names, walk)
    in_pandas = frame_types(inner, layers.estimator) if matrix.is_frame else {}
    pairs = zip(inner.domain.features, matrix.columns, strict=True)
    form = RawForm(
        types=types,
        has_names=given is not None,
        is_frame=is_frame,
        is_sparse=hasattr(data, "toarray"),
        gaps_are_none=walk.gaps_are_none,
        held_as=walk.held_as,
        as_pandas={
            c.source: in_pandas[f.name]
            for f, c in pairs
            if f.name in in_pandas and not c.operations
        },
    )
    return audited_on_raw_rows(model, whole, layers, form)


def on_float32(model: Model) -> Model:
    """Give the model of a library that first rounds each number to float32."""
    features = model.domain.features
    columns = [Derived(f.name) if f.values else Derived(f.name).as_float32() for f in features]
    return replace(folded(model, columns, features, _MOST_REPEATED), meta=model.meta)


def _decided(layers: Layers, read: Callable[[Any], Model]) -> Model:
    is_a_mean = is_a(layers.estimator, "CalibratedClassifierCV")
    if not (is_a_mean or layers.deciders):
        return read(layers.estimator)
    from exactree.formats.importers.deciders import decided, mean_of_calibrated

    model = mean_of_calibrated(layers.estimator, read) if is_a_mean else read(layers.estimator)
    return decided(model, layers.estimator, layers.deciders) if layers.deciders else model


def _first_fitted(steps: Iterable[tuple[str, Any]]) -> Any:
    """Give the first step that knows the raw columns."""
    for _, step in steps:
        inner = getattr(step, "steps", None) or getattr(step, "transformer_list", None)
        if (found := _first_fitted(inner) if inner else step) is not None and hasattr(
            found, "n_features_in_"
        ):
            return found
    return None


def _as_read(matrix: Matrix, inner: Model, estimator: Any) -> list[Derived]:
    """Give the columns as the estimator reads them from this kind of matrix."""
    columns = matrix.columns
    if inner.domain.rounds_integers and not matrix.is_frame and matrix.kind.kind in "iu":
        pairs = zip(inner.domain.features, columns, strict=False)
        columns = [column if feature.values else column.as_float32() for feature, column in pairs]
    if matrix.is_sparse and inner.domain.absent_is_missing:
        return [column.replaced(0, math.nan) for column in columns]
    if matrix.is_sparse and hasattr(estimator, "booster_"):
        return lightgbm.as_read_when_sparse(columns, inner, estimator)
    if matrix.is_sparse and type(estimator).__module__.startswith("sklearn."):
        return [column.refusing(column, gaps_of) for column in columns]  # only dense rows have any
    return columns


def _folded(inner: Model, columns: list[Derived], names: list[str], walk: Walk) -> Model:
    """A column that a step can fail on narrows the domain, even if a later step drops it."""
    dropped = {(c.source, c.refusals): c for c in walk.met if c.refusals}
    for column in columns:
        dropped.pop((column.source, column.refusals), None)
    used = {column.source for column in (*columns, *dropped.values())}
    raw = [Feature(n, "real", missing=True) if n in used else _unused(n) for n in names]
    model = folded(inner, columns, raw, _MOST_REPEATED, list(dropped.values()))
    tested = [f for f in model.domain.features if f.name in model.tested]
    gaps = tuple(
        (f.name, "None" if f.name in walk.gaps_are_none else "NaN")
        for f in tested
        if f.missing and f.name in walk.tells_gaps_apart
    )
    scaled_in = tuple(
        (f.name, np.dtype(walk.scaled_in[f.name]).name) for f in tested if f.name in walk.scaled_in
    )
    return on_domain(model, replace(model.domain, gaps=gaps, scaled_in=scaled_in))


def _unused(name: str) -> Feature:
    """It may hold anything."""
    return Feature(name, "categorical", ("(unused)",), missing=True, unseen_as="(unused)")
