"""A booster whose table has cents, so that a rounded amount may fall on the wrong side."""

from functools import cache

import numpy as np
import xgboost

from tests.jobs import csv_of

FEATURES = ["income", "debt", "age"]


@cache
def lender():
    """Give the booster, its file, and its rows."""
    random = np.random.default_rng(0)
    rows = {
        "account": [f"4000123412341{at:05}" for at in range(200)],
        "income": random.uniform(10_000, 10_400, 200).round(2),
        "debt": random.uniform(20_000, 20_400, 200).round(2),
        "age": random.integers(18, 70, 200),
        "region": random.choice(["north", "south"], 200),
    }
    is_good = rows["income"] - rows["debt"] + 3 * rows["age"] > -9870
    X = np.column_stack([rows[name] for name in FEATURES])
    settings = {"objective": "binary:logistic", "max_depth": 3, "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(X, is_good, feature_names=FEATURES), 8)
    return booster, bytes(booster.save_raw("ubj")), rows


def is_approved(row):
    """Ask XGBoost itself."""
    values = [[float(row[name]) for name in FEATURES]]
    return lender()[0].predict(xgboost.DMatrix(values, feature_names=FEATURES))[0] > 0.5


def row_at(at):
    return {name: column[at] for name, column in lender()[2].items()}


def table():
    return csv_of(lender()[2])


@cache
def declined():
    return [at for at in range(200) if not is_approved(row_at(at))]
