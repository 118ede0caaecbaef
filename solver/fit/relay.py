"""For an engine that solves other problems on the way to its own: the boards of those."""

from collections.abc import Callable

from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan
from exactree.solver.runtime.board import Board

# What setting up and ending one search costs in Python, in units of work.
SEARCH_WORK = 2_000_000


class Relay(Board):
    """The board of a helping problem, which hands on its trees and, through `bound`, its bounds.

    Such a bound need only hold for the trees that would improve on `outer`'s.
    """

    def __init__(
        self,
        problem: FitProblem,
        outer: Board,
        bound: Callable[[int], int] | None = None,
        ceiling: int | None = None,
        translate: Callable[[Plan], Plan] = lambda plan: plan,
    ) -> None:
        super().__init__(problem.cost, problem.ceiling if ceiling is None else ceiling)
        self._outer, self._bound, self._translate = outer, bound, translate
        self.offer(problem.single_leaf)

    def offer(self, plan: Plan, engine: str | None = None) -> None:
        super().offer(plan, engine)
        self._outer.offer(self._translate(plan), engine)

    def raise_bound(self, bound: int, engine: str | None = None) -> None:
        super().raise_bound(bound, engine)
        if self._bound is not None:
            self._outer.raise_bound(min(self._bound(self.lower), self._outer.upper), engine)


class RuledBoard(Board):
    """With the board of the same problem without its rules, whose bounds hold for both."""

    def __init__(self, problem: FitProblem) -> None:
        super().__init__(problem.cost, problem.ceiling)
        self.free_problem = problem.without_rules()
        self.free = Relay(self.free_problem, self, lambda bound: bound)
