"""The search engine: a greedy tree, then a prover that takes turns with an improver."""

import threading
from functools import partial
from typing import TYPE_CHECKING

from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan
from exactree.solver import kernels
from exactree.solver.fit.relay import SEARCH_WORK
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant
from exactree.solver.runtime.run import Run
from exactree.solver.runtime.team import Team
from exactree.solver.runtime.turns import Steps, after, finish, in_turns

if TYPE_CHECKING:
    from exactree.solver.fit.search.candidates import Candidates, Known
    from exactree.solver.fit.search.searcher import Searcher


# In units of work. Many problems are proven before the improver could help.
_HEAD_START = 20_000_000
_HEAD_START_FOR_A_ROW = 1000
_SCREENED_HEAD_START = 100_000_000  # a screen looks three tests ahead by itself
_LONG_SEARCH = 1_000_000_000
_OPENING_WORK = 10_000_000
_SMALL_CELLS = 10**6  # of a table that is laid out within about as much
_NEAR_A_PROOF = 0.6  # the bound as a share of the incumbent


def _prover_share(board: Board, floor: int, work: int) -> float:
    """Work grows steeply with the bound, so a long search whose bound is still low will hardly end
    in a proof. Better trees are then worth more."""
    is_near = board.lower - floor >= _NEAR_A_PROOF * (board.upper - floor)
    return 4 if work < _LONG_SEARCH or is_near else 0.5


def load_kernels(problem: FitProblem, run: Run) -> None:
    """Those that searching this problem takes, which `FitSearch` otherwise loads as it goes."""
    kernels.load("greedy", run)
    from exactree.solver.fit.search.candidates import Candidates

    for group in Candidates(problem, run).kernel_groups:
        kernels.load(group, run)


def cart_plan(problem: FitProblem, run: Run) -> Plan:
    """The greedy tree, as far as the penalty and the limits could leave any of it."""
    kernels.load("greedy", run)
    from exactree.solver.fit.search.candidates import Candidates
    from exactree.solver.fit.search.greedy import growing

    return list(growing(problem, Candidates(problem, run), run.poll))[-1]


class FitSearch(Engine[FitProblem]):
    """Serves problems that differ only in their penalty, one at a time, from one memo."""

    name = "search"

    def __init__(self, known: "Known | None" = None) -> None:
        self._known = known
        self._candidates: Candidates | None = None
        self._searcher: Searcher | None = None
        self._lock = threading.Lock()  # a race may end before its engines have returned

    def refusal(self, problem: FitProblem) -> str | None:
        if not problem.loss.is_additive:
            return f"search cannot keep to the loss {problem.loss.name}"
        return next((f"search cannot keep to the option {r.name}" for r in problem.rules), None)

    def entrants(self, problem: FitProblem, run: Run, leads: bool) -> list[Entrant]:
        is_small = problem.atoms.size <= _SMALL_CELLS and not run.team
        begun: list[Steps] = []

        def open_with(board: Board, run: Run) -> None:
            with self._lock:
                begun.append(after(self.steps(problem, board, run), _OPENING_WORK, run))

        def solve(board: Board, run: Run) -> None:
            with self._lock:
                finish(begun.pop() if begun else self.steps(problem, board, run, run.team), run)

        is_loaded = kernels.is_loaded("core")
        return [Entrant(solve, opening=open_with if is_small and is_loaded else None)]

    def steps(self, problem: FitProblem, board: Board, run: Run, team: Team | None = None) -> Steps:
        kernels.expect(("greedy", "core"), run)
        kernels.load("greedy", run)
        from exactree.solver.fit.search.greedy import greedy_plans
        from exactree.solver.fit.search.improve import improve
        from exactree.solver.fit.search.prove import prove

        candidates = self._candidates_of(problem, run)
        for plan in greedy_plans(problem, candidates, run.poll):
            board.offer(plan, "search")
        floor = candidates.floor * problem.error_cost + problem.leaf_cost
        board.raise_bound(floor, "search")
        yield SEARCH_WORK
        if not board.closed:
            searcher = self.searcher(problem, run)
            prover, improver = prove(searcher, board, team), improve(searcher, board)
            if team and not team.leads:
                improver.close()  # the leader's trees reach all
            head_start = max(_HEAD_START, _HEAD_START_FOR_A_ROW * len(problem.atoms))
            if "screens" in candidates.kernel_groups:
                head_start = max(head_start, _SCREENED_HEAD_START)
            share = partial(_prover_share, board, searcher.floor)
            yield from in_turns(board, prover, improver, share, head_start)

    def searcher(self, problem: FitProblem, run: Run) -> "Searcher":
        if self._searcher is None:
            candidates = self._candidates_of(problem, run)
            kernels.expect(candidates.kernel_groups, run)
            for group in candidates.kernel_groups:
                kernels.load(group, run)
            from exactree.solver.fit.search.searcher import Searcher

            self._searcher = Searcher(problem, candidates, run)
        self._searcher.adopt(problem, run)
        return self._searcher

    def wait(self) -> None:
        """Until the thread of an ended race has left the memo."""
        with self._lock:
            pass

    def _candidates_of(self, problem: FitProblem, run: Run) -> "Candidates":
        if self._candidates is None:
            kernels.load("greedy", run)
            from exactree.solver.fit.search.candidates import Candidates

            self._candidates = Candidates(problem, run, known=self._known)
        return self._candidates
