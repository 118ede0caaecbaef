"""Rows with their targets and a model's predictions, measured as their job calls for."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from exactree.evaluation import measures
from exactree.evaluation.measures import Array, Measured, RowShares
from exactree.model.feature import Value


@dataclass(frozen=True)
class Outcomes:
    """`truth` and `said` are numbers, or positions among `labels`.

    A policy has `values[row, label]` instead of a truth: its outcome or cost under each label.
    Under the `loss` "poisson" or "survival", `said` is a rate of `amounts` for each of the
    `exposures`, and under "survival" `truth` is a duration.
    """

    truth: Array
    said: Array
    weights: Array
    labels: list[Value] | None = None
    shares: RowShares | None = None
    positive: int = 0
    values: Array | None = None
    loss: str | None = None
    amounts: Array | None = None
    exposures: Array | None = None

    @classmethod
    def joined(cls, parts: list["Outcomes"]) -> "Outcomes":
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(p, name) for p in parts]) for name in parts[0]._arrays
        }
        if shares := [part.shares for part in parts if part.shares is not None]:
            arrays["shares"] = RowShares.joined(shares)
        return replace(parts[0], **arrays)

    @property
    def _arrays(self) -> list[str]:
        return [
            each.name for each in fields(self) if isinstance(getattr(self, each.name), np.ndarray)
        ]

    def take(self, rows: Array) -> "Outcomes":
        """Give those of these rows that have weight."""
        rows = rows[self.weights[rows] > 0]
        taken: dict[str, Any] = {name: getattr(self, name)[rows] for name in self._arrays}
        taken["weights"] = taken["weights"] / taken["weights"].max(initial=0)
        return replace(self, **taken, shares=self.shares and self.shares.take(rows))

    def measured(self) -> dict[str, Measured]:
        """Give every measure that these rows define. All of them must have weight."""
        if not len(self.said):
            return {}
        if self.values is not None:
            found = self._of_a_policy(self.values)
        else:
            found = self._of_numbers() if self.labels is None else self._of_labels()
        return {name: each for name, each in found.items() if each is not None}

    @property
    def own_measure(self) -> str:
        """The name of the one measure that says most about how well the rows are told apart."""
        if self.values is not None:
            return "value"
        if self.labels is not None:
            return "auc"
        return {"survival": "concordance", "poisson": "deviance", "gamma": "deviance"}.get(
            self.loss or "", "r2"
        )

    def measure(self, name: str) -> Measured | None:
        """Give one of `measured`. The AUC is found without the many other measures of labels."""
        if name == "auc" and self.shares is not None:
            return measures.auc(self.truth.astype(np.intp), self.shares, self.weights)
        return self.measured().get(name)

    def always(self) -> dict[Value, Measured]:
        """Of a policy: give the value of one label for everybody, for each label."""
        if self.values is None:
            return {}
        means = (measures.mean(column, self.weights) for column in self.values.T)
        return {label: m for label, m in zip(self.labels or (), means, strict=True) if m}

    def _of_a_policy(self, values: Array) -> dict[str, Measured | None]:
        chosen = values[np.arange(len(values)), self.said]
        share = measures.rate(self.said == self.positive, self.weights)
        return {"value": measures.mean(chosen, self.weights), "share": share}

    def _of_numbers(self) -> dict[str, Measured | None]:
        truth, said, weights = self.truth, self.said, self.weights
        if self.amounts is not None and self.exposures is not None:
            found = {"deviance": measures.deviance(self.amounts, said * self.exposures, weights, 1)}
            if self.loss == "survival":
                return found | {
                    "concordance": measures.concordance(truth, self.amounts, said, weights)
                }
            return found | {"mae": measures.mae(truth, said * self.exposures, weights)}
        found = {"r2": measures.r2(truth, said, weights), "mae": measures.mae(truth, said, weights)}
        if self.loss == "gamma" and (truth > 0).all():
            found["deviance"] = measures.deviance(truth, said, weights, 2)
        return found

    def _of_labels(self) -> dict[str, Measured | None]:
        truth, said, weights = self.truth.astype(np.intp), self.said, self.weights
        has, picked = truth == self.positive, said == self.positive
        found = {
            "accuracy": measures.rate(truth == said, weights),
            "balanced_accuracy": measures.balanced_accuracy(truth, said, weights),
            "sensitivity": measures.rate(picked[has], weights[has]),
            "specificity": measures.rate(~picked[~has], weights[~has]),
            "precision": measures.rate(has[picked], weights[picked]),
            "npv": measures.rate(~has[~picked], weights[~picked]),
            "share": measures.rate(picked, weights),
        }
        if self.shares is not None:
            found["auc"] = measures.auc(truth, self.shares, weights)
            found["brier"] = measures.brier(truth, self.shares, weights)
        return found
