"""A MiningModel: trees that vote or are added up, and the regression that may follow the sums."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import NamedTuple
from xml.etree.ElementTree import Element

from exactree.formats import expect
from exactree.formats.floats import as_float32, last_where
from exactree.formats.importers import parts
from exactree.formats.importers.pmml.trees import Trees
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Value
from exactree.model.forest import Combine, Forest, Precision
from exactree.model.nodes import Leaf, Node, probabilities
from exactree.model.probabilities import Link

_Nodes = tuple[Node, ...]
_SUMS = ("sum", "weightedSum", "average", "weightedAverage")
_VOTES = ("majorityVote", "weightedMajorityVote")
_LINKS = {"none": None, "exp": Link("exp"), "logit": Link("logistic")}
# What the first tree's vote counts more than a plain one, so that it settles a tie
_CASTING_VOTE = 2.0**-20


class _Segment(NamedTuple):
    model: Element
    weight: float


def read_ensemble(model: Element, trees: Trees) -> Forest:
    reader = _Reader(model, trees)
    forest = reader.chained() if _method(model) == "modelChain" else reader.combined()
    return replace(forest, meta=trees.meta)


class _Reader:
    def __init__(self, model: Element, trees: Trees) -> None:
        self._model, self._trees = model, trees
        contexts = {_context(e) for e in model.iter() if e.tag.endswith("Model")}
        if len(contexts) > 1:
            raise InputError("models that mix float and double arithmetic are not supported")
        self._precision: Precision = "float32" if contexts == {"float"} else "float64"
        self._rounded: Callable[[float], float] = as_float32 if contexts == {"float"} else float

    def combined(self) -> Forest:
        model, method = self._model, _method(self._model)
        if self._trees.labels is None:
            if method == "average" and _rescaling(model) == (1, 0):
                members = [self._sum(s.model, 1) for s in _segments(model)]
                if all(len(member) == 1 for member in members):
                    return self._forest([nodes for [nodes] in members], None, "mean")
            return self._forest(self._sum(model, 1), None)
        expect.choice(method, "multipleModelMethod", (*_VOTES, *_SUMS[2:]))
        segments, labels = _segments(model), self._trees.labels
        members = [[self._trees.read(segment.model, is_value=False)] for segment in segments]
        weights = [s.weight if method.startswith("weighted") else 1.0 for s in segments]
        if method in _VOTES:
            return self._voting([nodes for [nodes] in members], weights, labels)
        # A tie goes to the label whose share is written first.
        first = [
            self._trees.label(share.attrib["value"]) for share in model.iter("ScoreDistribution")
        ]
        order = list(dict.fromkeys([*first, *labels]))
        places = [labels.index(label) for label in order]

        def shares(leaf: Leaf, weight: float) -> Leaf:
            own = probabilities(leaf, labels)
            return Leaf(None, scores=tuple(own[at] * weight for at in places))

        scored = [_with_leaves(n, shares, w) for [n], w in zip(members, weights, strict=True)]
        return self._forest(scored, order, "mean")

    def chained(self) -> Forest:
        *sums, last = (segment.model for segment in _segments(self._model))
        if last.tag != "RegressionModel":
            raise InputError("a modelChain is supported only if it ends in a RegressionModel")
        if _rescaling(last) != (1, 0) or _rescaling(self._model) != (1, 0):
            raise InputError("a rescaled target is not supported after a modelChain")
        outputs = {
            field.attrib["name"]: model
            for model in sums
            for field in model.iterfind("Output/OutputField")
            if field.get("feature", "predictedValue") == "predictedValue"
        }
        tables = last.findall("RegressionTable")
        totals = [self._table(table, outputs) for table in tables]
        method = last.get("normalizationMethod", "none")
        if self._trees.labels is None:
            link = _LINKS[expect.choice(method, "normalizationMethod", tuple(_LINKS))]
            return self._forest(totals[0] or [(Leaf(0.0),)], None, link=link)
        labels = [self._trees.label(table.attrib["targetCategory"]) for table in tables]
        start = []
        if method == "logit" and len(tables) == 2:
            labels, totals = labels[::-1], totals[:1]
            start = [parts.Margins(labels, 1).start([0.0], self._last_margin_below_half())]
        elif method != "softmax":
            cause = f"{quote(method)} is not supported for {len(tables)} labels"
            raise InputError(cause, "normalizationMethod")
        margins = parts.Margins(labels, len(totals))

        def adding(leaf: Leaf, margin: float) -> Leaf:
            return margins.leaf(int(margin), leaf.label)  # type: ignore[arg-type]

        columns = [[_with_leaves(n, adding, at) for n in each] for at, each in enumerate(totals)]
        in_rounds = [nodes for nodes in chain(*zip_longest(*columns)) if nodes]
        return self._forest([*start, *in_rounds], labels)

    def _table(self, table: Element, outputs: dict[str, Element]) -> list[_Nodes]:
        members = []
        for term in (child for child in table if child.tag != "Extension"):
            is_plain = term.tag == "NumericPredictor" and term.get("exponent", "1") == "1"
            if not is_plain or term.attrib["name"] not in outputs:
                raise InputError("a RegressionTable may only weigh the values that trees predict")
            # Each is used up, so that a small file cannot ask for the same trees again and again.
            model = outputs.pop(term.attrib["name"])
            members += self._sum(model, float(term.attrib["coefficient"]))
        return members + self._constant(float(table.attrib["intercept"]))

    def _sum(self, model: Element, factor: float) -> list[_Nodes]:
        """Regression trees that add up to the model's value times `factor`."""
        scale, shift = _rescaling(model)
        members = [(model, 1.0)]
        if model.tag == "MiningModel":
            method = expect.choice(_method(model), "multipleModelMethod", _SUMS)
            members = [(m, w if "weighted" in method else 1.0) for m, w in _segments(model)]
            scale /= sum(weight for _, weight in members) if method in _SUMS[2:] else 1
            if any(_rescaling(member) != (1, 0) for member, _ in members):
                raise InputError("a rescaled target is not supported in a tree of a sum")

        def weighed(leaf: Leaf, weight: float) -> Leaf:
            return Leaf(self._rounded(self._rounded(leaf.label) * weight))  # type: ignore[arg-type]

        trees = [
            _with_leaves(self._trees.read(m, True), weighed, self._rounded(weight * scale * factor))
            for m, weight in members
        ]
        return trees + self._constant(shift * factor)

    def _constant(self, value: float) -> list[_Nodes]:
        return [(Leaf(self._rounded(value)),)] if value else []

    def _voting(self, trees: list[_Nodes], weights: list[float], labels: Sequence[Value]) -> Forest:
        """Of the labels with most votes, the one that an earlier tree voted for wins. So each
        tree's vote counts a little more than the next one's, as far as floats can show it."""
        if set(weights) == {1} and len(labels) <= 2 and len(trees) % 2:
            votes = [_with_leaves(nodes, lambda leaf, _: Leaf(leaf.label), 1) for nodes in trees]
            return self._forest(votes, labels, "vote")
        are_whole = all(weight.is_integer() for weight in weights)  # or it might outweigh a lead
        extra, finest = _CASTING_VOTE * are_whole, math.ulp(2 * sum(weights))

        def vote(leaf: Leaf, weight: float) -> Leaf:
            return Leaf(None, scores=tuple(weight * (label == leaf.label) for label in labels))

        votes = []
        for nodes, weight in zip(trees, weights, strict=True):
            votes.append(_with_leaves(nodes, vote, weight + extra))
            extra = extra / 2 if extra >= 2 * finest and len(labels) > 2 else 0
        return self._forest(votes, labels, link=Link("share"))

    def _last_margin_below_half(self) -> float:
        """The first table's label wins at a probability of 0.5, which tiny margins round to."""
        rounded = self._rounded

        def is_half(depth: float) -> bool:
            return rounded(1 / rounded(1 + rounded(math.exp(min(rounded(depth), 1))))) >= 0.5

        return -rounded(math.nextafter(last_where(is_half), math.inf))

    def _forest(
        self,
        trees: list[_Nodes],
        labels: Sequence[Value] | None,
        combine: Combine = "sum",
        link: Link | None = None,
    ) -> Forest:
        domain = self._trees.domain
        forest = parts.forest(domain.features, trees, labels, combine, self._precision, link)
        return replace(forest, domain=domain)


def _with_leaves(nodes: _Nodes, changed: Callable[[Leaf, float], Leaf], number: float) -> _Nodes:
    return tuple(changed(node, number) if type(node) is Leaf else node for node in nodes)


def _context(model: Element) -> str:
    return model.get("x-mathContext", model.get("mathContext", "double"))


def _method(model: Element) -> str:
    segmentation = model.find("Segmentation")
    if segmentation is None:
        raise InputError("a MiningModel without a Segmentation is not supported")
    return segmentation.attrib["multipleModelMethod"]


def _segments(model: Element) -> list[_Segment]:
    segments = []
    for number, segment in enumerate(model.iterfind("Segmentation/Segment"), 1):
        with placed(f"segment {number}"):
            condition, member, *rest = (child for child in segment if child.tag != "Extension")
            if condition.tag != "True" or rest:
                raise InputError("only a segment with a fixed weight, for every row, is supported")
            segments.append(_Segment(member, float(segment.get("weight", 1))))
    if not segments:
        raise InputError("a MiningModel has no segment")
    return segments


def _rescaling(model: Element) -> tuple[float, float]:
    """The factor and the constant of a regression's target."""
    given: dict[str, str] = {}
    for target in model.iterfind("Targets/Target"):
        given |= target.attrib
    for key in given.keys() - {"field", "optype", "rescaleFactor", "rescaleConstant"}:
        raise InputError(f"a Target with {quote(key)} is not supported")
    return float(given.get("rescaleFactor", 1)), float(given.get("rescaleConstant", 0))
