"""Idle children, lent out for one task at a time."""

import contextlib
from collections.abc import Iterator

from exactree.api.children.child import WarmChild


class Pool:
    """Lends out warm children.

    A new child takes milliseconds, so the pool never makes a caller wait.
    """

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._idle: list[WarmChild] = []

    @contextlib.contextmanager
    def lend(self) -> Iterator[WarmChild]:
        child = self._take()
        try:
            yield child
        finally:
            if child.is_reusable():
                self._idle.append(child)
            else:
                child.kill()

    def warm_up(self) -> None:
        """Returns once a child is ready."""
        self._idle.append(WarmChild(self._niceness))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()

    def _take(self) -> WarmChild:
        while True:
            try:
                child = self._idle.pop()
            except IndexError:
                return WarmChild(self._niceness)
            if child.is_reusable():
                return child
            child.kill()
