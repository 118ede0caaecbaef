"""Whether two models give the same output at a point."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactree.model.errors import InputError
from exactree.model.feature import Value
from exactree.model.forest import Forest, Model
from exactree.model.nodes import Leaf
from exactree.model.probabilities import Link


def differ(a: Leaf, b: Leaf) -> bool:
    """Say whether two leaves differ as they are written. True is not the label 1."""
    return a != b or isinstance(a.label, bool) != isinstance(b.label, bool)


def outputs_differ(a: Model, b: Model, whole_output: bool) -> Callable[[Leaf, Leaf], bool]:
    """Give the test of whether an output of `a` differs from one of `b`.

    Whole outputs are the same if they have the same label, give each label the same score, and
    make the same probabilities of those scores.
    """
    if not whole_output or not a.task == b.task == "classification":
        return differ
    ours, theirs = a.classes, b.classes
    links, is_linked_alike = (_link_of(a), _link_of(b)), have_the_same_link(a, b)

    def test(x: Leaf, y: Leaf) -> bool:
        if differ(Leaf(x.label), Leaf(y.label)):
            return True
        if x.scores is None or y.scores is None:
            return x.scores != y.scores
        if len(x.scores) != len(ours) or len(y.scores) != len(theirs):
            # A tree that lists no labels may not say whose its scores are.
            return x.scores != y.scores
        if _by_label(ours, x.scores) != _by_label(theirs, y.scores):
            return True
        if is_linked_alike:
            return False
        first, second = (
            leaf.scores if link is None else link(np.array([leaf.scores]))[0].tolist()
            for leaf, link in zip((x, y), links, strict=True)
        )
        return _by_label(ours, first) != _by_label(theirs, second)

    return test


def have_the_same_link(a: Model, b: Model) -> bool:
    """Say whether the same scores for the same labels always give the same probabilities."""
    link = _link_of(a)
    if not (_has_probabilities(a) and _has_probabilities(b)):
        return True
    # Of two labels, these links read only the score of the one that is listed second.
    reads_the_second = link and link.kind in ("logistic", "identity") and len(a.classes) == 2
    return link == _link_of(b) and not (reads_the_second and a.classes != b.classes)


def _link_of(model: Model) -> Link | None:
    """None for a tree whose scores are its probabilities."""
    if isinstance(model, Forest):
        return model.to_probabilities
    return Link.read(model.meta.get("link"))


def _has_probabilities(model: Model) -> bool:
    """A tree has none if its scores are other numbers, and it names no link for them."""
    try:
        return isinstance(model, Forest) or model.shares() is not None
    except InputError:
        return False


def _by_label(labels: list[Value], numbers: Any) -> dict[tuple[bool, Value], float]:
    keys = ((isinstance(label, bool), label) for label in labels)
    return dict(zip(keys, numbers, strict=True))
