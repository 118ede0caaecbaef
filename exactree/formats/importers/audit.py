"""Hold an import against the estimator itself.

The importers read the libraries' inner structures, whose meaning a new version may change.
"""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np

from exactree.model.errors import InputError
from exactree.model.forest import Forest, Model, trees_of
from exactree.model.nodes import Split

_ROWS = 200
_TOLERANCE = 1e-5  # an estimator may add in another order, or compare rounded probabilities


def audited(model: Model, estimator: Any) -> Model:
    """Refuses a model on numbers that predicts otherwise than the estimator."""
    features = model.domain.features
    if not all(feature.type == "real" for feature in features):
        return model  # each library wants its categories in a form of its own
    thresholds: dict[str, list[float]] = defaultdict(list)
    for tree in trees_of(model):
        for node in tree.nodes:
            if isinstance(node, Split) and node.test.le is not None and abs(node.test.le) < 1e30:
                thresholds[node.feature].append(node.test.le)
    random = np.random.default_rng(0)
    rows = np.zeros((_ROWS, len(features)))
    for at, feature in enumerate(features):
        if cuts := thresholds.get(feature.name):
            around = np.r_[cuts, np.nextafter(cuts, np.inf), [np.nan] * feature.missing]
            rows[:, at] = random.choice(around, _ROWS)
    with warnings.catch_warnings(action="ignore"):  # that the rows have no column names
        theirs = np.ravel(estimator.predict(rows))
    ours = model.predict(rows)
    agree = ours == theirs
    if isinstance(model, Forest):
        totals = model.totals(dict(zip(model.domain.by_name, rows.T, strict=True)), _ROWS)
        doubt = _TOLERANCE * max(1.0, float(np.abs(totals).max()))
        if model.task == "regression":
            agree = np.abs(ours - theirs) <= doubt
        else:
            agree |= (totals >= totals.max(axis=1, keepdims=True) - doubt).sum(axis=1) > 1
    if not agree.all():
        cause = "its own predictions differ from those of its trees as we read them"
        raise InputError(f"this {type(estimator).__name__} is not supported: {cause}")
    return model
