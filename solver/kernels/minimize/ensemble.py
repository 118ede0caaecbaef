"""Builds the diagram of a forest, axis by axis, stopping wherever the winner is already known.

`live[axis]` is the bit set of the leaves that the atoms chosen on the earlier axes still reach.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.diagram import Diagram, node, terminal
from exactree.solver.kernels.minimize.memo import (
    FULL,
    KEY,
    PLAIN,
    TAG,
    Memo,
    find,
    insert,
    scratch_of,
)
from exactree.solver.kernels.numba_ext.jit import inlined, kernel, lowest_bit, mixed, must_stop

STOPPED = -2
_UNDECIDED = -3


class Ensemble(NamedTuple):
    """The leaves of all the trees, tree by tree."""

    tree_of: NDArray[np.int32]  # [leaf]
    scores: NDArray[np.float64]  # [leaf, label]
    holding: NDArray[np.uint64]  # [atom, word]: the leaves that hold an atom, axis by axis
    first_atom: NDArray[np.int32]  # [axis + 1]
    divisor: float
    single: bool  # round as float32 does
    whole_output: bool  # tell regions apart by their totals, not by the winner
    seen: NDArray[np.uint64]  # [slot, (axis + 1, node, leaves…)]: a lossy cache


@inlined
def _rounded(value: float, single: bool) -> float:
    """Rounding the float64 sum or quotient of two float32s gives the float32 result."""
    return np.float64(np.float32(value)) if single else value


@inlined
def _bound_totals(ensemble: Ensemble, live: NDArray[np.uint64], ends: NDArray[np.float64]) -> None:
    """Rows 0 and 1 of `ends` become the least and the greatest totals. Rounding is monotone, so
    adding each tree's extremes in the forest's order bounds the rounded totals."""
    labels, tree = ends.shape[1], -1
    ends[:] = 0
    for word in range(len(live)):
        bits = live[word]
        while bits:
            leaf = word * 64 + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            is_first = ensemble.tree_of[leaf] != tree
            tree = ensemble.tree_of[leaf]
            for label in range(labels):
                score = ensemble.scores[leaf, label]
                if is_first:
                    for end in range(2):
                        total = ends[end, label] + ends[end + 2, label]
                        ends[end, label] = _rounded(total, ensemble.single)
                        ends[end + 2, label] = score
                ends[2, label] = min(ends[2, label], score)
                ends[3, label] = max(ends[3, label], score)
    for label in range(labels):
        for end in range(2):
            total = _rounded(ends[end, label] + ends[end + 2, label], ensemble.single)
            ends[end, label] = _rounded(total / ensemble.divisor, ensemble.single)


@kernel
def _decide(ensemble: Ensemble, outputs: Memo, ends: NDArray[np.float64]) -> int:
    """The number of the one output that the bounds allow, or _UNDECIDED, or FULL."""
    leader = 0
    for label in range(ends.shape[1]):
        if ends[0, label] > ends[0, leader]:
            leader = label
        if ensemble.whole_output and ends[0, label] != ends[1, label]:
            return _UNDECIDED
    if not ensemble.whole_output:
        for label in range(ends.shape[1]):
            wins_tie = label < leader and ends[1, label] == ends[0, leader]
            if label != leader and (ends[1, label] > ends[0, leader] or wins_tie):
                return _UNDECIDED
        return leader
    scratch = scratch_of(outputs)
    outputs.cells[scratch, TAG] = PLAIN
    for label in range(ends.shape[1]):
        outputs.words[scratch, KEY + label] = np.float64(ends[0, label] + 0.0).view(np.uint64)
    found = find(outputs)
    return found if found >= 0 else insert(outputs, found, 0, True, 0)


@inlined
def _slot(ensemble: Ensemble, axis: int, live: NDArray[np.uint64]) -> tuple[int, bool]:
    """Where the cache would hold these leaves at this axis, and whether it does."""
    state = np.uint64(axis)
    for word in range(len(live)):
        state = mixed(state, live[word])
    slot = np.int64(mixed(state, np.uint64(0)) & np.uint64(len(ensemble.seen) - 1))
    holds = ensemble.seen[slot, 0] == np.uint64(axis + 1)
    for word in range(len(live)):
        holds &= ensemble.seen[slot, 2 + word] == live[word]
    return slot, holds  # type: ignore[return-value]


@kernel
def build(
    memo: Memo,
    diagram: Diagram,
    ensemble: Ensemble,
    outputs: Memo,
    signals: NDArray[np.int64],
) -> int:
    """The root of the forest's diagram, or FULL, or STOPPED. Each axis's atoms go last first."""
    axes, words = len(ensemble.first_atom) - 1, ensemble.holding.shape[1]
    live = np.zeros((axes + 1, words), np.uint64)
    for leaf in range(len(ensemble.tree_of)):
        live[0, leaf >> 6] |= np.uint64(1) << np.uint64(leaf & 63)
    ends = np.zeros((4, ensemble.scores.shape[1]), np.float64)
    atom_at, tail = np.zeros(axes + 1, np.int64), np.zeros(axes + 1, np.int64)
    axis, built = 0, _UNDECIDED
    while axis >= 0:
        if built == _UNDECIDED:
            if must_stop(signals):
                return STOPPED
            slot, known = _slot(ensemble, axis, live[axis])
            if known:
                built = np.int64(ensemble.seen[slot, 1])  # type: ignore[assignment]
            else:
                _bound_totals(ensemble, live[axis], ends)
                built = _decide(ensemble, outputs, ends)
                built = terminal(memo, built) if built >= 0 else built
            if built == _UNDECIDED:
                atom_at[axis] = ensemble.first_atom[axis + 1]
        else:
            atom = atom_at[axis]
            if atom + 1 < ensemble.first_atom[axis + 1]:
                built = node(memo, diagram, atom - axis, built, tail[axis])
            tail[axis] = built
            if built != FULL and atom > ensemble.first_atom[axis]:
                built = _UNDECIDED
        if built == FULL:
            return FULL
        if built == _UNDECIDED:
            atom_at[axis] -= 1
            for word in range(words):
                live[axis + 1, word] = live[axis, word] & ensemble.holding[atom_at[axis], word]
            axis += 1
            continue
        slot, _ = _slot(ensemble, axis, live[axis])
        ensemble.seen[slot, 0], ensemble.seen[slot, 1] = axis + 1, built
        for word in range(words):
            ensemble.seen[slot, 2 + word] = live[axis, word]
        axis -= 1
    return built
