"""A search in the verifier's own game, which keeps the reason for every bound.

Nothing here is trusted: a wrong step only makes the certificate fail.
"""

import random
from contextlib import suppress
from typing import Any

from exactree.check.certificates.boxes import MinimizeGame
from exactree.check.certificates.fooling import Points
from exactree.check.certificates.game import INFINITE, Cost, Game, Move, State, members
from exactree.check.certificates.steps import apart_bound, part_bound, split_bound
from exactree.polling import polled
from exactree.problem.recursion import Call, answer_of
from exactree.solver.runtime.run import Stopped

_POINTS_PER_BOX = 4
_MOST_PROBED_BOXES = 1000


class Derivation:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._bounds: dict[State, Cost] = {}
        self._reasons: dict[State, tuple[str, Any]] = {}
        self._exact: set[State] = set()
        self._probed: set[State] = set()
        self._corners: list[list[int]] = []
        self._points: Points | None = None
        if (
            isinstance(game, MinimizeGame)
            and game.is_plain
            and len(game.boxes) <= _MOST_PROBED_BOXES
        ):
            self._corners = _random_corners(game)
            self._points = Points(game, self._corners)

    def known(self, state: State) -> Cost:
        bound = self._bounds.get(state)
        if bound is None:
            bound = self._bounds[state] = self._game.plain_bound(state)
            if bound == self._game.as_leaf(state.items):
                self._exact.add(state)
        return bound

    def reach(self, goal: Cost) -> None:
        """Raise the root's bound to the goal, or to the optimum if that is less."""
        answer_of(self._raise(self._game.root, goal))

    def evidence(self) -> dict[str, Any]:
        """Only the steps that the root's bound rests on."""
        game, steps = self._game, []
        paths: dict[State, list[int]] = {game.root: []} if game.root in self._reasons else {}
        order = list(paths)
        for number, state in enumerate(order):
            bound, (rule, detail) = self._bounds[state], self._reasons[state]
            steps.append(
                [paths[state], "infinity" if bound == INFINITE else str(bound), rule, detail]
            )
            shares: dict[int, int] = {}
            tests = None if rule == "split" else [] if rule == "points" else [detail]
            for move in game.moves(state, tests):
                share = shares[move.test] = shares.get(move.test, -1) + 1
                if (
                    rule == "split"
                    and move.cost + sum(map(game.plain_bound, move.children)) >= bound
                ):
                    continue
                for at, child in enumerate(move.children):
                    if child in self._reasons and child not in paths:
                        paths[child] = [number, move.test, share, at]
                        order.append(child)
        uses_points = any(rule == "points" for _, _, rule, _ in steps)
        return {"kind": "search", "points": self._corners * uses_points, "steps": steps}

    def _note(self, state: State, bound: Cost, rule: str, detail: Any = None) -> None:
        if bound > self.known(state):
            self._bounds[state], self._reasons[state] = bound, (rule, detail)

    def _raise(self, state: State, goal: Cost) -> Call[None]:
        game, known = self._game, self.known
        if known(state) >= goal or state in self._exact or self._fools(state, goal):
            return
        moves = list(game.moves(state))
        apart = next((m for m in moves if apart_bound(game, state, m, known)), None)
        best = game.as_leaf(state.items)
        try:
            for move in [apart] if apart else sorted(moves, key=self._weight):
                self._note(state, part_bound(game, state, move, known), "part", move.test)
                while max(known(state), total := self._total(move)) < (limit := min(goal, best)):
                    if unsolved := [child for child in move.children if child not in self._exact]:
                        yield self._raise(*self._share(unsolved, limit, total))
                        self._note(state, part_bound(game, state, move, known), "part", move.test)
                    else:
                        best = total
        finally:
            # Also at a limit, when this is all that is gained from the work below.
            if apart:
                self._note(state, apart_bound(game, state, apart, known), "apart", apart.test)
            else:
                with suppress(Stopped):
                    self._note(state, split_bound(game, state, polled(moves, 64), known), "split")
        if known(state) >= best:
            self._exact.add(state)

    def _total(self, move: Move) -> Cost:
        return move.cost + sum(map(self.known, move.children))

    def _size(self, state: State) -> Cost:
        leaf = self._game.as_leaf(state.items)
        return state.items.bit_count() if leaf == INFINITE else leaf

    def _weight(self, move: Move) -> Cost:
        self._game.poll()
        return sum(map(self._size, move.children))

    def _share(self, unsolved: list[State], limit: Cost, total: Cost) -> tuple[State, Cost]:
        """The lightest child that is below its share of the limit, and that share."""
        if limit == INFINITE:
            return unsolved[0], INFINITE
        lacking, weight = limit - total, sum(map(self._size, unsolved))
        to_share = lacking + sum(map(self.known, unsolved))
        for child in sorted(unsolved, key=self._size):
            share = min(-(-to_share * self._size(child) // weight), self.known(child) + lacking)
            if share > self.known(child):
                break
        return child, share

    def _fools(self, state: State, goal: Cost) -> bool:
        """Look once for a fooling set. Says whether that reached the goal."""
        if self._points is None or state in self._probed:
            return False
        self._probed.add(state)
        chosen = 0
        for box in members(state.items):
            for point in range(box * _POINTS_PER_BOX, (box + 1) * _POINTS_PER_BOX):
                if self._points.needs_own_leaf(state.items, point, chosen):
                    chosen |= 1 << point
                    break
        self._note(state, chosen.bit_count() - 1, "points", f"{chosen:x}")
        return self.known(state) >= goal


def _random_corners(game: MinimizeGame) -> list[list[int]]:
    """In opposite pairs, since far-apart points seldom share a leaf."""
    chance, corners = random.Random(0), []
    for number, box in enumerate(game.boxes):
        for _ in range(_POINTS_PER_BOX // 2):
            ends = [
                chance.sample([next(members(atoms)), atoms.bit_length() - 1], 2) for atoms in box
            ]
            corners += [[number, *(pair[side] for pair in ends)] for side in (0, 1)]
    return corners
