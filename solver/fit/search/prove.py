"""Solves the root under rising budgets, so that a stopped run has a bound to show."""

from collections.abc import Generator
from contextlib import ExitStack, closing

import numpy as np

from exactree.model.errors import InternalError
from exactree.problem.fit.plans import pruned
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.subproblem import Limits, Subproblem
from exactree.solver.fit.search.parts import Parts
from exactree.solver.fit.search.searcher import Searcher
from exactree.solver.fit.search.threads import SearchThreads
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.team import Team

# Rounds should grow by this factor in work, so that the last one is most of it.
_GROWTH = 4


def prove(searcher: Searcher, board: Board, team: Team | None = None) -> Generator[int]:
    """Yields the work done, now and then, until the board is closed.

    A limit on leaves multiplies the work, as every node must share it out between its sides. So
    one that the depth nearly implies is first left out. Dropping a limit only lowers the optimum,
    so the bounds hold, and the best tree often keeps to the limit anyway.
    """
    limits = searcher.limits
    depth, leaves = limits.depth, limits.leaves
    with ExitStack() as stack:
        threads = stack.enter_context(closing(SearchThreads(searcher, searcher.run.threads)))
        parts = None
        if team:
            parts = stack.enter_context(closing(Parts(team, searcher, threads, board)))
        is_nearly_implied = depth and leaves and leaves >= 8 and depth - 2 < leaves.bit_length()
        if is_nearly_implied and not limits.is_list:
            yield from _rounds(searcher, threads, board, limits._replace(leaves=None), parts)
        yield from _rounds(searcher, threads, board, limits, parts)
    if not board.closed:
        raise InternalError("the search's best tree does not cost what it should")


def _rounds(
    searcher: Searcher, threads: SearchThreads, board: Board, limits: Limits, parts: Parts | None
) -> Generator[int]:
    """Until the optimum under these limits is known."""
    problem, floor = searcher.problem, searcher.floor
    rows = np.arange(len(problem.atoms))
    doubt = problem.doubt
    lower, step, last_work = problem.leaf_cost, problem.leaf_cost, 0
    while not board.closed:
        if parts:
            parts.trade()
        posted, work = board.upper - floor, 0
        start, step = _common_step(problem, lower) if parts else (lower, step)
        budget = _next_budget(problem, start, step, posted)
        for done in threads.solve(Subproblem(rows, limits, budget, lower)):
            if threads.upper < min(budget, posted):
                posted = threads.upper
                most = None if limits == searcher.limits else searcher.limits.leaves
                board.offer(pruned(problem, threads.plan(), rows, most)[0], "search")
            if parts:
                parts.trade()
            threads.limit_budget(board.upper - floor)
            work += done
            yield done
        lower = threads.lower
        is_within_doubt = abs(lower + floor - board.upper) <= doubt
        board.raise_bound(board.upper if is_within_doubt else lower + floor - doubt, "search")
        if lower >= posted:
            return
        step, last_work = step * (2 if work < _GROWTH * last_work else 1), work


def _next_budget(problem: FitProblem, lower: int, step: int, upper: int) -> int:
    budget = lower + step
    # Once the depth binds before the budget does, a smaller budget saves little.
    depth = problem.limits.depth
    is_bound_by_depth = depth is not None and budget > (depth + 2) * problem.leaf_cost
    return upper if is_bound_by_depth or step == 0 or budget + step // 2 >= upper else budget


def _common_step(problem: FitProblem, lower: int) -> tuple[int, int]:
    """Workers gain from each other only under one budget. This follows from the bound alone, and
    is the same for bounds that are close."""
    if not (leaf := problem.leaf_cost):
        return lower, 0
    step = leaf << (lower // (16 * leaf)).bit_length()
    return lower - lower % step, step
