"""An ensemble of trees over one domain."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from exactree.model import document
from exactree.model.dataset import Dataset
from exactree.model.domain import Columns, Domain
from exactree.model.feature import Value, value_array
from exactree.model.nodes import Leaf, Node, of_kind
from exactree.model.probabilities import Link, by_sorted_label, require_labels
from exactree.model.tree import Task, Tree
from exactree.model.views.flat import FlatTrees
from exactree.polling import polled

Combine = Literal["vote", "sum", "mean"]
Precision = Literal["float64", "float32"]


@dataclass(frozen=True, repr=False)
class Forest:
    """Each tree adds its leaf's row of `scores` to the totals, in order and in `precision`.

    The largest total wins, and a tie goes to the first of `labels`. In regression there is
    one total, and it is the prediction, after `link` if there is one.
    """

    domain: Domain
    trees: tuple[Tree, ...]
    combine: Combine
    task: Task = "classification"
    labels: tuple[Value, ...] | None = None
    precision: Precision = "float64"
    meta: Mapping[str, Any] = field(default_factory=dict, compare=False)
    link: Link | None = None

    @property
    def size(self) -> int:
        """The number of internal nodes in all the trees."""
        return sum(tree.size for tree in self.trees)

    @cached_property
    def tested(self) -> frozenset[str]:
        return frozenset().union(*(tree.tested for tree in self.trees))

    @property
    def divisor(self) -> int:
        """What the totals are divided by before they are compared."""
        return len(self.trees) if self.combine == "mean" else 1

    @cached_property
    def scores(self) -> tuple[NDArray[np.floating], ...]:
        """For each tree, [node, label]: what a leaf adds to the totals."""
        labels = self.labels or (None,)
        tables = tuple(np.zeros((len(t.nodes), len(labels)), self.precision) for t in self.trees)
        for table, tree in zip(tables, self.trees, strict=True):
            places, leaves = of_kind(Leaf, tree.nodes)
            if self.task == "regression":
                table[places, 0] = [leaf.label for leaf in leaves]
            elif self.combine == "vote":
                table[places, [labels.index(leaf.label) for leaf in leaves]] = 1
            else:
                scores = chain.from_iterable(map(attrgetter("scores"), leaves))
                table[places] = np.fromiter(scores, np.float64).reshape(len(leaves), len(labels))
        return tables

    @cached_property
    def to_probabilities(self) -> Link:
        """`link` or, without one, the shares of votes and of means, and the softmax of sums."""
        is_share = self.combine != "sum" and all(table.min() >= 0 for table in self.scores)
        return self.link or Link("share" if is_share else "softmax")

    def predict(self, X: Any, *, check_domain: bool | None = None) -> NDArray[Any]:
        """The label of each row. A row outside the domain is refused unless told otherwise."""
        data = self._rows(X, check_domain)
        return self.predict_codes(data.columns, data.height)

    def predict_proba(self, X: Any, *, check_domain: bool | None = None) -> NDArray[np.float64]:
        """[row, label]: the probability of each label, with the labels sorted."""
        data = self._rows(X, check_domain)
        return self.proba_codes(data.columns, data.height)

    def predict_codes(self, columns: Columns, height: int) -> NDArray[Any]:
        totals = self.totals(columns, height)
        if self.labels is None:
            return self._values(totals)
        return value_array(self.labels)[totals.argmax(axis=1)]

    def proba_codes(self, columns: Columns, height: int) -> NDArray[np.float64]:
        require_labels(self.task)
        return by_sorted_label(self.to_probabilities(self.totals(columns, height)), self.classes)

    @property
    def classes(self) -> list[Value]:
        return list(self.labels or ())

    def _rows(self, X: Any, check_domain: bool | None) -> Dataset:
        data = Dataset.within(self.domain, X, self.tested, check_domain)
        data.warn()
        return data

    def _values(self, totals: NDArray[np.floating]) -> NDArray[np.float64]:
        linked = totals if self.link is None else self.link(totals).astype(self.precision)
        return linked[:, 0].astype(np.float64)

    def totals(self, columns: Columns, height: int) -> NDArray[np.floating]:
        """[row, label], already divided by `divisor`."""
        totals = np.zeros((self.scores[0].shape[1], height), self.precision).T
        flat, scores = self._flat
        if flat.is_binary:
            flat.add_scores(scores, columns, totals.T)
        else:
            for table, tree in zip(self.scores, self.trees, strict=True):
                totals += table[tree.leaf_indices(columns, height)]
        return np.ascontiguousarray(totals) / self.divisor

    @cached_property
    def _flat(self) -> tuple[FlatTrees, NDArray[np.floating]]:
        """With [label, node]: the scores."""
        return FlatTrees(self.trees, self.domain), np.concatenate(self.scores).T.copy()

    def output(self, totals: NDArray[np.floating]) -> Leaf:
        """The whole output for one row of `totals`."""
        if self.labels is None:
            return Leaf(float(self._values(totals[None])[0]))
        require_outputs(self)
        return Leaf(self.labels[int(totals.argmax())], scores=tuple(totals.tolist()))

    def to_dict(self) -> dict[str, Any]:
        """The tree file, ready for `json.dump`."""
        body: dict[str, Any] = {"combine": self.combine}
        if self.precision != "float64":
            body["precision"] = self.precision
        if self.link is not None:
            body["link"] = self.link._asdict()
        body["trees"] = [
            {"nodes": document.nodes_to_list(t.nodes, self.domain)} for t in self.trees
        ]
        return document.model_to_dict(self.domain, self.task, self.labels, body, self.meta)

    def __repr__(self) -> str:
        return f"<Forest of {len(self.trees)} trees and size {self.size}>"


Model = Tree | Forest


def trees_of(model: Model) -> tuple[Tree, ...]:
    return model.trees if isinstance(model, Forest) else (model,)


def has_outputs(model: Model) -> bool:
    """Say whether more is known of a model than its labels."""
    return not (isinstance(model, Forest) and model.link and model.link.kind == "unknown")


def require_outputs(model: Model) -> None:
    """Refuse a model of which only the labels are known."""
    if isinstance(model, Forest) and model.link is not None:
        model.link.require_known()


def on_domain(model: Model, domain: Domain) -> Model:
    if isinstance(model, Forest):
        trees = tuple(replace(tree, domain=domain) for tree in model.trees)
        return replace(model, domain=domain, trees=trees)
    return replace(model, domain=domain)


def tree_for(model: Model, nodes: tuple[Node, ...]) -> Tree:
    """A tree that stands for a model. What is proven of it holds on the domain alone."""
    meta = dict(model.meta)
    has_scores = any(isinstance(node, Leaf) and node.scores for node in nodes)
    if isinstance(model, Forest) and has_scores:
        meta["link"] = model.to_probabilities._asdict()
    return Tree(replace(model.domain, is_open=False), nodes, model.task, model.labels, meta)


def outputs_on(model: Model, columns: Columns, height: int, whole_output: bool) -> list[Leaf]:
    if not whole_output:
        return [Leaf(label) for label in polled(model.predict_codes(columns, height).tolist())]
    if isinstance(model, Forest):
        return [model.output(totals) for totals in polled(model.totals(columns, height))]
    reached = (model.nodes[at] for at in model.leaf_indices(columns, height))
    return [leaf.output() for leaf in polled(reached) if isinstance(leaf, Leaf)]
