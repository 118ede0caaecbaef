import copy
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import exactree
from exactree import InputError, load, parse
from tests.minimize_brute_force import output_at, points_of
from tests.random_models import forests, trees

LOANS = {
    "format": "exactree/1",
    "features": [
        {"name": "smoker", "type": "boolean"},
        {"name": "income", "type": "real", "min": 0, "missing": True},
        {"name": "colour", "type": "categorical", "values": ["red", "green", "blue"]},
    ],
    "nodes": [
        {"feature": "smoker", "if_true": 1, "if_false": 2},
        {"feature": "income", "le": 30000.5, "missing_as": False, "if_true": 3, "if_false": 4},
        {"feature": "colour", "in": ["red", "blue"], "if_true": 5, "if_false": 6},
        *({"label": label} for label in ("high", "low", "low", "high")),
    ],
    "meta": {"anything": [1, {"at": "all"}]},
}


@given(trees(constrained=True) | forests())
def test_a_model_is_written_as_it_was_read_and_predicts_as_written(document):
    model, points = parse(json.dumps(document)), points_of(document)
    assert parse(json.dumps(model.to_dict())) == model
    assert model.predict(points).tolist() == [output_at(document, point) for point in points]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_in_the_encodings_that_editors_save(encoding, tmp_path):
    (tmp_path / "tree.json").write_text(json.dumps(LOANS, indent=1), encoding, newline="\r\n")
    assert load(tmp_path / "tree.json").to_dict() == LOANS


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format"], "exactree/3", "format: this release reads"),
        (["colour"], 1, 'unknown key "colour"'),
        (["nodes", 0, "if_true"], 0, r"nodes\[0\]: .* is the root"),
        (["nodes", 1, "if_true"], 4, "already has a parent"),
        (["nodes", 0, "if_true"], 99, "position from 1 to 6"),
        (["nodes", 0, "if_true"], True, "position from 1 to 6"),
        (["nodes", 1], {"label": "low"}, r"nodes\[3\]: no path"),
        (["nodes", 0, "feature"], "age", 'no feature is named "age"'),
        (["nodes", 0, "le"], 1, 'cannot have "le"'),
        (["nodes", 1, "le"], float("nan"), r"nodes\[1\].le: expected a finite number"),
        (["nodes", 1, "le"], 2**53 + 1, "cannot hold"),
        (["nodes", 2, "in"], ["pink"], '"pink" is not a value'),
        (["nodes", 2], {"feature": "colour", "cases": [{"in": ["red"], "child": 5}]}, "no case"),
        (["nodes", 3, "label"], 1, "of one type"),
        (["nodes", 3, "label"], "\ud800", "surrogate"),
        (["features", 0, "missing"], True, 'needs "missing_as"'),
        (["features", 1, "max"], -1, "the domain is empty"),
        (["features", 1, "name"], "smoker", "is taken"),
        (["constraints"], [{"exactly_one": ["income"]}], "not a boolean"),
    ],
)
def test_a_fault_is_named_with_its_place(path, value, message):
    document = inner = copy.deepcopy(LOANS)
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    with pytest.raises(InputError, match=message):
        parse(json.dumps(document))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1, "a": 2}', "repeated"),
        ('{"a": }', "line 1, column 7"),
        ("[" * 100_000, "nested too deeply"),
        ("", "the model is empty"),
        ("p(1)", 'character 4: expected ","'),
        ("p(1,2,3)", r'character 6: expected "\)"'),
        ("p(1,2) 3", "expected the end"),
    ],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_the_short_notation_puts_the_true_branch_first():
    assert parse(" p( q(-1, 2), 0 )\n").predict([[1, 1], [1, 0], [0, 1]]).tolist() == [-1, 2, 0]
    assert parse("p(yes,1)").predict([[1], [0]]).tolist() == ["yes", "1"]
    assert parse("p(" * 50_000 + "0" + ",1)" * 50_000).depth == 50_000


def test_columns_match_by_name_or_else_by_position():
    tree = parse(json.dumps(LOANS))
    named = {"colour": ["green", "red"], "id": [7, 8], "income": [np.nan, 5], "smoker": [1, 1]}
    assert tree.predict(named).tolist() == ["low", "high"]
    assert tree.predict([[False, None, "green"]]).tolist() == ["high"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([True, -1, "red"], 'column "income", row 1: -1 is outside the domain'),
        ([True, "much", "red"], '"much" is not a finite number'),
        ([True, 1, "pink"], '"pink" is outside the domain'),
        ([None, 1, "red"], "allows no missing value"),
        ([2, 1, "red"], "true or false"),
        ([True, 1], "go by position"),
    ],
)
def test_predict_names_the_cell_that_it_refuses(row, message):
    with pytest.raises(InputError, match=message):
        parse(json.dumps(LOANS)).predict([row])


@pytest.mark.parametrize("name", ["tree.json", "my model.onnx", "./tree", Path("tree")])
def test_the_name_of_a_file_is_not_taken_for_a_leaf(name):
    with pytest.raises(exactree.InputError, match="expected a model, not"):
        exactree.minimize(name)
    assert exactree.parse("n/a").predict([[]]).tolist() == ["n/a"]
