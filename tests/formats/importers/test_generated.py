"""Seeded models over mixed columns, names and settings. Each import predicts as its library does,
or is refused by name."""

import json
import random

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn import ensemble, tree

import exactree
from exactree.formats.models import as_model
from tests.consumers import import_lightgbm, run_onnx
from tests.onnx_models import to_onnx

lightgbm = import_lightgbm()
pytestmark = pytest.mark.filterwarnings("ignore")
SEEDS = range(40)
NAMES = ["monthly income", "Größe", "a_b", "x0", "7", "it's", "rate %"]
HEIGHT = 400


def _category(values, ordered=False, gaps=0.0):
    def make(rng):
        codes = np.where(rng.random(HEIGHT) < gaps, -1, rng.integers(len(values), size=HEIGHT))
        return pd.Categorical.from_codes(codes, values, ordered)

    return make


NUMBERS = {
    "real": lambda rng: rng.normal(size=HEIGHT),
    "gaps": lambda rng: np.where(rng.random(HEIGHT) < 0.2, np.nan, rng.normal(size=HEIGHT)),
    "mostly 0": lambda rng: rng.normal(size=HEIGHT) * (rng.random(HEIGHT) < 0.4),
    "codes": lambda rng: rng.integers(3, size=HEIGHT),
    "sentinel": lambda rng: rng.choice([-999, -1, 0, 2, 5], HEIGHT),
    "flag": lambda rng: rng.random(HEIGHT) < 0.5,
}
CATEGORIES = {
    "words": _category(["blue", "green", "red", "two words"]),
    "unsorted words": _category(["z", "a", "m"], gaps=0.1),
    "ordered words": _category(["low", "mid", "high"], ordered=True),
    "numbers": _category([10, 20, 30, 45]),
    "small numbers": _category([1, 2, 3], gaps=0.1),
    "ordered numbers": _category([30, 20, 10], ordered=True),
}


class Case:
    """A table whose every column matters. Half of it is for training, and half for comparing."""

    def __init__(self, seed, kinds):
        self.draw, rng = random.Random(seed), np.random.default_rng(seed)
        self.kinds = dict(
            zip(self.draw.sample(NAMES, 3), self.draw.choices(list(kinds), k=3), strict=True)
        )
        table = pd.DataFrame({name: kinds[kind](rng) for name, kind in self.kinds.items()})
        signal = rng.normal(size=HEIGHT) / 10
        for _, column in table.items():
            bands = column.round() if column.dtype == float else column
            signal += rng.normal(size=20)[pd.factorize(bands)[0]]
        self.labels = self.draw.choice([0, 2, 2, 3])
        y = signal.argsort().argsort() * self.labels // HEIGHT if self.labels else signal
        half = HEIGHT // 2
        self.X, self.y, self.later = table[:half], y[:half], table[half:]

    def named(self, kinds):
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def make_sparse(self):
        self.X, self.later = (csr_matrix(rows.to_numpy(float)) for rows in (self.X, self.later))

    def fitted(self, library, prefix, settings, **fit_options):
        make = getattr(library, prefix + ("Classifier" if self.labels else "Regressor"))
        return make(**settings).fit(self.X, self.y, **fit_options)


def assert_predicts_as(fitted, source, rows):
    model = as_model(source)
    if model.task == "regression":
        assert_allclose(model.predict(rows), fitted.predict(rows), rtol=1e-6, atol=1e-6)
        return
    assert_array_equal(model.predict(rows), fitted.predict(rows))
    assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows), atol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_lightgbm(seed):
    is_sparse = seed % 5 == 0
    case = Case(seed, NUMBERS if is_sparse else NUMBERS | CATEGORIES)
    settings = {"n_estimators": 3, "num_leaves": 8, "learning_rate": 0.5, "n_jobs": 1}
    settings |= {"min_child_samples": 5, "min_data_per_group": 2, "cat_smooth": 0, "verbose": -1}
    settings |= case.draw.choice(
        [
            {},
            {"zero_as_missing": True},
            {"use_missing": False},
            {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
            {"sigmoid": 2.5} | ({"objective": "multiclassova"} if case.labels == 3 else {}),
        ]
    )
    categorical = "auto"
    if is_sparse:
        case.make_sparse()
    elif seed % 2:
        categorical = case.named(["codes", *case.draw.sample(list(CATEGORIES), 3)]) or "auto"
    fitted = case.fitted(lightgbm, "LGBM", settings, categorical_feature=categorical)
    dump = fitted.booster_.dump_model()
    for source in (fitted, fitted.booster_.model_to_string(), json.dumps(dump)):
        try:
            assert_predicts_as(fitted, source, case.later)
        except exactree.InputError as refusal:
            if "pandas_categorical_columns" not in str(refusal):
                raise
    advice = {"pandas_categorical_columns": case.named(CATEGORIES)}
    assert_predicts_as(fitted, dump | advice, case.later)


@pytest.mark.parametrize("seed", SEEDS)
def test_xgboost(seed, tmp_path):
    has_categories = seed % 2
    case = Case(seed, NUMBERS | CATEGORIES if has_categories else NUMBERS)
    settings = {"n_estimators": 3, "max_depth": 4, "n_jobs": 1, "enable_categorical": True}
    settings |= case.draw.choice(
        [{}, {"max_cat_to_onehot": 1}, {"num_parallel_tree": 2}, {"tree_method": "approx"}]
    )
    if seed % 4 == 0:
        case.make_sparse()
    elif not has_categories:
        settings["missing"] = case.draw.choice([-999, 0, 2])
    if not case.labels and seed % 3 == 0:
        settings["objective"], case.y = "reg:logistic", (case.y > 0) * 0.8
    fitted = case.fitted(xgboost, "XGB", settings)
    assert_predicts_as(fitted, fitted, case.later)
    if "missing" not in settings:  # this version of XGBoost does not save it
        fitted.save_model(path := tmp_path / case.draw.choice(["model.json", "model.ubj"]))
        assert_predicts_as(fitted, exactree.load(path), case.later)


@pytest.mark.parametrize("seed", SEEDS)
def test_scikit_learn(seed):
    prefix = ["DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting"][seed // 2 % 4]
    settings = {"max_depth": 4, "random_state": 0}
    if seed % 2:
        case = Case(seed, NUMBERS | CATEGORIES)
        settings |= {"max_iter": 3, "learning_rate": 0.5, "min_samples_leaf": 3}
        fitted = case.fitted(ensemble, "HistGradientBoosting", settings)
    else:
        is_complete = prefix == "GradientBoosting" or seed % 3 == 0
        case = Case(seed, {k: v for k, v in NUMBERS.items() if k != "gaps" or not is_complete})
        if seed % 3 == 0:
            case.make_sparse()
        if prefix != "DecisionTree":
            settings["n_estimators"] = 3
        if case.labels and prefix != "GradientBoosting":
            settings["class_weight"] = case.draw.choice([None, {0: 3, 1: 1, 2: 1}])
            case.y = case.y if settings["class_weight"] else np.array(list("cab"))[case.y]
        fitted = case.fitted(tree if prefix == "DecisionTree" else ensemble, prefix, settings)
    assert_predicts_as(fitted, fitted, case.later)


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_onnx(seed):
    kind = [np.float32, np.int64][seed % 2]
    case = Case(seed, {name: make for name, make in NUMBERS.items() if name != "gaps"})
    case.X, later = (rows.to_numpy(float).astype(kind) for rows in (case.X, case.later))
    prefix = ["RandomForest", "ExtraTrees", "GradientBoosting"][seed % 3]
    fitted = case.fitted(ensemble, prefix, {"n_estimators": 3, "max_depth": 3, "random_state": 0})
    content = to_onnx(fitted, case.X, kind).SerializeToString()
    said, *shares = run_onnx(content, later)
    model = exactree.parse(content)
    assert_array_equal(model.predict(later), said.ravel())
    if shares:
        assert_allclose(model.predict_proba(later), pd.DataFrame(shares[0]), atol=1e-6)
