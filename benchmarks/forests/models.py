"""The Pipelines that are audited. The peers' environment imports this too."""

from pathlib import Path
from typing import Any

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

KINDS = ("xgboost", "lightgbm", "forest")
# For each table, a column that should raise the score
RISING = {"credit": "Income", "adult": "hours_per_week"}


def table(shared: Path, name: str) -> tuple[Any, Any]:
    X = pd.read_csv(shared / "data" / "raw" / f"{name}.csv")
    y = X.pop(X.columns[-1])
    return X.astype(dict.fromkeys(X.select_dtypes("number"), float)), (y == y.max()).astype(int)


def estimator(kind: str, **options: Any) -> Any:
    options |= {"n_jobs": 1, "random_state": 0}
    if kind == "xgboost":
        return XGBClassifier(n_estimators=200, max_depth=5, **options)
    if kind == "lightgbm":
        return LGBMClassifier(verbose=-1, **options)
    return RandomForestClassifier(100, max_depth=6, **options)


def pipeline(kind: str, X: Any, y: Any, rising: str | None = None, scaled: bool = True) -> Any:
    """Without `scaled` it has no step that ONNX computes in float32, or cannot convert."""
    numbers = list(X.select_dtypes("number"))
    words = [name for name in X if name not in numbers]
    for_numbers = [SimpleImputer(strategy="median"), *[StandardScaler()] * scaled]
    for_words = [SimpleImputer(strategy="most_frequent")] * scaled
    for_words.append(OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    steps = ColumnTransformer(
        [
            ("numbers", make_pipeline(*for_numbers), numbers),
            ("words", make_pipeline(*for_words), words),
        ]
    )
    options = {}
    if rising is not None:
        signs = [int(name == f"numbers__{rising}") for name in steps.fit(X).get_feature_names_out()]
        options["monotone_constraints"] = tuple(signs) if kind == "xgboost" else signs
    return make_pipeline(steps, estimator(kind, **options)).fit(X, y)
