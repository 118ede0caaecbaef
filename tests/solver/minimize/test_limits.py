"""Wherever a run is stopped, its tree is equivalent and its bound is true."""

import itertools
import signal
import threading

import pytest
from hypothesis import given, settings

from exactree import decide, minimize
from exactree.solver.minimize import check_time
from exactree.solver.minimize.search import engine as search
from exactree.solver.minimize.search import improve, memo_store, prove
from exactree.solver.minimize.search.forest import ForestDiagram
from exactree.solver.minimize.search.memo_store import MemoStore
from exactree.solver.runtime import run as run_module
from exactree.solver.runtime.signals import POLLS_LEFT
from tests.minimize_brute_force import optimum, points_of
from tests.random_models import forests, plain_features, random_forest, random_tree, trees


@pytest.mark.parametrize("document", [random_tree(30, 6, 1), random_forest(5, 6)])
def test_a_stop_at_any_poll_leaves_a_valid_answer(document, monkeypatch):
    best, begin, statuses = optimum(document, points_of(document)), run_module.Run.__init__, []
    for polls in itertools.count(1):

        def stopping(self, *arguments, polls=polls):
            begin(self, *arguments)
            self.signals[POLLS_LEFT] = polls + polls**2 // 8

        monkeypatch.setattr(run_module.Run, "__init__", stopping)
        result = minimize(document, threads=1)
        statuses.append(result.status)
        assert result.lower_bound <= best <= (result.size or best)
        if result.status == "optimal":
            break
        assert result.stopped_by == "cancel"
    assert "feasible" in statuses


@pytest.mark.parametrize("engine", ["auto", "search", "sat", "cpsat"])
def test_with_no_time_the_input_comes_back(engine):
    result = minimize("p(q(3,r(1,2)),r(q(0,1),2))", engine=engine, time_limit=0)
    assert (result.status, result.size, result.stopped_by) == ("feasible", 5, "time")


def test_with_no_time_and_no_tree_the_answer_is_unknown():
    assert minimize(random_forest(5, 6), time_limit=0).status == "unknown"
    assert decide(random_tree(30, 6), max_size=2, time_limit=0).answer == "unknown"


@pytest.mark.parametrize("engine", ["auto", "sat", "cpsat"])
@pytest.mark.parametrize("by_signal", [False, True])
def test_a_cancel_or_ctrl_c_gives_the_best_tree_so_far(engine, by_signal, monkeypatch):
    document, cancel, seen = random_forest(11, 20), threading.Event(), []
    on_main = threading.current_thread() is threading.main_thread()

    def progress(state):
        if state.incumbent is not None and state.lower_bound > 2 and not seen:
            seen.append(state.result())
            signal.raise_signal(signal.SIGINT) if by_signal and on_main else cancel.set()

    result = minimize(document, engine=engine, progress=progress, cancel=cancel, time_limit=300)
    assert (result.status, result.stopped_by) == ("feasible", "cancel")
    assert seen[0].lower_bound <= result.lower_bound < result.size <= seen[0].size


@pytest.mark.parametrize("engine", ["sat", "cpsat"])
def test_an_outside_solver_is_ended_at_the_memory_limit(engine):
    result = minimize(random_tree(400, 200), engine=engine, memory_limit=8)
    assert (result.status, result.stopped_by) == ("feasible", "memory")


def test_a_forest_too_large_to_unfold_still_has_a_bound():
    result = minimize(random_forest(101, 60))
    assert (result.status, result.stopped_by) == ("unknown", "size")
    assert 0 < result.lower_bound <= 60


@pytest.mark.parametrize("document", [random_tree(600, 10), random_forest(9, 10)])
@pytest.mark.parametrize("max_depth", [None, 9])
def test_a_full_memo_forgets_and_goes_on(document, max_depth, monkeypatch):
    begin, evict, tables, evictions = MemoStore.__init__, MemoStore.evict, [], []
    monkeypatch.setattr(search, "_HEAD_START", 10**12)
    monkeypatch.setattr(
        MemoStore, "__init__", lambda t, *sizes: begin(t, *sizes) or tables.append(t)
    )
    expected = minimize(document, max_depth=max_depth, threads=1)
    needed = max(table.memo.used[0] * (8 * table.memo.words.shape[1] + 16) for table in tables)
    monkeypatch.setattr(MemoStore, "__init__", lambda t, a, b, _: begin(t, a, b, int(0.8 * needed)))
    monkeypatch.setattr(MemoStore, "evict", lambda t, root: evictions.append(1) or evict(t, root))
    result = minimize(document, max_depth=max_depth, threads=1)
    assert (result.status, result.size) == (expected.status, expected.size)
    assert evictions


def test_one_thread_always_gives_the_same_tree(monkeypatch):
    monkeypatch.setattr(search, "_HEAD_START", 0)
    monkeypatch.setattr(prove, "_FIRST_WORK", 64)
    document = random_forest(9, 9)
    found = {minimize(document, threads=1, engine="search").tree for _ in range(3)}
    assert len(found) == 1


@settings(max_examples=60)
@given(trees(most_size=30) | trees(most_size=30, constrained=True) | forests(plain_features(4)))
def test_the_improver_offers_only_equivalent_trees(document):
    if not points_of(document):
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_HEAD_START", -(10**5))
        patch.setattr(improve, "_FIRST_WINDOW", 4)
        result = minimize(document, threads=1, splits="value")
    assert result.size == optimum(document, points_of(document))


def test_a_tree_that_progress_has_shown_needs_no_more_time(monkeypatch):
    cancel, shown = threading.Event(), []

    def progress(state):
        shown.append(state.incumbent)
        if state.incumbent is not None:
            monkeypatch.setattr(run_module.Run, "poll_late", too_late)
            cancel.set()

    assert minimize(random_forest(11, 20), progress=progress, cancel=cancel).size == shown[-1] > 0


def too_late(*_):
    raise run_module.Stopped


def test_a_tree_that_there_is_no_time_to_check_is_not_given(monkeypatch):
    monkeypatch.setattr(run_module.Run, "poll_late", too_late)
    result = minimize(random_forest(5, 6))
    assert (result.status, result.tree, result.stopped_by) == ("unknown", None, "time")

    monkeypatch.setattr(check_time, "_QUICK_SECONDS", 0)
    result = minimize("p(q(3,r(1,2)),r(q(0,1),2))")
    assert (result.status, result.size, result.lower_bound) == ("feasible", 5, 4)


def test_a_forest_s_diagram_can_outgrow_its_first_memo(monkeypatch):
    document, grown, grow = random_forest(6, 5), [], ForestDiagram._grow
    monkeypatch.setattr(memo_store, "_FIRST_BYTES", 1)
    monkeypatch.setattr(ForestDiagram, "_grow", lambda d, store: grown.append(1) or grow(d, store))
    result = minimize(document, threads=1, engine="search")
    assert (result.status, result.size) == ("optimal", optimum(document, points_of(document)))
    assert grown
