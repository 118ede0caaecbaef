"""The subproblems that a worker has finished, as paths from the root, traded with its team."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.nodes import Leaf
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.solver import kernels
from exactree.solver.kernels.minimize.search import LEVEL
from exactree.solver.kernels.numba_ext.cache import code_of
from exactree.solver.minimize.search.searcher import Searcher
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.sharing import Sharing
from exactree.solver.runtime.team import Team, topic_of

_WORK_FOR_A_RECORD = 4  # splits, for each seat
_LASTING_LEVELS = 4
_NO_LIMIT = -1


class Parts:
    """`kind` tells apart the searchers of one problem."""

    def __init__(
        self, team: Team, searcher: Searcher, kind: str, problem: MinimizeProblem, board: Board
    ) -> None:
        def read(fields: list[Any]) -> int:
            return problem.number(
                Leaf._make(tuple(f) if isinstance(f, list) else f for f in fields)
            )

        kernels.load("replays", searcher.run)
        self._searcher = searcher
        self._logs: dict[int, list[NDArray[np.int32]]] = {}
        topic = topic_of(
            code_of(__name__), repr((kind, searcher.cuts)).encode(), searcher.space.tests.tobytes()
        )
        self._sharing = Sharing(team, topic, board, lambda at: list(problem.outputs)[at], read)

    def trade(self, max_depth: int | None) -> None:
        """After each slice of the search, which was under this limit."""
        sharing, searcher = self._sharing, self._searcher
        log = searcher.take_log(_WORK_FOR_A_RECORD * (searcher.seating.seats - 1 or 1000))
        self._logs.setdefault(_NO_LIMIT if max_depth is None else max_depth, []).append(log)
        if not sharing.takes_turn():
            return
        sharing.trade_board()
        for limit, logs in self._logs.items():
            log = np.concatenate(logs)
            if len(top := log[log[:, LEVEL] <= _LASTING_LEVELS]):
                sharing.post(True, np.array(limit), top)
            if len(log) > len(top) and searcher.seating.seats > 1:
                sharing.post(False, np.array(limit), log)
        self._logs.clear()
        for under, log in sharing.take():
            searcher.adopt(log, None if under == _NO_LIMIT else int(under))
        searcher.seating = sharing.seating

    def close(self) -> None:
        self._sharing.trade_board()
