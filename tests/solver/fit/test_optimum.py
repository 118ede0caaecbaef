"""Each brancher, with all its bounds, finds what brute force finds."""

import csv
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree import fit
from exactree.formats.tables import read_table
from tests.effort import settings_for
from tests.fit_brute_force import Case, cases, objective, optimum
from tests.fit_tables import BRANCHERS, fit_case, noisy, using

# The reference has 7 errors and 9 leaves. STreeD too finds 6 errors when it is given 10 leaves.
CORRECTED = {("binary/hepatitis.csv", 4, "0.005"): 6 / 137 + 10 * 0.005}


@pytest.mark.parametrize("brancher", BRANCHERS)
@settings_for(200)
@given(cases(max_rows=18, shapes=True))
def test_classification_is_exactly_optimal(brancher, case):
    with using(brancher):
        result, best = fit_case(case, engine="search"), optimum(case)
    if best is None:
        assert (result.status, result.tree, result.lower_bound) == ("infeasible", None, None)
    else:
        assert result.status == "optimal"
        assert objective(case, result.tree) == best
        assert result.objective == result.lower_bound == pytest.approx(float(best), abs=1e-12)


REAL_LOSSES = st.one_of(
    *(cases(loss=loss, shapes=True) for loss in ("brier", "log")),
    *(
        cases(regression=True, loss=each, shapes=True)
        for each in (None, "poisson", "gamma", "survival")
    ),
)


def assert_within_the_tolerance(case, result, best):
    if result.status == "feasible":
        # Where nearly all the weight has one rate, there is so little deviance that rounding shows.
        assert case.options["loss"] in ("poisson", "gamma", "survival")
        assert best - Fraction(1, 10**6) < result.lower_bound <= best
        assert result.objective == pytest.approx(float(best), abs=1e-6)
    else:
        assert result.status == ("infeasible" if best is None else "optimal")
        assert best is None or result.objective == pytest.approx(float(best), abs=1e-9)


@pytest.mark.parametrize("brancher", BRANCHERS)
@settings_for(300)
@given(REAL_LOSSES)
def test_real_losses_are_optimal_within_the_tolerance(brancher, case):
    with using(brancher):
        result, best = fit_case(case), optimum(case)
    assert_within_the_tolerance(case, result, best)


@settings_for(160)
@given(cases() | REAL_LOSSES, st.sampled_from([1e-30, 0.1, 1e30]), st.integers(0, 99))
def test_real_weights_are_optimal_within_the_tolerance(case, scale, seed):
    weights = scale * np.random.default_rng(seed).lognormal(0, 3, len(case.y))
    case = case._replace(sample_weight=weights.tolist())
    result, best = fit_case(case), optimum(case)
    assert_within_the_tolerance(case, result, best)


@pytest.mark.parametrize("heavy", [10**3, 10**8, 10**12])
def test_one_unit_of_weight_counts_beside_a_heavy_row(heavy):
    X, y, weights = {"x": [0, 1, 2]}, [0, 1, 0], [heavy, heavy, 1]
    case = Case(X, y, weights, {"penalty": 1e-18})
    assert objective(case, fit_case(case).tree) == 3 * Fraction(1e-18)


@settings_for(60)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(300, 9, 2), (150, 3, 12), (90, 3, 50), (60, 70, 2)]),
    labels=st.integers(2, 4),
    limits=st.sampled_from(
        [
            {"penalty": 0.04},
            {"penalty": 0.035, "min_samples_leaf": 12},
            {"penalty": 0, "max_depth": 3},
            {"penalty": 0.01, "max_depth": 3, "min_samples_leaf": 5},
            {"penalty": 0.001, "max_leaves": 4},
            {"penalty": 0.01, "max_depth": 3, "loss": "brier"},
            {"penalty": 0.001, "max_depth": 3, "loss": "log", "min_samples_leaf": 5},
            {"penalty": 0.01, "max_leaves": 5, "task": "regression"},
            {"penalty": 0.01, "max_depth": 3, "class_weight": {0: 3}},
        ]
    ),
)
def test_the_two_branchers_agree_on_larger_tables(seed, shape, labels, limits):
    X, y = noisy(seed, *shape, labels, noise=0.1)
    found = []
    for brancher in BRANCHERS:
        with using(brancher):
            found.append(fit(X, y, engine="search", threads=1, **limits))
    assert [result.status for result in found] == ["optimal", "optimal"]
    assert found[0].objective == pytest.approx(found[1].objective, abs=1e-10)


@pytest.mark.parametrize(
    "options", [{}, {"min_samples_leaf": 900}, {"max_depth": None, "penalty": 0.03}]
)
@pytest.mark.parametrize("labels", [2, 3])
def test_the_two_branchers_agree_where_counts_go_by_blocks_of_rows(options, labels):
    X, y = noisy(0, 60_000, 18, labels=labels, noise=0.1)
    found = []
    for brancher in BRANCHERS:
        with using(brancher):
            found.append(fit(X, y, **{"penalty": 0, "max_depth": 3} | options))
    assert found[0].lower_bound == found[1].lower_bound == found[1].objective


def test_the_reference_optima_are_matched(shared):
    with open(shared / "references" / "fit.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["proven_by"]]
    for row in rows:
        table = read_table(shared / "data" / row["data"])
        X, y = table.split_off(table.headers[-1])
        depth = int(row["max_depth"]) if row["max_depth"] else None
        result = fit(X, y, penalty=float(row["penalty"]), max_depth=depth, threads=1)
        best = CORRECTED.get((row["data"], depth, row["penalty"]), float(row["objective"]))
        expected = pytest.approx(best, abs=1e-11)
        assert (row["data"], result.status, result.objective) == (row["data"], "optimal", expected)
