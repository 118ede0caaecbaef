"""A forest's totals are those of adding its trees one by one, however many rows there are."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier

from exactree.formats.models import as_model
from exactree.model.dataset import Dataset

BOOSTERS = {
    "deeper than a crown": LGBMClassifier(
        n_estimators=25, num_leaves=60, min_child_samples=2, verbose=-1
    ),
    "single precision": XGBClassifier(n_estimators=25, max_depth=3, enable_categorical=True),
}


@pytest.mark.parametrize("booster", BOOSTERS.values(), ids=BOOSTERS)
def test_the_totals_are_added_in_order(booster):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2049, 3))).add_prefix("x").mask(lambda X: X > 1.5)
    X["kind"] = pd.Categorical(random.choice([*"abcde", None], len(X)))
    forest = as_model(booster.fit(X, random.integers(0, 3, len(X))))
    for height in (1, 63, 65, len(X)):
        rows = Dataset.within(forest.domain, X[:height], forest.tested, None)
        expected = np.zeros((height, 3), forest.precision)
        for tree, scores in zip(forest.trees, forest.scores, strict=True):
            expected += scores[tree.leaf_indices(rows.columns, height)]
        assert np.array_equal(forest.totals(rows.columns, height), expected)
