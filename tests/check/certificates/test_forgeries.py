"""A tree that is not the best is called optimal, with numbers that no solver would write.

Neither checker may be talked into a yes by a sign, an overflow, or a key that it reads loosely.
"""

import copy
import json
from functools import cache

import pytest

from exactree import InputError, fit, verify
from exactree.check.certificates import second_checker
from exactree.check.certificates.packing import packed
from tests.check.certificates.test_alterations import fields, with_value

# A tree needs all three tests to make no error, and no list of two levels has them.
X = {"a": [0.25, 0.25, 0.75, 0.75] * 4, "b": [1.25, 1.75] * 8, "c": [2, 3, 4, 5] * 3 + [2] * 4}
Y = [0, 1, 1, 0] * 4
NO_TREE, NO_LIMIT = 2**52, 2**31 - 1
EXTREMES = (-1, 0, 0.5, 1e-320, 1e-30, 1e30, 1.7e308, -1.7e308, NO_TREE)
PROBLEMS = {
    "errors": {},
    "log": {"loss": "log"},
    "regression": {"task": "regression"},
    "rates": {"at_least": {"sensitivity": 0.5, "specificity": 0.5}},
    "shares under a rule": {"loss": "brier", "max_columns": 2},
}


@cache
def written(**options):
    options = {"penalty": 0.01, "max_depth": 2, "ignore": ["c"]} | options
    options |= PROBLEMS[options.pop("problem", "errors")]
    return json.dumps(fit(X, Y, certificate=True, **options).certificate)


def answers(certificate):
    try:
        first = verify(certificate).answer
    except InputError:
        first = "no"
    return first, second_checker.verdict(json.dumps(certificate))[1].partition(":")[0]


def overclaiming(problem, kind):
    """Give the best tree of one level as optimal for two, with evidence that there is no tree."""
    certificate = json.loads(written(problem=problem, max_depth=1))
    certificate["problem"]["max_depth"] = 2
    [honest] = json.loads(written(problem=problem))["evidence"]["proofs"]
    proof = {key: honest[key] for key in ("ratio", "scale", "leaf_cost", "unit")}
    proof["leaves"] = NO_LIMIT
    if kind == "walk":
        proof |= {"bound": NO_TREE, "multipliers": [1.0, 1.0] if problem == "rates" else []}
    else:
        step = 0, 0, NO_LIMIT, NO_LIMIT, 0, NO_TREE, 0
        steps = {k: packed([v]) for k, v in zip(second_checker.STEP_FIELDS, step, strict=True)}
        proof |= {"roots": [[0]], "steps": steps, "used": packed([])}
    rules = [rule for rule in second_checker.RULES if certificate["problem"].get(rule)]
    relaxed = rules if kind == "search" else []
    return certificate | {"evidence": {"kind": kind, "relaxed": relaxed, "proofs": [proof]}}


@pytest.mark.parametrize("kind", ["search", "walk"])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_no_number_in_the_evidence_proves_a_false_bound(problem, kind):
    claims_all = overclaiming(problem, kind)
    forged = []
    for path, value in fields(claims_all["evidence"], ("evidence",)):
        if isinstance(value, int | float):
            forged += [with_value(claims_all, path, extreme) for extreme in EXTREMES]
    claims_nothing = with_value(claims_all, ("evidence", "proofs", 0, "leaves"), 1)
    if kind == "walk":
        claims_nothing["evidence"]["proofs"][0]["bound"] = 0
    for cap in ("-1", "-1/100", "0", "1/1000000"):
        path = "evidence", "proofs", 0, "cap"
        forged += [with_value(each, path, cap) for each in (claims_all, claims_nothing)]
    for certificate in forged:
        assert "yes" not in answers(certificate), certificate["evidence"]


@pytest.mark.parametrize("count", [-1, -0.5, -100])
def test_a_negative_limit_does_not_rule_out_every_tree(count):
    certificate = overclaiming("errors", "walk")
    certificate["problem"]["min_samples_leaf"] = count
    certificate["evidence"]["proofs"][0]["bound"] = 0
    assert answers(certificate) == ("no", "no")


def test_the_shape_tree_is_not_read_as_a_list():
    certificate = json.loads(written(shape="list"))
    assert answers(certificate) == ("yes", "yes")
    certificate["problem"]["shape"] = "tree"
    assert answers(certificate) == ("no", "no")


@pytest.mark.parametrize("change", [{"type": "integer"}, {"type": "float"}, {"name": "b"}])
def test_a_column_cannot_be_hidden_by_its_type_or_its_name(change):
    certificate = overclaiming("errors", "walk")
    certificate["problem"]["features"][0] |= change
    [proof] = certificate["evidence"]["proofs"]
    proof["bound"] = proof["leaf_cost"]
    assert answers(certificate) == ("no", "no")


@pytest.mark.parametrize(
    "change",
    [
        {"min_rows_per_arm": 1000},
        {"sample_weight": [1]},
        {"sample_weight": [1.7e308] * len(Y)},
        {"class_weight": ["1"]},
        {"cost_matrix": [[0, 1, 0], [1, 0, 1]]},
    ],
)
def test_a_problem_whose_parts_do_not_fit_together_is_refused(change):
    certificate = json.loads(written())
    certificate["problem"] |= change
    if "min_rows_per_arm" in change:
        certificate["evidence"]["relaxed"] = ["min_rows_per_arm"]
    assert answers(certificate)[1] == "no"


def test_an_infinite_loss_is_not_the_stated_value():
    certificate = json.loads(written(problem="log", max_depth=0))
    certificate["tree"]["nodes"] = [{"label": 0}]
    assert answers(certificate) == ("no", "no")


def test_the_second_checker_names_all_that_narrows_its_bound():
    certificate = fit(
        X,
        Y,
        penalty=0.01,
        max_depth=2,
        loss="log",
        max_columns=1,
        ignore=["c"],
        thresholds={"a": [0.5]},
        certificate=True,
    ).certificate
    _, said = second_checker.verdict(json.dumps(certificate))
    for words in ("'ignore': ['c']", "'thresholds': {'a': [0.5]", "what its own rows give"):
        assert words in said


def test_rows_of_next_to_no_weight_do_not_let_a_tree_break_a_floor():
    weights = [1e-14 if label else 1.0 for label in Y]
    result = fit(X, Y, penalty=0.01, max_depth=0, sample_weight=weights, certificate=True)
    certificate = copy.deepcopy(result.certificate)
    assert result.tree.predict(X).tolist() == [0] * len(Y)
    certificate["problem"]["at_least"] = {"sensitivity": 0.9}
    certificate["evidence"]["relaxed"] = ["at_least"]
    assert answers(certificate) == ("no", "not covered")
