"""scikit-learn's CART, given the same rows, weights and costs as a fit, as a tree of ours."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.evaluation.matrix import Matrix
from exactree.model.nodes import Leaf, Node, Split, Test
from exactree.model.tree import Tree
from exactree.problem.fit.described import described_tree
from exactree.problem.fit.losses.kinds.labels import LabelLoss
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.rate_limits import RateLimits
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.subproblem import Limits
from exactree.problem.fit.training import Training


class Cart:
    """Grows CARTs of any size on one table. Their leaves are labelled as the fit's loss would.

    They may test every column, even that of a fairness rule, since they stand for having no rules.
    """

    def __init__(self, training: Training, options: LearnOptions) -> None:
        self._training, self._options = replace(training, taught=None), options
        self._matrix = Matrix.of(training.data)
        self._values = self._matrix.values(training.data)

    def tree(self, leaves: int, min_rows: int = 1) -> Tree:
        """Grow best first, to at most so many leaves of at least so many rows."""
        return self._labelled(self._nodes(leaves, min_rows))

    def trees(self, counts: Sequence[int], min_rows: int = 1) -> list[Tree]:
        """Give a tree for each count of leaves, from one growth.

        Nodes are numbered as they are grown, so the tree of k leaves is the first 2k - 1 of them.
        """
        nodes, trees = self._nodes(max(counts), min_rows), []
        for count in counts:
            kept = nodes[: 2 * count - 1]
            ends = (n if max(n.children, default=0) < len(kept) else Leaf(0) for n in kept)
            trees.append(self._labelled(tuple(ends)))
        return trees

    def _labelled(self, nodes: tuple[Node, ...]) -> Tree:
        training = self._training
        shape = Tree(training.data.domain, nodes)
        reached = shape.leaf_indices(training.data.columns, training.data.height)
        places, merged = np.unique(reached, return_inverse=True)
        problem = self._problem_on(merged)
        own = problem.loss.leaves(problem, np.arange(len(places)), _best_labels(problem))
        by_place = dict(zip(places.tolist(), own, strict=True))
        labelled = [
            by_place.get(at, own[0]) if isinstance(node, Leaf) else node
            for at, node in enumerate(nodes)
        ]
        return described_tree(training, self._options.loss_kind, labelled, reached)

    def _problem_on(self, merged: NDArray[np.intp]) -> FitProblem:
        """Give the fit in which each of these groups of rows is one, with its limits on rates."""
        counts, options = np.bincount(merged), self._options
        rows = MergedRows(self._training, (), np.empty((len(counts), 0)), counts, merged, None)
        rules = tuple(filter(None, [RateLimits.of(options, self._training)]))
        loss = options.loss_kind.of(rows, nothing := Fraction(0))
        return FitProblem(
            **vars(rows),
            loss=loss,
            restrictions=rules,
            limits=Limits(),
            splits="value",
            penalty=nothing,
        )

    def _nodes(self, leaves: int, min_rows: int) -> tuple[Node, ...]:
        if leaves < 2 or not self._matrix.columns:
            return (Leaf(0),)
        model, target, weights = self._model()
        model.set_params(max_leaf_nodes=leaves, min_samples_leaf=min_rows, random_state=0)
        grown = model.fit(self._values, target, sample_weight=weights / weights.max()).tree_
        return tuple(self._node(grown, at) for at in range(grown.node_count))

    def _model(self) -> tuple[Any, Any, NDArray[np.float64]]:
        """Give the estimator that suits the loss, with its target and its weights."""
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        training, kind = self._training, self._options.loss_kind
        if training.labels is not None and training.row_costs is None:
            # A row weighs what the worst mistake about it would cost.
            weights = training.weights * training.cost_matrix.max(axis=1)[training.target]
            return (
                DecisionTreeClassifier(),
                training.target,
                weights if weights.any() else training.weights,
            )
        everyone = np.arange(training.data.height)
        if kind.criterion != "rate":
            sums, weights = training.sums(everyone, len(everyone))
            return DecisionTreeRegressor(), sums / np.maximum(weights, 1e-300)[:, None], weights
        amounts, exposures = self._problem_on(everyone).loss.sums().columns.T
        criterion = "poisson" if amounts.any() else "squared_error"
        return (
            DecisionTreeRegressor(criterion=criterion),
            amounts / np.maximum(exposures, 1),
            exposures,
        )

    def _node(self, grown: Any, at: int) -> Node:
        low, high = int(grown.children_left[at]), int(grown.children_right[at])
        if low < 0:
            return Leaf(0)
        feature, code = self._matrix.columns[grown.feature[at]]
        cut, gaps_go_low = float(grown.threshold[at]), bool(grown.missing_go_to_left[at])
        if not np.isfinite(cut) or (code is not None and code < 0):
            return Split(Test(feature.name, is_missing=True), high, low)
        if code is not None:
            return Split(Test(feature.name, values=(feature.values[code],)), high, low)
        if feature.type == "boolean":
            return Split(Test(feature.name, missing_as=not gaps_go_low), high, low)
        return Split(Test(feature.name, le=cut, missing_as=gaps_go_low), low, high)


def _best_labels(problem: FitProblem) -> NDArray[np.intp]:
    """Label each merged row. Under a ratio or a limit on a rate, sweep a cut-off."""
    loss, training, rows = problem.loss, problem.training, np.arange(len(problem.atoms))
    if not isinstance(loss, LabelLoss):
        return np.zeros(len(rows), np.intp)
    if (loss.is_additive and not problem.rules) or problem.label_count < 2:
        return loss.errors.argmin(axis=1)
    costs = loss.errors.astype(np.float64)
    costs[:, training.positive] = np.inf
    others = costs.argmin(axis=1)
    if training.row_costs is None:
        masses = problem.by_label(training.label_weights())
        promise = masses[:, training.positive] / np.maximum(masses.sum(axis=1), 1e-300)
    else:
        promise = (costs.min(axis=1) - loss.errors[:, training.positive]) / problem.counts
    ranks = np.argsort(np.argsort(-promise, stable=True))
    choices = [
        np.where(ranks < picked, training.positive, others) for picked in range(len(rows) + 1)
    ]
    return min(
        choices, key=lambda said: (not problem.inequalities.hold(said), loss.total(rows, said))
    )
