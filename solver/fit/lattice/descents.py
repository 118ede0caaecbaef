"""Builds a problem's lattice, and runs two descents on it: for the bound, and for better trees."""

from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan
from exactree.solver.fit.lattice.size import Size, needs_every_label
from exactree.solver.fit.listing.linear import Guide
from exactree.solver.fit.listing.lister import Lister, looseness_of
from exactree.solver.fit.listing.walker import LOOSE_SUMS, READING_WORK
from exactree.solver.fit.relay import SEARCH_WORK
from exactree.solver.fit.search.memory import lengthen, require_memory
from exactree.solver.kernels.fit.lattice import layout
from exactree.solver.kernels.fit.lattice.build import build
from exactree.solver.kernels.fit.lattice.descent import BEST, STUCK, Descent, advance
from exactree.solver.kernels.fit.listing.graph import DONE, FOUND, SLOTS_FULL
from exactree.solver.kernels.fit.listing.options import ANY, ONE_BEST
from exactree.solver.kernels.fit.stack import UNLIMITED
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run
from exactree.solver.runtime.turns import Steps, in_turns

_BYTES_FOR_A_WAY = 50  # at the usual distance between the bound on ways and their number
_SLICE = 10_000_000  # of work
_FIRST_STEP, _GROWTH = 64, 1.6  # The first limit is past the bound by this part of the gap.


class TooClose(Exception):
    """Only exact arithmetic can tell whether some tree complies, which the lattice lacks."""


class Descents:
    def __init__(self, problem: FitProblem, size: Size, board: Board, run: Run) -> None:
        require_memory(run, _BYTES_FOR_A_WAY * size.ways)
        labelling = ANY if needs_every_label(problem) else ONE_BEST
        guide = Guide(problem.without_rules())
        self._lister = lister = Lister(problem, guide, labelling, problem.most_leaves, run)
        self._problem, self._size, self._board, self._run = problem, size, board, run
        depth = UNLIMITED if size.depth is None else size.depth
        capacity = layout.Capacity(depth, size.nodes, size.leaf_ways, size.ways)
        self._lattice = layout.new_lattice(lister.graph, *_geometry(lister), capacity)

    def steps(self) -> Steps:
        """It closes the board, or raises TooClose."""
        yield SEARCH_WORK
        yield from self._lister.drive(build, self._lattice)
        problem, most_axes = self._problem, self._problem.outline.most_axes
        matrix, bounds = problem.inequalities.scaled()
        self._prices = layout.new_prices(self._lattice, self._size.leaves, matrix)
        self._demands = layout.Demands(
            bounds + LOOSE_SUMS,
            UNLIMITED if most_axes is None else most_axes,
            looseness_of(problem),
        )
        self._ways, self._multipliers = layout.all_ways(self._lattice), np.zeros(len(bounds))
        yield 10 * len(self._ways)
        yield from self._descend(self._board.upper, is_only_the_root=True)
        diving = self._descend(self._board.upper)
        yield from in_turns(self._board, self._rising(), diving, lambda _: 1, 0)

    def _rising(self) -> Steps:
        """A low limit leaves few ways, and the first that any tree is under gives the best."""
        board = self._board
        step = max((board.upper - board.lower) / _FIRST_STEP, 2 * self._problem.doubt + 1)
        while not board.closed:
            yield from self._descend(board.lower + int(step))
            step *= _GROWTH

    def _descend(self, reach: int, is_only_the_root: bool = False) -> Steps:
        """Find the best tree that costs less than `reach`, or raise the bound to that."""
        board, floor, doubt = self._board, self._lister.floor, self._problem.doubt
        descent = layout.new_descent(
            self._lattice, self._prices, self._demands, self._ways, self._multipliers
        )
        descent.limit = reach - floor
        yield len(self._ways) + SEARCH_WORK // 20
        while not board.closed:
            descent.limit = min(descent.limit, board.upper - doubt - floor)
            reason = yield from self._advance(descent, 1 if is_only_the_root else _SLICE)
            if reason == DONE:
                is_met = reach >= board.upper - doubt
                board.raise_bound(board.upper if is_met else reach - doubt, "search")
                return
            if is_only_the_root and descent.depth == 1:
                root = descent.levels[1]
                self._ways = descent.listed[root["start"] : root["end"]].copy()
                self._multipliers = descent.multipliers[1].copy()
                board.raise_bound(min(int(root["bound"]) + floor - doubt, board.upper), "search")
                return

    def _advance(self, descent: Descent, work: int) -> Generator[int, None, int]:
        stack, board = self._lattice.graph.stack, self._board
        before = stack.work
        reason = advance(descent, before + work, self._run.signals)
        done = stack.work - before + 1
        if reason == FOUND:
            board.offer(self._plan(descent), "search")
            done += READING_WORK
        claimed = descent.limit + self._lister.floor + self._problem.doubt
        if reason == STUCK or (reason == FOUND and board.upper > claimed):
            raise TooClose
        if reason == SLOTS_FULL:
            is_deep = descent.depth + 1 == len(descent.levels)
            names = ("levels", "cones", "multipliers") if is_deep else ("listed",)
            lengthen([(descent, n, 2 * len(getattr(descent, n))) for n in names], self._run)
        yield done
        return reason

    def _plan(self, descent: Descent) -> Plan:
        ways = self._lattice.ways[descent.trees[BEST, 0, : descent.sizes[BEST]]].tolist()
        by_node, leaves = {node: rest for node, *rest in ways}, self._lattice.graph.leaves
        plan: Plan = []
        pending = [0]
        while pending:
            test, left, right = by_node[pending.pop()]
            plan.append(int(leaves[left]["label"]) if test < 0 else self._lister.cuts[test])
            pending += [] if test < 0 else [right, left]
        return plan


def _geometry(lister: Lister) -> tuple[list[layout.AxisAtoms], list[Any], NDArray[np.intp]]:
    """Give the axes, the tests and the rows, with the atoms that no test tells apart made one."""
    problem, cuts, inequalities = lister.problem, lister.cuts[1:], lister.problem.inequalities
    directions = problem.outline.directions * problem.loss.output_sign
    axes: list[layout.AxisAtoms] = []
    tests: list[Any] = [None] * len(cuts)
    # Rows that move an inequality the most come first. Those that move none need no branch.
    pulls = np.abs(inequalities.rates.amounts @ inequalities.matrix.T).max(axis=1, initial=0)
    is_counted = inequalities.rates.amounts.any(axis=1)
    order = np.flatnonzero(is_counted)[np.argsort(-pulls[is_counted], stable=True)]
    rows = np.empty((len(order), len(problem.grid)), np.intp)
    for at, axis in enumerate(problem.grid):
        own, kinds = [t for t, cut in enumerate(cuts) if cut.axis == at], np.arange(axis.atoms)
        is_first = np.array([cuts[test].children_of(axis, kinds) == 0 for test in own], np.bool_)
        if not own:
            kinds = np.zeros_like(kinds)
        elif not axis.ordered:
            is_first, kinds = np.unique(is_first, return_inverse=True, axis=1)
        atoms = kinds.ravel()[problem.atoms[:, at]]
        masses: Any = np.bincount(atoms, problem.counts, kinds.max() + 1)
        axes.append(layout.AxisAtoms(min(axis.size, len(masses)), masses, int(directions[at])))
        rows[:, at] = atoms[order]
        for test, sides in zip(own, is_first, strict=True):
            tests[test] = at, sides
    return axes, tests, rows
