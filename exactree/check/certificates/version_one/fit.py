"""A fit's certificate of version 1, whose steps are those of `steps`."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from exactree.check.answers.regions import Poll
from exactree.check.certificates.claims import Bound, Rejected, exact, require_reached
from exactree.check.certificates.version_one.rows import FitGame
from exactree.check.certificates.version_one.steps import proven_bound
from exactree.formats import expect
from exactree.formats.domain_file import read_domain
from exactree.model.dataset import Dataset
from exactree.model.table import from_rows
from exactree.model.tree import Tree
from exactree.polling import polled

KEYS = (
    *("features", "rows", "labels", "target", "weights", "class_weight", "cost_matrix"),
    *("penalty", "max_depth", "max_leaves", "min_rows"),
)


def check_fit(
    problem: dict[str, Any], tree: Tree | None, bound: Bound, evidence: dict[str, Any], poll: Poll
) -> Fraction | None:
    data, losses = _read_fit(problem)
    if bound > (penalty := Fraction(problem["penalty"])):
        game = FitGame(data, losses, problem, poll)
        require_reached(proven_bound(game, evidence) * game.unit + penalty >= bound)
    return None if tree is None else _objective_of(tree, data, losses, problem)


def _read_fit(problem: dict[str, Any]) -> tuple[Dataset, list[tuple[Fraction, ...]]]:
    """The rows, and what each label would add to errors / n on each."""
    domain = read_domain({"features": problem["features"]})
    data = Dataset.within(domain, from_rows(problem["rows"], list(domain.by_name)), domain.by_name)
    labels = expect.distinct_scalars(problem["labels"], "labels")
    shares = (Fraction(exact(weight)) for weight in problem["class_weight"])
    class_weight = dict(zip(labels, shares, strict=True))
    costs = dict(zip(labels, problem["cost_matrix"], strict=True))
    weights = problem["weights"] or [1] * data.height
    if min(class_weight.values()) < 0:
        raise Rejected("a class weight is negative")
    numbers = [problem["penalty"], *weights, *(cost for row in costs.values() for cost in row)]
    if min(expect.number(number, "a weight, cost or penalty") for number in polled(numbers)) < 0:
        raise Rejected("a weight, cost or penalty is negative")
    if len(weights) != data.height or any(len(row) != len(labels) for row in costs.values()):
        raise Rejected("the weights or the costs have the wrong length")
    rows = list(zip(problem["target"], weights, strict=True))
    total = sum(class_weight[label] * Fraction(weight) for label, weight in polled(rows))

    @cache
    def loss(label: Any, weight: float) -> tuple[Fraction, ...]:
        return tuple(
            class_weight[label] * Fraction(weight) * Fraction(c) / total for c in costs[label]
        )

    return data, [loss(*row) for row in polled(rows)]


def _objective_of(
    tree: Tree, data: Dataset, losses: list[tuple[Fraction, ...]], problem: dict[str, Any]
) -> Fraction:
    # A tree need not list the categories of a column that it does not test.
    features = tuple(
        data.domain.by_name.get(f.name, f) if f.is_withheld and f.name not in tree.tested else f
        for f in tree.domain.features
    )
    if replace(tree.domain, features=features) != data.domain:
        raise Rejected("the tree's features are not the table's")
    rows = np.bincount(tree.leaf_indices(data.columns, data.height), minlength=len(tree.nodes))
    is_too_large = problem["max_leaves"] is not None and tree.leaves > problem["max_leaves"]
    if is_too_large or np.count_nonzero(rows >= problem["min_rows"]) < tree.leaves:
        raise Rejected("the tree breaks a limit on its leaves")
    said = map(problem["labels"].index, tree.predict_codes(data.columns, data.height).tolist())
    errors = sum(loss[label] for loss, label in polled(zip(losses, said, strict=True)))
    return errors + Fraction(problem["penalty"]) * tree.leaves
