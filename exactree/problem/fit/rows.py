"""A table on its grid, with the rows that no test tells apart merged into one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from exactree.model.feature import Feature
from exactree.polling import polled
from exactree.problem.fit.cuts import binned, binned_by_target, with_fewest_digits
from exactree.problem.fit.table_options import TableOptions
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Poll

RowNumbers = NDArray[np.intp]
_MOST_NARROW_ATOMS = np.iinfo(np.int8).max


@dataclass(frozen=True, eq=False)
class MergedRows:
    """`atoms[row, axis]` places a merged row, and is int8 where that suffices.

    `counts[row]` says how many rows it stands for, and `merged` gives each training row's merged
    row. `bins` is None unless binning dropped a threshold.
    """

    training: Training
    grid: Grid
    atoms: NDArray[Any]
    counts: NDArray[np.int64]
    merged: RowNumbers
    bins: int | None

    def summed(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Add up a number of each training row over the merged rows."""
        return np.bincount(self.merged, values, len(self.atoms)).astype(np.float64, copy=False)

    def by_label(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """Add up weights like `Training.label_weights`, as [merged row, label]."""
        training, height = self.training, len(self.atoms)
        if training.taught is not None:
            by_row = weights.reshape(-1, len(self.merged))
            return np.array([np.bincount(self.merged, each, height) for each in by_row], float).T
        labels = len(training.labels or ())
        masses = np.bincount(training.target * height + self.merged, weights, height * labels)
        return masses.astype(np.float64).reshape(labels, -1).T


class GridRules(Protocol):
    """What a restriction says of the tests that a tree may use."""

    def never_tests(self, name: str) -> bool: ...
    def own_axis(self, feature: Feature) -> Axis | None: ...
    def widened(self, axis: Axis) -> Axis: ...


def merged_rows(
    training: Training, options: TableOptions, rules: Sequence[GridRules], poll: Poll
) -> MergedRows:
    data, bins = training.data, None
    names = [name for name in data.columns if not any(rule.never_tests(name) for rule in rules)]
    grid = []
    atoms = np.empty((data.height, len(names)), np.int8, order="F")
    for at, name in enumerate(names):
        poll()
        feature = data.domain.by_name[name]
        values = codes = data.columns[name] if feature.is_numeric else training.codes(name)
        axis, ranks = next(filter(None, (rule.own_axis(feature) for rule in rules)), None), None
        is_given = axis is not None
        if axis is None and feature.is_numeric:
            # One sort places every row; looking each up among the thresholds takes far longer.
            values, ranks = np.unique(codes, return_inverse=True)
            axis = Axis.from_values(feature, values)
            if options.bins is not None and axis.size > options.bins:
                bins = options.bins
                if options.binning == "target":
                    axis = binned_by_target(axis, codes, training, bins)
                else:
                    axis = binned(axis, codes, bins)
            if options.round_thresholds:
                axis = with_fewest_digits(axis, values)
        axis = axis or Axis.from_values(feature, values)
        for rule in () if is_given else rules:
            axis = rule.widened(axis)
        grid.append(axis)
        if axis.atoms > _MOST_NARROW_ATOMS:
            atoms = atoms.astype(np.int32, copy=False)
        placed = axis.atoms_of(values) if feature.is_numeric or feature.missing else values
        if axis.subsets:
            placed = _first_alike(axis)[placed.astype(np.intp)]
        atoms[:, at] = placed if ranks is None else placed[ranks]
    atoms, merged = _merge(atoms, tuple(grid), poll)
    return MergedRows(training, tuple(grid), atoms, np.bincount(merged), merged, bins)


def _first_alike(axis: Axis) -> NDArray[np.intp]:
    """For each atom, the first that is in the same subsets, so that their rows can merge."""
    inside: list[list[int]] = [[] for _ in range(axis.size)] + [[-1]] * axis.feature.missing
    for at, subset in enumerate(polled(axis.subsets or (), 16)):
        for atom in subset:
            inside[atom].append(at)
    first: dict[tuple[int, ...], int] = {}
    return np.array(
        [first.setdefault(tuple(own), atom) for atom, own in enumerate(inside)], np.intp
    )


def _merge(atoms: NDArray[Any], grid: Grid, poll: Poll) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct rows in their first order, and each row's position among them."""
    keys, distinct, start = np.zeros(len(atoms), np.int64), 1, 0
    while start < len(grid):
        # Rows are numbered by so many more columns as a number can hold, as by digits.
        poll()
        end, places = start, [1]
        while end < len(grid) and distinct * places[-1] * grid[end].atoms < 2**63:
            places.append(places[-1] * grid[end].atoms)
            end += 1
        keys = keys * places[-1] + np.einsum("ij,j", atoms[:, start:end], np.array(places[:-1]))
        seen, keys = np.unique(keys, return_inverse=True)
        if (distinct := len(seen)) == len(atoms):
            return atoms, np.arange(len(atoms))
        start = end
    first = np.full(distinct, len(atoms))
    np.minimum.at(first, keys, np.arange(len(atoms)))
    is_first = np.zeros(len(atoms), np.bool_)
    is_first[first] = True
    return atoms.T.compress(is_first, axis=1).T, (np.cumsum(is_first) - 1)[first][keys]
