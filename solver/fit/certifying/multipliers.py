"""Multipliers for the inequalities on rates, under which a walk has few trees to try.

Any multipliers give a true bound. That bound is concave in them, so cutting planes find the best.
"""

import math
from collections.abc import Iterator

import numpy as np

from exactree.check.certificates.fits.walk.setting import Setting
from exactree.check.certificates.loops import UNLIMITED, Numbers
from exactree.problem.plan import Plan, leaves_of
from exactree.solver.fit.certifying.evidence import with_costs
from exactree.solver.fit.solving import Solution, solve
from exactree.solver.runtime.run import Run

_MOST_ROUNDS = 30
_UNITS = 2**27  # of all the costs of a search, which then takes its fastest kernels
_GOOD_ENOUGH = 0.1  # of the gap that is left between the bound and the budget
_GREATEST = 2.0**12  # multiplier, where the inequalities and the costs each total 1
_SMALLNESS = 1e-6  # what a multiplier costs, so that the smallest of equals is taken


def multipliers_for(
    setting: Setting, leaves: int, budget: int, solution: Solution, run: Run
) -> Numbers:
    cells, factors, bounds = setting.inequalities
    if not (len(bounds) and setting.statement.has_free_labels):
        return np.zeros(0)
    with run.loading_code():
        from ortools.linear_solver import pywraplp

    problem = solution.problem.without_rules()
    problem = problem if leaves == UNLIMITED else problem.with_limits(leaves=leaves)
    unit = setting.costs.sum() + setting.prices.leaf_cost + 1
    sizes = np.abs(factors) @ cells.sum(axis=0) + np.abs(bounds) + 1e-300
    first_rows = np.unique(setting.game.item_of_row, return_index=True)[1]
    programme = pywraplp.Solver.CreateSolver("GLOP")
    unknowns = [programme.NumVar(0, _GREATEST, "") for _ in bounds]
    # A bound that passes the budget closes the walk at once, so no more is sought.
    goal = min(budget / unit, 1 + leaves * setting.prices.leaf_cost / unit)
    height = programme.NumVar(-programme.infinity(), goal, "")
    programme.Maximize(height - _SMALLNESS * programme.Sum(unknowns))

    def add_plane(plan: Plan) -> tuple[float, Numbers]:
        """The bound is at most this tree's cost, plus the multipliers times what it breaks."""
        said = problem.routed(plan).said[problem.merged[first_rows]]
        cost = setting.costs[np.arange(len(said)), said].sum()
        cost = (cost + setting.prices.leaf_cost * leaves_of(plan)) / unit
        slopes = (factors @ cells[said == setting.statement.positive].sum(axis=0) - bounds) / sizes
        terms = (x * slope for x, slope in zip(unknowns, slopes.round(9).tolist(), strict=True))
        programme.Add(height <= cost + programme.Sum(terms))
        return cost, slopes

    plans = [plan for plan in _known_plans(solution) if leaves_of(plan) <= leaves]
    for plan in plans:
        add_plane(plan)
    best, chosen = -math.inf, np.zeros(len(bounds))
    for _ in range(_MOST_ROUNDS):
        if programme.Solve() != programme.OPTIMAL:
            break
        if (hope := height.solution_value()) - best <= _GOOD_ENOUGH * (goal - hope) + 1e-5:
            break
        tried = np.maximum([unknown.solution_value() for unknown in unknowns], 0)
        guide = setting.guide(tried * unit / sizes)
        costs = guide.columns - guide.columns.min(axis=1, keepdims=True)
        step = (costs.sum() + guide.leaf_cost + 1) / _UNITS
        priced = with_costs(
            problem, setting.game, np.rint(costs / step), round(guide.leaf_cost / step)
        )
        found = solve(priced, run, "search", plans[-1:]).plan
        run.poll()
        if found is None:
            break
        plans.append(found)
        cost, slopes = add_plane(found)
        if (bound := cost + float(slopes @ tried)) > best:
            best, chosen = bound, tried
    return chosen * unit / sizes


def _known_plans(solution: Solution) -> Iterator[Plan]:
    for label in range(solution.problem.label_count):
        yield [label]
    yield from filter(None, (solution.unruled and solution.unruled.plan, solution.plan))
