"""Certificates verify, and no false claim does."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings

import exactree
from benchmarks.cases import random_tree
from exactree import InputError, InternalError, decide, minimize, verify
from exactree.check.certificates.packing import unpacked
from exactree.check.certificates.trees import boxes
from exactree.formats.tables import read_table
from exactree.solver.kernels.minimize.memo import LOWER
from exactree.solver.minimize.certifying import certified, evidence
from exactree.solver.runtime.board import Board
from tests.minimize_brute_force import INFINITE, optimum, output_at, points_of
from tests.random_models import forests, plain_features, randoms, trees
from tests.solver.minimize.test_optimum import choices, models

TREE = "p(q(3,r(1,2)),r(q(0,1),2))"
plain = trees(plain_features(5), 20) | forests(plain_features(4), 5)


def stored(certificate):
    return json.loads(json.dumps(certificate, allow_nan=False))


def is_true(certificate):
    """By brute force, whether a certificate of minimize makes a true claim."""
    problem, tree = certificate["problem"], certificate["tree"]
    model, points = problem["model"], points_of(problem["model"])
    best = optimum(model, points, problem["splits"], problem["objective"], problem["max_depth"])
    agrees = tree is None or all(output_at(tree, p) == output_at(model, p) for p in points)
    return agrees and float(certificate["lower_bound"]) <= best


@settings(max_examples=250)
@given(models | plain, choices)
def test_the_optimum_is_certified_and_one_more_is_not(document, options):
    assume(0 < len(points := points_of(document)) <= 256)
    best = optimum(document, points, **options)
    certificate = stored(minimize(document, certificate=True, **options).certificate)
    result = verify(certificate)
    assert (result.answer, float(result.lower_bound)) == ("yes", best)
    assert result.optimal == (best != INFINITE)
    if best != INFINITE:
        assert verify(certificate | {"lower_bound": str(best + 1)}).answer == "no"


@settings(max_examples=40)
@given(models, choices, randoms)
def test_the_optimum_on_rows_is_certified(document, options, random):
    assume(points := points_of(document))
    rows = random.sample(points, min(len(points), 12))
    result = minimize(document, certificate=True, scope="data", data=rows, **options)
    assert float(verify(stored(result.certificate)).lower_bound) == optimum(
        document, rows, **options
    )


@settings(max_examples=30)
@given(trees(most_size=4) | trees(most_size=4, constrained=True), choices)
def test_sat_gives_a_refutation_of_the_problems_own_formula(document, options):
    assume(points := points_of(document))
    assume(1 < (best := optimum(document, points, **options)) <= 3)
    certificate = minimize(document, certificate=True, engine="sat", **options).certificate
    assert (certificate["evidence"]["kind"], verify(certificate).optimal) == ("drat", True)
    assert "not the formula" in verify(certificate | {"lower_bound": str(best + 1)}).reason


def test_a_refutation_that_is_cut_short_is_rejected():
    certificate = decide(TREE, max_size=3, engine="sat", certificate=True).certificate
    assert verify(certificate).lower_bound == "4"
    for proof in ("0\n", f"{10**12} 0\n0\n"):
        certificate["evidence"]["proof"] = proof
        assert "does not refute" in verify(certificate).reason


@pytest.mark.parametrize("threads", [1, 2])
def test_the_steps_come_from_the_memo_of_the_search_that_proved_the_answer(monkeypatch, threads):
    monkeypatch.delattr(evidence, "to_new")
    result = minimize(random_tree(1, 7, 9), certificate=True, threads=threads)
    assert verify(stored(result.certificate)).optimal
    assert len(unpacked(result.certificate["evidence"]["steps"]["bound"], "")) > 100


@pytest.mark.parametrize("max_depth", [None, 8])
def test_bounds_whose_reasons_the_memo_lacks_are_derived_again(monkeypatch, max_depth):
    """As when it has forgotten them, or another worker has sent the bounds."""
    honest = evidence.steps_from

    def forgetful(bridge, *others):
        cells = bridge.searcher.store.memo.cells
        cells[1::2, LOWER] = np.minimum(cells[1::2, LOWER], 1)
        return honest(bridge, *others)

    monkeypatch.setattr(evidence, "steps_from", forgetful)
    result = minimize(random_tree(1, 7, 9), certificate=True, threads=1, max_depth=max_depth)
    assert verify(stored(result.certificate)).optimal


def test_a_certificate_on_rows_may_leave_them_out():
    rows = [
        dict(zip("pqr", row, strict=True)) for row in [(0, 0, 1), (0, 1, 0), (1, 1, 1), (1, 0, 0)]
    ]
    result = minimize(TREE, scope="data", data=rows, certificate=True, certificate_rows=False)
    certificate = stored(result.certificate)
    assert json.dumps(certificate).count('"rows"') == 1
    assert (verify(certificate, data=rows).optimal, verify(certificate, data=rows).scope) == (
        True,
        "data",
    )
    assert "not the certificate's table" in verify(certificate, data=rows[1:]).reason
    with pytest.raises(InputError, match="leaves its rows out"):
        verify(certificate)


def test_a_certificate_that_runs_out_of_time_keeps_the_tree_and_says_so(monkeypatch):
    monkeypatch.setattr(certified, "within_limits", lambda _, run: run.halt("time"))
    result, plain = (minimize(random_tree(1, 7, 9), certificate=wanted) for wanted in (True, False))
    assert (result.status, result.stopped_by, result.size) == ("feasible", "time", plain.size)
    assert (result.uncertified.status, result.uncertified.lower_bound) == ("optimal", plain.size)
    assert "The search proved this tree optimal" in str(result)
    assert int(verify(result.certificate).lower_bound) == result.lower_bound == 9


def test_an_unsound_rule_gives_a_wrong_optimum_that_cannot_be_certified(monkeypatch):
    """The rule: a lower bound may be raised by two."""
    honest = Board.raise_bound

    def unsound(board, bound, engine=None):
        honest(board, min(bound + 2, board.upper), engine)

    monkeypatch.setattr(Board, "raise_bound", unsound)
    assert (minimize(TREE).status, minimize(TREE).size) == ("optimal", 5)
    with pytest.raises(InternalError, match="lower bound is wrong"):
        minimize(TREE, certificate=True)


def test_a_function_too_large_to_list_keeps_its_tree_and_claims_no_bound(monkeypatch):
    monkeypatch.setattr(boxes, "MOST_BOXES", 2)
    result = minimize(TREE, certificate=True)
    assert (result.status, result.stopped_by, result.size) == ("feasible", "memory", 4)
    assert (result.lower_bound, verify(result.certificate).lower_bound) == (0, "0")


def test_a_stopped_answer_certifies_its_lower_bound():
    result = minimize(random_tree(0, 10, 14), certificate=True, time_limit=1)
    checked = verify(stored(result.certificate))
    assert result.stopped_by == "time"
    assert (checked.answer, checked.lower_bound) == ("yes", str(result.lower_bound))


def test_checking_version_one_imports_no_engine():
    path = Path(__file__).parents[2] / "released/certificates/minimize-search.json"
    script = (
        f"import exactree, sys; assert exactree.verify({path.read_text()!r}); print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not [
        w
        for w in ("numba", "solver.fit", "solver.minimize", "exactree.encodings", "pysat")
        if w in modules.stdout
    ]


@pytest.mark.parametrize(
    "damage", [{"problem": 3}, {"evidence": {}}, {"lower_bound": "1e9"}, {"tree": []}]
)
def test_a_damaged_certificate_is_rejected(damage):
    assert verify(minimize(TREE, certificate=True).certificate | damage).answer == "no"


def test_what_is_no_certificate_is_bad_input():
    with pytest.raises(InputError, match="expected the format"):
        verify(exactree.parse(TREE).to_dict())


def test_real_problems_are_certified(shared):
    table = read_table(shared / "data/osdt/compas-binary.csv")
    results = [exactree.fit(*table.split_off(table.headers[-1]), penalty=0.01, certificate=True)]
    for name in ("trees/compas-binary-full", "trees/primary-tumor-full", "forests/htru2-2"):
        results.append(minimize(exactree.load(shared / f"data/{name}.json"), certificate=True))
    assert all(verify(stored(result.certificate)).optimal for result in results)
