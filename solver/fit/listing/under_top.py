"""The best tree that begins with given tests: each free leaf is a problem of its own."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from exactree.problem.fit.plans import pruned, rows_along
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.rows import RowNumbers
from exactree.problem.fit.subproblem import Subproblem
from exactree.problem.plan import Plan, depths, leaves_of
from exactree.solver.fit.relay import SEARCH_WORK
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run
from exactree.solver.runtime.turns import Steps


def skeleton(problem: FitProblem) -> Plan | None:
    """Give the tests that every tree begins with, or None if no tree that does can comply.

    More tests may mend a direction, a label or an inequality, but no limit on size.
    """
    start, most_axes = problem.outline.start, problem.outline.most_axes
    if start is None or not problem.routed(start).is_within(problem.limits):
        return None
    if (held := problem.outline.held) is not None:
        reached = problem.routed(start).reached
        leaves = [at for at, step in enumerate(start) if isinstance(step, int)]
        if min(held[reached == at].sum(axis=0).min() for at in leaves) < problem.outline.least_held:
            return None
    axes = {step.axis for step in start if not isinstance(step, int)}
    if most_axes is not None and len(axes) > most_axes:
        return None
    return [problem.single_leaf[0] if isinstance(step, int) else step for step in start]


def free_leaves(problem: FitProblem, plan: Plan) -> Iterator[tuple[int, RowNumbers, int]]:
    """Each leaf's position, rows and depth."""
    reached = rows_along(problem, plan, np.arange(len(problem.atoms)))
    for at, (step, rows, depth) in enumerate(zip(plan, reached, depths(plan), strict=True)):
        if isinstance(step, int):
            yield at, rows, depth


def with_start_of(ruled: FitProblem, problem: FitProblem) -> FitProblem:
    """Give a problem with no rules the first tests that `ruled` may have been given."""
    rules = (rule for rule in ruled.tree_rules if ruled.gives_the_start(rule))
    return replace(problem, restrictions=(*problem.restrictions, *rules))


def relaxed_steps(
    ruled: FitProblem, problem: FitProblem, search: FitSearch, board: Board, run: Run
) -> Steps:
    """Solve a problem with no rules, but for the first tests that `ruled` may give."""
    if ruled.given_leaves == 1:
        return search.steps(problem, board, run)
    return _steps_under(ruled.outline.start or [0], problem, search, board, run)


def _steps_under(
    top: Plan, problem: FitProblem, search: FitSearch, board: Board, run: Run
) -> Steps:
    """The subtrees deepen in turn. Each may take all spare leaves, so that the sum is a bound."""
    searcher = search.searcher(problem, run)
    from exactree.solver.fit.search.threads import SearchThreads

    depth, leaves = problem.limits.depth, problem.limits.leaves
    leaves = leaves and leaves - leaves_of(top) + 1
    slots, parts = list(free_leaves(problem, top)), [[step] for step in top]
    with closing(SearchThreads(searcher, run.threads)) as threads:
        for sight in (0, 1, 2, 3, None):
            lower = searcher.floor
            for at, rows, above in slots:
                parts[at], cost = pruned(problem, parts[at], rows, None)
                cost -= searcher.candidates.floor_of(rows) * problem.error_cost
                left = None if depth is None else depth - above
                left = min((each for each in (sight, left) if each is not None), default=None)
                if left != 0 and cost > 2 * problem.leaf_cost:
                    limits = searcher.limits._replace(depth=left, leaves=leaves)
                    yield from threads.solve(Subproblem(rows, limits, cost))
                    if threads.upper < cost:
                        parts[at], cost = (
                            pruned(problem, threads.plan(), rows, None)[0],
                            threads.upper,
                        )
                lower += cost
            board.offer([step for part in parts for step in part], "search")
            yield SEARCH_WORK
    is_met = abs(board.upper - lower) <= problem.doubt
    board.raise_bound(board.upper if is_met else lower - problem.doubt, "search")
