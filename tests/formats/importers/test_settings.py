"""Settings and forms of model files that change what the trees mean."""

import json
import random

import numpy as np
import pandas as pd
import pytest
import xgboost
from onnx import TensorProto, helper
from sklearn.tree import DecisionTreeClassifier

import exactree
from exactree import InputError
from exactree.formats.models import as_model
from tests.consumers import run_onnx, run_pmml
from tests.formats.importers.test_pmml import document, random_document, simple
from tests.probes import probes

CASTS = """</MiningSchema><LocalTransformations>
<DerivedField name="wide" optype="continuous" dataType="double"><FieldRef field="f"/></DerivedField>
<DerivedField name="slim" optype="continuous" dataType="float"><FieldRef field="d"/></DerivedField>
</LocalTransformations>"""


@pytest.mark.parametrize("seed", range(8))
def test_pmml_with_casts_and_replacements_predicts_as_in_jpmml(seed):
    draw = random.Random(seed)
    text = random_document(seed, draw.choice(["none", "defaultChild", "lastPrediction"]))
    stand_ins = {"d": 0.1, "f": draw.choice([0.1, 2.7]), "i": 3, "b": "true", "s": "w", "c": "z"}
    for name in draw.sample(list(stand_ins), 4):
        field = f'<MiningField name="{name}"'
        text = text.replace(field, f'{field} missingValueReplacement="{stand_ins[name]}"')
    for name, cast in (("f", "wide"), ("d", "slim")):
        text = text.replace(f'Predicate field="{name}"', f'Predicate field="{cast}"', seed % 4)
    text = text.replace("</MiningSchema>", CASTS)
    tree = exactree.parse(text)
    rows = probes(tree, height=100).drop_duplicates()
    rows = rows.sample(min(len(rows), 400), random_state=0)
    assert tree.predict(rows).tolist() == run_pmml(text, rows)


def test_a_category_that_no_pmml_node_names_is_outside_the_domain():
    leaves = (f'<Node score="{v}!">{simple("c", "equal", v)}</Node>' for v in ("z", "w"))
    tree = exactree.parse(document(f"<Node><True/>{''.join(leaves)}</Node>"))
    assert tree.predict({"c": ["w", "z"]}).tolist() == ["w!", "z!"]
    with pytest.raises(InputError, match="row 1"):
        tree.predict({"c": ["x y"]})


def test_onnx_with_two_opposite_scores_predicts_as_in_onnx_runtime():
    node = helper.make_node(
        "TreeEnsembleClassifier", ["X"], ["label", "shares"], domain="ai.onnx.ml",
        classlabels_int64s=[0, 1], post_transform="LOGISTIC",
        nodes_treeids=[0] * 3, nodes_nodeids=[0, 1, 2], nodes_featureids=[0] * 3,
        nodes_modes=["BRANCH_GT", "LEAF", "LEAF"], nodes_values=[2.0, 0.0, 0.0],
        nodes_truenodeids=[1, 0, 0], nodes_falsenodeids=[2, 0, 0],
        class_treeids=[0] * 4, class_nodeids=[1, 1, 2, 2], class_ids=[0, 1, 0, 1],
        class_weights=[-0.7, 0.7, 0.2, -0.2],
    )  # fmt: skip
    tensors = [
        ("X", TensorProto.FLOAT),
        ("label", TensorProto.INT64),
        ("shares", TensorProto.FLOAT),
    ]
    X, *outputs = (helper.make_tensor_value_info(name, kind, None) for name, kind in tensors)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph([node], "tree", [X], outputs)
    content = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    rows = np.array([[2], [3]], np.float32)
    labels, shares = run_onnx(content, rows)
    assert exactree.parse(content).predict(rows).tolist() == labels.tolist() == [0, 1]
    assert exactree.parse(content).predict_proba(rows) == pytest.approx(shares)


def test_an_old_xgboost_file_keeps_its_estimator_s_labels_and_missing_number():
    X = np.array([[-999.0], [0.0], [5.0]] * 20)
    fitted = xgboost.XGBClassifier(n_estimators=2, missing=-999).fit(X, [1, 0, 1] * 20)
    saved = json.loads(fitted.get_booster().save_raw("json"))
    settings = {"missing": -999, "_le": {"classes_": ["low", "high"]}}
    saved["learner"]["attributes"]["scikit_learn"] = json.dumps(settings)
    rows = [[-999], [-998], [5], [None]]
    assert as_model(saved).predict(rows).tolist() == ["high", "low", "high", "high"]


@pytest.mark.parametrize("form", ["text", "json"])
def test_an_xgboost_dump_is_told_what_to_save(form, tmp_path):
    booster = xgboost.XGBRegressor(n_estimators=1).fit([[0], [1]], [0, 1]).get_booster()
    booster.dump_model(tmp_path / "dump", dump_format=form)
    with pytest.raises(InputError, match="save_model"):
        exactree.load(tmp_path / "dump")


def test_constraints_make_booleans_of_an_estimator_s_one_hot_columns():
    X = pd.get_dummies(pd.Series(list("abc") * 5))
    fitted = DecisionTreeClassifier().fit(X, list("abc") * 5)
    rules = [{"exactly_one": list("abc")}]
    tree = exactree.minimize(fitted, missing=False, constraints=rules).tree
    assert tree.predict(X).tolist() == list("abc") * 5
    with pytest.raises(InputError, match="row 1"):
        tree.predict({"a": [1], "b": [1], "c": [0]})


def test_a_name_that_lightgbm_rewrote_is_compared_with_the_original():
    def stump(name, threshold):
        test = {"feature": name, "le": threshold, "if_true": 1, "if_false": 2}
        nodes, features = [test, {"label": 0}, {"label": 1}], [{"name": name, "type": "real"}]
        return {"format": "exactree/1", "features": features, "nodes": nodes}

    assert exactree.equivalent(stump("net_pay", 2.5), stump("net pay", 2.5)).answer == "yes"
    result = exactree.equivalent(stump("net_pay", 2.5000000000000004), stump("net pay", 2.5))
    assert result.counterexample == {"net_pay": 2.5000000000000004}
