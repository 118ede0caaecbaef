"""`verify` says what it checked."""

import json
from pathlib import Path

import pytest

from exactree import decide, equivalent, fit, load, minimize, prove, recourse, verify
from tests.solver.forests.test_prove import stumps

LOANS = load(Path(__file__).parents[3] / "examples/loans.json")
TABLE = {"size": [1, 2, 3, 4], "y": [0, 0, 1, 1]}


def statement(result, **options):
    checked = verify(json.dumps(result.certificate), **options)
    assert checked.statement in str(checked)
    assert checked.to_dict()["statement"] == checked.statement
    lines = dict(line.split(": ", 1) for line in checked.statement.split("\n"))
    assert list(lines) == ["Question", "Options", "Claim", "Domain"]
    return lines


def test_a_proof_names_its_claim_and_how_its_domain_was_narrowed():
    rule = {"if": [{"feature": "income", "le": 60000, "not": True}], "then": "approve"}
    whole = statement(prove(LOANS, rule, certificate=True))
    assert whole["Claim"] == "it is true that if income > 60000, then the label is approve."
    assert whole["Domain"].startswith("all of the model's: ")
    rows = {"age": [31, 58], "income": [7e4, 9e4], "region": ["south"] * 2, "owns_home": [1, 0]}
    narrow = statement(prove(LOANS, {"ignores": ["region"]}, data=rows, certificate=True))
    assert narrow["Claim"] == "it is true that the prediction ignores region."
    for words in ("narrowed", "age (any integer from 31 up to 58)", "region (one of south)"):
        assert words in narrow["Domain"]
    false = statement(prove(LOANS, {"ignores": ["region"]}, certificate=True))
    assert false["Claim"].startswith("it is false")


def test_a_comparison_names_its_tolerance_and_its_constraints():
    options = {"keep": "output", "tolerance": 0.25, "constraints": [{"exactly_one": ["p", "q"]}]}
    said = statement(equivalent("p(1,0)", "q(0,1)", certificate=True, **options))
    assert said["Options"] == "keep = output; tolerance = 0.25."
    assert "probabilities at most 0.25 apart" in said["Claim"]
    assert "only where exactly one of p, q is true" in said["Domain"]


def test_a_minimal_tree_names_its_objective_and_its_rows():
    said = statement(minimize("p(q(1,0),q(1,0))", objective="depth", certificate=True))
    assert "objective = depth" in said["Options"]
    assert "of depth 1" in said["Claim"]
    assert said["Domain"] == "p, q (true or false)."
    assert "below 2" in statement(decide("p(q(1,0),0)", max_size=1, certificate=True))["Claim"]
    rows = [[1, 1], [0, 0]]
    few = minimize("p(q(1,0),0)", scope="data", data=rows, certificate=True, certificate_rows=False)
    assert statement(few, data=rows)["Domain"].startswith("only 2 rows")


@pytest.mark.parametrize("with_rows", [True, False])
def test_a_fit_names_its_options_and_its_table(with_rows):
    options = {"penalty": 0.125, "max_depth": 2, "certificate_rows": with_rows}
    result = fit({"size": TABLE["size"]}, TABLE["y"], certificate=True, **options)
    said = statement(result, data=TABLE)
    assert "penalty = 0.125" in said["Options"]
    assert "max_depth = 2" in said["Options"]
    assert "objective 1/4" in said["Claim"]
    assert said["Domain"].startswith("the 4 rows of a table")


def test_advice_sets_apart_the_rows_that_need_none():
    rows = {"p": [True, False]}
    said = statement(recourse("p(1,0)", rows, label=1, actions={"p": "any"}, certificate=True))
    assert said["Claim"].startswith("for the rows 2, the changes")
    assert said["Claim"].endswith("the rows 1 have the label already.")


def test_a_base_score_is_not_passed_off_as_one_of_the_models_trees():
    forest = stumps([("p", 0.3, 0), ("q", 0.1, -0.1)])
    claim = {"monotone": {"p": "increasing"}}
    assert "one leaf" not in statement(prove(forest, claim, certificate=True))["Question"]
    [first, _] = forest["trees"]
    forest["trees"].append(first | {"nodes": first["nodes"][-1:]})
    said = statement(prove(forest, claim, certificate=True))["Question"]
    assert "3 trees with 2 tests (counting 1 tree of one leaf, such as a base score)" in said
