"""Hold an import against the estimator itself.

The importers read the libraries' inner structures, whose meaning a new version may change.
"""

import warnings
from collections import defaultdict
from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.formats.importers.sklearn import categories_of
from exactree.model.errors import InputError
from exactree.model.feature import Feature
from exactree.model.forest import Forest, Model, trees_of
from exactree.model.nodes import Split
from exactree.polling import polled

_ROWS = 200
_NODES_OF_A_TREE = 500  # whose thresholds the rows are drawn from
_TOLERANCE = 1e-5  # an estimator may add in another order, or compare rounded probabilities


def audited(model: Model, estimator: Any) -> Model:
    """Refuses a model that predicts otherwise than the estimator, on dense or on sparse rows."""
    random, features, codes = np.random.default_rng(1), model.domain.features, _rows(model)
    _require_agreement(model, estimator, codes, _as_taken(model, estimator, codes))
    if _takes_sparse(estimator) and not any(feature.values for feature in features):
        from scipy.sparse import csr_matrix  # scikit-learn needs it too

        # LightGBM reads a tiny number as 0 in a dense row, but not in a sparse one.
        is_stored = (np.abs(codes) > 1e-30) & (random.random(codes.shape) < 0.7)
        stored = np.where(is_stored, codes, 0)
        absent = np.nan if model.domain.absent_is_missing else 0
        _require_agreement(model, estimator, np.where(is_stored, codes, absent), csr_matrix(stored))
    return model


def audited_on_raw_rows(
    model: Model, pipeline: Any, has_names: bool, gaps_are_none: Set[Any], as_pandas: Set[Any]
) -> Model:
    """The sets name the columns whose gap is None, and those that are pandas categories."""
    codes, columns = _rows(model), dict[str, Any]()
    for feature, column in zip(model.domain.features, codes.T, strict=True):
        columns[feature.name] = column
        if feature.values and not feature.is_withheld:
            gap = None if feature.name in gaps_are_none else np.nan
            values = [gap if code != code else feature.values[int(code)] for code in column]
            has_words = isinstance(feature.values[0], str) or gap is None
            columns[feature.name] = np.array(values, object if has_words else None)
    rows: Any = np.column_stack(list(columns.values()))
    if has_names:
        import pandas  # the steps were fitted on a dataframe

        rows = pandas.DataFrame(
            {
                name: _categorical(pandas, column.tolist())
                if name in as_pandas and isinstance(model.domain.by_name[name].values[0], str)
                else pandas.Series(column, dtype=column.dtype)
                for name, column in columns.items()
            }
        )
    _require_agreement(model, pipeline, codes, rows)
    return model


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
    frame_lists = list(
        getattr(getattr(estimator, "booster_", None), "pandas_categorical", None) or ()
    )
    columns: dict[str, Any] = {}
    in_pandas = []
    for at, feature in enumerate(features):
        values = [*known[at], feature.unseen_as] if at in known else feature.values
        column = codes[:, at].tolist()
        columns[feature.name] = [values[int(c)] if values and c == c else c for c in column]
        listed = [value for value in feature.values if value != feature.unseen_as]
        is_lightgbm_s = frame_lists[:1] == [listed] and frame_lists.pop(0)
        if is_lightgbm_s or (listed and feature.unseen_as is None and at not in known):
            in_pandas.append(feature.name)
    if not in_pandas and not hasattr(estimator, "feature_names_in_"):
        has_words = any(isinstance(f.unseen_as, str) for f in features)
        is_strict = any(f.values and not f.missing for f in features)  # CatBoost takes no 1.0 for 1
        return np.array(list(columns.values()), object if has_words or is_strict else float).T
    import pandas  # the estimator was fitted on a dataframe

    return pandas.DataFrame(columns | {n: _categorical(pandas, columns[n]) for n in in_pandas})


def _categorical(pandas: Any, values: list[Any]) -> Any:
    """A gap must not turn integer categories into floats."""
    return pandas.Categorical(values, sorted({value for value in values if value == value}))


def _takes_sparse(estimator: Any) -> bool:
    """All do but scikit-learn's histogram boosters."""
    return not hasattr(estimator, "_predictors")


def _require_agreement(model: Model, estimator: Any, codes: NDArray[np.float64], rows: Any) -> None:
    with warnings.catch_warnings(action="ignore"):  # that the rows have no column names
        theirs = np.asarray(estimator.predict(rows))
    # XGBoost answers with one column for each label if multi:softprob has only two.
    theirs = theirs.argmax(axis=1) if theirs.size == 2 * _ROWS else theirs.ravel()
    columns = dict(zip(model.domain.by_name, codes.T, strict=True))
    ours = model.predict_codes(columns, _ROWS)
    agree = ours == theirs
    if isinstance(model, Forest) and not agree.all():
        totals = model.totals(columns, _ROWS)
        doubt = _TOLERANCE * max(1.0, float(np.abs(totals).max()))
        if model.task == "regression":
            agree = np.abs(ours - theirs) <= doubt
        else:
            agree |= (totals >= totals.max(axis=1, keepdims=True) - doubt).sum(axis=1) > 1
    if not agree.all():
        cause = "its own predictions differ from those of its trees as we read them"
        raise InputError(f"this {type(estimator).__name__} is not supported: {cause}")
