"""Rows of truths as rows of 64-bit words."""

import numpy as np
from numpy.typing import NDArray


def bit_rows(truths: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.zeros((len(truths), 8 * words_for(truths.shape[1])), np.uint8)
    packed[:, : (truths.shape[1] + 7) // 8] = np.packbits(truths, axis=1, bitorder="little")
    return packed.view(np.uint64)


def words_for(bits: int) -> int:
    return max(1, (bits + 63) // 64)
