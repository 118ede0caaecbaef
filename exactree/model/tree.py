"""A decision tree: a flat list of nodes, root first."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from exactree.model import document, drawing, outline
from exactree.model.binary import binary_nodes
from exactree.model.dataset import Dataset
from exactree.model.domain import Columns, Domain
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value, value_array
from exactree.model.nodes import Leaf, Node, Split, labels_of, preorder

Task = Literal["classification", "regression"]


@dataclass(frozen=True, repr=False)
class Tree:
    """`labels`, where known, gives the order of each leaf's `counts` and `scores`."""

    domain: Domain
    nodes: tuple[Node, ...]
    task: Task = "classification"
    labels: tuple[Value, ...] | None = None
    meta: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @cached_property
    def leaves(self) -> int:
        return sum(isinstance(node, Leaf) for node in self.nodes)

    @property
    def size(self) -> int:
        """The number of internal nodes."""
        return len(self.nodes) - self.leaves

    @cached_property
    def depth(self) -> int:
        """The number of tests on the longest path."""
        return max(depth for _, depth in preorder(self.nodes))

    @cached_property
    def tested(self) -> frozenset[str]:
        """The names of the features that some node tests."""
        return frozenset(node.feature for node in self.nodes if not isinstance(node, Leaf))

    @property
    def classes(self) -> list[Value]:
        """`labels` or, if the tree lists none, those of its leaves. A regression has none."""
        return labels_of(self.nodes, self.labels) if self.task == "classification" else []

    def predict(self, X: Any, *, check_domain: bool = True) -> NDArray[Any]:
        """The label of each row. A row outside the domain is refused unless told otherwise."""
        data = Dataset.within(self.domain, X, self.tested, check_domain)
        return self.predict_codes(data.columns, data.height)

    def predict_codes(self, columns: Columns, height: int) -> NDArray[Any]:
        known = [node.label if isinstance(node, Leaf) else None for node in self.nodes]
        filler = next(label for label in known if label is not None)
        labels = value_array(filler if label is None else label for label in known)
        return labels[self.leaf_indices(columns, height)]

    def leaf_indices(self, columns: Columns, height: int) -> NDArray[np.intp]:
        """For each row, the position in `nodes` of the leaf that it reaches."""
        reached = np.empty(height, np.intp)
        stack = [(0, np.arange(height))]
        while stack:
            at, rows = stack.pop()
            node = self.nodes[at]
            if isinstance(node, Leaf) or not len(rows):
                reached[rows] = at
                continue
            feature, codes = self.domain.by_name[node.feature], columns[node.feature][rows]
            if isinstance(node, Split):
                outcome = node.test.holds(feature, codes)
                stack += [(node.if_true, rows[outcome]), (node.if_false, rows[~outcome])]
                continue
            taken = np.zeros(len(rows), np.bool_)
            for case in node.cases:
                outcome = node.test_of(case).holds(feature, codes)
                taken |= outcome
                stack.append((case.child, rows[outcome]))
            if not taken.all():
                place = f"column {quote(feature.name)}, row {rows[taken.argmin()] + 1}"
                raise InputError("a multiway node has no case for this value", place)
        return reached

    def to_dict(self) -> dict[str, Any]:
        """The tree file, ready for `json.dump`."""
        body = {"nodes": document.nodes_to_list(self.nodes, self.domain)}
        return document.model_to_dict(self.domain, self.task, self.labels, body, self.meta)

    def __str__(self) -> str:
        return "\n".join(outline.lines(self.nodes))

    def __repr__(self) -> str:
        return f"<Tree of size {self.size} and depth {self.depth}>"

    def _repr_html_(self) -> str:
        """For notebooks."""
        picture = drawing.svg(binary_nodes(self.nodes, self.domain), self.classes)
        return f'<div style="overflow: auto; max-height: 40em">{picture}</div>'
