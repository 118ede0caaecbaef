import json
import re
from dataclasses import replace

import numpy as np
import pytest

import exactree
from exactree import InputError, report

TREE = "p(q(3,r(1,2)),r(q(0,1),2))"


def words(page):
    return " ".join(re.sub(r"<[^>]+>", " ", page.html.partition("</style>")[2]).split())


def loans(rows, seed=0):
    chance = np.random.default_rng(seed)
    income, sex = chance.integers(0, 10, rows), chance.integers(0, 2, rows)
    repaid = (income + 2 * sex > 5) ^ (chance.random(rows) < 0.1)
    return {"income": income + sex, "sex": sex, "repaid": np.where(repaid, "yes", "no")}


def fitted(table, **options):
    return exactree.fit({n: table[n] for n in ("income", "sex")}, table["repaid"], **options)


def test_a_report_says_what_its_certificate_proves():
    result = exactree.minimize(TREE, certificate=True, max_depth=3)
    text = words(report(result.tree, certificate=result.certificate))
    assert "It is optimal. No equivalent tree with a depth of at most 3 is below 4." in text
    assert "exactree verify certificate.json" in text
    assert ("Checked from a certificate" in text, "Proven by the solver" in text) == (True, False)
    assert "so it cannot say" in words(report(result.tree))


def test_a_report_repeats_no_claim_that_it_has_not_checked():
    result = exactree.minimize(TREE, certificate=True)
    with pytest.raises(InputError, match="another tree"):
        report(TREE, certificate=result.certificate)
    with pytest.raises(InputError, match="not verified"):
        report(result.tree, certificate=result.certificate | {"lower_bound": "5"})


def test_rows_give_support_a_confusion_matrix_and_influences():
    rows = {"p": [1, 1, 0], "q": [1, 1, 1], "y": ["a", "c", "c"]}
    text = words(report("p(q(a,b),c)", data=rows, target="y"))
    assert "p and q a 50% of 2 9.5% to 90.5% 3 p and not q b no rows" in text
    assert "Predicted a b c a 1 0 0 b 0 0 0 c 1 0 1" in text
    assert "p boolean 1 100% q boolean 1 0%" in text


def test_labels_that_are_spelled_otherwise_meet_on_the_diagonal():
    rows = {"p": [1, 0, 0], "y": ["1", "0", "0"]}
    text = words(report("p(1,0)", data=rows, target="y"))
    assert "Predicted 0 1 0 2 0 1 0 1" in text


@pytest.mark.parametrize(
    "weighing",
    [{}, {"class_weight": {1: 3}}, {"sample_weight": [1, 2]}, {"cost_matrix": [[0, 2], [1, 0]]}],
)
def test_a_report_says_whether_errors_were_weighted(weighing):
    result = exactree.fit([[0], [1]], [0, 1], penalty=0.1, certificate=True, **weighing)
    text = words(report(result.tree, certificate=result.certificate))
    assert ("are weighted" in text) == bool(weighing)


def test_the_route_gives_a_page_unless_json_is_asked_for(api):
    page = api.post("/v1/report", json={"model": TREE})
    assert page.headers["content-type"].startswith("text/html")
    as_json = api.post("/v1/report", json={"model": TREE}, headers={"Accept": "application/json"})
    assert as_json.json() == {"html": page.text}


def test_trees_and_results_draw_themselves_in_a_notebook():
    result = exactree.minimize("<b>(1,0)")
    for page in (result._repr_html_(), result.tree._repr_html_()):
        assert ("<svg" in page, "&lt;b&gt;" in page, "<b>" in page) == (True, True, False)
    assert "optimal: size 1" in result._repr_html_()


def test_a_report_measures_all_rows_and_each_group():
    rows = {"p": [1, 1, 0, 0], "sex": ["<f>", "m", "<f>", "m"], "y": [1, 0, 0, 0]}
    text = words(report("p(1,0)", data=rows, target="y", group="sex"))
    assert re.search(r"All 4 50% .*? 75% .* &lt;f&gt; 2 50% .*? 100% .* m 2 50% .*? 50% ", text)
    with pytest.raises(InputError, match="group: no column"):
        report("p(1,0)", data=rows, target="y", group="age")


def test_the_solver_s_word_is_told_from_a_certificate_s_and_names_its_limits():
    result = fitted(table := loans(200))
    page = report(
        result.tree, results=result, data=table, target="repaid", names={"data": "q1.csv"}
    )
    text = words(page)
    assert ("Proven by the solver" in text, "Checked from a certificate" in text) == (True, False)
    assert f"At most {result.chosen['max_leaves']} leaves." in text
    assert f"Only the {result.tests} tests on a shortlist" in text
    assert "has a lower score against a teacher&#39;s predictions for the training rows" in text
    assert "Training rows q1.csv : 200 rows" in text
    ours, cart = (round(100 * result.estimate[k].accuracy, 1) for k in ("tree", "cart"))
    commonest = max(np.mean(table["repaid"] == label) for label in ("yes", "no"))
    ranged = r"% \S+ to \S+"
    assert re.search(f"rightly {ours:g}{ranged} {cart:g}{ranged} {100 * commonest:g}%", text)
    assert "Calibration, on the rows held out in folds" in text
    assert sum(each.rows for each in result.estimate.calibration) == 200


def test_a_stopped_result_is_not_called_proven_and_another_tree_s_is_refused():
    result = fitted(loans(50), penalty=0.01)
    stopped = result.to_dict() | {"status": "feasible", "lower_bound": 0.02, "stopped_by": "time"}
    text = words(report(result.tree, results=stopped))
    assert ("Proven by" in text, "none is below 0.02" in text) == (False, True)
    assert "which its result does not record" in text
    with pytest.raises(InputError, match=r"results\[0\]: is about another tree"):
        report(TREE, results=result)


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        ({"size": 1}, "expected a result of fit"),
        ({"objective": 1}, "field required"),
        ("[1", "not valid JSON"),
        ("", "not valid JSON"),
        (exactree.MinimizeResult, "expected a result"),
    ],
)
def test_what_is_no_result_is_refused(results, cause):
    with pytest.raises(InputError, match=cause):
        report(TREE, results=results)


def test_held_out_rows_stand_beside_a_guess_from_the_training_rows():
    tree = exactree.fit({"p": [1, 0, 0]}, ["a", "b", "b"], penalty=0.01).tree
    text = words(report(tree, held_out={"p": [1, 1, 1, 0], "y": list("aabb")}, target="y"))
    assert re.search(r"Held-out rows: 4 .* Always b Accuracy .*? 75% 30.1% to 95.4% 50% ", text)
    seen = words(report(tree, held_out={"p": [1, 0, 0], "y": list("abb")}, target="y"))
    assert "so they are not held out" in seen
    assert "Held-out rows" not in seen


def test_a_regression_s_leaves_have_means_with_intervals():
    table = {"p": [0, 0, 1, 1], "y": [1.0, 3.0, 10.0, 14.0]}
    tree = exactree.fit({"p": table["p"]}, table["y"], penalty=0.1, task="regression").tree
    text = words(report(tree, data=table, target="y"))
    assert "12 (2 rows) 8.08 to 15.92" in text
    assert re.search(r"Always 7 .* Mean error .* better 1.5 .*? 5 The", text)


def test_the_guarantee_appears_only_where_it_says_something():
    for rows, is_shown in ((20, False), (20_000, True)):
        tree = fitted(table := loans(rows), penalty=0.05).tree
        text = words(report(tree, data=table, target="repaid"))
        assert ("Guaranteed" in text, "says nothing" in text) == (is_shown, False)


@pytest.mark.parametrize(
    ("kept", "broken"),
    [
        ({"monotone": {"income": "increasing"}}, {"monotone": {"income": "decreasing"}}),
        ({"max_columns": 1}, {"max_columns": 0}),
        ({"thresholds": {"income": [5.5]}}, {"thresholds": {"income": [6]}}),
        ({"thresholds": {"income": {"step": 5}}}, {"thresholds": {"income": {"step": 2}}}),
        ({"fairness": {"column": "sex", "gap": 0.5}}, {"fairness": {"column": "sex", "gap": 0.01}}),
    ],
)
def test_each_rule_is_checked_again(kept, broken):
    tree = fitted(table := loans(200), penalty=0.1, **kept).tree
    honest = words(report(tree, data=table, target="repaid"))
    assert (honest.count("Holds."), "breaks a rule" in honest) == (1, False)
    forged = words(report(replace(tree, rules=broken), data=table, target="repaid"))
    assert (forged.count("Broken."), "breaks a rule" in forged) == (1, True)


def test_a_rule_that_cannot_be_checked_is_not_said_to_hold():
    tree = fitted(loans(200), penalty=0.1, fairness={"column": "sex", "gap": 0.5}).tree
    other_rows = words(report(tree, data=loans(99, seed=1), target="repaid"))
    for text in (other_rows, words(report(replace(tree, rules={"monotone": 3})))):
        assert ("Not checked." in text, "Holds." in text) == (True, False)


@pytest.mark.parametrize("rules", [{"monotone": {"income": "up"}}, {"fairness": {"gap": 0.1}}])
def test_a_result_whose_rules_are_not_understood_is_refused(rules):
    written = json.loads(fitted(loans(200), penalty=0.1).model_dump_json())
    written["tree"]["rules"] = rules
    with pytest.raises(exactree.InputError, match=r"results\[0\].*tree.rules"):
        report(written["tree"], results=[written])


@pytest.mark.parametrize("asked", [{"at_least": 3}, {"at_least": {"sensitivity": "high"}}])
def test_asked_limits_that_are_no_numbers_are_passed_over(asked):
    tree = replace(fitted(loans(200), penalty=0.1).tree, meta={"fitted": {"asked": asked}})
    assert "asked for" not in words(report(tree))


def test_a_stand_in_s_own_file_says_how_close_it_is():
    stand_in = exactree.frontier("p(q(1,0),0)").points[0].tree
    grown = exactree.theory.top_down("p(q(1,0),0)", error=0.3).tree
    for tree in (stand_in, grown):
        text = words(report(exactree.export(tree)))
        assert "only approximates the model that it was made from. They disagree on 25% of" in text
    assert "approximates" not in words(report(exactree.minimize("p(q(1,0),0)").tree))


def test_a_forest_s_claims_are_listed_and_a_refutation_is_replayed():
    def forest(*trees):
        features = [{"name": name, "type": "boolean"} for name in "pq"]
        members = [{"nodes": exactree.parse(tree).to_dict()["nodes"]} for tree in trees]
        head = {"format": "exactree/1", "labels": [0, 1], "combine": "vote"}
        return head | {"features": features, "trees": members}

    model = forest("p(1,0)", "q(1,0)", "0")
    claims = ({"monotone": {"p": "increasing"}}, {"ignores": ["q"]})
    lines = "\n".join(json.dumps(exactree.prove(model, claim).to_dict()) for claim in claims)
    text = words(report(model, results=lines))
    assert "Proven by the solver The label never falls as p grows." in text
    assert "Refuted This claim is false: changing only q never changes the label." in text
    with pytest.raises(InputError, match=r"results\[1\]: is about another model"):
        report(forest("p(1,0)"), results=lines)
    assert "proved it again" in text
    with pytest.raises(InputError, match=r"results\[0\]: is about another model"):
        report(forest("p(0,1)"), results=lines)
