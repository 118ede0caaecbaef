"""A searcher on the verifier's boxes: the one that proved the answer, or else a new one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.trees import rules
from exactree.check.certificates.trees.bound import first_planes, game_of, with_points
from exactree.check.certificates.trees.boxes import Atoms, Boxes
from exactree.problem.options import Objective
from exactree.problem.plan import Threshold
from exactree.solver.kernels.minimize import space as columns
from exactree.solver.kernels.minimize.diagram import NO_DIAGRAM
from exactree.solver.kernels.minimize.faces import NO_PLANE, Cover, describe
from exactree.solver.kernels.minimize.fooling import NO_PROBES, Probes
from exactree.solver.kernels.minimize.memo import KEY
from exactree.solver.minimize.search.bits import words_for
from exactree.solver.minimize.search.memo_store import MemoStore
from exactree.solver.minimize.search.searcher import EVERY_TEST, BoxSearcher, space_of
from exactree.solver.runtime.run import Run

_MOST_PROBE_BITS = 1 << 24


class Bridge(NamedTuple):
    """Joins a search to the verifier's view of the same problem.

    The searcher numbers its tests as the verifier does, though perhaps not its boxes.
    """

    searcher: BoxSearcher
    points: Atoms  # [the searcher's box × probe, (the verifier's box, its atom on each feature)]


def to_searched(boxes: Boxes, searcher: BoxSearcher) -> Bridge | None:
    """Give a bridge to a finished search, if it has these very boxes and tests.

    The boxes must be plain.
    """
    cover, count, tests = searcher.cover, len(boxes.labels), len(boxes.tests)
    if not (boxes.is_plain and searcher.space.is_plain and searcher.width == EVERY_TEST):
        return None
    if (len(cover.labels), len(cover.sides)) != (count, 2 * tests) or not tests:
        return None
    features = np.array([test.feature for test in boxes.tests])
    ranks = np.arange(tests) - np.searchsorted(features, features)
    ours = np.stack([boxes.low[:, features] <= ranks, boxes.high[:, features] > ranks], axis=2)
    theirs = _truths(cover.sides, count).T
    box_with = {np.packbits(sides).tobytes(): box for box, sides in enumerate(ours)}
    owners = [box_with.get(np.packbits(sides).tobytes(), -1) for sides in theirs]
    if -1 in owners:
        return None
    probes = searcher.probes.points
    is_high = (
        _truths(probes.reshape(-1, probes.shape[2]), tests)
        if probes.size
        else np.zeros((0, tests), np.uint8)
    )
    atoms = np.zeros((len(is_high), len(boxes.features)), np.int32)
    tested, firsts = np.unique(features, return_index=True)
    atoms[:, tested] = np.add.reduceat(is_high, firsts, axis=1, dtype=np.int32)
    return Bridge(searcher, np.column_stack([np.repeat(owners, probes.shape[1]), atoms]))


def _truths(rows: NDArray[np.uint64], count: int) -> NDArray[Any]:
    return np.unpackbits(rows.view(np.uint8), 1, count, bitorder="little")


def to_new(boxes: Boxes, objective: Objective, run: Run) -> Bridge:
    """Give a bridge to a new search on the verifier's boxes.

    It prunes only by rules that the verifier has, and finds no plans.
    """
    game, count = game_of(boxes, objective), len(boxes.labels)
    tests = np.zeros((len(boxes.tests), columns.COLUMNS), np.int32)
    tests[:, columns.SIDE], tests[:, columns.ARITY] = (
        game.sides_from[:-1] - 1,
        np.diff(game.sides_from),
    )
    tests[:, columns.COST] = tests[:, columns.ARITY] - 1 if game.by_leaves else 1
    tests[:, columns.PLANE] = np.arange(len(tests)) if game.is_plain else NO_PLANE
    tests[:, columns.ALONE], tests[:, columns.GAP] = game.is_plain, NO_PLANE
    tests[:, columns.CHAIN] = [
        at + len(boxes.features)
        if (f := boxes.features[test.feature]).values or f.missing
        else test.feature
        for at, test in enumerate(boxes.tests)
    ]
    kinds = {"is_diagram": False, "is_total": game.is_plain, "is_plain": game.is_plain}
    space = space_of(tests, objective, np.zeros(0, np.uint64), **kinds)
    words, has_label = words_for(count), np.zeros(game.labels.max() + 1, np.bool_)
    widest = {"size": game.widest - 1, "leaves": 1, "depth": count}[objective]
    faces = game.faces_from, game.faces, np.zeros(words, np.uint64)
    cover = Cover(game.labels.astype(np.int32), game.sides[1:], *faces, has_label, widest)
    store = MemoStore(words, words_for(game.planes), run.memory_bytes // 2)
    store.memo.words[0, KEY : KEY + words] = game.sides[0]
    root = describe(store.memo, cover, game.is_plain)
    probes, points = NO_PROBES, np.zeros((0, len(boxes.features) + 1), np.int32)
    if not game.by_depth and game.widest == 2 and 0 < count * len(tests) <= _MOST_PROBE_BITS:
        probes = _probes(with_points(game, boxes, points := _corners(boxes, game)))
    cuts: Any = [Threshold(0, 0)] * len(tests)  # which only `plan` would read
    arrays = store, space, NO_DIAGRAM, cover, root, cuts
    levels = min(count, len(tests)) + 1
    return Bridge(BoxSearcher(*arrays, lambda *_: [], levels, run, probes=probes), points)


def _facing(boxes: Boxes, game: rules.Game) -> NDArray[np.bool_]:
    """[label, feature]: whether more of its faces there have it below than above."""
    lead = np.zeros((game.labels.max() + 1, len(boxes.features)), np.int64)
    features = np.searchsorted(first_planes(boxes), game.faces[:, 0], "right") - 1
    faces, bits = np.nonzero(_truths(game.faces[:, 2:].astype(np.uint64), 64))
    below = np.repeat(game.labels, np.diff(game.faces_from))[faces]
    np.add.at(lead, (below, features[faces]), 1)
    np.add.at(lead, (game.labels[64 * game.faces[faces, 1] + bits], features[faces]), -1)
    return lead > 0


def _corners(boxes: Boxes, game: rules.Game) -> Atoms:
    """Of each box: the one that faces other labels most, and then random ones in opposite pairs,
    since far-apart points seldom share a leaf."""
    at_top = np.random.default_rng(0).random((2, *boxes.low.shape)) < 0.5
    at_top = np.concatenate([_facing(boxes, game)[None, game.labels], at_top, ~at_top])
    corners = np.where(at_top, boxes.high, boxes.low).swapaxes(0, 1)
    corners = corners[:, :1] if boxes.low is boxes.high else corners
    owners = np.repeat(np.arange(len(corners), dtype=np.int32), corners.shape[1])
    return np.column_stack([owners, corners.reshape(len(owners), -1)])


def _probes(game: rules.Game) -> Probes:
    count, words = len(game.labels), game.points.shape[1]
    return Probes(
        game.misses,
        game.points.reshape(count, -1, words),
        np.zeros(count, np.int32),
        np.zeros(count, np.int32),
        np.zeros((count, 2, words), np.uint64),
        np.zeros(words, np.uint64),
    )
