"""Run an outside solver in a child, which is the only way to stop one at once."""

import atexit
import os
import signal
import socket
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from exactree.model.errors import InternalError
from exactree.solver.external.oracle import Backend
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.child import Child
from exactree.solver.runtime.run import Run

_WATCH_SECONDS = 0.01
_PARTING_SECONDS = 0.05
_MOST_IDLE_GROWTH = 200 * 2**20


class _Solver:
    def __init__(self, engine: Backend) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._child = Child(__package__, engine, str(theirs.fileno()), fds=(theirs.fileno(),))
        self.connection = Connection(ours.detach())
        self._process = psutil.Process(self._child.process.pid)
        self.memory_at_rest: int | None = None

    @property
    def is_alive(self) -> bool:
        return self._child.process.poll() is None

    def memory(self) -> int:
        with suppress(psutil.Error):
            return self._process.memory_info().rss
        return 0

    def receive(self, run: Run, allowance: int, board: Board) -> tuple[str, Any]:
        while not self.connection.poll(_PARTING_SECONDS if board.closed else _WATCH_SECONDS):
            run.poll()
            if self.memory_at_rest is not None:
                grown = self.memory() - self.memory_at_rest
                if grown > min(allowance, run.memory_bytes - run.memory_used):
                    raise MemoryError
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            # The kernel kills what takes too much memory, and C++ aborts when it is refused any.
            if (status := self._child.process.wait()) in (-signal.SIGKILL, -signal.SIGABRT):
                raise MemoryError from None
            raise InternalError(f"an outside solver ended with the status {status}") from None

    def end(self) -> None:
        self._child.end()
        self.connection.close()


# Starting a child takes longer than most small problems, so one of each kind is kept.
_idle: dict[Backend, _Solver] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _end_idle() -> None:
    for solver in _idle.values():
        solver.end()


def relay(
    engine: Backend,
    strategy: str,
    statement: object,
    threads: int,
    allowance: int,
    board: Board,
    run: Run,
) -> Any:
    """Have a child call `strategy` ("module:function"), post on the board what it finds, and give
    what it returns."""
    solver = _idle.pop(engine, None)
    if solver is not None and not solver.is_alive:
        solver.end()
        solver = None
    solver = solver or _Solver(engine)
    kind = None
    try:
        if solver.memory_at_rest is None:
            solver.receive(run, allowance, board)
            solver.memory_at_rest = solver.memory()
        solver.connection.send((strategy, statement, threads))
        while True:
            kind, content = solver.receive(run, allowance, board)
            if kind == "done":
                return content
            if kind == "failed":
                raise content
            if kind == "plan":
                board.offer(content, engine)
            else:
                board.raise_bound(content, engine)
            solver.connection.send((board.lower, board.upper, board.closed))
            if not board.closed:
                run.poll()
    finally:
        is_lean = solver.memory() - (solver.memory_at_rest or 0) < _MOST_IDLE_GROWTH
        if not (kind == "done" and is_lean and _idle.setdefault(engine, solver) is solver):
            solver.end()
