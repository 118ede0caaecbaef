"""Time, memory, cancelling and threads."""

import pickle
import threading

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from exactree import fit
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training
from exactree.solver.fit.answers import plans_from, result_of
from exactree.solver.fit.preparing import prepared, read_training
from exactree.solver.fit.search import engine as search
from exactree.solver.fit.search import memory
from exactree.solver.fit.search import threads as threads_module
from exactree.solver.fit.search.candidates import Candidates
from exactree.solver.fit.solving import solve
from exactree.solver.runtime.run import Run
from exactree.solver.runtime.signals import POLLS_LEFT
from tests.fit_tables import BRANCHERS, noisy, using


def stopped_at(poll, X, y, **options):
    settings = FitOptions.of(engine="search", threads=1, **options)
    with Run(settings) as run:
        run.signals[POLLS_LEFT] = poll
        training = read_training(X, y, None, settings, run)
        problem = prepared(training, settings, settings.penalty, run)
        return result_of(solve(problem, run, "search"), settings, run)


@pytest.mark.parametrize("brancher", BRANCHERS)
@pytest.mark.parametrize("limits", [{"penalty": 1 / 33}, {"penalty": 1e-18, "max_depth": 3}])
def test_a_stop_at_any_poll_leaves_a_tree_and_a_true_bound(brancher, limits, monkeypatch):
    monkeypatch.setattr(search, "_HEAD_START", 0)
    X, y = noisy(1, 60, 4, values=4, noise=0.5)
    with using(brancher):
        best, poll, bounds = fit(X, y, **limits), 1, set()
        while (result := stopped_at(poll, X, y, **limits)).status != "optimal":
            assert (result.status, result.stopped_by) == ("feasible", "cancel")
            assert result.lower_bound <= best.objective + 1e-12 <= result.objective + 2e-12
            poll += 1 + poll // 5
            bounds.add(result.lower_bound)
    assert result.objective == pytest.approx(best.objective, abs=1e-12)
    assert len(bounds) > 1


@pytest.mark.parametrize("limits", [{}, {"max_depth": 4}, {"min_samples_leaf": 15}])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_run_stopped_at_once_is_as_good_as_the_best_pruned_cart(task, limits):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=600) / 2
    y, kind = (
        (y, DecisionTreeRegressor) if task == "regression" else (y > 0, DecisionTreeClassifier)
    )
    objectives = []
    for alpha in np.geomspace(1e-3, 0.1, 20):
        cart = kind(ccp_alpha=alpha, random_state=0, **limits).fit(X, y)
        objectives.append(1 - cart.score(X, y) + 0.005 * cart.get_n_leaves())
    result = stopped_at(1, X, y, penalty=0.005, task=task, **limits)
    assert result.status == "feasible"
    assert result.objective <= min(objectives) + 1e-9


def test_the_improver_finds_what_a_greedy_tree_misses_long_before_a_proof():
    X = np.random.default_rng(0).integers(0, 2, (3000, 40))
    y = np.where(X[:, 0], X[:, 1] ^ X[:, 2], X[:, 3] ^ X[:, 4] ^ X[:, 5]) ^ (np.arange(3000) < 300)
    found = threading.Event()
    planted = 0.1 + 12 * 0.002

    def stop_when_found(progress):
        if progress.incumbent <= planted + 1e-12:
            found.set()

    assert stopped_at(1, X, y, penalty=0.002).objective > planted + 0.05
    result = fit(X, y, penalty=0.002, progress=stop_when_found, cancel=found, threads=1)
    assert (result.status, result.stopped_by) == ("feasible", "cancel")
    assert result.objective <= planted + 1e-12


def test_with_no_time_the_answer_is_the_best_leaf():
    result = fit(*noisy(0, 100, 5), penalty=0.01, time_limit=0)
    assert (result.status, result.stopped_by, result.leaves) == ("feasible", "time", 1)
    assert result.lower_bound == 0.01
    assert "lower bound 0.01" in str(pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize("brancher", BRANCHERS)
@pytest.mark.parametrize("threads", [1, 3])
def test_threads_and_a_memo_that_keeps_forgetting_change_no_optimum(brancher, threads, monkeypatch):
    tables = [noisy(seed, 120, 6, values=3, noise=0.4) for seed in range(6)]
    expected = [fit(X, y, penalty=0.02, threads=1).objective for X, y in tables]
    forgotten, reindex = [], memory.reindex

    def watched(memo, least_work):
        forgotten.append(least_work)
        reindex(memo, least_work)

    monkeypatch.setattr(memory, "reindex", watched)
    monkeypatch.setattr(memory, "_MOST_ENTRIES", 200)
    monkeypatch.setattr(threads_module, "_THREADED_SLICE", 0)
    with using(brancher):
        found = [fit(X, y, penalty=0.02, threads=threads, engine="search") for X, y in tables]
    assert [result.lower_bound for result in found] == pytest.approx(expected, abs=1e-12)
    assert any(forgotten)


def test_the_memo_stays_within_the_memory_limit(monkeypatch):
    sizes, is_full, reindex = [], threading.Event(), memory.reindex

    def watched(memo, least_work):
        sizes.append(memo.entries.nbytes + memo.slots.nbytes)
        reindex(memo, least_work)
        if least_work:
            is_full.set()

    X, y = noisy(0, 1000, 80, noise=1)
    fit(X, y, penalty=0.3)
    monkeypatch.setattr(memory, "reindex", watched)
    result = fit(X, y, penalty=0.001, memory_limit=30, cancel=is_full, engine="search", threads=1)
    assert (result.status, result.stopped_by) == ("feasible", "cancel")
    assert max(sizes) <= 30 * 2**20


@pytest.mark.filterwarnings("ignore:the target is numeric")
def test_losses_too_large_for_the_memory_limit_leave_the_best_leaf():
    rows = np.arange(200_000)
    result = fit(rows[:, None], rows % 1000, penalty=0.01, memory_limit=500)
    assert (result.status, result.stopped_by, result.leaves) == ("feasible", "memory", 1)


def test_one_thread_gives_the_same_tree_on_every_run():
    X, y = noisy(3, 300, 16, noise=0.4)
    trees = [fit(X, y, penalty=0.008, engine="search", threads=1).tree for _ in range(3)]
    assert trees[0] == trees[1] == trees[2]


def test_a_tree_may_be_deeper_than_the_recursion_limit():
    result = fit(np.arange(1100)[:, None], np.arange(1100) % 2, penalty=0)
    assert (result.status, result.errors, result.depth) == ("optimal", 0, 1099)


def test_a_start_is_kept_even_if_the_search_never_runs():
    X, y = noisy(2, 200, 4, values=9)
    best = fit(X, y, penalty=0.02)
    settings = FitOptions.of(penalty=0.02)
    with Run(settings) as run:
        problem = prepared(read_training(X, y, None, settings, run), settings, 0.02, run)
        plans = plans_from(best.tree.to_dict(), problem, settings)
        run.halt("time")
        assert result_of(solve(problem, run, starts=plans), settings, run).tree == best.tree


@pytest.mark.parametrize("loss", ["errors", "brier"])
def test_the_greedy_tree_never_splits_rows_that_no_test_parts(loss):
    options = FitOptions.of(penalty=0, loss=loss)
    training = Training.of(
        {"a": [0, 0, 1, 1] * 3, "b": [0, 1, 0, 1] * 3}, [0, 1, 1] * 4, None, options
    )
    problem = FitProblem.of(training, options, 0)
    candidates, nodes = Candidates(problem, Run(options)), [np.arange(0), np.arange(1)]
    assert candidates.best_cuts(nodes, candidates.stats, candidates.criterion) == [None, None]
