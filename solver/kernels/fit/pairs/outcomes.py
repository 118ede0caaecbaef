"""The outcomes of tests on rows, turned between two forms.

`packed[word, test]` has a bit for each of 32 rows. `outcomes[group, row]` has a bit for each of
64 tests, in the order that packing needs: test 16k + l of the group is at bit 4l + k.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.numba_ext.jit import inlined, kernel
from exactree.solver.kernels.numba_ext.vectors import LANES, bytes_of, load, splat, store

GROUP = 4 * LANES


def tests_by_bit(groups: int) -> NDArray[np.intp]:
    return np.arange(groups * GROUP).reshape(groups, 4, LANES).swapaxes(1, 2).ravel()


@inlined
def pack_word(outcomes: NDArray[np.int64], rows: NDArray[np.int32], packed: Any) -> None:
    """Pack the first 32 of `rows`. With a byte for each test, eight rows fill it by shifts."""
    for group in range(len(outcomes)):
        bits = outcomes[group]
        a = b = c = d = splat(0, packed)
        for at in range(7, -1, -1):
            a = a << 1 | bytes_of(bits[np.uint32(rows[at])])
            b = b << 1 | bytes_of(bits[np.uint32(rows[at + 8])])
            c = c << 1 | bytes_of(bits[np.uint32(rows[at + 16])])
            d = d << 1 | bytes_of(bits[np.uint32(rows[at + 24])])
        for byte in range(4):
            word = a & 255 | (b & 255) << 8 | (c & 255) << 16 | d << 24
            store(packed, GROUP * group + LANES * byte, word)
            a, b, c, d = a >> 8, b >> 8, c >> 8, d >> 8


@kernel(allocates=False)
def pack_rows(outcomes: NDArray[np.int64], rows: NDArray[np.int32], packed: Any) -> None:
    for word in range(len(packed)):
        pack_word(outcomes, rows[32 * word :], packed[word])


@kernel(allocates=False)
def unpack_rows(by_bit: NDArray[np.int32], outcomes: NDArray[np.int64]) -> None:
    """`by_bit` is `packed`, with its columns in the order of `tests_by_bit`."""
    for row in range(outcomes.shape[1]):
        for group in range(len(outcomes)):
            bits = 0
            for lane in range(0, GROUP, LANES):
                shifted = load(by_bit[row >> 5], GROUP * group + lane) << 31 - (row & 31)
                bits |= (shifted < 0) << lane
            outcomes[group, row] = bits
