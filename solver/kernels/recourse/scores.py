"""The leaves that a point reaches, and what a change to one axis does to the totals.

`leaves` has one term for each tree. `scores` is [leaf, total].
"""

from typing import Any

from exactree.solver.kernels.forests.boxes import AXIS, FLAGS, HIGH, LOW, RUN
from exactree.solver.kernels.numba_ext.jit import inlined, kernel


@inlined
def _meets(leaves: Any, at: int, point: Any) -> bool:
    axis = leaves.conditions[at, AXIS]
    atom, run = point[axis], leaves.axes[axis, RUN]
    if atom < run:
        return bool(leaves.conditions[at, LOW] <= atom <= leaves.conditions[at, HIGH])
    return bool(leaves.accepts[leaves.conditions[at, FLAGS] + atom - run] != 0)


@kernel(allocates=False)
def find_leaves(leaves: Any, point: Any, reached: Any) -> None:
    """Write the point's leaf in each tree."""
    for term in range(len(reached)):
        leaf = 64 * leaves.first_word[term]
        at = leaves.first_condition[leaf]
        while at < leaves.first_condition[leaf + 1]:
            if _meets(leaves, at, point):
                at += 1
            else:
                leaf += 1
                at = leaves.first_condition[leaf]
        reached[term] = leaf


@kernel(allocates=False)
def add_shifts(leaves: Any, scores: Any, point: Any, reached: Any, shifts: Any) -> None:
    """Add to shifts[atom, total] what the totals gain if the point moves to that atom alone.

    Such a move can only enter a leaf of whose conditions the point fails just one.
    """
    for term in range(len(reached)):
        for leaf in range(64 * leaves.first_word[term], 64 * leaves.first_word[term + 1]):
            failures = failed = 0
            for at in range(leaves.first_condition[leaf], leaves.first_condition[leaf + 1]):
                if not _meets(leaves, at, point):
                    failures, failed = failures + 1, at
                    if failures > 1:
                        break
            if failures != 1:
                continue
            axis, low, high, flags = leaves.conditions[failed]
            run, loose, first, _ = leaves.axes[axis]
            for total in range(scores.shape[1]):
                gain = scores[leaf, total] - scores[reached[term], total]
                if gain != 0:
                    for atom in range(low, high + 1):
                        shifts[first + atom, total] += gain
                    for at in range(loose):
                        shifts[first + run + at, total] += gain * leaves.accepts[flags + at]
