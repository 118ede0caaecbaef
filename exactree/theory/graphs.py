"""Undirected graphs in the DIMACS format."""

import re
from typing import NamedTuple

from exactree.model.errors import InputError, quote

MOST_VERTICES = 100


class Graph(NamedTuple):
    """An undirected graph. Vertices count from 0. `neighbours[v]` is a bit mask."""

    neighbours: tuple[int, ...]

    def with_clique(self, size: int) -> "Graph":
        """Beside a clique that shares no edge with it."""
        first = len(self.neighbours)
        clique = ((1 << size) - 1) << first
        added = (clique ^ 1 << vertex for vertex in range(first, first + size))
        return Graph((*self.neighbours, *added))


def parse_dimacs(text: str) -> Graph:
    """Read a graph in the DIMACS format.

    A line `p edge N M`, then lines `e U V` with vertices from 1 to N. `c` starts a comment.
    """
    neighbours: list[int] | None = None
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        place, line = f"graph: line {number}", line.strip()
        if not line or line.startswith("c"):
            continue
        if neighbours is None:
            if not (match := re.fullmatch(r"p\s+\w+\s+([0-9]{1,9})\s+[0-9]+", line)):
                raise InputError(f"expected `p edge N M`, not {quote(line)}", place)
            if int(match[1]) > MOST_VERTICES:
                raise InputError(f"a graph may have at most {MOST_VERTICES} vertices", place)
            neighbours = [0] * int(match[1])
            continue
        if not (match := re.fullmatch(r"e\s+([0-9]{1,9})\s+([0-9]{1,9})", line)):
            raise InputError(f"expected `e U V`, not {quote(line)}", place)
        a, b = int(match[1]) - 1, int(match[2]) - 1
        if a == b or not (min(a, b) >= 0 and max(a, b) < len(neighbours)):
            raise InputError(f"an edge joins two vertices from 1 to {len(neighbours)}", place)
        neighbours[a] |= 1 << b
        neighbours[b] |= 1 << a
    if neighbours is None:
        raise InputError("expected a line `p edge N M`", "graph")
    return Graph(tuple(neighbours))
