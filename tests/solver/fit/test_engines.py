"""The outside solvers fit what brute force and search fit."""

import pytest
from hypothesis import given, settings

import exactree
from exactree.formats.tables import read_table
from tests.fit_brute_force import cases, objective, optimum
from tests.fit_tables import fit_case

pytestmark = pytest.mark.parametrize("engine", ["sat", "cpsat"])


@settings(max_examples=100)
@given(cases(max_rows=8))
def test_the_optimum_is_that_of_brute_force(engine, case):
    result, best = fit_case(case, engine=engine, threads=1), optimum(case)
    assert result.status == ("infeasible" if best is None else "optimal")
    assert best is None or objective(case, result.tree) == best


def test_optimal_is_not_said_of_a_template_that_is_too_small(engine):
    """No tree of fewer than seven nodes gains anything on parity."""
    X = [[row >> bit & 1 for bit in range(3)] for row in range(8)]
    result = exactree.fit(X, [sum(row) % 2 for row in X], penalty=0.05, engine=engine)
    assert (result.status, result.leaves, result.errors) == ("optimal", 8, 0)


def test_monk1_has_the_optimum_that_search_finds(engine, shared):
    table = read_table(shared / "data/osdt/monk1-train.csv")
    X, y = table.split_off(table.headers[-1])
    ours, theirs = (
        exactree.fit(X, y, penalty=0.01, max_depth=3, engine=name, time_limit=300)
        for name in ("search", engine)
    )
    assert (theirs.status, theirs.objective) == ("optimal", ours.objective)
