"""Two walks over one graph: one that raises the bound, and one that looks for better trees."""

from contextlib import closing
from itertools import count

from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan
from exactree.solver.fit.listing.linear import Guide
from exactree.solver.fit.listing.lister import Lister
from exactree.solver.fit.listing.under_top import skeleton
from exactree.solver.fit.listing.walker import Walker, rules_of
from exactree.solver.fit.relay import SEARCH_WORK
from exactree.solver.kernels.fit.listing.options import ANY, ONE_BEST
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run
from exactree.solver.runtime.turns import Steps, in_turns

_GROWTH = 4  # in work from one round to the next, so that the last is most of it
_FIRST_STEP = 256  # as a part of the gap


class Walks:
    def __init__(
        self, problem: FitProblem, guide: Guide, any_label: bool, board: Board, run: Run
    ) -> None:
        labelling = ANY if any_label else ONE_BEST
        self._lister = Lister(problem, guide, labelling, problem.most_leaves, run)
        self._rules, self._top = rules_of(self._lister), skeleton(problem) or [0]
        self._board, self._doubt = board, problem.doubt

    def steps(self) -> Steps:
        yield SEARCH_WORK
        yield from in_turns(self._board, self._rising(), self._widening(), lambda _: 2, 0)

    def close(self) -> None:
        self._lister.close()

    def _rising(self) -> Steps:
        """Once all trees under a cost have been met, none that complies costs less."""
        board = self._board
        step, last_work = max((board.upper - board.lower) // _FIRST_STEP, 2 * self._doubt, 1), 0
        while not board.closed:
            reach, work = board.lower + step, 0
            with closing(self._walk(self._walker(reach))) as steps:
                for done in steps:
                    work += done
                    yield done
            is_met = reach >= board.upper - self._doubt
            board.raise_bound(board.upper if is_met else reach - self._doubt, "search")
            if work < _GROWTH * last_work // 2 or work < 10 * SEARCH_WORK:
                step *= 2
            elif work > _GROWTH * _GROWTH * last_work:
                step = max(step // 2, 2 * self._doubt, 1)
            last_work = work

    def _widening(self) -> Steps:
        """Only the few most promising options in each slot. Leaving none out is a proof."""
        for round in count():
            walker = self._walker(self._board.upper)
            walker.walk.width = round + int(1.3**round)
            yield from self._walk(walker)
            if not walker.walk.was_narrow:
                self._board.raise_bound(self._board.upper, "search")
                return

    def _walker(self, reach: int) -> Walker:
        board, walker = self._board, Walker(self._lister, self._rules, self._top)
        walker.limit(board.upper - self._doubt, reach)
        # Stumps are listed a little further than they are needed, or each round would repeat it.
        budgets = map(self._lister.guide.budget, (board.lower, reach, board.upper))
        low, middle, high = budgets
        walker.walk.slack = max(min(2 * (middle - low), high - low), 0)
        return walker

    def _walk(self, walker: Walker) -> Steps:
        def found(plan: Plan) -> None:
            self._board.offer(plan, "search")

        for work in walker.steps(found):
            yield work
            walker.limit(self._board.upper - self._doubt)
        yield SEARCH_WORK // 4
