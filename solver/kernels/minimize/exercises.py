"""Calls that compile the kernels, or load them from the cache."""

import numpy as np

from exactree.solver.kernels.minimize import corners, diagram, ensemble, memo, search, space
from exactree.solver.kernels.minimize.diagram import NO_DIAGRAM
from exactree.solver.kernels.minimize.faces import NO_COVER, Cover, describe, find_faces
from exactree.solver.kernels.minimize.fooling import NO_PROBES


def _empty_memo() -> memo.Memo:
    words = np.zeros((4, memo.KEY + 2), np.uint64)
    return memo.Memo(
        words, words.view(np.int32), np.zeros(8, np.int32), np.zeros(1, np.int64), 1, 3, -1
    )


def _no_boxes() -> tuple[memo.Memo, space.Space, diagram.Diagram, Cover, search.Stack]:
    nothing, row = np.zeros((0, space.COLUMNS), np.int32), np.zeros(1, np.int32)
    no_tests = space.Space(nothing, row, np.zeros(0, np.uint64), False, False, False, False)
    frames, (work, tally, pause) = (
        np.zeros((1, search.FRAME_COLUMNS), np.int64),
        np.zeros((3, search.TALLIES), np.int64),
    )
    stack = search.Stack(frames, nothing, row.copy(), NO_PROBES, work, tally, 1, row[:0], pause)
    return _empty_memo(), no_tests, NO_DIAGRAM, NO_COVER, stack


def trees() -> None:
    """On the function with no boxes at all."""
    table, no_tests, *_ = arrays = _no_boxes()
    nothing, row, signals = no_tests.tests, np.zeros(1, np.int32), np.zeros(2, np.int64)
    find_faces(nothing, nothing, row, nothing, nothing, 0, signals)
    memo.rehash(table)
    root = describe(table, NO_COVER, False)
    space.present(table, no_tests, NO_DIAGRAM, root)
    space.apply_plane_bound(table, no_tests, root)
    search.solve(*arrays, space.limited(table, no_tests, root, 1), 1, signals)
    search.best_tree(*arrays, root, row.copy())
    memo.evict(table, root, 0, 0)


def forests() -> None:
    """On a forest of one leaf."""
    trees()
    row, seen = np.zeros(1, np.int32), np.zeros((1, 3), np.uint64)
    holding = np.zeros((0, 1), np.uint64)
    leaf = ensemble.Ensemble(row, np.zeros((1, 1)), holding, row, 1.0, False, False, seen)
    table = _empty_memo()
    signals, one_atom = (
        np.zeros(2, np.int64),
        NO_DIAGRAM._replace(first_plane=np.zeros(2, np.int32)),
    )
    root = ensemble.build(table, NO_DIAGRAM, leaf, _empty_memo(), signals)
    diagram.on_each_atom(table, one_atom, root, 0, row.copy())
    corners.face_the_most_corners(table, NO_DIAGRAM, root, signals)
