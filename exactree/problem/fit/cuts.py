"""The tests that a fitted tree may use."""

import heapq
import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis
from exactree.problem.options import Splits
from exactree.problem.plan import Cut, Groups, Threshold, one_child_per_atom


def cuts_on(at: int, axis: Axis, splits: Splits) -> Iterator[Cut]:
    """Every way in which one test can part the atoms of axis number `at`, once each."""
    if axis.ordered:
        yield from (Threshold(at, rank) for rank in range(axis.size - 1))
        if axis.feature.missing:
            yield from (Threshold(at, rank, True) for rank in range(-1, axis.size - 1))
        return
    if axis.feature.missing:
        yield Groups(at, ((axis.size,),))
    if axis.size == 1:
        return
    if splits == "multiway":
        yield one_child_per_atom(at, axis)
        return
    groups: list[tuple[int, ...]]
    if axis.subsets is not None:
        groups = list(axis.subsets)
    elif splits == "value":
        groups = [(value,) for value in range(axis.size if axis.size > 2 else 1)]
    else:
        # The last value stays on the other side, so that no test comes with its mirror image.
        others = range(axis.size - 1)
        groups = [group for size in others for group in combinations(others, size + 1)]
    for group in groups:
        yield Groups(at, (group,))
        if axis.feature.missing:
            yield Groups(at, ((*group, axis.size),))


def binned(axis: Axis, codes: NDArray[np.float64], bins: int) -> Axis:
    """Only the thresholds nearest to the quantiles of `codes`."""
    below = np.cumsum(np.bincount(axis.atoms_of(codes), minlength=axis.size)[: axis.size])
    halfway = (below[:-2] + below[1:-1]) / 2
    nearest = np.searchsorted(halfway, below[-1] * np.arange(1, bins) / bins)
    return Axis(axis.feature, axis.thresholds[np.unique(nearest)])


def binned_by_target(axis: Axis, codes: NDArray[np.float64], training: Training, bins: int) -> Axis:
    """The thresholds of a greedy tree on this column alone, grown best first."""
    sums, weights = (each[: axis.size] for each in training.sums(axis.atoms_of(codes), axis.atoms))
    below = np.cumsum(np.vstack([np.zeros(sums.shape[1]), sums]), axis=0)
    mass = np.append(0, np.cumsum(weights))

    def best_cut(low: int, high: int) -> tuple[float, int, int, int]:
        first, whole = mass[low + 1 : high] - mass[low], mass[high] - mass[low]
        gaps = whole * (below[low + 1 : high] - below[low])
        gaps -= np.outer(first, below[high] - below[low])
        sizes = first * (whole - first) * whole
        gains = np.divide((gaps**2).sum(axis=1), sizes, np.zeros(len(sizes)), where=sizes > 0)
        return -gains.max(), low + 1 + int(gains.argmax()), low, high

    ranks: list[int] = []
    best = [best_cut(0, axis.size)]
    while best and len(ranks) < bins - 1:
        _, middle, low, high = heapq.heappop(best)
        ranks.append(middle - 1)
        for span in ((low, middle), (middle, high)):
            if span[1] - span[0] > 1:
                heapq.heappush(best, best_cut(*span))
    return Axis(axis.feature, axis.thresholds[sorted(ranks)])


def with_fewest_digits(axis: Axis, values: NDArray[np.float64]) -> Axis:
    """Each threshold as the roundest number that parts these sorted values in the same way."""
    thresholds = axis.thresholds.copy()
    if axis.feature.type == "date" or not len(thresholds):
        return axis
    above = np.searchsorted(values, thresholds, "right")
    lower, upper, left = values[above - 1], values[above], np.arange(len(thresholds))
    coarsest = math.floor(math.log10(max(-lower[0], upper[-1]))) + 1
    # Past 10^22 a power of ten is no float, and rounding would itself leave stray digits.
    for digits in range(max(-coarsest, -22), 1 if axis.feature.is_whole else 23):
        with np.errstate(over="ignore"):
            rounded = np.round(thresholds[left], digits)
            rounded = np.where(rounded < upper[left], rounded, np.round(lower[left], digits))
        fits = (lower[left] <= rounded) & (rounded < upper[left])
        thresholds[left[fits]], left = rounded[fits] + 0.0, left[~fits]
    return Axis(axis.feature, thresholds)


def cut_for(at: int, axis: Axis, children: NDArray[Any]) -> tuple[Cut | None, list[int]]:
    """The cut that parts the atoms in this way, and what each of its children stands for."""
    order = list(dict.fromkeys(children.tolist()))
    if len(order) == 1:
        return None, order
    if len(order) > 2:
        return one_child_per_atom(at, axis), order
    first = np.flatnonzero(children[: axis.size] == order[0])
    if len(first) == axis.size:
        return Threshold(at, -1, True) if axis.ordered else Groups(at, ((axis.size,),)), order[::-1]
    if axis.ordered:
        return Threshold(at, len(first) - 1, bool(children[-1] == order[0])), order
    if 2 * len(first) > axis.size:
        order.reverse()
    return Groups(at, (tuple(np.flatnonzero(children == order[0]).tolist()),)), order
