"""Estimators that wrap others, against their own labels and probabilities."""

import lightgbm
import numpy as np
import pytest
import xgboost
from catboost import CatBoostClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, model_selection, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

import exactree
from exactree.formats.importers.deciders import CALIBRATES_LOGITS
from exactree.formats.models import as_model
from tests.pipelines import columns, loans
from tests.probes import probes, training

QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
BASES = {
    "tree": lambda: tree.DecisionTreeClassifier(max_depth=3, random_state=0),
    # Pure leaves make shares such as 0.3, which meet a threshold exactly.
    "forest": lambda: ensemble.RandomForestClassifier(10, random_state=0),
    "bagging": lambda: ensemble.BaggingClassifier(n_estimators=10, max_features=3, random_state=0),
    "ada": lambda: ensemble.AdaBoostClassifier(n_estimators=6, random_state=0),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=4, learning_rate=0.7),
    "bins": lambda: ensemble.HistGradientBoostingClassifier(max_iter=4, learning_rate=0.7),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=4, learning_rate=0.7, verbose=-1),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=4, max_depth=3, n_jobs=1),
    "catboost": lambda: CatBoostClassifier(4, depth=3, learning_rate=0.7, **QUIET),
}


def calibrated(base, method="sigmoid"):
    return CalibratedClassifierCV(base, method=method, cv=2, ensemble=False)


WRAPPERS = {
    "fixed": lambda base: FixedThresholdClassifier(base, threshold=0.3),
    "of the first label": lambda base: FixedThresholdClassifier(base, threshold=0.3, pos_label=0),
    "always": lambda base: FixedThresholdClassifier(base, threshold=0.0),
    "never": lambda base: FixedThresholdClassifier(base, threshold=1.5),
    "tuned": lambda base: TunedThresholdClassifierCV(base, cv=2, thresholds=11),
    "sigmoid": calibrated,
    "isotonic": lambda base: calibrated(base, "isotonic"),
    "temperature": lambda base: calibrated(base, "temperature"),
    "both": lambda base: FixedThresholdClassifier(calibrated(base), threshold=0.7),
}


def assert_same(fitted, rows=None):
    """Say whether the import has probabilities, which are then the estimator's."""
    model = exactree.parse(exactree.export(fitted))
    rows = probes(model, height=600).to_numpy() if rows is None else rows
    assert_array_equal(model.predict(rows), np.ravel(fitted.predict(rows)))
    if model.task == "regression" or getattr(model, "link", None) == ("unknown", 1):
        return False
    assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows), atol=2e-7)
    return True


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("base", BASES)
def test_a_wrapped_classifier_has_its_own_labels_and_probabilities(base, wrapper):
    fitted = WRAPPERS[wrapper](BASES[base]()).fit(*training(1, 2, gaps=False))
    without_a_link = {
        "isotonic": set(BASES) - {"tree"},
        "temperature": {"forest", "bagging", "xgboost", "catboost"},
        "sigmoid": {"xgboost", "catboost"},
        "both": {"xgboost", "catboost"},
    }
    for name in ("sigmoid", "both") if CALIBRATES_LOGITS else ():
        without_a_link[name] |= {"forest", "bagging"}
    assert assert_same(fitted) == (base not in without_a_link.get(wrapper, ()))


@pytest.mark.parametrize("base", ["forest", "boosting", "ada"])
def test_a_curve_that_falls_and_a_threshold_on_the_margin_are_followed(base):
    X, y = training(1, 2, gaps=False)
    words = np.array(["good", "bad"])
    frozen = FrozenEstimator(BASES[base]().fit(X, words[y]))
    contrary = CalibratedClassifierCV(frozen).fit(X, words[1 - y])
    has_a_link = not (CALIBRATES_LOGITS and base == "forest")
    moved = FixedThresholdClassifier(FrozenEstimator(contrary), threshold=0.2)
    assert assert_same(contrary) == assert_same(moved) == has_a_link
    if base != "forest":
        options = {"response_method": "decision_function", "pos_label": "bad", "threshold": 0.4}
        assert assert_same(FixedThresholdClassifier(frozen, **options).fit(X, words[y]))


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
def test_the_mean_of_calibrated_trees_is_a_forest(labels, method):
    assert assert_same(
        CalibratedClassifierCV(BASES["tree"](), method=method).fit(*training(0, labels))
    )


@pytest.mark.parametrize("labels", [2, 4])
@pytest.mark.parametrize("estimator", ["ada", "bagging"])
def test_a_committee_is_imported_exactly(labels, estimator):
    X, y = training(2, labels, gaps=estimator == "bagging")
    fitted = BASES[estimator]()
    if estimator == "bagging":  # some trees see a column twice, and not every label
        fitted.set_params(bootstrap_features=True, max_samples=6)
    assert assert_same(fitted.fit(X, np.array(list("dcab"))[y]))


def test_a_bagged_regression_is_imported_exactly():
    assert_same(ensemble.BaggingRegressor(max_features=2, random_state=0).fit(*training(0, 0)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "search", ["GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"]
)
def test_a_search_is_its_best_estimator_wherever_the_steps_are(search):
    X, y = loans()

    def searching(estimator, depth):
        return getattr(model_selection, search)(estimator, {depth: [2, 3]}, cv=2)

    inside = make_pipeline(
        FrozenEstimator(columns().fit(X)), searching(BASES["forest"](), "max_depth")
    )
    outside = searching(make_pipeline(columns(), BASES["xgboost"]()), "xgbclassifier__max_depth")
    for estimator in (inside, outside, FixedThresholdClassifier(outside, threshold=0.4)):
        assert assert_same(estimator.fit(X, y), X)


def test_claims_are_about_the_wrapper_and_not_its_trees():
    X, y = training(1, 2, gaps=False)
    base = ensemble.RandomForestClassifier(3, max_depth=2, random_state=0).fit(X, y)
    low = FixedThresholdClassifier(base, threshold=0.2)
    assert exactree.equivalent(base, low, keep="output", tolerance=1e-9)
    point = [list(exactree.equivalent(base, low, missing=False).counterexample.values())]
    assert base.predict(point) != low.predict(point)
    curved = CalibratedClassifierCV(FrozenEstimator(base)).fit(X, y)
    if not CALIBRATES_LOGITS:  # or else it has no probabilities to compare
        assert not exactree.equivalent(base, curved, keep="output", tolerance=1e-3)
    assert_array_equal(exactree.minimize(curved).tree.predict(X), curved.predict(X))


def test_probabilities_that_no_link_gives_are_refused_and_labels_are_not():
    X, y = training(1, 2, gaps=False)
    fitted = calibrated(ensemble.RandomForestClassifier(3, max_depth=2), "isotonic").fit(X, y)
    model = as_model(fitted)
    for ask in (
        lambda: model.predict_proba(X),
        lambda: exactree.equivalent(model, model, keep="output"),
        lambda: exactree.minimize(model, keep="output"),
        lambda: exactree.prove(model, {"ignores": ["x0"]}, keep="output"),
        lambda: exactree.prove(model, {"if": [], "at_most": 1}),
    ):
        with pytest.raises(exactree.InputError, match="CalibratedClassifierCV"):
            ask()
    assert exactree.explain(model, X[0]).label == fitted.predict(X[:1])[0]
    assert exactree.prove(model, {"if": [], "then": 0}).outputs[0].score is None
    measured = exactree.evaluate(model, X, target=y)
    assert (measured.accuracy, measured.auc) == (fitted.score(X, y), None)
    assert "accuracy" in str(measured).lower()
    table = {f"x{at}": column for at, column in enumerate(X.T)} | {"y": y}
    assert "<html" in exactree.report(model, data=table, target="y").html


@pytest.mark.parametrize(
    ("estimator", "labels", "message"),
    [
        (CalibratedClassifierCV(BASES["forest"](), cv=2), 2, "ensemble=False"),
        (calibrated(BASES["forest"]()), 3, "only for two labels"),
        (ensemble.AdaBoostRegressor(n_estimators=2), 0, "AdaBoostRegressor is not"),
        (ensemble.BaggingClassifier(LogisticRegression(), 2), 2, "of LogisticRegression is not"),
        (model_selection.GridSearchCV(BASES["tree"](), {}, refit=False), 2, "refit=False"),
    ],
)
def test_what_is_no_forest_is_refused_by_name(estimator, labels, message):
    with pytest.raises(exactree.InputError, match=message):
        as_model(estimator.fit(*training(0, labels, gaps=False)))
