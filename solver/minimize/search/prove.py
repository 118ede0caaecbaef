"""Raise the lower bound until it meets the best tree."""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from exactree.problem.boxes import all_values
from exactree.problem.constraints import feasible_parts
from exactree.problem.minimize.targets import Boxes, Target, TreeTarget
from exactree.problem.plan import Plan
from exactree.solver.minimize.search.boxes import searcher_on
from exactree.solver.minimize.search.searcher import EVERY_TEST, BoxSearcher
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import GaveUp, Run

# Work is counted in splits, never in seconds, so that one thread always finds the same tree.
_FIRST_WORK = 1 << 16
_EXAMPLE_WORK = 1 << 20
_MOST_BOXES = 30_000
# Without faces to prune by, a few well-chosen examples are cheaper than all of them.
_MOST_PARTIAL_CELLS = 1 << 21
_NEW_EXAMPLES = 8


def prove(shared: SharedTarget, board: Board, run: Run) -> Iterator[int]:
    """Search for the optimum, post bounds and trees, and yield the work of each slice."""
    target = shared.target(board, run)
    allowance = run.memory_bytes * 5 // 8
    if shared.diagram is not None:
        yield from _close(shared.diagram, shared, board, run)
        if board.closed or shared.pristine is not None:
            return
        shared.diagram = None  # its smallest tree has subsets, and the family has none
    elif (present := _without_missing(shared, target, run, allowance)) is not None:
        yield from _close(present, shared, board, run, gives_trees=False)
        del present
    if board.closed:
        return
    searcher = whole_searcher(shared, target, run, allowance)
    if searcher is None:
        shared.post_witnessed_bound(board, run)
        yield from _by_examples(shared, target, board, run, allowance)
    else:
        yield from _close(searcher, shared, board, run)
        if not board.closed:
            raise GaveUp  # there were too many subsets to try them all


def _without_missing(
    shared: SharedTarget, target: Target, run: Run, allowance: int
) -> BoxSearcher | None:
    """Set up a search on the points with no missing value, if that would help.

    A tree for the function also serves the points with no missing value. There the strongest bounds
    apply, and the optimum is often the same.
    """
    axes = enumerate(shared.problem.grid)
    region = {at: all_values(a) for at, a in axes if a.ordered and a.feature.missing}
    if not region or not isinstance(target, TreeTarget):
        return None
    present = target.window(region, target.plan)
    has_points = (
        next(feasible_parts(region, target.constraints, target.grid, run.poll), None) is not None
    )
    return whole_searcher(shared, present, run, allowance) if has_points else None


def whole_searcher(
    shared: SharedTarget, target: Target, run: Run, allowance: int
) -> BoxSearcher | None:
    """Set up a search on boxes that cover the whole function, if they are few enough."""
    planes = sum(axis.atoms - 1 for axis in shared.problem.grid)
    most = _MOST_BOXES if target.is_total else min(_MOST_BOXES, _MOST_PARTIAL_CELLS // (planes + 1))
    if (boxes := target.cover(most, run.poll)) is None:
        return None
    try:
        return searcher_on(boxes, target.is_total, shared.problem, run, allowance)
    except MemoryError:
        return None


def _close(
    searcher: BoxSearcher, shared: SharedTarget, board: Board, run: Run, gives_trees: bool = True
) -> Iterator[int]:
    """Look for a tree below the incumbent. Raising the budget by steps instead would give better
    bounds early on, but takes three to five times as long to finish."""
    max_depth = shared.problem.max_depth
    # What holds without the depth limit bounds the search under it.
    limits: list[int | None] = [None] if max_depth is None else [None, max_depth]
    board.raise_bound(searcher.bounds(None).lower, "search")
    work = _FIRST_WORK // 4  # a short slice, since the other threads wait for its end
    with ExitStack() as stack:
        if shared.keeps_memos and searcher.space.is_plain and not searcher.space.is_diagram:
            stack.callback(shared.searchers.append, searcher)
        stack.callback(searcher.rest)
        while limits and not board.closed:
            for limit in limits[:]:
                left = searcher.solve(board.upper, limit, work)
                lower, upper = searcher.bounds(limit)
                if gives_trees and upper < board.upper:
                    board.offer(searcher.plan(limit), "search")
                if searcher.width == EVERY_TEST:
                    board.raise_bound(lower, "search")
                if lower >= min(upper, board.upper):
                    limits.remove(limit)
                run.poll()
                others, searcher.work_of_others = searcher.work_of_others, 0
                yield work - max(left, 0) + others
            # Each slice starts again from the root, so slices grow until that costs little.
            work = max(work + work // 4, _FIRST_WORK)
            if limits and not board.closed:
                searcher.enlist(run.threads)


def _by_examples(
    shared: SharedTarget, target: Target, board: Board, run: Run, allowance: int
) -> Iterator[int]:
    """Search on a growing set of examples.

    The smallest tree for some of the points is a lower bound, and the optimum if it is right on the
    rest. Add points on which it is wrong until it is.
    """
    problem, max_depth = shared.problem, shared.problem.max_depth
    nowhere = np.zeros((0, len(problem.grid)), np.int32)
    examples = Boxes(nowhere, nowhere, np.zeros(0, np.int32))
    plan: Plan = [0]
    while not board.closed:
        wrong = target.counterexamples(plan, _NEW_EXAMPLES, run.poll)
        if not len(wrong.labels):
            board.offer(plan, "search")
            if not board.closed:
                raise GaveUp  # there were too many subsets to try them all
            return
        examples = examples.joined(wrong)
        searcher = searcher_on(examples, False, problem, run, allowance)
        searcher.accept(board.lower, max_depth)
        done = False
        while not done:
            lower, upper = searcher.bounds(max_depth)
            left = searcher.solve(min(lower + 1, board.upper), max_depth, _EXAMPLE_WORK)
            lower, upper = searcher.bounds(max_depth)
            if searcher.width == EVERY_TEST:
                board.raise_bound(lower, "search")
            run.poll()
            yield _EXAMPLE_WORK - max(left, 0) + _FIRST_WORK // 16
            done = lower >= min(upper, board.upper)
        if upper > lower:
            if not board.closed:
                raise GaveUp
            return
        plan = searcher.plan(max_depth)
