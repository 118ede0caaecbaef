"""With no penalty, `fit` reads a raw table, chooses a problem, and says which it solved."""

import datetime

import numpy as np
import pytest
from sklearn.base import clone

from exactree import InputError, fit
from exactree.estimators import OptimalTreeClassifier, OptimalTreeRegressor

START = datetime.date(2020, 1, 1)


def customers(rows=400, seed=0):
    """Those who joined after day 600, or who pay much in some towns, mostly leave."""
    random = np.random.default_rng(seed)
    days, towns = random.integers(0, 1000, rows), random.integers(0, 16, rows)
    X = {
        "customer_id": np.arange(rows) + 5000,
        "joined": [str(START + datetime.timedelta(int(day))) for day in days],
        "comment": [f"called about bill {at}" for at in range(rows)],
        "town": [f"town {town}" for town in towns],
        "fee": random.uniform(10, 90, rows),
    }
    leaves = ((days > 600) | ((towns % 2 == 0) & (X["fee"] > 50))) ^ (random.random(rows) < 0.05)
    return X, ["left" if has_left else "stayed" for has_left in leaves]


@pytest.fixture(scope="module")
def automatic():
    X, y = customers()
    y[3] = y[7] = None
    return X, y, fit(X, y, threads=1)


def test_it_finds_the_rule_and_leaves_out_the_id_and_the_prose(automatic):
    _, _, result = automatic
    assert (result.status, result.skipped, result.loss) == ("optimal", 2, "log")
    assert set(result.tree.tested) == {"joined", "town", "fee"}
    assert result.chosen["ignore"] == ["customer_id", "comment"]
    assert result.chosen["types"] == {"joined": "date"}
    fresh, truth = customers(2000, seed=1)
    assert np.mean(result.tree.predict(fresh) == np.array(truth)) > 0.88  # 0.95 at best


def test_it_says_what_it_did_and_proved(automatic):
    said = " ".join(str(automatic[2]).split())
    for words in ("it is an id", "free text", "2 rows with no target", "Proven: no tree", "CART"):
        assert words in said


def test_the_chosen_options_are_the_very_problem(automatic):
    X, y, result = automatic
    again = fit(X, y, **result.chosen)
    assert (again.status, again.chosen) == ("optimal", None)
    assert again.objective == pytest.approx(result.objective, abs=1e-12)


def test_the_estimate_is_from_rows_that_were_held_out():
    random = np.random.default_rng(0)
    result = fit(random.normal(size=(300, 30)), random.integers(0, 2, 300), threads=1)
    assert result.leaves <= 2
    assert result.estimate.rows == 300
    assert abs(result.estimate.tree.auc - 0.5) < 0.08


def test_a_quantity_makes_a_regression_of_at_most_sixteen_leaves():
    X = np.random.default_rng(0).normal(size=(1200, 2))
    result = fit(X, X.sum(axis=1), threads=1)
    assert (result.status, result.tree.task) == ("optimal", "regression")
    assert 12 <= result.leaves <= 16
    assert result.estimate.tree.r2 > 0.8


def test_what_the_caller_gives_is_kept():
    X, y = customers()
    given = {"max_depth": 2, "loss": "brier", "splits": "value", "min_samples_leaf": 40}
    result = fit(X, y, thresholds={"fee": [25, 50]}, ignore="town", **given)
    assert result.chosen | given == result.chosen
    assert result.chosen["thresholds"]["fee"] == [25, 50]
    assert "town" not in result.tree.tested


def test_a_rare_but_sure_rule_gets_its_small_leaf():
    X = np.random.default_rng(0).random((1000, 2))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.95)
    result = fit(X, y, threads=1)
    assert result.leaves == 4
    assert np.mean(result.tree.predict(X) == y) > 0.99


@pytest.mark.parametrize("rows", [1, 2, 5, 12])
def test_a_tiny_table_gets_a_tree(rows):
    assert fit({"x": list(range(rows))}, [at % 2 for at in range(rows)]).status == "optimal"


def test_no_time_still_gives_a_leaf():
    result = fit(*customers(), time_limit=0)
    assert (result.status, result.leaves, result.estimate) == ("feasible", 1, None)


def test_with_a_penalty_a_quantity_as_labels_gets_a_warning():
    with pytest.warns(UserWarning, match="set task to"):
        result = fit({"x": list(range(30))}, [at * 1.5 for at in range(30)], penalty=0.5)
    assert len(result.warnings) == 1


def test_an_unknown_column_to_ignore_is_named():
    with pytest.raises(InputError, match=r"ignore.*twon.*town"):
        fit(*customers(30), ignore=["twon"])


@pytest.mark.parametrize("kind", [OptimalTreeClassifier, OptimalTreeRegressor])
def test_the_estimators_offer_it(kind):
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = clone(kind(penalty=None)).fit(X, (X[:, 1] > 0.3) * 1)
    assert model.result_.chosen["max_depth"] == 5
    assert model.score(X, (X[:, 1] > 0.3) * 1) > 0.9
