"""From proofs about whole costs to a lower bound on the objective."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import INFINITE, Bound, Cost, Rejected, exact
from exactree.check.certificates.fits import rules
from exactree.check.certificates.fits.game import Game
from exactree.check.certificates.fits.statement import Statement
from exactree.check.certificates.fits.sums import Items, new_node
from exactree.check.certificates.loops import UNLIMITED, while_polling
from exactree.check.certificates.packing import most_numbers, unpacked, unpacked_table
from exactree.formats import expect
from exactree.polling import polled

STEP_FIELDS = ("parent", "side", "depth", "leaves", "min_rows", "bound", "uses")
MOST_LEAVES = 4096  # that a step may be limited to
_MOST_WORDS = 2**31  # of all steps' items, or of the bounds on one node's sides


class Claim(NamedTuple):
    """What one proof shows of the trees with at most `leaves` leaves."""

    leaves: int
    least_loss: Callable[[int], Bound]


def objectives(game: Game, claims: list[Claim], enough: Bound) -> Iterator[Bound]:
    """A bound for each number of leaves, until the leaves alone cost enough."""
    floor = game.ledger.floor if game.ratio is None else Fraction()
    penalty = game.statement.penalty
    for leaves in polled(range(len(game.parts), game.most_leaves + 1), 64):
        losses = (claim.least_loss(leaves) for claim in claims if leaves <= claim.leaves)
        yield max([floor, *losses]) + penalty * leaves
        if floor + penalty * leaves >= enough:
            return


def require_bound(statement: Statement, proofs: list[Any], bound: Bound, is_walked: bool) -> None:
    claims, game = [], None
    own_keys = ("bound", "multipliers") if is_walked else ("roots", "steps", "used")
    for number, proof in enumerate(proofs):
        place = f"evidence.proofs[{number}]"
        expect.entries(
            proof, place, ("ratio", "scale", "leaf_cost", "leaves", *own_keys), ("cap", "unit")
        )
        if (proof["ratio"] is None) == (statement.loss == "f1"):
            raise Rejected(f"{place}: the loss f1 needs a ratio, and no other has one")
        ratio = None if proof["ratio"] is None else Fraction(exact(proof["ratio"]))
        if not 0 <= (ratio or 0) <= 1:
            raise Rejected(f"{place}.ratio is not between 0 and 1")
        cap = Fraction(exact(proof["cap"])) if "cap" in proof else None
        if cap is not None and cap <= 0:
            raise Rejected(f"{place}.cap is not above 0")
        game = Game(statement, ratio, cap, is_walked)
        scale, leaf_cost, leaves = proof["scale"], proof["leaf_cost"], proof["leaves"]
        if (
            type(scale) is not int
            or type(leaf_cost) is not int
            or not game.admits(scale, leaf_cost)
        ):
            raise Rejected(f"{place} has prices that are out of range")
        if type(leaves) is not int or MOST_LEAVES < leaves != UNLIMITED:
            raise Rejected(f"{place} shares out too many leaves")
        if "unit" in proof and proof["unit"] != float(game.unit_at(scale) or 1):
            raise Rejected(f"{place}.unit is not what a whole cost is worth")
        claims.append((_claim_of_a_walk if is_walked else _claim_of_steps)(game, proof, place))
    if game is None or min(objectives(game, claims, bound), default=INFINITE) < bound:
        raise Rejected("the evidence holds, but does not reach the stated lower bound")


def _claim_of_a_walk(game: Game, given: dict[str, Any], place: str) -> Claim:
    from exactree.check.certificates.fits.walk.cases import meets_a_tree
    from exactree.check.certificates.fits.walk.setting import Setting

    scale, leaf_cost, leaves, bound = (given[k] for k in ("scale", "leaf_cost", "leaves", "bound"))
    if type(bound) is not int or not 0 <= bound <= rules.NO_TREE or leaves < 1:
        raise Rejected(f"{place} has a bound or a limit that is out of range")
    listed = expect.items(given["multipliers"], f"{place}.multipliers", may_be_empty=True)
    multipliers = np.array([expect.number(each, place) for each in listed], np.float64)
    if meets_a_tree(Setting(game, scale, leaf_cost), multipliers, leaves, bound):
        raise Rejected(f"{place}: the walk meets a tree that keeps the rules, below the bound")
    return claim_of_a_cost(game, scale, leaf_cost, leaves, bound)


def claim_of_a_cost(game: Game, scale: int, leaf_cost: int, leaves: int, cost: int) -> Claim:
    return Claim(leaves, game.losses(scale, leaf_cost, INFINITE if cost >= rules.NO_TREE else cost))


def _claim_of_steps(game: Game, given: dict[str, Any], place: str) -> Claim:
    scale, leaf_cost, leaves = given["scale"], given["leaf_cost"], given["leaves"]
    proof, node = _read_proof(game.items, given, place), new_node(game.items)
    limits = proof.steps[:, rules.LEAVES]
    most = int(limits[limits < UNLIMITED].max(initial=1))
    if most > MOST_LEAVES or 2 * most * len(node.tests) > _MOST_WORDS:
        raise Rejected(f"{place} shares out too many leaves")
    arrays = game.prices(scale, leaf_cost), node, rules.new_sides(node, most)
    while_polling(rules.find_items, game.items, proof)
    if (wrong := while_polling(rules.first_unproven, game.items, *arrays, proof)) >= 0:
        raise Rejected(f"{place}: step {wrong} does not follow from the rules")
    roots = []
    for part, numbers in zip(game.parts, given["roots"], strict=True):
        for number in polled(numbers, 1):
            step, bits = proof.steps[number], proof.rows[number].astype("<u8").view(np.uint8)
            rows = np.unpackbits(bits, bitorder="little")[game.item_of_row]
            is_as_free = step[rules.MIN_ROWS] <= (game.statement.options["min_samples_leaf"] or 0)
            if not (
                np.array_equal(rows, part.rows) and step[rules.DEPTH] >= part.depth and is_as_free
            ):
                raise Rejected(f"{place}: step {number} is not about the problem's rows and limits")
        roots.append(proof.steps[numbers])
    return claim_from(game, scale, leaf_cost, leaves, roots)


def claim_from(
    game: Game, scale: int, leaf_cost: int, leaves: int, roots: list[NDArray[np.int64]]
) -> Claim:
    """Give the bound on whole trees that the steps show.

    `roots` has some steps for each part. A tree shares so many leaves out among the parts.
    """
    is_shared = len(roots) > 1 and leaves < UNLIMITED
    least: dict[int, Cost] = {0: 0}  # by the leaves that the parts so far have taken
    for steps in roots:
        joined: dict[int, Cost] = {}
        for own in polled(range(1, leaves + 1) if is_shared else [leaves], 1):
            bound = int(steps[steps[:, rules.LEAVES] >= own, rules.BOUND].max(initial=leaf_cost))
            for used, cost in least.items():
                if (total := used + own * is_shared) <= leaves:
                    both = cost + (INFINITE if bound >= rules.NO_TREE else bound)
                    joined[total] = min(joined.get(total, INFINITE), both)
        least = joined
    return Claim(leaves, game.losses(scale, leaf_cost, min(least.values(), default=INFINITE)))


def _read_proof(items: Items, given: dict[str, Any], place: str) -> rules.FitSteps:
    """Read the steps of a proof into arrays.

    The compiled loops check no index, so every number is put in its range here.
    """
    steps = unpacked_table(given["steps"], f"{place}.steps", STEP_FIELDS)
    texts, count = [given["used"], *given["steps"].values()], len(steps)
    uses = unpacked(given["used"], f"{place}.used", 4 * most_numbers(texts))
    least = 0, 0, 0, 1, 0, 0, 0
    most = count, 2 * len(items.chains) - 1, *[UNLIMITED] * 3, rules.NO_TREE, len(uses)
    is_in_range = (steps >= least).all() and (steps[1:] <= most).all()
    is_in_range &= count > 0 and (steps[0] <= (0, 0, *most[2:])).all()
    if not is_in_range or (steps[1:, rules.PARENT] >= np.arange(1, count)).any():
        raise Rejected(f"{place} has a step with a number that is out of range")
    if steps[:, rules.USES].sum() != len(uses) or not ((uses >= 0) & (uses < count)).all():
        raise Rejected(f"{place}.used does not name the steps that each one uses")
    if count * (words := len(items.columns) // 64 + 1) > _MOST_WORDS:
        raise Rejected(f"{place} has too many steps for a table of this size")
    rows = np.zeros((count, words), np.uint64)
    every = np.packbits(np.arange(64 * words) < len(items.columns), bitorder="little")
    rows[0] = every.view("<u8")
    return rules.FitSteps(steps, uses, rows, np.zeros(count))
