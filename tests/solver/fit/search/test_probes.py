"""The neighbour and chain bounds act only once a node has far more tests than one sweep takes."""

from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree.problem.fit.plans import pruned
from exactree.problem.fit.subproblem import Subproblem
from exactree.solver.fit.search import threads as threads_module
from exactree.solver.fit.search.threads import SearchThreads
from exactree.solver.kernels.fit.layout import WEIGHT
from exactree.solver.kernels.fit.stack import INFINITE, RESUME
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


def table(seed, labels, rows):
    random = np.random.default_rng(seed)
    X = np.array([random.integers(0, values, rows) for values in (999, 999, 40, 12)], float)
    y = ((X[0] + X[1] + random.normal(0, 300, rows)) // 500 % labels).astype(int)
    X[1, random.random(rows) < random.choice([0, 0.2])] = np.nan
    return X, y, random.integers(1, random.choice([2, 4]), rows)


def audit_of(X, y, weights, **options):
    columns = {f"c{at}": column for at, column in enumerate(X.tolist())}
    with using("intervals"):
        return Audit(Case(columns, y.tolist(), weights.tolist(), options | {"max_depth": 2}))


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(2, 4), st.sampled_from([1, 6]), st.integers(0, 2))
def test_a_budget_just_above_the_optimum_drops_no_tree_of_depth_two(seed, labels, min_rows, price):
    X, y, weights = table(seed, labels, 70)
    total = int(weights.sum())
    audit = audit_of(X, y, weights, penalty=price / total, min_samples_leaf=min_rows)
    problem, searcher = audit.problem, audit.searcher
    threads, budget = SearchThreads(searcher, 1), 1
    # Each round is given one unit more than was proven, so every bound is tried where it is tight.
    while budget == 1 or threads.upper > threads.lower:
        list(threads.solve(Subproblem(audit.rows, searcher.limits, budget)))
        budget = threads.lower + 1
    expected = best_of_depth_two(X, y, weights, price, min_rows) / total
    plan = pruned(problem, threads.plan(), audit.rows, None)[0]
    assert float(problem.objective(plan)) == pytest.approx(expected)


def stump_costs(chains, stats, stack):
    """[side, test, chain]: what the chain's best stump costs on that side of the test."""
    passes, owners = np.zeros((chains.size, len(stats)), bool), np.full(chains.size, -1)
    for chain, (begin, end) in enumerate(pairwise(chains.bounds)):
        for row, test in zip(chains.rows[begin:end], chains.tests[begin:end], strict=True):
            passes[test : chains.tests[end - 1] + 1, row], owners[test] = True, chain

    def loss(rows):
        sums = rows.astype(float) @ stats
        return sums[:, WEIGHT] - sums[:, :WEIGHT].max(axis=1)

    sides = [[loss(r & passes) + loss(r & ~passes) for r in rows] for rows in (passes, ~passes)]
    costs = np.array(sides) * stack.error_cost + 2 * stack.leaf_cost
    return np.stack([costs[..., owners == c].min(axis=-1) for c in range(owners.max() + 1)], -1)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(2, 4))
def test_every_tree_below_the_best_so_far_stays_in_an_open_interval(seed, labels):
    audit = audit_of(*table(seed, labels, 70), penalty=0)
    searcher, costs = audit.searcher, None
    with patch.multiple(threads_module, _FIRST_SLICE=1, _LONGEST_SLICE=1):
        threads = SearchThreads(searcher, 1)
        for _ in threads.solve(Subproblem(audit.rows, searcher.limits, INFINITE)):
            state, stack = threads._all[0].brancher, threads._all[0].stack
            if stack.level < 0 or stack.frames[0]["step"] != RESUME:
                continue
            costs = stump_costs(state.chains, state.stats, stack) if costs is None else costs
            is_open = np.zeros(costs.shape, bool)
            for interval in state.open[0, : state.marks[0]["size"]]:
                tests = state.lanes.tests[interval["low"] : interval["high"]]
                for side, name in enumerate(("left_chains", "right_chains")):
                    is_open[side, tests] = interval[name] >> np.arange(costs.shape[2]) & 1
            is_needed = costs + costs.min(axis=2, keepdims=True)[::-1] < stack.frames[0]["best"]
            assert is_open[is_needed].all()
    assert costs is not None
