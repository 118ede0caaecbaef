"""The engine "search" for `minimize`.

A prover raises the lower bound on every thread, and takes turns with an improver, which looks for
smaller trees on one.
"""

from functools import partial

from exactree.problem.minimize.targets import RowsTarget
from exactree.solver import kernels
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant
from exactree.solver.runtime.run import GaveUp, Run
from exactree.solver.runtime.turns import Steps, finish, in_turns

# The prover does so many splits before the improver starts, and then so many for each of its.
_HEAD_START, _PROVER_SHARE = 1 << 20, 4
# On so many boxes a proof is unlikely and each split is slow, so the improver does most.
_LARGE_PLAN, _LARGE_PROVER_SHARE = 4000, 0.1
# On given rows, the search by tails is mostly the faster. That on boxes starts after so many
# of its steps, and does one split for so many more, which leaves it about a tenth of the time.
_ROWS_HEAD_START, _ROWS_SHARE = 1 << 19, 200
_FEW_PLANES = 32


class MinimizeSearch(Engine[SharedTarget]):
    """Branch and bound for the smallest tree that computes a given function."""

    name = "search"

    def entrants(self, shared: SharedTarget, run: Run, leads: bool) -> list[Entrant]:
        return [Entrant(partial(_solve, shared))]


def _solve(shared: SharedTarget, board: Board, run: Run) -> None:
    steps = _all_searches(shared, board, run)
    run.poll()
    finish(steps, run)
    if not board.closed:
        raise GaveUp


def _all_searches(shared: SharedTarget, board: Board, run: Run) -> Steps:
    """Give the searches that suit the problem, arranged in turns."""
    target = shared.target(board, run)
    shared.post_essential_planes(board, run)
    if not isinstance(target, RowsTarget) or shared.problem.objective == "depth":
        return _on_boxes(shared, board, run, _HEAD_START)
    prover = _or_give_up(_on_rows("prove", target, shared, board, run), run)
    improver = _or_give_up(_on_rows("improve", target, shared, board, run), run)
    on_rows = in_turns(board, prover, improver, lambda _: _PROVER_SHARE, 0)
    # Tails know nothing of a depth limit, and rows on few planes have many faces to prune by.
    planes = sum(axis.atoms - 1 for axis in target.grid)
    if shared.problem.max_depth is not None or planes <= _FEW_PLANES:
        on_boxes = _on_boxes(shared, board, run, _HEAD_START)
        return in_turns(board, on_boxes, on_rows, lambda _: _PROVER_SHARE, _ROWS_HEAD_START)
    on_boxes = _on_boxes(shared, board, run, _HEAD_START // _ROWS_SHARE)
    return in_turns(board, on_rows, on_boxes, lambda _: _ROWS_SHARE, _ROWS_HEAD_START)


def _on_boxes(shared: SharedTarget, board: Board, run: Run, head_start: int) -> Steps:
    prover = _or_give_up(_prove(shared, board, run), run)
    improver = _or_give_up(_improve(shared, board, run), run)
    if shared.diagram is None and len(shared.plan or ()) > _LARGE_PLAN:
        return in_turns(board, prover, improver, lambda _: _LARGE_PROVER_SHARE, 1)
    return in_turns(board, prover, improver, lambda _: _PROVER_SHARE, head_start)


def _or_give_up(steps: Steps, run: Run) -> Steps:
    """End the steps quietly if they run out of memory or give up, so that the others go on."""
    with run.without_failing():
        yield from steps


def _prove(shared: SharedTarget, board: Board, run: Run) -> Steps:
    kernels.load("trees", run)
    from exactree.solver.minimize.search.prove import prove

    yield from prove(shared, board, run)


def _improve(shared: SharedTarget, board: Board, run: Run) -> Steps:
    kernels.load("trees", run)
    from exactree.solver.minimize.search.improve import improve

    yield from improve(shared, board, run)


def _on_rows(job: str, target: RowsTarget, shared: SharedTarget, board: Board, run: Run) -> Steps:
    kernels.load("rows", run)
    from exactree.solver.minimize.rows import turns

    yield from {"prove": turns.prove, "improve": turns.improve}[job](target, shared, board, run)
