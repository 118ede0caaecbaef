"""Under rules, a certificate shows the optimum that brute force finds, and nothing above it."""

import copy
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree import InputError, fit, verify
from exactree.check.certificates.fits.rules import NO_TREE
from exactree.check.certificates.fits.walk import cases, endings, tables
from exactree.solver.fit.certifying import certified, walks
from tests.check.certificates.test_fits import assert_the_second_checker_agrees, stored
from tests.effort import settings_for
from tests.fit_tables import fit_case, noisy
from tests.solver.fit.rules_brute_force import RULES, Table, ruled_cases


@pytest.fixture
def always_walking(monkeypatch):
    """Most rules do not bind on a tiny table, and steps would then do."""
    monkeypatch.setattr(certified, "_has_a_binding_rule", lambda statement, _: statement.rules)


def assert_no_more_is_shown(certificate, best):
    """Without its tree, only the evidence stands between a certificate and a false bound."""
    false = copy.deepcopy(certificate) | {"tree": None, "value": None}
    false["lower_bound"] = str(best + Fraction(1, 10**5))
    for proof in false["evidence"]["proofs"] if false["evidence"]["kind"] == "walk" else ():
        is_small = proof["bound"] < 10**4
        proof["bound"] = min(
            proof["bound"] + 1 if is_small else proof["bound"] * 1001 // 1000, NO_TREE
        )
    checked = verify(false)
    assert checked.answer == "no"
    assert_the_second_checker_agrees(false, checked)


@pytest.mark.usefixtures("always_walking")
@pytest.mark.parametrize(
    "rules", [r for size in (0, 1, 2) for r in combinations(RULES, size)], ids="+".join
)
def test_the_optimum_under_rules_is_certified(rules):
    @settings_for((50, 25, 4)[len(rules)])
    @given(ruled_cases(rules), st.booleans())
    def check(case, is_first_positive):
        if is_first_positive and case.options.get("loss") == "f1" and "monotone" not in rules:
            case.options["positive"] = 0
        result = fit_case(case, certificate=True)
        best = min((tree.objective for tree in Table(case).trees()), default=None)
        checked = verify(certificate := stored(result))
        assert (checked.answer, checked.reason) == ("yes", None)
        assert (result.status == "optimal") == checked.optimal
        assert_the_second_checker_agrees(certificate, checked)
        is_covered = "top" not in rules and case.options.get("splits") != "multiway"
        if is_covered or not (checked.relaxed or best is None):
            assert result.status == ("infeasible" if best is None else "optimal")
        if best is not None:
            assert Fraction(checked.lower_bound) <= best + Fraction(1, 10**14)
            assert_no_more_is_shown(certificate, Fraction(best))

    check()


RISING = {"monotone": {"x0": "decreasing", "x2": "increasing"}}
LARGER = [
    RISING,
    RISING | {"loss": "log", "max_depth": 4, "max_leaves": 7},
    RISING | {"loss": "gamma", "min_samples_leaf": 9},
    RISING | {"max_depth": 5, "max_leaves": 6, "loss": "brier"},
    {"max_columns": 2, "max_depth": 5},
    {"max_columns": 2, "max_depth": None, "penalty": 0.03},
    {"fairness": {"column": "x1", "gap": 0.05, "measure": "odds"}, "max_leaves": 5},
    {"at_least": {"precision": 0.95}, "at_most": {"share": 0.2}, "class_weight": "balanced"},
    {"at_least": {"sensitivity": 0.98}, "loss": "f1", "max_depth": 4, "max_leaves": 5},
    {"at_most": {"share": 0.3}, "loss": "f1", "positive": 1},
    {"shape": "list", "max_depth": 5, "task": "regression"},
    {"shape": "checklist", "max_depth": 5},
]


@pytest.mark.usefixtures("always_walking")
@pytest.mark.parametrize("options", LARGER, ids=range(len(LARGER)))
def test_a_deeper_walk_meets_the_optimum_of_the_search(options):
    X, y = noisy(1, 100, 4, values=3)
    result = fit(X, y + 1, certificate=True, **{"penalty": 0.003, "max_depth": 3} | options)
    checked = verify(certificate := stored(result))
    assert (result.status, checked.optimal, checked.relaxed) == ("optimal", True, [])
    assert_the_second_checker_agrees(certificate, checked)
    assert_no_more_is_shown(certificate, Fraction(checked.value))


def test_a_list_is_bounded_only_for_as_many_leaves_as_a_list_can_have():
    """The search prices a leaf so as to rank just those trees as the penalty does."""
    options = {"penalty": 0.005, "max_depth": 3, "shape": "list", "certificate": True}
    result = fit(*noisy(5, 100, 4, values=3), **options)
    assert result.status == "optimal"
    assert_the_second_checker_agrees(stored(result), verify(stored(result)))


def test_a_walk_needs_no_loop_but_those_that_were_compiled_beforehand():
    options = {"penalty": 0.003, "max_depth": 4, "max_leaves": 6, "certificate": True}
    assert fit(*noisy(1, 100, 4, values=3), max_columns=2, **options).status == "optimal"
    for loop in (tables.fill_table, tables.price_both_sides, endings.cheapest_ending):
        assert len(loop.signatures) == 1


def test_a_long_ending_is_finished_on_a_thread_that_the_limits_can_stop(monkeypatch):
    monkeypatch.setattr(cases, "_QUICK_STEPS", 1)
    result = fit(
        *noisy(1, 150, 4, values=3), penalty=0, max_depth=3, max_columns=2, certificate=True
    )
    assert (result.status, result.certificate["evidence"]["kind"]) == ("optimal", "walk")


def test_a_walk_that_runs_out_of_time_leaves_the_bound_without_the_rules(monkeypatch):
    monkeypatch.setattr(walks, "_walked", lambda *given: given[-1].halt("time"))
    result = fit(
        *noisy(1, 150, 4, values=3), penalty=0, max_depth=3, max_columns=1, certificate=True
    )
    assert (result.status, result.stopped_by) == ("feasible", "time")
    assert result.lower_bound == pytest.approx(result.unrestricted_objective)
    assert (result.uncertified.status, verify(stored(result)).relaxed) == (
        "optimal",
        ["max_columns"],
    )


def test_a_policy_is_certified_on_scores_that_it_calls_estimates():
    random = np.random.default_rng(0)
    X = pd.DataFrame({name: random.integers(0, 5, 300) for name in "ab"})
    X["arm"] = random.choice(["call", "wait"], 300, p=[0.2, 0.8])
    outcome = (X.a - 2) * (X.arm == "call") + random.normal(size=300)
    options = {"treatment": "arm", "positive": "call", "penalty": 0.001, "max_depth": 2}
    options |= {"at_most": {"share": 0.3}, "min_rows_per_arm": 8, "certificate": True}
    checked = verify(certificate := stored(fit(X, outcome, **options)))
    assert (checked.optimal, checked.relaxed) == (True, [])
    assert "estimated scores" in checked.statement
    assert_the_second_checker_agrees(certificate, checked)
    assert_no_more_is_shown(certificate, Fraction(checked.value))
    certificate["problem"]["min_rows_per_arm"] = 30
    assert "min_rows_per_arm" in verify(certificate).reason
    with pytest.raises(InputError, match="estimated scores"):
        fit(X, outcome, certificate_rows=False, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "poisson", "exposure": "time"},
        {"loss": "gamma"},
        {"loss": "survival", "event": "ended"},
    ],
    ids=lambda options: options["loss"],
)
@pytest.mark.parametrize("teacher", ["none", "ensemble"])
def test_a_deviance_is_certified(options, teacher):
    X, y = noisy(2, 400, 4, values=4)
    random = np.random.default_rng(0)
    X = pd.DataFrame(X, columns=list("abcd"))
    X = X.assign(time=random.random(400) + 0.01, ended=random.random(400) < 0.7)
    X = X.drop(columns=list({"time", "ended"} - set(options.values())))
    y = random.poisson(1 + 2 * y) + (options["loss"] != "poisson") * random.random(400)
    options |= {"penalty": 0.002, "max_depth": 3, "teacher": teacher}
    result = fit(X, y, certificate=True, certificate_rows=teacher != "none", **options)
    checked = verify(stored(result), data=X.assign(y=y))
    assert (result.status, checked.optimal, checked.tolerance) == ("optimal", True, 1e-7)
    assert float(Fraction(checked.value)) == pytest.approx(result.objective, abs=1e-9)


@pytest.mark.usefixtures("always_walking")
def test_a_false_bound_is_rejected_at_the_first_tree_below_it(monkeypatch):
    options = {"penalty": 0.002, "max_depth": 4, "at_least": {"sensitivity": 0.9}}
    certificate = stored(fit(*noisy(1, 60, 5), certificate=True, **options))
    certificate["evidence"]["proofs"][0]["bound"] = NO_TREE
    cheapest_ending, found = cases.Walk._cheapest_ending, []

    def watched(walk, slots, best, scope):
        least = cheapest_ending(walk, slots, best, scope)
        found.append(least < best)
        return least

    monkeypatch.setattr(cases.Walk, "_cheapest_ending", watched)
    assert "meets a tree" in verify(certificate).reason
    assert found.index(True) == len(found) - 1
