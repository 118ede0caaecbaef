"""Run engines side by side until the board closes or a limit is reached."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from exactree.model.errors import InternalError
from exactree.polling import polling
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import Entrant
from exactree.solver.runtime.run import GaveUp, Run, Stopped
from exactree.solver.runtime.signals import POLLS_LEFT

T = TypeVar("T")

_WATCH_SECONDS = 0.01
_REPORT_SECONDS = 0.1
_HEARTBEAT_SECONDS = 1.0
# An engine that is inside a long library call is left to finish it alone.
_PARTING_SECONDS = 0.3
_MOMENT_SECONDS, _MOMENT_POLLS = 0.01, 5000


def race(
    entrants: Sequence[Entrant], board: Board, run: Run, report: Callable[[], object] | None = None
) -> None:
    """Run the entrants on threads until the board closes or a limit is reached.

    Afterwards `run.stopped_by` is None exactly if the board is closed.

    `report` is called on this thread when the board has changed, now and then otherwise, and at the
    end, so that what follows the race cannot lose what it found.
    """
    waiting = sorted(entrants, key=lambda entrant: entrant.delay)
    threads: list[threading.Thread] = []
    outcomes: list[BaseException | None] = []
    reporter, ended_early = _Reporter(board, report), 0
    began, board.tally = run.seconds, run.tally
    run.end_preparation()

    def attempt(solve: Callable[[Board, Run], None]) -> BaseException | None:
        try:
            with polling(run.poll):
                solve(board, run)
        except BaseException as error:
            return error
        return None

    def work(entrant: Entrant) -> None:
        outcomes.append(attempt(entrant.solve))
        board.changed.set()

    try:
        opening = waiting[0].opening if waiting and not (board.closed or run.is_over()) else None
        if opening and (error := attempt(opening)):
            outcomes.append(error)
            ended_early, waiting = 1, waiting[1:]
        while not (board.closed or run.is_over() or _first_fault(outcomes)):
            idle = len(outcomes) == len(threads) + ended_early
            if waiting and (idle or run.seconds - began >= waiting[0].delay):
                threads.append(threading.Thread(target=work, args=[waiting.pop(0)], daemon=True))
                threads[-1].start()
            elif idle:
                run.is_over()  # an engine may have been the first to see a limit
                break
            else:
                reporter.report_if_due()
                board.changed.wait(_WATCH_SECONDS)
                board.changed.clear()
    finally:
        run.halt()
        parting = time.monotonic() + _PARTING_SECONDS
        for thread in threads:
            thread.join(max(0.0, parting - time.monotonic()))
    if fault := _first_fault(outcomes):
        raise fault
    if board.closed:
        run.stopped_by = None
    elif any(isinstance(outcome, MemoryError) for outcome in outcomes):
        run.halt("memory")
    elif any(isinstance(outcome, GaveUp) for outcome in outcomes):
        run.halt("memory" if run.lacked_memory else "size")
    elif run.stopped_by is None:
        raise InternalError("every engine returned before a limit was reached")
    reporter.report_last_change()


def settled_at_once(entrant: Entrant, board: Board, run: Run) -> bool:
    """Give an entrant a few milliseconds on this thread, since starting another takes longer than
    a small problem does. Unless it closes the board it leaves no trace, so that the clock
    decides nothing."""
    trial = board.copy()
    with run.stage(_MOMENT_SECONDS) as stage, polling(stage.poll):
        stage.tally, stage.threads = trial.tally, 1
        # No thread watches the clock for the kernels, so they count their polls.
        stage.signals[POLLS_LEFT] = stage.signals[POLLS_LEFT] or _MOMENT_POLLS
        with suppress(Stopped, MemoryError, GaveUp):
            entrant.solve(trial, stage)
    if trial.closed:
        board.adopt(trial)
        run.tally = trial.tally
    return trial.closed


def within_limits(work: Callable[[], T], run: Run) -> T | None:
    """Watch the limits while a function that polls them works. None if one was reached."""
    board, results = Board(lambda _: 0, 1), []

    def solve(_board: Board, _run: Run) -> None:
        results.append(work())
        board.raise_bound(1)

    race([Entrant(solve)], board, run)
    return results[0] if results else None


def _first_fault(outcomes: list[BaseException | None]) -> BaseException | None:
    expected = Stopped | MemoryError | GaveUp
    return next((o for o in outcomes if o and not isinstance(o, expected)), None)


class _Reporter:
    def __init__(self, board: Board, report: Callable[[], object] | None) -> None:
        self._board = board
        self._report = report
        self._reported = (-1, -1)
        self._last = -_HEARTBEAT_SECONDS

    def report_last_change(self) -> None:
        if self._report is not None and self._reported != (self._board.lower, self._board.upper):
            self._report()

    def report_if_due(self) -> None:
        state = (self._board.lower, self._board.upper)
        pause = _HEARTBEAT_SECONDS if state == self._reported else _REPORT_SECONDS
        if self._report is not None and time.monotonic() - self._last >= pause:
            self._report()
            self._reported, self._last = state, time.monotonic()
