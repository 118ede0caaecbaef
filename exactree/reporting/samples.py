"""A table in the report: whose rows it holds, and how the model and a baseline do on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.evaluation.evaluate import evaluate
from exactree.evaluation.jobs import Job
from exactree.evaluation.policies import LEAST_ROWS_TO_DEAL, set_aside
from exactree.evaluation.results import EvaluateOptions, Evaluation
from exactree.model.columns.codes import encode, gaps_in
from exactree.model.dataset import Dataset, match_columns
from exactree.model.errors import InputError, placed
from exactree.model.feature import Feature, Value
from exactree.model.forest import Model
from exactree.model.nodes import Leaf, Observed
from exactree.model.outline import compared_arms
from exactree.model.table import Table
from exactree.model.tree import Tree
from exactree.model.views.purpose import Purpose

_Z = 1.96  # 95% of a normal distribution lies within this many deviations


class Guess(NamedTuple):
    """The one answer that does best with no test at all, and its figures."""

    label: Value
    figures: Evaluation


class LeafFigure(NamedTuple):
    """A figure with its 95% interval. An effect says in `compared` which arms it is about."""

    value: float
    low: float
    high: float
    compared: str = ""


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
    weight_column: str | None = None
    propensity: Any = None

    def without_rows_set_aside(self, share: float | None) -> "Sample":
        """Give a policy's training rows, if these are those and the ones that it set aside."""
        treatment = Purpose.of(self.model.meta).treatment
        if not (share and treatment) or not isinstance(self.evaluation, Evaluation):
            return self
        known, arms = self._job.known, Feature(treatment, "categorical", tuple(self.model.classes))
        received = encode(arms, self.table.split_off(treatment)[1][known]).astype(np.intp)
        if self.is_training or len(known) < LEAST_ROWS_TO_DEAL:
            return self
        rows = known[~set_aside(received, self._job.outcomes.weights[known], share)]
        kept = self._only(rows, "the rows set aside")
        return kept if kept.is_training else self

    def without_gaps(self) -> "Sample":
        """Give the rows with no gap, which are all that a tree made with `missing` false takes."""
        has_gap = np.zeros(self.table.height, np.bool_)
        with placed(self.argument):
            for column in match_columns(self.model.domain, self.table).values():
                has_gap |= gaps_in(column)
        return self._only(np.flatnonzero(~has_gap), "the rows with gaps") if has_gap.any() else self

    def _only(self, rows: NDArray[np.intp], others: str) -> "Sample":
        table = replace(
            self.table,
            columns=tuple(column[rows] for column in self.table.columns),
            height=len(rows),
            as_written={name: column[rows] for name, column in self.table.as_written.items()},
        )
        return replace(self, table=table, name=f"{self.name}, less {others}")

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
        if self.weight_column is not None:  # a row with no weight is in no confusion matrix
            return replace(self, weight_column=None).is_training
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
            if self.weight_column is not None:
                self.table.split_off(self.weight_column)
        try:
            return self.evaluated(self.group, self.positive)
        except InputError as error:
            if self.group is not None:
                raise error.within("held_out") if self.argument == "held_out" else error from None
            return str(error)

    def evaluated(self, group: str | None, positive: Value | None) -> Evaluation:
        return evaluate(self.model, self.table, group=group, positive=positive, **self._options)

    @property
    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("target", "weight_column", "propensity")}

    @cached_property
    def _job(self) -> Job:
        return Job(self.model, self.table, self.target, EvaluateOptions.of(**self._options))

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
        if leaf is None:
            amounts, exposures, weights = self._amounts
            leaf = Leaf(float(weights @ amounts / (weights @ exposures or 1)))
        domain, labels = replace(model.domain, is_open=True), tuple(model.classes) or None
        guesser = Tree(domain, (leaf,), model.task, labels, Purpose.of(model.meta).to_meta())
        figures = replace(self, model=guesser).evaluated(None, self.positive)
        return Guess(leaf.label, figures)  # type: ignore[arg-type]

    @cached_property
    def leaves(self) -> dict[int, LeafFigure]:
        """Each leaf's share of its own label, its effect, or its mean or rate."""
        if not isinstance(found := self.evaluation, Evaluation):
            return {}
        if found.assumes:
            return {
                m.leaf: LeafFigure(
                    m.effect, *m.intervals["effect"], f"{compared_arms(*m.compared)}:"
                )
                for m in found.leaves
                if m.effect is not None and m.compared is not None
            }
        if self.model.task == "classification":
            return {
                m.leaf: LeafFigure(m.accuracy, *m.intervals["accuracy"])
                for m in found.leaves
                if m.accuracy is not None
            }
        return self._ratios()

    def _ratios(self) -> dict[int, LeafFigure]:
        """Give each leaf's amount for each unit of exposure, with a normal interval.

        The variance is that of a ratio of two weighted sums, which for a plain mean is the usual.
        """
        (amounts, exposures, weights), reached = self._amounts, self.reached
        rows, masses = np.bincount(reached, weights > 0), np.bincount(reached, weights * exposures)
        is_measured, masses = (rows > 1) & (masses > 0), np.where(masses > 0, masses, 1)
        ratios = np.bincount(reached, weights * amounts) / masses
        squares = np.bincount(reached, (weights * (amounts - ratios[reached] * exposures)) ** 2)
        margins = _Z * np.sqrt(squares * rows / (rows - 1).clip(1)) / masses
        lows = ratios - margins
        if self._job.outcomes.amounts is not None:
            # With no event at all the interval would have no width, and promise too much.
            lows, is_measured = lows.clip(0), is_measured & (ratios > 0)
        return {
            at: LeafFigure(ratios[at], lows[at], ratios[at] + margins[at])
            for at in np.flatnonzero(is_measured).tolist()
        }

    @cached_property
    def _amounts(self) -> tuple[NDArray[np.float64], ...]:
        """The amount, the exposure and the weight of each row that has a target.

        A plain number is an amount with the exposure 1.
        """
        found, known = self._job.outcomes, self._job.known
        weights = found.weights[known] / found.weights[known].max()
        if found.amounts is None or found.exposures is None:
            return found.truth[known], np.ones(len(known)), weights
        return found.amounts[known], found.exposures[known], weights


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
        return Leaf(_overall_mean(leaves, model.purpose), rows=sum(rows))
    counts = np.sum(_counts(model), axis=0)
    return Leaf(model.classes[int(counts.argmax())], tuple(counts.tolist()))


def has_recorded_weights(model: Model) -> bool:
    """Say whether a fitted tree's leaves show that its rows had sample weights."""
    if not isinstance(model, Tree) or not model.domain.is_open or model.purpose.treatment:
        return False
    leaves = [node for node in model.nodes if isinstance(node, Leaf)]
    if model.task == "regression":
        return any(leaf.weight is not None for leaf in leaves)
    if model.purpose.is_taught or model.purpose.is_weighted_by_class:
        return any(leaf.observed and leaf.observed.shares for leaf in leaves)
    return any(leaf.scores for leaf in leaves)


def _overall_mean(leaves: list[Any], purpose: Purpose) -> float:
    """Give the mean, the rate or the hazard ratio of all the leaves' rows together."""
    if purpose.loss == "survival":
        return 1.0
    seen = [leaf.observed or Observed() for leaf in leaves]
    if exposure := sum(each.exposure or 0 for each in seen):
        return float(sum(each.total or 0 for each in seen) / exposure)
    means = [n.label if o.mean is None else o.mean for n, o in zip(leaves, seen, strict=True)]
    weights = [leaf.rows if leaf.weight is None else leaf.weight for leaf in leaves]
    return float(np.average(means, weights=weights if any(weights) else None))


def _counts(tree: Tree) -> list[Any]:
    return [node.counts for node in tree.nodes if isinstance(node, Leaf)]
