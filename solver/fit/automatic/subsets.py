"""The sets of a category's values that are worth a test, and short enough to read."""

from typing import Any

import numpy as np

from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis

_MOST_LISTED = 8  # values in one test
_MOST_CHARACTERS = 160  # that the values of one test may take, unless it has only one
_MOST_SINGLE_VALUES = 24  # of one column
# A rarer value is never listed. Such values are pooled: they all go with the rest.
_LEAST_ROWS, _LEAST_SHARE = 3, 0.002


def readable_subsets(training: Training, options: FitOptions) -> dict[str, list[list[Any]]]:
    """Give the option `subsets` for every open column of three values or more."""
    subsets = {}
    for name in training.data.columns:
        feature = training.data.domain.by_name[name]
        if len(feature.values) >= 3 and name not in (options.thresholds or ()):
            sets = _sets_of(training, Axis(feature, np.empty(0)), options.splits == "subset")
            subsets[name] = [[feature.values[atom] for atom in atoms] for atoms in sets]
    return subsets


def _sets_of(training: Training, axis: Axis, may_join: bool) -> list[tuple[int, ...]]:
    atoms = axis.atoms_of(training.data.columns[axis.feature.name])
    rows = np.bincount(atoms, minlength=axis.size)[: axis.size]
    is_common = rows >= min(max(_LEAST_ROWS, _LEAST_SHARE * len(atoms)), rows.max())
    sums, weights = training.sums(atoms, axis.atoms)
    whole = weights.sum()
    gaps = (sums - np.outer(weights, sums.sum(axis=0) / whole))[: axis.size]
    weights, lengths = (
        weights[: axis.size],
        np.array([len(str(v)) + 2 for v in axis.feature.values]),
    )

    def gains(inside: list[int]) -> Any:
        """Say how much of the variance each value would explain, in a set with these."""
        mass = weights + weights[inside].sum()
        squares = ((gaps + gaps[inside].sum(axis=0)) ** 2).sum(axis=1)
        allowed = is_common & (mass < whole * (1 - 1e-9)) & (mass > 0)
        if inside:
            allowed &= lengths + lengths[inside].sum() <= _MOST_CHARACTERS
            allowed[inside] = False
        return np.divide(squares, mass * (whole - mass), np.full(len(mass), -1.0), where=allowed)

    alone = gains([])
    best = [
        int(at) for at in np.argsort(-alone, stable=True)[:_MOST_SINGLE_VALUES] if alone[at] >= 0
    ]
    sets: list[tuple[int, ...]] = [(at,) for at in best or [int(rows.argmax())]]
    # A set grows from the best value on each side of the mean, or the best for each label.
    leanings = 2 * np.abs(gaps).argmax(axis=1) + (gaps.max(axis=1) >= -gaps.min(axis=1))
    if gaps.shape[1] == 2:
        leanings = gaps[:, 0] > 0
    for first in {int(leanings[at]): at for at in reversed(best)}.values() if may_join else ():
        inside = [first]
        while len(inside) < min(_MOST_LISTED, axis.size - 2) and (more := gains(inside)).max() > 0:
            inside.append(int(more.argmax()))
            rest = sorted(set(range(axis.size)) - set(inside))
            # Of a test and its mirror image, the one that lists fewer values is easier to read.
            is_shorter = len(rest) < len(inside) and is_common[rest].all()
            sets.append(tuple(rest if is_shorter else sorted(inside)))
    return list(dict.fromkeys(sets))
