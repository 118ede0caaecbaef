"""Bytes from a path and text from bytes, with failures in plain words."""

import codecs
import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from exactree.model.errors import InputError, placed

T = TypeVar("T")
_NO_TEXT = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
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
    with contextlib.suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig")
    if content in _NO_TEXT:  # the library would log a complaint
        return ""
    from bs4.dammit import UnicodeDammit  # slow to import

    # Latin-1 takes the five bytes that Windows-1252 lacks, so that none is replaced.
    encodings = ["utf-8", "cp1252", "latin-1"]
    return UnicodeDammit(content, user_encodings=encodings).unicode_markup or ""
