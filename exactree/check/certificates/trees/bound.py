"""Lays boxes out for the compiled rules, and has those check a proof."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import or_
from typing import Any

import numpy as np

from exactree.check.certificates.claims import INFINITE, Cost, Rejected
from exactree.check.certificates.loops import UNLIMITED, Bits, Indices, while_polling
from exactree.check.certificates.packing import most_numbers, unpacked, unpacked_table
from exactree.check.certificates.trees import rules
from exactree.check.certificates.trees.boxes import Atoms, Boxes
from exactree.check.certificates.trees.tests import mask_of, members
from exactree.polling import polled

STEP_FIELDS = ("parent", "side", "depth", "bound", "uses", "points")
MOST_POINT_BITS = 2**27  # points times tests, and boxes times tests
_MOST_WORDS = 2**31


def game_of(boxes: Boxes, objective: str, points: Atoms | None = None) -> rules.Game:
    """Put the boxes and their tests into the arrays that the rules read.

    `points` is [point, (its box, its atom on each feature)].
    """
    count, arities = len(boxes.labels), [len(test.sides) for test in boxes.tests]
    sides = bit_rows([(1 << count) - 1, *(s for test in boxes.tests for s in test.sides)], count)
    faces, widest = np.array(list(_faces(boxes)), np.uint64).reshape(-1, 4), max([2, *arities])
    fullest = [0]
    while fullest[-1] < rules.NO_TREE:
        dearest = widest - 1 if objective == "leaves" else 1
        fullest.append(min(dearest + widest * fullest[-1], rules.NO_TREE))
    game = rules.Game(
        labels=boxes.labels,
        sides=sides,
        sides_from=np.cumsum([1, *arities]),
        faces=faces[:, 1:].astype(np.int64),
        faces_from=np.searchsorted(faces[:, 0].astype(np.int64), np.arange(count + 1)),
        planes=first_planes(boxes)[-1],
        is_plain=boxes.is_plain,
        by_depth=objective == "depth",
        by_leaves=objective == "leaves",
        widest=widest,
        fullest=np.array(fullest),
        boxes_of=np.zeros(0, np.int64),
        points=np.zeros((0, 1), np.uint64),
        misses=np.zeros((0, 2, 1), np.uint64),
    )
    return game if points is None or not len(points) else with_points(game, boxes, points)


def with_points(game: rules.Game, boxes: Boxes, points: Atoms) -> rules.Game:
    owners, atoms, count = points[:, 0], points[:, 1:], len(boxes.labels)
    if (
        game.by_depth
        or game.widest > 2
        or max(count, len(points)) * len(boxes.tests) > MOST_POINT_BITS
    ):
        raise Rejected("points are for the size under binary tests, and only so many")
    if owners.min() < 0 or ((atoms < boxes.low[owners]) | (atoms > boxes.high[owners])).any():
        raise Rejected("a point is not in its box")
    second = bit_rows((test.sides[1] for test in boxes.tests_on(atoms, atoms)), len(points))
    misses = [_transposed(~game.sides[first::2], count) for first in (1, 2)]
    return game._replace(
        boxes_of=owners.astype(np.int64),
        points=_transposed(second, len(points)),
        misses=np.stack(misses, axis=1),
    )


def bit_rows(masks: Iterable[int], bits: int) -> Bits:
    size = 8 * max(-(-bits // 64), 1)
    joined = b"".join(mask.to_bytes(size, "little") for mask in polled(masks))
    return np.frombuffer(joined, "<u8").reshape(-1, size // 8).astype(np.uint64)


def _transposed(rows: Bits, bits: int) -> Bits:
    truths = np.unpackbits(rows.astype("<u8").view(np.uint8), 1, bits, bitorder="little")
    return bit_rows(map(mask_of, truths.T), len(rows))


def first_planes(boxes: Boxes) -> list[int]:
    """Give the number of each feature's first plane, and then the count of all planes.

    A category has one plane, and a number one for each cut.
    """
    features = zip(boxes.features, boxes.sizes, strict=True)
    return [0, *accumulate(1 if f.values else max(size - f.missing - 1, 0) for f, size in features)]


def _faces(boxes: Boxes) -> Iterator[tuple[int, int, int, int]]:
    """A box, a plane, and a word of boxes with another label that meet it on all other features.
    They begin at the atom after its last, or at any later category, but not at missing."""
    starting, up_to, down_to = [], [], []
    for low, high, size in zip(boxes.low.T, boxes.high.T, boxes.sizes, strict=True):
        starting.append([mask_of(low == atom) for atom in polled(range(size), 16)])
        up_to.append(list(accumulate(starting[-1], or_)))
        down_to.append([mask_of(high >= atom) for atom in polled(range(size), 16)])
    planes, unlike = first_planes(boxes), {}
    values = [
        size - feature.missing for feature, size in zip(boxes.features, boxes.sizes, strict=True)
    ]
    for box, label in enumerate(polled(boxes.labels.tolist(), 16)):
        if label not in unlike:
            unlike[label] = mask_of(boxes.labels != label)
        near, nearly = unlike[label], 0  # those that meet it on every feature, or on all but one
        lows, highs = boxes.low[box].tolist(), boxes.high[box].tolist()
        cut = [at for at, size in enumerate(boxes.sizes) if highs[at] - lows[at] + 1 < size]
        for at in cut:
            meets = up_to[at][highs[at]] & down_to[at][lows[at]]
            near, nearly = near & meets, nearly & meets | near & ~meets
        for at in (at for at in cut if highs[at] + 1 < values[at]):
            plane, across = planes[at] + highs[at], nearly & starting[at][highs[at] + 1]
            if boxes.features[at].values:
                plane, across = (
                    planes[at],
                    nearly & up_to[at][values[at] - 1] & ~up_to[at][highs[at]],
                )
            while across:
                word = next(members(across)) // 64
                bits = across >> 64 * word & 2**64 - 1
                across ^= bits << 64 * word
                yield box, plane, word, bits


def proven_cost(boxes: Boxes, problem: dict[str, Any], evidence: dict[str, Any]) -> Cost:
    """Check every step, and give the bound of the first, which is about all boxes."""
    points = _list(evidence, "points").reshape(len(boxes.features) + 1, -1).T
    if not ((points >= 0) & (points < UNLIMITED)).all():
        raise Rejected("a point is not in its box")
    game = game_of(boxes, problem["objective"], points.astype(np.int32))
    proof = _read_proof(game, evidence)
    scratch = rules.new_scratch(game, int(proof.steps[:, rules.POINTS].max()))
    for loop in (rules.find_sets, rules.first_unproven):
        if (wrong := while_polling(loop, game, proof, scratch)) >= 0:
            raise Rejected(f"step {wrong} does not follow from the rules")
    _, side, depth, bound, *_ = proof.steps[0].tolist()
    if side or depth < min(
        UNLIMITED if problem["max_depth"] is None else problem["max_depth"], UNLIMITED
    ):
        raise Rejected("step 0 is not about the problem's boxes and depth")
    return INFINITE if bound == rules.NO_TREE else bound


def _list(evidence: dict[str, Any], key: str) -> Indices:
    """Unpack one of the lists beside the steps, which may hold several numbers for each step."""
    texts = [evidence[key], *evidence["steps"].values()]
    return unpacked(evidence[key], f"evidence.{key}", 4 * most_numbers(texts))


def _read_proof(game: rules.Game, evidence: dict[str, Any]) -> rules.TreeSteps:
    """Read the steps of a proof into arrays.

    The compiled loops check no index, so every number is put in its range here.
    """
    steps = unpacked_table(evidence["steps"], "evidence.steps", STEP_FIELDS)
    uses = np.column_stack([_list(evidence, key) for key in ("used_sides", "used_steps")])
    points, count = _list(evidence, "used_points"), len(steps)

    def are_below(numbers: Indices, ends: Any) -> bool:
        return bool(((numbers >= 0) & (numbers < ends)).all())

    most = UNLIMITED, rules.NO_TREE, len(uses), len(game.points)
    if not (
        count
        and are_below(steps[:, rules.PARENT], np.maximum(np.arange(count), 1))
        and are_below(steps[:, rules.SIDE :], [len(game.sides), *(each + 1 for each in most)])
        and are_below(uses, [len(game.sides), count])
        and are_below(points, len(game.points))
        and steps[:, rules.USES :].sum(axis=0).tolist() == [len(uses), len(points)]
    ):
        raise Rejected("the steps have a number that is out of range")
    if count * game.sides.shape[1] > _MOST_WORDS:
        raise Rejected("there are too many steps for so many boxes")
    sets = np.zeros((count, game.sides.shape[1]), np.uint64)
    return rules.TreeSteps(steps, uses, points, sets, np.zeros((count, 2), np.int64))
