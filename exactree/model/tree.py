"""A decision tree: a flat list of nodes, root first."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from exactree.model import document, outline
from exactree.model.dataset import Dataset
from exactree.model.domain import Columns, Domain
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value, value_array
from exactree.model.nodes import Leaf, Node, Split, labels_of, preorder, probabilities
from exactree.model.probabilities import Link, by_sorted_label, require_labels
from exactree.model.views import drawing
from exactree.model.views.binary import binary_nodes
from exactree.model.views.purpose import Purpose
from exactree.polling import poll

Task = Literal["classification", "regression"]
# Other programs write probabilities with as few as three digits.
_ROUNDED_SHARES = 0.01


@dataclass(frozen=True, repr=False)
class Tree:
    """`labels`, where known, gives the order of each leaf's `counts` and `scores`.

    `rules` records, as JSON, the restrictions under which the tree was fitted.
    """

    domain: Domain
    nodes: tuple[Node, ...]
    task: Task = "classification"
    labels: tuple[Value, ...] | None = None
    meta: Mapping[str, Any] = field(default_factory=dict, compare=False)
    rules: Mapping[str, Any] | None = field(default=None, compare=False)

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

    @cached_property
    def purpose(self) -> Purpose:
        return Purpose.of(self.meta)

    def predict(self, X: Any, *, check_domain: bool | None = None) -> NDArray[Any]:
        """The label of each row.

        A fitted tree takes a row outside its domain with a warning, and any other refuses it.
        With `check_domain` true every tree refuses it, and with false every tree takes it.
        """
        data = self._rows(X, check_domain)
        return self.predict_codes(data.columns, data.height)

    def predict_proba(self, X: Any, *, check_domain: bool | None = None) -> NDArray[np.float64]:
        """[row, label]: the probability of each label, with the labels sorted."""
        data = self._rows(X, check_domain)
        return self.proba_codes(data.columns, data.height)

    def apply(self, X: Any, *, check_domain: bool | None = None) -> NDArray[np.intp]:
        """For each row, the position in `nodes` of its leaf."""
        data = self._rows(X, check_domain)
        return self.leaf_indices(data.columns, data.height)

    def proba_codes(self, columns: Columns, height: int) -> NDArray[np.float64]:
        return by_sorted_label(self.shares(), self.classes)[self.leaf_indices(columns, height)]

    def shares(self) -> NDArray[np.float64]:
        """[node, one of `classes`]: each leaf's probabilities.

        A leaf with neither scores nor counts gives all to its label.
        """
        require_labels(self.task)
        labels, link = self.classes, Link.read(self.meta.get("link"))
        shares = np.zeros((len(self.nodes), len(labels)))
        for at, node in enumerate(self.nodes):
            if not isinstance(node, Leaf):
                continue
            shares[at] = probabilities(node, labels)
            if link is not None and node.scores is not None:
                shares[at] = link(shares[at : at + 1])
            elif shares[at].min() < 0 or abs(shares[at].sum() - 1) > _ROUNDED_SHARES:
                raise InputError("its scores are not probabilities", f"nodes[{at}]")
        return shares

    def _rows(self, X: Any, check_domain: bool | None) -> Dataset:
        data = Dataset.within(self.domain, X, self.tested, check_domain)
        data.warn()
        return data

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
            poll()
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
            if self.domain.is_open:  # as in the exports, where the last case is the `else`
                stack.append((node.cases[-1].child, rows[~taken]))
            elif not taken.all():
                place = f"column {quote(feature.name)}, row {rows[taken.argmin()] + 1}"
                raise InputError("a multiway node has no case for this value", place)
        return reached

    def to_dict(self) -> dict[str, Any]:
        """The tree file, ready for `json.dump`."""
        body: dict[str, Any] = {"nodes": document.nodes_to_list(self.nodes, self.domain)}
        if self.rules is not None:
            body["rules"] = dict(self.rules)
        return document.model_to_dict(self.domain, self.task, self.labels, body, self.meta)

    def __str__(self) -> str:
        described = self.nodes, self.domain, self.classes, self.purpose
        is_checklist = self.classes and (self.rules or {}).get("shape") == "checklist"
        checklist = outline.checklist_lines(*described) if is_checklist else None
        return "\n".join(checklist or outline.lines(*described))

    def __repr__(self) -> str:
        return f"<Tree of size {self.size} and depth {self.depth}>"

    def _repr_html_(self) -> str:
        """For notebooks."""
        picture = drawing.svg(
            binary_nodes(self.nodes, self.domain), self.domain, self.classes, self.purpose
        )
        return f'<div style="overflow: auto; max-height: 40em">{picture}</div>'
