"""Hands a fit's rows to the code that estimates and measures: as a sample, a matrix or outcomes."""

from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.evaluation.ensemble import deal, fold_count
from exactree.evaluation.matrix import Matrix
from exactree.evaluation.measures import RowShares
from exactree.evaluation.outcomes import Outcomes
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.training import Training
from exactree.solver.runtime.run import Run

_SAMPLE_ROWS, _SAMPLE_CELLS, _LEAST_SAMPLE = 40_000, 2_000_000, 2000


class Sample(NamedTuple):
    """The rows on which choices are made: all of a table's, or some that were drawn from it."""

    training: Training
    is_whole: bool

    @classmethod
    def of(cls, training: Training, most: int = _SAMPLE_ROWS) -> "Sample":
        """A rare label keeps more of its rows than a common one, and weights make up for that."""
        height = training.data.height
        width = max(len(training.data.columns), len(training.labels or ()), 1)
        most = max(min(most, _SAMPLE_CELLS // width), _LEAST_SAMPLE)
        if height <= most:
            return cls(training, True)
        has_labels = training.labels is not None and training.row_costs is None
        strata = training.target if has_labels else np.zeros(height, np.intp)
        sizes = np.bincount(strata, training.weights > 0)
        wanted = np.minimum(sizes, np.maximum(sizes * most / sizes.sum(), most / 4 / len(sizes)))
        chances = (wanted / np.maximum(sizes, 1))[strata] * (training.weights > 0)
        rows = np.flatnonzero(np.random.default_rng(0).random(height) < chances)
        drawn, factors = training.take(rows), np.rint(16 * chances.max() / chances[rows])
        if np.ptp(factors):
            drawn = replace(drawn, sample_weight=drawn.own_weights * factors)
        return cls(drawn, False)


def load_scikit_learn(run: Run) -> None:
    """Import it outside the memory limit. Only the verbs that estimate or hold rows out need it."""
    with run.loading_code():
        for module in ("ensemble", "linear_model", "metrics", "model_selection", "tree"):
            import_module(f"sklearn.{module}")


def folds_of(training: Training, count: int | None = None, seed: int = 0) -> NDArray[np.intp]:
    """Give each row's fold. By default there are as many as suit the rows, and -1 is none."""
    has_labels = training.labels is not None and training.row_costs is None
    count = count or fold_count(training.weights, training.target if has_labels else None)
    return deal(training.target, training.weights, count, seed)


def matrix_of(training: Training, options: LearnOptions) -> Matrix:
    """It leaves out a column of protected groups, as the tree must."""
    return Matrix.of(training.data, [options.fairness.column] if options.fairness else [])


def outcomes_of(tree: Tree, rows: Training, options: LearnOptions) -> Outcomes:
    """Give a tree's predictions beside the targets, for the rows that have a sample weight."""
    reached, kind = tree.leaf_indices(rows.data.columns, rows.data.height), options.loss_kind
    outputs = [node.label if isinstance(node, Leaf) else None for node in tree.nodes]
    if rows.labels is None:
        said = np.array(outputs, np.float64)[reached]
        outcomes = Outcomes(rows.target, said, rows.own_weights, loss=kind.name)
        if not kind.predicts_the_target:
            amounts, exposures = kind.observed(rows)
            outcomes = replace(outcomes, amounts=amounts, exposures=exposures)
    else:
        said = np.array([0 if each is None else rows.labels.index(each) for each in outputs])[
            reached
        ]
        values = rows.row_costs if rows.trial is None else rows.trial.scores
        shares = RowShares(tree.shares(), reached) if values is None else None
        about = list(rows.labels), shares, rows.positive, values
        outcomes = Outcomes(rows.target, said, rows.own_weights, *about)
    return outcomes.take(np.arange(rows.data.height))
