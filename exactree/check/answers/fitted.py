"""Checks a fitted tree on the raw rows. Each loss and restriction recounts itself from these."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.minimized import in_family
from exactree.model.columns.codes import encode
from exactree.model.errors import InternalError
from exactree.model.feature import Feature, Value
from exactree.model.table import Column, Table
from exactree.model.tree import Tree

_TOLERANCE = 1e-9


class Score(NamedTuple):
    """`errors / total` is the first term of the objective.

    As much as `rounding` of it may come from float64. Both are in multiples of `unit`.
    """

    errors: float
    total: float
    rounding: float = 0.0
    unit: float = 1.0

    @property
    def share(self) -> float:
        return self.errors / self.total if self.total else 0.0

    def reported(self, task: str) -> int | float:
        """`errors` as a result gives them: a count is an int."""
        is_count = task == "classification" and self.errors.is_integer()
        return (
            int(self.errors) if is_count and abs(self.errors) < 2**53 else self.errors * self.unit
        )


@dataclass(frozen=True, eq=False)
class RawRows:
    """`class_weight` lists the labels in sorted order, as does `cost_matrix[true, predicted]`."""

    table: Table
    y: Column
    sample_weight: NDArray[np.float64] | None
    class_weight: Mapping[Value, float]
    cost_matrix: NDArray[np.float64]
    positive: int = -1  # a position among the labels
    row_costs: NDArray[np.float64] | None = None  # [row, label]
    _codes: dict[Feature, NDArray[np.float64]] = field(default_factory=dict)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        weights = np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight
        if not self.class_weight:
            return weights
        return weights * np.array(list(self.class_weight.values()))[self.positions(self.y)]

    def column(self, name: str) -> Column:
        return self.table.columns[self.table.positions[name]]

    def predictions(self, tree: Tree) -> NDArray[Any]:
        return tree.predict_codes(self._tested_codes(tree), self.table.height)

    def reached(self, tree: Tree) -> NDArray[np.intp]:
        """The position of each row's leaf among the tree's nodes."""
        return tree.leaf_indices(self._tested_codes(tree), self.table.height)

    def shares(self, tree: Tree) -> NDArray[np.float64]:
        """[row, label]: the probabilities that the tree gives."""
        return tree.proba_codes(self._tested_codes(tree), self.table.height)

    def positions(self, labels: NDArray[Any]) -> NDArray[np.intp]:
        known = np.array(list(self.class_weight), object if labels.dtype == object else None)
        positions = np.searchsorted(known, labels).clip(max=len(known) - 1)
        if not np.array_equal(known[positions], labels):
            raise InternalError("a tree predicts a label that no row has")
        return positions

    def broken_option(self, tree: Tree, splits: str, restrictions: Iterable[Any]) -> str | None:
        """The name of an option that the tree does not meet."""
        if not all(in_family(node, splits) for node in tree.nodes):
            return "splits"
        return next((each.name for each in restrictions if not each.holds_for(tree, self)), None)

    def require(self, score: Score, claimed: float, broken_option: str | None) -> None:
        """The last word on a fitted tree, given its recounted score and what an engine claims."""
        scale = max(1.0, float(self.cost_matrix.max(initial=0)))
        if abs(score.share - claimed) > _TOLERANCE * scale + score.rounding:
            raise InternalError(f"a tree loses {score.share}, where {claimed} was claimed")
        if broken_option:
            raise InternalError(f"a tree does not meet the option {broken_option}")

    def _tested_codes(self, tree: Tree) -> dict[str, NDArray[np.float64]]:
        features = [tree.domain.by_name[name] for name in tree.tested]
        for feature in features:
            if feature not in self._codes:
                self._codes[feature] = encode(feature, self.column(feature.name))
        return {feature.name: self._codes[feature] for feature in features}
