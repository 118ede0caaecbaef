"""Constraints that a table's boolean columns keep. Only the user can say that they always hold."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.formats.models import as_model
from exactree.model.alignment import with_booleans
from exactree.model.columns.inference import infer
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError
from exactree.model.feature import Feature
from exactree.model.forest import Model
from exactree.problem.minimize.suggestions import Suggestions, SuggestOptions
from exactree.solver.inputs import rows_in

MOST_COLUMNS = 2000


@SuggestOptions.documents
def suggest_constraints(data: Any, *, model: Any = None, **options: Any) -> Suggestions:
    """Find one-hot groups and implications among the boolean columns, or a model's features.

    Nothing is applied: pass the result's `constraints` to `minimize` if they are laws, not luck.
    """
    settings = SuggestOptions.of(**options)
    rows = infer(data) if model is None else _rows_for(as_model(model), data)
    names = [f.name for f in rows.domain.features if _is_boolean(f, rows.columns[f.name])]
    if len(names) > MOST_COLUMNS:
        raise InputError(f"has {len(names)} boolean columns; the limit is {MOST_COLUMNS}", "data")
    if not names or not rows.height:
        return Suggestions(constraints=[])
    truth = np.array([rows.columns[name] for name in names])  # [column, row]
    true = truth.sum(axis=1)
    both = truth @ truth.T
    only_first = true[:, None] - both

    def never(together: NDArray[Any], a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.bool_]:
        expected = np.outer(a, b) / rows.height
        return (together == 0) & (expected >= settings.min_evidence) & ~np.eye(len(a), dtype=bool)

    false = rows.height - true
    excludes = never(both, true, true)
    implies = never(only_first, true, false)
    covers = never(false[None, :] - only_first, false, false)

    constraints: list[dict[str, Any]] = []
    for group in _groups(both == 0, excludes.copy(), true, rows.height):
        is_exact = true[group].sum() == rows.height
        constraints.append(
            {"exactly_one" if is_exact else "at_most_one": [names[a] for a in group]}
        )
        covers[np.ix_(group, group)] &= not is_exact
    for a, b in np.argwhere(_without_shortcuts(implies)):
        constraints.append({"never": [{"feature": names[a]}, {"feature": names[b], "not": True}]})
    for pair in np.argwhere(np.triu(covers)):
        constraints.append({"never": [{"feature": names[at], "not": True} for at in pair]})
    return Suggestions(constraints=constraints)


def _rows_for(model: Model, data: Any) -> Dataset:
    """Read the rows as the model's features.

    A library holds a dummy column as a number. Those that a constraint can name as booleans, and
    that hold only 0 and 1, are booleans here.
    """
    rows = rows_in(model.domain, data)
    dummies = {name for name, codes in rows.columns.items() if np.isin(codes, (0, 1)).all()}
    return replace(rows, domain=with_booleans(model, dummies).domain)


def _is_boolean(feature: Feature, codes: NDArray[Any]) -> bool:
    """Say whether a feature can count as a boolean.

    A model may allow gaps where the rows have none.
    """
    return feature.type == "boolean" and not np.isnan(codes).any()


def _groups(
    disjoint: NDArray[np.bool_], unexplained: NDArray[np.bool_], true: NDArray[Any], height: int
) -> Iterator[list[int]]:
    """Sets of columns of which no two are true together, until every such pair is in one.

    One-hot columns stand side by side, so runs that cover every row are taken first.
    """
    start = 0
    while start < len(true):
        end = start + 1
        while end < len(true) and true[start:end].sum() < height and disjoint[end, start:end].all():
            end += 1
        is_one_hot = true[start:end].sum() == height and unexplained[start:end, start:end].any()
        if is_one_hot:
            unexplained[start:end, start:end] = False
            yield list(range(start, end))
        start = end if is_one_hot else start + 1
    for first in range(len(true)):
        while unexplained[first].any():
            group = [first]
            for other in np.flatnonzero(unexplained[first]).tolist():
                if disjoint[other, group].all():
                    group.append(other)
            unexplained[np.ix_(group, group)] = False
            yield group


def _without_shortcuts(implies: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Drop a → c where a → b → c says it already. Equal columns keep both their directions."""
    strictly = (implies & ~implies.T).astype(np.float32)
    return implies & (strictly @ strictly == 0)
