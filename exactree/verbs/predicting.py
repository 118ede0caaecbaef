"""The verbs that put a model to rows."""

from typing import Any

import numpy as np
from pydantic import Field

from exactree.evaluation.results import EvaluateOptions, Evaluation
from exactree.formats.exporters import Returns
from exactree.model.dataset import Dataset
from exactree.model.feature import Value
from exactree.model.forest import Model, trees_of
from exactree.model.outline import plain
from exactree.model.table import Table
from exactree.model.tree import Tree
from exactree.problem.options import Settings
from exactree.problem.results import Facts
from exactree.verbs.verb import MODEL, Input, Verb


class PredictOptions(Settings):
    returns: Returns = Field(
        "label", description="Each row's label, the probability of each label, or its leaf."
    )
    check_domain: bool | None = Field(
        None,
        description="Refuse a row outside the model's domain. "
        "Default: true, but a fitted tree takes the row with a warning.",
    )


class Predictions(Facts):
    predictions: list[Value | list[int | float]] = Field(
        description="One for each row, in order. Probabilities, and a forest's leaves, are lists."
    )
    labels: list[Value] | None = Field(
        None, description="The order of the probabilities.", exclude_if=lambda given: not given
    )
    warnings: list[str] = Field([], exclude_if=lambda given: not given)

    def __str__(self) -> str:
        rows = [*([self.labels] if self.labels else []), *self.predictions]
        return "\n".join(
            "\t".join(map(plain, r)) if isinstance(r, list) else plain(r) for r in rows
        )


def predict(model: Model, data: Table, **options: Any) -> Predictions:
    settings = PredictOptions.of(**options)
    rows = Dataset.within(model.domain, data, model.tested, settings.check_domain)
    labels = None
    if settings.returns == "probability":
        said, labels = model.proba_codes(rows.columns, rows.height), sorted(model.classes)
    elif settings.returns == "leaf":
        leaves: Any = [tree.leaf_indices(rows.columns, rows.height) for tree in trees_of(model)]
        said = leaves[0] if isinstance(model, Tree) else np.column_stack(leaves)
    else:
        said = model.predict_codes(rows.columns, rows.height)
    return Predictions.model_construct(
        predictions=said.tolist(), labels=labels, warnings=list(rows.warnings)
    )


VERBS = (
    Verb(
        "predict",
        "Give a model's label, probabilities or leaf for each row of a table.",
        "exactree.verbs.predicting:predict",
        (MODEL, Input("data", "table", "The rows.")),
        PredictOptions,
        Predictions,
        {"model": "p(q(1,0),0)", "data": {"columns": ["p", "q"], "rows": [[True, False]]}},
        "tree.json rows.csv",
    ),
    Verb(
        "evaluate",
        "Measure how well a model predicts a table's target, also by leaf and by group.",
        "exactree:evaluate",
        (MODEL, Input("data", "table", "The rows, with their target.")),
        EvaluateOptions,
        Evaluation,
        {
            "model": "p(1,0)",
            "data": {"columns": ["p", "y"], "rows": [[1, 1], [0, 0]]},
            "target": "y",
        },
        "tree.json held-out.csv --target decision",
    ),
)
