"""A classifier under scikit-learn's calibration, or with its threshold moved.

The wrappers themselves are asked what they make of each output that the trees can give. For a
forest that output is one total, so the answer changes at a boundary, which bisection finds.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from exactree.formats.importers import parts
from exactree.formats.importers.steps.rules import crossings
from exactree.formats.importers.wrappers import is_a, layers_of
from exactree.formats.importers.xgboost import probability_of
from exactree.model.errors import InputError
from exactree.model.forest import Forest, Model
from exactree.model.nodes import Leaf, Node
from exactree.model.probabilities import Link, by_sorted_label
from exactree.model.tree import Tree

Numbers = NDArray[np.floating]
# A boundary whose logit is this near 0 is where the two labels are equally likely.
_EVEN_LOGIT = 1e-12
_LARGEST_LOGIT = 36
CALIBRATES_LOGITS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)


class _StandIn(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted classifier whose rows are one number each: a total, or the position of a leaf."""

    def __init__(self, classes: Any, probabilities: Any, decision: Any = None) -> None:
        self.classes, self.probabilities, self.decision = classes, probabilities, decision
        self.classes_ = classes

    def fit(self, *_: Any) -> "_StandIn":
        return self

    def predict_proba(self, X: Numbers) -> Numbers:
        return self.probabilities(X[:, 0])

    @available_if(lambda self: self.decision is not None)
    def decision_function(self, X: Numbers) -> Numbers:
        return self.decision(X[:, 0])


class _Logit(NamedTuple):
    """The probability is the logistic function of `slope` × total + `offset`."""

    slope: float
    offset: float = 0.0


def decided(model: Model, estimator: Any, deciders: Sequence[Any]) -> Model:
    """`model` is that of `estimator`, which the deciders wrap, with the outermost first."""
    name = type(deciders[-1]).__name__
    if model.task != "classification" or sorted(model.classes) != deciders[0].classes_.tolist():
        raise InputError(f"a {name} is supported only with the labels of its estimator")
    if isinstance(model, Tree):
        return _relabelled(model, deciders)
    if len(model.classes) != 2:
        raise InputError(f"a {name} of a forest is supported only for two labels")
    return _with_a_boundary(model, estimator, deciders)


def mean_of_calibrated(estimator: Any, read: Callable[[Any], Model]) -> Forest:
    """Each fold has its own curve. A mean of curves is a forest only if each is of one tree."""
    trees = []
    for member in estimator.calibrated_classifiers_:
        steps, inner, deciders = layers_of(member.estimator)
        if steps or deciders or not isinstance(tree := read(inner), Tree):
            cause = "a CalibratedClassifierCV that averages several calibrated models"
            advice = "fit it with ensemble=False, or on a FrozenEstimator"
            raise InputError(f"{cause} is supported only for single trees; {advice}")
        alone = copy.copy(estimator)
        alone.calibrated_classifiers_ = [member]
        trees.append(_relabelled(tree, [alone]))
    if any(tree.domain != trees[0].domain for tree in trees):
        raise InputError("the trees of this CalibratedClassifierCV differ in their features")
    features, labels = trees[0].domain.features, trees[0].labels
    return parts.forest(features, [tree.nodes for tree in trees], labels, "mean")


def _around(stand_in: _StandIn, deciders: Sequence[Any]) -> Any:
    """Give copies of the deciders, with the stand-in in place of their estimator."""
    inner: Any = stand_in
    for decider in map(copy.copy, reversed(deciders)):
        if is_a(decider, "CalibratedClassifierCV"):
            member = copy.copy(decider.calibrated_classifiers_[0])
            member.estimator, decider.calibrated_classifiers_ = inner, [member]
        else:
            decider.estimator = decider.estimator_ = inner
        inner = decider
    return inner


def _relabelled(tree: Tree, deciders: Sequence[Any]) -> Tree:
    shares = by_sorted_label(tree.shares(), tree.classes)
    stand_in = _StandIn(np.array(sorted(tree.classes)), lambda at: shares[at.astype(np.intp)])
    leaves = [at for at, node in enumerate(tree.nodes) if isinstance(node, Leaf)]
    whole, rows = _around(stand_in, deciders), np.array(leaves, np.float64)[:, None]
    nodes = list(tree.nodes)
    outputs = whole.predict(rows).tolist(), whole.predict_proba(rows).tolist()
    for at, label, scores in zip(leaves, *outputs, strict=True):
        nodes[at] = Leaf(label, None, tuple(scores))
    return replace(tree, nodes=tuple(nodes), labels=tuple(whole.classes_.tolist()), rules=None)


def _with_a_boundary(forest: Forest, estimator: Any, deciders: Sequence[Any]) -> Forest:
    """The second label keeps its total, and the first holds the last total at which it wins."""
    classes = deciders[0].classes_
    curves = [each for each in reversed(deciders) if is_a(each, "CalibratedClassifierCV")]
    # Shares add up to 1 only roughly, so the total that is kept must be the one that is read.
    read = int(forest.combine != "mean" or bool(curves) or _positive(deciders[0]) != classes[0])
    labels = tuple(classes[[1 - read, read]].tolist())
    column = forest.classes.index(labels[1])
    stand_in = _stand_in(forest, estimator, classes, read, type(deciders[-1]).__name__)
    whole, curve = _around(stand_in, deciders), _curve(forest, stand_in, curves)
    reach = 2 * math.fsum(float(np.abs(table[:, column]).max()) for table in forest.scores) + 1
    low, high = (0.0, float(forest.divisor)) if forest.combine == "mean" else (-reach, reach)

    def is_second(totals: Numbers) -> NDArray[np.bool_]:
        rows = totals.clip(low, high).astype(forest.precision).astype(np.float64)[:, None]
        return whole.predict(rows) == labels[1]

    at_low, at_high = is_second(np.array([low, high])).tolist()
    falls = curve.slope < 0 if isinstance(curve, _Logit) else at_low > at_high
    sign = -1.0 if falls else 1.0
    boundary = -2 * reach if at_low else 2 * reach
    if at_low != at_high:
        last = crossings(lambda x: is_second(sign * x) * 1.0, [2 * reach], np.array([0.5]))
        boundary = float(last.astype(forest.precision)[0, 0])
    trees = [_keeping(tree, column, sign, 0.0) for tree in forest.trees]
    link = curve
    if isinstance(curve, _Logit):
        slope, offset = abs(curve.slope), curve.offset
        is_even = abs(slope * boundary + offset) < _EVEN_LOGIT
        link = Link("softmax" if offset and is_even else "logistic", slope * forest.divisor)
        if offset and not is_even:
            moved = _shifts(boundary, boundary + offset / slope)
            trees += [replace(trees[0], nodes=(Leaf(None, None, (0.0, s)),)) for s in moved]
            forest, link, boundary = (
                replace(forest, combine="sum"),
                Link("logistic", slope),
                moved[-1],
            )
    trees[0] = _keeping(forest.trees[0], column, sign, boundary)
    assert isinstance(link, Link)
    members = tuple(replace(tree, labels=labels) for tree in trees)
    return replace(forest, trees=members, labels=labels, link=link)


def _positive(decider: Any) -> Any:
    if is_a(decider, "TunedThresholdClassifierCV"):
        return decider._curve_scorer._get_pos_label()
    return decider.pos_label


def _stand_in(forest: Forest, estimator: Any, classes: Any, read: int, wrapper: str) -> _StandIn:
    """Give the estimator as a function of the total of `classes[read]`, in its own arithmetic."""
    link, other = forest.to_probabilities, forest.classes.index(classes.tolist()[1 - read])
    leaves = ([isinstance(node, Leaf) for node in tree.nodes] for tree in forest.trees)
    has_two_margins = any(np.ptp(t[at, other]) for t, at in zip(forest.scores, leaves, strict=True))
    if forest.combine != "mean" and (has_two_margins or link.kind not in ("softmax", "logistic")):
        kind = type(estimator).__name__
        raise InputError(f"a {wrapper} is not supported with the objective of this {kind}")

    def decision(totals: Numbers) -> Numbers:
        is_a_vote = is_a(estimator, "AdaBoostClassifier")
        return 2 * (totals / estimator.estimator_weights_.sum()) if is_a_vote else totals

    def probabilities(totals: Numbers) -> Numbers:
        if forest.combine == "mean":
            own = totals / forest.divisor
        elif is_a(estimator, "AdaBoostClassifier"):
            return estimator._compute_proba_from_decision(decision(totals), 2)
        elif forest.precision == "float32":
            own = np.array(list(map(probability_of, totals.clip(-700, 700))), np.float32)
        else:
            own = expit(link.scale * totals)
        return np.column_stack([1 - own, own] if read else [own, 1 - own])

    return _StandIn(
        classes, probabilities, decision if hasattr(estimator, "decision_function") else None
    )


def _curve(forest: Forest, stand_in: _StandIn, calibrations: Sequence[Any]) -> _Logit | Link:
    """Say how the second label's probability follows from its total."""
    is_a_share = forest.combine == "mean"
    if not calibrations:
        return Link("identity") if is_a_share else _Logit(forest.to_probabilities.scale)
    [member] = calibrations[0].calibrated_classifiers_
    [calibrator] = member.calibrators
    # A calibrator reads the decision function if there is one, and else the probability.
    if len(calibrations) > 1 or not (is_a_share or stand_in.decision):
        return Link("unknown")
    # From scikit-learn 1.10 on, it reads the logit of the probability instead.
    # That logit is no line in a mean's total, and in a sum's only until the probability is clipped.
    reach = (
        sum(float(np.abs(table).max()) for table in forest.scores) * forest.to_probabilities.scale
    )
    if CALIBRATES_LOGITS and (is_a_share or reach > _LARGEST_LOGIT):
        return Link("unknown")
    rate = 1 / forest.divisor if is_a_share else float(stand_in.decision(np.ones(1))[0])
    if member.method == "sigmoid" and calibrator.a_:
        return _Logit(-float(calibrator.a_) * rate, -float(calibrator.b_))
    if member.method == "temperature" and not is_a_share:
        return _Logit((1 if CALIBRATES_LOGITS else 2) * float(calibrator.beta_) * rate)
    if member.method not in ("sigmoid", "isotonic", "temperature"):
        raise InputError(f"the method {member.method} of CalibratedClassifierCV is not supported")
    return Link("unknown")


def _shifts(boundary: float, target: float) -> tuple[float, float, float]:
    """Give three numbers that, added in turn, move a total's boundary to the last of them.

    One addition could round the totals on both sides of the boundary to one number. So the
    boundary is first moved to 0, which is exact near it. Half a spacing is then added, and then a
    target whose last bit is 0, to which a tie is rounded, and nothing above a tie.
    """
    if int(target / math.ulp(target)) % 2:
        target = math.nextafter(target, math.inf)
    half = (math.nextafter(target, math.inf) - target) / 2
    below, above = (
        x - boundary + half + target for x in (boundary, math.nextafter(boundary, math.inf))
    )
    if not below <= target < above:
        raise InputError("the threshold of this CalibratedClassifierCV cannot be held exactly")
    return -boundary, half, target


def _keeping(tree: Tree, column: int, sign: float, first: float) -> Tree:
    def kept(node: Node) -> Node:
        if isinstance(node, Leaf) and node.scores is not None:
            return Leaf(None, None, (first, sign * node.scores[column]))
        return node

    return replace(tree, nodes=tuple(map(kept, tree.nodes)))
