"""Evidence from search: a bound for each of some states, each following from smaller states."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from exactree.check.certificates.claims import INFINITE, Cost, Rejected
from exactree.check.certificates.trees.tests import members
from exactree.check.certificates.version_one.boxes import MinimizeGame
from exactree.check.certificates.version_one.fooling import Points
from exactree.check.certificates.version_one.game import Game, Move, State

Known = Callable[[State], Cost]


def proven_bound(game: Game, evidence: dict[str, Any]) -> Cost:
    """Check every step, and give the root's bound. Step 0 is about the root, and each other
    step about a child of an earlier one."""
    steps = evidence["steps"]
    states: list[State] = []
    claims: dict[State, Cost] = {}
    for number, (path, bound, *_) in enumerate(steps):
        if number:
            parent, test, share, child = path
            if min(path) < 0 or parent >= number:
                raise Rejected(f"steps[{number}] does not descend from an earlier step")
            [move] = islice(game.moves(states[parent], [test]), share, share + 1)
            states.append(move.children[child])
        else:
            states.append(game.root)
        if states[-1] in claims:
            raise Rejected(f"steps[{number}] repeats a state")
        claims[states[-1]] = INFINITE if bound == "infinity" else int(bound)

    def known(state: State) -> Cost:
        return claims[state] if state in claims else game.plain_bound(state)

    points = None
    if evidence["points"] and isinstance(game, MinimizeGame) and game.is_plain:
        points = Points(game, evidence["points"])
    for number, (state, (_, _, rule, detail)) in enumerate(zip(states, steps, strict=True)):
        if rule == "split":
            justified = split_bound(game, state, game.moves(state), known)
        elif rule == "points" and points is not None:
            justified = _points_bound(points, state, int(detail, 16))
        elif rule in ("part", "apart") and detail >= 0:
            [move] = islice(game.moves(state, [detail]), 2)
            justified = (part_bound if rule == "part" else apart_bound)(game, state, move, known)
        else:
            raise Rejected(f"steps[{number}] has no rule that applies")
        if claims[state] > justified:
            cause = f"claims {claims[state]}, but the rule {rule} gives only {justified}"
            raise Rejected(f"steps[{number}] {cause}")
    return known(game.root)


def split_bound(game: Game, state: State, moves: Iterable[Move], known: Known) -> Cost:
    """Give the bound of the rule `split`. A tree is a leaf, or starts with one of the moves."""
    totals = (move.cost + sum(map(known, move.children)) for move in moves)
    return min(game.as_leaf(state.items), min(totals, default=INFINITE))


def part_bound(game: Game, state: State, move: Move, known: Known) -> Cost:
    """Give the bound of the rule `part`.

    In a plain game with no depth limit, a tree serves each side of a test with the nodes that test
    that side's essential thresholds. Each other essential threshold has a node too.
    """
    if not _is_essential(game, state, move):
        return 0
    planes = game.least_split(state.items)
    return max(known(side) + planes - game.plain_bound(side) for side in move.children)


def apart_bound(game: Game, state: State, move: Move, known: Known) -> Cost:
    """Give the bound of the rule `apart`.

    If no threshold is essential on both sides of a test, then the nodes that the two sides need are
    different nodes.
    """
    if not _is_essential(game, state, move):
        return 0
    low, high = (game.essential(side.items) for side in move.children)
    return 0 if low & high else 1 + sum(map(known, move.children))


def _is_essential(game: Game, state: State, move: Move) -> bool:
    return state.depth is None and bool(game.essential(state.items) >> move.test & 1)


def _points_bound(points: Points, state: State, chosen: int) -> Cost:
    """Give the bound of the rule `points`.

    Each of the points needs a leaf, and each leaf after the first a node.
    """
    if chosen < 0:
        return 0
    fools = all(
        points.needs_own_leaf(state.items, n, chosen & (1 << n) - 1) for n in members(chosen)
    )
    return chosen.bit_count() - 1 if fools else 0
