"""The raw rows on which a fitted tree is checked, and what a recount of its loss gives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.codes import encode
from exactree.model.errors import InternalError
from exactree.model.feature import Feature, Value
from exactree.model.probabilities import by_sorted_label
from exactree.model.table import Column, Table
from exactree.model.tree import Tree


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
    """`class_weight` lists the labels in sorted order, as does `cost_matrix[true, predicted]`.

    `sides` has the columns that the loss reads, by the option that names each. `order` has the
    labels from lowest to highest, if that is not the sorted order. `taught` is a teacher's
    [row, label] shares or its numbers, against which the loss is then measured.
    """

    table: Table
    y: Column
    sample_weight: NDArray[np.float64] | None
    class_weight: Mapping[Value, float]
    cost_matrix: NDArray[np.float64]
    positive: int = -1  # a position among the labels
    row_costs: NDArray[np.float64] | None = None  # [row, label]
    sides: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    order: tuple[Value, ...] | None = None
    taught: NDArray[np.float64] | None = None
    _codes: dict[Feature, NDArray[np.float64]] = field(default_factory=dict)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """Each row's sample weight times its class weight."""
        if not self.class_weight:
            return self.own_weights
        return self.own_weights * np.array(list(self.class_weight.values()))[self.truth]

    @cached_property
    def own_weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def truth(self) -> NDArray[np.intp]:
        """The position of each row's label."""
        return self.positions(self.y)

    @property
    def numbers(self) -> NDArray[np.float64]:
        """Of a regression: what the loss is measured against."""
        return self.y.astype(np.float64) if self.taught is None else self.taught

    def labelled(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float64]]]:
        """Give a label and a weight for each row: once, or under a teacher once for each label."""
        if self.taught is None:
            yield self.truth, self.weights
            return
        for at, weight in enumerate(self.class_weight.values()):
            yield np.full(len(self.y), at), self.own_weights * self.taught[:, at] * weight

    def column(self, name: str) -> Column:
        return self.table.columns[self.table.positions[name]]

    def predictions(self, tree: Tree) -> NDArray[Any]:
        return tree.predict_codes(self._tested_codes(tree), self.table.height)

    def reached(self, tree: Tree) -> NDArray[np.intp]:
        """The position of each row's leaf among the tree's nodes."""
        return tree.leaf_indices(self._tested_codes(tree), self.table.height)

    def shares(self, tree: Tree) -> NDArray[np.float64]:
        """[node, label]: the probabilities that each leaf gives, with the labels sorted."""
        return by_sorted_label(tree.shares(), tree.classes)

    def positions(self, labels: NDArray[Any]) -> NDArray[np.intp]:
        known = np.array(list(self.class_weight), object if labels.dtype == object else None)
        positions = np.searchsorted(known, labels).clip(max=len(known) - 1)
        if not np.array_equal(known[positions], labels):
            raise InternalError("a tree predicts a label that no row has")
        return positions

    def _tested_codes(self, tree: Tree) -> dict[str, NDArray[np.float64]]:
        features = [tree.domain.by_name[name] for name in tree.tested]
        for feature in features:
            if feature not in self._codes:
                self._codes[feature] = encode(feature, self.column(feature.name))
        return {feature.name: self._codes[feature] for feature in features}
