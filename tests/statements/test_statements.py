"""A statement names every condition, and the terminal and the report give the same one."""

import html
import re

import pytest

import exactree
from exactree.statements.notices import people_of
from exactree.statements.statement import Asked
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


@pytest.mark.parametrize("scope", ["domain", "data"])
def test_rows_with_gaps_are_left_out_where_no_value_is_missing_and_that_is_said(scope):
    data = {"age": [20, None, 50, 25], "p": [True] * 4, "q": [False] * 4}
    never = MODEL | {"nodes": [{"label": 1, "scores": [0.2, 0.8]}]}
    compared = exactree.equivalent(MODEL, never, data=data, missing=False, scope=scope)
    stand_ins = exactree.frontier(MODEL, data=data, missing=False, max_leaves=2)
    assert (compared.differing_rows, stand_ins.rows) == (2, 3)
    assert stand_ins.points[0].disagreement == pytest.approx(1 / 3)
    assert "That leaves out 1 of the rows of the data." in compared.statements()[0].conditions
    first, _ = stand_ins.statements(options={"missing": False})
    assert first.headline.endswith("the 3 rows of the data that have no gap.")
    made = stand_ins.to_dict() | {"options": {"missing": False}}
    reported = words(exactree.report(stand_ins.points[1].tree, data=data, results=made))
    assert re.search("less the rows with gaps ?: 3 rows", reported)
    smallest = exactree.minimize(MODEL, data=data, missing=False, scope="data", certificate=True)
    assert exactree.verify(smallest.certificate).optimal
    with pytest.raises(exactree.InputError, match="each of its rows has a gap"):
        exactree.frontier(MODEL, data=data | {"age": [None] * 4}, missing=False)


def test_advice_names_the_value_that_a_person_has_now():
    people = {"age": [20, None, 50], "p": [True] * 3, "q": [False] * 3}
    result = exactree.recourse(MODEL, people, label=1, actions={"age": "any"})
    first, second, _ = people_of(result, Asked())
    assert first.advice == ["Change age from 20 to 30"]
    assert second.advice[0].startswith("Change age from missing to ")


def test_a_broken_result_is_refused_at_a_place_in_the_users_own_terms():
    result = exactree.prove(MODEL, {"ignores": ["p"]}).to_dict()
    result["conditions"]["labels"] = [[0]]
    with pytest.raises(exactree.InputError) as refused:
        exactree.report(MODEL, results=result)
    assert refused.value.place.endswith("conditions.labels.0")


def test_the_baseline_of_a_floor_has_the_rates_of_always_giving_one_label():
    y = [at % 10 == 0 for at in range(300)]
    X = {"sign": [at % 5 == 0 for at in range(300)]}
    result = exactree.fit(X, y, positive=True, at_least={"sensitivity": 0.9}, max_depth=1)
    said = words(exactree.report(result.tree, results=result))
    assert "The sensitivity of the label true was to be" in said
    assert re.search(r"to 100% 0% Specificity .*? 100% Precision", said)
