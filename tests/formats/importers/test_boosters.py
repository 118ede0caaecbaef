"""What the boosting libraries do that their trees alone do not show."""

import json
from itertools import combinations

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier

import exactree
from exactree.formats.models import as_model
from tests.probes import training

QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


def stopped_early(tmp_path, labels, **options):
    X, y = training(0, labels)
    fitted = xgboost.XGBClassifier(n_estimators=40, early_stopping_rounds=4, n_jobs=1, **options)
    fitted.fit(X[:70], y[:70], eval_set=[(X[70:], y[70:])], verbose=False)
    fitted.save_model(tmp_path / "model.json")
    assert fitted.best_iteration + 1 < fitted.get_booster().num_boosted_rounds()
    return fitted, X, tmp_path / "model.json"


def test_a_booster_has_all_the_trees_of_an_estimator_s_file(tmp_path):
    fitted, X, path = stopped_early(tmp_path, 3)
    booster = xgboost.Booster(model_file=path)
    assert_allclose(as_model(booster).predict_proba(X), booster.inplace_predict(X), atol=1e-6)
    assert_allclose(exactree.load(path).predict_proba(X), fitted.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("labels", [2, 3])
def test_an_old_file_has_its_parallel_trees_among_the_estimator_s_attributes(tmp_path, labels):
    fitted, X, path = stopped_early(tmp_path, labels, num_parallel_tree=3, subsample=0.7)
    document = json.loads(path.read_text())
    del document["learner"]["gradient_booster"]["model"]["gbtree_model_param"]["num_parallel_tree"]
    document["learner"]["attributes"]["scikit_learn"] = '{"num_parallel_tree": 3}'
    assert_allclose(as_model(document).predict_proba(X), fitted.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("seen", [[0, 2, 4], [1, 3]])
def test_catboost_keeps_its_labels_when_training_lacks_a_class(seen):
    X, y = training(0, len(seen))
    fitted = CatBoostClassifier(4, depth=2, classes_count=5, loss_function="MultiClass", **QUIET)
    model = as_model(fitted.fit(X, np.array(seen)[y]))
    assert_array_equal(model.predict(X), fitted.predict(X).ravel())
    assert_allclose(model.predict_proba(X), fitted.predict_proba(X)[:, seen])


def test_lightgbm_rounds_an_array_of_integers_and_not_one_of_floats():
    X = 2**25 + np.arange(300)[:, None]
    y = np.random.default_rng(0).normal(size=300)
    fitted = lightgbm.LGBMRegressor(n_estimators=3, min_child_samples=2, verbose=-1)
    fitted.fit(X.astype(float), y)
    assert (fitted.predict(X) != fitted.predict(X.astype(float))).any()
    for source in (fitted, fitted.booster_.model_to_string()):
        model = exactree.parse(exactree.export(source))
        for rows in (X, X.astype(float)):
            assert_array_equal(model.predict(rows), fitted.predict(rows))
        assert_array_equal(as_model(model, X).predict(X.tolist()), fitted.predict(X))


def test_what_a_later_version_may_add_is_refused_by_name(tmp_path):
    X, y = training(0, 2)
    document = json.loads(stopped_early(tmp_path, 2)[2].read_text())
    learner = document["learner"]
    for holder in (
        learner,
        learner["learner_model_param"],
        learner["gradient_booster"]["model"]["trees"][0],
    ):
        holder["leaf_scale"] = 2
        with pytest.raises(exactree.InputError, match="leaf_scale"):
            as_model(document)
        del holder["leaf_scale"]
    fitted = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1).fit(X, y)
    for line in ("label_index=", "shrinkage="):
        text = fitted.booster_.model_to_string().replace(line, f"leaf_scale=2\n{line}", 1)
        with pytest.raises(exactree.InputError, match="leaf_scale"):
            as_model(text)
    with pytest.raises(exactree.InputError, match="pred_early_stop"):
        as_model(fitted.set_params(pred_early_stop=True))


@pytest.mark.parametrize("values", [["north", "south", "west", "east"], [4, 7, 9, 2]])
def test_any_two_boosters_of_one_table_with_categories_are_compared(values):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": pd.Categorical(rng.choice(values, 200)), "n": rng.normal(size=200)})
    y = ((X.area == values[1]) + X.n + rng.normal(size=200) > 0.5) * 1
    fewer = X[X.area != values[0]].assign(
        area=lambda rows: rows.area.cat.remove_unused_categories()
    )
    boosters = [
        xgboost.XGBClassifier(n_estimators=3, enable_categorical=True, n_jobs=1).fit(X, y),
        xgboost.XGBClassifier(n_estimators=2, enable_categorical=True).fit(fewer, y[fewer.index]),
        lightgbm.LGBMClassifier(n_estimators=3, learning_rate=1, verbose=-1).fit(X, y),
        HistGradientBoostingClassifier(max_iter=2, learning_rate=1).fit(fewer, y[fewer.index]),
    ]
    if isinstance(values[0], int):
        options = {"cat_features": ["area"], "one_hot_max_size": 9, "depth": 2}
        boosters.append(CatBoostClassifier(3, **options, **QUIET).fit(X, y))
    for a, b in combinations(boosters, 2):
        result = exactree.equivalent(as_model(a).to_dict(), b, certificate=True)
        takes = [as_model(each).domain.by_name["area"] for each in (a, b)]
        assert takes[0] == takes[1] or '"area"' in result.notes[0], takes
        assert exactree.verify(result.certificate).value == "no"
        point = [result.counterexample]
        assert as_model(a).predict(point) != as_model(b).predict(point)
