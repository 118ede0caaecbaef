"""The search engine: a prover on every thread, which takes turns with an improver on one."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from exactree.solver import kernels
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant
from exactree.solver.runtime.run import GaveUp, Run

_HEAD_START = 1 << 20  # splits
_PROVER_SHARE = 4  # splits for each of the improver's


class Search(Engine[SharedTarget]):
    name = "search"

    def entrants(self, shared: SharedTarget, run: Run, leads: bool) -> list[Entrant]:
        return [Entrant(partial(_take_turns, shared))]


def _take_turns(shared: SharedTarget, board: Board, run: Run) -> None:
    shared.target(board, run)
    kernels.load("trees", run)
    from exactree.solver.minimize.search.improve import improve
    from exactree.solver.minimize.search.prove import prove

    turns: dict[str, Iterator[int]] = {"prove": prove(shared, board, run)}
    if run.team is None or run.team.leads:  # the leader's trees reach all
        turns["improve"] = improve(shared, board, run)
    spent = {"prove": 0, "improve": _HEAD_START}
    try:
        while turns and not board.closed:
            run.poll()
            name = min(turns, key=spent.__getitem__)
            work = None
            with suppress(MemoryError, GaveUp):
                work = next(turns[name], None)
            if work is None:
                del turns[name]
            else:
                spent[name] += work * (_PROVER_SHARE if name == "improve" else 1)
    finally:
        turns.clear()  # an improver that is closed posts what it has so far
    if not board.closed:
        raise GaveUp
