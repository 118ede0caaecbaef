"""Bytes from a path and text from bytes, with failures in plain words."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from exactree.model.errors import InputError, placed

T = TypeVar("T")
# Latin-1 takes the five bytes that Windows-1252 lacks, so that every file can be read.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not {type(path).__name__}")
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(error.strerror or "cannot be read", os.fspath(path)) from None


def read_with(reader: Callable[[bytes], T], path: str | os.PathLike[str]) -> T:
    """What is wrong with the content is placed in the file."""
    content = read_bytes(path)
    with placed(os.fspath(path)):
        return reader(content)


def decode(content: bytes) -> str:
    """By its byte-order mark, else as UTF-8, else as Windows-1252."""
    from charset_normalizer import from_bytes  # slow to import

    # With one character to judge and no limit on oddness, the library does not guess from the
    # text: the first encoding that can read all of the bytes wins.
    matches = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    return str(matches.best())
