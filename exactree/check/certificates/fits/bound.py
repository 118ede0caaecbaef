"""From proofs about whole costs to a lower bound on the objective."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import INFINITE, Bound, Cost, Rejected, exact
from exactree.check.certificates.fits import rules
from exactree.check.certificates.fits.family import axes_of, items_of, tests_of
from exactree.check.certificates.fits.losses import BITS, label_totals, ledger_of
from exactree.check.certificates.fits.statement import Statement
from exactree.check.certificates.fits.sums import Items, new_node
from exactree.check.certificates.loops import UNLIMITED, while_polling
from exactree.check.certificates.packing import most_numbers, unpacked, unpacked_table
from exactree.formats import expect
from exactree.model.nodes import Leaf, preorder
from exactree.polling import polled

STEP_FIELDS = ("parent", "side", "depth", "leaves", "min_rows", "bound", "uses")
MOST_LEAVES = 4096  # that a step may be limited to
_CRITERIA = {"greatest": rules.GREATEST, "squares": rules.SQUARES, "entropy": rules.ENTROPY}
_MOST_LOGS = 2**20
_MOST_WORDS = 2**31  # of all steps' items, or of the bounds on one node's sides
_STEEP = 2.0**200  # as a slope: any weight at all may cost more than every bound


class Part(NamedTuple):
    """The rows of a leaf of `top`, or all rows, with the depth that is left below them."""

    rows: NDArray[np.bool_]
    depth: int


class Game:
    """A problem as the rules see it. Items are in the order of their columns."""

    def __init__(
        self, statement: Statement, ratio: Fraction | None = None, cap: Fraction | None = None
    ) -> None:
        self.statement, self.ratio, self.cap = statement, ratio, cap
        self._axes = axes_of(statement)
        merged = items_of(self._axes, statement.rows.data.height)
        self.ledger = ledger = ledger_of(statement, merged, ratio, cap)
        counts = np.bincount(merged)
        if not statement.options["min_samples_leaf"]:
            counts[:] = 0
        excess = ledger.weights - ledger.targets.sum(axis=1)
        columns = np.column_stack([ledger.targets, excess, counts, ledger.own]).astype(np.float64)
        order = np.lexsort(columns.T)
        self._columns, self._weights = columns[order], ledger.weights[order].astype(np.float64)
        self.item_of_row = np.argsort(order)[merged]

    @cached_property
    def items(self) -> Items:
        columns, rows = self._columns, np.unique(self.item_of_row, return_index=True)[1]
        kinds = np.cumsum(np.append(0, (columns[1:] != columns[:-1]).any(axis=1)))
        tests = tests_of(self._axes, rows)
        return Items(columns, columns.shape[1] - 3, self._weights, kinds, **tests)

    def admits(self, scale: int, leaf_cost: int) -> bool:
        """Whether these prices keep every cost exact."""
        is_whole = self.ledger.criterion == "greatest"
        most_scale = 2**BITS // max(self.ledger.weights.sum(), 1) if is_whole else 1
        return 1 <= scale <= most_scale and 0 <= leaf_cost <= 2 ** (BITS + 1)

    def prices(self, scale: int, leaf_cost: int) -> rules.Prices:
        ledger, weight = self.ledger, self.ledger.weights.sum()
        sums = np.arange(
            weight + 1.0 if ledger.criterion == "entropy" and weight < _MOST_LOGS else 0.0
        )
        slope = float(scale) if ledger.criterion == "greatest" else _STEEP
        costs = float(ledger.scale * scale), float(ledger.margin), slope, float(leaf_cost)
        return rules.Prices(_CRITERIA[ledger.criterion], *costs, sums * np.log(np.maximum(sums, 1)))

    @cached_property
    def parts(self) -> list[Part]:
        data, top = self.statement.rows.data, self.statement.top
        most = self.statement.options["max_depth"]
        if top is None:
            return [Part(np.ones(data.height, np.bool_), _less(most, 0))]
        reached = top.leaf_indices(data.columns, data.height)
        leaves = (each for each in preorder(top.nodes) if isinstance(top.nodes[each[0]], Leaf))
        return [Part(reached == at, _less(most, depth)) for at, depth in polled(leaves, 1)]

    @cached_property
    def most_leaves(self) -> int:
        """Give the most leaves that need to be considered.

        The smallest of the best trees has no more: below `top`, all its tests part items.
        """
        options, arity = self.statement.options, max([2, *(a.children for a in self._axes)])
        caps = [len(self.parts) + (len(self._columns) - 1) * (arity - 1), options["max_leaves"]]
        caps.append(sum(arity ** min(max(part.depth, 0), 64) for part in self.parts))
        caps.append(len(self.item_of_row) // (options["min_samples_leaf"] or 1))
        return min(cap for cap in caps[: 3 + bool(options["min_samples_leaf"])] if cap is not None)

    def losses(self, scale: int, leaf_cost: int, cost: Cost) -> Callable[[int], Bound]:
        """Given that no tree costs less, the least loss of a tree with so many leaves."""
        ledger, positives = self.ledger, 0
        unit = ledger.unit / (Fraction(ledger.scale) * scale)
        if self.ratio is not None:
            weights = label_totals(self.statement)
            positives = weights[self.statement.positive]
            widest = 1 + Fraction(weights.sum(), positives)

        def least(leaves: int) -> Bound:
            if cost == INFINITE:
                return INFINITE
            lost = max(int(cost) - leaf_cost * leaves, 0) * unit
            lost = math.ceil(lost / ledger.lattice) * ledger.lattice if ledger.lattice else lost
            lost += ledger.floor
            if self.ratio is None:
                return lost
            # 1 - F1 is the ratio plus this over (2 TP + FP + FN) / (TP + FN). That is at most
            # `widest`, and for a tree that is below the ratio at least 2 / (1 + ratio).
            return self.ratio + min(lost / widest, lost * (1 + self.ratio) / 2)

        return least


def _less(limit: int | None, used: int) -> int:
    return UNLIMITED if limit is None else min(limit - used, UNLIMITED)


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


def require_bound(statement: Statement, proofs: list[Any], bound: Bound) -> None:
    claims, game = [], None
    for number, proof in enumerate(proofs):
        place = f"evidence.proofs[{number}]"
        expect.entries(
            proof,
            place,
            ("ratio", "scale", "leaf_cost", "leaves", "roots", "steps", "used"),
            ("cap",),
        )
        if (proof["ratio"] is None) == (statement.loss == "f1"):
            raise Rejected(f"{place}: the loss f1 needs a ratio, and no other has one")
        ratio = None if proof["ratio"] is None else Fraction(exact(proof["ratio"]))
        if not 0 <= (ratio or 0) <= 1:
            raise Rejected(f"{place}.ratio is not between 0 and 1")
        cap = Fraction(exact(proof["cap"])) if "cap" in proof else None
        if cap is not None and cap <= 0:
            raise Rejected(f"{place}.cap is not above 0")
        game = Game(statement, ratio, cap)
        claims.append(_claim_of(game, proof, place))
    if game is None or min(objectives(game, claims, bound), default=INFINITE) < bound:
        raise Rejected("the steps hold, but do not reach the stated lower bound")


def _claim_of(game: Game, given: dict[str, Any], place: str) -> Claim:
    scale, leaf_cost = given["scale"], given["leaf_cost"]
    if type(scale) is not int or type(leaf_cost) is not int or not game.admits(scale, leaf_cost):
        raise Rejected(f"{place} has prices that are out of range")
    if type(leaves := given["leaves"]) is not int or MOST_LEAVES < leaves != UNLIMITED:
        raise Rejected(f"{place} shares out too many leaves")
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
