"""A model's measures on a table: on all of its rows, in each leaf and in each group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactree.evaluation import measures
from exactree.evaluation.jobs import Job
from exactree.evaluation.measures import Array
from exactree.evaluation.outcomes import Outcomes
from exactree.evaluation.policies import ASSUMPTION, effect_in
from exactree.evaluation.results import EvaluateOptions, Evaluation, GroupMeasures, LeafMeasures
from exactree.formats.models import as_model
from exactree.model.columns.codes import encode_labels, gaps_in
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, placed
from exactree.model.feature import Value
from exactree.model.nodes import Leaf
from exactree.model.outline import output_text
from exactree.model.table import Table, as_table
from exactree.model.tree import Tree
from exactree.model.views.purpose import Purpose

MOST_GROUPS = 1000
# Past this many cells in all, the leaves and groups go without their confusion matrices.
_MOST_CELLS = 2_000_000


@EvaluateOptions.documents
def evaluate(
    model: Any,
    data: Any,
    *,
    target: Any = None,
    group: str | None = None,
    positive: Value | None = None,
    **options: Any,
) -> Evaluation:
    """Measure a tree or a forest on rows whose `target` is known: a column's name, or its values.

    A fitted tree is measured as its job calls for: as a policy, as rates, or as survival. Rows with
    no target are left out, with a warning.
    """
    name = target if isinstance(target, str) else None
    settings = EvaluateOptions.of(target=name, group=group, positive=positive, **options)
    model = as_model(model, data)
    whole = as_table(data, model.domain.absent_is_missing)
    job = Job(model, whole, target, settings)
    outcomes, known = job.outcomes, job.known
    groups = [] if group is None else list(_groups(whole, group, known))
    leaves = list(_leaves(model, job.rows, known)) if isinstance(model, Tree) else []
    is_small = (len(groups) + len(leaves)) * len(outcomes.labels or ()) ** 2 <= _MOST_CELLS
    fields, always = _measured(outcomes, known, True), outcomes.take(known).always()
    fields["intervals"] |= {f"always {label}": (m.low, m.high) for label, m in always.items()}
    gives = output_text("", Purpose.of(model.meta)).strip()
    return Evaluation(
        **fields,
        labels=outcomes.labels,
        positive=outcomes.labels[outcomes.positive] if outcomes.labels else None,
        leaves=[_of_a_leaf(outcomes, *leaf, gives, is_small) for leaf in leaves],
        groups=[
            GroupMeasures(group=v, **_measured(outcomes, some, is_small)) for v, some in groups
        ],
        warnings=job.warnings,
        always={label: m.value for label, m in always.items()},
        assumes=ASSUMPTION if job.treatment else None,
    )


def _measured(outcomes: Outcomes, rows: Array, with_confusion: bool) -> dict[str, Any]:
    """Give the fields of `Measures` for these rows."""
    own = outcomes.take(rows)
    found = own.measured()
    fields: dict[str, Any] = {name: m.value for name, m in found.items()}
    fields |= {"rows": len(rows), "intervals": {name: (m.low, m.high) for name, m in found.items()}}
    if not found or own.labels is None or own.values is not None:
        return fields
    truth, count = own.truth.astype(np.intp), len(own.labels)
    if own.shares is not None:
        fields["calibration"] = measures.calibration(truth, own.shares, own.positive, own.weights)
    if with_confusion:
        cells = np.bincount(truth * count + own.said, minlength=count**2)
        fields["confusion"] = cells.reshape(count, count).tolist()
    return fields


def _of_a_leaf(
    outcomes: Outcomes, at: int, label: Any, rows: Array, gives: str, is_small: bool
) -> LeafMeasures:
    fields = _measured(outcomes, rows, is_small)
    if outcomes.values is not None and outcomes.labels and len(outcomes.labels) > 1:
        own: Any = outcomes.take(rows)
        if effect := effect_in(own.values, own.weights, own.labels, label, own.positive):
            fields |= {"effect": effect.value, "compared": (effect.of, effect.against)}
            fields["intervals"]["effect"] = effect.low, effect.high
    return LeafMeasures(leaf=at, label=label, gives=gives, **fields)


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
