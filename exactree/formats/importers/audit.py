"""Hold an import against the estimator itself.

The importers read the libraries' inner structures, whose meaning a new version may change.
"""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.formats.importers import xgboost
from exactree.formats.importers.sklearn import categories_of
from exactree.formats.importers.wrappers import Layers
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature
from exactree.model.forest import Forest, Model, trees_of
from exactree.model.nodes import Split
from exactree.polling import polled

_ROWS = 200
_NODES_OF_A_TREE = 500  # whose thresholds the rows are drawn from
_TOLERANCE = 1e-5  # an estimator may add in another order, or compare rounded probabilities


class RawForm(NamedTuple):
    """How a Pipeline takes its rows. The sets and the mappings go by the raw columns' names.

    `held_as` has the types in which steps held categories. `as_pandas` has the columns that must
    be pandas categories, with the type of their values.
    """

    types: Mapping[str, np.dtype[Any]]
    has_names: bool
    is_frame: bool
    is_sparse: bool
    gaps_are_none: Set[Any]
    held_as: Mapping[Any, np.dtype[Any]]
    as_pandas: Mapping[Any, Any]


def audited(model: Model, whole: Any, layers: Layers) -> Model:
    """Refuses a model that predicts otherwise than the estimator, on dense or on sparse rows."""
    random, features, codes = np.random.default_rng(1), model.domain.features, _rows(model)
    _require_agreement(model, whole, layers, codes, _as_taken(model, layers.estimator, codes))
    if _takes_sparse(layers.estimator) and not any(feature.values for feature in features):
        from scipy.sparse import csr_matrix  # scikit-learn needs it too

        # LightGBM reads a tiny number as 0 in a dense row, but not in a sparse one.
        is_stored = (np.abs(codes) > 1e-30) & (random.random(codes.shape) < 0.7)
        stored = np.where(is_stored, codes, 0)
        absent = np.nan if model.domain.absent_is_missing else 0
        read = np.where(is_stored, codes, absent)
        _require_agreement(model, whole, layers, read, csr_matrix(stored))
    return model


def audited_on_raw_rows(model: Model, whole: Any, layers: Layers, form: RawForm) -> Model:
    codes, columns = _rows(model), dict[str, Any]()
    if form.is_sparse:  # a tiny number would be scaled to a 0 that is stored
        codes[np.abs(codes) < 1e-30] = 0
    for feature, column in zip(model.domain.features, codes.T, strict=True):
        columns[feature.name] = _raw_column(feature, column, form)
    if form.is_frame:
        import pandas  # the steps were fitted on a dataframe, or are given one

        rows = pandas.DataFrame(
            {
                name if form.has_names else at: _categorical(
                    pandas, column.tolist(), form.as_pandas[name]
                )
                if name in form.as_pandas
                else pandas.Series(column, dtype=column.dtype)
                for at, (name, column) in enumerate(columns.items())
            }
        )
    else:
        rows = np.column_stack(list(columns.values()))
    if form.is_sparse:
        from scipy.sparse import csr_matrix

        rows = csr_matrix(rows)
    _require_agreement(model, whole, layers, codes, rows)
    return model


def _raw_column(feature: Feature, codes: NDArray[np.float64], form: RawForm) -> NDArray[Any]:
    """Give the values in the column's own type. A code that it cannot hold is changed in place."""
    kind, gap = form.types[feature.name], None if feature.name in form.gaps_are_none else np.nan
    if feature.values and not feature.is_withheld:
        has_words = isinstance(feature.values[0], str) or gap is None
        kind = np.dtype(object) if has_words else form.held_as.get(feature.name, kind)
        held = np.array([*feature.values, gap], object)
        at = np.where(np.isnan(codes), len(feature.values), codes).astype(np.intp)
        if kind.kind != "O":
            with np.errstate(invalid="ignore"):
                numbers = held.astype(np.float64)
                held = numbers.astype(kind)
            is_held = (held == numbers) | (held != held)
            at = np.where(is_held[at], at, is_held.argmax())
            codes[:] = np.where(at == len(feature.values), np.nan, at)
        return held[at]
    if feature.is_withheld:
        return np.zeros(len(codes)).astype(form.held_as.get(feature.name, kind))
    if kind.kind in "biu":
        low, high = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
        steps = np.random.default_rng(0).integers(0, 2, len(codes))
        codes[:] = (np.floor(np.nan_to_num(codes)) + steps).clip(
            max(low, -(2**53)), min(high, 2**53)
        )
    elif kind.kind == "f":
        codes[:] = codes.clip(-np.finfo(kind).max, np.finfo(kind).max).astype(kind)
    return np.where(np.isnan(codes), gap, codes).astype(kind)  # type: ignore[arg-type]


def frame_types(model: Model, estimator: Any) -> dict[str, Any]:
    """Give the features that the estimator takes only as pandas categories, each with the type of
    its values if the estimator insists on one."""
    known, booster = categories_of(estimator), getattr(estimator, "booster_", None)
    frame_lists = list(getattr(booster, "pandas_categorical", None) or ())
    types: dict[str, Any] = {}
    for at, feature in enumerate(model.domain.features):
        listed = [value for value in feature.values if value != feature.unseen_as]
        is_lightgbm_s = frame_lists[:1] == [listed] and frame_lists.pop(0)
        if is_lightgbm_s or (listed and feature.unseen_as is None and at not in known):
            types[feature.name] = None
    if types and hasattr(estimator, "get_booster"):
        saved = zip(model.domain.by_name, xgboost.types_of_categories(estimator), strict=False)
        types |= {name: kind for name, kind in saved if name in types}
    return types


def _rows(model: Model) -> NDArray[np.float64]:
    random, cuts = np.random.default_rng(0), _thresholds(model)
    pools = (_codes(feature, cuts[feature.name]) for feature in model.domain.features)
    return np.column_stack([random.choice(pool, _ROWS) for pool in pools])


def _thresholds(model: Model) -> dict[str, list[float]]:
    thresholds: dict[str, list[float]] = defaultdict(list)
    for tree in trees_of(model):
        for node in polled(tree.nodes[:_NODES_OF_A_TREE]):
            if type(node) is Split and node.test.le is not None and abs(node.test.le) < 1e30:
                thresholds[node.feature].append(node.test.le)
    return thresholds


def _codes(feature: Feature, cuts: list[float]) -> NDArray[np.float64]:
    """Each category, or the numbers on both sides of each threshold; and a gap."""
    present = (
        np.arange(len(feature.values))
        if feature.values
        else np.r_[0, cuts, np.nextafter(cuts, np.inf)]
    )
    return np.r_[present, [np.nan] * feature.missing]


def _as_taken(model: Model, estimator: Any, codes: NDArray[np.float64]) -> Any:
    """The rows in the form that the library wants: each has its own for categories."""
    features = model.domain.features
    if not any(feature.values for feature in features):
        return codes
    known = categories_of(estimator)
    columns: dict[str, Any] = {}
    in_pandas = frame_types(model, estimator)
    for at, feature in enumerate(features):
        values = [*known[at], feature.unseen_as] if at in known else feature.values
        column = codes[:, at].tolist()
        columns[feature.name] = [values[int(c)] if values and c == c else c for c in column]
    if not in_pandas and not hasattr(estimator, "feature_names_in_"):
        has_words = any(isinstance(f.unseen_as, str) for f in features)
        is_strict = any(f.values and not f.missing for f in features)  # CatBoost takes no 1.0 for 1
        return np.array(list(columns.values()), object if has_words or is_strict else float).T
    import pandas  # the estimator was fitted on a dataframe

    return pandas.DataFrame(
        columns | {n: _categorical(pandas, columns[n], kind) for n, kind in in_pandas.items()}
    )


def _categorical(pandas: Any, values: list[Any], kind: Any) -> Any:
    """A gap must not turn integer categories into floats."""
    present = sorted({value for value in values if value is not None and value == value})
    if all(isinstance(value, float) and value.is_integer() for value in present):
        present = list(map(int, present))
    return pandas.Categorical(values, pandas.Index(present, dtype=kind))


def _takes_sparse(estimator: Any) -> bool:
    """All do but scikit-learn's histogram boosters."""
    return not hasattr(estimator, "_predictors")


def _require_agreement(
    model: Model, whole: Any, layers: Layers, codes: NDArray[np.float64], rows: Any
) -> None:
    with warnings.catch_warnings(action="ignore"):  # that the rows have no column names
        taken = _taken_by(whole, rows)
        rows, codes, height = _part(rows, taken), codes[taken], len(taken)
        theirs = np.asarray(whole.predict(rows.copy()))
        # A wrapper's probabilities are worked out here, and not read from the trees.
        link = getattr(model, "link", None)
        is_derived = layers.deciders and (link is None or link.kind != "unknown")
        probabilities = whole.predict_proba(rows) if is_derived else None
    # XGBoost answers with one column for each label if multi:softprob has only two.
    theirs = theirs.argmax(axis=1) if theirs.size == 2 * height else theirs.ravel()
    columns = dict(zip(model.domain.by_name, codes.T, strict=True))
    ours = model.predict_codes(columns, height)
    agree = ours == theirs
    if isinstance(model, Forest) and not agree.all():
        totals = model.totals(columns, height)
        doubt = _TOLERANCE * max(1.0, float(np.abs(totals).max()))
        if model.task == "regression":
            agree = np.abs(ours - theirs) <= doubt
        else:
            agree |= (totals >= totals.max(axis=1, keepdims=True) - doubt).sum(axis=1) > 1
    if probabilities is not None:
        agree &= (
            np.abs(model.proba_codes(columns, height) - probabilities).max(axis=1) <= _TOLERANCE
        )
    if not agree.all():
        cause = "its own predictions differ from those of its trees as we read them"
        raise InputError(f"this {type(whole).__name__} is not supported: {cause}")


def _taken_by(estimator: Any, rows: Any) -> list[int]:
    """Give the positions of the rows that it answers. A step may fail on single numbers, as a
    MissingIndicator of zeros does, which no domain leaves out."""
    if (failure := _failure(estimator, rows)) is None:
        return list(range(_ROWS))
    taken = [at for at in range(_ROWS) if _failure(estimator, _part(rows, [at])) is None]
    if not taken or _failure(estimator, _part(rows, taken)) is not None:
        cause = f"it fails on the rows with which its import is checked: {quote(str(failure))}"
        raise InputError(f"this {type(estimator).__name__} is not supported: {cause}")
    return taken


def _failure(estimator: Any, rows: Any) -> Exception | None:
    try:
        estimator.predict(rows.copy())  # a step may work in place
    except Exception as error:  # each library has its own
        return error
    return None


def _part(rows: Any, positions: list[int]) -> Any:
    return rows.iloc[positions].copy() if hasattr(rows, "iloc") else rows[positions]
