"""Collects points of which no two can share a leaf, which gives a lower bound on the leaves.

Communication complexity calls them a *fooling set*. They are drawn from `Probes.points`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.memo import KEY, Memo
from exactree.solver.kernels.numba_ext.jit import inlined, inner, lowest_bit, popcount

# The bound compares each box with all of these words. With more, searching is cheaper.
_MOST_WORDS = 1 << 13


class Probes(NamedTuple):
    """Bit sets of binary tests. The arrays after `points` are scratch."""

    misses: NDArray[np.uint64]  # [box, side, word]: the tests with a side that the box misses
    points: NDArray[np.uint64]  # [box, probe, word]: where a point of the box goes high
    boxes: NDArray[np.int32]  # [box]
    chosen: NDArray[np.int32]  # [box]: the labels of the points chosen
    kept: NDArray[np.uint64]  # [box, (point, its sensitive tests), word]
    tests: NDArray[np.uint64]  # [word]


_SETS, _ROW = np.zeros((0, 0, 0), np.uint64), np.zeros(0, np.int32)
NO_PROBES = Probes(_SETS, _SETS, _ROW, _ROW, _SETS, np.zeros(0, np.uint64))


@inlined
def _parting(probes: Probes, box: int, point: int, word: int) -> np.uint64:
    """The tests that send a kept point where the box does not go."""
    high = probes.kept[point, 0, word]
    parting = (probes.misses[box, 0, word] & ~high) | (probes.misses[box, 1, word] & high)
    return parting & probes.tests[word]


@inlined
def _find_sensitive(probes: Probes, labels: NDArray[np.int32], live: int, point: int) -> None:
    """The tests that alone keep the point from a box with another label."""
    words = len(probes.tests)
    probes.kept[point, 1, :] = 0
    for at in range(live):
        box = probes.boxes[at]
        if labels[box] != probes.chosen[point]:
            count = np.uint64(0)
            for word in range(words):
                count += popcount(_parting(probes, box, point, word))
            for word in range(words if count == 1 else 0):
                probes.kept[point, 1, word] |= _parting(probes, box, point, word)


@inlined
def _may_share(probes: Probes, labels: NDArray[np.int32], live: int, a: int, b: int) -> bool:
    """Two points share a leaf only if a test that keeps them together cuts off each box with
    another label."""
    kept = probes.kept
    for word in range(len(probes.tests)):
        if (kept[a, 0, word] ^ kept[b, 0, word]) & (kept[a, 1, word] | kept[b, 1, word]):
            return False
    for at in range(live):
        box = probes.boxes[at]
        if labels[box] != probes.chosen[a]:
            cutting = np.uint64(0)
            for word in range(len(probes.tests)):
                cutting |= _parting(probes, box, a, word) & _parting(probes, box, b, word)
            if not cutting:
                return False
    return True


@inner
def fooling_bound(
    memo: Memo, probes: Probes, labels: NDArray[np.int32], function: int, is_plain: bool
) -> int:
    """cost ≥ the number of such points, less one: each needs a leaf of its own.

    On a plain space only essential planes count, since an optimal tree uses no others.
    """
    live = 0
    for word in range(memo.key_words):
        bits = memo.words[function, KEY + word]
        while bits:
            probes.boxes[live] = word * 64 + lowest_bit(bits)
            live += 1
            bits &= bits - np.uint64(1)
    if live * len(probes.tests) > _MOST_WORDS:
        return 0
    for word in range(len(probes.tests)):
        every = ~np.uint64(0)
        probes.tests[word] = (
            memo.words[function, KEY + memo.key_words + word] if is_plain else every
        )
    count = 0
    for at in range(live):
        box = probes.boxes[at]
        probes.chosen[count] = labels[box]
        for probe in range(probes.points.shape[1]):
            for word in range(len(probes.tests)):
                probes.kept[count, 0, word] = probes.points[box, probe, word]
            _find_sensitive(probes, labels, live, count)
            for other in range(count - 1, -1, -1):
                alike = probes.chosen[other] == labels[box]
                if alike and _may_share(probes, labels, live, count, other):
                    break
            else:
                count += 1
                break
    return count - 1
