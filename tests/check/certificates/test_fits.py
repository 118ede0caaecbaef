"""A fit's certificate shows the optimum that brute force finds, and nothing above it."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import InputError, InternalError, fit, report, verify
from exactree.check.certificates import second_checker
from exactree.check.certificates.packing import unpacked
from exactree.formats.tables import read_table
from exactree.solver.fit.certifying import evidence
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.kernels.fit.memo import reindex
from exactree.solver.runtime.board import Board
from tests import fit_brute_force
from tests.fit_tables import BRANCHERS, fit_case, noisy, using
from tests.solver.fit.rules_brute_force import REGRESSIONS

LOSSES = {"brier": {"loss": "brier"}, "log": {"loss": "log"}, "squares": {"regression": True}}


def stored(result):
    return json.loads(json.dumps(result.certificate, allow_nan=False))


def steps_of(result):
    return sum(len(unpacked(p["steps"]["uses"], "")) for p in stored(result)["evidence"]["proofs"])


def assert_the_second_checker_agrees(certificate, checked):
    status, said = second_checker.verdict(json.dumps(certificate))
    problem = certificate["problem"]
    is_covered = problem["loss"] not in ("f1", *REGRESSIONS[1:])
    is_covered &= problem["top"] is None and problem["splits"] != "multiway"
    assert status == (int(checked.answer == "no") if is_covered else 2), said
    assert not (status == 0 and checked.optimal) or said.startswith("yes: optimal")


def assert_shows(result, best):
    """The optimum, and no more than it."""
    checked = verify(certificate := stored(result))
    assert (checked.answer, checked.reason, result.uncertified) == ("yes", None, None)
    assert (result.status, checked.optimal) == (("optimal", True), ("infeasible", False))[
        best is None
    ]
    assert_the_second_checker_agrees(certificate, checked)
    if best is None:
        assert checked.lower_bound == "infinity"
        return checked
    assert best - Fraction(1, 10**9) <= Fraction(checked.lower_bound) <= best + Fraction(1, 10**14)
    higher = best + Fraction(1, 10**14 if checked.tolerance else 10**30)
    assert (
        verify(certificate | {"lower_bound": str(higher), "tree": None, "value": None}).answer
        == "no"
    )
    return checked


@settings(max_examples=250)
@given(fit_brute_force.cases(), st.sampled_from(BRANCHERS))
def test_errors_are_certified_in_exact_arithmetic(case, brancher):
    with using(brancher):
        checked = assert_shows(
            fit_case(case, certificate=True), best := fit_brute_force.optimum(case)
        )
    assert (checked.lower_bound, checked.tolerance) == (
        "infinity" if best is None else str(best),
        0,
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_other_losses_are_certified_to_within_the_tolerance(loss):
    @settings(max_examples=100)
    @given(fit_brute_force.cases(**LOSSES[loss]), st.sampled_from(BRANCHERS), st.booleans())
    def check(case, brancher, has_odd_weights):
        if has_odd_weights:
            case = case._replace(sample_weight=[(1 + at % 5) / 7 for at in range(len(case.y))])
        with using(brancher):
            result = fit_case(case, certificate=True)
        assert assert_shows(result, fit_brute_force.optimum(case)).tolerance == 1e-9

    check()


OPTIONS = [
    {"penalty": 0.01},
    {"penalty": 0, "max_depth": 4},
    {"penalty": 0.002, "max_depth": 4, "max_leaves": 6},
    {"penalty": 0.002, "max_depth": 4, "min_samples_leaf": 9},
    {"penalty": 0.004, "max_depth": 4, "loss": "log", "max_leaves": 7, "min_samples_leaf": 5},
    {"penalty": 0.01, "max_depth": 3, "loss": "brier", "bins": 3},
    {"penalty": 0.01, "max_depth": 3, "task": "regression", "bins": 3, "binning": "target"},
    {"penalty": 0.01, "max_depth": 3, "thresholds": {"x0": {"step": 2}, "x1": [], "x2": [9]}},
    {"penalty": 0.01, "max_depth": 3, "loss": "f1", "ignore": ["x3"]},
    {"penalty": 0.005, "max_depth": 3, "splits": "multiway", "max_leaves": 12},
    {"penalty": 0.005, "max_depth": 3, "splits": "subset"},
]


@pytest.mark.parametrize("brancher", BRANCHERS)
@pytest.mark.parametrize("options", OPTIONS, ids=range(len(OPTIONS)))
def test_a_larger_fit_is_certified_by_many_steps(options, brancher):
    X, y = noisy(1, 150, 5, values=5, labels=3)
    types = {"x3": "categorical", "x4": "categorical"} if "splits" in options else None
    with using(brancher):
        result = fit(X, y, certificate=True, types=types, **options)
    assert (result.status, verify(stored(result)).optimal) == ("optimal", True)
    assert steps_of(result) > 3
    assert_the_second_checker_agrees(stored(result), verify(stored(result)))


def test_many_thresholds_are_certified_under_a_least_leaf_size():
    X, y = noisy(2, 300, 3, values=200)
    result = fit(X, y, penalty=0.001, max_depth=3, min_samples_leaf=20, certificate=True)
    assert verify(stored(result)).optimal


@pytest.mark.parametrize("size", [1e-6, 1, 1000])
def test_real_costs_are_certified_whatever_their_size(size):
    X, _ = noisy(3, 200, 4, values=3)
    costs = size * (np.random.default_rng(3).normal(size=(200, 3)) - X[:, :3])
    table = pd.DataFrame(np.column_stack([X, costs]), columns=list("pqrsabc"))
    options = {"cost_columns": {k: k for k in "abc"}, "penalty": size / 100, "max_depth": 3}
    checked = verify(stored(result := fit(table, certificate=True, **options)))
    assert checked.optimal
    assert float(Fraction(checked.value)) == pytest.approx(result.objective)
    assert result.objective < 0
    assert_the_second_checker_agrees(stored(result), checked)


def test_the_automatic_fit_certifies_its_final_problem():
    result = fit(*noisy(4, 400, 6, values=9), certificate=True)
    problem = result.certificate["problem"]
    assert (result.status, verify(stored(result)).optimal) == ("optimal", True)
    assert result.certificate["tree"] == result.tree.to_dict()
    for name in ("penalty", "loss", "max_depth", "max_leaves", "thresholds"):
        assert problem[name] == result.chosen[name]


def test_what_the_memo_has_forgotten_is_searched_for_again(monkeypatch):
    def forget(search):
        if search._searcher:
            search._searcher.memo.slots[:] = 0
            reindex(search._searcher.memo, 2**62)

    monkeypatch.setattr(FitSearch, "wait", forget)
    result = fit(*noisy(5, 200, 8, noise=0.5), penalty=0.005, certificate=True)
    assert (verify(stored(result)).optimal, steps_of(result) > 100) == (True, True)


def test_another_engines_answer_is_certified_too():
    result = fit(*noisy(6, 16, 3), penalty=0.02, max_depth=3, engine="sat", certificate=True)
    assert (result.engine, verify(stored(result)).optimal) == ("sat", True)


def test_a_wrong_bound_of_an_engine_cannot_be_certified(monkeypatch):
    honest = Board.raise_bound
    monkeypatch.setattr(
        Board,
        "raise_bound",
        lambda board, _, engine=None: honest(board, board.upper if engine else 0),
    )
    with pytest.raises(InternalError, match="lower bound is wrong"):
        fit(*noisy(5, 200, 8, noise=0.5), penalty=0.002, certificate=True)


def test_a_certificate_that_runs_out_of_time_keeps_the_tree_and_says_so(monkeypatch):
    X, y = noisy(5, 200, 8)
    monkeypatch.setattr(evidence, "within_limits", lambda _, run: run.halt("time"))
    result, plain = fit(X, y, penalty=0.005, certificate=True), fit(X, y, penalty=0.005)
    assert (result.status, result.stopped_by, result.objective) == (
        "feasible",
        "time",
        plain.objective,
    )
    assert "better tree may exist" not in str(result)
    assert (result.uncertified.status, result.uncertified.lower_bound) == (
        "optimal",
        plain.objective,
    )
    assert "The search proved this tree optimal" in str(result)
    assert 0.02 <= float(Fraction(verify(stored(result)).lower_bound)) == result.lower_bound


@pytest.fixture
def people():
    X, y = noisy(7, 60, 3, values=4, noise=0)
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(
        w=1 + X[:, 0] / 2, y=np.array(["u", "v"], object)[y]
    )
    table = table.assign(name=[f"Secret {at % 20}" for at in range(60)], note="unread")
    table.loc[5, "y"] = None
    options = {
        "weight_column": "w",
        "ignore": ["note"],
        "skip_unlabelled": True,
        "splits": "subset",
    }
    options |= {"penalty": 0.01, "max_depth": 3, "certificate": True}
    return table, options


def test_a_certificate_without_rows_is_checked_against_its_table(people):
    table, options = people
    result = fit(table.drop(columns="y"), table["y"], certificate_rows=False, **options)
    certificate = stored(result)
    assert "name" not in result.tree.tested
    assert "Secret" not in json.dumps(certificate)
    assert verify(certificate, data=table[table.columns[::-1]]).optimal
    assert verify(certificate, data=read_table(table.to_csv(index=False).encode())).optimal
    assert "Checked from" in report(result.tree, certificate=certificate, data=table).html
    with pytest.raises(InputError, match="leaves its rows out"):
        verify(certificate)


@pytest.mark.parametrize("holds_rows", [False, True])
@pytest.mark.parametrize(
    ("column", "value"), [("a", 9), ("w", 9), ("y", "u"), ("name", "Secret 3")]
)
def test_a_table_that_differs_in_one_cell_is_not_the_certificates(
    people, column, value, holds_rows
):
    table, options = people
    result = fit(table.drop(columns="y"), table["y"], certificate_rows=holds_rows, **options)
    assert verify(result.certificate, data=table).optimal
    table.loc[table.index[table["y"] == "v"][0], column] = value
    assert "not the certificate's table" in verify(result.certificate, data=table).reason


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("credit", {"max_depth": 2}),
        ("german", {"max_depth": 3, "bins": 16, "loss": "brier"}),
        ("churn-synthetic", {"max_depth": 2, "loss": "log", "types": {"signup_date": "date"}}),
    ],
)
def test_real_tables_are_certified(shared, name, options):
    table = read_table(shared / f"data/raw/{name}.csv")
    X, y = table.split_off(table.headers[-1])
    result = fit(X, y, penalty=0.001, certificate=True, certificate_rows=False, **options)
    assert verify(stored(result), data=table).optimal


FAIR = {"fairness": {"column": "x0", "gap": 0.5}}


@pytest.mark.parametrize(
    "options",
    [
        FAIR | {"monotone": {"x0": "increasing"}},
        FAIR | {"ignore": ["x0"]},
        FAIR | {"top": "x0(1,0)"},
        {"top": "x0(1,0)", "thresholds": {"x0": []}},
        {"top": "x0(x1(1,0),0)", "max_depth": 1},
        {"top": "x0(1,0)", "min_samples_leaf": 40},
    ],
    ids=range(6),
)
def test_options_that_get_in_each_others_way_still_give_a_true_certificate(options):
    result = fit(*noisy(8, 50, 3), penalty=0.02, certificate=True, **options)
    assert float(Fraction(verify(stored(result)).lower_bound)) == pytest.approx(result.lower_bound)
