"""Better trees from shallow optimal ones, for the prover's budget and for a stopped run."""

from collections.abc import Generator
from contextlib import closing
from itertools import count

import numpy as np

from exactree.problem.fit.plans import parted, pruned, rows_along
from exactree.problem.fit.rows import RowNumbers
from exactree.problem.fit.subproblem import Subproblem
from exactree.problem.plan import Plan, children_of, depths, leaves_of
from exactree.solver.fit.search.searcher import Searcher
from exactree.solver.fit.search.threads import SearchThreads
from exactree.solver.runtime.board import Board

# What handling one node in Python costs, in units of work.
_NODE_WORK = 150_000


def improve(searcher: Searcher, board: Board) -> Generator[int]:
    """Yields the work done, now and then. Each round looks one test further ahead."""
    problem = searcher.problem
    deepest = min(problem.limits.depth or problem.most_leaves, problem.most_leaves - 1)
    with closing(SearchThreads(searcher, searcher.run.threads)) as threads:
        improver = _Improver(searcher, threads, board)
        for sight in count(1 if searcher.fans else 2):
            if sight >= deepest:
                return
            yield from improver.regrow(sight)
            yield from improver.polish(sight + 1)


class _Improver:
    def __init__(self, searcher: Searcher, threads: SearchThreads, board: Board) -> None:
        self._searcher, self._threads, self._board = searcher, threads, board
        self._problem = searcher.problem
        self._everything = np.arange(len(self._problem.atoms))

    def regrow(self, sight: int) -> Generator[int]:
        """Grow a tree from the top. Each test is the root of the best tree `sight` deep."""
        plan: Plan = []
        pending = [(self._everything, 0)]
        while pending:
            rows, depth = pending.pop()
            better = yield from self._better([0], rows, depth, sight, self._problem.limits.leaves)
            if better is not None and depth == 0:
                self._offer(better)
            plan.append(step := better[0] if better else 0)
            if not isinstance(step, int):
                parts = parted(self._problem, step, rows)
                pending += [(part, depth + 1) for part in reversed(parts)]
        self._offer(plan)

    def polish(self, sight: int) -> Generator[int]:
        """Swap each subtree of the best tree for the best that is `sight` deep, lowest first."""
        plan, problem = list(self._board.plan or [0]), self._problem
        reached = list(rows_along(problem, plan, self._everything))
        children, sizes = children_of(plan), [1] * len(plan)
        for at, depth in reversed(list(enumerate(depths(plan)))[1:]):
            sizes[at] += sum(sizes[child] for child in children[at])
            old, leaves = plan[at : at + sizes[at]], problem.limits.leaves
            leaves = leaves and leaves - leaves_of(plan) + leaves_of(old)
            if better := (yield from self._better(old, reached[at], depth, sight, leaves)):
                plan[at : at + sizes[at]], sizes[at] = better, len(better)
                self._offer(plan)

    def _better(
        self, plan: Plan, rows: RowNumbers, depth: int, sight: int, leaves: int | None
    ) -> Generator[int, None, Plan | None]:
        """The best tree within sight for a node at this depth, if it beats the plan."""
        problem, threads = self._problem, self._threads
        if problem.limits.depth is not None:
            sight = min(sight, problem.limits.depth - depth)
        floor = self._searcher.candidates.floor_of(rows) * problem.error_cost
        budget = pruned(problem, plan, rows, None)[1] - floor
        if sight == 0 or budget <= 2 * problem.leaf_cost:
            return None
        yield _NODE_WORK
        limits = self._searcher.limits._replace(depth=sight, leaves=leaves)
        yield from threads.solve(Subproblem(rows, limits, budget))
        return threads.plan() if threads.upper < budget else None

    def _offer(self, plan: Plan) -> None:
        problem, poll = self._problem, self._searcher.run.poll
        best = pruned(problem, plan, self._everything, problem.limits.leaves, poll)[0]
        self._board.offer(best, "search")
