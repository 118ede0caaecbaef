"""The search engine: a prover on every thread, which takes turns with an improver on one."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from exactree.problem.minimize.targets import RowsTarget
from exactree.solver import kernels
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant
from exactree.solver.runtime.run import GaveUp, Run

_HEAD_START = 1 << 20  # splits
_PROVER_SHARE = 4  # splits for each of the improver's
# On so many boxes a proof is unlikely and each split is slow, so the improver pays less.
_LARGE_PLAN, _LARGE_PRICE = 4000, 0.1
# On given rows, the search by tails is mostly the faster. That on boxes starts after so many
# of its steps, and pays so many for a split, which leaves it about a tenth of the time.
_ROWS_HEAD_START, _ROWS_PRICE = 1 << 19, 200
_FEW_PLANES = 32

Slices = Generator[int, None, None]  # it yields the work done after each slice of it


class Search(Engine[SharedTarget]):
    name = "search"

    def entrants(self, shared: SharedTarget, run: Run, leads: bool) -> list[Entrant]:
        return [Entrant(partial(_take_turns, shared))]


@dataclass(eq=False)
class _Turn:
    """Whoever has spent least goes next, and pays `price` for each unit of its work."""

    slices: Slices
    price: float = 1
    spent: float = 0


def _take_turns(shared: SharedTarget, board: Board, run: Run) -> None:
    turns = _turns(shared, board, run)
    try:
        while turns and not board.closed:
            run.poll()
            turn, work = min(turns, key=lambda turn: turn.spent), None
            with suppress(MemoryError, GaveUp):
                work = next(turn.slices, None)
            if work is None:
                turns.remove(turn)
            else:
                turn.spent += work * turn.price
    finally:
        for turn in turns:
            turn.slices.close()  # an improver then posts what it has so far
    if not board.closed:
        raise GaveUp


def _turns(shared: SharedTarget, board: Board, run: Run) -> list[_Turn]:
    target = shared.target(board, run)
    shared.post_essential_planes(board, run)
    leads = run.team is None or run.team.leads  # the leader's trees reach all
    turns = [_Turn(_prove(shared, board, run))]
    if leads and shared.diagram is None and len(shared.plan or ()) > _LARGE_PLAN:
        turns.append(_Turn(_improve(shared, board, run), _LARGE_PRICE, 1))
    elif leads:
        turns.append(_Turn(_improve(shared, board, run), _PROVER_SHARE, _HEAD_START))
    if leads and isinstance(target, RowsTarget) and shared.problem.objective != "depth":
        # Tails know nothing of a depth limit, and rows on few planes have many faces to prune by.
        planes = sum(axis.atoms - 1 for axis in target.grid)
        assists = shared.problem.max_depth is not None or planes <= _FEW_PLANES
        for turn in [] if assists else turns:
            turn.price, turn.spent = turn.price * _ROWS_PRICE, turn.spent + _ROWS_HEAD_START
        price, start = (_PROVER_SHARE, _ROWS_HEAD_START) if assists else (1, 0)
        turns.append(_Turn(_on_rows("prove", target, shared, board, run), price, start))
        price *= _PROVER_SHARE
        turns.append(_Turn(_on_rows("improve", target, shared, board, run), price, start))
    return turns


def _prove(shared: SharedTarget, board: Board, run: Run) -> Slices:
    kernels.load("trees", run)
    from exactree.solver.minimize.search.prove import prove

    yield from prove(shared, board, run)


def _improve(shared: SharedTarget, board: Board, run: Run) -> Slices:
    kernels.load("trees", run)
    from exactree.solver.minimize.search.improve import improve

    yield from improve(shared, board, run)


def _on_rows(job: str, target: RowsTarget, shared: SharedTarget, board: Board, run: Run) -> Slices:
    kernels.load("rows", run)
    from exactree.solver.minimize.rows import turns

    yield from {"prove": turns.prove, "improve": turns.improve}[job](target, shared, board, run)
