"""Find smaller trees where a proof may be out of reach."""

from collections.abc import Iterator
from itertools import count

from exactree.problem.boxes import Box, Router
from exactree.problem.minimize.problem import cost_of
from exactree.problem.minimize.targets import Target
from exactree.problem.plan import Plan, depths, leaves_of
from exactree.solver.minimize.search.boxes import searcher_on
from exactree.solver.minimize.search.prove import whole_searcher
from exactree.solver.minimize.search.searcher import BoxSearcher
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import GaveUp, Run

_FIRST_WINDOW = 12  # leaves
_WINDOW_WORK = 400  # splits, for each leaf of a window and each round
_SET_UP_WORK = 2000  # what building a window's searcher is worth, in splits
_BEAM_WORK = 1 << 18
_LARGEST_BEAM = 3000  # leaves
_BOXES_PER_LEAF = 64


def improve(shared: SharedTarget, board: Board, run: Run) -> Iterator[int]:
    """Look for smaller trees, and post them.

    Each round rebuilds larger windows of the best tree, and searches the whole more widely.

    Yields the work done after each slice of it.
    """
    target = shared.target(board, run)
    allowance = run.memory_bytes // 4
    whole = shared.pristine
    for number in count():
        plan = board.plan or shared.plan or []
        yield from _rebuild(
            plan, _FIRST_WINDOW * 3 ** min(number, 12), number, shared, target, board, run
        )
        if whole is None and leaves_of(plan) <= _LARGEST_BEAM:
            whole = whole_searcher(shared, target, run, allowance // 4)
        if whole is not None:
            yield from _beam(whole.narrowed(number + 2, allowance), number, shared, board, run)
        yield _SET_UP_WORK


def _beam(
    beam: BoxSearcher, number: int, shared: SharedTarget, board: Board, run: Run
) -> Iterator[int]:
    max_depth = shared.problem.max_depth
    for _ in range(3 ** min(number, 20)):
        left = beam.solve(board.upper, max_depth, _BEAM_WORK)
        if beam.bounds(max_depth).upper < board.upper:
            board.offer(beam.plan(max_depth), "search")
        run.poll()
        yield _BEAM_WORK - max(left, 0)
        if left >= 0:
            return


def _rebuild(
    plan: Plan,
    most_leaves: int,
    number: int,
    shared: SharedTarget,
    target: Target,
    board: Board,
    run: Run,
) -> Iterator[int]:
    """Solve each largest subtree with at most so many leaves on its own region."""
    max_depth = shared.problem.max_depth
    depth_at = list(depths(plan))
    rebuilt: Plan = []
    copied = 0
    try:
        for start, end, region in _windows(Router(plan, shared.problem.grid), most_leaves):
            run.poll()
            window = plan[start:end]
            room = None if max_depth is None else max(max_depth - depth_at[start], 0)
            work = _WINDOW_WORK * len(window) * (number + 1)
            better = _minimized(window, target.window(region, window), room, work, shared, run)
            rebuilt += plan[copied:start] + better
            copied = end
            yield _SET_UP_WORK + work // 8
    finally:
        board.offer(rebuilt + plan[copied:], "search")


def subtree_ends(children: list[list[int]]) -> list[int]:
    """For each step of a plan, where its subtree ends."""
    ends = list(range(1, len(children) + 1))
    for at in reversed(range(len(ends))):
        if children[at]:
            ends[at] = ends[children[at][-1]]
    return ends


def _windows(router: Router, most_leaves: int) -> Iterator[tuple[int, int, Box]]:
    """The slices of the plan, in order, with their regions. The root is left to the beam."""
    ends = subtree_ends(router.children)
    stack = router.below(0, {})[::-1]
    while stack:
        at, region = stack.pop()
        if ends[at] - at >= 2 * most_leaves:
            stack += router.below(at, region)[::-1]
        elif ends[at] - at > 3:
            yield at, ends[at], region


def _minimized(
    window: Plan, target: Target, max_depth: int | None, work: int, shared: SharedTarget, run: Run
) -> Plan:
    boxes = target.cover(_BOXES_PER_LEAF * len(window), run.poll)
    if boxes is None or not len(boxes.labels):
        return window
    allowance = run.memory_bytes // 8
    budget = cost_of(window, shared.problem.objective)
    try:
        exact = searcher_on(boxes, target.is_total, shared.problem, run, allowance)
        for searcher in (exact.narrowed(2, allowance), exact):
            searcher.solve(budget, max_depth, work)
            if (cost := searcher.bounds(max_depth).upper) < budget:
                window, budget = searcher.plan(max_depth), cost
    except (MemoryError, GaveUp):
        pass  # smaller windows have had their turn
    return window
