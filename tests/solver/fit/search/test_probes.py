"""The neighbour and chain bounds act only once a node has far more tests than one sweep takes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree.problem.fit.plans import pruned
from exactree.problem.fit.subproblem import Subproblem
from exactree.solver.fit.search.threads import SearchThreads
from tests.fit_brute_force import Case
from tests.fit_tables import using
from tests.solver.fit.search.test_bounds import Audit


def best_of_depth_two(X, y, weights, leaf_price, min_rows):
    """Every pair of tests is tried, on a table of counts."""
    passes = np.array([column <= value for column in X for value in np.unique(column[column >= 0])])
    gaps = np.repeat(np.isnan(X), [len(np.unique(c[c >= 0])) for c in X], axis=0)
    passes = np.vstack([passes, passes | gaps])
    masses = weights[:, None] * np.eye(4)[y]

    def leaf(rows):
        sums = rows.astype(float) @ masses
        cost = sums.sum(axis=-1) - sums.max(axis=-1) + leaf_price
        return np.where(rows.sum(axis=-1) >= min_rows, cost, np.inf)

    def side(rows):
        return min(leaf(rows), (leaf(rows & passes) + leaf(rows & ~passes)).min())

    return min(leaf(np.ones_like(passes[0])), *(side(rows) + side(~rows) for rows in passes))


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(2, 4), st.sampled_from([1, 1, 6]), st.integers(0, 2))
def test_a_budget_just_above_the_optimum_drops_no_tree_of_depth_two(seed, labels, min_rows, price):
    random = np.random.default_rng(seed)
    rows = 70
    X = np.array([random.integers(0, values, rows) for values in (999, 999, 40, 12)], float)
    y = ((X[0] + X[1] + random.normal(0, 300, rows)) // 500 % labels).astype(int)
    X[1, random.random(rows) < random.choice([0, 0.2])] = np.nan
    weights = random.integers(1, random.choice([2, 4]), rows)
    total = int(weights.sum())
    options = {"penalty": price / total, "max_depth": 2, "min_samples_leaf": min_rows}
    columns = {f"c{at}": column for at, column in enumerate(X.tolist())}
    with using("intervals"):
        audit = Audit(Case(columns, y.tolist(), weights.tolist(), options))
    problem, searcher = audit.problem, audit.searcher
    threads, budget = SearchThreads(searcher, 1), 1
    # Each round is given one unit more than was proven, so every bound is tried where it is tight.
    while budget == 1 or threads.upper > threads.lower:
        list(threads.solve(Subproblem(audit.rows, searcher.limits, budget)))
        budget = threads.lower + 1
    expected = best_of_depth_two(X, y, weights, price, min_rows) / total
    plan = pruned(problem, threads.plan(), audit.rows, None)[0]
    assert float(problem.objective(plan)) == pytest.approx(expected)
