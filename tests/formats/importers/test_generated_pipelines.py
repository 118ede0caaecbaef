"""Generated Pipelines on generated tables, with the Pipeline itself as the oracle."""

import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, note, reject
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, preprocessing, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline

import exactree
from exactree.formats.models import as_model
from tests.effort import settings_for
from tests.random_models import randoms

HEIGHT = 80


def draw_numbers(random, rng, kind):
    """Few distinct values, since a booster's thresholds are values of its training rows."""
    if kind.startswith("int"):
        start = random.choice([0, 20240101]) if kind == "int64" else 0
        return (start + rng.integers(-3, 9, HEIGHT)).astype(kind)
    size = 10.0 ** random.randint(-9, 9)
    values = (rng.normal(random.choice([0, 5]), 1, HEIGHT).round(1) * size).astype(kind)
    return np.where(rng.random(HEIGHT) < random.choice([0, 0.15]), np.nan, values).astype(kind)


def draw_categories(random, rng):
    values = random.choice([["a", "b b", "é", "rare"], [3, 12, 60, -1], [True, False] * 2])
    column = pd.Series(rng.choice(values, HEIGHT, p=[0.4, 0.3, 0.25, 0.05]))
    if random.random() < 0.4:
        gap = random.choice([None, np.nan])
        column = column.astype(object).where(rng.random(HEIGHT) > 0.15, gap)
    return column.astype("category") if random.random() < 0.2 else column


def draw_scaler(random):
    flag = random.random() < 0.5
    return random.choice(
        [
            preprocessing.StandardScaler(with_mean=flag),
            preprocessing.StandardScaler(with_std=flag),
            preprocessing.RobustScaler(with_centering=flag),
            preprocessing.MinMaxScaler((-0.3, 0.7), clip=flag),
            preprocessing.MaxAbsScaler(),
        ]
    )


def draw_steps_for_numbers(random):
    imputer = SimpleImputer(
        missing_values=random.choice([np.nan] * 5 + [0]),
        strategy=random.choice(["mean", "median", "most_frequent", "constant"]),
        add_indicator=random.random() < 0.3,
    )
    indicator = MissingIndicator(features=random.choice(["all", "missing-only"]))
    union = FeatureUnion(
        [
            ("no", "drop"),
            ("one", draw_scaler(random)),
            ("two", random.choice([indicator, "passthrough"])),
        ],
        transformer_weights=random.choice([None, {"one": -0.1}]),
    )
    steps = [imputer, draw_scaler(random), draw_scaler(random), union, VarianceThreshold()]
    return make_pipeline("passthrough", *random.sample(steps, random.randint(0, 3)))


def draw_steps_for_categories(random):
    kind, least = random.choice([np.float64, np.float32]), random.choice([None, None, 8])
    encoder = random.choice(
        [
            preprocessing.OneHotEncoder(
                handle_unknown=random.choice(["error", "ignore", "infrequent_if_exist"]),
                drop=random.choice([None, "first", "if_binary"]),
                sparse_output=random.random() < 0.3,
            ),
            preprocessing.OrdinalEncoder(encoded_missing_value=random.choice([np.nan, -2])),
            preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        ]
    ).set_params(dtype=kind, min_frequency=least)
    imputer = SimpleImputer(
        missing_values=random.choice([np.nan, np.nan, None]), strategy="most_frequent"
    )
    return make_pipeline(*random.choice([[], [imputer]]), encoder)


def draw_estimator(random):
    few = {"n_estimators": 3, "random_state": 0}
    estimator = random.choice(
        [
            tree.DecisionTreeClassifier(max_depth=5, random_state=0),
            ensemble.RandomForestClassifier(max_depth=4, **few),
            ensemble.BaggingClassifier(max_features=0.8, **few),
            ensemble.AdaBoostClassifier(**few),
            ensemble.HistGradientBoostingClassifier(
                max_iter=2, min_samples_leaf=3, learning_rate=1
            ),
            *[xgboost.XGBClassifier(max_depth=4, n_jobs=1, **few)] * 2,
            lightgbm.LGBMClassifier(
                min_child_samples=3, learning_rate=1, n_jobs=1, verbose=-1, **few
            ),
        ]
    )
    threshold = FixedThresholdClassifier(estimator, threshold=random.choice([1 / 3, 0.6]))
    calibrated = CalibratedClassifierCV(estimator, cv=2, ensemble=False)
    return random.choice([estimator] * 4 + [threshold, calibrated])


def draw_case(random):
    rng = np.random.default_rng(random.getrandbits(32))
    kinds = random.choice(
        [["float64"], ["float64"], ["float32"], ["int64"], ["float32", "float64", "int8"]]
    )
    X = pd.DataFrame({name: draw_numbers(random, rng, random.choice(kinds)) for name in "xyz"})
    if random.random() < 0.3:
        return X.to_numpy(), make_pipeline(draw_steps_for_numbers(random), draw_estimator(random))
    X = X.assign(u=draw_categories(random, rng), v=draw_categories(random, rng))
    parts = [
        ("numbers", draw_steps_for_numbers(random), ["y", "x"]),
        ("words", draw_steps_for_categories(random), random.choice([["u"], ["u", "v"]])),
        ("rest", random.choice(["drop", "passthrough"]), ["z"]),
    ]
    joined = ColumnTransformer(parts, sparse_threshold=random.choice([0, 0, 1]))
    after = random.choice([[], [], [draw_scaler(random)], [SelectKBest(k=2)]])
    steps = make_pipeline(joined, *after)
    if random.random() < 0.25:
        steps.set_output(transform="pandas")
    return X, make_pipeline(steps, draw_estimator(random))


def categories_in(pipeline):
    parts = getattr(pipeline[0][0], "named_transformers_", None)
    return parts and [known.tolist() for known in parts["words"][-1].categories_]


def shuffled(X, rng):
    """New rows of the same values and types."""
    if isinstance(X, np.ndarray):
        return rng.permuted(X, axis=0)
    return pd.DataFrame({n: X[n].iloc[rng.permutation(len(X))].reset_index(drop=True) for n in X})


@settings_for(150)
@given(randoms)
def test_a_pipeline_is_imported_as_the_function_that_it_computes(random):
    rng = np.random.default_rng(random.getrandbits(32))
    with warnings.catch_warnings(action="ignore"):
        try:
            X, pipeline = draw_case(random)
            pipeline.fit(X, rng.integers(0, 2, HEIGHT))
            tables = [(rows, pipeline.predict(rows)) for rows in (X, shuffled(X, rng))]
        except (ValueError, TypeError, xgboost.core.XGBoostError):
            reject()  # scikit-learn itself cannot run it
        note(f"{pipeline.__repr__(9999)}\n{pd.DataFrame(X).dtypes}")
        if str(-(2**63)) in repr(categories_in(pipeline)):
            with pytest.raises(exactree.InputError, match="cast its gaps to an integer"):
                as_model(pipeline, X)
            return
        # Only float32 and integers need rows to show their type.
        needs_rows = {"float32", "int64"} & set(map(str, pd.DataFrame(X).dtypes.iloc[:3]))
        data = X if needs_rows or random.random() < 0.3 else None
        model = exactree.parse(exactree.export(as_model(pipeline, data)))
        for rows, labels in tables:
            assert_array_equal(model.predict(rows), labels)
            if getattr(model, "link", None) != ("unknown", 1):
                assert_allclose(model.predict_proba(rows), pipeline.predict_proba(rows), atol=1e-6)
