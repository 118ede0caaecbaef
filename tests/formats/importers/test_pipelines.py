import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn import ensemble, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import exactree
from exactree.estimators import OptimalTreeClassifier
from exactree.formats.models import as_model
from tests.pipelines import ESTIMATORS, NUMBERS, columns, loans
from tests.probes import probes, training

pytestmark = pytest.mark.filterwarnings("ignore:.*(valid feature names|unknown categories)")

STEPS = {
    "plain": lambda: [columns()],
    "sparse": lambda: [columns(numbers="passthrough", sparse_threshold=1)],
    "sparse and scaled": lambda: [columns(sparse_threshold=1), StandardScaler(with_mean=False)],
    "indicator": lambda: [
        columns(
            make_pipeline(SimpleImputer(add_indicator=True), preprocessing.RobustScaler()),
            make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder(drop="first")),
        )
    ],
    "sentinel": lambda: [
        columns(make_pipeline(SimpleImputer(), SimpleImputer(missing_values=0), StandardScaler()))
    ],
    "infrequent": lambda: [
        columns(
            preprocessing.MinMaxScaler(clip=True),
            OneHotEncoder(min_frequency=20, drop="if_binary", handle_unknown="infrequent_if_exist"),
            OneHotEncoder(handle_unknown="ignore"),
            transformer_weights={"numbers": -2.5},
        )
    ],
    "ordinal": lambda: [
        columns(words=OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
        preprocessing.MaxAbsScaler(),
    ],
    "selected frames": lambda: [
        columns(words=OneHotEncoder(sparse_output=False)).set_output(transform="pandas"),
        "passthrough",
        SelectKBest(k=6),
    ],
}


def assert_same(model, fitted, rows):
    assert_array_equal(model.predict(rows), fitted.predict(rows))
    assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows), atol=1e-6)


def rows_for(model, gap=np.nan):
    rows = probes(model, height=200)
    return rows.assign(**{n: rows[n].where(rows[n].notna(), gap) for n in ("job", "home")})


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_pipeline_is_the_same_function_of_raw_columns(steps, estimator):
    X, y = loans(2 + (steps == "plain"))
    if steps == "sparse" and estimator in ("tree", "forest"):
        X = X.fillna({"income": 0})  # they take no gaps in a sparse matrix
    fitted = make_pipeline(*STEPS[steps](), ESTIMATORS[estimator]()).fit(X, y)
    model = as_model(fitted)
    assert list(model.domain.by_name) == list(X.columns)
    assert {"income", "job"} <= model.tested
    assert exactree.parse(exactree.export(model)) == model
    assert_same(model, fitted, X)
    assert_same(model, fitted, rows_for(model).astype({"term": float}))


def test_what_a_step_fails_on_is_outside_the_domain():
    X, y = loans()
    steps = columns(StandardScaler(), OneHotEncoder())
    booster = ensemble.GradientBoostingClassifier(n_estimators=2)
    model = as_model(make_pipeline(steps, booster).fit(X.fillna({"income": 1}), y))
    features = model.domain.by_name
    assert [features[name].missing for name in ("income", "job", "home")] == [False, True, False]
    assert (features["home"].values, features["term"].values) == (("own", "rent"), (12, 24, 60))


def test_gaps_that_are_none_pass_an_imputer_as_they_do_in_scikit_learn():
    X, y = loans()
    X["job"] = X.job.astype(object).where(X.job.notna(), None)
    words = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder())
    fitted = make_pipeline(columns(words=words), ESTIMATORS["xgboost"]()).fit(X, y)
    assert_same(as_model(fitted), fitted, X)


def test_arrays_categories_of_the_estimator_and_our_own_trees_are_followed():
    X, y = training(0, 2)
    for estimator in (ESTIMATORS["forest"](), OptimalTreeClassifier(max_depth=2)):
        fitted = make_pipeline(SimpleImputer(), StandardScaler(), estimator).fit(X, y)
        rows = probes(model := as_model(fitted)).to_numpy()
        assert_array_equal(model.predict(rows), fitted.predict(rows))
    X, y = loans()
    words = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    booster = ensemble.HistGradientBoostingClassifier(max_iter=5, categorical_features=[2, 3])
    fitted = make_pipeline(columns(words=words), booster).fit(X, y)
    assert_same(model := as_model(fitted), fitted, rows_for(model))
    X = X.astype({"job": "category"})
    steps = ColumnTransformer([("n", StandardScaler(), NUMBERS), ("c", "passthrough", ["job"])])
    fitted = make_pipeline(steps.set_output(transform="pandas"), ESTIMATORS["lightgbm"]()).fit(X, y)
    assert_same(as_model(fitted), fitted, X)


def test_answers_speak_of_raw_columns():
    X, y = loans()
    fitted = make_pipeline(columns(), ESTIMATORS["xgboost"]()).fit(X, y)
    assert exactree.prove(fitted, {"ignores": ["note"]}).answer == "yes"
    refuted = exactree.prove(fitted, {"ignores": ["job"]}, data=X)
    assert len(set(fitted.predict(pd.DataFrame([refuted.counterexample, refuted.versus])))) == 2
    result = exactree.explain(fitted, X.iloc[3], data=X)
    assert fitted.predict(pd.DataFrame([result.counterfactual]))[0] != result.label
    assert result.counterfactual["note"] == result.row["note"] == "text 3"


@pytest.mark.parametrize(
    "step", [PCA(1), KNNImputer(), preprocessing.FunctionTransformer(np.abs)], ids=repr
)
def test_another_step_is_refused_by_name(step):
    X, y = loans()
    fitted = make_pipeline(columns(numbers=step), ESTIMATORS["tree"]())
    with pytest.raises(exactree.InputError, match=f'"numbers".*{type(step).__name__} is not'):
        as_model(fitted.fit(X.fillna({"income": 0}), y))


def tenths(kind):
    rng = np.random.default_rng(0)
    return rng.normal(30, 2, (400, 2)).round(1).astype(kind), rng.integers(0, 2, 400)


def test_every_verb_with_rows_computes_in_their_type():
    X, y = tenths(np.float32)
    fitted = make_pipeline(StandardScaler(), ESTIMATORS["xgboost"]()).fit(X, y)
    labels = fitted.predict(X)
    with pytest.warns(UserWarning, match="is float32, and the Pipeline was imported for float64"):
        [at, *_] = np.flatnonzero(as_model(fitted).predict(X) != labels)
    assert exactree.evaluate(fitted, X, target=labels).accuracy == 1
    assert exactree.explain(fitted, X[at], time_limit=1).label == labels[at]
    assert exactree.equivalent(fitted, as_model(fitted, X), data=X)


@pytest.mark.parametrize("step", [preprocessing.MinMaxScaler, preprocessing.RobustScaler])
def test_a_step_that_recalls_its_type_needs_no_rows(step):
    X, y = tenths(np.float32)
    fitted = make_pipeline(step(), StandardScaler(), ESTIMATORS["xgboost"]()).fit(X, y)
    assert_same(as_model(fitted), fitted, X)


def test_a_sparse_matrix_is_scaled_and_read_as_one():
    X, y = tenths(np.float64)
    X = csr_matrix(X * (X > 29))
    fitted = make_pipeline(preprocessing.MaxAbsScaler(), ESTIMATORS["xgboost"]()).fit(X, y)
    assert_same(as_model(fitted, X), fitted, X)


@pytest.mark.parametrize(("gap", "other"), [(np.nan, None), (None, np.nan), (np.nan, pd.NA)])
@pytest.mark.parametrize("imputes", [False, True])
def test_a_gap_of_another_kind_than_in_the_fit_is_refused(gap, other, imputes):
    def table(*values):
        return pd.DataFrame({"job": pd.Series(values, dtype=object)})

    steps = [SimpleImputer(missing_values=gap, strategy="constant")] * imputes
    steps += [OneHotEncoder(handle_unknown="ignore"), ESTIMATORS["tree"]()]
    fitted = make_pipeline(*steps).fit(table("a", "b", gap), [0, 0, 1])
    model = exactree.parse(exactree.export(fitted))
    assert_same(model, fitted, table("a", "new", gap))
    assert model.predict([{"job": None}]).tolist() == [1]  # JSON has one kind of gap
    for ask in (model.predict, lambda rows: exactree.explain(fitted, rows[1:].iloc[0])):
        with pytest.raises(exactree.InputError, match=r'"job", row \d: the Pipeline does not take'):
            ask(table("a", other))


@pytest.mark.parametrize(
    "step",
    [
        SelectKBest(k=1),
        SimpleImputer(missing_values=-1),
        make_union("passthrough", MissingIndicator()),
    ],
    ids=repr,
)
def test_gaps_on_which_a_step_fails_are_outside_the_domain_even_in_a_dropped_column(step):
    X, y = training(0, 2, gaps=False)
    fitted = make_pipeline(step, ESTIMATORS["forest"]()).fit(X, y)
    model = as_model(fitted)
    assert not any(feature.missing for feature in model.domain.features)
    assert_same(model, fitted, probes(model).to_numpy())


@pytest.mark.parametrize("kind", ["int8", "int32", "int64"])
@pytest.mark.parametrize("estimator", ["xgboost", "lightgbm"])
def test_numbered_categories_reach_a_booster_in_their_own_type(kind, estimator):
    X, y = loans()
    X = X[["income", "term"]].astype({"term": kind}).astype({"term": "category"})
    booster = ESTIMATORS[estimator]()
    if estimator == "xgboost":
        booster.set_params(enable_categorical=True)
    assert_same(as_model(booster.fit(X, y)), booster, X)
    steps = ColumnTransformer([("n", StandardScaler(), ["income"])], remainder="passthrough")
    fitted = make_pipeline(steps.set_output(transform="pandas"), booster).fit(X, y)
    assert_same(as_model(fitted), fitted, X)
    assert_same(as_model(fitted, X), fitted, X)


def test_a_parameter_of_a_later_version_is_refused_unless_it_has_its_default(monkeypatch):
    fitted = make_pipeline(StandardScaler(), ESTIMATORS["tree"]()).fit(*training(0, 2))
    monkeypatch.setattr(StandardScaler, "__init__", lambda self, with_mean=True, whiten=False: None)
    assert as_model(fitted).size
    fitted[0].whiten = True
    with pytest.raises(exactree.InputError, match='parameter "whiten" of StandardScaler'):
        as_model(fitted)


def test_lightgbm_does_not_take_a_tiny_number_for_0_in_a_sparse_matrix():
    X, _ = loans()
    fitted = make_pipeline(columns("passthrough", sparse_threshold=1), ESTIMATORS["lightgbm"]())
    fitted.set_params(lgbmclassifier__learning_rate=1).fit(X, X.debt < 0)
    rows = X[:2].assign(debt=[-float(np.float32(1e-35)), 0])
    assert fitted.predict(rows).tolist() == [True, False]
    assert_same(as_model(fitted), fitted, rows)


def test_text_that_is_encoded_and_then_dropped_may_be_anything():
    X, _ = loans()
    words = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    steps = ColumnTransformer([("n", "passthrough", ["debt"]), ("w", words, ["home"])])
    first = ColumnTransformer([("n", "passthrough", [0])])
    fitted = make_pipeline(steps, first, ESTIMATORS["tree"]()).fit(X, X.debt < 0)
    assert_same(as_model(fitted), fitted, X.assign(home="boat"))
