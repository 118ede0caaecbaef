"""Gives each leaf of a fitted tree its output, and what its training rows really had."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.fitted import fitted_tree
from exactree.model.nodes import Leaf, Node, Observed
from exactree.model.tree import Tree
from exactree.problem.fit.losses.kinds.loss import Loss
from exactree.problem.fit.training import Training


def described_tree(
    training: Training, loss: type[Loss], nodes: Sequence[Node], reached: NDArray[np.intp]
) -> Tree:
    """`reached` has the position among the nodes of each training row's leaf."""
    is_taught_mean = (
        training.labels is None and training.taught is not None and loss.predicts_the_target
    )
    centred = _at_the_real_means(training, nodes, reached) if is_taught_mean else nodes
    rows = reached, training.target, training.weights
    tree = fitted_tree(training.data.domain, centred, training.labels, *rows)
    described: list[Any] = list(tree.nodes)
    leaves = [at for at, node in enumerate(nodes) if isinstance(node, Leaf)]
    if training.labels is not None:
        for at, more in zip(leaves, _about_labels(training, nodes, leaves, reached), strict=True):
            described[at] = described[at]._replace(**more)
    elif is_taught_mean:
        for at in leaves:
            mean = Observed(mean=described[at].label) if described[at].spread is not None else None
            described[at] = described[at]._replace(label=nodes[at].label, observed=mean)  # type: ignore[union-attr]
    elif not loss.predicts_the_target:
        for at in leaves:
            observed = loss.more_observed(training, np.flatnonzero(reached == at))
            described[at] = described[at]._replace(spread=None, observed=observed)
    return replace(tree, nodes=tuple(described))


def _at_the_real_means(
    training: Training, nodes: Sequence[Node], reached: NDArray[np.intp]
) -> list[Node]:
    weights = training.weights / training.weights.max()
    sums, masses = (
        np.bincount(reached, w, len(nodes)) for w in (weights * training.target, weights)
    )
    return [
        Leaf(float(sums[at] / masses[at])) if isinstance(node, Leaf) and masses[at] else node
        for at, node in enumerate(nodes)
    ]


def _about_labels(
    training: Training, nodes: Sequence[Any], leaves: list[int], reached: NDArray[np.intp]
) -> list[dict[str, Any]]:
    """Give the fields of each leaf that its counts and its weighted shares do not settle."""
    labels, more = training.labels or (), [dict[str, Any]() for _ in leaves]
    if training.trial is not None:  # Its counts are of the arms received, and predict nothing.
        return [{"scores": tuple(float(nodes[at].label == arm) for arm in labels)} for at in leaves]
    if training.taught is not None:
        for fields, masses in zip(more, training.sums(reached, len(nodes))[0][leaves], strict=True):
            fields["scores"] = _shares(masses)
    has_other_scores = training.taught is not None or len(set(training.class_weight)) > 1
    if has_other_scores and np.ptp(weights := training.own_weights):
        cells = np.bincount(
            reached * len(labels) + training.target,
            weights / weights.max(),
            len(nodes) * len(labels),
        )
        for fields, masses in zip(more, cells.reshape(len(nodes), -1)[leaves], strict=True):
            fields["observed"] = Observed(shares=_shares(masses)) if masses.any() else None
    return more


def _shares(masses: NDArray[Any]) -> tuple[float, ...] | None:
    return tuple((masses / masses.sum()).tolist()) if masses.any() else None
