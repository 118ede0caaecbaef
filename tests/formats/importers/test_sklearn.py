import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, linear_model, pipeline, tree

import exactree
from exactree.formats.models import as_model
from tests.probes import probes, training, with_categories

KINDS = {
    "DecisionTree": (tree, {"max_depth": 6}),
    "ExtraTree": (tree, {"max_depth": 6}),
    "RandomForest": (ensemble, {"n_estimators": 6, "max_depth": 4}),
    "ExtraTrees": (ensemble, {"n_estimators": 6, "max_depth": 4}),
    "GradientBoosting": (ensemble, {"n_estimators": 4, "learning_rate": 0.7}),
    "HistGradientBoosting": (ensemble, {"max_iter": 4, "learning_rate": 0.7}),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("labels", [0, 2, 3])
@pytest.mark.parametrize("seed", range(2))
def test_an_estimator_is_imported_exactly(kind, labels, seed):
    module, options = KINDS[kind]
    make = getattr(module, kind + ("Classifier" if labels else "Regressor"))
    X, y = training(seed, labels, gaps=seed and kind != "GradientBoosting")
    fitted = make(random_state=seed, **options).fit(X, np.array(list("cab"))[y] if labels else y)
    model = as_model(as_model(fitted).to_dict())
    rows = probes(model).to_numpy()
    assert np.isnan(rows).any() == (kind != "GradientBoosting")
    assert_array_equal(model.predict(rows), fitted.predict(rows))


def with_categorical_splits():
    """Trees and forests have them since scikit-learn 1.10."""
    estimators = [
        ensemble.HistGradientBoostingClassifier(max_iter=3, learning_rate=1),
        tree.DecisionTreeClassifier(max_depth=4, random_state=0),
        ensemble.RandomForestRegressor(3, max_depth=4, random_state=0),
    ]
    return [each for each in estimators if "categorical_features" in each.get_params()]


@pytest.mark.parametrize("estimator", with_categorical_splits(), ids=lambda e: type(e).__name__)
@pytest.mark.parametrize("values", [list("abcdefghijk"), list(range(10, 45))])
def test_categories_are_followed(estimator, values):
    X, y = with_categories(1, 2, values)
    fitted = estimator.set_params(categorical_features="from_dtype").fit(X, y)
    model = as_model(fitted)
    rows = probes(model)
    assert "kind" in model.tested
    assert_array_equal(model.predict(rows), fitted.predict(rows))


@pytest.mark.parametrize(
    "make", [ensemble.GradientBoostingClassifier, ensemble.HistGradientBoostingClassifier]
)
def test_a_margin_of_zero_goes_as_in_the_booster(make):
    fitted = make().fit([[0], [0]], [0, 1])
    assert_array_equal(as_model(fitted).predict([[0]]), fitted.predict([[0]]))


def test_a_minimised_booster_still_predicts_the_same():
    X, y = with_categories(2, 2, list("abcde"))
    fitted = ensemble.HistGradientBoostingClassifier(max_iter=2, max_depth=2).fit(X, y)
    rows = probes(as_model(fitted))
    small = exactree.minimize(fitted, time_limit=900).tree  # a new Python compiles kernels first
    assert_array_equal(small.predict(rows), fitted.predict(rows))


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (tree.DecisionTreeClassifier(), None, "not fitted"),
        (tree.DecisionTreeClassifier(), [[0, 1], [1, 0]], "several outputs"),
        (pipeline.make_pipeline(linear_model.Ridge()), [0, 1], "Ridge"),
        (ensemble.GradientBoostingRegressor(init=linear_model.Ridge()), [1, 2], "init"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(estimator, y, message):
    with pytest.raises(exactree.InputError, match=message):
        as_model(estimator if y is None else estimator.fit([[0], [1]], y))


@pytest.mark.parametrize("labels", [0, 2])
def test_an_estimator_that_predicts_otherwise_than_its_trees_is_refused(labels, monkeypatch):
    kind = tree.DecisionTreeClassifier if labels else tree.DecisionTreeRegressor
    fitted, predict = kind(max_depth=3).fit(*training(0, labels)), kind.predict
    monkeypatch.setattr(kind, "predict", lambda self, X: 1 - predict(self, X))
    with pytest.raises(exactree.InputError, match="its own predictions differ"):
        exactree.minimize(fitted)


def test_a_subclass_is_taken_only_if_it_leaves_predicting_to_its_library():
    class Named(tree.DecisionTreeClassifier):
        def describe(self):
            return "a tree"

    class Cautious(Named):
        def predict(self, X):
            return np.where(X[:, 0] == 123.456, 0, super().predict(X))

    X, y = training(0, 2)
    assert_array_equal(as_model(fitted := Named().fit(X, y)).predict(X), fitted.predict(X))
    for refused in (Cautious(), pipeline.make_pipeline(Cautious())):
        with pytest.raises(
            exactree.InputError, match="Cautious is not supported: it has a predict"
        ):
            as_model(refused.fit(X, y))


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_a_regression_goes_through_its_link(loss):
    X, y = training(0, 0)
    fitted = ensemble.HistGradientBoostingRegressor(loss=loss, max_iter=4).fit(X, np.abs(y))
    rows = probes(model := as_model(fitted)).to_numpy()
    assert_allclose(model.predict(rows), fitted.predict(rows), rtol=1e-15)
