"""Finds the largest set of points that some functions shatter, by branch and bound.

There are up to 64 points, so a set of them is a bit mask, and so is a boolean function on them.
"""

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.numba_ext.jit import kernel, lowest_bit, must_stop, popcount


@kernel
def _is_first_of_its_kind(images: NDArray[np.uint64], chosen: np.uint64) -> bool:
    """Whether no symmetry maps the set to one that comes earlier as a sorted list. Dropping the
    last point of such a set leaves another, so the search reaches all of them."""
    for image in images:
        differing = image ^ chosen
        if differing & -differing & image:
            return False
    return True


@kernel
def _refine(
    functions: NDArray[np.uint64],
    ends: NDArray[np.int64],
    size: int,
    point: int,
    candidates: np.uint64,
    more: int,
) -> np.uint64:
    """Split each class of functions that agree on `size` points by one more point, in place.

    Gives the candidates on which no new class is constant: exactly those that can join the set.
    Gives none once `more` of them cannot join: each would halve some class.
    """
    first, start = 1 << size, 0
    for number in range(1 << size):
        end = ends[first + number]
        middle = start
        for at in range(start, end):
            function = functions[at]
            functions[at] = functions[middle]
            functions[middle] = function
            middle += np.int64(function >> np.uint64(point) & np.uint64(1))  # type: ignore[assignment]
        ends[2 * (first + number)], ends[2 * (first + number) + 1] = middle, end
        for low, high in ((start, middle), (middle, end)):
            some, every = np.uint64(0), ~np.uint64(0)
            for at in range(low, high):
                some |= functions[at]
                every &= functions[at]
            candidates &= some & ~every
            if high - low < 1 << more or np.int64(popcount(candidates)) < more:
                return np.uint64(0)
        start = end
    return candidates


@kernel
def largest_shattered(
    functions: NDArray[np.uint64],
    symmetries: NDArray[np.uint8],
    most: int,
    best: NDArray[np.uint64],
    signals: NDArray[np.int64],
) -> bool:
    """Improve the set `best[0]`, up to `most` points. Says whether the search was finished.

    `symmetries` is [point, symmetry]: maps of the points that keep the class of functions. With
    each function the class holds its negation, and it holds the constants.
    """
    ends = np.zeros(2 << most, np.int64)  # those of the classes for n points start at 2^n
    ends[1] = len(functions)
    images = np.zeros((most + 1, symmetries.shape[1]), np.uint64)
    chosen, left = np.zeros(most + 1, np.uint64), np.zeros(most + 1, np.uint64)
    left[0] = ~np.uint64(0) >> np.uint64(64 - len(symmetries))
    size = 0
    while size >= 0 and np.int64(popcount(best[0])) < most:
        if must_stop(signals):
            return False
        record = np.int64(popcount(best[0]))
        if size + np.int64(popcount(left[size])) <= record:
            size -= 1
            continue
        point = lowest_bit(left[size])
        left[size] &= left[size] - np.uint64(1)
        chosen[size + 1] = chosen[size] | np.uint64(1) << np.uint64(point)
        for at in range(symmetries.shape[1]):
            images[size + 1, at] = images[size, at] | np.uint64(1) << np.uint64(
                symmetries[point, at]
            )
        if _is_first_of_its_kind(images[size + 1], chosen[size + 1]):
            if size >= record:
                best[0] = chosen[size + 1]
            more = int(max(record - size, 1))  # type: ignore[call-overload]
            left[size + 1] = _refine(functions, ends, size, point, left[size], more)
            size += left[size + 1] != 0
    return True


def exercise() -> None:
    constants = np.array([0, 1], np.uint64)
    largest_shattered(
        constants, np.zeros((1, 1), np.uint8), 1, constants[:1].copy(), np.zeros(2, np.int64)
    )
