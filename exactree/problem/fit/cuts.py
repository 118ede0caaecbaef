"""The tests that a fitted tree may use."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError, quote
from exactree.problem.grid import Axis
from exactree.problem.options import Splits
from exactree.problem.plan import Cut, Groups, Threshold, one_child_per_atom

MOST_SUBSET_VALUES = 12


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
    if splits == "value":
        groups = [(value,) for value in range(axis.size if axis.size > 2 else 1)]
    else:
        # The last value stays on the other side, so that no test comes with its mirror image.
        others = range(axis.size - 1)
        groups = [group for size in others for group in combinations(others, size + 1)]
    for group in groups:
        yield Groups(at, (group,))
        if axis.feature.missing:
            yield Groups(at, ((*group, axis.size),))


def require_few_subsets(axis: Axis) -> None:
    if not axis.ordered and axis.size > MOST_SUBSET_VALUES:
        cause = f"has {axis.size} values, and subset splits take at most {MOST_SUBSET_VALUES}"
        raise InputError(f"{cause}; use value splits", f"column {quote(axis.feature.name)}")


def binned(axis: Axis, codes: NDArray[np.float64], bins: int) -> Axis:
    """Only the thresholds nearest to the quantiles of `codes`."""
    below = np.cumsum(np.bincount(axis.atoms_of(codes), minlength=axis.size)[: axis.size])
    halfway = (below[:-2] + below[1:-1]) / 2
    nearest = np.searchsorted(halfway, below[-1] * np.arange(1, bins) / bins)
    return Axis(axis.feature, axis.thresholds[np.unique(nearest)])
