"""A wrong bound seldom changes the answer, so each bound that the search holds is checked.

The search runs one step at a time. Every node on its stack and, for pairs, both sides of every
test then show the work of the leaf count, label, equivalent points, subset, similarity and
interval bounds. Budgets at and just above the optimum show that the node support and leaf
accuracy bounds drop no test that is needed.
"""

from fractions import Fraction
from functools import cache, partial
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.subproblem import Subproblem
from exactree.problem.fit.training import Training
from exactree.solver.fit.search import threads as threads_module
from exactree.solver.fit.search.candidates import Candidates
from exactree.solver.fit.search.searcher import Searcher
from exactree.solver.kernels.fit.pairs import brancher as pairs
from exactree.solver.kernels.fit.stack import ADVANCE, INFINITE, UNLIMITED
from exactree.solver.runtime.run import Run
from tests.fit_brute_force import Case, cases, leaf_loss, subproblems
from tests.fit_tables import using

MIXED = cases(max_rows=16)
BINARY = cases(max_rows=40, max_columns=5, kinds=[[False, True], [False, False, False, True]])
REAL_LOSSES = st.one_of(
    cases(max_rows=24, max_columns=4, **loss)
    for loss in ({"regression": True}, {"loss": "brier"}, {"loss": "log"})
)
LONG_CHAINS = cases(max_rows=22, max_columns=1, kinds=[range(40)])


@st.composite
def near_copies(draw):
    """Columns a row or two away from another or its opposite, where similarity is tight."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = random.integers(0, 2, (7, 40))
    for copy, original in ((4, 0), (5, 0), (6, 1)):
        X[copy] = X[original] ^ random.integers(2) ^ (random.random(40) < 0.04)
    y = random.integers(0, random.integers(2, 4), 40).tolist()
    options = {"penalty": random.choice([0, 0.0125, 0.025]).item(), "max_depth": 3}
    return Case({f"c{at}": column for at, column in enumerate(X.tolist())}, y, None, options)


class Audit:
    def __init__(self, case):
        options = FitOptions.of(**case.options)
        training = Training.of(case.X, case.y, case.sample_weight, options)
        self.problem = problem = FitProblem.of(training, options, options.penalty)
        run = Run(options)
        self.searcher = Searcher(problem, Candidates(problem, run), run)
        self.rows = np.arange(len(problem.atoms))
        # The search's own price for a leaf, so that costs can be compared exactly.
        self.unit = problem.loss.unit / problem.error_cost
        priced = case._replace(options=case.options | {"penalty": problem.leaf_cost * self.unit})
        self.leaf_loss = leaf_loss(case)
        self.subproblems = cache(partial(subproblems, priced))
        self.doubt = 0 if problem.loss.exact else 2**8  # units, of 2**44 in a single leaf
        self.bits = [self.searcher.layout.bits(self.rows == row) for row in self.rows]

    def optimum(self, rows, depth, leaves, min_rows):
        members = frozenset(np.flatnonzero(np.isin(self.problem.merged, rows)).tolist())
        limits = (inf if limit in (None, UNLIMITED) else int(limit) for limit in (depth, leaves))
        cost = self.subproblems(int(min_rows))(members, *limits)
        floor = self.searcher.candidates.floor_of(rows) * self.problem.error_cost
        return INFINITE if cost == inf else Fraction(cost) / self.unit - floor - self.scatter(rows)

    def scatter(self, rows):
        """What these merged rows lose in leaves of their own, under a squared loss."""
        if self.problem.loss.criterion != "squares":
            return 0
        own = (np.flatnonzero(self.problem.merged == row).tolist() for row in rows)
        return sum(self.leaf_loss(frozenset(members)) for members in own) / self.unit

    def check(self, bits, node, lower, upper):
        rows = self.rows[[(bits & own).any() for own in self.bits]]
        best = self.optimum(rows, node["depth"], node["leaves"], node["min_rows"])
        assert min(int(lower), INFINITE) - self.doubt <= best <= int(upper) + self.doubt

    def check_children(self, worker):
        stack = worker.stack
        level = stack.level
        frame, children = stack.frames[level], stack.nodes[level + 1]
        if level < 0 or frame["step"] != ADVANCE:
            return
        for side, child in enumerate(children):
            self.check(stack.rows[level + 1, side], child, child["lower"], child["upper"])
        if isinstance(state := worker.brancher, pairs.Pairs):
            rows, sides = stack.rows[level, frame["side"]], state.sides[frame["slot"]]
            for test, bits in enumerate(state.bits):
                for side, part in enumerate((rows & bits, rows & ~bits)):
                    bounds = sides[pairs.LOWER, side, test], sides[pairs.UPPER, side, test]
                    self.check(part, children[side], *bounds)


@pytest.mark.parametrize(
    ("brancher", "tables"),
    [
        ("pairs", MIXED),
        ("pairs", BINARY),
        ("pairs", near_copies()),
        ("intervals", MIXED),
        ("intervals", LONG_CHAINS),
        ("pairs", REAL_LOSSES),
    ],
    ids=["pairs", "pairs on booleans", "near copies", "intervals", "long intervals", "screens"],
)
def test_every_bound_on_the_way_is_true(brancher, tables, monkeypatch):
    monkeypatch.setattr(threads_module, "_FIRST_SLICE", 1)
    monkeypatch.setattr(threads_module, "_LONGEST_SLICE", 1)

    @settings(max_examples=60)
    @given(tables)
    def audit_a_search(case):
        with using(brancher):
            audit = Audit(case)
        problem, min_rows = audit.problem, audit.searcher.candidates.min_rows
        limits = problem.limits.depth, problem.limits.leaves
        best = audit.optimum(audit.rows, *limits, min_rows)
        if best == INFINITE:
            return
        threads = threads_module.SearchThreads(audit.searcher, 1)
        for budget in (int(best) - audit.doubt, int(best) + 1 + audit.doubt):
            for _ in threads.solve(Subproblem(audit.rows, audit.searcher.limits, budget)):
                audit.check_children(threads._all[0])
            assert abs(threads.lower - best) <= audit.doubt + (not problem.loss.exact)
        assert abs(threads.upper - best) <= audit.doubt

    audit_a_search()
