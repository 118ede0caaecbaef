"""A model whose label is decided by a cutoff on one label's probability."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from exactree.model.errors import InputError
from exactree.model.feature import Value
from exactree.model.forest import Forest, Model, require_outputs
from exactree.model.nodes import Leaf
from exactree.model.probabilities import Link
from exactree.model.tree import Tree

_ROUNDED_SHARES = 1e-6


def with_cutoff(model: Model, label: Value, cutoff: float) -> Model:
    """Give `label` from that probability on, and else the likeliest other. Only labels are kept."""
    at = model.classes.index(label)
    if isinstance(model, Tree):
        return _relabelled(model, at, cutoff)
    require_outputs(model)
    if len(model.classes) != 2:
        raise InputError("a forest takes one here only with two labels; recourse takes it with any")
    return _with_a_boundary(model, at, cutoff)


def _relabelled(tree: Tree, at: int, cutoff: float) -> Tree:
    shares, labels = tree.shares(), tree.classes
    shares[:, at] = np.where(shares[:, at] >= cutoff, np.inf, -np.inf)
    nodes = tuple(
        Leaf(labels[best]) if isinstance(node, Leaf) else node
        for node, best in zip(tree.nodes, shares.argmax(axis=1).tolist(), strict=True)
    )
    return replace(tree, nodes=nodes, labels=tuple(labels), rules=None)


def _with_a_boundary(forest: Forest, at: int, cutoff: float) -> Forest:
    """One label keeps its total, and the other holds the last total at which it still wins."""
    read, chance = _as_a_function_of_one_total(forest, at)
    number = np.dtype(forest.precision).type
    reach = 2 * math.fsum(float(np.abs(table[:, read]).max()) for table in forest.scores) + 1
    low, high = number(-reach), number(reach)
    while low < (middle := low / 2 + high / 2) < high:
        if (chance(middle / forest.divisor) >= cutoff) == (at == read):
            high = middle
        else:
            low = middle
    labels, trees = (forest.classes[1 - read], forest.classes[read]), list[Tree]()
    for tree, table in zip(forest.trees, forest.scores, strict=True):
        boundary = 0.0 if trees else float(low)
        nodes = tuple(
            Leaf(None, None, (boundary, score)) if isinstance(node, Leaf) else node
            for node, score in zip(tree.nodes, table[:, read].tolist(), strict=True)
        )
        trees.append(replace(tree, nodes=nodes, labels=labels))
    return replace(forest, trees=tuple(trees), combine="sum", labels=labels, link=Link("unknown"))


def _as_a_function_of_one_total(
    forest: Forest, at: int
) -> tuple[int, Callable[[np.floating], float]]:
    """Give the total that decides, whose own label it favours, and the probability from it."""
    link = forest.to_probabilities
    leaves = [
        table[[isinstance(node, Leaf) for node in tree.nodes]]
        for tree, table in zip(forest.trees, forest.scores, strict=True)
    ]
    if link.kind == "share" and forest.combine != "sum":
        is_normed = all(np.abs(each.sum(axis=1) - 1).max() < _ROUNDED_SHARES for each in leaves)
        if is_normed or forest.combine == "vote":
            votes = len(forest.trees) if forest.combine == "vote" else 1
            return at, lambda total: float(total) / votes
    varies = np.any([np.ptp(each, axis=0) for each in leaves], axis=0)
    read = int(link.kind in ("logistic", "identity") or not varies[0])
    if link.kind == "share" or (link.kind in ("softmax", "step") and varies.all()):
        raise InputError("this forest's probability follows from no one total; recourse takes it")
    totals = np.cumsum([each[0] for each in leaves], axis=0)[-1:] / forest.divisor

    def chance(total: np.floating) -> float:
        totals[0, read] = total
        return float(link(totals)[0, at])

    return read, chance
