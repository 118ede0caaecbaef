"""With no penalty, `fit` reads a raw table, chooses a problem, and says which it solved."""

import datetime
import json
import threading
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from exactree import InputError, fit, parse, verify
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
    for words in (
        "it is an id",
        "free text",
        "2 rows with no target",
        "Proven best: No tree",
        "CART",
        "tests on a shortlist",
    ):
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
    assert model.result_.chosen["max_depth"] > 3
    assert model.score(X, (X[:, 1] > 0.3) * 1) > 0.9


PLANTED = {
    "rare": (lambda X: (X[:, 4] > 0.92) & (X[:, 5] < 0.05), 3),
    "parity": (lambda X: (X[:, 1:4] > 0.5).sum(axis=1) % 2 == 1, 8),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_rule_is_found_exactly_and_needs_no_teacher(name):
    (rule, leaves), X = PLANTED[name], np.random.default_rng(1).random((4000, 8))
    result = fit(X, rule(X))
    assert (result.leaves, result.teacher) == (leaves, "none")
    assert (result.tree.predict(X) == rule(X)).all()


def smooth(rows=600):
    random = np.random.default_rng(0)
    X = {"income": random.normal(size=rows), "debt": random.normal(size=rows)}
    return X, np.where(X["debt"] - X["income"] > random.logistic(size=rows), "bad", "good")


def test_a_taught_leaf_predicts_the_teachers_mean_and_shows_what_its_rows_had():
    X, y = smooth()
    result = fit(X, y, positive="bad", certificate=True)
    tree, reached = parse(json.dumps(result.tree.to_dict())), result.tree.apply(X)
    assert (result.status, result.teacher, result.chosen["teacher"]) == (
        "optimal",
        "ensemble",
        "ensemble",
    )
    for at, line in zip(
        sorted(set(reached)), (s for s in str(tree).splitlines() if "→" in s), strict=True
    ):
        assert tree.nodes[at].counts == tuple(
            (y[reached == at] == label).sum() for label in ("bad", "good")
        )
        assert "% bad, predicted" in line
    assert 0 < tree.predict_proba(X).min() < tree.predict_proba(X).max() < 1
    assert "against the teacher's predictions" in " ".join(str(result).split())
    shown = verify(result.certificate)
    assert shown.optimal
    assert "teacher's predictions" in shown.statement
    told = [each[::-1] for each in result.certificate["problem"]["teacher"]]
    assert (
        verify(
            result.certificate | {"problem": result.certificate["problem"] | {"teacher": told}}
        ).answer
        == "no"
    )


def test_class_weights_change_no_rate_that_a_leaf_shows():
    X, y = {"x": [0] * 40 + [1] * 40}, [1] * 4 + [0] * 36 + [1] * 20 + [0] * 20
    text = str(fit(X, y, class_weight={1: 5}, penalty=0.01, loss="log").tree)
    assert "(40 rows, 10% 1)" in text
    assert "(40 rows, 50% 1)" in text


def test_the_estimate_counts_the_weights():
    X = {"plan": ["a", "a", "b", "b"] * 60}
    found = fit(X, [0, 1, 0, 1] * 60, sample_weight=[9, 1, 1, 9] * 60).estimate
    assert (found.tree.accuracy, found.cart.accuracy) == pytest.approx((0.9, 0.9))


def test_a_slow_machine_gets_the_same_tree_and_a_stopped_run_says_so():
    X, y = smooth()
    quiet = fit(X, y, threads=1)
    assert fit(X, y, threads=2, progress=lambda _: time.sleep(0.2)).tree == quiet.tree
    stop = threading.Event()

    def stop_at_the_first_tree(state):
        if state.result().leaves > 1:
            stop.set()

    early = fit(X, y, progress=stop_at_the_first_tree, cancel=stop)
    assert (early.stopped_by, early.estimate) == ("cancel", None)
    assert np.mean(early.tree.predict(X) == y) > 0.7


def test_a_test_lists_few_categories_and_no_rare_one():
    random = np.random.default_rng(0)
    shops = np.minimum(random.zipf(1.3, 3000), 900)
    result = fit(
        {"shop": [f"shop number {at}" for at in shops]}, shops % 2 == (random.random(3000) < 0.9)
    )
    listed = [node.test.values for node in result.tree.nodes if hasattr(node, "test")]
    assert 2 <= max(map(len, listed)) <= 8
    assert min((shops == int(name.split()[-1])).sum() for values in listed for name in values) >= 3


def test_a_column_that_gives_the_target_away_gets_a_note():
    X, y = smooth(300)
    closed = [None if label == "good" else at for at, label in enumerate(y)]
    assert any('"closed" alone predicts' in note for note in fit(X | {"closed": closed}, y).notes)
    assert not any("alone predicts" in note for note in fit(X, y).notes)


@pytest.mark.parametrize(
    "options", [{}, {"penalty": 0.01, "bins": 8, "max_depth": 2}, {"loss": "f1"}]
)
def test_monotone_in_a_label_means_the_same_under_every_loss(options):
    X, y = smooth(300)
    rule = {"income": {"bad": "decreasing"}, "debt": {"good": "decreasing"}}
    tree = fit(X, y, monotone=rule, positive="bad", **options).tree
    assert tree.predict({"income": [-2, 2], "debt": [2, -2]}).tolist() == ["bad", "good"]


def test_a_plain_direction_about_another_label_than_positive_is_refused():
    with pytest.raises(InputError, match=r'write {"income": {"bad": "decreasing"}}'):
        fit(*smooth(50), monotone={"income": "decreasing"}, positive="bad", penalty=0.01)


def test_an_ordered_target_keeps_its_order():
    debt = np.arange(90)
    y = pd.Series(pd.Categorical.from_codes(debt // 30, ["low", "medium", "high"], ordered=True))
    for options in ({}, {"penalty": 0.01, "certificate": True}):
        result = fit({"debt": debt}, y, monotone={"debt": "increasing"}, **options)
        assert result.tree.predict({"debt": debt}).tolist() == y.tolist()
