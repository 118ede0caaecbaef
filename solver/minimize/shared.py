"""A problem with what the engines share about it beyond the board."""

import threading
from typing import TYPE_CHECKING

from exactree.model.forest import Forest
from exactree.model.tree import Tree
from exactree.problem.minimize.greedy import consistent_plan
from exactree.problem.minimize.planes import essential_planes, planes_tested
from exactree.problem.minimize.problem import CEILING, MinimizeProblem
from exactree.problem.minimize.reach import is_out_of_reach
from exactree.problem.minimize.targets import Target
from exactree.problem.minimize.witnesses import witnessed_planes
from exactree.problem.plan import Plan
from exactree.solver import kernels
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import GaveUp, Run

if TYPE_CHECKING:
    from exactree.solver.minimize.search.searcher import BoxSearcher


_ENDLESS = 1 << 62
_LARGE_PLAN = 1000  # steps
_SMALL_FOREST = 100  # nodes. A larger one may never unfold, so it is bounded first.


class SharedTarget:
    """The function to minimise, which the engines of one race share.

    `plan` computes the model, though it may be too deep. A forest has none until unfolded.
    """

    def __init__(
        self, problem: MinimizeProblem, plan: Plan | None, keeps_memos: bool = False
    ) -> None:
        self.problem = problem
        self.plan = plan
        self.diagram: BoxSearcher | None = None  # a forest's, if its bounds are the problem's
        # If its tests are the problem's too: a copy that no thread searches, to copy from.
        self.pristine: BoxSearcher | None = None
        self.is_out_of_reach = False
        self.searchers: list[BoxSearcher] = []  # those that have ended, if `keeps_memos`
        self.keeps_memos = keeps_memos
        self._target: Target | None = None
        self._failure: MemoryError | GaveUp | None = None
        self._lock = threading.Lock()

    def target(self, board: Board, run: Run) -> Target:
        """The function to compute. The first engine to ask finds it, and posts a first tree."""
        with self._lock:
            if self._failure is not None:
                raise self._failure
            if self._target is None:
                try:
                    plan = self._first_plan(board, run)
                except (MemoryError, GaveUp) as failure:
                    self._failure = failure
                    raise
                board.offer(plan)
                self.plan = self.problem.pruned(plan, self.problem.target_of(plan), run.poll)
                board.offer(self.plan)
                self._target = self.problem.target_of(self.plan)
            return self._target

    def post_witnessed_bound(self, board: Board, run: Run) -> None:
        """Post a cheap bound from pairs of points, for a model too large for any other."""
        board.raise_bound(self._cost_for(witnessed_planes(self.problem, run.poll)))

    def post_essential_planes(self, board: Board, run: Run) -> None:
        """Post the bound that each essential plane needs a node.

        The search starts from this bound too, but a small tree then needs no search, and a large
        one takes long to lay out.
        """
        if not self.target(board, run).is_total or self.diagram is not None or not self.plan:
            return
        if planes_tested(self.plan) >= board.upper or len(self.plan) > _LARGE_PLAN:
            planes = essential_planes(self.plan, self.problem.grid, run.poll)
            board.raise_bound(self._cost_for(planes), "search")

    def _cost_for(self, tests: int) -> int:
        """Give the least that a tree with so many tests can cost."""
        return min(tests, 1) if self.problem.objective == "depth" else tests

    def _first_plan(self, board: Board, run: Run) -> Plan:
        problem, model = self.problem, self.problem.model
        if self.plan is not None:
            return self.plan
        if problem.rows_target is not None:
            return consistent_plan(problem.rows_target, problem.splits, run.poll)
        if isinstance(model, Tree):
            return problem.plan_of(model, run.poll)
        return self._unfold(model, board, run)

    def _unfold(self, forest: Forest, board: Board, run: Run) -> Plan:
        problem = self.problem
        if is_out_of_reach(forest, problem, run.poll):
            self.is_out_of_reach = True
            self.post_witnessed_bound(board, run)
            raise GaveUp
        kernels.load("forests", run)
        from exactree.solver.minimize.search.forest import ForestDiagram

        if forest.size > _SMALL_FOREST:
            self.post_witnessed_bound(board, run)
        built = ForestDiagram(forest, problem, run, run.memory_bytes * 5 // 8)
        diagram = built.searcher()
        if built.layout.bounds_the_problem:
            self.diagram = diagram
            board.raise_bound(diagram.bounds(None).lower, "search")
            if built.layout.is_in_family:
                self.pristine = diagram.narrowed(diagram.width, run.memory_bytes // 8)
        greedy = diagram.narrowed(1, run.memory_bytes // 4)
        greedy.solve(CEILING, None, _ENDLESS)
        run.poll()
        return greedy.plan(None)
