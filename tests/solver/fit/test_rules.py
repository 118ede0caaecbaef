"""Under every rule and loss, alone and in pairs, the optimum is that of brute force."""

import csv
from itertools import combinations

import pytest
from hypothesis import given, settings

from exactree import fit, prove
from exactree.formats.tables import read_table
from tests.fit_tables import fit_case
from tests.solver.fit.rules_brute_force import RULES, Table, ruled_cases

SETS = [rules for size in (0, 1, 2) for rules in combinations(RULES, size)] + [RULES]


def assert_optimal(case, result):
    best = min((tree.objective for tree in Table(case).trees()), default=None)
    assert result.status == ("infeasible" if best is None else "optimal")
    assert best is None or result.objective == pytest.approx(float(best), abs=1e-9)


@pytest.mark.parametrize("rules", SETS, ids="+".join)
def test_search_finds_the_best_tree_that_complies(rules):
    @settings(max_examples=60 if len(rules) < 2 else 30)
    @given(ruled_cases(rules))
    def check(case):
        assert_optimal(case, fit_case(case, engine="search"))

    check()


@pytest.mark.parametrize("rules", [*SETS[1:6], RULES[:2], RULES], ids="+".join)
def test_cp_sat_finds_it_too(rules):
    @settings(max_examples=4)
    @given(ruled_cases(rules, ("errors", "cost_columns")))
    def check(case):
        assert_optimal(case, fit_case(case, engine="cpsat", threads=1))

    check()


@settings(max_examples=30)
@given(ruled_cases(["monotone"], ("errors", "f1", "brier", "squared_error")))
def test_prove_confirms_a_monotone_tree(case):
    keep = "label" if case.options["loss"] in ("errors", "f1") else "output"
    if keep == "label" or case.options["loss"] == "squared_error" or len(set(case.y)) == 2:
        claim = {"monotone": case.options["monotone"]}
        assert prove(fit_case(case).tree, claim, keep=keep).answer == "yes"


@settings(max_examples=30)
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
