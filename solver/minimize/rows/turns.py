"""A prover and an improver for given rows. Each yields the work done after each slice of it."""

import zlib
from collections.abc import Generator
from itertools import count

from exactree.problem.minimize.problem import CEILING
from exactree.problem.minimize.targets import RowsTarget
from exactree.problem.plan import Plan, children_of, depth_of, depths, route, size_of
from exactree.solver.minimize.rows.searcher import RowSearcher
from exactree.solver.minimize.search.improve import subtree_ends
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run

_MEMO_BYTES = 1 << 26
_WINDOW_MEMO_BYTES = 1 << 22
_FIRST_WORK = 1 << 14  # for each subtree
_LARGEST_WINDOW = 40  # tests


def prove(
    target: RowsTarget, shared: SharedTarget, board: Board, run: Run
) -> Generator[int, None, None]:
    """Refute one size after another. Each takes about twice as long as the one before."""
    searcher = None
    while not board.closed:
        known, size = board.plan or shared.plan or [], board.lower + 1
        if searcher is None or searcher.known is not known:
            searcher = RowSearcher(target, known, shared.problem, run, _MEMO_BYTES)
        if not searcher.has_all_tests:
            return
        if plan := (yield from searcher.tree_below(size)):
            board.offer(plan, "search")
            return  # unless it is too deep, it is optimal
        if searcher.has_all_tests:
            board.raise_bound(size, "search")


def improve(
    target: RowsTarget, shared: SharedTarget, board: Board, run: Run
) -> Generator[int, None, None]:
    """Look for a smaller tree on the rows of each subtree, with more work in each round."""
    settled: set[tuple[int, int]] = set()  # the size that some rows need, and a hash of those rows
    for number in count():
        is_open, plan, at = False, Plan(), CEILING
        while at:
            run.poll()
            if plan is not (latest := board.plan or shared.plan or []):
                plan, reached = latest, route(latest, target.grid, target.atoms)
                depth_at, ends = list(depths(plan)), subtree_ends(children_of(plan))
            at = min(at, len(plan)) - 1
            if not 2 <= (size := (ends[at] - at) // 2) <= _LARGEST_WINDOW:
                continue
            held = ((at <= reached) & (reached < ends[at])).nonzero()[0]
            if (size, key := zlib.crc32(held.tobytes())) in settled or not len(held):
                continue
            rows = RowsTarget(target.atoms[held], target.labels[held], target.grid)
            window = plan[at : ends[at]]
            searcher = RowSearcher(rows, window, shared.problem, run, _WINDOW_MEMO_BYTES)
            better, is_best = yield from _shrunk(searcher, _FIRST_WORK * 4**number)
            room = shared.problem.max_depth
            fits = room is None or depth_at[at] + depth_of(better) <= room
            if is_best:
                settled.add((size_of(better) if fits else size, key))
            if is_smaller := fits and better is not window:
                board.offer([*plan[:at], *better, *plan[ends[at] :]], "search")
            is_open |= is_smaller or not is_best
        if not is_open:
            return


def _shrunk(searcher: RowSearcher, work: int) -> Generator[int, None, tuple[Plan, bool]]:
    """The smallest tree found within the work, and whether the search came to its end."""
    best = searcher.known
    steps = searcher.tree_below(size_of(best))
    while work > 0:
        try:
            work -= (done := next(steps))
            yield done
        except StopIteration as end:
            if end.value is None:
                return best, True
            steps = searcher.tree_below(size_of(best := end.value))
    return best, False
