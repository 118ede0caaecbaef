"""A small table as users have it, and Pipelines fitted on it."""

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble, tree
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

NUMBERS, WORDS = ["income", "debt"], ["job", "home"]
ESTIMATORS = {
    "tree": lambda: tree.DecisionTreeClassifier(max_depth=5, random_state=0),
    "forest": lambda: ensemble.RandomForestClassifier(4, max_depth=4, random_state=0),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=6, max_depth=4, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=6, n_jobs=1, verbose=-1),
}


def loans(labels=2, height=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": rng.normal(3000, 900, height).round(2),
            "job": rng.choice(
                ["fixed", "free lance", "né", "rare"], height, p=[0.5, 0.3, 0.18, 0.02]
            ),
            "debt": rng.integers(-2, 5, height) * 100.0,
            "home": rng.choice(["own", "rent"], height),
            "term": rng.choice([12, 24, 60], height),
            "note": [f"text {at}" for at in range(height)],
        }
    )
    y = X.income / 900 + 2 * (X.job == "fixed") - X.debt / 200 + (X.debt == 0) + (X.term == 24)
    y += (X.home == "own") + rng.normal(size=height) / 2
    for name in ("income", "job"):
        X.loc[gaps := rng.random(height) < 0.12, name] = np.nan
        y -= gaps
    y = y.to_numpy()
    return X, (y.argsort().argsort() * labels // height if labels else y)


def columns(numbers=None, words=None, term=None, **options):
    steps = [
        ("numbers", numbers or make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        ("words", words or OneHotEncoder(handle_unknown="ignore"), WORDS),
        ("term", term or OrdinalEncoder(), ["term"]),
    ]
    return ColumnTransformer(steps, **{"sparse_threshold": 0, **options})
