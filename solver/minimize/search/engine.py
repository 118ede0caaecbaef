"""The search engine: a prover and an improver, on a thread each or taking turns."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from exactree.solver import kernels
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Engine, Entrant
from exactree.solver.runtime.run import GaveUp, Run

# Most problems are proven sooner than a second thread could help.
_IMPROVER_DELAY = 0.1
_HEAD_START = 1 << 20  # splits
_PROVER_SHARE = 4  # splits for each of the improver's, while they share a thread


class Search(Engine[SharedTarget]):
    name = "search"

    def entrants(self, shared: SharedTarget, run: Run, leads: bool) -> list[Entrant]:
        if run.threads == 1:
            return [Entrant(partial(_take_turns, shared, ("prove", "improve")))]
        return [
            Entrant(partial(_take_turns, shared, ("prove",))),
            Entrant(partial(_take_turns, shared, ("improve",)), _IMPROVER_DELAY),
        ]


def _take_turns(shared: SharedTarget, names: tuple[str, ...], board: Board, run: Run) -> None:
    shared.target(board, run)
    kernels.load("trees", run)
    from exactree.solver.minimize.search.improve import improve
    from exactree.solver.minimize.search.prove import prove

    strategies = {"prove": prove, "improve": improve}
    turns: dict[str, Iterator[int]] = {name: strategies[name](shared, board, run) for name in names}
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
