"""Any number of workers on one core, for measuring and testing how they share a search.

Each is a thread with a clock of its own, and only the one whose clock is furthest behind runs. A
part reaches the others one turn after it was posted. Clocks advance by the processor time used.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from exactree.solver.runtime.team import Part, Team, working_in


class Outcome(NamedTuple):
    """The first result, when it came, the time that all had used by then, and what they posted."""

    result: Any
    seconds: float
    total_seconds: float
    posted_bytes: int


class Simulation:
    """`used` gives the time of the worker that runs. The `lost` ones stop at that moment."""

    def __init__(
        self,
        workers: int,
        used: Callable[[], float] = time.process_time,
        lost: dict[int, float] | None = None,
    ) -> None:
        self.used, self.lost = used, lost or {}
        self.posted: list[tuple[float, Part]] = []
        self.members = [_Member(self, number, workers) for number in range(workers)]
        self.ended, self.outcome = threading.Event(), Outcome(None, 0, 0, 0)

    def run(self, verb: Callable[..., Any]) -> Outcome:
        """`verb(cancel=…)` is called once for each worker."""
        with ThreadPoolExecutor(len(self.members)) as pool:
            calls = [pool.submit(member.work, verb) for member in self.members]
            self.pass_on()
        for call in calls:
            call.result()
        return self.outcome

    def pass_on(self) -> None:
        waiting = [member for member in self.members if not member.is_gone]
        for member in waiting if self.ended.is_set() else sorted(waiting, key=_Member.now)[:1]:
            member.may_run.release()


class _Member(Team):
    def __init__(self, simulation: Simulation, number: int, workers: int) -> None:
        super().__init__(number, workers, self.now)
        self._simulation, self._end = simulation, simulation.lost.get(number, float("inf"))
        self._seconds = self._since = 0.0
        self._read = 0
        self.may_run, self.is_gone = threading.Semaphore(0), False

    def now(self) -> float:
        return self._seconds

    def is_set(self) -> bool:
        return self._simulation.ended.is_set() or self._seconds > self._end

    def work(self, verb: Callable[..., Any]) -> None:
        simulation = self._simulation
        self._wait()
        try:
            with working_in(self):
                result = verb(cancel=self)
            if not self.is_set():
                self._seconds += simulation.used() - self._since
                total = sum(min(member.now(), self._seconds) for member in simulation.members)
                posted = sum(len(part.content) for _, part in simulation.posted)
                simulation.outcome = Outcome(result, self._seconds, total, posted)
        finally:
            if self._seconds <= self._end:
                simulation.ended.set()
            self.is_gone = True
            simulation.pass_on()

    def takes_turn(self, topic: str) -> bool:
        simulation, posted = self._simulation, self._simulation.posted
        if self.is_set():
            return False
        posted += [(self._seconds + self.turn_seconds, part) for part in self.collect()]
        self._seconds += simulation.used() - self._since
        if not self.is_set():
            simulation.pass_on()
            self._wait()
        while self._read < len(posted) and posted[self._read][0] <= self._seconds:
            if (part := posted[self._read][1]).writer != self.number:
                self.deliver([part])
            self._read += 1
        return super().takes_turn(topic)

    def _wait(self) -> None:
        self.may_run.acquire()
        self._since = self._simulation.used()
