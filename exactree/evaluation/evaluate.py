"""A model's measures on a table: on all of its rows, in each leaf and in each group."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactree.evaluation import measures
from exactree.evaluation.measures import Array, Measured
from exactree.evaluation.results import (
    EvaluateOptions,
    Evaluation,
    GroupMeasures,
    LeafMeasures,
)
from exactree.formats.models import as_model
from exactree.model.columns.codes import encode, encode_labels, gaps_in, label_position
from exactree.model.columns.spellings import GAP_WORDS
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import MOST_LABELS, Feature, Value, json_type
from exactree.model.forest import Model, has_outputs
from exactree.model.nodes import Leaf
from exactree.model.table import Column, Table, as_column, as_table
from exactree.model.tree import Tree

MOST_GROUPS = 1000
# Past this many cells in all, the leaves and groups go without their confusion matrices.
_MOST_CELLS = 2_000_000
_LARGEST_NUMBER = 1e100


def evaluate(
    model: Any, data: Any, *, target: Any, group: str | None = None, positive: Value | None = None
) -> Evaluation:
    """Measure a tree or a forest on rows whose `target` is known: a column's name, or its values.

    `group` names a column, whose values are then measured one by one as well. `positive` is the
    label that calibration is about. Rows with no target are left out, with a warning.
    """
    is_named = isinstance(target, str)
    settings = EvaluateOptions.of(target=target if is_named else "", group=group, positive=positive)
    model = as_model(model, data)
    whole = as_table(data, model.domain.absent_is_missing)
    table, y = _with_target(model, whole, target) if is_named else (whole, as_column(target))
    if len(y) != table.height:
        raise InputError(f"has {len(y)} values, but the table has {table.height} rows", "target")
    with placed("data"):
        rows = Dataset.within(model.domain, table, model.tested, None)
    outcomes = _Outcomes.of(model, rows, y, settings.positive)
    known = np.flatnonzero(~np.isnan(outcomes.truth))
    if not len(known):
        raise InputError("no row has one", "target")
    skipped = [f"rows with no target are left out: {len(y) - len(known)}"] * (len(known) < len(y))
    groups = [] if group is None else list(_groups(whole, group, known))
    leaves = list(_leaves(model, rows, known)) if isinstance(model, Tree) else []
    is_small = (len(groups) + len(leaves)) * len(outcomes.labels or ()) ** 2 <= _MOST_CELLS
    return Evaluation(
        **outcomes.measured(known),
        labels=outcomes.labels,
        positive=outcomes.labels[outcomes.positive] if outcomes.labels else None,
        leaves=[
            LeafMeasures(leaf=at, label=label, **outcomes.measured(some, is_small))
            for at, label, some in leaves
        ],
        groups=[GroupMeasures(group=v, **outcomes.measured(some, is_small)) for v, some in groups],
        warnings=[*rows.warnings, *skipped, *outcomes.doubts],
    )


def _with_target(model: Model, table: Table, target: str) -> tuple[Table, Column]:
    """A word such as NA is a label, and no gap, if the model has it."""
    if target in model.tested:
        raise InputError(f"{quote(target)} is a column that the model tests", "target")
    has_gap_word = any(str(label).lower() in GAP_WORDS for label in model.classes)
    return table.with_written([target] * has_gap_word).split_off(target)


@dataclass(frozen=True)
class _Outcomes:
    """Each row's target and prediction: numbers, or positions among `labels`. NaN is no target."""

    truth: Array
    said: Array
    labels: list[Value] | None = None
    shares: Array | None = None
    positive: int = 0
    doubts: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Model, rows: Dataset, y: Column, positive: Value | None) -> "_Outcomes":
        said = model.predict_codes(rows.columns, rows.height)
        if model.task == "regression":
            if positive is not None:
                raise InputError("a regression has no labels", "positive")
            numbers = Feature("target", "real", (), -_LARGEST_NUMBER, _LARGEST_NUMBER, True)
            return cls(encode(numbers, y), said.astype(np.float64))
        own = sorted(model.classes)
        others = _other_labels(own, y)
        labels = sorted([*own, *others])
        feature = Feature("target", "categorical", tuple(labels), missing=True)
        shares = None
        if has_outputs(model):
            shares, places = np.zeros((rows.height, len(labels))), [feature.codes[x] for x in own]
            shares[:, places] = model.proba_codes(rows.columns, rows.height)
        at = label_position(labels, own[-1] if positive is None else positive)
        doubts = [f"the model has no label {', '.join(map(quote, others[:5]))}"] * bool(others)
        said = encode(feature, said).astype(np.intp)
        return cls(encode(feature, y), said, labels, shares, at, tuple(doubts))

    def measured(self, rows: Array, with_confusion: bool = True) -> dict[str, Any]:
        """The fields of `Measures`."""
        if not len(rows):
            return {"rows": 0}
        truth, said = self.truth[rows], self.said[rows]
        fields: dict[str, Any] = {"rows": len(rows)}
        found: dict[str, Measured | None]
        if self.labels is None:
            found = {"r2": measures.r2(truth, said), "mae": measures.mae(truth, said)}
        else:
            truth, count = truth.astype(np.intp), len(self.labels)
            found = {
                "accuracy": measures.accuracy(truth, said),
                "balanced_accuracy": measures.balanced_accuracy(truth, said),
            }
            if self.shares is not None:
                shares = self.shares[rows]
                found |= {
                    "auc": measures.auc(truth, shares),
                    "brier": measures.brier(truth, shares),
                }
                fields["calibration"] = measures.calibration(truth, shares, self.positive)
            if with_confusion:
                cells = np.bincount(truth * count + said, minlength=count**2)
                fields["confusion"] = cells.reshape(count, count).tolist()
        fields["intervals"] = {name: (m.low, m.high) for name, m in found.items() if m}
        return fields | {name: m.value for name, m in found.items() if m}


def _other_labels(own: list[Value], y: Column) -> list[Value]:
    """Those of the rows that are not the model's, however they are spelled."""
    codes = encode(Feature("target", "categorical", tuple(own), missing=True), y, False)
    if not (unknown := codes < 0).any():
        return []
    others = encode_labels(y[unknown])[0]
    if not (codes >= 0).any() or json_type(others[0]) != json_type(own[0]):
        listed = ", ".join(map(quote, own[:10]))
        place = f"target, row {unknown.argmax() + 1}"
        first = y[unknown][:1].tolist()[0]
        raise InputError(f"{quote(first)} is not among the model's labels, {listed}", place)
    if len(own) + len(others) > MOST_LABELS:
        raise InputError(f"it has more than {MOST_LABELS} labels", "target")
    return others


def _leaves(tree: Tree, data: Dataset, known: Array) -> Iterator[tuple[int, Any, Array]]:
    reached = tree.leaf_indices(data.columns, data.height)
    parts = _parted(known, reached[known], len(tree.nodes))
    return ((at, n.label, parts[at]) for at, n in enumerate(tree.nodes) if isinstance(n, Leaf))


def _groups(table: Table, name: str, known: Array) -> Iterator[tuple[Value | None, Array]]:
    with placed("group"):
        column = table.split_off(name)[1][known]
    gaps = gaps_in(column)
    values, codes = encode_labels(column[~gaps], "group")
    if len(values) > MOST_GROUPS:
        raise InputError(f"it has {len(values)} values, and the limit is {MOST_GROUPS}", "group")
    yield from zip(values, _parted(known[~gaps], codes, len(values)), strict=False)
    if gaps.any():
        yield None, known[gaps]


def _parted(rows: Array, codes: Array, count: int) -> list[Array]:
    ends = np.cumsum(np.bincount(codes, minlength=count))
    return np.split(rows[np.argsort(codes, kind="stable")], ends[:-1])
