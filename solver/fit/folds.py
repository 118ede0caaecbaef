"""Deals rows into folds for cross-validation."""

import numpy as np
from numpy.typing import NDArray

from exactree.problem.fit.training import Training


def deal(training: Training, folds: int, seed: int) -> NDArray[np.intp]:
    """Each row's fold. Every fold gets its share of each label, or of each range of targets."""
    height, random = training.data.height, np.random.default_rng(seed)
    order = np.lexsort((random.random(height), training.target, training.weights == 0))
    turns = np.tile(np.arange(folds), (height // folds + 1, 1))
    dealt = np.empty(height, np.intp)
    dealt[order] = random.permuted(turns, axis=1).ravel()[:height]
    return dealt
