"""Sets `graph.sums[test]` to the sum of `graph.table` over a node's rows that pass each test.

A *kind* is a set of rows that are equal in the table: `kinds[kind]` is such a row, and
`kind_rows[kind]` is their bit set.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.fit.leaves import list_rows
from exactree.solver.kernels.fit.listing.graph import Graph
from exactree.solver.kernels.numba_ext.jit import inlined, inner, popcount


@inner
def sum_rows(graph: Graph, rows: Any) -> None:
    flat = graph.sums.reshape(-1)
    for cell in range(len(flat)):
        flat[cell] = 0
    if len(graph.kinds):
        sum_by_kind(graph, rows)
    else:
        sum_by_row(graph, rows)


@inlined
def sums_of_sides(graph: Graph, test: int, first: Any, second: Any) -> None:
    """Write the sums of the rows that go to each of a test's two children."""
    sums, is_flipped = graph.sums, graph.flipped[test]
    for column in range(sums.shape[1]):
        passed, failed = sums[test, column], sums[0, column] - sums[test, column]
        first[column], second[column] = (failed, passed) if is_flipped else (passed, failed)


@inlined
def sum_by_row(graph: Graph, rows: Any) -> None:
    screen, sums = graph.screen, graph.sums
    members, width = graph.members[: list_rows(rows, graph.members)], sums.shape[1]
    for member in members:
        row = np.uint32(member)
        own = graph.table[row]
        for column in range(width):
            sums[0, column] += own[column]
        for test in screen.owners[screen.starts[row] : screen.starts[row + 1]]:
            into = sums[np.uint32(test)]
            for column in range(width):
                into[column] += own[column]
    for test in range(1, graph.binary):
        for column in range(width if screen.extends[test] else 0):
            sums[test, column] += sums[test - 1, column]
    graph.stack.work += (
        (len(members) * len(screen.owners) // len(graph.table) + sums.size) * width // 2
    )


@inlined
def sum_by_kind(graph: Graph, rows: Any) -> None:
    """Counting bits is quicker where there are few kinds. `passers[word, test]` are bit sets."""
    sums, tallies = graph.sums, graph.tallies
    for kind in range(len(graph.kinds)):
        for test in range(len(tallies)):
            tallies[test] = 0
        for word in range(len(rows)):
            bits = rows[word] & graph.kind_rows[kind, word]
            if bits:
                passers = graph.passers[word]
                for test in range(len(tallies)):
                    tallies[test] += np.int64(popcount(bits & passers[test]))
        for column in range(sums.shape[1] if tallies[0] else 0):
            amount = graph.kinds[kind, column]
            for test in range(len(tallies) if amount else 0):
                sums[test, column] += tallies[test] * amount
    graph.stack.work += len(graph.kinds) * (graph.passers.size + sums.size) // 2
