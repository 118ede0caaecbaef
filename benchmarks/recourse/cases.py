"""The tables, models and actions. The peers' environment imports this too."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

TREES = 200
# For each table: the outcome that people want, the columns that may rise, and those that may fall.
TABLES: dict[str, tuple[Any, list[str], list[str]]] = {
    "fico": (
        0,
        ["AverageMInFile", "MSinceMostRecentInqexcl7days", "NumSatisfactoryTrades"],
        [
            "NetFractionRevolvingBurden",
            "NetFractionInstallBurden",
            "NumInqLast6M",
            "NumRevolvingTradesWBalance",
            "PercentTradesWBalance",
        ],
    ),
    "credit": ("good", ["Seniority", "Income", "Assets"], ["Expenses", "Debt", "Amount", "Time"]),
    "german": (
        "good",
        [],
        [
            "duration_in_month",
            "credit_amount",
            "number_of_existing_credits_at_this_bank",
            "installment_rate_in_percentage_of_disposable_income",
        ],
    ),
    "adult": (">50K", ["education_num", "capital_gain", "hours_per_week"], []),
}


@dataclass(frozen=True)
class Case:
    """With `is_free` every number may change, and else only the table's listed ones, one way."""

    table: str
    path: str
    is_free: bool = False

    def rows(self) -> tuple[Any, Any]:
        """The wanted outcome is 1."""
        X = pd.read_csv(Path(self.path))
        y = X.pop(X.columns[-1])
        return X, (y == TABLES[self.table][0]).astype(int)

    def actions(self, X: Any) -> dict[str, str]:
        if self.is_free:
            return dict.fromkeys(X.select_dtypes("number"), "any")
        _, rising, falling = TABLES[self.table]
        return dict.fromkeys(rising, "up") | dict.fromkeys(falling, "down")

    def pipeline(self) -> tuple[Any, Any]:
        """Give a Pipeline on the raw columns, and those."""
        X, y = self.rows()
        words = list(X.select_dtypes(exclude="number"))
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        steps = make_column_transformer((encoder, words), remainder="passthrough")
        return make_pipeline(steps, _booster()).fit(X, y), X

    def plain(self) -> tuple[Any, Any, dict[str, str]]:
        """Give a booster, its table and the actions, as the peers take them: numbers, no gaps."""
        X, y = self.rows()
        whole = X.notna().all(axis=1)
        numbers = pd.get_dummies(X[whole]).astype(float)
        numbers.columns = numbers.columns.str.replace(r"\W", "_", regex=True)
        return _booster().fit(numbers, y[whole]), numbers, self.actions(X)


def _booster() -> Any:
    return LGBMClassifier(n_estimators=TREES, n_jobs=1, random_state=0, verbose=-1)


def declined(model: Any, X: Any, count: int) -> Any:
    """Draw people whom the model declines, each once unless there are too few."""
    people = X[model.predict(X) == 0]
    return people.sample(count, replace=count > len(people), random_state=0)
