import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper
from sklearn import ensemble, pipeline, preprocessing, tree
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler

import exactree
from exactree.formats.models import as_model
from tests.consumers import run_onnx, run_onnx_on_frame
from tests.onnx_models import pipeline_to_onnx, to_onnx
from tests.pipelines import ESTIMATORS, columns, loans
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
    steps = pipeline.make_pipeline(preprocessing.Normalizer(), tree.DecisionTreeClassifier())
    with pytest.raises(exactree.InputError, match="Normalizer"):
        as_model(to_onnx(steps.fit(X, y), X))


def test_steps_on_one_matrix_round_as_in_onnx_runtime():
    X, y = training(0, 0)
    steps = SimpleImputer(), preprocessing.RobustScaler(), MinMaxScaler(clip=True)
    fitted = pipeline.make_pipeline(*steps, ensemble.GradientBoostingRegressor(n_estimators=9))
    content = to_onnx(fitted.fit(X, y), X).SerializeToString()
    rows = probes(model := exactree.parse(content)).to_numpy()
    assert_array_equal(model.predict(rows), run_onnx(content, rows.astype(np.float32))[0].ravel())


@pytest.mark.parametrize("estimator", ["xgboost", "lightgbm", "forest"])
@pytest.mark.parametrize("imputes_words", [False, True])
def test_a_converted_pipeline_predicts_as_in_onnx_runtime(estimator, imputes_words):
    X, y = loans()
    X, words = X.drop(columns="note"), None
    if imputes_words:
        X = X.fillna({"job": ""})
        fill = SimpleImputer(missing_values="", strategy="most_frequent")
        words = pipeline.make_pipeline(fill, preprocessing.OneHotEncoder(drop="first"))
    fitted = pipeline.make_pipeline(columns(words=words), ESTIMATORS[estimator]()).fit(X, y)
    content = pipeline_to_onnx(fitted, X).SerializeToString()
    model = exactree.parse(content)
    assert model.tested == as_model(fitted).tested
    assert model.domain.by_name["job"].missing != imputes_words
    rows = probes(model)
    labels, probabilities = run_onnx_on_frame(content, rows.astype({"term": int}))
    assert_array_equal(model.predict(rows), labels)
    assert_allclose(model.predict_proba(rows), probabilities, atol=1e-6)


@pytest.mark.parametrize("targets", [1, 2, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_tree_ensemble_operator_goes_as_in_onnx_runtime(targets, dtype):
    def tensor(values, kind=dtype):
        return numpy_helper.from_array(np.array(values, kind))

    trees = helper.make_node(
        "TreeEnsemble", ["X"], ["S"], domain="ai.onnx.ml", n_targets=targets, tree_roots=[0, 3],
        nodes_modes=tensor([0, 6, 1, 3, 6], np.uint8), nodes_featureids=[0, 1, 0, 0, 1],
        nodes_splits=tensor([0.1, 0, 2.7, -1, 0]), nodes_missing_value_tracks_true=[1, 0, 0, 1, 0],
        membership_values=tensor([1, 4, np.nan, 2, 4, 5, np.nan]),
        nodes_truenodeids=[1, 0, 2, 4, 4], nodes_trueleafs=[0, 1, 1, 0, 1],
        nodes_falsenodeids=[2, 1, 3, 6, 5], nodes_falseleafs=[0, 1, 1, 1, 1],
        leaf_targetids=[at % targets for at in range(7)],
        leaf_weights=tensor([0.5, 1.25, -2, 3, 0.75, -0.5, 2.5]),
    )  # fmt: skip
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    last = helper.make_node("ArgMax", ["S"], ["Y"], axis=1)
    if targets == 1:
        last = helper.make_node("Identity", ["S"], ["Y"])
    X = helper.make_tensor_value_info("X", element, [None, 2])
    Y = helper.make_tensor_value_info("Y", TensorProto.INT64 if targets > 1 else element, [None, 1])
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
    graph = helper.make_graph([trees, last], "trees", [X], [Y])
    content = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    rows = probes(model := exactree.parse(content)).to_numpy(float)
    assert_array_equal(model.predict(rows), run_onnx(content, rows.astype(dtype))[0].ravel())
