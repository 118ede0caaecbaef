"""A MiningModel: trees that vote or are added up, and the regression that may follow the sums."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple
from xml.etree.ElementTree import Element

from exactree.formats import expect
from exactree.formats.importers import parts
from exactree.formats.importers.pmml.trees import Trees, math_context
from exactree.formats.importers.pmml.vocabulary import require_known
from exactree.formats.importers.pmml.votes import (
    Nodes,
    Panel,
    Shares,
    averaging,
    voting,
    with_leaves,
)
from exactree.formats.shared.floats import as_float32, last_where
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Value
from exactree.model.forest import Combine, Forest, Precision
from exactree.model.nodes import Leaf
from exactree.model.probabilities import Link

_SUMS = ("sum", "weightedSum", "average", "weightedAverage")
_VOTES = ("majorityVote", "weightedMajorityVote")
_LINKS = {"none": None, "exp": Link("exp"), "logit": Link("logistic")}


class _Segment(NamedTuple):
    model: Element
    weight: float


def read_ensemble(model: Element, trees: Trees) -> Forest:
    reader = _Reader(model, trees)
    forest = reader.chained() if _method(model) == "modelChain" else reader.combined()
    warnings = [*trees.meta.get("warnings", ()), *forest.meta.get("warnings", ())]
    return replace(forest, meta={"warnings": warnings} if warnings else {})


class _Reader:
    def __init__(self, model: Element, trees: Trees) -> None:
        self._model, self._trees = model, trees
        contexts = {math_context(e) for e in model.iter() if e.tag.endswith("Model")}
        if len(contexts) > 1:
            raise InputError("models that mix float and double arithmetic are not supported")
        self._precision: Precision = "float32" if contexts == {"float"} else "float64"
        self._rounded: Callable[[float], float] = as_float32 if contexts == {"float"} else float
        self._shares = cache(self._read_shares)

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
        trees = [self._trees.read(segment.model, is_value=False) for segment in segments]
        weights = [s.weight if method.startswith("weighted") else 1.0 for s in segments]
        if not (min(weights) >= 0 and 0 < sum(weights) < math.inf):
            raise InputError("the weights of segments must be at least 0, and not all 0")
        panel = Panel(self._trees.domain, trees, weights, self._precision)
        if method in _VOTES:
            return voting(panel, labels)
        return averaging(panel, labels, lambda leaf: self._shares(self._trees.origins[id(leaf)][1]))

    def _read_shares(self, node: Element) -> Shares:
        """The probabilities or else the counts of a node's labels, divided by their sum."""
        listed, rounded = node.findall("ScoreDistribution"), self._rounded
        if not listed:
            return {self._trees.label(node.attrib["score"]): 1.0}
        key = "probability" if "probability" in listed[0].attrib else "recordCount"
        shares = {self._trees.label(s.attrib["value"]): float(s.attrib[key]) for s in listed}
        total = 0.0
        for share in shares.values():
            total = rounded(total + rounded(share))
        if not total:  # JPMML fails on a row that gets here
            return dict.fromkeys(shares, 0.0)
        return {label: rounded(rounded(share) / total) for label, share in shares.items()}

    def chained(self) -> Forest:
        *sums, last = (segment.model for segment in _segments(self._model))
        if last.tag != "RegressionModel":
            raise InputError("a modelChain is supported only if it ends in a RegressionModel")
        if _rescaling(last) != (1, 0) or _rescaling(self._model) != (1, 0):
            raise InputError("a rescaled target is not supported after a modelChain")
        outputs = {
            field.attrib["name"]: (model, field)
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

        columns = [[with_leaves(n, adding, at) for n in each] for at, each in enumerate(totals)]
        in_rounds = [nodes for nodes in chain(*zip_longest(*columns)) if nodes]
        return self._forest([*start, *in_rounds], labels)

    def _table(self, table: Element, outputs: dict[str, tuple[Element, Element]]) -> list[Nodes]:
        members = []
        for term in (child for child in table if child.tag != "Extension"):
            is_plain = term.tag == "NumericPredictor" and term.get("exponent", "1") == "1"
            if not is_plain or term.attrib["name"] not in outputs:
                raise InputError("a RegressionTable may only weigh the values that trees predict")
            # Each is used up, so that a small file cannot ask for the same trees again and again.
            model, field = outputs.pop(term.attrib["name"])
            require_known(field)
            with placed(f"OutputField {quote(field.attrib['name'])}"):
                expect.choice(field.get("dataType", "double"), "dataType", ("double", "float"))
            members += self._sum(model, float(term.attrib["coefficient"]))
        return members + self._constant(float(table.attrib["intercept"]))

    def _sum(self, model: Element, factor: float) -> list[Nodes]:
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
            with_leaves(self._trees.read(m, True), weighed, self._rounded(weight * scale * factor))
            for m, weight in members
        ]
        return trees + self._constant(shift * factor)

    def _constant(self, value: float) -> list[Nodes]:
        return [(Leaf(self._rounded(value)),)] if value else []

    def _last_margin_below_half(self) -> float:
        """The first table's label wins at a probability of 0.5, which tiny margins round to."""
        rounded = self._rounded

        def is_half(depth: float) -> bool:
            return rounded(1 / rounded(1 + rounded(math.exp(min(rounded(depth), 1))))) >= 0.5

        return -rounded(math.nextafter(last_where(is_half), math.inf))

    def _forest(
        self,
        trees: list[Nodes],
        labels: Sequence[Value] | None,
        combine: Combine = "sum",
        link: Link | None = None,
    ) -> Forest:
        domain = self._trees.domain
        forest = parts.forest(domain.features, trees, labels, combine, self._precision, link)
        return replace(forest, domain=domain)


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
    rescaling = float(given.get("rescaleFactor", 1)), float(given.get("rescaleConstant", 0))
    uses = model.iterfind("MiningSchema/MiningField")
    names = [use.get("name") for use in uses if use.get("usageType") in ("target", "predicted")]
    if rescaling != (1, 0) and [given.get("field")] != (names or [None]):
        # JPMML would leave it out, and other programs may not.
        raise InputError("a Target that rescales must name the field that its model predicts")
    return rescaling
