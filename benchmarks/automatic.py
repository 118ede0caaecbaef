"""The automatic fit on raw tables, beside CART and XGBoost, and on up to a million rows.

Each split holds out a quarter of the rows. The peers get one-hot categories, and gaps as they are.
"""

import resource
import statistics
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import exactree
from benchmarks.harness import Row, print_table, run_parts

TABLES = ("adult", "ames", "cells", "credit", "german", "lending")
SPLITS = 5
TUNING = {"max_leaf_nodes": [4, 8, 16, 32, 64, 128, 256], "min_samples_leaf": [1, 20, 50]}


def split(path: Path, seed: int) -> list[Any]:
    """The raw columns, the one-hot columns and the target, each as (training, held out)."""
    frame = pd.read_csv(path)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    labels = np.unique(y, return_inverse=True)[1] if y.dtype == object else None
    arrays = X, pd.get_dummies(X).to_numpy(np.float32), y if labels is None else labels
    return train_test_split(*arrays, random_state=seed, stratify=labels)


def scores(model: Any, X: Any, y: Any) -> tuple[float, float]:
    """AUC and accuracy for two labels, or else R² twice."""
    if y.max() > 1:
        return (metrics.r2_score(y, model.predict(X)),) * 2
    auc = metrics.roc_auc_score(y, model.predict_proba(X)[:, 1])
    return auc, metrics.accuracy_score(y, model.predict(X))


def cart(y: Any, leaves: int | None = None) -> Any:
    kind = DecisionTreeRegressor if y.max() > 1 else DecisionTreeClassifier
    return kind(max_leaf_nodes=leaves and max(leaves, 2), random_state=0)


def tuned_cart(X: Any, y: Any) -> Any:
    return GridSearchCV(cart(y), TUNING, scoring="r2" if y.max() > 1 else "roc_auc", cv=3).fit(X, y)


def trial(path: Path, seed: int) -> Row:
    raw, held_raw, X, held, y, truth = split(path, seed)
    result = exactree.fit(raw, y, threads=1)
    booster = (XGBRegressor if y.max() > 1 else XGBClassifier)(n_jobs=1, max_depth=4, eta=0.1)
    ours = scores(result.tree, held_raw, truth)
    alike = scores(cart(y, result.leaves).fit(X, y), held, truth)
    return {
        "leaves": result.leaves,
        "AUC or R²": ours[0],
        "CART's": alike[0],
        "tuned CART's": scores(tuned_cart(X, y), held, truth)[0],
        "XGBoost's": scores(booster.fit(X, y), held, truth)[0],
        "accuracy": ours[1],
        "CART's accuracy": alike[1],
        "optimal": result.status == "optimal",
        "seconds": result.seconds,
    }


def means(name: str, rows: list[Row]) -> Row:
    return {"table": name} | {k: round(statistics.fmean(r[k] for r in rows), 4) for k in rows[0]}


def raw_tables(shared: Path) -> None:
    def rows() -> Iterator[Row]:
        every = []
        for name in TABLES:
            every += [trial(shared / f"data/raw/{name}.csv", seed) for seed in range(SPLITS)]
            yield means(name, every[-SPLITS:])
        yield means("all", every)

    print_table(f"Held-out means over {SPLITS} splits, on one thread", rows(), digits=4)


def churn(shared: Path) -> None:
    frame = pd.read_csv(shared / "data/raw/churn-synthetic.csv")
    print(f"\n{exactree.fit(frame.iloc[:, :-1], frame.iloc[:, -1])}")


def at_size(rows: int) -> Row:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 20))
    odds = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) - X[:, 3:8].sum(axis=1) / 2
    y = odds > random.logistic(size=rows)
    result, quick = exactree.fit(X, y), exactree.fit(X, y, penalty=0.001, time_limit=3)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    greedy = DecisionTreeClassifier(max_leaf_nodes=max(quick.leaves, 2)).fit(X, y)
    return {
        "rows": rows,
        "status": result.status,
        "leaves": result.leaves,
        "seconds": result.seconds,
        "peak MiB": round(peak / 1024),
        "with a penalty and 3 s: seconds": quick.seconds,
        "its errors": quick.errors,
        "CART's errors": int((greedy.predict(X) != y).sum()),
    }


def scaling(_shared: Path) -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        sizes = pool.map(at_size, (100_000, 300_000, 1_000_000))
        print_table("The automatic fit on 20 real columns, in its default minute", sizes)


def stopped(shared: Path) -> None:
    """Neither of these can be proven, and each stands beside a smaller problem that can."""
    cells, segment = (
        pd.read_csv(shared / f"data/{n}.csv") for n in ("raw/cells", "continuous/segment")
    )
    X, y = cells.iloc[:, :-1], cells.iloc[:, -1]
    options = {"penalty": 0.005, "time_limit": 20, "threads": 1}
    fits = ((depth, exactree.fit(X, y, max_depth=depth, **options)) for depth in (3, None))
    shown = {"status", "objective", "lower_bound", "leaves", "seconds"}
    rows = ({"depth": depth or "any"} | fit.model_dump(include=shown) for depth, fit in fits)
    print_table("raw/cells in 20 s", rows, digits=4)
    X, y = segment.iloc[:, :-1], segment.iloc[:, -1]
    path = exactree.fit_path(X, y, min_penalty=0.005, time_limit=20, threads=1)
    print(f"\nThe path on continuous/segment in 20 s:\n{path}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # held-out rows hold unseen categories
    run_parts(__doc__, {"raw": raw_tables, "churn": churn, "scaling": scaling, "stopped": stopped})
