"""Turns the bounds in the memo of a search on boxes into steps that the verifier accepts.

The memo holds bounds and not their reasons, so for each step this finds a rule that gives its
bound from those of smaller sets. Where none does, the memo has forgotten a reason or was told the
bound by another worker, and the caller has the search derive it again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.loops import UNLIMITED, Indices
from exactree.check.certificates.trees.rules import BOUND, DEPTH, FIELDS, PARENT, POINTS, USES
from exactree.check.certificates.trees.rules import SIDE as BY_SIDE
from exactree.solver.kernels.certificates.index import key_of, reindex, slot_of
from exactree.solver.kernels.minimize.diagram import NO_DIAGRAM, Diagram
from exactree.solver.kernels.minimize.faces import NO_COVER, Cover, describe
from exactree.solver.kernels.minimize.fooling import NO_PROBES, Probes, fooling_bound
from exactree.solver.kernels.minimize.memo import (
    BEST,
    FRESH,
    FULL,
    INFINITE,
    KEY,
    LOWER,
    PLANES,
    UPPER,
    WEIGHT,
    Memo,
    scratch_of,
)
from exactree.solver.kernels.minimize.space import (
    ARITY,
    COLUMNS,
    COST,
    SIDE,
    Space,
    depth_of,
    function_of,
    is_essential,
    limited,
    split,
)
from exactree.solver.kernels.numba_ext.jit import (
    inlined,
    inner,
    kernel,
    lowest_bit,
    must_stop,
)

# What `extract` returns, beside FULL and an entry whose bound lacks a reason.
FINISHED, PAUSED, DRAFT_FULL, _NO_REASON = -2, -3, -4, -5
# The cells of `Draft.cells`: the steps, the uses, the points, and the steps that are finished.
STEPS, USED, POINTED, DONE, CELLS = range(5)


class Draft(NamedTuple):
    """A step's side is one more than the search's, since the verifier's first has every box."""

    cells: Indices
    steps: Indices  # [step, field]
    keys: Indices  # [step]: a hash of its boxes and its depth
    slots: NDArray[np.int32]  # an open-addressed index by those: a step, or 0
    uses: Indices  # [use, (side, step)]
    points: Indices  # each is its box times the probes of a box, plus its probe
    children: NDArray[np.int32]  # [side], scratch: -1 if its test is needless
    claims: Indices  # [side], scratch


@inlined
def _depth(memo: Memo, entry: int) -> int:
    return UNLIMITED if function_of(memo, entry) == entry else depth_of(memo, entry)


@inner
def _key(memo: Memo, entry: int) -> int:
    """Entries get new numbers when the memo forgets, so they are known by their content."""
    boxes = memo.words[function_of(memo, entry), KEY : KEY + memo.key_words]
    return key_of((_depth(memo, entry), np.int64(0), np.int64(0)), boxes)  # type: ignore[arg-type]


@inlined
def _fullest(space: Space, depth: int) -> int:
    return depth if space.by_depth else space.most_cost[min(depth, len(space.most_cost) - 1)]


@inner
def _plain_bound(memo: Memo, space: Space, entry: int) -> int:
    """What the verifier sees without any step, apart from the count of labels."""
    function = function_of(memo, entry)
    bound = planes = max(memo.cells[function, PLANES], memo.cells[function, UPPER] > 0)
    if space.by_depth:
        bound = 0
        while space.most_cost[bound] < planes:
            bound += 1
    return bound if bound <= _fullest(space, _depth(memo, entry)) else INFINITE


@inlined
def _label_bound(memo: Memo, cover: Cover, function: int) -> int:
    cover.has_label[:], labels = False, 0
    for word in range(memo.key_words * (len(cover.has_label) > 2)):
        rest = memo.words[function, KEY + word]
        while rest:
            label = cover.labels[64 * word + lowest_bit(rest)]
            labels, cover.has_label[label] = labels + (not cover.has_label[label]), True
            rest &= rest - np.uint64(1)
    return (labels + cover.widest - 2) // cover.widest


@inner
def _use(memo: Memo, space: Space, draft: Draft, side: int, entry: int, bound: int) -> None:
    """Rest the current step on one that gives the entry, which lies on that side, this bound."""
    cells, key = draft.cells, _key(memo, entry)
    slot = slot_of(draft, key)
    number = draft.slots[slot]
    if not number or draft.steps[number, BOUND] < bound:
        if number <= cells[DONE]:  # a step that is finished cannot claim more
            number = draft.slots[slot] = cells[STEPS]
            cells[STEPS] += 1
            new, draft.keys[number] = draft.steps[number], key
            new[PARENT], new[BY_SIDE], new[DEPTH] = cells[DONE], side, _depth(memo, entry)
        draft.steps[number, BOUND] = min(bound, INFINITE)
    draft.uses[cells[USED], 0], draft.uses[cells[USED], 1] = side, number
    cells[USED] += 1


@inner
def _fool(
    memo: Memo, space: Space, cover: Cover, probes: Probes, draft: Draft, entry: int, need: int
) -> bool:
    if fooling_bound(memo, probes, cover.labels, entry, space.is_plain) < need:
        return False
    count = at = 0
    while count <= need:  # the search keeps only the points' bits, in the order of their boxes
        box, at = probes.boxes[at], at + 1
        for probe in range(probes.points.shape[1]):
            is_kept = probes.chosen[count] == cover.labels[box]
            for word in range(len(probes.tests)):
                is_kept &= probes.points[box, probe, word] == probes.kept[count, 0, word]
            if is_kept:
                draft.points[draft.cells[POINTED] + count] = box * probes.points.shape[1] + probe
                count += 1
                break
    draft.cells[POINTED] += count
    return True


@inner
def _share_out(memo: Memo, space: Space, draft: Draft, test: int, need: int) -> None:
    """Use the least that brings a test to the need: first what other steps claim anyway, and
    then the bounds of the lighter sides, whose proofs are shorter."""
    first, claims = space.tests[test, SIDE], draft.claims
    end, lacking = first + space.tests[test, ARITY], need - space.tests[test, COST]
    for side in range(first, end):
        number = draft.slots[slot_of(draft, _key(memo, draft.children[side]))]
        claims[side] = _plain_bound(memo, space, draft.children[side])
        claims[side] = max(claims[side], draft.steps[number, BOUND] if number else 0)
        lacking -= 0 if space.by_depth else claims[side]
    is_single = space.by_depth or need == INFINITE  # one side must then give it all
    wanted = need - (need < INFINITE)
    for side in range(first, end * is_single):
        lacking *= claims[side] < wanted
    while lacking > 0:
        lightest = -1
        for side in range(first, end):
            cells = memo.cells[draft.children[side]]
            is_lighter = (
                lightest < 0 or cells[WEIGHT] < memo.cells[draft.children[lightest], WEIGHT]
            )
            if is_lighter and cells[LOWER] >= (wanted if is_single else claims[side] + 1):
                lightest = side
        more = min(memo.cells[draft.children[lightest], LOWER] - claims[lightest], lacking)
        claims[lightest] = wanted if is_single else claims[lightest] + more
        lacking = 0 if is_single else lacking - more
    for side in range(first, end):
        is_useful = not is_single or claims[side] >= wanted
        if is_useful and claims[side] > _plain_bound(memo, space, draft.children[side]):
            _use(memo, space, draft, side + 1, draft.children[side], claims[side])


@inner
def _give_a_reason(
    memo: Memo,
    space: Space,
    diagram: Diagram,
    cover: Cover,
    probes: Probes,
    draft: Draft,
    entry: int,
    need: int,
) -> int:
    cells, function = memo.cells, function_of(memo, entry)
    enough = min(need, _fullest(space, _depth(memo, entry)) + 1)  # more than the depth holds
    if max(_plain_bound(memo, space, entry), _label_bound(memo, cover, function)) >= enough:
        return FINISHED
    if function != entry and cells[function, LOWER] >= enough:
        _use(memo, space, draft, 0, function, enough)
        return FINISHED
    has_probes = len(probes.boxes) and function == entry and cells[entry, BEST] != FRESH
    if has_probes and _fool(memo, space, cover, probes, draft, entry, need):
        return FINISHED
    spares, reaches, best = space.is_plain and not space.by_depth, True, -1
    part, part_side, part_bound = -1, 0, 0
    for test in range(len(space.tests)):
        first, arity = space.tests[test, SIDE], 0
        if not space.is_plain or is_essential(memo, function, test):
            arity = split(memo, space, diagram, cover, entry, test, draft.children[first:])
        if arity == FULL:
            return FULL
        if arity == 0:
            draft.children[first] = -1
            continue
        total = planes = 0
        for side in range(first, first + arity):
            child = draft.children[side]
            own = function_of(memo, child)
            total = (
                max(total, cells[child, LOWER]) if space.by_depth else total + cells[child, LOWER]
            )
            planes += cells[own, PLANES]
            wanted = enough - spares * (cells[function, PLANES] - cells[own, PLANES])
            if cells[own, LOWER] >= wanted and (
                part < 0 or cells[own, WEIGHT] < cells[part, WEIGHT]
            ):
                part, part_side, part_bound = own, side + 1, wanted
        is_reached = total + space.tests[test, COST] >= need
        reaches &= is_reached
        if is_reached and spares and function == entry and planes + 1 == cells[entry, PLANES]:
            best = test
            break
    if best >= 0:
        _share_out(memo, space, draft, best, need)
    elif part >= 0:
        _use(memo, space, draft, part_side, part, part_bound)
    elif not reaches:
        return _NO_REASON
    for test in range(len(space.tests) * (best < 0 and part < 0)):
        if draft.children[space.tests[test, SIDE]] >= 0:
            _share_out(memo, space, draft, test, need)
    return FINISHED


@inlined
def _entry_of(memo: Memo, space: Space, cover: Cover, draft: Draft, number: int) -> int:
    key, depth = memo.words[scratch_of(memo), KEY:], draft.steps[number, DEPTH]
    for word in range(memo.key_words):
        key[word] = ~np.uint64(0) >> np.uint64(max(64 * word + 64 - len(cover.labels), 0))
    while number:
        side = draft.steps[number, BY_SIDE] - 1
        for word in range(memo.key_words * (side >= 0)):
            key[word] &= cover.sides[side, word]
        number = draft.steps[number, PARENT]
    function = describe(memo, cover, space.is_plain)
    return function if depth == UNLIMITED else limited(memo, space, function, depth)


@kernel(allocates=False)
def extract(
    memo: Memo,
    space: Space,
    diagram: Diagram,
    cover: Cover,
    probes: Probes,
    draft: Draft,
    signals: Indices,
) -> int:
    """Finish every step of the draft. After any other outcome it can be called again."""
    cells = draft.cells
    while cells[DONE] < cells[STEPS]:
        step, used, pointed = draft.steps[cells[DONE]], cells[USED], cells[POINTED]
        room = min(len(draft.steps) - cells[STEPS], len(draft.uses) - used)
        if room <= len(draft.children) or len(draft.points) - pointed < len(cover.labels):
            return DRAFT_FULL
        if must_stop(signals):
            return PAUSED
        entry = _entry_of(memo, space, cover, draft, cells[DONE])
        if entry == FULL:
            return FULL
        outcome = _give_a_reason(memo, space, diagram, cover, probes, draft, entry, step[BOUND])
        if outcome != FINISHED:
            return entry if outcome == _NO_REASON else outcome
        step[USES], step[POINTS] = cells[USED] - used, cells[POINTED] - pointed
        cells[DONE] += 1
    return FINISHED


def new_draft(steps: int, uses: int, points: int, sides: int) -> Draft:
    return Draft(
        np.zeros(CELLS, np.int64),
        np.zeros((steps, FIELDS), np.int64),
        np.zeros(steps, np.int64),
        np.zeros(2 << steps.bit_length(), np.int32),
        np.zeros((uses, 2), np.int64),
        np.zeros(points, np.int64),
        np.zeros(sides, np.int32),
        np.zeros(sides, np.int64),
    )


def exercise() -> None:
    words, none = np.zeros((1, 4), np.uint64), np.zeros(1, np.int32)
    memo = Memo(words, words.view(np.int32), none, np.zeros(1, np.int64), 1, 0, -1)
    space = Space(np.zeros((0, COLUMNS), np.int32), none, words[0], False, False, False, False)
    reindex(draft := new_draft(1, 1, 1, 1), 0)
    extract(memo, space, NO_DIAGRAM, NO_COVER, NO_PROBES, draft, np.zeros(2, np.int64))
