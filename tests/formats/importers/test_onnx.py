import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper
from sklearn import ensemble, pipeline, preprocessing, tree

import exactree
from exactree.formats.models import as_model
from tests.consumers import run_onnx
from tests.onnx_models import to_onnx
from tests.probes import probes, training


@pytest.mark.parametrize("labels", [0, 2, 3])
@pytest.mark.parametrize("kind", ["DecisionTree", "RandomForest", "GradientBoosting"])
def test_a_converted_estimator_predicts_as_in_onnx_runtime(kind, labels):
    name = kind + ("Classifier" if labels else "Regressor")
    make = getattr(tree if kind == "DecisionTree" else ensemble, name)
    options = {} if kind == "DecisionTree" else {"n_estimators": 5}
    fitted = make(max_depth=4, random_state=0, **options)
    X, y = training(labels, labels, gaps=False)
    fitted.fit(X, np.array(list("cab"))[y] if labels else y)
    content = to_onnx(fitted, X).SerializeToString()
    model = exactree.parse(content)
    rows = probes(model).to_numpy()
    assert_array_equal(model.predict(rows), run_onnx(content, rows.astype(np.float32))[0].ravel())


def graph_of(branches, element=TensorProto.FLOAT):
    """Branches are (mode, value, true child, false child, missing is true) on one feature."""
    modes, values, yes, no, tracks = zip(*branches, strict=True)
    leaves = [at for at, mode in enumerate(modes) if mode == "LEAF"]
    node = helper.make_node(
        "TreeEnsembleRegressor", ["X"], ["Y"], domain="ai.onnx.ml", n_targets=1,
        nodes_treeids=[0] * len(modes), nodes_nodeids=range(len(modes)), nodes_modes=modes,
        nodes_featureids=[0] * len(modes), nodes_values=list(map(float, values)),
        nodes_truenodeids=yes, nodes_falsenodeids=no, nodes_missing_value_tracks_true=tracks,
        target_treeids=[0] * len(leaves), target_nodeids=leaves, target_ids=[0] * len(leaves),
        target_weights=list(map(float, leaves)),
    )  # fmt: skip
    X = helper.make_tensor_value_info("X", element, [None, 1])
    Y = helper.make_tensor_value_info("Y", TensorProto.FLOAT, [None, 1])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph([node], "tree", [X], [Y])
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


LEAF = ("LEAF", 0, 0, 0, 0)


@pytest.mark.parametrize("mode", ["LEQ", "LT", "GT", "GTE", "EQ", "NEQ"])
@pytest.mark.parametrize("missing_true", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_comparison_goes_as_in_onnx_runtime(mode, missing_true, dtype):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = graph_of([(f"BRANCH_{mode}", 3, 1, 2, missing_true), LEAF, LEAF], element)
    model = as_model(graph)
    rows = probes(model, height=20).to_numpy(float)
    [theirs] = run_onnx(graph.SerializeToString(), rows.astype(dtype))
    assert_array_equal(model.predict(rows), theirs.ravel())


@pytest.mark.parametrize("child", [0, 2])
def test_a_cycle_or_a_shared_node_is_refused(child):
    graph = graph_of([("BRANCH_LT", 1, 1, 2, 0), ("BRANCH_LT", 0, child, 3, 0), LEAF, LEAF])
    with pytest.raises(exactree.InputError, match="shared by two parents, or lies on a cycle"):
        as_model(graph)


def test_another_operator_is_refused_by_name():
    X, y = training(0, 2, gaps=False)
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), tree.DecisionTreeClassifier())
    with pytest.raises(exactree.InputError, match="Scaler"):
        as_model(to_onnx(steps.fit(X, y), X))
