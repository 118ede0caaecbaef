"""Both halves of a certificate: the tree has its stated value, and no tree is below the bound."""

import math
import re
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

from exactree.check.answers.minimized import require_shape, same_function
from exactree.check.answers.regions import Poll
from exactree.check.certificates.boxes import MinimizeGame
from exactree.check.certificates.drat import Encoder, require_refuted
from exactree.check.certificates.game import INFINITE, Rejected
from exactree.check.certificates.rows import FitGame
from exactree.check.certificates.steps import proven_bound
from exactree.formats import expect
from exactree.formats.domain_file import read_domain
from exactree.formats.tree_file import from_dict
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, InternalError
from exactree.model.forest import Model
from exactree.model.table import from_rows
from exactree.model.tree import Tree
from exactree.polling import polled

FORMAT = "exactree-certificate/1"
Bound = Fraction | float  # a float only for infinity
_KEYS = {
    "minimize": ("model", "objective", "keep", "max_depth"),
    "fit": (
        *("features", "rows", "labels", "target", "weights", "class_weight", "cost_matrix"),
        *("penalty", "max_depth", "max_leaves", "min_rows"),
    ),
}


def check(certificate: dict[str, Any], poll: Poll, encoder: Encoder) -> None:
    """Raises Rejected, which names what fails."""
    try:
        expect.entries(
            certificate, "", ("format", "problem", "tree", "value", "lower_bound", "evidence")
        )
        problem, bound = certificate["problem"], exact(certificate["lower_bound"])
        expect.choice(problem["splits"], "splits", ("value", "subset", "multiway"))
        for limit in ("max_depth", "max_leaves", "min_rows"):
            if problem.get(limit) is not None and not (
                type(problem[limit]) is int and problem[limit] >= 0
            ):
                raise Rejected(f"problem.{limit} is not a count")
        tree = None if certificate["tree"] is None else from_dict(certificate["tree"])
        if tree is not None:
            if not isinstance(tree, Tree):
                raise Rejected("the tree is a forest")
            require_shape(tree, problem["splits"], problem["max_depth"])
        is_fit = expect.choice(problem["question"], "question", ("minimize", "fit")) == "fit"
        # A key that is not checked here could change what a reader takes to be proven.
        expect.entries(problem, "problem", ("question", "splits"), _KEYS[problem["question"]])
        half = _check_fit if is_fit else partial(_check_minimize, encoder)
        value = half(problem, tree, bound, certificate["evidence"], poll)
        if (None if value is None else str(value)) != certificate["value"]:
            raise Rejected(f"the tree's value is {value}, not the stated one")
    except (InputError, InternalError) as error:
        raise Rejected(str(error)) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Rejected(f"it is malformed: {type(error).__name__}: {error}") from None


def exact(text: str) -> Bound:
    if text != "infinity" and not re.fullmatch(r"[0-9]+(/[0-9]+)?", text):
        raise Rejected("a number is written as p or p/q")
    return INFINITE if text == "infinity" else Fraction(text)


def _check_minimize(
    encoder: Encoder,
    problem: dict[str, Any],
    tree: Tree | None,
    bound: Bound,
    evidence: dict[str, Any],
    poll: Poll,
) -> int | None:
    model = from_dict(problem["model"])
    objective = expect.choice(problem["objective"], "objective", ("size", "leaves", "depth"))
    whole_output = expect.choice(problem["keep"], "keep", ("label", "output")) == "output"
    reference = from_dict(evidence["reference"]) if evidence.get("reference") else None
    for name, other in (("the tree", tree), ("evidence.reference", reference)):
        if other is None:
            continue
        if not isinstance(other, Tree) or other.domain != model.domain:
            raise Rejected(f"{name} is not a tree on the model's domain")
        if not same_function(model, other, whole_output, poll):
            raise Rejected(f"{name} is not equivalent to the model")
    cost = bound if bound == INFINITE else math.ceil(bound) - (objective == "leaves")
    if cost > 0 and evidence["kind"] == "drat":
        require_refuted(encoder(reference or tree or model, problem, float(cost), poll), evidence)
    elif cost > 0:
        game = minimize_game(
            reference or tree or model, problem, float(cost), bool(evidence.get("complete")), poll
        )
        _require(proven_bound(game, evidence) >= (INFINITE if objective == "depth" else cost))
    return None if tree is None else getattr(tree, objective)


def minimize_game(
    reference: Model, problem: dict[str, Any], cost: float, complete: bool, poll: Poll
) -> MinimizeGame:
    """A bound on the depth is shown by a game with less depth, in which there is no tree."""
    depth = problem["max_depth"]
    if problem["objective"] == "depth" and cost != INFINITE:
        depth = int(cost) - 1 if depth is None else min(int(cost) - 1, depth)
    return MinimizeGame(reference, problem, depth, complete, poll)


def _check_fit(
    problem: dict[str, Any], tree: Tree | None, bound: Bound, evidence: dict[str, Any], poll: Poll
) -> Fraction | None:
    data, losses = read_fit(problem)
    if bound > (penalty := Fraction(problem["penalty"])):
        game = FitGame(data, losses, problem, poll)
        _require(proven_bound(game, evidence) * game.unit + penalty >= bound)
    return None if tree is None else objective_of(tree, data, losses, problem)


def read_fit(problem: dict[str, Any]) -> tuple[Dataset, list[tuple[Fraction, ...]]]:
    """The rows, and what each label would add to errors / n on each."""
    domain = read_domain({"features": problem["features"]})
    data = Dataset.within(domain, from_rows(problem["rows"], list(domain.by_name)), domain.by_name)
    labels = expect.distinct_scalars(problem["labels"], "labels")
    shares = (Fraction(exact(weight)) for weight in problem["class_weight"])
    class_weight = dict(zip(labels, shares, strict=True))
    costs = dict(zip(labels, problem["cost_matrix"], strict=True))
    weights = problem["weights"] or [1] * data.height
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


def objective_of(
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


def _require(reaches_the_bound: bool) -> None:
    if not reaches_the_bound:
        raise Rejected("the steps hold, but do not reach the stated lower bound")
