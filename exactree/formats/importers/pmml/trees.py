"""A PMML TreeModel. Each choice among a node's children becomes a few tests of ours."""

from dataclasses import replace
from typing import get_args
from xml.etree.ElementTree import Element

from exactree.formats import expect
from exactree.formats.importers import parts
from exactree.formats.importers.extents import Extents
from exactree.formats.importers.pmml.fields import Fields
from exactree.formats.importers.pmml.inputs import valid_values
from exactree.formats.importers.pmml.predicates import Predicates, Undecided
from exactree.formats.importers.pmml.values import typed
from exactree.formats.shared.floats import as_float32
from exactree.formats.shared.forks import Fork, Step
from exactree.model.domain import Condition, Domain, Never
from exactree.model.errors import InputError, quote
from exactree.model.feature import Value
from exactree.model.nodes import Leaf, Node, Split
from exactree.model.tree import Task, Tree
from exactree.polling import poll

MOST_TESTS_IN_A_CHOICE = 300
# Surrogate splits repeat subtrees. This is the work allowed beyond that of a plain tree.
_SPARE_WORK = 300_000
_TESTS = ("SimplePredicate", "SimpleSetPredicate")
_PREDICATES = (*_TESTS, "CompoundPredicate", "True", "False")
# Outcomes of a choice, beside the position of a child.
_STOP, _NO_PREDICTION = -1, -2


class _Inexpressible(InputError):
    """Perhaps only for missing values."""


class Trees:
    """Reads the trees of one model, and narrows its domain to where they all predict."""

    def __init__(self, model: Element, fields: Fields) -> None:
        self._model, self.fields = model, fields
        self.features = dict(fields.features)
        self.spare_work = _SPARE_WORK
        self.unanswered: list[Never] = []
        # By the identity of a leaf, the node of the file that it stands for
        self.origins: dict[int, tuple[Leaf, Element]] = {}
        # Whether a row may get a prediction though some tree has none for it
        self.has_fallback = (
            model.tag != "TreeModel" or model.find("Targets//TargetValue") is not None
        )
        self._warnings: dict[str, None] = {}
        self.task: Task = expect.choice(model.get("functionName"), "functionName", get_args(Task))
        self.target_type = "double" if self.task == "regression" else "string"
        if fields.target is not None:
            self.target_type = fields.target.attrib["dataType"]
        self.labels: tuple[Value, ...] | None = None
        if self.task == "classification":
            members = [t for t in model.iter("TreeModel") if t.get("functionName") == self.task]
            named = [s.attrib["value"] for t in members for s in t.iter("ScoreDistribution")]
            named += [
                n.attrib["score"] for t in members for n in t.iter("Node") if "score" in n.attrib
            ]
            named += [table.attrib["targetCategory"] for table in model.iter("RegressionTable")]
            listed = [] if fields.target is None else valid_values(fields.target)
            self.labels = tuple(dict.fromkeys([*listed, *map(self.label, dict.fromkeys(named))]))
            parts.numbered_labels(len(self.labels))

    def label(self, text: str) -> Value:
        return typed(text, self.target_type)

    @property
    def domain(self) -> Domain:
        return Domain(tuple(self.features.values()), tuple(dict.fromkeys(self.unanswered)))

    @property
    def meta(self) -> dict[str, list[str]]:
        warning = "its constraints leave out the categories for which the PMML has no prediction"
        warnings = [*[warning] * bool(self.unanswered), *self._warnings]
        return {"warnings": warnings} if warnings else {}

    def alone(self) -> Tree:
        """The model is one tree."""
        for target in self._model.iterfind("Targets/Target"):
            for key, neutral in (("rescaleFactor", 1), ("rescaleConstant", 0)):
                if float(target.get(key, neutral)) != neutral:
                    raise InputError(f"a Target with {quote(key)} is not supported")
        nodes = self.read(self._model, self.labels is None)
        return Tree(self.domain, nodes, self.task, self.labels, self.meta)

    def read(self, tree: Element, is_value: bool) -> tuple[Node, ...]:
        """Its leaves hold labels or, with `is_value`, numbers."""
        wanted = "regression" if is_value else "classification"
        if tree.tag != "TreeModel" or tree.get("functionName") != wanted:
            found = f"a {quote(tree.tag)} for {quote(tree.get('functionName'))}"
            raise InputError(f"{found} is not supported here, only a TreeModel for {wanted}")
        try:
            return _Reader(tree, self, is_value).nodes()
        except _Inexpressible as error:
            fields = self.fields
            tested = {fields.source[p.attrib["field"]][0] for t in _TESTS for p in tree.iter(t)}
            for name, feature in self.features.items():
                is_met = name in tested or (tree is self._model and fields.are_raw)
                if is_met and name not in fields.replacements:
                    self.features[name] = replace(feature, missing=False)
            nodes = _Reader(tree, self, is_value).nodes()
            warning = f"missing values are outside the domain, since with them {error.cause}"
            self._warnings[warning] = None
            return nodes


class _Reader:
    def __init__(self, model: Element, trees: Trees, is_value: bool) -> None:
        self._model, self._trees = model, trees
        self._predicates = Predicates(trees.fields, trees.features)
        self._on_unknown = model.get("missingValueStrategy", "none")
        self._stops = model.get("noTrueChildStrategy") == "returnLastPrediction"
        self._work = trees.spare_work + 50 * sum(1 for _ in model.iter("Node"))
        self._labels = None if is_value else trees.labels
        self._type = "double" if is_value and trees.labels else trees.target_type
        self._is_float = self._type == "float" or math_context(model) == "float"

    def nodes(self) -> tuple[Node, ...]:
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
        self._trees.unanswered += unanswered
        self._trees.spare_work = min(self._trees.spare_work, self._work)
        return tuple(nodes)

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
        poll()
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
        has_last = "score" in element.attrib or not self._trees.has_fallback
        return _STOP if (self._stops and has_last) or not children else _NO_PREDICTION

    def _leaf(self, node: Element) -> Leaf:
        leaf = self._output(node)
        self._trees.origins[id(leaf)] = leaf, node
        return leaf

    def _output(self, node: Element) -> Leaf:
        shares = {
            typed(s.attrib["value"], self._type): s for s in node.iterfind("ScoreDistribution")
        }

        def numbers(key: str) -> tuple[float, ...] | None:
            if not (self._labels and shares) or any(key not in s.attrib for s in shares.values()):
                return None
            return tuple(float(shares[v].attrib[key]) if v in shares else 0.0 for v in self._labels)

        counts, scores = numbers("recordCount"), numbers("probability")
        if scores and sum(scores) > 0 and abs(sum(scores) - 1) > 1e-6:
            scores = tuple(score / sum(scores) for score in scores)
        if "score" not in node.attrib:
            if not shares:
                raise _Inexpressible("some rows get no prediction", _place(node))
            key = "probability" if scores else "recordCount"
            return Leaf(max(shares, key=lambda v: float(shares[v].attrib[key])), counts, scores)
        if self._labels is None:
            value = float(node.attrib["score"])
            return Leaf(as_float32(value) if self._is_float else value)
        return Leaf(typed(node.attrib["score"], self._type), counts, scores)


def math_context(model: Element) -> str:
    return model.get("x-mathContext", model.get("mathContext", "double"))


def _place(node: Element) -> str:
    return f"node {quote(node.attrib['id'])}" if "id" in node.attrib else "a node"
