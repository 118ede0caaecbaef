"""The progress display: incumbent, bound and gap, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any, Self

from exactree.envelope import JobProgress
from exactree.model.columns.doubts import doubt_about_spelling
from exactree.model.outline import column_types, plain
from exactree.solver.runtime.progress import Progress

# A run that is shorter than this shows nothing.
_QUIET_SECONDS = 0.3
_LOG_SECONDS = 1.0
_CLEAR_LINE = "\r\x1b[K"


class Display:
    """Shows progress: one redrawn line on a terminal, or a line for each improvement in a log."""

    def __init__(self, counts_rows: bool = False) -> None:
        self._counts_rows = counts_rows
        self._on_terminal = sys.stderr.isatty()
        self._due = _QUIET_SECONDS
        self._shown = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._on_terminal and self._shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def __call__(self, progress: Progress | JobProgress) -> None:
        gap = "-" if progress.gap is None else f"{progress.gap:.1%}"
        best, bound = _number(progress.incumbent), _number(progress.lower_bound)
        state = f"incumbent {best}  bound {bound}  gap {gap}"
        if self._counts_rows:
            state = f"{progress.lower_bound or 0:.0f} of {progress.incumbent or 0:.0f} rows"
        if progress.seconds < self._due:
            return
        line = f"{progress.seconds:7.1f} s  {state}"
        if self._on_terminal:
            print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
        elif state != self._shown:
            print(line, file=sys.stderr, flush=True)
            self._due = progress.seconds + _LOG_SECONDS
        self._shown = state


def show_columns(result: Any, quiet: bool) -> None:
    """How the table was typed and, however quiet, what looks wrong with it."""
    fits = getattr(result, "steps", [result])
    if fits and (tree := getattr(fits[0], "tree", None)) is not None:
        doubts = tree.domain.warnings or list(tree.meta.get("warnings", ()))
        if doubt := doubt_about_spelling(tree.labels or ()):
            doubts.append(f"the target {doubt}")
        for line in () if quiet else column_types(tree.domain.features):
            print(line, file=sys.stderr)
        show_warnings(doubts)


def show_warnings(warnings: Iterable[object]) -> None:
    for warning in warnings:
        print(f"warning: {plain(warning)}", file=sys.stderr)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.6g}"
