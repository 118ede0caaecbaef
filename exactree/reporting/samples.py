"""A table in the report: whose rows it holds, and how the model and a baseline do on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.evaluation import measures
from exactree.evaluation.evaluate import evaluate
from exactree.evaluation.results import Evaluation, Measures
from exactree.model.columns.codes import encode, gaps_in
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, placed
from exactree.model.feature import Feature, Value
from exactree.model.forest import Model
from exactree.model.nodes import Leaf
from exactree.model.table import Table
from exactree.model.tree import Tree

_Z = 1.96  # 95% of a normal distribution lies within this many deviations


class Guess(NamedTuple):
    """The one answer that does best with no test at all, and its figures."""

    label: Value
    figures: Evaluation


@dataclass(frozen=True, eq=False)
class Sample:
    """A table on which the report measures the model. `argument` is the one that gave the table."""

    argument: Literal["data", "held_out"]
    name: str
    table: Table
    model: Model
    target: str | None
    group: str | None = None
    positive: Value | None = None

    @cached_property
    def reached(self) -> NDArray[np.intp]:
        """Of a tree, the leaf of each row that has a target."""
        tree = self.model
        assert isinstance(tree, Tree)
        with placed(self.argument):
            rows = Dataset.within(tree.domain, self.table, tree.tested, None)
            reached = tree.leaf_indices(rows.columns, rows.height)
            if self.target is None:
                return reached
            return reached[~gaps_in(self.table.split_off(self.target)[1])]

    @cached_property
    def is_training(self) -> bool:
        """Whether each leaf gets as many rows as its file records, which other rows rarely do."""
        if not isinstance(self.model, Tree):
            return False
        recorded = [rows_of(node) if isinstance(node, Leaf) else 0 for node in self.model.nodes]
        if np.bincount(self.reached, minlength=len(recorded)).tolist() != recorded:
            return False
        if isinstance(found := self.evaluation, str | None) or not found.confusion:
            return True
        at = [(found.labels or []).index(label) for label in self.model.classes]
        truths = np.sum(found.confusion, axis=1)[at].tolist()
        return bool(truths == np.sum(_counts(self.model), axis=0).tolist())

    @property
    def role(self) -> str:
        if self.is_training:
            return "training rows"
        return "held-out rows" if self.argument == "held_out" else "given rows"

    @cached_property
    def evaluation(self) -> Evaluation | str | None:
        """The result or, unless groups were asked for, the reason why there is none."""
        if self.target is None:
            return None
        with placed(self.argument):
            self.table.split_off(self.target)
        try:
            return self.evaluated(self.group, self.positive)
        except InputError as error:
            if self.group is not None:
                raise error.within("held_out") if self.argument == "held_out" else error from None
            return str(error)

    def evaluated(self, group: str | None, positive: Value | None) -> Evaluation:
        return evaluate(self.model, self.table, target=self.target, group=group, positive=positive)

    @cached_property
    def guess(self) -> Guess:
        """Give the best answer that uses no test.

        It comes from the training rows where the tree records them, and else from these.
        """
        model, found = self.model, self.evaluation
        assert isinstance(found, Evaluation)
        leaf = single_leaf(model)
        if leaf is None and found.labels and found.confusion:
            truths = dict(zip(found.labels, np.sum(found.confusion, axis=1).tolist(), strict=True))
            counts = tuple(truths[label] for label in model.classes)
            leaf = Leaf(model.classes[int(np.argmax(counts))], counts)
        leaf = leaf or Leaf(float(self._numbers.mean()))
        labels = tuple(model.classes) or None
        guesser = Tree(replace(model.domain, is_open=True), (leaf,), model.task, labels)
        return Guess(leaf.label, evaluate(guesser, self.table, target=self.target))  # type: ignore[arg-type]

    @cached_property
    def leaves(self) -> dict[int, tuple[float, float, float]]:
        """Each leaf's share of its own label, or its mean, with a 95% interval."""
        if not isinstance(found := self.evaluation, Evaluation):
            return {}
        if self.model.task == "classification":
            return {
                m.leaf: (m.accuracy, *m.intervals["accuracy"])
                for m in found.leaves
                if m.accuracy is not None
            }
        rows = np.bincount(self.reached)
        means = np.bincount(self.reached, self._numbers) / rows.clip(1)
        squares = np.bincount(self.reached, (self._numbers - means[self.reached]) ** 2)
        margins = _Z * np.sqrt(squares / (rows * (rows - 1)).clip(1))
        return {
            at: (means[at], means[at] - margins[at], means[at] + margins[at])
            for at in np.flatnonzero(rows > 1).tolist()
        }

    @cached_property
    def _numbers(self) -> NDArray[np.float64]:
        column = self.table.split_off(self.target or "")[1]
        return encode(Feature("target", "real"), column[~gaps_in(column)])


def rows_of(leaf: Leaf) -> float | None:
    return leaf.rows if leaf.counts is None else sum(leaf.counts)


def single_leaf(model: Model) -> Leaf | None:
    """The leaf that all of a fitted tree's rows would make. An import may repeat its leaves."""
    if not isinstance(model, Tree) or not model.domain.is_open:
        return None
    leaves: list[Any] = [node for node in model.nodes if isinstance(node, Leaf)]
    rows: list[Any] = list(map(rows_of, leaves))
    if None in rows or not sum(rows):
        return None
    if model.task == "regression":
        return Leaf(
            float(np.average([leaf.label for leaf in leaves], weights=rows)), rows=sum(rows)
        )
    counts = np.sum(_counts(model), axis=0)
    return Leaf(model.classes[int(counts.argmax())], tuple(counts.tolist()))


def rate_of(label: Value, labels: list[Value], part: Measures, among: str = "all") -> Any:
    """How often some rows get a label: all, those that have it, or the others. None if none."""
    if not part.confusion:
        return None
    at, confusion = labels.index(label), np.array(part.confusion)
    has_it = np.arange(len(labels)) == at
    rows = confusion[{"all": slice(None), "positive": has_it, "others": ~has_it}[among]]
    return measures.wilson(rows[:, at].sum() / rows.sum(), rows.sum()) if rows.sum() else None


def _counts(tree: Tree) -> list[Any]:
    return [node.counts for node in tree.nodes if isinstance(node, Leaf)]
