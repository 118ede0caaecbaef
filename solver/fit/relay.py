"""For an engine that solves other problems on the way to its own: their boards, and their turns."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing

from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run

# A piece of solving, which yields the work that it has done now and then.
Steps = Generator[int]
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


def in_turns(
    board: Board, first: Steps, second: Steps, share: Callable[[int], float], head_start: int
) -> Steps:
    """`first` does `share(all work so far)` times the work of `second`, until the board closes."""
    done: dict[Steps, float] = {first: -head_start, second: 0}
    total = 0
    with ExitStack() as stack:
        for steps in done:
            stack.enter_context(closing(steps))
        while done and not board.closed:
            steps = min(done, key=done.__getitem__)
            if (work := next(steps, None)) is None:
                del done[steps]
            else:
                total += work
                done[steps] += work * (share(total) if steps is second else 1)
                yield work


def finish(steps: Steps, run: Run) -> None:
    with closing(steps):
        for _ in steps:
            run.poll()
