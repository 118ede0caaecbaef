"""Kinds of input that have broken other tree tools, one test for each."""

import json
import pickle
import re
import signal
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import exactree
from exactree.formats.models import as_model
from exactree.model.outline import column_types
from tests import consumers
from tests.probes import probes, training

NAN = float("nan")
QUIET = {"verbose": -1, "n_jobs": 1, "n_estimators": 2, "min_child_samples": 1, "learning_rate": 1}
FORMATS = ("json", "rules", "sql", "python", "c", "dot", "svg", "pmml", "onnx")


def tree_on_x(*nodes, **more):
    features = [{"name": "x", "type": "real"}]
    return as_model({"format": "exactree/1", "features": features, "nodes": list(nodes), **more})


def at_most(threshold, if_true, if_false):
    return {"feature": "x", "le": threshold, "if_true": if_true, "if_false": if_false}


def impure():
    leaves = {"label": "a", "counts": [60, 40]}, {"label": "a", "counts": [90, 10]}
    return tree_on_x(at_most(0, 1, 2), *leaves, labels=["a", "b"])


def assert_same(fitted, values):
    rows = np.array(values, float)[:, None]
    assert_array_equal(as_model(fitted).predict(rows), fitted.predict(rows))


def test_two_tests_with_one_meaning_become_one():
    a, b = {"label": "A"}, {"label": "B"}
    assert exactree.minimize(tree_on_x(at_most(1, 1, 2), a, at_most(2, 3, 4), a, b)).size == 1


def test_siblings_with_other_shares_merge_only_when_labels_are_kept():
    assert [exactree.minimize(impure(), keep=keep).size for keep in ("label", "output")] == [0, 1]


@pytest.mark.parametrize("y", [[-1, 1, 1], ["approve", "review", "decline"], ["only"] * 3])
def test_labels_come_back_through_fit_predict_plot_and_export(y):
    rows = pd.DataFrame({"x": [1.5, 2.5, 3.5]})
    tree = exactree.fit(rows, y, penalty=0.01).tree
    assert tree.predict(rows).tolist() == y
    for consumer in (consumers.by_sqlite, consumers.by_python, consumers.by_onnx_runtime):
        assert consumer(tree, rows) == y
    drawn = ElementTree.fromstring(exactree.export(tree, format="svg")).iterfind("{*}text")
    assert set(map(str, y)) <= {text.text.split(" (")[0] for text in drawn}


def test_the_time_limit_covers_preprocessing():
    """With no time the answer is one leaf, so preparing the thresholds has heeded the limit."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 8)), rng.integers(0, 2, 600)
    at_once, later = (exactree.fit(X, y, penalty=0.002, time_limit=t, threads=1) for t in (0, 2))
    assert (at_once.leaves, at_once.stopped_by) == (1, "time")
    assert (later.status, later.stopped_by) == ("feasible", "time")
    assert later.objective <= at_once.objective


@pytest.mark.skipif(sys.platform == "win32", reason="Windows delivers Ctrl-C differently")
def test_ctrl_c_on_a_hopeless_table_returns_the_best_tree():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (1000, 80)), rng.integers(0, 2, 1000)
    pressed = []

    def press_once(progress):
        if progress.incumbent < 0.4 and not pressed:
            pressed.append(progress.incumbent)
            signal.raise_signal(signal.SIGINT)

    result = exactree.fit(X, y, penalty=0.001, memory_limit=64, threads=1, progress=press_once)
    assert (result.status, result.stopped_by) == ("feasible", "cancel")
    assert result.objective <= pressed[0] + 1e-12
    assert (result.tree.predict(X) != y).sum() == result.errors


MIXED = pd.DataFrame({"same": 7, "kind": list("abcabcab"), "x": range(8)})
MIXED_LABELS = np.array([0, 0, 0, 1, 1, 1, 1, 0])


def test_the_objective_holds_on_the_raw_table():
    result = exactree.fit(MIXED, MIXED_LABELS, penalty=0.2)
    errors = (result.tree.predict(MIXED) != MIXED_LABELS).mean()
    assert result.objective == pytest.approx(errors + 0.2 * result.leaves) == 1 / 8 + 0.4


def test_columns_may_come_in_another_order():
    tree = exactree.fit(MIXED, MIXED_LABELS, penalty=0.01).tree
    assert_array_equal(tree.predict(MIXED[["x", "same", "kind"]]), MIXED_LABELS)


@pytest.mark.parametrize(
    "options", [{"penalty": 1}, {"penalty": 0, "time_limit": 0}, {"penalty": 0}]
)
def test_any_result_prints_plots_exports_and_pickles(options):
    result = exactree.fit(MIXED, MIXED_LABELS, **options)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    reloaded = exactree.parse(exactree.export(result.tree))
    assert str(reloaded) == str(result.tree)
    assert pickle.loads(pickle.dumps(reloaded)) == result.tree
    for format in FORMATS:
        assert exactree.export(reloaded, format=format) == exactree.export(
            result.tree, format=format
        )


def test_digits_given_as_text_are_categories_and_the_tree_says_so():
    tree = exactree.fit({"n": ["1", "1", "4"]}, [0, 0, 1], penalty=0.01).tree
    assert tree.to_dict()["features"] == [
        {"name": "n", "type": "categorical", "values": ["1", "4"]}
    ]
    assert list(column_types(tree.domain.features)) == ["categorical columns: n"]
    assert tree.predict({"n": [4, 1]}).tolist() == [1, 0]


def test_a_report_shows_the_leaves_that_no_row_reaches():
    X = np.arange(20)[:, None]
    tree = as_model(DecisionTreeClassifier().fit(X, X[:, 0] % 2))
    page = exactree.report(tree, data={"x0": [0, 1, 2, 3, 4]}).html
    assert (tree.leaves, len(re.findall(r"no rows\s*</td>", page))) == (20, 15)


def test_a_probe_at_scikit_learns_own_threshold_goes_right():
    fitted = DecisionTreeClassifier().fit([[0.1], [0.2]], [0, 1])
    assert fitted.tree_.threshold[0] == 0.15000000223517418
    assert as_model(fitted).predict([[0.15000000223517418]]) == [1]


@pytest.mark.parametrize("consumer", [*consumers.EXACT, consumers.by_scikit_learn])
def test_the_learned_way_of_nan_survives_export(consumer):
    tree = as_model(DecisionTreeClassifier().fit([[1], [2], [NAN]], [0, 1, 0]))
    assert consumer(tree, pd.DataFrame({"x0": [1, 2, NAN]})) == [0, 1, 0]


def test_a_threshold_of_infinity_asks_whether_it_is_missing():
    fitted = DecisionTreeClassifier().fit([[1], [2], [NAN]], [0, 0, 1])
    assert fitted.tree_.threshold[0] == np.inf
    assert as_model(fitted).nodes[0].test.is_missing
    assert_same(fitted, [1, 1e30, NAN])


@pytest.mark.parametrize("depth", [2, None])
def test_a_forest_goes_by_its_mean_probability_and_its_rule_for_ties(depth):
    fitted = RandomForestClassifier(4, max_depth=depth, random_state=0).fit(*training(0, 2))
    rows = probes(as_model(fitted)).to_numpy()
    votes = np.mean([member.predict(rows) for member in fitted.estimators_], axis=0)
    theirs = fitted.predict(rows)
    assert ((votes > 0.5) != theirs).any() if depth else (votes == 0.5).any()
    assert_array_equal(as_model(fitted).predict(rows), theirs)


def test_sql_rounds_dates_as_xgboost_does():
    days = pd.DataFrame({"day": np.arange(20180120, 20180140)})
    make = xgboost.XGBClassifier(n_estimators=2, min_child_weight=0, n_jobs=1)
    fitted = make.fit(days, days["day"] > 20180130)
    answers = consumers.by_sqlite(exactree.minimize(fitted).tree, days)
    assert answers == fitted.predict(days).tolist()
    assert len(set(answers)) == 2


@pytest.mark.parametrize(("labels", "text"), [(2, "5E-1"), (2, "[5E-1]"), (3, "[1E-1,9E-1,-5E-1]")])
def test_every_spelling_of_base_score_loads(labels, text):
    X, y = training(0, labels)
    fitted = xgboost.XGBClassifier(n_estimators=2, n_jobs=1).fit(X, y)
    document = json.loads(fitted.get_booster().save_raw("json"))
    document["learner"]["learner_model_param"]["base_score"] = text
    fitted.load_model(bytearray(json.dumps(document).encode()))
    assert_array_equal(as_model(document).predict(X), fitted.predict(X))


def test_after_early_stopping_each_object_keeps_its_own_trees(tmp_path):
    X, y = training(0, 0)
    make = xgboost.XGBRegressor(n_estimators=30, early_stopping_rounds=3, n_jobs=1)
    fitted = make.fit(X, y, eval_set=[training(1, 0)], verbose=False)
    booster = fitted.get_booster()
    fitted.save_model(tmp_path / "model.json")
    assert len(as_model(fitted).trees) < len(as_model(booster).trees)
    assert_array_equal(as_model(fitted).predict(X), fitted.predict(X))
    assert_array_equal(as_model(booster).predict(X), booster.inplace_predict(X))
    assert exactree.load(tmp_path / "model.json") == as_model(fitted)


@pytest.mark.parametrize("y", [[0, 0, 9, 5, 9], [9, 5, 9, 0, 0], [0, 0, 9, 9, 9], [9, 9, 9, 0, 0]])
def test_zero_as_missing_goes_as_in_lightgbm(y):
    X = np.repeat([[-2], [-1], [0], [1], [2]], 5, axis=0)
    fitted = (
        consumers.import_lightgbm()
        .LGBMRegressor(**QUIET, zero_as_missing=True)
        .fit(X, np.repeat(y, 5))
    )
    assert_same(fitted, [0, -0.0, 1e-36, -1e-36, 1e-34, -1e-34, NAN, -2, -1, 1, 2])


def test_lightgbm_trained_without_nan_takes_it_for_zero():
    X = np.repeat([[-3], [-1], [1]], 5, axis=0)
    fitted = consumers.import_lightgbm().LGBMRegressor(**QUIET).fit(X, X[:, 0] < -2)
    low, zero, gap = as_model(fitted).predict([[-3], [0], [NAN]])
    assert gap == zero != low
    assert_same(fitted, [-3, 0, NAN])


def test_category_zero_alone_on_one_side_goes_as_in_lightgbm():
    X = np.repeat(np.arange(35), 20)[:, None]
    make = consumers.import_lightgbm().LGBMRegressor(**QUIET, min_data_per_group=1, num_leaves=2)
    fitted = make.fit(X, X[:, 0] == 0, categorical_feature=[0])
    assert as_model(fitted).trees[0].nodes[0].test.values == (0,)
    assert_same(fitted, [*range(35), NAN, -1, 99])


def test_impure_leaves_keep_their_probabilities_in_onnx():
    content = exactree.export(impure(), format="onnx")
    labels, shares = consumers.run_onnx(content, np.array([[0.0], [1.0]]))
    assert labels.tolist() == ["a", "a"]
    assert_allclose(shares, [[0.6, 0.4], [0.9, 0.1]], rtol=1e-7)


def test_a_printed_threshold_is_not_rounded():
    tree = tree_on_x(at_most(0.3495, 1, 2), {"label": 0}, {"label": 1})
    assert exactree.export(tree, format="rules") == "if x ≤ 0.3495 then 0\nif x > 0.3495 then 1\n"


@pytest.mark.parametrize("pair", [(0.1, np.nextafter(0.1, 1)), (1_700_000_000, 1_700_000_001)])
def test_a_threshold_separates_adjacent_values_also_after_export(pair):
    rows = pd.DataFrame({"x": pair})
    tree = exactree.fit(rows, [0, 1], penalty=0.01).tree
    assert [consumer(tree, rows) for consumer in consumers.EXACT] == [[0, 1]] * 5
