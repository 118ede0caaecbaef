import base64
import json
import random
import sqlite3
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text

import exactree
from exactree.formats.models import as_model
from exactree.model.outline import plain
from tests import consumers
from tests.probes import probes, training
from tests.random_models import draw_nodes

ODD = ['a"b', "it's", "two\nlines", "<b>&amp;</b>", "*/ ??/ \\", "'); DROP TABLE t; --", "é 木 {0}"]
FEATURES = [
    {"name": ODD[0], "type": "boolean"},
    {"name": ODD[1], "type": "boolean", "missing": True},
    {"name": ODD[2], "type": "real", "missing": True},
    {"name": ODD[3], "type": "integer", "min": -3},
    {"name": ODD[4], "type": "categorical", "values": ODD, "missing": True},
    {"name": ODD[5], "type": "categorical", "values": [5, -1, 3], "unseen_as": -1},
    {"name": ODD[6], "type": "real"},
]
LABELS = {
    "text": ODD,
    "signs": [-1, 1],
    "booleans": [False, True],
    "regression": [0.1, -2.5e-7, 1e22, 3.0],
}


def random_tree(kind, size=30):
    draw = random.Random(kind)
    nodes = draw_nodes(draw, FEATURES, size, lambda: {"label": draw.choice(LABELS[kind])})
    for node in nodes:
        if isinstance(node.get("le"), float):
            node["le"] = draw.gauss(0, 1)
    task = "regression" if kind == "regression" else "classification"
    return as_model({"format": "exactree/1", "task": task, "features": FEATURES, "nodes": nodes})


def chain(length):
    nodes = []
    for at in range(length):
        nodes += [{"feature": "x", "le": -at, "if_true": 2 * at + 2, "if_false": 2 * at + 1}]
        nodes += [{"label": at % 3}]
    features = [{"name": "x", "type": "integer"}]
    return as_model({"format": "exactree/1", "features": features, "nodes": [*nodes, {"label": 7}]})


TREES = {kind: random_tree(kind) for kind in LABELS} | {
    "one leaf": random_tree("text", 0),
    "deep": chain(120),
    "imported": as_model(DecisionTreeClassifier(random_state=0).fit(*training(0, 3))),
}


@pytest.mark.parametrize("consumer", consumers.EXACT)
@pytest.mark.parametrize("name", TREES)
def test_the_real_consumer_agrees_with_predict(consumer, name):
    tree = TREES[name]
    rows = probes(tree, height=200)
    assert consumer(tree, rows) == tree.predict(rows).tolist()


@pytest.mark.parametrize("name", TREES)
def test_scikit_learn_agrees_away_from_rounded_thresholds(name):
    tree = TREES[name]
    rows = probes(tree, height=200)
    if name != "imported":
        rows = rows.round(3)
    assert consumers.by_scikit_learn(tree, rows) == tree.predict(rows).tolist()


def test_scikit_learn_gets_its_own_tree_back_and_a_warning_for_any_rounding():
    X, y = training(1, 3)
    fitted = DecisionTreeClassifier(max_depth=3).fit(X, y)
    back = exactree.export(fitted, format="sklearn")
    assert (back.predict_proba(X) == fitted.predict_proba(X)).all()
    assert export_text(back).count("class") == fitted.get_n_leaves()
    with pytest.warns(UserWarning, match="float32"):
        exactree.export(TREES["text"], format="sklearn")


@pytest.mark.parametrize("make", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_scikit_learn_gets_the_statistics_that_a_tree_records_and_no_others(make):
    X, y = np.array([[0], [0], [0], [1], [1]]), [0, 0, 1, 1, 1]
    task = "regression" if make is DecisionTreeRegressor else "classification"
    ours = exactree.export(exactree.fit(X, y, task=task, penalty=0.01).tree, format="sklearn").tree_
    theirs = make().fit(X, y).tree_
    for name in ("n_node_samples", "impurity", "value"):
        found, wanted = (np.sort(getattr(tree, name), axis=0) for tree in (ours, theirs))
        assert found == pytest.approx(wanted)
    bare = exactree.export("p(1,0)", format="sklearn").tree_
    assert not bare.n_node_samples.any()
    assert np.isnan(bare.impurity).all()


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.5, 0.5]])
def test_scikit_learn_gets_its_classes_sorted(shares):
    tree = {"format": "exactree/1", "features": [], "labels": ["b", "a"]}
    estimator = exactree.export(
        tree | {"nodes": [{"label": "b", "scores": shares}]}, format="sklearn"
    )
    assert (estimator.classes_.tolist(), estimator.predict([[0]]).tolist()) == (["a", "b"], ["b"])
    assert estimator.predict_proba([[0]])[0] == pytest.approx(shares[::-1])


def test_sqlite_refuses_a_table_that_lacks_a_tested_column():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        consumers.by_sqlite("p(1,0)", pd.DataFrame({"q": [1]}), dialect="sqlite")


@pytest.mark.parametrize(
    ("dialect", "name", "text"),
    [
        ("mysql", "`a``]\\`", "_utf8mb4 X'69742773205c'"),
        ("sqlserver", "[a`]]\\]", "N'it''s \\'"),
        ("bigquery", "`a\\`]\\\\`", "'it\\'s \\\\'"),
    ],
)
def test_each_dialect_quotes_names_and_text_in_its_own_way(dialect, name, text):
    tree = exactree.fit({"a`]\\": [2, 4]}, ["it's \\", "b"], penalty=0.1).tree
    assert f"WHEN {name} <= 3 THEN {text}\n" in exactree.export(tree, format="sql", dialect=dialect)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "c", "dialect": "sqlite"}, "only the format sql"),
        ({"positive": 1}, "only where returns"),
        ({"returns": "probability", "positive": 7}, "not among the labels"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(options, message):
    with pytest.raises(exactree.InputError, match=message):
        exactree.export("p(1,0)", **options)


@pytest.mark.parametrize("name", TREES)
def test_pmml_and_the_tree_file_read_back(name):
    tree = TREES[name]
    rows = probes(tree, height=200)
    back = exactree.parse(exactree.export(tree, format="pmml"))
    assert back.predict(rows).tolist() == tree.predict(rows).tolist()
    assert exactree.parse(exactree.export(tree)) == tree


@pytest.mark.parametrize("make", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("format", ["onnx", "pmml"])
def test_a_numeric_tree_reads_back_with_its_size(make, format):
    X, y = training(2, 3)
    tree = as_model(make(max_depth=4).fit(pd.DataFrame(X, columns=ODD[:4]), y))
    back = exactree.parse(exactree.export(tree, format=format))
    assert back.size == tree.size
    assert exactree.equivalent(back, tree)


@pytest.mark.parametrize("format", ["dot", "svg"])
def test_a_drawing_shows_names_and_labels_as_text(format):
    tree = TREES["text"]
    drawing = exactree.export(tree, format=format).encode()
    if format == "dot":
        command = [consumers.program("dot"), "-Tsvg"]
        drawing = subprocess.run(command, input=drawing, capture_output=True, check=True).stdout
    texts = [t.text for t in ElementTree.fromstring(drawing).iterfind(".//{*}text")]
    assert sum(text in map(plain, ODD) for text in texts) >= tree.leaves
    assert all(any(text.startswith(plain(name)) for text in texts) for name in tree.tested)


def test_no_boxes_of_the_svg_overlap():
    drawing = ElementTree.fromstring(exactree.export(TREES["text"], format="svg"))
    boxes = [box for box in drawing.iterfind("{*}rect") if "x" in box.attrib]
    spans = np.array(sorted([int(box.get(key)) for key in ("y", "x", "width")] for box in boxes))
    y, x, width = spans.T
    assert ((y[1:] > y[:-1]) | (x[1:] > (x + width)[:-1])).all()
    assert 0 <= x.min() < (x + width).max() <= int(drawing.get("width"))


def test_rules_say_where_a_missing_value_goes():
    nodes = [
        {"feature": ODD[2], "le": 2.0, "missing_as": False, "if_true": 1, "if_false": 2},
        {"label": "a"},
        {"feature": ODD[3], "le": 1.5, "if_true": 3, "if_false": 4},
        {"label": "b", "counts": [1]},
        {"label": "c", "counts": [0]},
    ]
    rules = exactree.export(
        {"format": "exactree/1", "features": FEATURES, "nodes": nodes}, format="rules"
    )
    assert rules.splitlines() == [
        r'if "two\nlines" ≤ 2 then a',
        r'if ("two\nlines" > 2 or missing) and <b>&amp;</b> ≤ 1 then b (1 row)',
        r'if ("two\nlines" > 2 or missing) and <b>&amp;</b> > 1 then c (no rows)',
    ]


@pytest.mark.parametrize("format", ["sql", "c", "pmml"])
def test_text_that_a_format_cannot_hold_is_refused(format):
    with pytest.raises(exactree.InputError, match="u0000"):
        exactree.export(
            {"format": "exactree/1", "features": [], "nodes": [{"label": "a\0"}]}, format=format
        )


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(exactree.InputError, match="pip install onnx"):
        exactree.export("p(1,0)", format="onnx")


def test_a_binary_model_goes_both_ways_over_http(api):
    tree = TREES["imported"]
    exported = api.ask("export", {"model": tree.to_dict(), "format": "onnx"}).json()
    assert base64.b64decode(exported["content"]) == exactree.export(tree, format="onnx")
    back = api.ask("export", {"model": {"base64": exported["content"]}}).json()
    assert exactree.equivalent(back["content"], tree)
    assert api.ask("export", {"model": {"base64": "*"}}).status_code == 422


def test_a_binary_model_goes_both_ways_on_the_command_line(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "exactree", "export", *arguments]
        return subprocess.run(command, input=b"p(7,8)", capture_output=True, check=True).stdout

    assert run("-", "--format", "onnx", "-o", tmp_path / "tree") == b""
    assert as_model(json.loads(run(tmp_path / "tree"))).predict([[1], [0]]).tolist() == [7, 8]
