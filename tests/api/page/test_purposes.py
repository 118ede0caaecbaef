"""The page asks for each kind of job, and speaks of it in its answer."""

import re

from playwright.sync_api import expect

from tests.jobs import csv_of, rows


def opened(analyst, *names):
    table = rows()
    analyst.open_table(csv_of({name: table[name] for name in names}))


def test_a_floor_is_answered_with_its_sensitivity(analyst):
    opened(analyst, "age", "sick", "y")
    analyst.unfold("Rules that the tree must obey")
    analyst.choose("Label of interest", "injury")
    analyst.choose("Shape", "A checklist: any one condition")
    analyst.field("Least sensitivity").fill("80")
    analyst.fit()
    expect(analyst.answer).to_contain_text(re.compile(r"find [\d.]+% of the rows that have injury"))
    proven = analyst.card("What is proven")
    expect(proven).to_contain_text("against a teacher's predictions for these 400 rows")
    expect(proven).to_contain_text("The shape of a checklist.")
    expect(analyst.find(".leaf").first).to_contain_text(re.compile(r"% injury, predicted"))


def test_a_policy_shows_its_value_and_its_effects(analyst):
    opened(analyst, "age", "arm", "outcome")
    analyst.unfold("A trial, or counts")
    analyst.choose("Treatment", "arm")
    analyst.choose("Arm with a budget", "call")
    analyst.field("Budget, in percent").fill("50")
    analyst.fit()
    expect(analyst.answer).to_contain_text(re.compile("give call to .* for a mean outcome of"))
    expect(analyst.answer).to_contain_text("wait for everybody")
    expect(analyst.find(".leaf").first).to_contain_text("call against wait")
    assert "Mean outcome" in analyst.report()


def test_counts_over_an_exposure_give_rates(analyst):
    opened(analyst, "age", "years", "claims")
    analyst.choose("It is", "A number")
    analyst.unfold("A trial, or counts")
    analyst.choose("Exposure", "years")
    analyst.fit()
    expect(analyst.answer).to_contain_text("have a mean deviance of")
    expect(analyst.find(".leaf").first).to_contain_text(re.compile(r"rate \d.*count \d+, exposure"))


def test_a_threshold_is_shown_with_its_unit(analyst):
    lines = [f"{hour:02}:00,{'late' if hour > 9 else 'early'}" for hour in range(6, 14)] * 5
    analyst.open_table("\n".join(["came,y", *lines]))
    analyst.choose("Type of came", "Time of day")
    analyst.fit(Penalty_for_each_leaf=0.01)
    expect(analyst.find(".test").first).to_contain_text(re.compile(r"came ≤.09:\d\d:\d\d"))
