"""One call of a verb: its clock, its memory, and what can stop it."""

import copy
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Protocol, Self

import numpy as np

from exactree.polling import polling
from exactree.problem.options import MIB, Options
from exactree.problem.results import StoppedBy
from exactree.solver.runtime.clock import Clock
from exactree.solver.runtime.machine import lately_available, this_process
from exactree.solver.runtime.signals import STOP
from exactree.solver.runtime.tally import Tally
from exactree.solver.runtime.team import current_team

_MEMORY_LOOK_SECONDS = 0.02
# Reading may go this far past a limit, so that a small input gets its first answer under any.
_GRACE_SECONDS = 0.3
_GRACE_BYTES = 16 * MIB


class Cancel(Protocol):
    def is_set(self) -> bool: ...


class Stopped(Exception):
    """Unwinds Python code when the run is over. It never reaches the user."""


class Unprepared(Stopped):
    """A limit was passed before the first race, so there is no answer to lose."""

    def __init__(self, run: "Run") -> None:
        self.run = run


class GaveUp(Exception):
    """An engine met a fixed cap of its own, such as on subsets, and can prove no more.

    Results report it as stopped by `size`, since neither more time nor more memory would help.
    """


class Run:
    """One call of a verb, with its clock, its memory limit and its cancel.

    As a context manager, it is what `exactree.polling` looks at until the first race.

    On the main thread it then also turns the first Ctrl-C into a cancel.
    """

    def __init__(self, options: Options, cancel: Cancel | None = None) -> None:
        self.options = options
        self.clock = Clock()
        self._deadline: float = options.time_limit
        self._cancel = cancel
        self._is_preparing = True
        self._limit_at = self._deadline  # which no reserve moves
        self._late_since: tuple[float, float] | None = None
        self._next_late_look, self._over_since = _MEMORY_LOOK_SECONDS / 4, 0.0
        self._polling = polling(self._poll_while_preparing)
        self._interrupted = False
        self._whole: Run | None = None
        self._halted = False
        self._handles_interrupt = False
        self._process = this_process()
        self._memory_before = self._process.memory_info().rss
        self._next_memory_look = _MEMORY_LOOK_SECONDS
        self._exemptions = 0
        limit = options.memory_limit
        self.memory_bytes = lately_available().memory // 2 if limit is None else limit * MIB
        self.threads: int = getattr(options, "threads", None) or lately_available().cores
        self.signals = np.zeros(2, np.int64)
        self.stopped_by: StoppedBy | None = None
        self.lacked_memory = False
        self.tally = Tally()
        self.most_work = math.inf  # after which a search gives up, the same on every machine
        self.team = current_team.get()

    def __enter__(self) -> Self:
        on_main = threading.current_thread() is threading.main_thread()
        if on_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._on_interrupt)
            self._handles_interrupt = True
        self._polling.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._polling.__exit__(None, None, None)
        self.halt()
        if self._handles_interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @property
    def seconds(self) -> float:
        return self.clock.now()

    @property
    def seconds_left(self) -> float:
        return self._deadline - self.clock.now()

    @property
    def memory_used(self) -> int:
        """What this process has grown by."""
        return self._process.memory_info().rss - self._memory_before

    def reserve(self, seconds: float) -> None:
        """Stop this much earlier, to leave time for checking the answer."""
        self._deadline -= seconds

    def halt(self, reason: StoppedBy | None = None) -> None:
        """Tell every engine to return. The first reason stands."""
        self.stopped_by = self.stopped_by or reason
        self._halted = True
        self.signals[STOP] = 1

    def halt_after(self, stop: Stopped | MemoryError) -> None:
        """Halt for the reason that the exception gives.

        A reader's poll halts the whole run, so a stage learns the reason from what it raised.
        """
        self.halt(stop.run.stopped_by if isinstance(stop, Unprepared) else "memory")

    @contextmanager
    def without_failing(self) -> Iterator[None]:
        """End a part of the solving quietly if it gives up, so that the other parts go on.

        If it ran out of memory, that is the reason to give should they all end without a proof.
        """
        try:
            yield
        except MemoryError:
            self.lacked_memory = True
        except GaveUp:
            pass

    def is_over(self) -> bool:
        """Look at every limit, and halt if one is reached."""
        if not self._halted:
            now = self.clock.now()
            if self._is_cancelled() or self.signals[STOP]:
                self.halt("cancel")
            elif now >= self._deadline:
                self.halt("time")
            elif now >= self._next_memory_look and not self._exemptions:
                self._next_memory_look = now + _MEMORY_LOOK_SECONDS
                if self.memory_used > self.memory_bytes:
                    self.halt("memory")
        return self._halted

    def poll(self) -> None:
        """Raise Stopped if a limit is reached. Every long loop in Python calls this."""
        if self.is_over():
            raise Stopped

    def poll_late(self, heeds_cancel: bool = True) -> None:
        """Raise Stopped only a little past a limit, for work without which an answer is lost."""
        if reason := (self._whole or self)._limit_well_past(heeds_cancel):
            self.halt(reason)
            raise Stopped

    def end_preparation(self) -> None:
        """Stop readers' polls from ending the run, since there may now be an answer to lose."""
        (self._whole or self)._is_preparing = False

    @contextmanager
    def stage(self, seconds: float = math.inf) -> Iterator["Run"]:
        """Give a run for one of several races. It has the same limits, and is halted on its own."""
        stage = copy.copy(self)
        stage._whole, stage.signals = self._whole or self, self.signals.copy()
        stage._deadline = min(self._deadline, self.clock.now() + seconds)
        yield stage
        self._memory_before = stage._memory_before

    @contextmanager
    def loading_code(self) -> Iterator[None]:
        """Leave what is loaded meanwhile, such as compiled kernels, out of the memory used."""
        before = self.memory_used
        self._exemptions += 1
        try:
            yield
        finally:
            self._memory_before += max(0, self.memory_used - before)
            self._exemptions -= 1

    def _is_cancelled(self) -> bool:
        is_asked = self._cancel is not None and self._cancel.is_set()
        return is_asked or (self._whole or self)._interrupted

    def _limit_well_past(self, heeds_cancel: bool) -> StoppedBy | None:
        """Name the limit that has been passed by more than a short grace, if any has.

        The grace counts from when a limit is first seen. On a busy machine a small input must not
        lose it to other processes, so some of it is this thread's own CPU time.
        """
        if (now := self.clock.now()) < self._next_late_look:
            return None
        cancelled = heeds_cancel and self._is_cancelled()
        if cancelled or now >= self._limit_at:
            since, cpu = self._late_since = self._late_since or (now, time.thread_time())
            if now - since >= _GRACE_SECONDS and time.thread_time() - cpu >= _GRACE_SECONDS / 5:
                return "cancel" if cancelled else "time"
        if not self._exemptions and (used := self.memory_used) > self.memory_bytes:
            self._over_since = self._over_since or used
            if used - self._over_since >= _GRACE_BYTES:
                return "memory"
        self._next_late_look = now + _MEMORY_LOOK_SECONDS / 4
        return None

    def _poll_while_preparing(self) -> None:
        if self._is_preparing and (reason := self._limit_well_past(heeds_cancel=True)):
            self.halt(reason)
            raise Unprepared(self)

    def _on_interrupt(self, _number: int, _frame: FrameType | None) -> None:
        if self._interrupted:
            raise KeyboardInterrupt
        self._interrupted = True
