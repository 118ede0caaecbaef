"""Tables too large for brute force, and a way to choose the brancher."""

from unittest.mock import patch

import numpy as np

from exactree import fit
from exactree.solver.fit.search import candidates

BRANCHERS = ("pairs", "intervals")


def using(brancher):
    """ "pairs" stands for both branchers on few tests, each on the losses that it takes."""
    few = 2000 if brancher == "pairs" else -1
    return patch.multiple(candidates, _MOST_PAIRED_TESTS=few, _LONGEST_PAIRED_CHAIN=few)


def only_walks():
    """Under rules, few tests would otherwise go to the lattice."""
    return patch("exactree.solver.fit.listing.engine.lattice_size", return_value=None)


def fit_case(case, **options):
    return fit(case.X, case.y, sample_weight=case.sample_weight, **case.options | options)


def noisy(seed, rows, columns, values=2, labels=2, noise=0.2):
    """Labels that follow three of the columns, apart from a share that is random."""
    random = np.random.default_rng(seed)
    X = random.integers(0, values, (rows, columns))
    high = values <= 2 * X
    y = (high[:, 0] * (1 + high[:, 1]) + high[:, 2]) % labels
    return X, np.where(random.random(rows) < noise, random.integers(0, labels, rows), y)
