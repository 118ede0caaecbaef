"""The parent's side of one child: start it, give it tasks, watch it and end it."""

import contextlib
import logging
import multiprocessing.forkserver
import os
import threading
import time
from collections.abc import Iterator, Mapping
from ctypes import c_bool
from typing import Any, Literal

import psutil

from exactree.api.children.loop import serve_tasks
from exactree.api.children.messages import Fault, Returned, Started
from exactree.api.logs import log
from exactree.api.problems import INTERNAL_FAULT, Problem
from exactree.problem.options import MIB
from exactree.solver.kernels import require_a_cache
from exactree.solver.runtime.machine import available_memory

POLL_SECONDS = 0.1
# A child that has kept more than this after a task is replaced, which returns the memory.
KEPT_MEMORY = 256 * MIB
# The solver holds its own memory limit. The parent steps in only this far beyond it.
MEMORY_MARGIN = 512 * MIB
READING_MEMORY = available_memory() // 2
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["exactree.api.children.preload"])
# Starting a process reaps the others, and multiprocessing does not lock that against a join.
_process_table = threading.Lock()


def start_fork_server() -> None:
    """Let it load the solver while the caller does its own start-up."""
    require_a_cache()
    log("loading the solver")
    # It is started with `python -c`, which would import from the current folder first.
    os.environ["PYTHONSAFEPATH"] = "1"
    multiprocessing.forkserver.ensure_running()


class ChildDied(Exception):
    pass


class Overrun(Exception):
    """A child went far past a limit."""

    def __init__(self, limit: Literal["time", "memory"]) -> None:
        self.limit = limit


class WarmChild:
    def __init__(self, niceness: int) -> None:
        self._pipe, theirs = _forks.Pipe()
        self._cancel = _forks.RawValue(c_bool)
        self._process = _forks.Process(target=serve_tasks, args=(theirs, self._cancel, niceness))
        self._busy = False
        try:
            with theirs, _process_table:
                self._process.start()
            self._stats = psutil.Process(self._process.pid)
            self._fresh_memory = self._stats.memory_info().rss
        except (EOFError, OSError, psutil.Error) as fault:
            self._pipe.close()
            raise ChildDied from fault

    def call(self, task: str, *arguments: Any, blobs: Mapping[str, bytes], seconds: float) -> Any:
        """Do a task and return its value."""
        deadline = time.monotonic() + seconds
        for message in self.run(task, *arguments, blobs=blobs):
            if isinstance(message, Returned):
                return message.value
            if time.monotonic() > deadline:
                raise Overrun("time")

    def run(self, task: str, *arguments: Any, blobs: Mapping[str, bytes]) -> Iterator[Any]:
        """Do a task. Yields its messages, and None while it has none."""
        self._cancel.value = False
        self._busy = True
        try:
            self._pipe.send((task, arguments, list(blobs)))
            for content in blobs.values():
                self._pipe.send_bytes(content)
        except OSError as fault:
            raise ChildDied from fault
        next_check = time.monotonic() + POLL_SECONDS
        allowed = READING_MEMORY
        while self._busy:
            message = self._receive()
            if isinstance(message, Started):
                # The input is read by now, and does not count against the solver's limit.
                allowed = self._memory_taken() + message.memory_limit * MIB + MEMORY_MARGIN
            yield message
            if self._busy and time.monotonic() >= next_check:
                next_check = time.monotonic() + POLL_SECONDS
                if self._memory_taken() > allowed:
                    raise Overrun("memory")

    def reply(self, message: Any) -> None:
        try:
            self._pipe.send(message)
        except OSError as fault:
            raise ChildDied from fault

    def cancel(self) -> None:
        self._cancel.value = True

    def is_reusable(self) -> bool:
        try:
            # An idle child says nothing, so a readable pipe is a closed one.
            if self._busy or self._pipe.poll():
                return False
            return self._stats.memory_info().rss - self._fresh_memory < KEPT_MEMORY
        except psutil.Error:
            return False

    def kill(self) -> None:
        with contextlib.suppress(psutil.Error):
            self._stats.kill()
        self._pipe.close()
        with _process_table:
            self._process.join()
            self._process.close()

    def _receive(self) -> Any:
        try:
            message = self._pipe.recv() if self._pipe.poll(POLL_SECONDS) else None
        except (EOFError, OSError) as fault:
            raise ChildDied from fault
        if isinstance(message, Fault):
            # The child stays busy, so it is not trusted with another task.
            log("internal fault", logging.ERROR, **message.description)
            raise Problem(500, INTERNAL_FAULT)
        self._busy = not isinstance(message, Returned | Problem)
        if isinstance(message, Problem):
            raise message
        return message

    def _memory_taken(self) -> int:
        """The child's growth. The solver's own children are counted by the solver."""
        try:
            return self._stats.memory_info().rss - self._fresh_memory
        except psutil.Error as fault:
            raise ChildDied from fault
