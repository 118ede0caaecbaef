"""Functions as bit sets of the labelled boxes that a region meets.

A *face* is two boxes with different labels that only the tests of one plane can part. A plane
with a face is essential: every tree has one of its tests.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.memo import (
    KEY,
    PLAIN,
    TAG,
    Memo,
    count_planes,
    find,
    insert,
    scratch_of,
)
from exactree.solver.kernels.numba_ext.jit import kernel, lowest_bit, must_stop

NO_PLANE = -1


class Cover(NamedTuple):
    labels: NDArray[np.int32]  # [box]
    sides: NDArray[np.uint64]  # [side, word]: the boxes that meet one side of a test
    first_face: NDArray[np.int64]  # [box + 1]
    faces: NDArray[np.int64]  # [face, (plane, word, bits)]: boxes above it, a word at a time
    touched: NDArray[np.uint64]  # [word], scratch
    has_label: NDArray[np.bool_]  # [label], scratch
    widest: int  # the most leaves that one unit of cost can add


NO_COVER = Cover(
    np.zeros(0, np.int32),
    np.zeros((0, 0), np.uint64),
    np.zeros(1, np.int64),
    np.zeros((0, 3), np.int64),
    np.zeros(0, np.uint64),
    np.zeros(0, np.bool_),
    1,
)


@kernel
def find_faces(
    low: NDArray[np.int32],
    high: NDArray[np.int32],
    labels: NDArray[np.int32],
    plane_above: NDArray[np.int32],
    plane_below: NDArray[np.int32],
    most: int,
    signals: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """`first_face` and `faces` of a Cover. The arrays given are [box, axis].

    `first_face` ends with -1 if the run was stopped or there are more than `most` rows.
    """
    boxes, axes = low.shape
    first_face = np.full(boxes + 1, -1, np.int64)
    faces = np.empty((most, 3), np.int64)
    count = 0
    for box in range(boxes):
        first_face[box] = count
        if must_stop(signals):
            return first_face, faces[:0]
        for other in range(boxes):
            if labels[box] == labels[other]:
                continue
            apart, parted = 0, 0
            for axis in range(axes):
                above = high[box, axis] < low[other, axis]
                apart += above + 2 * (high[other, axis] < low[box, axis])
                parted += above * axis
            if apart != 1:
                continue
            plane = plane_above[box, parted]
            if plane == NO_PLANE or plane != plane_below[other, parted]:
                continue
            face = count - 1
            while face >= first_face[box] and faces[face, 1] == other >> 6:
                if faces[face, 0] == plane:
                    break
                face -= 1
            else:
                if count == most:
                    return first_face, faces[:0]
                face, count = count, count + 1
                faces[face, 0], faces[face, 1], faces[face, 2] = plane, other >> 6, 0
            faces[face, 2] |= 1 << (other & 63)
    first_face[boxes] = count
    return first_face, faces[:count]


@kernel(allocates=False, forceinline=True)
def describe(memo: Memo, cover: Cover, faces_decide: bool) -> int:
    """The entry for the boxes in the scratch row's key, or FULL.

    Where `faces_decide`, a tree is right exactly if it cuts every face, so boxes without one are
    dropped from the key and more regions share an entry.
    """
    scratch, planes = scratch_of(memo), KEY + memo.key_words
    row = memo.words[scratch]
    memo.cells[scratch, TAG] = PLAIN
    found = find(memo)
    if found >= 0:
        return found
    row[planes:] = 0
    cover.touched[:] = 0
    cover.has_label[:] = False
    labels = boxes = 0
    for word in range(memo.key_words):
        bits = row[KEY + word]
        while bits:
            box = word * 64 + lowest_bit(bits)
            bit = bits & -bits
            bits ^= bit
            boxes += 1
            labels += not cover.has_label[cover.labels[box]]
            cover.has_label[cover.labels[box]] = True
            for face in range(cover.first_face[box], cover.first_face[box + 1]):
                plane, other = cover.faces[face, 0], cover.faces[face, 1]
                across = row[KEY + other] & np.uint64(cover.faces[face, 2])
                is_live = np.uint64(across != 0)
                row[planes + (plane >> 6)] |= is_live << np.uint64(plane & 63)
                cover.touched[other] |= across
                cover.touched[word] |= bit * is_live
    if faces_decide:
        for word in range(memo.key_words):
            row[KEY + word] = cover.touched[word]
        found = find(memo)
        if found >= 0:
            return found
    count_planes(memo, scratch)
    # Each label needs a leaf of its own.
    lower = (labels - 1 + cover.widest - 1) // cover.widest if labels else 0
    return insert(memo, found, lower, labels <= 1, max(boxes, 1))
