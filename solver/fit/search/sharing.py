"""One problem's incumbent and bound, and arrays of finished parts, between a team's workers."""

import io
import json
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.problem.plan import Groups, Plan, Threshold
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.team import Seating, Team


class Sharing:
    """Posts what one worker learns about a problem, and takes in what the others have posted."""

    def __init__(self, team: Team, topic: str, board: Board) -> None:
        self.team, self._topic, self._board = team, topic, board
        self._known_lower, self._known_upper = 0, -1  # to the others

    @property
    def seating(self) -> Seating:
        return self.team.seating(self._topic)

    def takes_turn(self) -> bool:
        return self.team.takes_turn(self._topic)

    def trade_board(self) -> None:
        board, topic = self._board, f"{self._topic}/board"
        for steps, lower in map(json.loads, self.team.take(topic)):
            if steps:
                before = board.upper
                board.offer([self._step(*step) for step in steps], "search")
                self._known_upper = board.upper if board.upper < before else self._known_upper
            board.raise_bound(lower, "search")
            self._known_lower = max(self._known_lower, lower)
        upper, (_, plan, lower) = board.upper, board.snapshot()
        is_new = plan is not None and upper != self._known_upper
        if is_new or lower > self._known_lower:
            self.team.post(topic, json.dumps([is_new and self._spelt(plan or []), lower]).encode())
            self._known_lower, self._known_upper = lower, upper

    def post(self, lasts: bool, *arrays: NDArray[Any]) -> None:
        packed = io.BytesIO()
        for array in arrays:
            np.save(packed, array, allow_pickle=False)
        self.team.post(self._topic, zlib.compress(packed.getbuffer(), 1), lasts)

    def take(self) -> Iterator[list[NDArray[Any]]]:
        for content in map(zlib.decompress, self.team.take(self._topic)):
            packed, arrays = io.BytesIO(content), []
            while packed.tell() < len(content):
                arrays.append(np.load(packed, allow_pickle=False))
            yield arrays

    def _spelt(self, plan: Plan) -> list[Any]:
        return [
            ("leaf", int(step))
            if isinstance(step, int)
            else ("threshold", *map(int, step))
            if isinstance(step, Threshold)
            else ("groups", int(step.axis), [list(map(int, group)) for group in step.groups])
            for step in plan
        ]

    def _step(self, kind: str, *facts: Any) -> Any:
        if kind == "threshold":
            return Threshold(facts[0], facts[1], bool(facts[2]))
        if kind == "groups":
            return Groups(facts[0], tuple(map(tuple, facts[1])))
        return int(facts[0])
