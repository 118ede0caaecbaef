"""The workers that share one job, as one of them sees the others.

Each runs the same verb on the same input. They divide the search by *seats*, and post the *parts*
that they have finished. No worker waits for a part: one that does not come is solved again. So
losing a worker or a part costs time, and never the truth of an answer.
"""

import hashlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

_TURN_SECONDS = 0.1
_SEATS_FOR_A_TURN = 8  # each reads what all post, so more seats take longer turns
_SILENT_TURNS = 20  # after which a worker loses its seat


class Part(NamedTuple):
    """A message from one worker of a job to the others.

    `topic` names the problem. A part that `lasts` is stored until the job ends.
    """

    topic: str
    writer: int
    content: bytes
    lasts: bool


class Seating(NamedTuple):
    """This worker's number among those on one problem."""

    seat: int = 0
    seats: int = 1


class Team:
    """A mailbox. The solver posts and takes, and a courier collects and delivers."""

    def __init__(
        self, number: int, workers: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """Number 0 leads. Some numbers may never come, or come late."""
        self.number, self.workers, self.leads, self._clock = number, workers, number == 0, clock
        self._lock = threading.Lock()
        self._outbox: list[Part] = []
        self._inbox: defaultdict[str, list[bytes]] = defaultdict(list)
        self._heard: defaultdict[str, dict[int, float]] = defaultdict(dict)
        self._last_turns: dict[str, float] = {}

    @property
    def turn_seconds(self) -> float:
        return _TURN_SECONDS * max(1, self.workers / _SEATS_FOR_A_TURN) ** 0.5

    def takes_turn(self, topic: str) -> bool:
        """Whether it is time to post and take again. A turn also keeps the seat."""
        now = self._clock()
        if topic in self._last_turns and now - self._last_turns[topic] < self.turn_seconds:
            return False
        self._last_turns[topic] = now
        self.post(topic, b"", lasts=False)
        return True

    def seating(self, topic: str) -> Seating:
        since = self._clock() - _SILENT_TURNS * self.turn_seconds
        with self._lock:
            others = [writer for writer, at in self._heard[topic].items() if at >= since]
        others = [writer for writer in others if writer != self.number]
        return Seating(sum(writer < self.number for writer in others), len(others) + 1)

    def post(self, topic: str, content: bytes, lasts: bool = True) -> None:
        with self._lock:
            self._outbox.append(Part(topic, self.number, content, lasts))

    def take(self, topic: str) -> list[bytes]:
        """What others have posted since the last call."""
        with self._lock:
            return self._inbox.pop(topic, [])

    def collect(self) -> list[Part]:
        with self._lock:
            parts, self._outbox = self._outbox, []
        return parts

    def deliver(self, parts: Iterable[Part]) -> None:
        now = self._clock()
        since = now - _SILENT_TURNS * self.turn_seconds
        with self._lock:
            for topic, writer, content, lasts in parts:
                if not content:
                    self._heard[topic][writer] = now
                elif lasts or self._last_turns.get(topic, since) > since:
                    self._inbox[topic].append(content)


current_team: ContextVar[Team | None] = ContextVar("current_team", default=None)


@contextmanager
def working_in(team: Team | None) -> Iterator[None]:
    """Make this the team of the verbs that this thread calls meanwhile."""
    token = current_team.set(team)
    try:
        yield
    finally:
        current_team.reset(token)


def topic_of(*facts: bytes | memoryview) -> str:
    digest = hashlib.sha256()
    for fact in facts:
        digest.update(hashlib.sha256(fact).digest())
    return digest.hexdigest()[:24]
