"""How code far below a verb, such as a reader, keeps to that verb's limits.

Engines are handed their run. Reading, typing and predicting also serve calls that have no limits,
so they call `poll`, which does nothing unless the thread is inside `polling`.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")

_look: ContextVar[Callable[[], None]] = ContextVar("_look", default=lambda: None)


def poll() -> None:
    """Raises if a limit is reached."""
    _look.get()()


def polled(items: Iterable[T], every: int = 1024) -> Iterator[T]:
    """The items, with a poll before each batch. For loops whose steps are too short to poll."""

    def batches(rest: Iterator[T]) -> Iterator[list[T]]:
        while batch := list(islice(rest, every)):
            poll()
            yield batch

    return chain.from_iterable(batches(iter(items)))


@contextmanager
def polling(look: Callable[[], None]) -> Iterator[None]:
    token = _look.set(look)
    try:
        yield
    finally:
        _look.reset(token)
