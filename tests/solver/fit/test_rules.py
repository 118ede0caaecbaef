"""Under every rule and loss, alone and in pairs, the optimum is that of brute force."""

import csv
import json
import threading
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.base import clone

from exactree import InputError, fit, fit_cv, fit_path, load, prove
from exactree.estimators import OptimalTreeClassifier
from exactree.formats.tables import read_table
from tests.effort import settings_for
from tests.fit_tables import fit_case, only_walks
from tests.solver.fit.rules_brute_force import RULES, Table, ruled_cases

SETS = [rules for size in (0, 1, 2) for rules in combinations(RULES, size)] + [RULES]


def assert_optimal(case, result):
    best = min((tree.objective for tree in Table(case).trees()), default=None)
    assert result.status == ("infeasible" if best is None else "optimal"), repr(tuple(case))
    assert best is None or result.objective == pytest.approx(float(best), abs=1e-9)


@pytest.mark.parametrize("rules", SETS, ids="+".join)
def test_search_finds_the_best_tree_that_complies(rules):
    @settings_for(60 if len(rules) < 2 else 30)
    @given(ruled_cases(rules))
    def check(case):
        result = fit_case(case, engine="search")
        assert_optimal(case, result)
        with only_walks():
            walked = fit_case(case, engine="search")
        assert (walked.status, walked.objective) == (result.status, pytest.approx(result.objective))

    check()


@pytest.mark.parametrize("rules", [*SETS[1:7], RULES[:2], RULES[:6]], ids="+".join)
def test_cp_sat_finds_it_too(rules):
    @settings_for(4)
    @given(ruled_cases(rules, ("errors", "cost_columns")))
    def check(case):
        assert_optimal(case, fit_case(case, engine="cpsat", threads=1))

    check()


@settings_for(30)
@given(ruled_cases(["monotone"], ("errors", "f1", "brier", "squared_error")))
def test_prove_confirms_a_monotone_tree(case):
    by_label = all(isinstance(way, dict) for way in case.options["monotone"].values())
    keep = "label" if case.options["loss"] in ("errors", "f1") else "output"
    if (
        by_label
        or keep == "label"
        or case.options["loss"] == "squared_error"
        or len(set(case.y)) == 2
    ):
        claim = {"monotone": case.options["monotone"]}
        assert prove(fit_case(case).tree, claim, keep=keep).answer == "yes"


@settings_for(30)
@given(ruled_cases(["monotone", "top"]))
def test_the_price_of_the_rules_is_the_optimum_without_them(case):
    if (result := fit_case(case)).tree is not None:
        free = fit_case(case, monotone=None, top=None).objective
        assert result.unrestricted_objective == pytest.approx(free, abs=1e-9)
        assert result.unrestricted_bound == result.unrestricted_objective


def test_the_reference_optima_are_matched(shared):
    with open(shared / "references" / "objectives.csv") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        table = read_table(shared / "data" / row["data"])
        options = {"penalty": 0, "max_depth": int(row["max_depth"]), "loss": row["loss"]}
        if row["fairness"]:
            rule = {"measure": row["fairness"], "gap": float(row["gap"])}
            options["fairness"] = {"column": table.headers[0], **rule}
        result = fit(*table.split_off(table.headers[-1]), **options)
        found = result.errors if row["fairness"] else 1 - result.objective
        assert (row, result.status, found) == (row, "optimal", pytest.approx(float(row["optimum"])))


LOANS = {
    "income": [10, 20, 30, 40, 50, 60, 70, 80],
    "job": ["a", "b", "a", "b", "a", "b", "a", "b"],
    "sex": ["f", "f", "f", "m", "f", "m", "m", "m"],
}
GRANTED = ["no", "no", "yes", "yes", "no", "yes", "yes", "no"]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"monotone": {"incom": "increasing"}}, 'no column is named "incom"; the nearest is'),
        ({"thresholds": {"age": [30]}}, 'no column is named "age"'),
        ({"fairness": {"column": "gender", "gap": 0}}, 'no column is named "gender"'),
        ({"monotone": {"job": "increasing"}}, "categorical"),
        ({"monotone": {"income": "increasing"}, "ignore": ["income"]}, "is ignored"),
        (
            {"fairness": {"column": "income", "measure": "opportunity", "gap": 0}},
            'the group 10 has no rows with the label "yes"',
        ),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused_by_name(rule, cause):
    with pytest.raises(InputError, match=cause):
        fit(LOANS, GRANTED, penalty=0.01, **rule)


def test_the_tree_file_records_the_rules(tmp_path):
    fair = {"column": "sex", "measure": "parity", "gap": 0.5}
    rules = {"monotone": {"income": "increasing"}, "max_columns": 1, "fairness": fair}
    (tmp_path / "tree.json").write_text(
        json.dumps(fit(LOANS, GRANTED, penalty=0.01, **rules).tree.to_dict())
    )
    assert load(tmp_path / "tree.json").rules == rules | {"positive": "yes"}


def test_no_tree_under_a_top_that_breaks_the_limits_is_infeasible():
    top = fit(LOANS, GRANTED, penalty=0.01).tree
    assert fit(LOANS, GRANTED, penalty=0.01, top=top, max_leaves=2).status == "infeasible"


def noisy_table(rows, columns):
    random = np.random.default_rng(0)
    X = {f"x{at}": random.normal(size=rows) for at in range(columns)}
    X["group"] = (X["x1"] + random.normal(size=rows) > 0).astype(int)
    return X, (X["x0"] ** 2 + X["x1"] + random.normal(size=rows) > 1).astype(int)


def assert_complies(tree, X):
    assert prove(tree, {"monotone": {"x0": "increasing"}}).answer == "yes"
    said = tree.predict(X)
    assert abs(said[X["group"] == 0].mean() - said[X["group"] == 1].mean()) <= 0.05 + 1e-9
    assert len(tree.tested) <= 3


STRICT = {
    "monotone": {"x0": "increasing"},
    "max_columns": 3,
    "fairness": {"column": "group", "gap": 0.05},
}


def test_a_run_with_too_many_tests_to_list_complies_when_it_is_stopped():
    X, y = noisy_table(2000, 6)
    cancel = threading.Event()

    def stop_at_a_real_tree(state):
        if state.result().leaves > 1:
            cancel.set()

    result = fit(X, y, penalty=0.002, progress=stop_at_a_real_tree, cancel=cancel, **STRICT)
    assert (result.status, result.leaves > 1) == ("feasible", True)
    assert result.unrestricted_bound <= result.lower_bound < result.objective
    assert_complies(result.tree, X)


def test_the_automatic_fit_obeys_the_rules():
    X, y = noisy_table(200, 3)
    result = fit(X, y, max_depth=2, **STRICT)
    assert result.status == "optimal"
    assert_complies(result.tree, X)
    assert fit(X, y, **result.chosen).objective == result.objective


@pytest.mark.parametrize("rule", [STRICT, {"loss": "f1"}, {"loss": "brier", "max_columns": 1}])
def test_the_path_and_cross_validation_take_them_too(rule):
    X, y = noisy_table(120, 3)
    options = rule | {"max_depth": 2, "bins": 4}
    for step in fit_path(X, y, min_penalty=0.005, **options).steps:
        middle = (step.min_penalty + step.max_penalty) / 2
        assert step.proven
        assert fit(X, y, penalty=middle, **options).leaves == step.leaves
    chosen = fit_cv(X, y, penalties=[0.1, 0.01], folds=2, **options)
    assert chosen.objective == fit(X, y, penalty=chosen.penalty, **options).objective


def test_the_estimator_takes_them():
    X, y = noisy_table(200, 3)
    model = OptimalTreeClassifier(bins=6, **STRICT).fit(pd.DataFrame(X), y)
    assert_complies(clone(model).fit(pd.DataFrame(X), y).tree_, X)
