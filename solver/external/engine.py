"""An engine that states the problem as a formula, for a back end in a child process."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from exactree.solver.external.oracle import Backend
from exactree.solver.external.relay import relay
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant, Problem
from exactree.solver.runtime.run import Run


@dataclass
class External(Engine[Problem]):
    """An engine that runs SAT or CP-SAT in a child process.

    As an assistant it joins after `delay` seconds, in a run with at least `threads` threads.
    """

    name: Backend
    delay: float
    threads: int
    strategy: ClassVar[str]  # the "module:function" that the child calls with the statement

    @abstractmethod
    def statement(self, problem: Problem, board: Board, run: Run) -> object: ...

    @abstractmethod
    def is_within_reach(self, problem: Problem, board: Board) -> bool: ...

    def entrants(self, problem: Problem, run: Run, leads: bool) -> list[Entrant]:
        if not leads and run.threads < self.threads:
            return []
        return [Entrant(partial(self._solve, problem, leads), 0 if leads else self.delay)]

    def _solve(self, problem: Problem, leads: bool, board: Board, run: Run) -> None:
        if leads or self.is_within_reach(problem, board):
            share = (run.threads, run.memory_bytes) if leads else (1, run.memory_bytes // 8)
            relay(self.name, self.strategy, self.statement(problem, board, run), *share, board, run)
