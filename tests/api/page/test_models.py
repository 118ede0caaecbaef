"""From a model to its audit."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import xgboost
from playwright.sync_api import expect

import exactree
from benchmarks.cases import README_TREE


def voting(*trees):
    """A forest of trees in the short notation, on the features p, q and r."""
    head = {"format": "exactree/1", "labels": [0, 1], "combine": "vote"}
    features = [{"name": name, "type": "boolean"} for name in "pqr"]
    members = [{"nodes": exactree.parse(tree).to_dict()["nodes"]} for tree in trees]
    return head | {"features": features, "trees": members}


@pytest.fixture(scope="module")
def booster():
    """It says 1 for a high income, unless the debt is high too. With its rows."""
    X = np.random.default_rng(0).random((120, 3)).round(3)
    y = ((X[:, 0] > 0.4) & (X[:, 1] < 0.7)).astype(int)
    X[:, 2] = 0.5
    table = xgboost.DMatrix(X, y, feature_names=["income", "debt", "age"])
    trained = xgboost.train(
        {"objective": "binary:logistic", "max_depth": 2, "nthread": 1}, table, 6
    )
    lines = (f"{a},{b},{c},{label}" for (a, b, c), label in zip(X, y, strict=True))
    return bytes(trained.save_raw("ubj")), "\n".join(["Income,debt,age,repaid", *lines])


def test_a_tree_is_minimised_followed_and_saved(analyst):
    analyst.open_model(README_TREE, "tree.txt")
    analyst.field("With a certificate").check()
    analyst.press("Minimise")
    expect(analyst.answer).to_contain_text(
        re.compile("Proven smallest.*4 tests.*5.*For every input")
    )
    expect(analyst.card("Before").locator(".test")).to_have_count(5)
    analyst.unfold("Try one row")
    expect(analyst.card("After").get_by_role("status")).to_contain_text("Fill in p, q and r")
    for name in "pqr":
        analyst.choose(name, "true")
    expect(analyst.card("After").locator(".leaf.followed")).to_contain_text("3")
    assert exactree.verify(analyst.saved("Save the certificate")).optimal
    assert "Checked from a certificate" in analyst.report()
    analyst.choose("Format", "ONNX")
    assert exactree.parse(analyst.saved("Save the tree")).size == 4


def test_a_booster_is_described_questioned_and_reported(analyst, booster):
    analyst.open_model(booster[0], "loans.ubj", rows=booster[1])
    expect(analyst.card("A boosted ensemble of 6 trees")).to_contain_text("2 of 3")
    analyst.unfold("Look at its trees")
    expect(analyst.find(".tree .tools")).not_to_contain_text("0 tests")
    expect(analyst.find(".leaf").first).to_contain_text(re.compile(r"adds [\d.]+ to label\s[01]"))

    analyst.go("Prove a claim")
    analyst.choose("As this grows", "debt")
    analyst.press("Prove it")
    expect(analyst.answer).to_contain_text(
        "This claim is false: the label never falls as debt grows"
    )
    expect(analyst.find(".points").first.locator("tr").last).to_contain_text(
        re.compile(r"says\s*1 .*0 ")
    )
    analyst.page.go_back()
    analyst.choose("Kind of claim", "If some tests hold, then…")
    analyst.press("Add a test")
    analyst.choose("If", "debt")
    analyst.choose("Test", "is above")
    analyst.field("Value", exact=True).fill("0.9")
    analyst.press("Prove it")
    expect(analyst.answer).to_contain_text(
        re.compile(r"If debt > 0.9, then the label is 0.*holds.*within the ranges")
    )

    analyst.go("All the claims about this model, and its report")
    analyst.choose("Column with the right answers", "repaid")
    report = analyst.report()
    assert "Claims 1 proven, 1 refuted" in report
    assert "Refuted This claim is false: the label never falls as debt grows." in report
    assert "loans.ubj : 6 trees" in report

    analyst.go("Explain a row")
    analyst.field("Row of rows.csv").fill("2")
    expect(analyst.field("income", exact=True)).to_have_value(
        booster[1].split("\n")[2].split(",")[0]
    )
    analyst.press("Explain this row")
    expect(analyst.answer).to_contain_text("The model says 0 for row 2 of rows.csv")
    expect(analyst.find(".verdict").last).to_contain_text(re.compile("Proven nearest.*makes it 1"))


def test_a_stand_in_says_what_its_percentage_is_a_share_of(analyst, booster):
    analyst.open_model(booster[0], "loans.ubj")
    analyst.press("Find stand-ins")
    expect(analyst.alert).to_contain_text("Choose its rows first")
    analyst.give("Choose its rows", booster[1], "rows.csv")
    expect(analyst.page.get_by_role("button", name="Remove these rows")).to_be_visible()
    expect(analyst.alert).to_have_count(0)
    analyst.press("Find stand-ins")
    expect(analyst.answer).to_contain_text(
        "3 leaves, the stand-in agrees with the model on 100% of the 120 rows of rows.csv"
    )
    expect(analyst.find(".leaf").first).to_contain_text(re.compile(r"\d+ rows, [\d.]+% of all"))
    analyst.press("Previous")
    assert re.search(
        r"only approximates loans.ubj. They disagree on [\d.]+% of the 120 rows", analyst.report()
    )


def test_forests_that_differ_are_asked_as_wholes(analyst):
    # Their first trees are the same, and they differ only where p is true and q is not.
    analyst.open_model(voting("p(1,0)", "q(1,0)", "q(1,0)"), "a.json")
    analyst.go("Compare")
    analyst.give("Choose the other model", voting("p(1,0)", "q(1,0)", "1"), "b.json")
    expect(analyst.find("main form")).to_contain_text("b.json")
    analyst.press("Compare them")
    expect(analyst.answer).to_contain_text("The models differ")
    expect(analyst.find(".says strong")).to_have_text(
        ["0, with probability 66.7%", "1, with probability 66.7%"]
    )


def test_a_counterexample_is_followed_in_both_trees(analyst):
    analyst.open_model("p(q(a,b),b)")
    analyst.go("Compare")
    analyst.give("Choose the other model", "q(a,b)", "other.txt")
    expect(analyst.find("main form")).to_contain_text("other.txt")
    analyst.press("Compare them")
    expect(analyst.find(".says strong")).to_have_text(["b", "a"])
    expect(analyst.find(".node.followed")).to_have_count(4)


def test_missing_values_can_be_left_out(analyst):
    model = {"format": "exactree/1", "features": [{"name": "x", "type": "real", "missing": True}]}
    test = {"feature": "x", "is_missing": True, "if_true": 1, "if_false": 2}
    analyst.unfold("Type a tree")
    analyst.field("Type a tree").fill(
        json.dumps(model | {"nodes": [test, {"label": 0}, {"label": 1}]})
    )
    analyst.press("Use this model")
    analyst.unfold("More options")
    analyst.field("No value is ever missing").check()
    analyst.press("Minimise")
    expect(analyst.answer).to_contain_text(re.compile("0 tests.*Only where no value is missing"))


def test_a_date_is_followed(analyst):
    model = {"format": "exactree/2", "features": [{"name": "day", "type": "date"}]}
    test = {"feature": "day", "le": "2024-02-29", "if_true": 1, "if_false": 2}
    analyst.open_model(model | {"nodes": [test, {"label": "early"}, {"label": "late"}]})
    analyst.press("Minimise")
    analyst.unfold("Try one row")
    for day, label in (("2024-02-29", "early"), ("2024-03-01", "late")):
        analyst.field("day", exact=True).fill(day)
        expect(analyst.find(".leaf.followed strong")).to_have_text(label)


def test_a_model_without_names_takes_those_of_its_table(analyst):
    X = np.random.default_rng(0).random((60, 2)).round(2)
    rows = xgboost.DMatrix(X, X[:, 1] > 0.5)
    trained = xgboost.train({"objective": "binary:logistic", "nthread": 1}, rows, 2)
    table = "\n".join(["id,age,debt", *(f"c{at},{a},{b}" for at, (a, b) in enumerate(X))])
    analyst.open_model(bytes(trained.save_raw("ubj")), "array.ubj", rows=table)
    expect(analyst.find("main")).to_contain_text("trained without names")
    analyst.tick("Columns that it was not trained on", "id")
    analyst.field("debt", exact=True).uncheck()
    analyst.press("Give it these names")
    expect(analyst.find("main")).not_to_contain_text("trained without names")
    expect(analyst.find("main form")).to_contain_text("on the rows of rows.csv")
    analyst.press("Find stand-ins")
    expect(analyst.find(".test")).to_contain_text("if debt ≤")


def test_boosters_that_list_other_categories_are_compared_with_a_note(analyst):
    def trained(homes):
        home = pd.Categorical(homes * 20)
        X, y = pd.DataFrame({"home": home}), np.asarray(home == "owner")
        model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True, n_jobs=1)
        return bytes(model.fit(X, y).get_booster().save_raw("json"))

    analyst.open_model(trained(["boat", "owner", "rent"]), "old.json")
    analyst.go("Compare")
    analyst.give("Choose the other model", trained(["owner", "rent"]), "new.json")
    expect(analyst.find("main form")).to_contain_text("new.json")
    analyst.press("Compare them")
    expect(analyst.answer).to_contain_text(re.compile('old.json and new.json.* of "home"'))


def test_labels_are_not_compared_with_numbers_without_a_word(analyst):
    numbers = exactree.fit({"p": [True, False]}, [2.5, 7.5], task="regression", penalty=0.01).tree
    analyst.open_model("p(1,0)")
    analyst.go("Compare")
    analyst.give("Choose the other model", numbers.to_dict(), "numbers.json")
    expect(analyst.find("main form")).to_contain_text("numbers.json")
    analyst.press("Compare them")
    expect(analyst.answer).to_contain_text("One model gives labels and the other numbers")


def test_a_stand_in_leaves_out_rows_with_gaps_if_no_value_is_ever_missing(analyst):
    model = {
        "format": "exactree/1",
        "features": [{"name": "debt", "type": "integer", "missing": True}],
        "nodes": [
            {"feature": "debt", "le": 5, "missing_as": True, "if_true": 1, "if_false": 2},
            {"label": "low"},
            {"label": "high"},
        ],
    }
    analyst.open_model(model, rows="debt,n\n1,1\n,2\n9,3\n8,4\n")
    analyst.go("Stand-in")
    analyst.unfold("More options")
    analyst.field("No value is ever missing").check()
    analyst.press("Find stand-ins")
    expect(analyst.answer).to_contain_text("the 3 rows of rows.csv that have no gap")
    assert "rows.csv, less the rows with gaps" in analyst.report()
    expect(analyst.find(".tree")).not_to_contain_text("with the rows of")
