"""What the benchmarks share: the reference files, tables in Markdown, and a command line."""

import argparse
import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, tee
from pathlib import Path
from typing import Any

ADDRESS_SPACE = 4 * 2**30
Row = dict[str, Any]


def references(shared: Path, name: str) -> list[Row]:
    with open(shared / "references" / name) as file:
        return list(csv.DictReader(file))


def markdown(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    for line in chain([header, ["---"] * len(header)], rows):
        yield f"| {' | '.join(map(str, line))} |"


def print_table(title: str, rows: Iterable[Row], digits: int = 3) -> list[Row]:
    """Each row is shown as soon as it is measured."""
    print(f"\n{title}\n")
    first, shown, kept = tee(rows, 3)
    cells = (
        [f"{v:.{digits}g}" if isinstance(v, float) else v for v in row.values()] for row in shown
    )
    for line in markdown(list(next(first, ())), cells):
        print(line, flush=True)
    return list(kept)


def run_parts(description: str | None, parts: Mapping[str, Callable[[Path], None]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; default: all")
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.shared)
