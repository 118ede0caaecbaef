import threading
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given

from exactree import InputError, fit, fit_path
from tests.effort import settings_for
from tests.fit_brute_force import cases, objective, optimum
from tests.fit_tables import BRANCHERS, noisy, using


@pytest.mark.parametrize("brancher", BRANCHERS)
@settings_for(30)
@given(cases(max_rows=12))
def test_each_step_is_optimal_on_its_whole_range(brancher, case):
    options = dict(case.options)
    low = options.pop("penalty")
    with using(brancher):
        path = fit_path(
            case.X, case.y, min_penalty=low, sample_weight=case.sample_weight, **options
        )
    if optimum(case) is None:
        assert (path.status, path.steps) == ("infeasible", [])
        return
    assert (path.status, path.steps[0].max_penalty, path.steps[-1].min_penalty) == (
        "optimal",
        1,
        low,
    )
    for larger, smaller in pairwise(path.steps):
        assert (larger.min_penalty, larger.leaves < smaller.leaves) == (smaller.max_penalty, True)
    for step in path.steps:
        for penalty in (step.min_penalty, step.max_penalty):
            there = case._replace(options=options | {"penalty": Fraction(penalty)})
            assert objective(there, step.tree) - optimum(there) < 1e-15


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_memo_of_other_penalties_changes_no_optimum(task):
    X, y = noisy(0, 200, 7, noise=0.6)
    path = fit_path(X, y, min_penalty=0.002, task=task)
    assert (path.status, len(path.steps) > 3) == ("optimal", True)
    for step in path.steps:
        alone = fit(X, y, penalty=(step.min_penalty + step.max_penalty) / 2, task=task)
        assert (alone.leaves, alone.errors) == (step.leaves, pytest.approx(step.errors))


def test_a_stopped_path_says_which_steps_are_proven():
    cancel = threading.Event()

    def stop_after_one_proof(progress):
        if any(step.proven for step in progress.result().steps):
            cancel.set()

    X, y = noisy(0, 500, 40, noise=0.4)
    path = fit_path(X, y, min_penalty=0.0001, progress=stop_after_one_proof, cancel=cancel)
    assert (path.status, path.stopped_by) == ("feasible", "cancel")
    assert (path.steps[0].proven, path.steps[-1].proven) == (True, False)
    assert str(path).endswith("not proven")


def test_an_empty_range_is_refused():
    with pytest.raises(InputError, match="min_penalty is above max_penalty"):
        fit_path([[0]], [0], min_penalty=0.2, max_penalty=0.1)


def test_a_survey_before_the_proofs_changes_no_step(monkeypatch):
    random = np.random.default_rng(0)
    X = random.integers(0, 4, (200, 5))
    y = (X[:, 0] + X[:, 1] + random.integers(0, 3, 200)) // 3

    def steps():
        found = fit_path(X, y, min_penalty=0.004, max_depth=3)
        return found.status, [(s.min_penalty, s.leaves, s.errors) for s in found.steps]

    direct = steps()
    monkeypatch.setattr("exactree.solver.fit.path._PATIENCE", 0)
    assert steps() == direct
    assert len(direct[1]) > 2
