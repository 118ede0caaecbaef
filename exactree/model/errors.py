"""The two ways in which a call fails."""

import contextlib
import json
from collections.abc import Iterator

_LONGEST_QUOTE = 60


class InputError(ValueError):
    """The input is wrong: `cause` says how, and `place` says where."""

    def __init__(self, cause: str, place: str = "") -> None:
        super().__init__(cause, place)
        self.cause = cause
        self.place = place

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause

    def within(self, outer: str) -> "InputError":
        """The same error, placed inside a file or an argument."""
        return InputError(self.cause, f"{outer}: {self.place}" if self.place else outer)


class InternalError(RuntimeError):
    """A fault of ours, such as an answer that the checker rejected."""


@contextlib.contextmanager
def placed(place: str) -> Iterator[None]:
    """Bad input that is found in this block lies inside `place`."""
    try:
        yield
    except InputError as error:
        raise error.within(place) from None


def quote(value: object) -> str:
    """A user's value as one short line that is safe to print."""
    if isinstance(value, dict | list | tuple):
        return "an object" if isinstance(value, dict) else "a list"
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge integer"
    text = json.dumps(value, default=str, ensure_ascii=False)
    if not text.isprintable():
        text = json.dumps(value, default=str)
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"


class ResultWarning(UserWarning):
    """A doubt that the result lists as well."""
