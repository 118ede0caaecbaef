"""A large table has a sample's tree before its rows are sorted."""

import numpy as np
import pytest

from exactree import fit
from exactree.problem.fit.problem import FitProblem
from exactree.solver.fit.search import sketch
from exactree.solver.runtime.run import Stopped


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(sketch, "_SAMPLE_CELLS", 1)
    monkeypatch.setattr(sketch, "_LEAST_ROWS", 500)
    random = np.random.default_rng(0)
    a, b, kind = random.normal(size=2000), random.normal(size=2000), random.integers(3, size=2000)
    y = ((a > 0.5) | (kind == 1) & (b < 0)).astype(int)
    b[::7] = np.nan
    return {
        "idle": random.normal(size=2000),
        "kind": np.array(list("uvw"))[kind],
        "a": a,
        "b": b,
    }, y


@pytest.mark.parametrize("options", [{}, {"task": "regression"}, {"min_samples_leaf": 30}])
def test_a_run_that_ends_while_the_rows_are_sorted_has_its_tree(table, options, monkeypatch):
    best, whole = fit(*table, penalty=0.03, max_depth=3, **options), FitProblem.of

    def stop_at_the_whole_table(training, *rest):
        if training.data.height == 2000 and len(rest) < 5:
            raise Stopped
        return whole(training, *rest)

    monkeypatch.setattr(FitProblem, "of", stop_at_the_whole_table)
    early = fit(*table, penalty=0.03, max_depth=3, **options)
    assert (early.status, early.tree.rules) == ("feasible", None)
    assert early.lower_bound <= best.objective <= early.objective < 1.1 * best.objective


def test_it_changes_no_optimum(table, monkeypatch):
    sketched = fit(*table, penalty=0.01, max_depth=3)
    monkeypatch.undo()
    assert sketched.objective == fit(*table, penalty=0.01, max_depth=3).objective
