"""The clock that a run and its stages share."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    """Counts seconds from when it was made, less those in which some thread had it paused."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 0
        # When it began, moved on by every pause so far; and the reading at which it now stands.
        self._state: tuple[float, float | None] = time.monotonic(), None

    def now(self) -> float:
        began, standing = self._state
        return time.monotonic() - began if standing is None else standing

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._lock:
            self._pauses, self._state = self._pauses + 1, (0.0, self.now())
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self._state = time.monotonic() - self.now(), None
