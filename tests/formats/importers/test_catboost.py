import catboost
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import exactree
from exactree.formats.models import as_model
from tests.probes import probes, training

SMALL = {"iterations": 9, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (0, {}),
        (0, {"loss_function": "Poisson"}),
        (0, {"grow_policy": "Lossguide", "nan_mode": "Max"}),
        (2, {}),
        (2, {"grow_policy": "Depthwise", "boost_from_average": True}),
        (3, {"nan_mode": "Max"}),
        (3, {"loss_function": "MultiClassOneVsAll"}),
    ],
)
def test_a_model_predicts_as_in_catboost(labels, options, tmp_path):
    X, y = training(labels, labels)
    make = catboost.CatBoostClassifier if labels else catboost.CatBoostRegressor
    fitted = make(**SMALL, **options).fit(X, np.array(list("cab"))[y] if labels else np.abs(y))
    model = as_model(fitted)
    rows = probes(model).to_numpy()
    if labels:
        assert_array_equal(model.predict(rows), fitted.predict(rows).ravel())
        assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows), atol=1e-6)
    else:
        assert_allclose(
            model.predict(rows), fitted.predict(rows), rtol=1e-6 if model.link else 1e-14
        )
    fitted.save_model(tmp_path / "model.json", format="json")
    assert exactree.load(tmp_path / "model.json") == model


def fitted_on(values, **options):
    X, y = training(0, 2)
    kinds = [values[(2 * label + at % 3) % len(values)] for at, label in enumerate(y)]
    pool = catboost.Pool(pd.DataFrame({"a": X[:, 0], "kind": kinds}), y, cat_features=["kind"])
    return catboost.CatBoostClassifier(**SMALL, **options).fit(pool), pool


@pytest.mark.parametrize("values", [["Liège", "b", "c d", "e"], [3, 0, 17, 5]])
def test_one_hot_categories_are_followed(values, tmp_path):
    fitted, pool = fitted_on(values, one_hot_max_size=9)
    fitted.save_model(tmp_path / "model.json", format="json", pool=pool)
    model = exactree.load(tmp_path / "model.json")
    rows = probes(model)
    assert "kind" in model.tested
    assert_array_equal(model.predict(rows), fitted.predict(rows))
    if isinstance(values[0], int):
        assert as_model(fitted) == model
    else:
        with pytest.raises(exactree.InputError, match=r'"kind".*only hashes.*pool=pool'):
            as_model(fitted)


def test_what_cannot_be_matched_is_refused_by_name(tmp_path):
    fitted, _ = fitted_on([1, 2, 3, 4], one_hot_max_size=1)
    with pytest.raises(exactree.InputError, match="one_hot_max_size"):
        as_model(fitted)
    fitted.save_model(tmp_path / "model.cbm")
    with pytest.raises(exactree.InputError, match="CatBoost's binary format"):
        exactree.load(tmp_path / "model.cbm")
