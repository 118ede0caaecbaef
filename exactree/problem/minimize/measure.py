"""The uniform measure on a bounded domain, as weighted rows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, quote
from exactree.model.forest import Model
from exactree.polling import polled
from exactree.problem.atomise import Atomiser
from exactree.problem.grid import Axis

MOST_CELLS = 1 << 18
SAMPLE = 1 << 15
_FEWEST_SAMPLED = 1000


class Measure(NamedTuple):
    """Weighted rows that stand for a model's whole domain.

    One row for each cell of the model's grid or, if those are too many, for a random point.

    Each number stands for its atom by the atom's greatest value, listed in `stands`.
    """

    rows: Dataset
    weights: NDArray[np.float64]
    is_sample: bool
    stands: dict[str, list[float]]


def uniform_measure(model: Model) -> Measure:
    """Within a cell, a tree's disagreement is linear in each threshold, so the best thresholds
    are the model's own, and the cells are all that a search needs."""
    atomiser = Atomiser(model)
    masses = [atom_masses(axis) for axis in atomiser.grid]
    is_sample = math.prod(map(len, masses)) > MOST_CELLS
    if is_sample:
        random = np.random.default_rng(0)
        atoms = [
            random.choice(len(mass), SAMPLE, p=mass / mass.sum()).astype(np.int32)
            for mass in polled(masses, 1)
        ]
        weights = np.ones(SAMPLE)
    else:
        atoms = [at.ravel() for at in np.indices([len(mass) for mass in masses], np.int32)]
        weights = np.ones(math.prod(map(len, masses)))
        for mass, at in zip(masses, atoms, strict=True):
            weights *= mass[at]
    stands = {a.feature.name: atomiser.witness_codes(at) for at, a in enumerate(atomiser.grid)}
    columns = {
        f.name: np.broadcast_to(float(f.span[0]), len(weights)) for f in model.domain.features
    }
    for name in polled(stands, 1):
        columns[name] = np.array(stands[name], float)[atoms.pop(0)]
    inside = ~model.domain.broken_rules(columns, len(weights)).any(axis=0)
    if inside.sum() < (_FEWEST_SAMPLED if is_sample else 1) or not weights[inside].any():
        raise InputError("too little of the domain keeps the constraints to weigh it; give data")
    for name in polled(() if inside.all() else list(columns), 1):
        columns[name] = columns[name][inside]
    return Measure(
        Dataset(model.domain, columns, int(inside.sum())), weights[inside], is_sample, stands
    )


def atom_masses(axis: Axis) -> NDArray[np.float64]:
    """The count of values in each atom, with missing as one value; for a real, the length."""
    feature = axis.feature
    if not feature.is_numeric:
        return np.ones(axis.atoms)
    if feature.min is None or feature.max is None or (feature.type == "real" and feature.missing):
        cause = f"feature {quote(feature.name)} is unbounded, or real and may be missing"
        raise InputError(f"there is no uniform measure, since {cause}; give data")
    low, high = feature.span
    if feature.is_whole:
        counts = np.diff([low - 1, *axis.thresholds, high])
        return np.append(counts, np.ones(int(feature.missing)))
    lengths = np.diff(np.array([low, *axis.thresholds, high]) / 2)
    return lengths / lengths.sum() if lengths.any() else np.ones(axis.atoms)
