"""The report speaks of the job that a tree was fitted for."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest

import exactree
from exactree.statements.words import number, percent
from tests.jobs import JOBS, features_of, fitted_for, rows
from tests.reporting.test_report import words

FIRST_MEASURE = {
    "taught": "Accuracy",
    "taught mean": "R²",
    "balanced": "Sensitivity",
    "floor": "Sensitivity",
    "policy": "Mean outcome",
    "poisson": "Mean deviance",
    "gamma": "Mean deviance",
    "survival": "Concordance",
}


def text_of(job, tree=None, **inputs):
    tree = tree or fitted_for(job).tree
    return html.unescape(words(exactree.report(tree, data=rows(), target=JOBS[job][0], **inputs)))


@pytest.mark.parametrize("job", JOBS)
def test_it_opens_with_the_measure_of_the_job_and_numbers_leaves_as_evaluate_does(job):
    result, target = fitted_for(job), JOBS[job][0]
    page = exactree.report(
        result.tree, results=result, data=rows(), held_out=rows(seed=1), target=target, group="sick"
    )
    assert re.search(r"<tr><td>(.*?) <small>", page.html)[1] == FIRST_MEASURE[job]
    assert "Training rows a table" in (text := words(page))
    assert not re.search(r"Broken|not shown|not understood|\bnan\b", text)
    leaves = [m.leaf for m in exactree.evaluate(result.tree, rows(), target=target).leaves]
    alone = words(exactree.report(result.tree))
    assert sorted(map(int, re.findall(r"leaf (\d+),", alone))) == leaves


def test_a_floor_is_checked_under_the_weights_of_its_fit():
    tree, table = fitted_for("floor").tree, rows()
    is_injured = table["y"] == "injury"
    rate = np.average(
        tree.predict(table)[is_injured] == "injury", weights=table["weight"][is_injured]
    )
    text = text_of("floor", weight_column="weight")
    assert f"at least 80% Holds. On the training rows it is {percent(rate)}." in text
    assert "if any of its conditions holds Holds." in text
    assert "at least 80% Not checked." in text_of("floor")


@pytest.mark.parametrize(
    "forged",
    [{"at_least": {"sensitivity": 1}}, {"at_most": {"share": 0.01}}, {"shape": "checklist"}],
)
def test_a_limit_or_a_shape_that_the_tree_breaks_is_found(forged):
    tree = fitted_for("floor").tree
    positive = "none" if "shape" in forged else "injury"
    tree = replace(tree, rules=forged | {"positive": positive})
    assert text_of("floor", tree, weight_column="weight").count("Broken.") == 1


def test_a_policy_stands_beside_each_arm_for_everybody_and_has_no_accuracy():
    text = text_of("policy")
    found = exactree.evaluate(fitted_for("policy").tree, rows(), target="outcome")
    assert "call for everybody wait for everybody" in text
    assert f"call against wait: {number(found.leaves[0].effect)} (" in text
    assert "at most 50% Holds." in text
    assert found.assumes in text
    assert not re.search("Accuracy|right for|probabilit", text)


def test_a_rating_tree_s_leaves_show_their_counts_over_their_exposures():
    tree, table = fitted_for("poisson").tree, rows()
    inside = tree.apply(table) == tree.apply(table)[0]
    rate = table["claims"][inside].sum() / table["years"][inside].sum()
    text = text_of("poisson")
    assert f"{number(rate)} ({inside.sum()} rows)" in text
    assert f"Always {number(table['claims'].sum() / table['years'].sum())}" in text


def test_a_class_weighted_share_is_never_called_a_probability():
    text = text_of("balanced").replace("its scores are no probabilities", "")
    assert not re.search("probabilit|Calibration", text)


def test_a_taught_tree_s_certificate_does_not_vouch_for_its_teacher():
    result = fitted_for("taught", certificate=True)
    text = text_of("taught", result.tree, certificate=result.certificate)
    assert "holds those predictions, and does not vouch for them" in text
    assert " ".join(exactree.verify(result.certificate).statement.split()) in text


def test_an_automatic_policy_is_measured_on_the_rows_that_it_set_aside():
    table = rows()
    result = exactree.fit(features_of("policy", table), table["outcome"], treatment="arm")
    text = words(exactree.report(result.tree, results=result))
    assert f"Set aside by the fit: {result.estimate.rows} rows This tree CART call for" in text
    assert f"higher is better {number(result.estimate.tree.value)} " in text


def test_the_rows_of_each_arm_are_counted_again():
    tree = fitted_for("policy", min_rows_per_arm=5).tree
    assert "of each arm in each leaf Holds." in text_of("policy", tree)
    forged = replace(tree, rules={"min_rows_per_arm": 400})
    assert "of each arm in each leaf Broken." in text_of("policy", forged)
