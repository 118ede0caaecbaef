"""Every answer about a small forest is certified, and the opposite answer never is."""

import copy
import json
from random import Random

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from exactree import equivalent, load, prove, verify
from exactree.check.certificates.forests.cases import CASE_FIELDS
from exactree.check.certificates.forests.certificate import subject_of
from exactree.check.certificates.forests.regions import regions_of
from exactree.check.certificates.forests.ways import open_ways
from exactree.check.certificates.packing import packed_table
from exactree.problem.options import Options
from exactree.solver.certificates.boxes import NotEmpty, cases_of
from exactree.solver.runtime.run import Run
from tests.effort import settings_for
from tests.forest_brute_force import Units, claim_holds, models, wide_forests
from tests.minimize_brute_force import points_of
from tests.random_models import features, forests, random_forest, randoms
from tests.solver.forests.test_prove import draw_claim, stumps


def checked(result):
    return verify(json.dumps(result.certificate, allow_nan=False))


def assert_no_way_is_missed(result, pairs):
    """Where there is a counterexample, the verifier's rules must leave it open."""
    problem = result.certificate["problem"]
    assert any(map(open_ways, subject_of(problem).questions(pairs)))
    with Run(Options()) as run, pytest.raises(NotEmpty):
        cases_of((r for q in subject_of(problem).questions(pairs) for r in regions_of(q)), run)


@settings_for(400)
@given(models(), randoms)
def test_a_claim_is_certified_as_brute_force_answers_it(document, random):
    assume(points_of(document))
    claim, keep = draw_claim(random, document)
    units = Units(random, document)
    result = prove(units(document), units(claim), keep=keep, threads=1, certificate=True)
    assert checked(result).value == ("yes" if claim_holds(document, claim, keep) else "no")
    if not result:
        assert_no_way_is_missed(result, [])


@st.composite
def near_copies(draw):
    """The second has the first's trees, perhaps in another order or precision, or changed."""
    kind, random = draw(st.sampled_from([forests, wide_forests])), draw(randoms)
    a = draw(kind(features(), constrained=draw(st.booleans())))
    if a["combine"] != "vote" and random.random() < 0.3:
        del a["labels"]
        a["task"] = "regression"
        for leaf in (node for tree in a["trees"] for node in tree["nodes"] if "scores" in node):
            leaf["label"] = leaf.pop("scores")[0]
    b = copy.deepcopy(a)
    if random.random() < 0.5:
        random.shuffle(b["trees"])
    if random.random() < 0.3:
        b["precision"] = "float32"
    leaves = [node for tree in b["trees"] for node in tree["nodes"] if "feature" not in node]
    leaf, step = random.choice(leaves), random.choice([0, 0, 0.001, 0.05, -0.2])
    if "scores" in leaf:
        leaf["scores"][random.randrange(2)] += step
    else:
        leaf["label"] = leaf["label"] + step if "task" in a else random.choice(a["labels"])
    if a["combine"] == "sum" and len(a.get("labels", ())) == 2 and random.random() < 0.4:
        for each in (a, b)[random.randrange(2) :]:
            link = {"kind": random.choice(["logistic", "identity"]), "scale": 1.0}
            each |= {"format": "exactree/2", "link": link}
    if "labels" in b and random.random() < 0.3:
        moved = [leaf["scores"] for leaf in leaves if "scores" in leaf] * random.randrange(2)
        for listing in (b["labels"], *moved):
            listing.reverse()
    keep = random.choice(["label", "output"])
    tolerance = random.choice([0, 1e-5, 0.01, 0.06]) * (keep == "output")
    return a, b, {"keep": keep, "tolerance": tolerance, "engine": random.choice(["auto", "search"])}


@settings_for(300)
@given(near_copies())
def test_a_comparison_is_certified(case):
    a, b, options = case
    assume(points_of(a))
    result = equivalent(a, b, threads=1, certificate=True, **options)
    assert checked(result).value == result.answer
    if not result:
        assert_no_way_is_missed(result, [(at, at) for at in range(len(a["trees"]))])
        assert_no_way_is_missed(result, [])


def test_structure_needs_no_cases():
    forest = stumps([(f"x{at % 50}", 0.1 * at, -0.3) for at in range(300)], "float32")
    votes = random_forest(60, 30)
    shuffled = votes | {"trees": Random(0).sample(votes["trees"], 60)}
    for result in (
        prove(forest, {"monotone": {"x7": "increasing"}}, certificate=True),
        equivalent(forest, forest, keep="output", certificate=True),
        equivalent(
            forest,
            forest | {"precision": "float64"},
            keep="output",
            tolerance=0.1,
            certificate=True,
        ),
        equivalent(votes, shuffled, certificate=True),
    ):
        assert (result.certificate["evidence"]["kind"], checked(result).value) == ("pairing", "yes")


def test_a_fall_that_another_tree_makes_good_takes_cases():
    forest = stumps([("p", -0.1, 0), ("p", 0.3, 0), ("q", 0.1, -0.1), ("r", 0.3, 0), ("r", 0, 0.3)])
    result = prove(forest, {"ignores": ["r"]}, certificate=True)
    evidence = result.certificate["evidence"]
    assert (evidence["kind"], str(checked(result)).split(" (")[0]) == (
        "boxes",
        "yes: it shows that the answer is yes",
    )
    evidence["cases"] = packed_table(np.zeros((0, 3)), CASE_FIELDS)
    assert "without a case" in checked(result).reason


def test_the_domain_that_data_gives_is_the_certificates():
    forest = stumps([("p", 1, 0), ("q", 1, 0), ("p", -1.5, -1.5)])
    rows = [{"p": 1, "q": 0}, {"p": 0, "q": 1}]
    result = prove(forest, {"if": [], "then": 0}, data=rows, certificate=True)
    assert checked(result).value == "yes"
    result.certificate["problem"]["domain"]["constraints"] = []
    assert checked(result).answer == "no"


def test_a_yes_that_holds_only_on_listed_rows_stands_and_says_that_it_has_none():
    forest = stumps([("p", 1, 0), ("q", 1, 0)]) | {"rows": [[True, False], [False, True]]}
    result = prove(forest, {"at_most": 1}, certificate=True)
    assert (result.answer, result.certificate) == ("yes", None)
    assert "is no certificate" in str(result)


def test_a_real_boosters_answers_are_certified(shared):
    booster = load(shared / "data/ensembles/wdbc-xgb100d4.json")
    largest = sum(np.ptp(table, axis=1).max() for table in booster.scores).item()
    for result, answer in (
        (equivalent(booster, booster, certificate=True), "yes"),
        (prove(booster, {"if": [], "at_most": largest}, certificate=True), "yes"),
        (prove(booster, {"if": [], "at_most": 7.5561}, certificate=True), "yes"),
        (prove(booster, {"if": [], "at_most": 0}, certificate=True), "no"),
    ):
        assert checked(result).value == answer


AGE = {"name": "age", "type": "real", "missing": True}


@pytest.mark.parametrize(
    "narrower",
    [
        {"features": [AGE | {"max": 30.6}]},
        {"features": [AGE | {"min": 30.9}]},
        {"features": [AGE | {"type": "integer"}]},
        {
            "constraints": [
                {"never": [{"feature": "age", "le": 30, "missing_as": True, "not": True}]}
            ]
        },
        {"rows": [[7]]},
    ],
)
def test_a_counterexample_must_be_a_point_of_the_model(narrower):
    test = {"feature": "age", "le": 30.5, "missing_as": True, "if_true": 1, "if_false": 2}
    tree = {"format": "exactree/1", "features": [AGE], "nodes": [test, {"label": 0}, {"label": 1}]}
    result = prove(tree, {"if": [], "then": 0}, certificate=True)
    result.certificate["evidence"]["points"] = [{"age": 30.75}]
    assert checked(result).value == "no"
    result.certificate["problem"]["model"] |= narrower
    assert (checked(result).answer, checked(result).statement) == ("no", None)
