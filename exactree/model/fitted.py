"""A tree as a fit hands it over."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.domain import Domain
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Leaf, Node
from exactree.model.tree import Tree

_ANY = "(any)"


def fitted_tree(
    domain: Domain,
    nodes: Sequence[Node],
    labels: tuple[Value, ...] | None,
    reached: NDArray[np.intp],
    target: NDArray[Any],
    weights: NDArray[np.float64],
) -> Tree:
    """Its leaves describe their rows, it takes new rows, and it lists no untested category.

    For each training row, `reached` is its leaf's position in `nodes`, and `target` is its
    position in `labels` or, in a regression, its number. The leaves keep their labels.
    """
    if labels is None:
        described = _with_spreads(nodes, reached, target, weights)
    else:
        described = _with_counts(nodes, len(labels), reached, target, weights)
    tested = {node.feature for node in nodes if not isinstance(node, Leaf)}
    features = tuple(f if f.name in tested else _withheld(f) for f in domain.features)
    domain = replace(domain, features=features, is_open=True)
    return Tree(domain, described, "regression" if labels is None else "classification", labels)


def unread(name: str) -> Feature:
    """The feature of a column that a fit ignored, which takes any value."""
    return Feature(name, "categorical", (_ANY,), missing=True, unseen_as=_ANY)


def _withheld(feature: Feature) -> Feature:
    return replace(feature, values=(_ANY,), unseen_as=_ANY) if feature.values else feature


def _with_counts(
    nodes: Sequence[Node],
    labels: int,
    reached: NDArray[np.intp],
    target: NDArray[Any],
    weights: NDArray[np.float64],
) -> tuple[Node, ...]:
    """Counts are of rows. Where rows differ in weight, the scores are the weighted shares."""
    cells, size = reached * labels + target, len(nodes) * labels
    counts = np.bincount(cells, minlength=size).reshape(-1, labels)
    masses: NDArray[Any] = np.zeros(counts.shape)
    if weights.min() < weights.max():
        masses = np.bincount(cells, weights / weights.max(), size).reshape(-1, labels)

    def described(leaf: Leaf, at: int) -> Leaf:
        scores = tuple((masses[at] / masses[at].sum()).tolist()) if masses[at].any() else None
        return Leaf(leaf.label, tuple(counts[at].tolist()), scores)

    return tuple(described(n, at) if isinstance(n, Leaf) else n for at, n in enumerate(nodes))


def _with_spreads(
    nodes: Sequence[Node],
    reached: NDArray[np.intp],
    target: NDArray[Any],
    weights: NDArray[np.float64],
) -> tuple[Node, ...]:
    means = np.array([node.label if isinstance(node, Leaf) else 0 for node in nodes], np.float64)
    gaps, heaviest = target - means[reached], float(weights.max())
    unit = float(np.abs(gaps).max()) or 1.0  # so that no square overflows or vanishes
    rows = np.bincount(reached, minlength=len(nodes)).tolist()
    masses = np.bincount(reached, weights / heaviest, len(nodes)).tolist()
    squares = np.bincount(reached, weights / heaviest * (gaps / unit) ** 2, len(nodes)).tolist()
    is_weighted = bool((weights != 1).any())

    def described(leaf: Leaf, at: int) -> Leaf:
        spread = unit * (squares[at] / masses[at]) ** 0.5 if masses[at] else None
        weight = masses[at] * heaviest if is_weighted else None
        return Leaf(leaf.label, rows=rows[at], spread=spread, weight=weight)

    return tuple(described(n, at) if isinstance(n, Leaf) else n for at, n in enumerate(nodes))
