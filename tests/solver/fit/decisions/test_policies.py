"""A policy is optimal for its scores, keeps its budget, and is measured on other rows."""

import json
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree import InputError, evaluate, fit, parse
from exactree.evaluation.policies import Scored
from exactree.solver.fit.estimating import policies
from tests.effort import settings_for
from tests.solver.fit.rules_brute_force import RULES, Table, ruled_cases


def trial(rows, seed=0, chance=lambda x: 0.5):
    """The drug adds 2 where a > 0.6 and 0.5 where a > 0.3, and otherwise takes 1 away."""
    random = np.random.default_rng(seed)
    a, b = random.random((2, rows))
    effects, gets = np.select([a > 0.6, a > 0.3], [2.0, 0.5], -1.0), random.random(rows) < chance(b)
    outcome = 3 * b + gets * effects + random.normal(size=rows) / 2
    return {"a": a, "b": b, "arm": np.where(gets, "drug", "control")}, outcome, effects


@pytest.mark.parametrize("rules", [(), *((rule,) for rule in RULES)], ids="+".join)
def test_a_policy_is_the_best_under_its_scores_with_every_rule(rules):
    @settings_for(15)
    @given(ruled_cases(rules, ["cost_columns"]), st.sampled_from([None, 1, 2]), st.booleans())
    def check(case, least, seeks_less):
        names = case.options["cost_columns"]
        costs = np.column_stack([case.X[name] for name in names.values()])
        arms = [at % len(names) for at in range(len(costs))]
        case = case._replace(
            X=case.X | {"arm": arms}, options=case.options | {"min_rows_per_arm": least}
        )
        X = {name: column for name, column in case.X.items() if name not in names.values()}
        options = case.options | {
            "cost_columns": None,
            "better": "lower" if seeks_less else "higher",
        }
        with patch.object(
            policies, "scored", lambda *_: Scored(costs if seeks_less else -costs, ())
        ):
            found = fit(
                X, costs[:, 0], treatment="arm", sample_weight=case.sample_weight, **options
            )
        best = min((tree.objective for tree in Table(case).trees()), default=None)
        assert found.status == ("infeasible" if best is None else "optimal")
        assert best is None or found.objective == pytest.approx(float(best), abs=1e-9)

    check()


@pytest.fixture(scope="module")
def budgeted():
    X, outcome, _ = trial(3000, chance=lambda b: 0.2 + 0.6 * b)
    return X, outcome, fit(X, outcome, treatment="arm", at_most={"share": 0.3})


def test_a_budget_goes_to_those_who_gain_most_and_holds_on_new_rows(budgeted):
    tree = budgeted[2].tree
    new, _, effects = trial(50_000, seed=1)
    treated = tree.predict(new) == "drug"
    assert 0.24 < treated.mean() < 0.31
    assert effects[treated].mean() > 1.9
    assert "arm" not in tree.tested


def test_its_value_and_effects_come_from_rows_set_aside_and_undo_the_confounding(budgeted):
    X, outcome, result = budgeted
    new, _, effects = trial(50_000, seed=1)
    reached, estimate = result.tree.apply(new), result.estimate
    assert (estimate.rows, sum(sum(result.tree.nodes[at].counts) for at in set(reached))) == (
        750,
        2250,
    )
    truth = 1.5 + (effects * (result.tree.predict(new) == "drug")).mean()
    assert estimate.tree.value == pytest.approx(truth, abs=0.12)
    assert estimate.always == pytest.approx(
        {"control": 1.5, "drug": 1.5 + effects.mean()}, abs=0.15
    )
    for at in set(reached):
        effect = result.tree.nodes[at].observed.effect
        assert (effect.of, effect.against) == ("drug", "control")
        assert abs(effect.value - effects[reached == at].mean()) < effect.high - effect.low
    said = " ".join(str(result).split())
    for words in (
        "were set aside",
        "assume that the arms",
        "drug against control",
        "for everybody",
    ):
        assert words in said
    assert fit(X, outcome, **result.chosen).objective == pytest.approx(result.objective, abs=1e-12)


def test_a_saved_policy_is_evaluated_as_one(budgeted):
    tree = parse(json.dumps(budgeted[2].tree.to_dict()))
    new, outcome, effects = trial(4000, seed=2)
    found = evaluate(
        tree, new | {"y": outcome}, target="y", propensity={"drug": 0.5, "control": 0.5}
    )
    treated = tree.predict(new) == "drug"
    assert found.value == pytest.approx(1.5 + (effects * treated).mean(), abs=0.06)
    assert found.always == pytest.approx({"control": 1.5, "drug": 1.5 + effects.mean()}, abs=0.08)
    assert (found.share, found.accuracy) == (treated.mean(), None)
    assert max(leaf.effect for leaf in found.leaves) == pytest.approx(2, abs=0.2)
    assert tree == budgeted[2].tree


def test_a_leaf_with_no_rows_of_an_arm_gets_a_warning_of_its_own():
    X = {"old": np.arange(400) < 16, "arm": np.where(np.arange(400) % 2, "drug", "control")}
    outcome = np.where(X["old"], 0.0, np.where(X["arm"] == "drug", 1.0, 0.0))
    scores = np.column_stack([np.zeros(400), np.where(X["old"], -5.0, 1.0)])
    with patch.object(policies, "scored", lambda *_: Scored(scores, ())):
        assert fit(X, outcome, treatment="arm", penalty=0.001).warnings == ()
        X["arm"][:16] = "drug"
        with pytest.warns(UserWarning, match='16 in all, 0 got "control"'):
            result = fit(X, outcome, treatment="arm", penalty=0.001)
    [leaf] = [
        m.leaf for m in evaluate(result.tree, X | {"y": outcome}, target="y").leaves if m.rows == 16
    ]
    assert [each.split(" has ")[0] for each in result.warnings] == [f"leaf {leaf}"]


def test_a_budget_of_a_numbered_arm_reads_well_and_stands_beside_a_lottery():
    X, outcome, _ = trial(400)
    X["arm"] = (X["arm"] == "drug").astype(float)
    result = fit(X, outcome, treatment="arm", at_most={"share": 0.3}, max_depth=1)
    performance, proof = result.statements()
    assert any("The share of rows that get arm 1 was to be at most 30%" in n for n in proof.notes)
    share, always = result.estimate.tree.share, result.estimate.always
    said, _, value = performance.details[1].rpartition(" ")
    assert said == "Giving arm 1 to as many rows at random would have a mean outcome of"
    assert float(value[:-1]) == pytest.approx(share * always[1] + (1 - share) * always[0], abs=1e-3)


def test_arms_that_hardly_overlap_get_a_warning():
    X, outcome, _ = trial(1000, chance=lambda b: np.where(b < 0.4, 0.001, 0.7))
    with pytest.warns(UserWarning, match='overlap poorly.*"drug"'):
        fit(X, outcome, treatment="arm", penalty=0.05, max_depth=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"propensity": {"drug": 0.4, "control": 0.3, "diet": 0.3}}, 'arm "diet" has no rows'),
        ({"propensity": {"drug": 0.5}}, 'arm "control" has no chance'),
        ({"propensity": {"drug": 0.5, "control": 0.2}}, "add up to 0.7"),
        ({"propensity": "outcome"}, "propensity, row"),
        ({"treatment": "army"}, "the nearest is"),
        ({"treatment": "a"}, "has 1 of the rows"),
        ({"loss": "log"}, "a loss of its own"),
        ({"at_least": {"sensitivity": 0.9}}, "needs true labels"),
    ],
)
def test_bad_input_is_named(options, message):
    X, outcome, _ = trial(40)
    with pytest.raises(InputError, match=message):
        fit(X | {"outcome": outcome}, outcome, **{"treatment": "arm", "penalty": 0.1} | options)
