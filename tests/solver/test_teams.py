"""Workers that share a fit find the optimum of one alone."""

import itertools
from contextlib import contextmanager
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.workers.simulation import Simulation
from exactree import fit, fit_cv, verify
from exactree.solver.fit.search import engine as fit_engine
from exactree.solver.fit.search import parts as fit_parts
from exactree.solver.fit.search import threads
from exactree.solver.runtime.team import Part, Team, working_in
from tests import fit_brute_force
from tests.fit_tables import BRANCHERS, fit_case, noisy, using


@contextmanager
def short_slices(fit_work=300):
    """So that even a small problem is traded many times, and no improver ends it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "_FIRST_SLICE", fit_work)
        patch.setattr(threads, "_LONGEST_SLICE", fit_work)
        patch.setattr(fit_parts, "_WORK_FOR_A_BYTE", 0)
        patch.setattr(fit_engine, "_HEAD_START", 10**15)
        yield


def together(workers, verb, lost=None):
    """Each slice takes one turn, whatever the real clock says."""
    simulation = Simulation(workers, itertools.count(0, 0.11).__next__, lost)
    return simulation.run(partial(verb, threads=1, engine="search")), simulation


@pytest.mark.parametrize("brancher", BRANCHERS)
@settings(max_examples=40)
@given(case=fit_brute_force.cases(), workers=st.sampled_from([2, 3]))
def test_workers_fit_as_brute_force_does(brancher, case, workers):
    with short_slices(), using(brancher):
        result = together(workers, partial(fit_case, case))[0].result
    best = fit_brute_force.optimum(case)
    if best is None:
        assert result.status == "infeasible"
    else:
        assert result.status == "optimal"
        assert abs(fit_brute_force.objective(case, result.tree) - best) < 1e-9


@pytest.mark.parametrize("brancher", BRANCHERS)
@pytest.mark.parametrize(
    "options",
    [
        {"penalty": 0.02},
        {"penalty": 0, "max_depth": 4},
        {"penalty": 0.005, "max_depth": 4, "loss": "brier"},
        {"penalty": 0, "max_leaves": 9, "max_depth": 4, "min_samples_leaf": 4},
    ],
)
def test_workers_divide_a_fit_and_can_lose_one(brancher, options):
    X, y = noisy(1, 100, 6, values=3, noise=0.4)
    with using(brancher):
        alone = fit(X, y, threads=1, **options)
        with short_slices(fit_work=30_000):
            one, two = (together(count, partial(fit, X, y, **options))[0] for count in (1, 2))
            lost = together(3, partial(fit, X, y, **options), {0: two.seconds / 3})[0]
    assert two.seconds < one.seconds
    for outcome in (two, lost):
        assert outcome.result.status == "optimal"
        assert outcome.result.objective == pytest.approx(alone.objective, abs=1e-9)


def test_a_worker_that_starts_from_the_stored_parts_has_less_to_do():
    verb = partial(fit, *noisy(1, 100, 6, values=3, noise=0.4), penalty=0, max_depth=4)
    with short_slices(30_000):
        first, simulation = together(1, verb)
        stored = [part for at, part in simulation.posted if part.lasts and at < 0.8 * first.seconds]
        with working_in(team := Team(0, 2)):
            team.deliver(stored)
            again = verb(threads=1, engine="search")
    assert (again.status, again.lower_bound) == ("optimal", first.result.lower_bound)
    assert again.statistics.subproblems < first.result.statistics.subproblems


def test_workers_spread_the_folds_and_score_them_as_one_does():
    verb = partial(fit_cv, *noisy(1, 100, 5), penalties=[0.1, 0.01], max_depth=3, folds=4)
    with short_slices(3000):
        outcome, simulation = together(2, verb)
    assert outcome.result.held_out == verb(threads=1).held_out
    folds = [part for _, part in simulation.posted if part.topic == "folds" and part.content]
    assert {part.writer for part in folds} == {0, 1}
    assert len(folds) < 8


def test_every_worker_of_an_automatic_fit_gets_the_same_answer():
    X, y = noisy(1, 200, 5)
    with working_in(leader := Team(0, 2)):
        led = fit(X, y, threads=1)
    with working_in(helper := Team(1, 2)):
        helper.deliver(leader.collect())
        helped = fit(X, y, threads=1)
    assert (helped.chosen, helped.estimate, helped.objective) == (
        led.chosen,
        led.estimate,
        led.objective,
    )


def test_a_silent_worker_loses_its_seat():
    now = [0.0]
    team = Team(1, 3, lambda: now[0])
    team.deliver([Part("a", 0, b"", False), Part("a", 2, b"", False), Part("b", 2, b"", False)])
    assert (team.seating("a"), team.seating("b")) == ((1, 3), (0, 2))
    now[0] = 60
    assert team.seating("a") == (0, 1)


def test_bounds_that_other_workers_sent_are_certified_too():
    verb = partial(fit, *noisy(1, 100, 6, values=3, noise=0.4), penalty=0.02)
    with short_slices(fit_work=30_000):
        result = together(3, partial(verb, certificate=True))[0].result
    assert (result.status, verify(result.certificate).optimal) == ("optimal", True)
