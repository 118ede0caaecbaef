"""Restrictions and engines meet only through their interfaces, and a subproblem travels."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest

from exactree import InputError, InternalError, fit, minimize
from exactree.problem.fit import problem as problem_module
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions import MaxLeaves
from exactree.problem.fit.restrictions.restriction import Restriction
from exactree.problem.fit.subproblem import Limits, Subproblem
from exactree.problem.fit.training import Training
from exactree.solver.fit.search.candidates import Candidates
from exactree.solver.fit.search.searcher import Searcher
from exactree.solver.fit.search.threads import SearchThreads
from exactree.solver.runtime.run import Run
from tests.fit_tables import noisy

X, Y = noisy(0, 40, 4, noise=0.1)


@dataclass(frozen=True)
class Unchecked(MaxLeaves):
    """It tells the engines nothing, so only its check stands in the way."""

    narrowed = Restriction.narrowed

    def allows(self, plan, rows, reached):
        return True


class Whole(MaxLeaves):
    decomposes = False


def test_a_restrictions_own_check_stops_a_tree_that_breaks_it(monkeypatch):
    monkeypatch.setattr(problem_module, "RESTRICTIONS", (Unchecked,))
    with pytest.raises(InternalError, match="max_leaves"):
        fit(X, Y, penalty=0.001, max_leaves=2)


def test_an_engine_that_cannot_take_a_problem_says_why():
    with pytest.raises(InputError, match="only the search engine does the loss brier"):
        fit(X, Y, penalty=0.001, loss="brier", engine="sat")


def test_a_restriction_on_the_whole_tree_is_met_by_listing(monkeypatch):
    expected = fit(X, Y, penalty=0.001, max_leaves=2)
    monkeypatch.setattr(problem_module, "RESTRICTIONS", (Whole,))
    found = fit(X, Y, penalty=0.001, max_leaves=2, engine="search")
    assert (found.status, found.objective) == ("optimal", expected.objective)


def test_a_subproblem_is_solved_alone_after_a_round_trip():
    options = FitOptions.of(penalty=0.01)
    problem, run = FitProblem.of(Training.of(X, Y, None, options), options, 0.01), Run(options)
    rows = np.flatnonzero(problem.atoms[:, 0] == 1)
    sent = pickle.dumps(Subproblem(rows, Limits(depth=2), problem.ceiling))
    candidates = Candidates(problem, run)
    threads = SearchThreads(Searcher(problem, candidates, run), 1)
    list(threads.solve(pickle.loads(sent)))
    part = X[:, 0] == 1
    alone = fit(X[part], Y[part], penalty=0.01 * len(X) / part.sum(), max_depth=2)
    cost = threads.lower + candidates.floor_of(rows) * problem.error_cost
    assert cost == alone.errors * problem.error_cost + alone.leaves * problem.leaf_cost


def test_statistics_say_what_each_engine_did():
    searched = fit(*noisy(0, 300, 9), penalty=0.005, threads=1).statistics
    minimized = minimize("p(q(3,r(1,2)),r(q(0,1),2))", threads=1).statistics
    for statistics in (searched, minimized):
        assert min(statistics.subproblems, statistics.memo_hits) > 0
        assert list(statistics.engines) == ["search"]
        assert statistics.engines["search"].trees > 0
    stated = fit(X, Y, penalty=0.05, max_depth=1, engine="sat").statistics
    assert (stated.subproblems, list(stated.engines)) == (0, ["sat"])
