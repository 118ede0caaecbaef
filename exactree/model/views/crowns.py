"""Takes many rows through the first levels of some trees at once, with a bit for each row.

A tree's *crown* is its first eight levels. A row's way through it is then one byte.
"""

import numpy as np
from numpy.typing import NDArray

_LEVELS = 8


class Crowns:
    """`children[node, is_low]` are a node's, and a leaf's are itself. `tests[node]` is its test.

    `ends[tree, way]` is the node to which a way leads, whose bit d says if it went low at level d.
    """

    def __init__(
        self, roots: NDArray[np.intp], children: NDArray[np.intp], tests: NDArray[np.intp]
    ) -> None:
        self._trees = len(roots)
        # For each level's splits: their tests, their places among the sides of the level above,
        # the trees that have any, and where each of those trees' splits begin.
        self._levels: list[tuple[NDArray[np.intp], ...]] = []
        nodes, trees, ends = roots, np.arange(len(roots)), roots[:, None]
        while len(self._levels) < _LEVELS:
            if not len(places := np.flatnonzero(children[nodes, 0] != nodes)):
                break
            places = places[np.argsort(trees[places], stable=True)]
            nodes, trees = nodes[places], trees[places]
            self._levels.append((tests[nodes], places, *np.unique(trees, return_index=True)))
            nodes, trees = children[nodes].T.ravel(), np.tile(trees, 2)
            ends = np.hstack([children[ends, 0], children[ends, 1]])
        self.ends = ends
        self.holds_all = bool((children[nodes, 0] == nodes).all())

    def ways(self, lows: NDArray[np.uint64], height: int) -> NDArray[np.intp]:
        """Give [tree, row]: the position in the flattened `ends` that each row comes to.

        `lows[test]` is the bit set of the rows that go low at a test.
        """
        ways = np.zeros((self._trees, 8 * lows.shape[1]), np.uint64)  # Each word is eight ways.
        sides = np.full((self._trees, lows.shape[1]), ~np.uint64(0))
        for level, (tests, places, trees, starts) in enumerate(self._levels):
            reaching = sides.take(places, axis=0)
            sides = np.empty((2 * len(places), lows.shape[1]), np.uint64)
            low = np.bitwise_and(reaching, lows.take(tests, axis=0), out=sides[len(places) :])
            np.bitwise_xor(reaching, low, out=sides[: len(places)])
            went_low = np.zeros((self._trees, lows.shape[1]), np.uint64)
            went_low[trees] = np.bitwise_or.reduceat(low, starts)
            ways |= np.unpackbits(went_low.view(np.uint8), axis=1).view(np.uint64) << level
        firsts = np.arange(self._trees)[:, None] * self.ends.shape[1]
        return ways.view(np.uint8)[:, :height] + firsts
