import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from exactree import decide, minimize

X = np.random.default_rng(0).random((2000, 12))


@pytest.mark.parametrize("kind", [XGBClassifier, RandomForestClassifier])
def test_a_large_forest_is_given_up_with_its_bound_and_the_verbs_that_serve(kind):
    forest = kind(n_estimators=40, max_depth=5, n_jobs=1, random_state=0).fit(X, X.sum(axis=1) > 6)
    result = minimize(forest)
    assert (result.status, result.stopped_by) == ("unknown", "size")
    assert result.lower_bound > 20
    assert all(word in str(result) for word in ("out of reach", "frontier", "prove", "explain"))
    assert decide(forest, max_size=20).answer == "no"


def test_many_trees_with_a_simple_function_are_still_minimised():
    rows = X.round(1)
    forest = XGBClassifier(n_estimators=100, max_depth=4, n_jobs=1, min_child_weight=0)
    result = minimize(forest.fit(rows, (rows[:, 0] > 0.5) & (rows[:, 1] > 0.3)), missing=False)
    assert (result.status, result.size, result.notes) == ("optimal", 2, [])
