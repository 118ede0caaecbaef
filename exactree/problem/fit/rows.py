"""A table on its grid, with the rows that no test tells apart merged into one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.cuts import binned, require_few_subsets
from exactree.problem.fit.table_options import TableOptions
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis, Grid
from exactree.problem.options import Poll

RowNumbers = NDArray[np.intp]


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


def merged_rows(training: Training, options: TableOptions, poll: Poll) -> MergedRows:
    data, bins = training.data, None
    grid = []
    atoms = np.empty((data.height, len(data.columns)), np.int8, order="F")
    for at, name in enumerate(data.columns):
        poll()
        feature = data.domain.by_name[name]
        codes = data.columns[name] if feature.is_numeric else training.codes(name)
        # One sort places every row; looking each up among the thresholds takes far longer.
        values, ranks = (
            np.unique(codes, return_inverse=True) if feature.is_numeric else (codes, None)
        )
        axis = Axis.from_values(feature, values)
        if options.splits == "subset":
            require_few_subsets(axis)
        if options.bins is not None and feature.is_numeric and axis.size > options.bins:
            axis, bins = binned(axis, codes, options.bins), options.bins
        grid.append(axis)
        if axis.atoms > np.iinfo(atoms.dtype).max:
            atoms = atoms.astype(np.int32)
        atoms[:, at] = axis.atoms_of(values) if ranks is None else axis.atoms_of(values)[ranks]
    atoms, merged = _merge(atoms, tuple(grid), poll)
    return MergedRows(training, tuple(grid), atoms, np.bincount(merged), merged, bins)


def _merge(atoms: NDArray[Any], grid: Grid, poll: Poll) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct rows in their first order, and each row's position among them."""
    keys, distinct = np.zeros(len(atoms), np.int64), 1
    for at, axis in enumerate(grid):
        if distinct * axis.atoms >= 2**63:
            poll()
            seen, keys = np.unique(keys, return_inverse=True)
            if (distinct := len(seen)) == len(atoms):
                return atoms, np.arange(len(atoms))
        keys *= axis.atoms
        keys += atoms[:, at]
        distinct *= axis.atoms
    if np.diff(np.sort(keys)).all():
        return atoms, np.arange(len(atoms))
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return atoms.T.take(first[order], axis=1).T, np.argsort(order)[merged]
