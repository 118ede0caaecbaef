"""A Python function of boolean features, which can only be asked."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.codes import encode_labels
from exactree.model.columns.inference import infer
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError
from exactree.model.feature import Value
from exactree.model.table import as_column
from exactree.problem.options import Poll

Function = Callable[[tuple[bool, ...]], Any]


class Queries(NamedTuple):
    """Uniform points, and for each point and feature whether flipping it changes the label."""

    rows: Dataset
    labels: list[Value]
    target: NDArray[np.intp]
    flips: NDArray[np.bool_]


def require_width(features: int | None) -> int:
    if features is None:
        raise InputError("a function needs the number of its features", "features")
    return features


def ask(function: Function, features: int, samples: int, seed: int, poll: Poll) -> Queries:
    """Ask the function about some points.

    The whole cube if that has no more than `samples` points, and else random points.
    """
    if 2**features <= samples:
        points = np.arange(2**features)[:, None] >> np.arange(features) & 1 > 0
    else:
        points = np.random.default_rng(seed).random((samples, features)) < 0.5
    said, flips = [], np.zeros(points.shape, np.bool_)
    for row, point in enumerate(points.tolist()):
        poll()
        said.append(function(tuple(point)))
        for at in range(features):
            flips[row, at] = function((*point[:at], not point[at], *point[at + 1 :])) != said[-1]
    return Queries(infer(points), *encode_labels(as_column(said), "the function"), flips)
