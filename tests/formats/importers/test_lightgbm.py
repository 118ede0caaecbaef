import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import exactree
from exactree.formats.models import as_model
from tests.consumers import import_lightgbm
from tests.probes import probes, training, with_categories

lightgbm = import_lightgbm()
SMALL = {"n_estimators": 4, "num_leaves": 6, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


@pytest.mark.parametrize("labels", [0, 2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
        {"boosting_type": "dart"},
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_a_model_is_imported_exactly_from_every_form(labels, options, seed):
    make = lightgbm.LGBMClassifier if labels else lightgbm.LGBMRegressor
    fitted = make(**SMALL, **options).fit(*training(seed, labels, gaps=seed))
    model = as_model(fitted)
    rows = probes(model).to_numpy()
    assert_array_equal(model.predict(rows), fitted.predict(rows))
    assert exactree.parse(fitted.booster_.model_to_string()) == model
    assert exactree.parse(json.dumps(fitted.booster_.dump_model())) == model


@pytest.mark.parametrize("values", [list("abcdefghijk"), list(range(10, 45))])
def test_named_categories_labels_and_names_with_spaces_are_followed(values):
    X, y = with_categories(1, 3, values)
    spaced = {"a": "a b"}
    make = lightgbm.LGBMClassifier(**SMALL, min_data_per_group=5, cat_smooth=1)
    fitted = make.fit(X.rename(columns=spaced), np.array(list("cab"))[y])
    model = as_model(fitted)
    rows = probes(model).rename(columns={"a_b": "a b"}).astype({"kind": "category"})
    assert "kind" in model.tested
    assert_array_equal(model.predict(rows), fitted.predict(rows))
    assert as_model(fitted.booster_.dump_model()) == as_model(fitted.booster_)


@pytest.mark.parametrize("margin", [0, 1e-17, 1.1e-16, 1.6e-16, 1.7e-16, 3e-16])
def test_a_tiny_margin_goes_as_in_lightgbm(margin):
    fitted = lightgbm.LGBMClassifier(**SMALL).fit([[0], [0]], [0, 1])
    text = re.sub(r"leaf_value=.*", f"leaf_value={margin}", fitted.booster_.model_to_string())
    text = re.sub(r"tree_sizes=.*\n", "", text)
    [share] = lightgbm.Booster(model_str=text).predict([[0]])
    assert exactree.parse(text).predict([[0]]) == [share > 1 - share]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"linear_tree": True}, "linear_tree"),
        ({"reg_sqrt": True}, "sqrt"),
        ({"objective": "binary"}, "binary"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(options, message):
    with pytest.raises(exactree.InputError, match=message):
        as_model(lightgbm.LGBMRegressor(**SMALL, **options).fit(*training(0, 2)))


@pytest.mark.parametrize("objective", ["poisson", "gamma", "tweedie", "cross_entropy"])
def test_a_regression_goes_through_its_link(objective):
    X, y = training(0, 0)
    fitted = lightgbm.LGBMRegressor(n_estimators=4, n_jobs=1, verbose=-1, objective=objective)
    rows = probes(model := as_model(fitted.fit(X, np.abs(y) / np.abs(y).max()))).to_numpy()
    assert_allclose(model.predict(rows), fitted.predict(rows), rtol=1e-15)
