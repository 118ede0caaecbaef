"""One proof, in the verifier's whole costs, from one search's memo."""

import math
from contextlib import closing
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.fits import rules
from exactree.check.certificates.fits.bound import MOST_LEAVES, STEP_FIELDS, Claim, claim_from
from exactree.check.certificates.fits.exact import BITS, Ledger
from exactree.check.certificates.fits.game import Game
from exactree.check.certificates.fits.losses import TOLERANCE
from exactree.check.certificates.fits.rules import BOUND, NO_TREE
from exactree.check.certificates.fits.sums import new_node
from exactree.check.certificates.loops import UNLIMITED
from exactree.check.certificates.packing import MOST_NUMBERS, packed, packed_table
from exactree.model.errors import InternalError
from exactree.model.nodes import Leaf, parents_first, preorder
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.subproblem import Limits, Subproblem
from exactree.solver import kernels
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.fit.search.memory import grow_memo, require_memory
from exactree.solver.fit.search.searcher import Searcher
from exactree.solver.fit.search.threads import SearchThread, SearchThreads
from exactree.solver.kernels.certificates import fits as kernel
from exactree.solver.kernels.certificates.index import reindex
from exactree.solver.kernels.fit import search as searching
from exactree.solver.kernels.fit.stack import INFINITE
from exactree.solver.runtime.run import Run

Step = tuple[int, int, int, int, int, int, int]  # its fields


class Unprovable(Exception):
    """The verifier's rounding leaves a bound of the search just out of reach."""


class Rates(NamedTuple):
    """The verifier's prices. A tree costs it at least `cost` of what it costs the search."""

    scale: int
    leaf_cost: int
    ratio: Fraction = Fraction(1)
    bonus: int = 0

    def cost(self, searched: int) -> int:
        cost = NO_TREE if searched >= INFINITE else math.floor(searched * self.ratio) + self.bonus
        return max(0, min(cost, NO_TREE))


class WrittenBound(NamedTuple):
    """A bound that the verifier will accept, with its steps as the certificate holds them."""

    claim: Claim
    written: dict[str, Any]


def rates_of(game: Game, problem: FitProblem, goal: Fraction) -> Rates:
    """Where the two round differently, each leaf costs the verifier a little more than the search.
    That makes up for the rounding, and costs the final bound as much for each leaf."""
    ledger, searched = game.ledger, problem.loss.unit / problem.error_cost
    unit = ledger.unit / Fraction(ledger.scale) or searched
    is_exact = problem.loss.exact and ledger.unit == ledger.lattice
    if (
        is_exact
        and (unit / searched) % 1 == 0
        and game.admits(int(unit / searched), problem.leaf_cost)
    ):
        return Rates(int(unit / searched), problem.leaf_cost)
    scale = 2**BITS // max(ledger.weights.sum(), 1) if ledger.lattice else 1
    ratio, items, leaves = searched * scale / unit, len(ledger.weights), game.most_leaves
    if game.statement.penalty:
        leaves = min(leaves, int((goal - ledger.floor) / game.statement.penalty) + 1)
    affordable = TOLERANCE * 2 / 5 * scale / unit / max(leaves, 1)
    least = 2 * ledger.margin + 8 * (8 + ratio) + _drift(ledger, scale, ratio)
    bonus = math.ceil(max(least, min(2**13 + 4 * (items + ledger.margin), affordable)) / 2)
    leaf_cost = math.ceil(problem.leaf_cost * ratio) + 2 * bonus
    # Where one leaf costs more than all the loss, no tree gains by another, also at a lower price.
    excess = max(leaf_cost - 2 ** (BITS + 1), 0)
    return Rates(scale, leaf_cost - excess, ratio, bonus - excess)


def _drift(ledger: Ledger, scale: int, ratio: Fraction) -> Fraction:
    """Under a loss on labels, each of the two may have rounded every item's cost by a unit."""
    is_cut_short = ledger.unit != ledger.lattice
    return len(ledger.weights) * (scale * is_cut_short + ratio) if ledger.lattice else Fraction()


def root_of(problem: FitProblem, bound: int) -> Step:
    depth, leaves, min_rows, _ = problem.limits
    return 0, 0, _limit(depth), _limit(leaves, MOST_LEAVES), min_rows, bound, 0


def _limit(limit: int | None, most: int = UNLIMITED) -> int:
    return UNLIMITED if limit is None or limit > most else max(limit, 0)


def is_last(problem: FitProblem, rates: Rates, step: Step) -> bool:
    has_fans = bool(problem.multiway_cuts)
    return kernel.is_last(has_fans, rates.leaf_cost, step[2], step[3], step[BOUND])


def most_leaves_of(problem: FitProblem) -> int:
    return _limit(problem.limits.leaves, MOST_LEAVES)


def heading_of(game: Game, rates: Rates, leaves: int) -> dict[str, Any]:
    """Give the keys of a proof that say which costs and which trees it is about."""
    heading: dict[str, Any] = {
        "ratio": None if game.ratio is None else str(game.ratio),
        "scale": rates.scale,
    }
    heading |= {"unit": float(game.unit_at(rates.scale) or 1)}
    heading |= {"leaf_cost": rates.leaf_cost, "leaves": leaves}
    return heading if game.cap is None else heading | {"cap": str(game.cap)}


def searched_cost(problem: FitProblem, cost: int) -> int:
    """Give what is sure of a cost of the engines, without the part that all trees have."""
    floor = int(problem.loss.sums().floors.sum()) + problem.loss.scatter
    return cost - floor * problem.error_cost - problem.doubt


def proof_of(
    game: Game, problem: FitProblem, rates: Rates, steps: Any, used: Any, roots: list[list[int]]
) -> WrittenBound:
    steps, leaves = np.asarray(steps, np.int64), most_leaves_of(problem)
    written = {
        **heading_of(game, rates, leaves),
        "roots": roots,
        "steps": packed_table(steps, STEP_FIELDS),
        "used": packed(np.asarray(used, np.int64)),
    }
    return WrittenBound(
        claim_from(game, *rates[:2], leaves, [steps[each] for each in roots]), written
    )


class Prover:
    """`problem` is the search's form of the game, with no rules."""

    def __init__(
        self, game: Game, problem: FitProblem, rates: Rates, search: FitSearch, run: Run
    ) -> None:
        self._game, self._problem, self._rates, self._search, self._run = (
            game,
            problem,
            rates,
            search,
            run,
        )
        self._item_of = np.empty(len(problem.atoms), np.int64)  # for each merged row
        self._item_of[problem.merged] = game.item_of_row
        if not np.array_equal(self._item_of[problem.merged], game.item_of_row):
            raise InternalError("the verifier tells rows apart that the search has merged")

    @cached_property
    def _searcher(self) -> Searcher:
        kernels.load("fit_steps", self._run)
        self._search.wait()
        return self._search.searcher(self._problem, self._run)

    @cached_property
    def _thread(self) -> SearchThread:
        return SearchThread(self._searcher)

    def of_bound(self, lower: int) -> WrittenBound:
        """That no tree costs the search less, apart from its floor."""
        root = root_of(self._problem, self._rates.cost(lower))
        if is_last(self._problem, self._rates, root):
            return proof_of(self._game, self._problem, self._rates, [root], [], [[0]])
        searcher, (_, _, depth, leaves, *_) = self._searcher, root
        rows, min_rows = searcher.layout.bits(self._item_of >= 0), searcher.limits.min_rows
        leaves = UNLIMITED if depth < 30 and not searcher.fans and leaves >= 2**depth else leaves
        # The search drops the limits that do not bind, and its memo is keyed by those that it kept.
        for kept in (
            (depth, UNLIMITED),
            (UNLIMITED, UNLIMITED),
            (UNLIMITED, leaves),
            (depth, leaves),
        ):
            limits = *kept, min_rows
            if kernel.recalled_bound(searcher.memo, self._thread.stack, limits, rows) >= lower:
                break
        return self._finished([(0, 0, *limits, root[BOUND], 0)], [[0]])

    def of_search(self, budget: int) -> WrittenBound:
        """Of the budget, or else of the optimum, which is searched for here, part by part.

        Each part may at first take all the spare leaves. If that falls short, they are shared out.
        """
        searcher, parts = self._searcher, self._game.parts
        steps, places = self._paths()
        roots: list[list[int]] = [[] for _ in parts]
        most = self._problem.limits.leaves
        spare = _limit(most and max(most - len(parts) + 1, 1), MOST_LEAVES)

        def solved(at: int, leaves: int) -> int:
            rows, depth = np.unique(self._problem.merged[parts[at].rows]), _limit(parts[at].depth)
            is_implied = not searcher.fans and depth < 30 and leaves >= 2**depth
            limits = depth, UNLIMITED if is_implied else leaves, searcher.limits.min_rows
            for _ in threads.solve(Subproblem(rows, Limits(*limits), budget)):
                pass
            roots[at].append(len(steps))
            steps.append((*places[at], *limits, self._rates.cost(min(threads.lower, budget)), 0))
            return threads.lower

        with closing(SearchThreads(searcher, self._run.threads)) as threads:
            optima = [solved(at, spare) for at in range(len(parts))]
            is_shared = len(parts) > 1 and spare < UNLIMITED and sum(optima) < budget
            for at, optimum in enumerate(optima if is_shared else ()):
                for leaves in range(1, spare):
                    if solved(at, leaves) <= optimum:
                        break
        return self._finished(steps, roots)

    def _paths(self) -> tuple[list[Step], list[tuple[int, int]]]:
        """Steps that claim nothing, down to each part; and the parent and side that give it."""
        top, data = self._game.statement.top, self._game.statement.rows.data
        steps: list[Step] = [(0, 0, 0, 1, 0, 0, 0)]
        if top is None or top.size == 0:
            return [], [(0, 0)]
        reached = top.leaf_indices(data.columns, data.height)
        below: dict[int, list[int]] = {}
        for at in reversed(order := parents_first(top.nodes)):
            below[at] = [at, *(each for child in top.nodes[at].children for each in below[child])]
        items = {at: np.zeros(len(self._game.ledger.weights), np.bool_) for at in order}
        number_of = {0: 0}
        for at in order:
            items[at][self._game.item_of_row[np.isin(reached, below[at])]] = True
        for at in order:
            for child in top.nodes[at].children:
                self._run.poll()
                number_of[child] = len(steps)
                steps.append((number_of[at], self._side(items[at], items[child]), 0, 1, 0, 0, 0))
        leaves = (at for at, _ in preorder(top.nodes) if isinstance(top.nodes[at], Leaf))
        return steps, [steps[number_of[at]][:2] for at in leaves]

    def _side(self, parent: NDArray[np.bool_], child: NDArray[np.bool_]) -> int:
        items = self._game.items
        below = (np.append(0, np.cumsum(each[items.entering])) for each in (parent, child))
        ends, starts = items.entering_from[1:], items.entering_from[items.chains]
        of_parent, of_child = (each[ends] - each[starts] for each in below)
        passes = (of_parent == child.sum()) & (of_child == child.sum())
        fails = (of_parent == parent.sum() - child.sum()) & (of_child == 0)
        if not len(sides := np.flatnonzero(np.column_stack([passes, fails]))):
            raise Unprovable
        return int(sides[0])

    def _finished(self, steps: list[Step], roots: list[list[int]]) -> WrittenBound:
        game, rates, run, searcher, thread = (
            self._game,
            self._rates,
            self._run,
            self._searcher,
            self._thread,
        )
        node = new_node(game.items)
        most = max(step[3] if step[3] < UNLIMITED else 1 for step in steps)
        require_memory(run, 16 * most * len(node.tests))
        prices, sides = game.prices(*rates[:2]), rules.new_sides(node, most)
        crew = searching.Crew(
            searcher.memo, searcher.fan_rows, searcher.fan_rest, searcher.layout.tests
        )
        draft = kernel.new_draft(len(steps) + 2**12, 2**13)
        draft.steps[: len(steps)], draft.cells[kernel.STEPS] = steps, len(steps)
        arrays = game.items, prices, node, sides, self._bridge(node)
        while True:
            grow_memo(searcher.memo, 1, run)
            reason = kernel.extract(kernel.Work(*arrays, draft, crew, thread.stack, run.signals))
            if reason == searching.FINISHED:
                steps_done, used = draft.cells[kernel.STEPS], draft.cells[kernel.USED]
                return proof_of(
                    game, self._problem, rates, draft.steps[:steps_done], draft.uses[:used], roots
                )
            run.poll()
            if reason == kernel.REFUTED and rates.bonus:
                raise Unprovable
            if reason == kernel.REFUTED:
                raise InternalError(
                    "the engine's lower bound is wrong: the verifier's rules refute it"
                )
            if reason == searching.STACK_FULL:
                thread.grow()
            elif reason == kernel.DRAFT_FULL:
                draft = _longer(draft, run)

    def _bridge(self, node: Any) -> kernel.Bridge:
        """The search's sets may hold a row in several bits or in none, which a few sets reveal."""
        layout, items = self._searcher.layout, len(self._game.ledger.weights)
        owners = np.zeros(64 * layout.words, np.int64)  # each bit's item, plus 1
        for digit in range(items.bit_length()):
            bits = layout.bits(self._item_of + 1 >> digit & 1 == 1).astype("<u8").view(np.uint8)
            owners += np.unpackbits(bits, bitorder="little").astype(np.int64) << digit
        every = np.packbits(np.arange(64 * len(node.rows)) < items, bitorder="little")
        return kernel.new_bridge(
            self._game.items,
            node,
            layout.words,
            bits=np.argsort(owners, kind="stable").astype(np.int32),
            bits_from=np.cumsum(np.bincount(owners, minlength=items + 1)),
            everything=every.view("<u8").astype(np.uint64),
            ratio=float(self._rates.ratio),
            bonus=float(self._rates.bonus),
            branch=self._thread.branch,
            brancher=self._thread.brancher.address,
        )


def _longer(draft: kernel.Draft, run: Run) -> kernel.Draft:
    steps, used = (max(4 * int(draft.cells[at]), 2**12) for at in (kernel.STEPS, kernel.USED))
    if max(steps, used) > MOST_NUMBERS:
        raise MemoryError
    require_memory(run, 2 * (draft.steps.nbytes + draft.uses.nbytes))
    longer = kernel.new_draft(max(steps, len(draft.steps)), max(used, len(draft.uses)))
    longer.cells[:], longer.uses[: len(draft.uses)] = draft.cells, draft.uses
    longer.steps[: len(draft.steps)], longer.keys[: len(draft.keys)] = draft.steps, draft.keys
    reindex(longer, int(draft.cells[kernel.STEPS]))
    return longer
