import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import exactree
from exactree.estimators import OptimalTreeClassifier, OptimalTreeRegressor
from tests.probes import training

LOANS = pd.read_csv(Path(__file__).parents[2] / "examples" / "loans.csv")
X, y = LOANS.drop(columns="decision"), LOANS["decision"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("make", [OptimalTreeClassifier, OptimalTreeRegressor])
def test_scikit_learn_accepts_the_estimator(make):
    checks = check_estimator(make(max_depth=2), on_fail=None)
    assert len(checks) > 40
    assert {c["check_name"]: c["exception"] for c in checks if c["status"] == "failed"} == {}


def test_a_raw_table_gives_the_tree_of_fit():
    fitted = pickle.loads(pickle.dumps(OptimalTreeClassifier(0.02).fit(X, y)))
    direct = exactree.fit(X, y, penalty=0.02, max_depth=3)
    assert (fitted.result_.status, fitted.result_.objective) == ("optimal", direct.objective)
    assert (fitted.predict(X[X.columns[::-1]]) != y).sum() == fitted.result_.errors
    assert exactree.equivalent(fitted, fitted.tree_)


def test_probabilities_are_the_shares_in_each_leaf():
    fitted = OptimalTreeClassifier(max_depth=1).fit(X, y)
    shares = pd.get_dummies(y).groupby(fitted.apply(X)).transform("mean")
    assert_allclose(fitted.predict_proba(X), shares)


def test_a_gap_or_a_category_that_training_lacked_takes_the_false_branch():
    fitted = OptimalTreeClassifier().fit(pd.DataFrame({"c": list("aabc")}), [1, 1, 0, 0])
    assert_array_equal(fitted.predict(pd.DataFrame({"c": ["a", "new", None]})), [1, 0, 0])


@pytest.mark.parametrize(
    ("make", "labels"), [(OptimalTreeClassifier, 2), (OptimalTreeRegressor, 0)]
)
def test_a_grid_search_over_a_pipeline_finds_the_useful_depth(make, labels):
    depth = f"{make.__name__.lower()}__max_depth"
    search = GridSearchCV(make_pipeline(SimpleImputer(), make()), {depth: np.array([0, 2])}, cv=2)
    assert search.fit(*training(0, labels)).best_params_ == {depth: 2}


def test_a_fixed_cap_is_not_called_a_limit_of_time_or_memory(monkeypatch):
    capped = exactree.fit(X, y, penalty=0.01).model_copy(
        update={"status": "feasible", "stopped_by": "size"}
    )
    monkeypatch.setattr("exactree.estimators.trees.fit", lambda *_, **__: capped)
    with pytest.warns(ConvergenceWarning, match="a fixed cap .* Neither more time nor more memory"):
        OptimalTreeClassifier().fit(X, y)


def test_an_unproven_tree_comes_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="time limit"):
        fitted = OptimalTreeClassifier(time_limit=0).fit(X, y)
    assert fitted.result_.status == "feasible"
