"""Pieces of the page."""

from collections.abc import Iterable, Sequence

from benchmarks.harness import markdown


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(markdown(header, rows))


def require(holds: object, claim: str) -> None:
    """The page's prose states this, so it must not be written if that is false."""
    if not holds:
        raise SystemExit(f"not reproduced: {claim}")
