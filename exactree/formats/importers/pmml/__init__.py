"""A PMML TreeModel. Each choice among a node's children becomes a few tests of ours."""

from dataclasses import replace
from typing import get_args
from xml.etree.ElementTree import Element

from exactree.formats import expect
from exactree.formats.floats import as_float32
from exactree.formats.forks import Fork, Step
from exactree.formats.importers import parts
from exactree.formats.importers.pmml.fields import Fields, read_xml, typed, valid_values
from exactree.formats.importers.pmml.predicates import Extents, Predicates, Undecided
from exactree.model.domain import Condition, Domain, Never
from exactree.model.errors import InputError, quote
from exactree.model.forest import Model
from exactree.model.nodes import Leaf, Node, Split
from exactree.model.tree import Task, Tree

MOST_TESTS_IN_A_CHOICE = 300
# Surrogate splits repeat subtrees. This is the work allowed beyond that of a plain tree.
_SPARE_WORK = 300_000
_PREDICATES = ("SimplePredicate", "SimpleSetPredicate", "CompoundPredicate", "True", "False")
_NOT_MODELS = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary")
# Outcomes of a choice, beside the position of a child.
_STOP, _NO_PREDICTION = -1, -2


class _Inexpressible(InputError):
    """Perhaps only for missing values."""


def from_text(text: str) -> Model:
    with parts.reading("PMML"):
        root = read_xml(text)
        models = [child for child in root if child.tag not in (*_NOT_MODELS, "Extension")]
        if root.tag != "PMML" or not models:
            raise InputError("the XML holds no PMML model")
        if (model := models[0]).tag != "TreeModel":
            raise InputError(f"a {quote(model.tag)} is not supported, only a TreeModel")
        for target in model.iterfind("Targets/Target"):
            for key in target.attrib.keys() - {"field", "optype"}:
                raise InputError(f"a Target with {quote(key)} is not supported")
        fields = Fields(root, model)
        try:
            return parts.checked(_Reader(model, fields, allow_missing=True).tree())
        except _Inexpressible as error:
            tree = _Reader(model, fields, allow_missing=False).tree()
            warning = f"missing values are outside the domain, since with them {error.cause}"
            warnings = [*tree.meta.get("warnings", ()), warning]
            return parts.checked(replace(tree, meta={"warnings": warnings}))


class _Reader:
    def __init__(self, model: Element, fields: Fields, allow_missing: bool) -> None:
        self._model = model
        self._features = {
            name: replace(feature, missing=feature.missing and allow_missing)
            for name, feature in fields.features.items()
        }
        self._predicates = Predicates(fields, self._features)
        self._on_unknown = model.get("missingValueStrategy", "none")
        self._stops = model.get("noTrueChildStrategy") == "returnLastPrediction"
        self._work = _SPARE_WORK + 50 * sum(1 for _ in model.iter("Node"))
        function = model.get("functionName")
        self._task: Task = expect.choice(function, "functionName", get_args(Task))
        self._type = "double" if self._task == "regression" else "string"
        self._labels = None
        if fields.target is not None:
            self._type = fields.target.attrib["dataType"]
        if self._task == "classification":
            named = [shares.attrib["value"] for shares in model.iter("ScoreDistribution")]
            named += [node.attrib["score"] for node in model.iter("Node") if "score" in node.attrib]
            listed = [] if fields.target is None else valid_values(fields.target)
            self._labels = tuple(dict.fromkeys([*listed, *(typed(n, self._type) for n in named)]))
            parts.numbered_labels(len(self._labels))

    def tree(self) -> Tree:
        nodes: list[Node] = [Leaf(None)]
        unanswered: list[Never] = []
        # A step is taken within the choice among one element's children.
        stack: list[tuple[int, Element, Step, Extents, tuple[Condition, ...]]] = []
        stack.append((0, self._model, self._choice(self._model, {}), {}, ()))
        while stack:
            at, element, step, region, path = stack.pop()
            if isinstance(step, Fork):
                nodes[at] = Split(step.test, len(nodes), len(nodes) + 1)
                for outcome, onward in ((True, step.if_true), (False, step.if_false)):
                    inside = self._predicates.narrowed(region, step.test, outcome)
                    way = (*path, Condition(step.test, outcome))
                    stack.append((len(nodes), element, onward, inside, way))
                    nodes.append(Leaf(None))
            elif step == _STOP:
                nodes[at] = self._leaf(element)
            elif step == _NO_PREDICTION and path and path[-1].test.values is not None:
                # rpart and KNIME name only the categories that reached a node in training.
                unanswered.append(Never(path))
                nodes[at] = self._leaf(
                    next(n for n in element.iter("Node") if n.find("Node") is None)
                )
            elif step == _NO_PREDICTION or not isinstance(step, int):
                raise _Inexpressible("some rows get no prediction", _place(element))
            else:
                child = element.findall("Node")[step]
                stack.append((at, child, self._choice(child, region), region, path))
        domain = Domain(tuple(self._features.values()), tuple(unanswered))
        warning = "its constraints leave out the categories for which the PMML has no prediction"
        meta = {"warnings": [warning]} if unanswered else {}
        return Tree(domain, tuple(nodes), self._task, self._labels, meta)

    def _choice(self, element: Element, region: Extents, depth: int = 0) -> Step:
        if depth > MOST_TESTS_IN_A_CHOICE:
            cause = f"choosing a child takes more than {MOST_TESTS_IN_A_CHOICE} tests"
            raise _Inexpressible(cause, _place(element))
        try:
            return self._child(element, region)
        except Undecided as undecided:
            test = undecided.test
        yes = self._choice(element, self._predicates.narrowed(region, test, True), depth + 1)
        no = self._choice(element, self._predicates.narrowed(region, test, False), depth + 1)
        if yes == no:
            return yes
        if test.is_missing and isinstance(no, Fork) and no.test.feature == test.feature:
            if yes == no.if_true:
                return no._replace(test=no.test._replace(missing_as=True))
            if yes == no.if_false:
                return no
        return Fork(test, yes, no)

    def _child(self, element: Element, region: Extents) -> int:
        children = element.findall("Node")
        self._work -= 1 + len(children) // 10
        if self._work < 0:
            raise _Inexpressible("its predicates unfold into too large a tree")
        for position, child in enumerate(children):
            predicate = next((part for part in child if part.tag in _PREDICATES), None)
            if predicate is None:
                raise InputError("it has no predicate", _place(child))
            truth = self._predicates.truth(predicate, region)
            if truth:
                return position
            if truth is None and self._on_unknown != "none":
                names = [child.get("id") for child in children]
                if self._on_unknown == "defaultChild" and element.get("defaultChild", "") in names:
                    return names.index(element.get("defaultChild"))
                return _STOP if self._on_unknown == "lastPrediction" else _NO_PREDICTION
        return _STOP if self._stops or not children else _NO_PREDICTION

    def _leaf(self, node: Element) -> Leaf:
        for child in node:
            if child.tag in ("Regression", "DecisionTree"):
                raise InputError("a model inside a node is not supported", _place(node))
        shares = {
            typed(s.attrib["value"], self._type): s for s in node.iterfind("ScoreDistribution")
        }

        def numbers(key: str) -> tuple[float, ...] | None:
            if not (self._labels and shares) or any(key not in s.attrib for s in shares.values()):
                return None
            return tuple(float(shares[v].attrib[key]) if v in shares else 0.0 for v in self._labels)

        counts, scores = numbers("recordCount"), numbers("probability")
        if "score" not in node.attrib:
            if not shares:
                raise _Inexpressible("some rows get no prediction", _place(node))
            key = "probability" if scores else "recordCount"
            return Leaf(max(shares, key=lambda v: float(shares[v].attrib[key])), counts, scores)
        if self._task == "regression":
            value = float(node.attrib["score"])
            return Leaf(as_float32(value) if self._type == "float" else value)
        return Leaf(typed(node.attrib["score"], self._type), counts, scores)


def _place(node: Element) -> str:
    return f"node {quote(node.attrib['id'])}" if "id" in node.attrib else "a node"
