"""The search engine: a prover and an improver, on a thread each or taking turns."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from exactree.solver import kernels
from exactree.solver.board import Board
from exactree.solver.engines.shrink.task import Task
from exactree.solver.race import Entrant
from exactree.solver.run import Run

# Most problems are proven sooner than a second thread could help.
_IMPROVER_DELAY = 0.1
_HEAD_START = 1 << 20  # splits
_PROVER_SHARE = 4  # splits for each of the improver's, while they share a thread


def entrants(task: Task, threads: int) -> list[Entrant]:
    if threads == 1:
        return [Entrant(partial(_take_turns, task, ("prove", "improve")))]
    return [
        Entrant(partial(_take_turns, task, ("prove",))),
        Entrant(partial(_take_turns, task, ("improve",)), _IMPROVER_DELAY),
    ]


def _take_turns(task: Task, names: tuple[str, ...], board: Board, run: Run) -> None:
    task.target(board, run)
    kernels.load("trees", run)
    from exactree.solver.engines.shrink.improve import improve
    from exactree.solver.engines.shrink.prove import prove

    strategies = {"prove": prove, "improve": improve}
    turns: dict[str, Iterator[int]] = {name: strategies[name](task, board, run) for name in names}
    spent = {"prove": 0, "improve": _HEAD_START}
    try:
        while turns and not board.closed:
            run.poll()
            name = min(turns, key=spent.__getitem__)
            work = None
            with suppress(MemoryError):
                work = next(turns[name], None)
            if work is None:
                del turns[name]
            else:
                spent[name] += work * (_PROVER_SHARE if name == "improve" else 1)
    finally:
        turns.clear()  # an improver that is closed posts what it has so far
    if not board.closed:
        raise MemoryError
