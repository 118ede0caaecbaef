"""A problem with many tests, laid out for the `intervals` brancher."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.fit.greedy import best_by_chains
from exactree.solver.kernels.fit.intervals import brancher, sweeps
from exactree.solver.kernels.fit.intervals.state import (
    INTERVAL,
    MARK,
    PROBE,
    SPARE_INTERVALS,
    Chains,
    Intervals,
)
from exactree.solver.kernels.fit.layout import (
    GAINS,
    NARROW_WEIGHT,
    SQUARES,
    WEIGHT,
    RowSums,
    aligned,
    bit_set,
)
from exactree.solver.kernels.fit.stack import Stack
from exactree.solver.kernels.numba_ext.structs import Struct, address_of
from exactree.solver.kernels.numba_ext.vectors import LANES


class IntervalLayout:
    def __init__(self, chains: Chains, rows: RowSums) -> None:
        self._chains, self._rows, stats = chains, rows, rows.stats
        self._stats, self._min_rows = stats, rows.min_rows
        self._narrowed = np.ones(len(stats), np.bool_), chains
        self.words = len(stats) // 64 + 1
        self.tests = chains.size
        labels = stats.shape[1] - 2
        weight = stats[:, WEIGHT].sum()
        lane = np.int16 if weight < 2**15 else np.int32 if weight < NARROW_WEIGHT else np.float64
        self._data: dict[str, Any] = {"stats": stats}
        if labels == 1 and rows.criterion == SQUARES:
            self._free, self._effort = sweeps.squares, 12
        elif rows.criterion != GAINS:
            self._free, self._effort = (
                sweeps.shares,
                (12 if rows.criterion == SQUARES else 60) * labels,
            )
            squares = (stats[:, :WEIGHT] ** 2).sum(axis=1) / np.maximum(stats[:, WEIGHT], 1)
            apart = squares if rows.criterion == SQUARES else -rows.floors
            self._data |= {"apart": apart, "criterion": rows.criterion}
        elif labels == 2:
            self._free, self._effort = sweeps.two_labels, 2
            self._data = {"margins": (stats[:, 0] - stats[:, 1]).astype(lane)}
        else:
            self._free, self._effort = sweeps.many_labels, 4
            self._data = _linked_gains(stats, lane)

    def best_tests(
        self, nodes: list[NDArray[np.intp]], stats: NDArray[np.float64], criterion: int
    ) -> list[int]:
        node_of = np.full(len(stats), -1, np.int32)
        for node, rows in enumerate(nodes):
            node_of[rows] = node
        sums, gains = np.zeros((2, len(nodes), stats.shape[1])), np.full(len(nodes), -1.0)
        marks = np.full((3, len(nodes)), -1, np.int64)
        chains = self._chains_for(node_of >= 0)
        best_by_chains(chains, node_of, stats, criterion, self._min_rows, sums, gains, marks)
        return marks[0].tolist()

    def _chains_for(self, rows: NDArray[np.bool_]) -> Chains:
        """Chains with at least these rows. A deep greedy tree asks about fewer and fewer."""
        kept, chains = self._narrowed
        if (rows > kept).any():
            kept, chains = np.ones_like(rows), self._chains
        if 3 * np.count_nonzero(rows) < np.count_nonzero(kept):
            at = np.flatnonzero(rows[chains.rows])
            bounds = np.searchsorted(at, chains.bounds)
            kept, chains = (
                rows,
                Chains(chains.rows[at], chains.tests[at], bounds, chains.size),
            )
        self._narrowed = kept, chains
        return chains

    def bits(self, rows: NDArray[np.bool_]) -> NDArray[np.uint64]:
        return bit_set(rows, self.words)

    def brancher(self, stack: Stack) -> tuple[int, Struct]:
        slots, chains, stats = 4, self._chains, self._stats
        lanes = sweeps.Lanes(
            rows=np.empty(2 * len(chains.rows) + 2, np.int32),
            tests=np.empty(2 * len(chains.rows) + 2, np.int32),
            bounds=np.empty((slots, len(chains.bounds)), np.int64),
            members=np.empty(len(stats), np.int32),
            size=0,
            masks=np.empty(len(stats), np.uint16),
            min_rows=0,
            swept=np.empty(len(chains.bounds), np.int64),
            sweeps=0,
            leaves=aligned((2, LANES), np.float64),
            stumps=aligned((len(chains.bounds), 2, LANES), np.float64),
            best_stumps=aligned((2, LANES), np.float64),
        )
        data = dict(self._data)
        if (amounts := data.get("gains", data.get("margins"))) is not None:
            data["steps"] = aligned((len(amounts), LANES), amounts.dtype)
        if "gains" in data:
            data["scratch"] = aligned((3, stats.shape[1] - 2, 2 * LANES), data["gains"].dtype)
        elif "apart" in data:
            data["scratch"] = aligned((2, stats.shape[1], 2 * LANES), np.float64)
        free_data = full_data = sweeps.Sweep(lanes=lanes, **data)
        free = full = address_of(self._free, free_data)
        if self._min_rows and self._rows.criterion == GAINS:
            scratch = aligned((2, stats.shape[1], 2 * LANES), np.float64)
            full_data = sweeps.Sweep(lanes=lanes, stats=stats, scratch=scratch)
            full = address_of(sweeps.full_leaves, full_data)
        room = len(chains.bounds) + SPARE_INTERVALS
        state = Intervals(
            stack=stack,
            chains=chains,
            lanes=lanes,
            stats=stats,
            floors=self._rows.floors,
            criterion=self._rows.criterion,
            free=free,
            free_data=free_data.address,
            full=full,
            full_data=full_data.address,
            effort=self._effort,
            open=np.empty((slots, room), INTERVAL),
            marks=np.empty(slots, MARK),
            batch=np.empty(LANES, INTERVAL),
            probes=np.empty(LANES, PROBE),
            sums=np.empty(stats.shape[1]),
        )
        state.keep(free_data, full_data)
        return address_of(brancher.branch, state), state

    def growth(self, state: Struct) -> list[tuple[Struct, str, int]]:
        lanes, slots = state.lanes, len(state.marks)
        if state.stack.frames[state.stack.level]["slot"] < slots:
            return [(lanes, name, len(lanes.rows) * 3 // 2 + 2) for name in ("rows", "tests")]
        return [
            (state, "open", 2 * slots),
            (state, "marks", 2 * slots),
            (lanes, "bounds", 2 * slots),
        ]


def _linked_gains(stats: NDArray[np.float64], lane: Any) -> dict[str, Any]:
    """For `many_labels`. Most rows gain under one label only, and it is found by their number."""
    rows, labels = np.nonzero(stats[:, :WEIGHT])
    is_later = np.diff(rows, prepend=-1) == 0
    places = np.where(is_later, len(stats) + np.cumsum(is_later) - 1, rows)
    size = len(stats) + np.count_nonzero(is_later)
    data = {name: np.zeros(size, np.uint32) for name in ("labels", "later")}
    data |= {"gains": np.zeros(size, lane), "weights": stats[:, WEIGHT].astype(lane)}
    data["labels"][places], data["gains"][places] = labels, stats[rows, labels]
    data["later"][places[:-1][is_later[1:]]] = places[is_later]
    return data
