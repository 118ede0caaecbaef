import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

import exactree
from exactree.formats.models import as_model
from tests.probes import probes, training, with_categories

SMALL = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1}


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (0, {}),
        (0, {"objective": "reg:absoluteerror"}),
        (0, {"tree_method": "exact", "gamma": 5}),
        (2, {}),
        (2, {"objective": "binary:logitraw", "base_score": 0.3}),
        (2, {"objective": "binary:hinge"}),
        (2, {"num_parallel_tree": 2, "subsample": 0.5, "base_score": 0.3}),
        (3, {}),
        (4, {"objective": "multi:softmax"}),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_a_model_is_imported_exactly_from_every_form(labels, options, seed):
    make = xgboost.XGBClassifier if labels else xgboost.XGBRegressor
    fitted = make(**SMALL, **options).fit(*training(seed, labels, gaps=seed))
    model = as_model(fitted)
    rows = probes(model).to_numpy()
    assert_array_equal(model.predict(rows), fitted.predict(rows))
    for form in ("json", "ubj"):
        assert exactree.parse(bytes(fitted.get_booster().save_raw(form))) == model


@pytest.mark.parametrize("labels", [0, 2, 3])
def test_dart_weighs_its_trees_as_the_estimator_and_the_booster_each_do(labels):
    make = xgboost.XGBClassifier if labels else xgboost.XGBRegressor
    fitted = make(**SMALL, booster="dart", rate_drop=0.5).fit(*training(0, labels))
    rows = probes(as_model(fitted)).to_numpy()
    booster = fitted.get_booster()
    for source, margins in (
        (fitted, fitted.predict(rows, output_margin=True)),
        (booster, booster.predict(xgboost.DMatrix(rows), output_margin=True)),
    ):
        model = as_model(source)
        totals = model.totals(dict(zip(model.domain.by_name, rows.T, strict=True)), len(rows))
        assert_array_equal(totals[:, labels == 2 :].ravel(), margins.ravel())


@pytest.mark.parametrize("objective", ["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox"])
def test_a_regression_goes_through_its_link(objective):
    X, y = training(0, 0)
    fitted = xgboost.XGBRegressor(**SMALL, objective=objective).fit(X, np.abs(y))
    rows = probes(model := as_model(fitted)).to_numpy()
    assert_allclose(model.predict(rows), fitted.predict(rows), rtol=3e-7)


@pytest.mark.parametrize("values", [list("abcdefghijk"), list(range(10, 45))])
def test_named_categories_are_followed(values):
    X, y = with_categories(1, 3, values)
    fitted = xgboost.XGBClassifier(**SMALL, enable_categorical=True).fit(X, y)
    model = as_model(fitted)
    rows = probes(model).astype({"kind": X["kind"].dtype})
    assert "kind" in model.tested
    assert_array_equal(model.predict(rows), fitted.predict(rows))


def test_numbered_and_unseen_categories_are_followed():
    X, y = with_categories(1, 0, list(range(35)))
    make = xgboost.XGBRegressor(**SMALL, enable_categorical=True, feature_types=list("qcq"))
    fitted = make.fit(X.to_numpy(float), y)
    rows = probes(as_model(fitted)).to_numpy(float)
    assert_array_equal(as_model(fitted).predict(rows), fitted.predict(rows))


@pytest.mark.parametrize("margin", [0, 5e-8, 8.940696e-8, 8.940697e-8, 8.940698e-8, 2e-7])
def test_a_tiny_margin_goes_as_in_xgboost(margin):
    fitted = xgboost.XGBClassifier(n_estimators=1, base_score=0.5).fit([[0], [0]], [0, 1])
    document = json.loads(fitted.get_booster().save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"] = [
        1.0 * margin
    ]
    fitted.load_model(bytearray(json.dumps(document).encode()))
    assert_array_equal(as_model(document).predict([[0]]), fitted.predict([[0]]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"booster": "gblinear"}, "gblinear"),
        ({"objective": "binary:hinge"}, "binary:hinge"),
        ({"objective": "reg:quantileerror", "quantile_alpha": np.array([0.1, 0.9])}, "several"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(options, message):
    with pytest.raises(exactree.InputError, match=message):
        as_model(xgboost.XGBRegressor(**SMALL, **options).fit(*training(0, 2)))


def test_categories_that_xgboost_garbles_are_refused():
    X = pd.DataFrame({"town": pd.Categorical(["Liège", "Mons"])})
    with pytest.raises(exactree.InputError, match="not ASCII"):
        as_model(xgboost.XGBRegressor(**SMALL, enable_categorical=True).fit(X, [0, 1]))


@pytest.mark.parametrize(
    ("key", "saying"), [("weight_drop", "1 weights for 4"), ("novelty", "unknown key")]
)
def test_a_later_version_s_key_is_not_passed_over(key, saying):
    booster = xgboost.XGBRegressor(**SMALL).fit(*training(0, 0)).get_booster()
    document = json.loads(booster.save_raw("json"))
    document["learner"]["gradient_booster"]["model"][key] = [0.5]
    with pytest.raises(exactree.InputError, match=saying):
        as_model(document)
