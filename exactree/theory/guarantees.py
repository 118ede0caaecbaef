"""What a leaf's rows say about new rows, however the tree was found. After Mount's article."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import Field

from exactree.check.answers.regions import Range, Space
from exactree.check.answers.walks import leaf_regions
from exactree.model.dataset import match_columns
from exactree.model.document import condition_to_dict
from exactree.model.errors import InputError, placed
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Leaf, require_short_paths
from exactree.model.outline import plain
from exactree.model.table import Table, as_table
from exactree.model.tree import Tree
from exactree.problem.options import Settings
from exactree.problem.results import Facts
from exactree.theory.labelled import Labelled, classification_tree, labelled

_MOST_ROWS = 2**62


class GuaranteeOptions(Settings):
    failure: float = Field(0.05, gt=0, lt=1, description="p: the chance that any leaf is off.")


class SampleSizeOptions(GuaranteeOptions):
    features: int = Field(ge=1, le=10**9, description="n: how many features there are.")
    tolerance: float = Field(gt=0, le=1, description="t: how far a leaf's share may be off.")
    leaf_exponent: float = Field(2 / 3, gt=0, le=1, description="a: each leaf has m^a rows.")


class Interval(Facts):
    """A confidence interval for the share of a leaf's rows that have its label."""

    rows: int
    share: float | None
    low: float
    high: float
    says_nothing: bool = Field(description="Whether it is all of 0 to 1.")

    def __str__(self) -> str:
        if not self.rows:
            return "no rows"
        span = (
            "the bound says nothing" if self.says_nothing else f"{self.low:.3f} to {self.high:.3f}"
        )
        return f"{self.share:.3f} of {self.rows} rows, {span}"


class LeafGuarantee(Facts):
    node: int = Field(description="Its position in the tree file.")
    label: Value
    box: list[dict[str, Any]] = Field(description="Its path, with at most two tests a feature.")
    training: Interval = Field(description="Holds for every box at once, so for any tree.")
    held_out: Interval | None = Field(description="Holds if the tree never saw those rows.")


class Guarantees(Facts):
    leaves: list[LeafGuarantee]
    failure: float

    def __str__(self) -> str:
        silent = sum(leaf.training.says_nothing for leaf in self.leaves)
        lines = [f"The training rows guarantee nothing for {silent} of {len(self.leaves)} leaves."]
        for leaf in self.leaves:
            lines += [
                f"{plain(leaf.label)} where {plain(leaf.box)}",
                f"  training: {leaf.training}",
            ]
            lines += [f"  held out: {leaf.held_out}"] if leaf.held_out else []
        return "\n".join(lines)


class SampleSize(Facts):
    rows: int
    rows_per_leaf: int

    def __str__(self) -> str:
        return f"{self.rows} rows, with at least {self.rows_per_leaf} in each leaf"


@GuaranteeOptions.documents
def leaf_guarantees(
    model: Any, X: Any, y: Any, *, held_out: tuple[Any, Any] | None = None, **options: Any
) -> Guarantees:
    """Bound, for each leaf, the share of new rows that have its label.

    `X` and `y` are the training rows, and `held_out` is another such pair.
    """
    failure = GuaranteeOptions.of(**options).failure
    tree = classification_tree(model)
    training = labelled(tree, X, y)
    with placed("held_out"):
        fresh = None if held_out is None else labelled(tree, *held_out)
    intervals, leaves = training_intervals(tree, training, as_table(X), failure), []
    for at, box in sorted(_boxes(tree), key=lambda leaf: leaf[0]):
        label: Any = getattr(tree.nodes[at], "label", None)
        position = training.labels.index(label)
        held = fresh and _interval(fresh.counts[at], position, math.log(tree.leaves), failure)
        leaves.append(
            LeafGuarantee(node=at, label=label, box=box, training=intervals[at], held_out=held)
        )
    return Guarantees(leaves=leaves, failure=failure)


def training_intervals(
    tree: Tree, training: Labelled, table: Table, failure: float
) -> dict[int, Interval]:
    """Give each leaf's interval from the training rows, by the leaf's position."""
    # With two labels, one's share settles the other's.
    log_labels = math.log(len(training.labels)) if len(training.labels) > 2 else 0
    log_boxes = _log_boxes(tree, table) + log_labels
    return {
        at: _interval(training.counts[at], training.labels.index(node.label), log_boxes, failure)
        for at, node in enumerate(tree.nodes)
        if isinstance(node, Leaf) and node.label is not None
    }


def _boxes(tree: Tree) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """Each leaf's tests. Every leaf repeats its whole path, so a deep tree has very many."""
    space = Space(tree.domain)
    require_short_paths(tree.nodes, len(tree.tested))

    @cache
    def tests(name: str, left: Range) -> list[dict[str, Any]]:
        return [condition_to_dict(*c, tree.domain) for c in space.conditions_of({name: left})]

    for at, region in leaf_regions(tree, space):
        yield at, [test for name, left in region.items() for test in tests(name, left)]


@SampleSizeOptions.documents
def sample_size(*, features: int, tolerance: float, **options: Any) -> SampleSize:
    """The least m with (m + 3)^(2n) × 2 exp(−2 m^a t²) ≤ p."""
    s = SampleSizeOptions.of(features=features, tolerance=tolerance, **options)

    def suffices(rows: int) -> bool:
        log_chance = 2 * features * math.log(rows + 3) - 2 * rows**s.leaf_exponent * tolerance**2
        return bool(log_chance <= math.log(s.failure) - math.log(2))

    rows = bisect_left(range(_MOST_ROWS), True, key=suffices)
    if rows == _MOST_ROWS:
        raise InputError("it would take more than 2^62 rows")
    return SampleSize(rows=rows, rows_per_leaf=math.ceil(rows**s.leaf_exponent))


def _log_boxes(tree: Tree, table: Table) -> float:
    """(m + 3)² for each feature, or more where missing values or subsets make more."""
    columns = match_columns(tree.domain, table)

    def categories(feature: Feature) -> int:
        """Count the categories that the fit could choose among.

        The fit chose among those of a column too that the tree does not list.
        """
        return len(set(columns[feature.name].tolist()) if feature.is_withheld else feature.values)

    return sum(
        max(2 * math.log(table.height + 3), categories(feature) * math.log(2))
        + feature.missing * math.log(2)
        for feature in tree.domain.features
    )


def _interval(counts: Any, label: int, log_events: float, failure: float) -> Interval:
    """Hoeffding's inequality, with a union bound over exp(`log_events`) events."""
    if not (rows := int(counts.sum())):
        return Interval(rows=0, share=None, low=0, high=1, says_nothing=True)
    share = int(counts[label]) / rows
    margin = math.sqrt((log_events + math.log(2) - math.log(failure)) / (2 * rows))
    low, high = max(share - margin, 0), min(share + margin, 1)
    return Interval(rows=rows, share=share, low=low, high=high, says_nothing=high - low == 1)
