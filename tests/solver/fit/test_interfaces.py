"""Restrictions and engines meet only through their interfaces, and a subproblem travels."""

import pickle
from unittest.mock import patch

import numpy as np
import pytest

from exactree import InputError, InternalError, fit, minimize
from exactree.problem.fit.losses import LOSSES
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.rates import Inequalities
from exactree.problem.fit.restrictions import RESTRICTIONS, MaxColumns, Monotone, Size
from exactree.problem.fit.restrictions.restriction import Restriction
from exactree.problem.fit.subproblem import Limits, Subproblem
from exactree.problem.fit.training import Training
from exactree.solver.fit.search.candidates import Candidates
from exactree.solver.fit.search.searcher import Searcher
from exactree.solver.fit.search.threads import SearchThreads
from exactree.solver.runtime.run import Run
from tests.fit_tables import noisy

X, Y = noisy(0, 40, 4, noise=0.1)


@pytest.mark.parametrize(
    ("rule", "silenced", "option"),
    [
        (Size, {"narrowed": Restriction.narrowed}, {"max_leaves": 2}),
        (
            MaxColumns,
            {"allows": lambda *_: True, "outlined": lambda _, o, grid: o},
            {"max_columns": 1},
        ),
        (
            Monotone,
            {"allows": lambda *_: True, "outlined": lambda _, o, grid: o},
            {"monotone": {"x0": "decreasing", "x2": "decreasing"}},
        ),
        (Inequalities, {"hold": lambda *_: True}, {"at_least": {"sensitivity": 1}}),
    ],
)
def test_a_mistake_in_the_engines_filter_does_not_pass_the_check(rule, silenced, option):
    with patch.multiple(rule, **silenced), pytest.raises(InternalError, match=next(iter(option))):
        fit(X, Y, penalty=0.001, engine="search", **option)


def test_an_engine_that_cannot_take_a_problem_says_why():
    with pytest.raises(InputError, match="only the search engine does the loss brier"):
        fit(X, Y, penalty=0.001, loss="brier", engine="sat")


def test_no_engine_kernel_or_encoder_names_a_loss_or_a_rule(pytestconfig):
    folders = ["solver/fit/search", "solver/fit/listing", "solver/kernels/fit", "encodings/fit"]
    files = [file for folder in folders for file in (pytestconfig.rootpath / folder).rglob("*.py")]
    files += [
        pytestconfig.rootpath / f"solver/fit/{name}.py" for name in ("ratio", "external", "solving")
    ]
    modules = [kind.__module__ for kind in (*LOSSES, *RESTRICTIONS)]
    naming = [
        file.name for file in files if any(f"{m} import" in file.read_text() for m in modules)
    ]
    assert len(files) > 40
    assert naming == []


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
