"""What a fit records in a tree's file is kept, checked, and told by the exports."""

import re
import sqlite3
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose

import exactree
from tests.jobs import FEATURES, JOBS, fitted_for, rows


@pytest.mark.parametrize("job", JOBS)
def test_a_tree_file_keeps_what_the_fit_recorded(job):
    tree = fitted_for(job).tree
    again = exactree.parse(exactree.export(tree))
    assert (again, again.purpose, str(again)) == (tree, tree.purpose, str(tree))


@pytest.mark.parametrize(
    ("key", "bad"),
    [
        ("shares", [0.5]),
        ("shares", [2, -1]),
        ("mean", "high"),
        ("exposure", -1),
        ("curve", [[1, 0.5, 3]]),
        ("curve", [[1, 7]]),
        ("effect", {"of": "a", "against": "b", "value": 5, "low": 0, "high": 1}),
    ],
)
def test_a_bad_record_of_a_leaf_is_refused_with_its_place(key, bad):
    file = fitted_for("taught").tree.to_dict()
    file["nodes"][-1]["meta"] = {"observed": {key: bad}}
    with pytest.raises(exactree.InputError, match=rf"nodes\[\d+\]\.meta\.observed\.{key}"):
        exactree.export(file)


@pytest.mark.parametrize(
    ("key", "bad"), [("loss", "poison"), ("is_taught", 1), ("covariates", [[]]), ("better", 2)]
)
def test_a_bad_purpose_is_refused_with_its_place(key, bad):
    file = fitted_for("taught").tree.to_dict() | {"meta": {"fitted": {key: bad}}}
    with pytest.raises(exactree.InputError, match=rf"meta\.fitted\.{key}"):
        exactree.export(file)


@pytest.mark.parametrize("format", ["rules", "dot", "svg", "sql", "python", "c", "pmml"])
@pytest.mark.parametrize(
    ("job", "said"),
    [("poisson", r"\brate\b"), ("survival", "hazard ratio"), ("policy", "call against|a policy")],
)
def test_an_export_names_what_its_leaves_give(job, said, format):
    text = exactree.export(fitted_for(job).tree, format=format)
    assert re.search(said, text)
    if format == "pmml":
        assert ElementTree.fromstring(text.encode()).tag.endswith("PMML")


@pytest.mark.parametrize(
    ("job", "returns"),
    [
        ("taught", "probability"),
        ("balanced", "probability"),
        ("taught mean", "label"),
        ("poisson", "label"),
    ],
)
def test_an_export_gives_the_numbers_of_the_tree(job, returns):
    tree, table = fitted_for(job).tree, {name: rows(40)[name].tolist() for name in FEATURES}
    wanted = tree.predict(table) if returns == "label" else tree.predict_proba(table)[:, -1]
    points = list(zip(*table.values(), strict=True))
    program, database = {}, sqlite3.connect(":memory:")
    exec(source := exactree.export(tree, format="python", returns=returns), program)
    assert_allclose(
        [program["predict"](dict(zip(FEATURES, p, strict=True))) for p in points], wanted
    )
    assert ("no probability" in source) == (job == "balanced")
    database.execute("CREATE TABLE people (age, sick)")
    database.executemany("INSERT INTO people VALUES (?, ?)", points)
    sql = exactree.export(tree, format="sql", dialect="sqlite", returns=returns)
    assert_allclose(np.ravel(database.execute(f"SELECT {sql} FROM people").fetchall()), wanted)
    database.close()


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_taught_tree_keeps_its_probabilities_in_scikit_learn():
    tree, table = fitted_for("taught").tree, rows(40)
    matrix = np.column_stack([table[name] for name in FEATURES])
    estimator = exactree.export(tree, format="sklearn")
    assert_allclose(estimator.predict_proba(matrix), tree.predict_proba(table))
