"""Trees that vote, or whose shares are averaged, with ties settled as JPMML settles them.

Of the labels with the largest total, JPMML takes the one that it met first in the leaves that a
row reaches. A forest takes the first of its labels, so the scores have to make up the difference.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactree.formats.importers import parts
from exactree.formats.importers.cells import cells_of
from exactree.model.domain import Domain
from exactree.model.errors import InputError
from exactree.model.feature import Value
from exactree.model.forest import Combine, Forest, Precision
from exactree.model.nodes import Leaf, Node
from exactree.model.probabilities import Link

Nodes = tuple[Node, ...]
# What a leaf gives to each label that it names, in the file's order
Shares = Mapping[Value, float]
# A casting vote shifts the probabilities, so it is the usual one unless exactness needs more.
_USUAL_CASTING_VOTE, _LARGEST_CASTING_VOTE = 2.0**-20, 2.0**-10
_MOST_VOTES = 2**24  # float32 counts exactly up to here


class Panel(NamedTuple):
    """The trees of one Segmentation, with the weights that its method gives them."""

    domain: Domain
    trees: Sequence[Nodes]
    weights: Sequence[float]
    precision: Precision

    def forest(self, trees: Sequence[Nodes], labels: Sequence[Value], combine: Combine) -> Forest:
        link = Link("share") if combine == "sum" else None
        forest = parts.forest(self.domain.features, trees, labels, combine, self.precision, link)
        return replace(forest, domain=self.domain)


def with_leaves(nodes: Nodes, changed: Callable[[Leaf, float], Leaf], number: float) -> Nodes:
    return tuple(changed(node, number) if type(node) is Leaf else node for node in nodes)


def voting(panel: Panel, labels: Sequence[Value]) -> Forest:
    trees, counts = panel.trees, _whole_votes(panel.weights)
    if counts == [1] * len(trees) and len(labels) <= 2 and len(trees) % 2:
        votes = [with_leaves(nodes, lambda leaf, _: Leaf(leaf.label), 1) for nodes in trees]
        return panel.forest(votes, labels, "vote")

    def vote(leaf: Leaf, weight: float) -> Leaf:
        return Leaf(None, scores=tuple(weight * (label == leaf.label) for label in labels))

    def scored(panel: Panel, weights: Sequence[float]) -> list[Nodes]:
        return [with_leaves(n, vote, w) for n, w in zip(panel.trees, weights, strict=True)]

    doubt = "if labels tie in its vote, JPMML may take another of them"
    weights, summed = panel.weights, panel
    if counts is not None:
        extras = _casting_votes(counts, len(labels))
        weights = [count + extra for count, extra in zip(counts, extras.values, strict=True)]
        summed = panel._replace(precision="float64")
        if extras.settle_all:
            return summed.forest(scored(panel, weights), labels, "sum")
        doubt += (
            f", where none of them has a vote of the first {sum(map(bool, extras.values))} trees"
        )
    forest = summed.forest(scored(panel, weights), labels, "sum")
    settled = _settled(forest, panel, lambda leaf: {leaf.label: 1.0}, None)  # type: ignore[dict-item]
    return settled or replace(forest, meta={"warnings": [doubt]})


def _whole_votes(weights: Sequence[float]) -> list[int] | None:
    """Whole numbers whose sums compare as those of the weights do, with their rounding."""
    if len(set(weights)) == 1:
        return [1] * len(weights)
    unit = Fraction(1, max(Fraction(weight).denominator for weight in weights))
    counts = [int(Fraction(weight) / unit) for weight in weights]
    return counts if sum(counts) <= _MOST_VOTES else None


class _CastingVotes(NamedTuple):
    values: list[float]
    settle_all: bool


def _casting_votes(counts: Sequence[int], labels: int) -> _CastingVotes:
    """Each is half of the one before, so it outweighs all the later ones, and together they are
    less than one vote. So the first tree that votes for a tied label decides.

    Two tied labels have at least 2/labels of all votes, so that tree cannot come late.
    """
    total = left = sum(counts)
    needed = 0
    while left and left * labels >= 2 * total:
        left, needed = left - counts[needed], needed + 1
    finest = math.ulp(total + 1)
    first = max(_USUAL_CASTING_VOTE, math.ldexp(finest, min(needed - 1, 60)))
    settle_all = first <= _LARGEST_CASTING_VOTE
    halves = (math.ldexp(first if settle_all else _USUAL_CASTING_VOTE, -at) for at in range(needed))
    values = [value if value >= finest else 0 for value in halves]
    return _CastingVotes(values + [0] * (len(counts) - needed), settle_all)


def averaging(panel: Panel, labels: Sequence[Value], shares_of: Callable[[Leaf], Shares]) -> Forest:
    leaves = [[shares_of(n) for n in nodes if type(n) is Leaf] for nodes in panel.trees]
    met = list(dict.fromkeys(label for tree in leaves for shares in tree for label in shares))
    order = list(dict.fromkeys([*met, *labels]))
    number = np.dtype(panel.precision).type

    def weighed(leaf: Leaf, weight: float) -> Leaf:
        shares = shares_of(leaf)
        scores = (number(shares.get(label, 0)) * number(weight) for label in order)
        return Leaf(None, scores=tuple(map(float, scores)))

    scored = [with_leaves(n, weighed, w) for n, w in zip(panel.trees, panel.weights, strict=True)]
    forest = panel.forest(scored, order, "mean")
    has_one_order = all(list(shares) == met for shares in leaves[0])
    if has_one_order and set(panel.weights) == {1}:
        return forest
    divisor = float(np.array(panel.weights, number).cumsum()[-1])
    if (settled := _settled(forest, panel, shares_of, divisor)) is None and not has_one_order:
        cause = "ScoreDistributions that list the labels in different orders, or only some of them,"
        raise InputError(f"{cause} are supported only in a small average")
    return settled or forest


def _settled(
    forest: Forest, panel: Panel, shares_of: Callable[[Leaf], Shares], divisor: float | None
) -> Forest | None:
    """The forest, with one more tree if it differs from JPMML in some cell: that tree lifts
    JPMML's winner just above the rest. None if the cells are too many."""
    if (cells := cells_of(panel.trees, panel.domain.by_name)) is None:
        return None
    (nodes, reached), labels = cells, forest.classes
    rows = [
        {id(node): row for node, row in zip(source, table, strict=True)}
        for source, table in zip(panel.trees, forest.scores, strict=True)
    ]
    differs = False
    for place, leaves in reached.items():
        added = [own[id(leaf)] for own, leaf in zip(rows, leaves, strict=True)]
        totals = np.cumsum(added, axis=0)[-1]  # `sum` adds out of order
        winner = labels.index(_winner(panel, [*map(shares_of, leaves)], divisor))
        differs |= winner != (totals / forest.divisor).argmax()
        lift = [0.0] * len(labels)
        if winner != totals.argmax():
            lift[winner] = float(totals.max() - totals[winner] + 2 * np.spacing(totals.max()))
        nodes[place] = Leaf(None, scores=tuple(lift))
    if not differs:
        return forest
    trees = [*(tree.nodes for tree in forest.trees), tuple(nodes)]
    return panel._replace(precision=forest.precision).forest(trees, labels, "sum")


def _winner(panel: Panel, reached: Sequence[Shares], divisor: float | None) -> Value:
    """Without a `divisor`, the totals are divided by their sum."""
    number = np.dtype(panel.precision).type
    totals: dict[Value, np.floating] = {}
    for shares, weight in zip(reached, panel.weights, strict=True):
        for label, share in shares.items():
            totals[label] = totals.get(label, number(0)) + number(share) * number(weight)
    whole = sum(totals.values(), number(0)) if divisor is None else number(divisor)
    return max(totals, key=lambda label: float(totals[label] / whole))
