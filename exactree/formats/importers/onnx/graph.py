"""The one tree ensemble that lies between an ONNX graph's inputs and its first output."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.formats import extras
from exactree.formats.importers.onnx.operators import DOUBLE, INT64, Operator, ml_version
from exactree.formats.importers.onnx.steps import Inputs, inputs_of
from exactree.formats.importers.onnx.tree_ensemble import as_regressor
from exactree.model.errors import InputError, quote
from exactree.model.probabilities import Link

_CLASSIFIER, _REGRESSOR, _EITHER = "TreeEnsembleClassifier", "TreeEnsembleRegressor", "TreeEnsemble"
_ENSEMBLES = _CLASSIFIER, _REGRESSOR, _EITHER
_LINKS = {"Exp": Link("exp"), "Sigmoid": Link("logistic")}


class Ensemble(NamedTuple):
    """With a `lookup`, the ensemble gives the position in it of the prediction. One that
    `has_scores` is a regressor with an output for each label, of which the largest wins."""

    attributes: dict[str, Any]
    is_classifier: bool
    has_scores: bool
    inputs: Inputs
    output: str
    lookup: list[Any] | None
    link: Link | None
    gives_doubles: bool

    @property
    def is_double(self) -> bool:
        return self.inputs.element == DOUBLE


def read_ensemble(content: bytes) -> Ensemble:
    onnx = extras.require("onnx")
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        raise InputError("the file is damaged") from None
    graph = model.graph
    if not graph.output:
        raise InputError("the graph has no output")
    makers = {name: node for node in graph.node for name in node.output}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    if own := {function.name for function in model.functions} & {n.op_type for n in graph.node}:
        raise InputError(f"the model's own function {quote(min(own))} is not supported")
    name, lookup, link, is_cut, takes_largest = graph.output[0].name, None, None, False, False
    widths = set()  # of the scores that ArgMax compares
    while (node := Operator(makers.pop(name), ml_version(model))).kind not in _ENSEMBLES:
        name = node.inputs[0]
        is_first = lookup is None and link is None and not takes_largest
        if node.kind in ("Gather", "ArrayFeatureExtractor") and is_first and name in constants:
            name, lookup = node.inputs[1], _entries(Operator.array(constants[name]), is_cut)
        elif node.kind == "Cast" and node.attributes["to"] == INT64:
            is_cut = lookup is None or takes_largest
        elif node.kind == "ArgMax" and _takes_first_largest(node) and not (link or takes_largest):
            takes_largest, is_cut = True, False
        elif node.kind in _LINKS and is_first:
            link = _LINKS[node.kind]
        elif node.kind == "Reshape" and takes_largest:
            widths.add(tuple(Operator.array(constants[node.inputs[1]]).tolist()[1:]))
        elif node.kind not in ("Identity", "Reshape"):
            raise InputError(f"the operator {quote(node.kind)} is not supported here")
    is_classifier = node.kind == _CLASSIFIER
    attributes = as_regressor(node.attributes) if node.kind == _EITHER else node.attributes
    is_wide = attributes.get("n_targets", 1) > 1
    has_scores = is_wide and (takes_largest or attributes.get("post_transform") == "SOFTMAX")
    is_changed = lookup is not None or link is not None if is_classifier else is_cut
    is_misread = takes_largest != has_scores and (takes_largest or lookup is not None)
    is_misread |= not widths <= {(attributes.get("n_targets", 1),)}
    if name != node.outputs[0] or is_changed or is_misread or (link and has_scores):
        raise InputError("the graph's first output is not the ensemble's prediction")
    inputs = inputs_of(model, node.inputs[0])
    gives_doubles = node.kind == _EITHER and inputs.element == DOUBLE
    output = graph.output[0].name
    return Ensemble(
        attributes, is_classifier, has_scores, inputs, output, lookup, link, gives_doubles
    )


def _entries(table: NDArray[np.generic], is_cut: bool) -> list[Any]:
    """`is_cut` says that the entry which is looked up is then cast to an integer."""
    if table.size not in table.shape:
        raise InputError("the prediction can be looked up only in a list")
    if is_cut and table.dtype.kind not in "iu":
        raise InputError("the graph's first output is not the ensemble's prediction")
    return table.ravel().tolist()


def _takes_first_largest(node: Operator) -> bool:
    return node.attributes.get("axis") in (1, -1) and not node.attributes.get("select_last_index")
