"""The files that a command reads and writes. The path `-` is standard input."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from exactree.cli.display import show_warnings
from exactree.formats.exporters import export
from exactree.formats.files import decode, read_with
from exactree.formats.models import parse
from exactree.model.errors import InputError, placed
from exactree.model.forest import Model
from exactree.model.table import Table
from exactree.model.tree import Tree

T = TypeVar("T")


def read_file(path: str, reader: Callable[[bytes], T]) -> T:
    if path != "-":
        return read_with(reader, path)
    with placed("standard input"):
        return reader(sys.stdin.buffer.read())


def read_model(path: str) -> Model:
    if "(" in path and not os.path.exists(path):
        raise InputError("no such file; to give a tree itself, pipe it to `-`", path)
    model = read_file(path, parse)
    # A fitted tree's warnings are about its table, and were shown by the fit.
    if not model.domain.is_open and isinstance(doubts := model.meta.get("warnings"), list):
        show_warnings(doubts)
    return model


def read_text(path: str) -> str:
    return read_file(path, decode)


def read_data(path: str, sheet: str | None = None, decimal: str | None = None) -> Table:
    from exactree.formats.tables import read_table  # Polars is slow to import

    return read_file(path, lambda content: read_table(content, sheet=sheet, decimal=decimal))


def require_writable(path: str) -> None:
    """Fail now, and not after an hour of solving."""
    target = Path(path)
    if target.is_dir() or not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError("cannot be written", path)


def write_text(path: str, text: str) -> None:
    write_bytes(path, text.encode())


def write_tree(path: str, tree: Tree) -> None:
    write_text(path, export(tree))


def write_bytes(path: str, content: bytes) -> None:
    """Write a file. A failed write leaves an earlier file as it was."""
    target = Path(path)
    try:
        if target.exists() and (target.is_symlink() or not target.is_file()):
            target.write_bytes(content)
            return
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(error.strerror or "cannot be written", path) from None
