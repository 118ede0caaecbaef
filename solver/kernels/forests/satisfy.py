"""Depth-first search on boxes for any point that reaches every goal.

No point of a box gives a goal more than the sum of its terms' best live leaves, so a box in which
that falls short is dropped. If those leaves all share a point, it reaches every goal. Otherwise
some of them disagree on an axis. One cut is tried on each such axis, and the one that lowers the
sums most on both sides is taken.
"""

from typing import Any

import numpy as np

from exactree.solver.kernels.forests.boxes import (
    AXIS,
    EXHAUSTED,
    FIRST_FLAG,
    FLAGS,
    FOUND,
    FULL,
    HIGH,
    LOOSE,
    LOW,
    NO_PLANE,
    PAUSED,
    RUN,
    best_leaf,
    branch,
    move,
    write_side,
)
from exactree.solver.kernels.numba_ext.jit import inner, kernel
from exactree.solver.kernels.numba_ext.structs import Struct

# The columns of `Wishes.runs`: what all best leaves share of a run, and the count and the sum of
# the upper ends that lie below that, and of the lower ends that lie above it.
_SHARED_LOW, _SHARED_HIGH, _HIGHS, _HIGH_SUM, _LOWS, _LOW_SUM = range(6)
_DROPPED = -1.0
_LEAST_FALL = 1e-4


class Wishes(Struct):
    """What the best leaves ask for. best[term]; spare[goal]: the sum's excess over the need;
    runs[axis]; refusals[position in a box]: how many of them lack that loose atom."""

    @classmethod
    def of(cls, leaves: Any, stack: Any) -> "Wishes":
        return cls(
            best=np.zeros(len(leaves.first_word), np.int64),
            spare=np.zeros(len(leaves.needs), np.int64),
            runs=np.zeros((len(leaves.axes), 6), np.int64),
            refusals=np.zeros(stack.boxes.shape[1], np.int64),
        )


@inner
def _take_best(leaves: Any, live: Any, wishes: Any) -> bool:
    """False if a goal is out of reach."""
    for goal in range(len(leaves.needs)):
        total = 0
        for term in range(leaves.first_term[goal], leaves.first_term[goal + 1]):
            leaf = best_leaf(leaves, live, term)
            if leaf < 0:
                return False
            wishes.best[term] = leaf
            total += leaves.weights[leaf]
        wishes.spare[goal] = total - leaves.needs[goal]
        if total < leaves.needs[goal]:
            return False
    return True


@inner
def _fall(leaves: Any, live: Any, wishes: Any) -> float:
    """The shares of their excess that the goals lose in a part of the box, or `_DROPPED`."""
    fall = 0.0
    for goal in range(len(leaves.needs)):
        spare = -leaves.needs[goal]
        for term in range(leaves.first_term[goal], leaves.first_term[goal + 1]):
            leaf = best_leaf(leaves, live, term)
            if leaf < 0:
                return _DROPPED
            spare += leaves.weights[leaf]
        if spare < 0:
            return _DROPPED
        fall += (wishes.spare[goal] - spare) / (wishes.spare[goal] + 1)
    return fall


@inner
def _gather(leaves: Any, box: Any, wishes: Any) -> None:
    runs, conditions, axes = wishes.runs, leaves.conditions, leaves.axes
    for axis in range(len(axes)):
        runs[axis, _SHARED_LOW], runs[axis, _SHARED_HIGH] = box[2 * axis], box[2 * axis + 1]
        for column in range(_HIGHS, _LOW_SUM + 1):
            runs[axis, column] = 0
    for at in range(len(box)):
        wishes.refusals[at] = 0
    for term in range(len(leaves.first_word) - 1):
        leaf = wishes.best[term]
        for at in range(leaves.first_condition[leaf], leaves.first_condition[leaf + 1]):
            axis = conditions[at, AXIS]
            runs[axis, _SHARED_LOW] = max(runs[axis, _SHARED_LOW], conditions[at, LOW])
            runs[axis, _SHARED_HIGH] = min(runs[axis, _SHARED_HIGH], conditions[at, HIGH])
            for loose in range(axes[axis, LOOSE]):
                refuses = 1 - leaves.accepts[conditions[at, FLAGS] + loose]
                wishes.refusals[axes[axis, FIRST_FLAG] + loose] += refuses
    for term in range(len(leaves.first_word) - 1):
        leaf = wishes.best[term]
        for at in range(leaves.first_condition[leaf], leaves.first_condition[leaf + 1]):
            axis, low, high = conditions[at, AXIS], conditions[at, LOW], conditions[at, HIGH]
            if box[2 * axis] <= high < runs[axis, _SHARED_LOW]:
                runs[axis, _HIGHS] += 1
                runs[axis, _HIGH_SUM] += high
            if box[2 * axis + 1] >= low > runs[axis, _SHARED_HIGH]:
                runs[axis, _LOWS] += 1
                runs[axis, _LOW_SUM] += low


@inner
def _least_refused(leaves: Any, box: Any, wishes: Any, axis: int, anchor: int) -> int:
    """Of the axis's loose atoms in the box. -1 if it has none."""
    flags, chosen, least = leaves.axes[axis, FIRST_FLAG], -1, 0
    for loose in range(leaves.axes[axis, LOOSE]):
        rank = 2 * wishes.refusals[flags + loose] + (loose + leaves.axes[axis, RUN] != anchor)
        if box[flags + loose] and (chosen < 0 or rank < least):
            chosen, least = loose, rank
    return chosen


@inner
def _plane_between(box: Any, runs: Any, axis: int) -> int:
    """Amid the best leaves that disagree within the run, or `NO_PLANE` if none do."""
    low, high = box[2 * axis], box[2 * axis + 1]
    if low >= high or runs[axis, _HIGHS] == 0 or runs[axis, _LOWS] == 0:
        return NO_PLANE
    ends = runs[axis, _HIGH_SUM] / runs[axis, _HIGHS] + runs[axis, _LOW_SUM] / runs[axis, _LOWS]
    return min(max(int((ends - 1) / 2), low), high - 1)


@inner
def _step(leaves: Any, stack: Any, wishes: Any) -> bool:
    """Drop, narrow or split the top box. True if it has given a point instead."""
    top, runs = stack.top, wishes.runs
    box = stack.boxes[top - 1]
    if not _take_best(leaves, stack.lives[top - 1], wishes):
        stack.top = top - 1
        return False
    _gather(leaves, box, wishes)
    chosen, first_side = (0, 0, 0), 0
    most = 0.0
    for axis in range(len(leaves.axes)):
        anchor = stack.anchor[axis]
        loose = _least_refused(leaves, box, wishes, axis, anchor)
        low, high = runs[axis, _SHARED_LOW], runs[axis, _SHARED_HIGH]
        if low <= high:
            stack.point[axis] = min(max(anchor, low), high)
            continue
        if loose >= 0 and wishes.refusals[leaves.axes[axis, FIRST_FLAG] + loose] == 0:
            stack.point[axis] = leaves.axes[axis, RUN] + loose
            continue
        plane = _plane_between(box, runs, axis)
        for way in range(2 if plane != NO_PLANE and loose >= 0 else 1):
            cut = (axis, plane, loose if plane == NO_PLANE else way)
            write_side(leaves, stack, cut, 0, top)
            write_side(leaves, stack, cut, 1, top + 1)
            one = _fall(leaves, stack.lives[top], wishes)
            other = _fall(leaves, stack.lives[top + 1], wishes)
            if one == _DROPPED or other == _DROPPED:
                if one == other:
                    stack.top = top - 1
                else:
                    move(stack, top + (one == _DROPPED), top - 1)
                return False
            worth = (one + _LEAST_FALL) * (other + _LEAST_FALL)
            if worth > most:
                chosen, first_side = cut, int(other < one)
                most = worth
    if most == 0:
        return True
    branch(leaves, stack, chosen, first_side)
    return False


@kernel(allocates=False)
def satisfy(leaves: Any, stack: Any, wishes: Any, steps: int) -> int:
    """Go on for at most so many steps. A box in which a point is `FOUND` stays on top."""
    for _ in range(steps):
        if stack.top == 0:
            return EXHAUSTED
        if stack.top + 2 > len(stack.boxes):
            return FULL
        stack.opened += 1
        if _step(leaves, stack, wishes):
            return FOUND
    return PAUSED
