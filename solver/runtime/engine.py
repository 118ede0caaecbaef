"""The one interface of engines, and the choice among them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from exactree.model.errors import InputError
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run

Problem = TypeVar("Problem")


class Entrant(NamedTuple):
    """One thread of a race. It starts after `delay` seconds, or sooner if no other is left.

    `solve` posts trees and bounds on the board, until that closes or the run is over. If it can
    get no further, it raises MemoryError or GaveUp. The first entrant's `opening` does the first
    few milliseconds of that on the caller's thread, since starting another takes longer than a
    small problem does.
    """

    solve: Callable[[Board, Run], None]
    delay: float = 0.0
    opening: Callable[[Board, Run], None] | None = None


class Engine(ABC, Generic[Problem]):
    name: str

    def refusal(self, problem: Problem) -> str | None:
        """Why this engine cannot take the problem, if it cannot."""
        return None

    @abstractmethod
    def entrants(self, problem: Problem, run: Run, leads: bool) -> list[Entrant]:
        """Give this engine's threads for a race.

        An engine that does not lead only assists, and may wait or stay out.
        """


def entrants(
    portfolio: Sequence[Engine[Problem]], problem: Problem, named: str, run: Run
) -> list[Entrant]:
    """Give the threads of a race.

    Of the engines that are asked for, the first that can take the problem leads.
    """
    asked = [engine for engine in portfolio if named in ("auto", engine.name)]
    if not (able := [engine for engine in asked if engine.refusal(problem) is None]):
        raise InputError(asked[0].refusal(problem) or "", "engine")
    return [each for engine in able for each in engine.entrants(problem, run, engine is able[0])]
