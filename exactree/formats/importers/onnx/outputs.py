"""What the weights in an ONNX ensemble's leaves make of its labels, scores and probabilities."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from exactree.formats import expect
from exactree.formats.importers import parts
from exactree.formats.importers.cells import cells_of
from exactree.formats.importers.onnx.graph import Ensemble
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value
from exactree.model.forest import Forest
from exactree.model.nodes import Leaf, Node
from exactree.model.probabilities import Link

_LINEAR = ("SUM", "AVERAGE")
_KEEP_ORDER: tuple[str, ...] = ("NONE", "SOFTMAX", "LOGISTIC")
_TRANSFORMS = (*_KEEP_ORDER, "SOFTMAX_ZERO", "PROBIT")

# By tree and node, what a leaf adds to each output
Weights = dict[tuple[int, int], dict[int, float]]
# By tree, the nodes that are leaves
Leaves = dict[int, list[int]]


def read_weights(ensemble: Ensemble) -> Weights:
    prefix = "class" if ensemble.is_classifier else "target"
    keys = ("treeids", "nodeids", "ids", "weights")
    weights: Weights = defaultdict(dict)
    for tree, node, output, weight in zip(
        *(ensemble.attributes[f"{prefix}_{key}"] for key in keys), strict=True
    ):
        if output in weights[tree, node]:
            raise InputError(f"node {node} has two weights for one output", f"tree {tree}")
        weights[tree, node][output] = weight
    return weights


def read_outputs(
    ensemble: Ensemble, leaves: Leaves, weights: Weights
) -> tuple[list[Value] | None, Callable[[dict[int, float]], Leaf], list[tuple[Node, ...]]]:
    """The labels, how weights make a leaf, and the base scores, which are added last."""
    given = ensemble.attributes
    base = given.get("base_values", [])
    expect.choice(given.get("post_transform", "NONE"), "post_transform", _TRANSFORMS)
    if ensemble.has_scores:
        for key, allowed in (("post_transform", _KEEP_ORDER), ("aggregate_function", _LINEAR)):
            expect.choice(given.get(key, allowed[0]), key, allowed)
        order = parts.numbered_labels(given["n_targets"])
        named = list(order if ensemble.lookup is None else ensemble.lookup)
        if len(named) != len(order) or not set(given["target_ids"]) <= set(order):
            raise InputError("its target ids do not match its labels")
        _require_one_each(base, len(order))
        always = always_weighted(leaves, weights)
        if any(value and at not in always for at, value in enumerate(base)):
            cause = "ONNX Runtime leaves one out where a row's leaves give its target no weight"
            raise InputError(cause, "base_values")
        return named, partial(_scores, len(order)), [(Leaf(None, scores=tuple(base)),)] * any(base)
    if not ensemble.is_classifier:
        for key, allowed in (("post_transform", _KEEP_ORDER[:1]), ("aggregate_function", _LINEAR)):
            if given.get(key, allowed[0]) not in allowed:
                raise InputError(f"the {key} {quote(given[key])} is not supported")
        margins = parts.Margins(None, given.get("n_targets", 1))
        if any(given["target_ids"]):
            raise InputError("its target ids do not match its one target")
        _require_one_each(base, 1)
        return None, lambda w: Leaf(w.get(0, 0.0)), [margins.start(base)] if any(base) else []
    labels = given.get("classlabels_strings") or given["classlabels_int64s"]
    outputs = {output for leaf in weights.values() for output in leaf}
    is_positive = all(weight >= 0 for leaf in weights.values() for weight in leaf.values())
    if len(labels) == 2:
        margins = parts.Margins(labels, 1)
        if outputs != {0} and not base and _are_mirrored(weights):
            if not isinstance(labels[0], str) and labels != [0, 1]:
                cause = "with two scores, ONNX Runtime gives 0 and 1 in place of these labels"
                raise InputError(cause, "classlabels_int64s")
            return labels, lambda w: margins.leaf(0, w.get(1, 0.0)), []
        if outputs != {0} or len(base) > 1:
            cause = "two labels need one score, or two opposite scores and no base_values"
            raise InputError(f"{cause}: ONNX Runtime misreads any other form")
        last = margins.start(base or [0.0], 0.5 if is_positive else 0.0)
        return labels, lambda w: margins.leaf(0, w.get(0, 0.0)), [last]
    order = parts.numbered_labels(len(labels))
    if not outputs <= set(order):
        raise InputError("its class ids do not match its labels")
    _require_one_each(base, len(order))
    return labels, partial(_scores, len(labels)), [(Leaf(None, scores=tuple(base)),)] * any(base)


def always_weighted(leaves: Leaves, weights: Weights) -> set[int]:
    """The outputs to which some tree gives a weight in each of its leaves."""
    always: set[int] = set()
    for number, nodes in leaves.items():
        always |= set.intersection(*(set(weights[number, at]) for at in nodes))
    return always


def _require_one_each(base: list[float], outputs: int) -> None:
    if any(base) and len(base) != outputs:
        raise InputError(f"there are {len(base)} of them for {outputs} outputs", "base_values")


def require_weighted_winners(
    forest: Forest, weights_of: Callable[[Leaf], dict[int, float]]
) -> None:
    """A class that none of a row's leaves gives a weight cannot win, though its total here is 0.

    That is harmless if some total is always above 0, or if such a class leads in no cell.
    """
    trees = [[weights_of(n) for n in tree.nodes if type(n) is Leaf] for tree in forest.trees]
    is_positive = all(w >= 0 for leaves in trees for leaf in leaves for w in leaf.values())
    has_lead = any(all(any(leaf.values()) for leaf in leaves) for leaves in trees)
    if is_positive and has_lead:
        return
    cells = cells_of([tree.nodes for tree in forest.trees], forest.domain.by_name)

    def is_weighted(leaves: tuple[Leaf, ...]) -> bool:
        winner = _totals(forest, leaves).argmax()
        return any(winner in weights_of(leaf) for leaf in leaves)

    if cells is None or not all(map(is_weighted, cells[1].values())):
        cause = "a class that a row's leaves give no weight might lead the others"
        raise InputError(f"{cause}, which is not supported", "class_weights")


def require_plain_totals(forest: Forest, ensemble: Ensemble) -> None:
    """Two rare forms do more to the totals than a forest can. Refuse them where it shows."""

    def is_ever(holds: Callable[[NDArray[np.floating]], object]) -> bool:
        cells = cells_of([tree.nodes for tree in forest.trees], forest.domain.by_name)
        return cells is None or any(holds(_totals(forest, cell)) for cell in cells[1].values())

    # It is the softmax, except that it gives no probability to a total near 0.
    drops_zeros = ensemble.attributes.get("post_transform") == "SOFTMAX_ZERO"
    if drops_zeros and len(forest.classes) > 2 and is_ever(lambda t: abs(t).min() < 1e-6):
        raise InputError('"SOFTMAX_ZERO" is not supported where a total may be 0', "post_transform")
    is_rounded = ensemble.has_scores and ensemble.is_double and not ensemble.gives_doubles
    if is_rounded and is_ever(lambda t: t.astype(np.float32).argmax() != t.argmax()):
        cause = "its sums of doubles may tie once they are rounded to float32"
        raise InputError(f"{cause}, which is not supported", "TreeEnsembleRegressor")


def _totals(forest: Forest, leaves: tuple[Leaf, ...]) -> NDArray[np.floating]:
    return (
        np.array([leaf.scores for leaf in leaves], forest.precision).cumsum(axis=0)[-1]
        / forest.divisor
    )


def _scores(count: int, added: dict[int, float]) -> Leaf:
    return Leaf(None, scores=tuple(added.get(at, 0.0) for at in range(count)))


def _are_mirrored(weights: Weights) -> bool:
    """As CatBoost writes two labels."""
    return all(leaf.keys() == {0, 1} and leaf[0] == -leaf[1] for leaf in weights.values() if leaf)


def read_link(ensemble: Ensemble, weights: Weights) -> Link | None:
    """None where the probabilities are the softmax of the totals, or there are none."""
    given = ensemble.attributes
    transform = given.get("post_transform", "NONE")
    if not ensemble.is_classifier:
        return (
            {"NONE": Link("step"), "LOGISTIC": Link("logistic")}.get(transform)
            if ensemble.has_scores
            else None
        )
    is_positive = all(weight >= 0 for leaf in weights.values() for weight in leaf.values())
    is_pair = len(given.get("classlabels_strings") or given["classlabels_int64s"]) == 2
    if transform == "LOGISTIC":
        return None if is_pair and not is_positive else Link("logistic")
    if transform.startswith("SOFTMAX") and not is_pair:
        return None
    if transform.startswith("SOFTMAX") and _are_mirrored(weights):
        return Link("softmax", 2.0)
    return Link("identity" if is_positive and transform != "PROBIT" else "step")
