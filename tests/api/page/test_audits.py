"""An audit is the jobs about one model. Each claim stays in it, with its conditions."""

import re

from playwright.sync_api import expect


def model_for(name):
    """It approves from the age of 30 up to 60, and declines if the age is missing."""
    young = {"feature": "age", "le": 29, "missing_as": True, "if_true": 1, "if_false": 2}
    old = {"feature": "age", "le": 60, "missing_as": False, "if_true": 3, "if_false": 4}
    nodes = [young, {"label": "decline"}, old, {"label": "approve"}, {"label": "decline"}]
    features = [{"name": "age", "type": "integer", "missing": True}]
    return {"format": "exactree/1", "features": features, "nodes": nodes, "meta": {"for": name}}


def prove(analyst, then, above=None):
    analyst.go("Prove a claim")
    analyst.choose("Kind of claim", "If some tests hold, then…")
    if above is not None and not analyst.find(".condition").count():
        analyst.press("Add a test")
        analyst.choose("Test", "is above")
    if above is not None:
        analyst.field("Value", exact=True).fill(str(above))
    analyst.choose("Then", f"The label is {then}")
    analyst.press("Prove it")
    expect(analyst.answer).to_be_visible()


def test_a_claim_keeps_every_condition_and_names_its_own_rows(analyst):
    analyst.open_model(model_for("conditions"), rows="age,n\n35,1\n,2\n50,3\n")
    analyst.unfold("More options")
    analyst.field("No value is ever missing").check()
    prove(analyst, "approve")
    conditions = [
        "Only within the ranges, types and categories of rows.csv.",
        "Only where no value is missing.",
        "That leaves out 1 of the rows of rows.csv.",
    ]
    expect(analyst.answer.locator(".conditions li")).to_have_text(conditions)
    analyst.page.go_back()
    analyst.give("Choose its rows", "age,n\n20,1\n80,2\n", "large.csv")
    expect(analyst.find("main")).to_contain_text("large.csv: 2 rows")
    analyst.go("Report")
    report = analyst.report()
    assert f"This claim holds. {' '.join(conditions)}" in report
    assert "asked with other rows than large.csv, within whose ranges it is false" in report


def test_a_claim_about_no_input_is_empty_and_not_counted_as_proven(analyst):
    analyst.open_model(model_for("empty"), rows="age\n25\n68\n")
    for label in ("approve", "decline"):
        prove(analyst, label, above=70)
        expect(analyst.answer).to_contain_text("EmptyThis claim says nothing")
        analyst.page.go_back()
    analyst.go("Report")
    assert "Claims 2 empty Each" in analyst.report()


def test_a_colleague_s_report_has_every_claim_whatever_became_of_its_job(analyst, visit, api):
    analyst.open_model(model_for("all"))
    for above in (60, 40):
        prove(analyst, "decline", above)
        analyst.page.go_back()
    analyst.page.on("dialog", lambda dialog: dialog.accept())
    refuted = analyst.find(".jobs li", has_text="if age > 40")
    refuted.get_by_role("button", name="Delete").click()
    expect(refuted).to_have_count(0)
    for _ in range(2):  # the worker is then full, and CP-SAT cannot start within a trial
        api.start_endless(threads=1)
    claim = {"claim": {"monotone": {"age": "increasing"}}, "engine": "cpsat"}
    assert api.ask("prove", {"model": model_for("all")} | claim, wait=0).status_code == 202

    colleague = visit(analyst.url)
    colleague.open_model(model_for("all"), "the same file.json")
    colleague.go("Report")
    states = ["Proven", "Deleted, and was refuted", "Queued"]
    expect(colleague.find(".claims .badge")).to_have_text(states)
    report = colleague.report()
    assert "Claims 1 proven, 1 deleted after it was refuted, 1 queued" in report
    assert re.search(r"if age > 40, then the label is decline\. It was refuted", report)
