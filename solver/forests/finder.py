"""Races the engines for the points of queries, and holds each point to the model itself."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, cast

from exactree.problem.forests.query import Atoms, Hunt, Query
from exactree.problem.options import EngineName
from exactree.problem.results import StoppedBy
from exactree.solver.forests.external import ExternalPoints
from exactree.solver.forests.search import PointSearch
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import entrants
from exactree.solver.runtime.race import race
from exactree.solver.runtime.run import Run

# Whether a point that reaches a query's goals is a true answer.
Judge = Callable[[Atoms], bool]

_CPSAT_DELAY = 1.0


class Found(NamedTuple):
    """With neither a point nor a limit that stopped the engines, there is no such point."""

    point: Atoms | None
    stopped_by: StoppedBy | None = None
    lower_bound: int = 0


class Finder:
    """`engine` names the last one that settled a query, or `structure` while none was needed."""

    def __init__(self, named: EngineName, run: Run) -> None:
        self._named, self._run = named, run
        self._portfolio = [PointSearch(), ExternalPoints("cpsat", _CPSAT_DELAY, threads=2)]
        if named == "sat":  # its adders are no match for the others, so it runs only if asked
            self._portfolio = [ExternalPoints("sat", 0, threads=1)]
        self.engine: str = "structure" if named == "auto" else named

    def first(
        self,
        queries: Iterable[Query],
        judge: Judge,
        anchor: Atoms | None = None,
        within: Sequence[int] | None = None,
        seconds: float = math.inf,
    ) -> Found:
        """A point of any of the queries."""
        stopped_by, deadline = None, self._run.seconds + seconds
        for query in queries:
            middle = [axis.size // 2 for axis in query.grid]
            hunt = Hunt(query, query.within if within is None else within, anchor or middle)
            found = self.cheapest(hunt, judge, 1, deadline - self._run.seconds)
            if found.point is not None:
                return found
            stopped_by = stopped_by or found.stopped_by
        return Found(None, stopped_by)

    def cheapest(self, hunt: Hunt, judge: Judge, below: int, seconds: float = math.inf) -> Found:
        """The hunt's best point that costs less than `below`."""
        if hunt.query.is_out_of_reach or not all(hunt.within):
            return Found(None, None, below)

        def cost(point: Atoms) -> int | None:
            return hunt.cost_of(point) if judge(point) else None

        board = Board(cost, below)  # type: ignore[arg-type]
        with self._run.stage(seconds) as stage:
            race(entrants(self._portfolio, hunt, self._named, stage), board, stage)
        self.engine = board.engine_for(self._named)
        status, point, lower = board.snapshot()
        stopped_by = None if status in ("optimal", "infeasible") else stage.stopped_by
        return Found(cast(Atoms | None, point), stopped_by, lower)
