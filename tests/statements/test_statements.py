"""A statement names every condition, and the terminal and the report give the same one."""

import html

import pytest

import exactree
from tests.jobs import JOBS, features_of, fitted_for, rows
from tests.reporting.test_report import words

MODEL = {
    "format": "exactree/1",
    "features": [
        {"name": "age", "type": "integer", "missing": True},
        *({"name": name, "type": "boolean"} for name in "pq"),
    ],
    "nodes": [
        {"feature": "age", "le": 29, "missing_as": True, "if_true": 1, "if_false": 2},
        {"label": 0, "scores": [0.6, 0.4]},
        {"label": 1, "scores": [0.2, 0.8]},
    ],
    "labels": [0, 1],
}
ADULT = {"if": [{"feature": "age", "le": 40, "not": True}], "then": 1}
EXCLUSIVE = [{"at_most_one": ["p", "q"]}]


@pytest.mark.parametrize(
    ("claim", "options", "condition"),
    [
        (ADULT, {}, "For every input that the model takes."),
        (ADULT, {"missing": False}, "Only where no value is missing."),
        (ADULT, {"constraints": EXCLUSIVE}, "At most one of p and q is true."),
        ({"then": 1}, {"cutoff": {1: 0.3}}, "The model gives 1 from a probability of 30% on."),
        (ADULT, {"cutoff": {1: 0.9}}, "The model gives 1 from a probability of 90% on."),
    ],
)
def test_the_terminal_and_the_report_give_a_claim_s_conditions(claim, options, condition):
    result = exactree.prove(MODEL, claim, **options)
    [statement] = result.statements()
    assert condition in statement.conditions
    assert ("on the whole domain" in str(result)) == (not options)
    for text in (str(result), html.unescape(words(exactree.report(MODEL, results=result)))):
        assert statement.headline in " ".join(text.split())
        assert condition in text


def test_a_premise_that_only_a_constraint_rules_out_is_empty():
    claim = {"if": [{"feature": "p"}, {"feature": "q"}], "then": 0}
    result = exactree.prove(MODEL, claim, constraints=EXCLUSIVE)
    assert (result.answer, result.is_empty, result.statements()[0].verdict) == (
        "yes",
        True,
        "empty",
    )
    assert not exactree.prove(MODEL, ADULT, constraints=EXCLUSIVE).is_empty


def test_no_change_is_said_of_the_label_that_was_wanted_under_its_name():
    row = {"age": 20, "p": True, "q": False}
    result = exactree.explain(MODEL, row, fixed=["age"], label=1)
    change = result.statements(outcomes={"1": "approved"})[1]
    assert change.headline == "No change that is allowed gives the label approved."
    assert change.conditions[0] == "Fixed: age."


def test_a_comparison_without_missing_values_says_so():
    assert "Only where no value is missing." in str(
        exactree.equivalent(MODEL, MODEL, missing=False)
    )


@pytest.mark.parametrize("job", JOBS)
def test_every_kind_of_fit_is_stated(job):
    performance, proof = fitted_for(job).statements()
    assert "400 rows" in performance.headline
    assert (performance.verdict, proof.verdict) == ("measured", "proven")


def test_a_fit_on_its_own_rows_is_measured_as_evaluate_measures_it():
    table = rows()
    for job, measure in (
        ("taught", "accuracy"),
        ("taught mean", "r2"),
        ("balanced", "specificity"),
    ):
        result = fitted_for(job)
        value = getattr(exactree.evaluate(result.tree, table, target=JOBS[job][0]), measure)
        assert f" {round(100 * value, 1):g}% of" in result.statements()[0].headline


def test_arms_that_are_numbers_are_called_arms_and_no_cost_opens_a_policy():
    table = rows() | {"arm": (rows()["arm"] == "call") * 1.0}
    text = str(
        exactree.fit(features_of("policy", table), table["outcome"], treatment="arm", penalty=0.1)
    )
    assert text.startswith("optimal: a policy with 2 leaves (")
    assert "arm 1 against arm 0: " in text


def test_a_tree_file_records_the_floor_that_was_asked_for_beside_the_tightened_one():
    table = rows()
    result = exactree.fit(
        features_of("taught", table), table["y"], positive="injury", at_least={"sensitivity": 0.7}
    )
    tree = exactree.parse(exactree.export(result.tree))
    assert tree.rules["at_least"]["sensitivity"] > 0.7
    assert tree.purpose.asked == {"at_least": {"sensitivity": 0.7}}
    assert "that was asked for is at least 70%" in words(exactree.report(tree))


@pytest.mark.parametrize(
    ("loss", "labels", "way", "rule"),
    [
        ("log", "ab", "increasing", "The chance of b never falls"),
        ("log", "ab", {"a": "decreasing"}, "The chance of a never rises"),
        ("errors", "ab", "increasing", "The label never changes from b"),
        ("errors", "abc", {"a": "decreasing"}, "The label never changes to a"),
        ("errors", "abc", "increasing", "The label, in the order a, b, c, never falls"),
    ],
)
def test_a_monotone_rule_speaks_of_chances_only_where_it_binds_them(loss, labels, way, rule):
    table, y = {"x": list(range(12))}, [labels[x * len(labels) // 12] for x in range(12)]
    result = exactree.fit(table, y, penalty=0.01, loss=loss, monotone={"x": way})
    text = words(exactree.report(result.tree, results=[result]))
    assert f"{rule} as x grows." in text
    assert ("The chance of" in text) == (loss == "log")
