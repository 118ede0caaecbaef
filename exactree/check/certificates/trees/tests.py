"""The tests of a family, with the items on each of their sides. Sets are bit masks.

An item is a row, or a box of points. The *atoms* of a feature are the values that stand for all
its others, in order, with missing last.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import MOST_SUBSET_VALUES, Rejected
from exactree.model.feature import Feature
from exactree.polling import polled

MOST_BITS = 2**31  # items times the sides of all tests


class Test(NamedTuple):
    feature: int
    atoms: tuple[int, ...]  # of each side
    sides: tuple[int, ...]  # the items that have an atom there


def mask_of(truths: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(truths, bitorder="little").tobytes(), "little")


def members(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def tests_of(at: int, feature: Feature, holders: Sequence[int], splits: str) -> Iterator[Test]:
    """Every test of the family. `holders[atom]` is the items that have that atom."""
    count = len(holders) - feature.missing
    values, missing = (1 << count) - 1, feature.missing << count
    gaps = holders[-1] if missing else 0
    below, above = [0], [0]
    for atom in polled(range(count)):
        below.append(below[-1] | holders[atom])
        above.append(above[-1] | holders[count - 1 - atom])
    if missing:
        yield Test(at, (missing, values), (gaps, below[-1]))
    if feature.type != "categorical":
        parts = [((1 << n) - 1, below[n], above[count - n]) for n in range(1, count)]
    elif splits == "multiway":
        yield Test(at, tuple(1 << atom for atom in range(len(holders))), tuple(holders))
        return
    elif splits == "value":
        parts = [(1 << n, holders[n], below[n] | above[count - 1 - n]) for n in range(count)]
    elif count > MOST_SUBSET_VALUES:
        raise Rejected(f"subset tests are listed for at most {MOST_SUBSET_VALUES} values")
    else:
        unions = [0]
        for atom in range(count):
            unions += [union | holders[atom] for union in polled(unions, 16)]
        parts = [(low, unions[low], unions[values ^ low]) for low in range(1, 1 << count - 1)]
    for low, low_items, high_items in polled(parts, 16):
        yield Test(at, (low, values ^ low | missing), (low_items, high_items | gaps))
        if missing:
            yield Test(at, (low | missing, values ^ low), (low_items | gaps, high_items))


def require_few(items: int, atoms: int) -> None:
    if items * atoms > MOST_BITS // 4:
        raise Rejected("the problem has too many items and tests to list")
