"""A query's leaves on one person's axes, whose atoms are the values that this person may take."""

from typing import Any

import numpy as np

from exactree.solver.kernels.forests.boxes import LOOSE, Leaves, fill_tables
from exactree.solver.kernels.numba_ext.jit import inlined, kernel

_NEVER, _SOMETIMES, _ALWAYS = range(3)


def restricted(whole: Any, axes: Any, atoms: Any) -> Leaves:
    """Give the leaves that the person can reach, without the conditions that always hold.

    `axes` is as in `Leaves`. `atoms` has, for each of their atoms, the atom of `whole` in which it
    lies. These rise along each run.
    """
    none = np.zeros((0, 0), np.uint64)
    leaves = Leaves(
        axes=axes,
        conditions=np.empty_like(whole.conditions),
        accepts=np.empty(_count_flags(whole, axes), np.uint8),
        first_condition=np.empty_like(whole.first_condition),
        first_word=np.zeros_like(whole.first_word),
        first_term=np.zeros_like(whole.first_term),
        weights=np.zeros_like(whole.weights),
        needs=whole.needs.copy(),
        below=none,
        above=none,
        everything=np.zeros_like(whole.everything),
    )
    ranks = np.empty((len(whole.below), 2), np.int32)
    _rank(whole, axes, atoms, ranks)
    terms = _copy_leaves(whole, leaves, atoms, ranks)
    words = int(leaves.first_word[terms])
    leaves.first_word = leaves.first_word[: terms + 1]
    leaves.weights = leaves.weights[: 64 * words]
    leaves.everything = leaves.everything[:words]
    leaves.below, leaves.above = np.zeros((2, len(atoms), words), np.uint64)
    fill_tables(leaves)
    return leaves


@kernel(allocates=False)
def _count_flags(whole: Any, axes: Any) -> int:
    count = 0
    for at in range(len(whole.conditions)):
        count += axes[whole.conditions[at, 0], LOOSE]
    return count


@kernel(allocates=False)
def _rank(whole: Any, axes: Any, atoms: Any, ranks: Any) -> None:
    """For each atom of a whole run, write the person's first atom from it, and last up to it."""
    for axis in range(len(axes)):
        run, _, first, _ = axes[axis]
        whole_run, _, whole_first, _ = whole.axes[axis]
        passed = 0
        for atom in range(whole_run):
            ranks[whole_first + atom, 0] = passed
            while passed < run and atoms[first + passed] == atom:
                passed += 1
            ranks[whole_first + atom, 1] = passed - 1


@inlined
def _copy_condition(
    whole: Any, leaves: Any, atoms: Any, ranks: Any, source: int, target: int, flag: int
) -> int:
    """Write it at `target` with its flags from `flag` on, and say when it holds."""
    axis, low, high, flags = whole.conditions[source]
    run, loose, first, _ = leaves.axes[axis]
    whole_run, _, whole_first, _ = whole.axes[axis]
    if low <= high:
        low, high = ranks[whole_first + low, 0], ranks[whole_first + high, 1]
    held = max(high - low + 1, 0)
    condition = leaves.conditions[target]
    condition[0], condition[3] = axis, flag
    condition[1], condition[2] = (low, high) if held else (run, -1)
    for at in range(loose):
        leaves.accepts[flag + at] = whole.accepts[flags + atoms[first + run + at] - whole_run]
        held += leaves.accepts[flag + at]
    return _NEVER if held == 0 else _ALWAYS if held == run + loose else _SOMETIMES


@kernel(allocates=False)
def _copy_leaves(whole: Any, leaves: Any, atoms: Any, ranks: Any) -> int:
    """Give the count of the terms that are left. A constant term goes into its goal's need."""
    terms = leaf = condition = flag = 0
    for goal in range(len(whole.needs)):
        for term in range(whole.first_term[goal], whole.first_term[goal + 1]):
            is_constant = False
            for old in range(64 * whole.first_word[term], 64 * whole.first_word[term + 1]):
                if not whole.everything[old >> 6] >> np.uint64(old & 63) & np.uint64(1):
                    break
                end, end_flag, holds = condition, flag, _ALWAYS
                for at in range(whole.first_condition[old], whole.first_condition[old + 1]):
                    holds = _copy_condition(whole, leaves, atoms, ranks, at, end, end_flag)
                    if holds == _NEVER:
                        break
                    if holds == _SOMETIMES:
                        end_flag += leaves.axes[whole.conditions[at, 0], LOOSE]
                        end += 1
                if holds == _NEVER:
                    continue
                if end == condition:  # a term's leaves are disjoint, so no other can be reached
                    leaves.needs[goal] -= whole.weights[old]
                    is_constant = True
                    break
                leaves.first_condition[leaf], leaves.weights[leaf] = condition, whole.weights[old]
                leaves.everything[leaf >> 6] |= np.uint64(1) << np.uint64(leaf & 63)
                leaf, condition, flag = leaf + 1, end, end_flag
            if not is_constant:
                while leaf & 63:
                    leaves.first_condition[leaf] = condition
                    leaf += 1
                terms += 1
                leaves.first_word[terms] = leaf >> 6
        leaves.first_term[goal + 1] = terms
    leaves.first_condition[leaf] = condition
    return terms
