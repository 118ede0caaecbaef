"""Builds the structs of listing from plain arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.layout import (
    GAINS,
    RATE,
    SQUARES,
    WEIGHT,
    RowSums,
    aligned,
    bit_set,
)
from exactree.solver.kernels.fit.listing.count import Count
from exactree.solver.kernels.fit.listing.graph import CHILD, LEAF, NODE, OPTION, Graph
from exactree.solver.kernels.fit.listing.histograms import Histograms
from exactree.solver.kernels.fit.listing.walk import SLOT, Walk
from exactree.solver.kernels.fit.screens.layout import ScreenLayout
from exactree.solver.kernels.fit.stack import INFINITE, UNLIMITED, Stack

_FIRST_LENGTH = 1024
_MOST_KINDS = 16


class Columns(NamedTuple):
    """What `Graph.table` holds besides the guide's sums. Each is [row, column], or empty."""

    true: NDArray[np.float64]
    masses: NDArray[np.float64]
    rated: NDArray[np.float64]


class Labels(NamedTuple):
    """What each label means, and what every leaf must hold, as `Graph` describes them."""

    outputs: NDArray[np.float64]
    counted: NDArray[np.float64]
    floors: NDArray[np.float64] = np.zeros(0)


def new_graph(
    layout: ScreenLayout,
    rows: RowSums,
    columns: Columns,
    meanings: Labels,
    tests: dict[str, Any],
    is_shallow: bool,
    loose: float,
    **facts: int,
) -> Graph:
    """Build a graph with no nodes. `tests` has the arrays `axes`, `slopes`, `branches` and
    `passing`.

    It `is_shallow` if no node will be deeper than two. Outputs within `loose` count as equal.
    """
    stats, apart = rows.stats, -rows.floors
    scale, weights = 1.0, np.maximum(stats[:, WEIGHT], 1)
    if rows.criterion == SQUARES:
        apart = (stats[:, :WEIGHT] ** 2).sum(axis=1) / weights
    if rows.criterion in (SQUARES, RATE):
        scale = 1 / (np.abs(stats[:, 0] / weights).max() or 1)
    table = np.ascontiguousarray(np.column_stack([stats, apart, *columns]))
    ends = np.cumsum([stats.shape[1] + 1, *(each.shape[1] for each in columns)]).tolist()
    starts = {
        name: ends[at] * bool(columns[at].shape[1]) for at, name in enumerate(Columns._fields)
    }
    nodes = max(2, min(_FIRST_LENGTH, 2**16 // layout.words))
    return Graph(
        **tests,
        **starts,
        **meanings._asdict(),
        labels=len(meanings.outputs),
        **_kinds(table, layout, tests["passing"]),
        **dict(sorted(facts.items())),
        stack=Stack(1, 1, False),
        screen=layout.screen(only_stumps=is_shallow),
        binary=layout.tests,
        flipped=layout.flipped.astype(np.int64),
        unlimited=UNLIMITED,
        table=table,
        count=stats.shape[1] - 1,
        apart=stats.shape[1],
        min_rows=rows.min_rows,
        reals=np.array([scale, loose]),
        nodes=np.empty(nodes, NODE),
        rows=np.empty((nodes, layout.words), np.uint64),
        lookup=np.zeros(4 * _FIRST_LENGTH, np.int64),
        options=np.empty(16 * _FIRST_LENGTH, OPTION),
        order=np.empty(16 * _FIRST_LENGTH, np.int64),
        children=np.empty(32 * _FIRST_LENGTH, CHILD),
        leaves=np.empty(16 * _FIRST_LENGTH, LEAF),
        rates=np.empty((16 * _FIRST_LENGTH, columns.rated.shape[1])),
        **dict.fromkeys(("nodes_used", "options_used", "children_used", "leaves_used"), 0),
        pending=-1,
        sight=0,
        reach=0,
        members=np.empty(len(stats), np.int32),
        sums=np.empty((layout.tests + 2, table.shape[1])),
        live=np.ones(layout.tests, np.int8),
        gains=aligned((4, 2, layout.width), np.float64),
        gains_apart=aligned((layout.width,), np.float64),
    )


def _kinds(table: NDArray[np.float64], layout: ScreenLayout, passing: Any) -> dict[str, Any]:
    """What `sum_by_kind` needs, with no kinds where `sum_by_row` would be quicker."""
    kinds: list[Any] = []
    rows, left = [], np.ones(len(table), np.bool_)
    while left.any() and len(kinds) < _MOST_KINDS:
        kinds.append(table[left.argmax()])
        is_alike = (table == kinds[-1]).all(axis=1)
        rows.append(bit_set(is_alike, layout.words))
        left &= ~is_alike
    used = 0 if left.any() else len(kinds)
    tests = np.arange(layout.tests if used else 0)
    return {
        "kinds": np.array(kinds)[:used],
        "kind_rows": np.array(rows)[:used],
        "passers": np.ascontiguousarray(passing[2 * tests + layout.flipped[tests]].T),
        "tallies": np.empty(len(tests), np.int64),
    }


class Rules(NamedTuple):
    """What a walk must keep to.

    `sizes[axis]` counts an axis' atoms besides missing, and `starts[axis]` places its `weights`.
    `directions[axis]` is 1, -1 or 0, and outputs within `loose[0]` of each other count as equal.

    Inequality i has the terms from `first_terms[i]` to `first_terms[i + 1]`. Each is a factor times
    the rate that `terms` numbers, and their sum is at most `bounds[i]`.

    If the loss is a ratio, `ratio_units` is the cost of a ratio of 1. The two rows of `ratio` give
    its numerator and its denominator, as a factor for each rate and then a constant.

    With `lists_only`, no test has two tests as children. With a `usual_label` other than -1, a leaf
    has another label only if its sibling is a leaf with that one. With `in_order`, the tests
    along a path must have rising numbers, which is for trees in which their order changes nothing.
    """

    atoms: NDArray[np.uint64]
    sizes: NDArray[np.int64]
    starts: NDArray[np.int64]
    weights: NDArray[np.uint64]
    directions: NDArray[np.int64]
    loose: NDArray[np.float64] = np.zeros(1)
    first_terms: NDArray[np.int64] = np.zeros(1, np.int64)
    terms: NDArray[np.int64] = np.zeros(0, np.int64)
    factors: NDArray[np.float64] = np.zeros(0)
    bounds: NDArray[np.float64] = np.zeros(0)
    ratio: NDArray[np.float64] = np.zeros((2, 1))
    ratio_units: int = 0
    most_columns: int = UNLIMITED
    most_leaves: int = UNLIMITED
    lists_only: int = 0
    usual_label: int = -1
    in_order: int = 0


def new_walk(graph: Graph, rules: Rules, functions: int) -> Walk:
    """It keeps so many of the best functions or, with none, hands over every tree that counts."""
    counters = "size at step spent leaves columns budget slack width was_narrow limit count cost"
    return Walk(
        **rules._asdict(),
        **dict.fromkeys([*counters.split(), "asked", "room", "kept", "dearest"], 0),
        graph=graph,
        arity=int(np.diff(graph.branches).max()),
        slots=np.zeros(64, SLOT),
        uses=np.zeros(len(rules.sizes), np.int64),
        regrets=_regrets(graph, rules),
        forced_rows=np.empty(graph.rows.shape[1], np.uint64),
        tally=np.zeros(len(rules.sizes), np.int64),
        rates=np.zeros(graph.rates.shape[1]),
        prints=np.zeros(functions, np.int64),
        costs=np.full(functions, INFINITE),
    )


def _regrets(graph: Graph, rules: Rules) -> NDArray[np.float64]:
    """Give [is above, label, kind]: the least that a row loses, if it is in line with that label.

    It is empty where there is no direction, or where leaves do not choose their labels.
    """
    if graph.screen.criterion != GAINS or not rules.directions.any():
        return np.zeros((2, 0, 0))
    losses = graph.kinds[:, graph.count - 1] - graph.kinds[:, : graph.labels].T
    rises = graph.outputs - graph.outputs[:, None]
    is_allowed = np.array([rises <= 0, rises >= 0])[..., None]
    return np.ascontiguousarray(np.where(is_allowed, losses, np.inf).min(axis=2))


def new_count(graph: Graph, slack: int) -> Count:
    nodes = len(graph.nodes)
    return Count(
        graph=graph,
        slack=slack,
        **dict.fromkeys(("at", "again", "used", "asked", "room"), 0),
        rooms=np.zeros(nodes, np.int64),
        spread=np.zeros(nodes, np.int64),
        **{
            name: np.zeros(0, np.int64) for name in ["by_size", "least", "useful", "firsts", "ends"]
        },
    )


def new_histograms(nodes: int, span: int, entries: int, lanes: int) -> Histograms:
    """No node's histogram spans more than `span` costs."""
    return Histograms(
        used=0,
        without=np.full(lanes, -1),
        counted=np.empty(lanes),
        spans=np.zeros((nodes, 2), np.int64),
        entries=np.zeros(span, np.int64),
        costs=np.empty(entries + span, np.int64),
        trees=aligned((entries + span, lanes), np.float64),
    )
