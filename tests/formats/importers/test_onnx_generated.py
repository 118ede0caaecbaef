"""Wherever ONNX Runtime and an import both predict, they agree."""

import math

import pandas as pd
import pytest
from hypothesis import event, given
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

import exactree
from tests.consumers import predictions, run_onnx_on_frame
from tests.effort import settings_for
from tests.formats.importers.onnx_graphs import Writer, graphs_and_rows, tensor


def test_generated_graphs_predict_as_in_onnx_runtime():
    compared = []

    @settings_for(400)
    @given(graphs_and_rows())
    def agrees(case):
        content, rows = case
        compared.append(False)
        try:
            model = exactree.parse(content)
        except exactree.InputError as error:
            event(f"refused: {error.cause[:40]}")
            return
        try:
            expected = run_onnx_on_frame(content, rows)[0].ravel().tolist()
        except Fail:
            event("ONNX Runtime refuses it")
            return
        for at, (ours, theirs) in enumerate(zip(predictions(model, rows), expected, strict=True)):
            if ours is not None:
                theirs = (
                    pytest.approx(theirs, rel=1e-6, abs=1e-7) if type(theirs) is float else theirs
                )
                assert ours == theirs, rows.iloc[at].to_dict()
                compared[-1] = True

    agrees()
    assert sum(compared) > len(compared) / 2


def stump(leaves, *steps, version=3, **attributes):
    """`leaves` has the weights by class for x ≤ 2, and for the rest."""
    writer = Writer(None, version)
    name = "x0"
    for operator, settings in steps:
        name = writer.add(operator, name, **settings)
    entries = [(node, *pair) for node, leaf in enumerate(leaves, 1) for pair in leaf.items()]
    nodes, classes, weights = zip(*entries, strict=True)
    label = writer.add(
        "TreeEnsembleClassifier", name, outputs=2, classlabels_strings=list("abc"),
        nodes_treeids=[0] * 3, nodes_nodeids=range(3), nodes_featureids=[0] * 3,
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"], nodes_values=[2.0] * 3,
        nodes_truenodeids=[1, 0, 0], nodes_falsenodeids=[2, 0, 0], class_treeids=[0] * len(nodes),
        class_nodeids=nodes, class_ids=classes, class_weights=weights, **attributes,
    )  # fmt: skip
    return writer.finished({"x0": "float32"}, label)


def chain_that_loses_gaps():
    """Only its second test takes a gap, and both lead to leaves of one weight."""
    writer = Writer(None, 3)
    value = writer.add(
        "TreeEnsembleRegressor", "x0", n_targets=1, nodes_treeids=[0] * 5, nodes_nodeids=range(5),
        nodes_featureids=[0] * 5, nodes_modes=["BRANCH_EQ"] * 2 + ["LEAF"] * 3,
        nodes_values=[1.0, 2.0, 0.0, 0.0, 0.0], nodes_missing_value_tracks_true=[0, 1, 0, 0, 0],
        nodes_truenodeids=[2, 3, 0, 0, 0], nodes_falsenodeids=[1, 4, 0, 0, 0], target_ids=[0] * 3,
        target_treeids=[0] * 3, target_nodeids=[2, 3, 4], target_weights=[5.0, 5.0, 6.0],
    )  # fmt: skip
    return writer.finished({"x0": "float32"}, value)


FALLBACK = {"default_tensor": tensor([3.0], "float32")}
PLAIN = {0: 1.0}, {1: 1.0}
CODES = {
    "keys_floats": [4.0, 4.0, math.nan],
    "values_floats": [0.0, 8.0, 0.0],
    "default_float": 8.0,
}


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        (stump(PLAIN, ("LabelEncoder", CODES), version=3), "abb"),
        (stump(PLAIN, ("LabelEncoder", CODES), version=4), "aba"),
        (stump([{0: -1.0, 2: 1.0}, {1: 2.0, 2: -1.0}]), "bcb"),
    ],
    ids=["NaN is no key", "NaN is a key", "a class without a weight never leads"],
)
def test_an_edge_is_read_as_in_onnx_runtime(content, labels):
    rows = pd.DataFrame({"x0": [4.0, 1.0, None]}, dtype=object)
    assert run_onnx_on_frame(content, rows)[0].tolist() == list(labels)
    assert predictions(exactree.parse(content), rows) == list(labels)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (stump([{1: -1.0, 2: -2.0}, {0: 1.0}]), "class_weights"),
        (stump([{2: 0.0}, {0: 1.0}]), "class_weights"),
        (stump(PLAIN, base_values=[1.0]), "base_values"),
        (stump(PLAIN, aggregate_function="MAX"), '"aggregate_function"'),
        (stump(PLAIN, post_transform="TANH"), "TANH"),
        (stump(PLAIN, post_transform="SOFTMAX_ZERO"), "SOFTMAX_ZERO"),
        (chain_that_loses_gaps(), "merges"),
        (stump(PLAIN, *[("LabelEncoder", CODES | FALLBACK)] * 2, version=4), "default_tensor"),
        (stump(PLAIN, ("Clip", {"max": 1.0})), '"max"'),
        (stump(PLAIN, ("Abs", {})), '"Abs"'),
        (stump(PLAIN, ("Imputer", {"imputed_value_floats": [1.0, 3.0]})), "one number"),
    ],
    ids=range(11),
)
def test_what_is_not_known_to_be_harmless_is_refused_by_name(content, message):
    with pytest.raises(exactree.InputError, match=message):
        exactree.parse(content)
