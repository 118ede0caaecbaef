"""An ONNX graph from a matrix of doubles to labels and probabilities.

The trees give a position in a table of labels. TreeEnsembleClassifier would take the most
probable label instead of the leaf's, and holds neither booleans nor doubles.
"""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from exactree.formats import extras
from exactree.model.errors import InputError
from exactree.model.feature import Feature
from exactree.model.nodes import Leaf, Test, labels_of, preorder, probabilities
from exactree.model.tree import Tree
from exactree.model.views.binary import binary_nodes


def write(tree: Tree) -> bytes:
    onnx = extras.require("onnx")
    make, types = onnx.helper, onnx.TensorProto
    labels, is_regression = labels_of(tree.nodes, tree.labels), tree.task == "regression"
    position = {label: at for at, label in enumerate(labels)}
    table = np.array(
        labels, float if is_regression else object if isinstance(labels[0], str) else None
    )
    if table.tolist() != labels or (table.dtype == object and not isinstance(labels[0], str)):
        raise InputError("ONNX has no type that holds these labels")
    constants = [
        onnx.numpy_helper.from_array(table, "labels"),
        onnx.numpy_helper.from_array(np.array([-1], np.int64), "flat"),
    ]
    output = "value" if is_regression else "label"
    steps = [
        _ensemble(onnx, tree, "position", lambda leaf: [position[leaf.label]]),  # type: ignore[index]
        make.make_node("Cast", ["position"], ["whole"], to=types.INT64),
        make.make_node("Reshape", ["whole", "flat"], ["index"]),
        make.make_node("Gather", ["labels", "index"], [output]),
    ]
    outputs = [make.make_tensor_value_info(output, constants[0].data_type, ["N"])]
    if not is_regression:
        name = "probabilities"
        steps.append(_ensemble(onnx, tree, name, lambda leaf: probabilities(leaf, labels)))
        outputs.append(make.make_tensor_value_info(name, types.FLOAT, ["N", len(labels)]))
    features = tree.domain.features
    X = make.make_tensor_value_info("X", types.DOUBLE, ["N", len(features) or 1])
    model = make.make_model(
        make.make_graph(steps, "tree", [X], outputs, constants),
        opset_imports=[make.make_opsetid("", 17), make.make_opsetid("ai.onnx.ml", 3)],
        ir_version=8,
        producer_name="exactree",
    )
    about = {
        "feature_names": [feature.name for feature in features],
        "categories": {feature.name: feature.values for feature in features if feature.values},
    }
    if dates := [feature.name for feature in features if feature.type == "date"]:
        about["days_since_1970"] = dates
    make.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
    return model.SerializeToString()


def _ensemble(
    onnx: Any, tree: Tree, output: str, weights: Callable[[Leaf], Sequence[float]]
) -> Any:
    nodes, features = binary_nodes(tree.nodes, tree.domain), tree.domain.by_name
    column = {name: at for at, name in enumerate(features)}
    branches: list[tuple[int, str, int, float, int, int, int]] = []
    targets = []
    spare = len(nodes)
    for at, _ in preorder(nodes):
        node = nodes[at]
        if isinstance(node, Leaf):
            # ONNX Runtime merges the branches of a category that look alike, though they differ
            # in where a gap goes. A leaf's threshold means nothing, and keeps them apart.
            branches.append((at, "LEAF", 0, float(at), 0, 0, 0))
            targets += [(at, target, float(weight)) for target, weight in enumerate(weights(node))]
            continue
        mode, values = _comparisons(node.test, features[node.feature])
        # A set is a chain of tests with one true child.
        chain = [at, *range(spare, spare + len(values) - 1), node.if_false]
        spare += len(values) - 1
        missing = int(node.test.missing_as or node.test.is_missing)
        for link, value, onward in zip(chain, values, chain[1:], strict=False):
            branches.append(
                (link, mode, column[node.feature], value, node.if_true, onward, missing)
            )
    ids, modes, columns, thresholds, yes, no, tracks = zip(*branches, strict=True)
    leaves, outputs, amounts = zip(*targets, strict=True)
    return onnx.helper.make_node(
        "TreeEnsembleRegressor",
        ["X"],
        [output],
        domain="ai.onnx.ml",
        n_targets=max(outputs) + 1,
        nodes_treeids=[0] * len(ids),
        nodes_nodeids=ids,
        nodes_modes=modes,
        nodes_featureids=columns,
        nodes_values_as_tensor=onnx.numpy_helper.from_array(np.array(thresholds, float)),
        nodes_truenodeids=yes,
        nodes_falsenodeids=no,
        nodes_missing_value_tracks_true=tracks,
        target_treeids=[0] * len(leaves),
        target_nodeids=leaves,
        target_ids=outputs,
        target_weights_as_tensor=onnx.numpy_helper.from_array(np.array(amounts, float)),
    )


def _comparisons(test: Test, feature: Feature) -> tuple[str, list[float]]:
    if test.values:
        return "BRANCH_EQ", [feature.codes[value] for value in test.values]
    if test.is_missing or test.values is not None:  # no number passes
        return "BRANCH_GT", [math.inf]
    return ("BRANCH_GT", [0.5]) if test.le is None else ("BRANCH_LEQ", [test.le])
