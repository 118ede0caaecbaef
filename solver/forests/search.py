"""The compiled search on boxes, as an engine."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from exactree.problem.forests.query import Hunt, Query
from exactree.solver import kernels
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant
from exactree.solver.runtime.run import Run

if TYPE_CHECKING:
    from exactree.solver.forests.layout import Pending

# Between two polls the kernels take this many steps, over the words that a box's leaves take.
_WORK = 30_000
# Each round of the search for the nearest point should open about so many times more boxes.
_GROWTH = 5


class Budgets:
    """A small budget prunes best, so budgets rise in rounds, each of which gives a bound."""

    def __init__(self, first: int) -> None:
        self.budget, self._rise, self._earlier = first, 0.4, 0

    def advance(self, opened: int) -> None:
        """Set the next budget, after a round that opened so many boxes."""
        if self._earlier > 50 and opened > self._earlier:
            wanted = self._rise * math.log(_GROWTH) / math.log(opened / self._earlier)
            self._rise = max(0.03, min(wanted, 0.4))
        self.budget, self._earlier = int(self.budget * (1 + self._rise)) + 1, opened


class PointSearch(Engine[Hunt]):
    """Branch and bound over boxes, for a point that meets a query."""

    name = "search"

    def __init__(self) -> None:
        self._layouts: WeakKeyDictionary[Query, Any] = WeakKeyDictionary()

    def entrants(self, problem: Hunt, run: Run, leads: bool) -> list[Entrant]:
        return [Entrant(partial(self._solve, problem))]

    def _solve(self, hunt: Hunt, board: Board, run: Run) -> None:
        kernels.load("points", run)
        from exactree.solver.forests import layout
        from exactree.solver.kernels.forests import nearest, satisfy

        if hunt.query not in self._layouts:
            self._layouts[hunt.query] = layout.leaves_of(hunt.query, run)
        leaves = self._layouts[hunt.query]
        pending = layout.Pending(leaves, hunt.anchor)
        stack, steps = pending.stack, 1 + _WORK // (1 + len(leaves.everything))
        try:
            if hunt.costs is None:
                wishes = satisfy.Wishes.of(leaves, stack)
                advance = partial(satisfy.satisfy, leaves, stack, wishes, steps)
                self._exhaust(hunt, pending, advance, board, run)
                board.raise_bound(board.upper, self.name)
                return
            market = nearest.Market.of(leaves, np.concatenate(hunt.costs))

            def within_budget() -> int:
                market.budget = min(market.budget, board.upper)
                return nearest.nearest(leaves, stack, market, steps)

            budgets = Budgets(board.upper // 16 + 1)
            while not board.closed:
                market.budget, before = budgets.budget, stack.opened
                self._exhaust(hunt, pending, within_budget, board, run)
                board.raise_bound(min(market.budget, board.upper), self.name)
                budgets.advance(stack.opened - before)
        finally:
            run.tally.add_search(stack.opened, 0)

    def _exhaust(
        self, hunt: Hunt, pending: "Pending", advance: Callable[[], int], board: Board, run: Run
    ) -> None:
        from exactree.solver.kernels.forests.boxes import EXHAUSTED, FOUND

        pending.push(hunt.within)
        while not board.closed and (outcome := advance()) != EXHAUSTED:
            if outcome == FOUND:
                point = pending.stack.point.tolist()
                board.offer(point, self.name)
                if board.upper > hunt.cost_of(point):
                    pending.cut_off(hunt.query.cell_of(point))
            pending.make_room()
            run.poll()
