"""Some tree that is right on every row, as a first incumbent."""

import numpy as np
from numpy.typing import NDArray

from exactree.problem.boxes import all_atoms
from exactree.problem.minimize.targets import RowsTarget
from exactree.problem.minimize.unfold import Step, unfold
from exactree.problem.options import Poll, Splits
from exactree.problem.plan import Plan


def consistent_plan(target: RowsTarget, splits: Splits, poll: Poll) -> Plan:
    """Split by the Gini index, as CART does, with the atoms of every axis taken in their order."""

    def step(rows: NDArray[np.intp]) -> Step[NDArray[np.intp]]:
        labels = target.labels[rows]
        if (labels == labels[0]).all():
            return int(labels[0])
        atoms = target.atoms[rows]
        _, rank, at = max((*_purest_cut(column, labels), at) for at, column in enumerate(atoms.T))
        low, goes_low = (2 << rank) - 1, atoms[:, at] <= rank
        return at, [(low, rows[goes_low]), (all_atoms(target.grid[at]) ^ low, rows[~goes_low])]

    return unfold(target.held, step, target.grid, splits, poll)


def _purest_cut(atoms: NDArray[np.int32], labels: NDArray[np.int32]) -> tuple[float, int]:
    order = np.argsort(atoms)
    atoms, labels = atoms[order], labels[order]
    low = np.arange(1, len(atoms))
    purity = _squared_counts(labels)[:-1] / low + (_squared_counts(labels[::-1])[:-1] / low)[::-1]
    purity[atoms[:-1] == atoms[1:]] = -1
    best = int(purity.argmax())
    return float(purity[best]), int(atoms[best])


def _squared_counts(labels: NDArray[np.int32]) -> NDArray[np.intp]:
    """For each prefix, the sum of its labels' squared counts."""
    order = np.argsort(labels, kind="stable")
    earlier = np.empty(len(labels), np.intp)
    earlier[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.cumsum(2 * earlier + 1)
