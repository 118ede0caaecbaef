"""Decides whether some rows need `size` tests, without looking at each threshold.

They do exactly if the two sides of every test together need size - 1. More rows never need fewer
tests. So in each direction, for j = 0, 1, …, the search finds a prefix that needs j + 1. The tests
before it, whose low sides need j, are all refuted if the rows outside the longest of those sides,
its *tail*, need size - 1 - j.

Most tails are short. So many are taken away at once, and one proof for what is left serves them
all. If that proof fails, fewer are taken, down to one tail, which is then cut to the exact length.
"""

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.rows.sample import (
    Rows,
    Sample,
    height_of,
    holds,
    list_rows,
    opposite,
    take_prefix,
)
from exactree.solver.kernels.minimize.rows.small import (
    NO,
    UNDECIDED,
    YES,
    first_too_many,
    has_two_each_side,
    needs_three,
    needs_two,
)
from exactree.solver.kernels.numba_ext.jit import inner, kernel, lowest_bit, mixed, must_stop
from exactree.solver.kernels.numba_ext.structs import Struct

TOO_DEEP = 3  # what `decide` gives, beside NO, YES and UNDECIDED
_MOST_FRAMES = 48
# The columns of a frame. After a NO, the first frame's DIRECTION is that of the test that starts
# a smaller tree, with the tail on its low side and LEVEL tests there; or KNOWN_TREE.
SIZE, LEVEL, DIRECTION, _STATE, _HEIGHT, _WORTH, _ROOM, _TAKEN, _PROBE, _COLUMNS = range(10)
KNOWN_TREE = -1
# What a frame does next or, from _GALLOPING on, what it has asked the frame below about.
_FRESH, _MEASURING, _GROUPING, _GALLOPING, _NARROWING, _ONE_TAIL, _MANY_TAILS = range(7)
# What a frame knows of a direction. The rows before the position _END need _NEEDS tests, and the
# tests that end before it are refuted, or are so once the tail is, if that has a _LOSS. Those that
# end before _BASE were refuted at earlier levels. The rows before _EASY need at most LEVEL tests.
_END, _NEEDS, _BASE, _EASY, _LOSS, _MARKS = range(6)
_UNIT = 1 << 16  # of a set's worth
_FIRST_SHARE, _SHARE_FOR_A_LEVEL = 33, 8  # the percentage of it that tails may take at once
_PREFIX_SHARE = 60  # the percentage of its fair part that a prefix must have to be tried


class Stack(Struct):
    def __init__(self, sample: Sample, memo_bytes: int) -> None:
        height, directions = sample.values.shape
        words, leaves = (height + 63) // 64, int(sample.leaf_of.max()) + 1
        frames = min(leaves + 1, _MOST_FRAMES)
        slots = 1 << max(memo_bytes // (8 * words + 8), 1).bit_length() - 1
        super().__init__(
            top=0,
            work=0,  # left before a pause
            opened=0,
            found=0,
            frames=np.zeros((frames, _COLUMNS), np.int64),
            rows=np.zeros((frames, words), np.uint64),
            tails=np.empty((frames, directions, words), np.uint64),
            marks=np.empty((frames, directions, _MARKS), np.int64),
            counts=np.empty((frames + 1, leaves), np.int32),  # rows in each leaf; the last: scratch
            # The worth of a leaf with so many rows. It only steers the search.
            worths=(_UNIT * np.log2(1 + np.arange(height + 1))).astype(np.int64),
            keys=np.zeros((slots, words), np.uint64),  # a lossy memo
            bounds=np.zeros((slots, 2), np.int32),  # the key needs the first, and not the second
        )

    def ask(self, rows: Rows, size: int) -> None:
        self.top, self.rows[0] = 0, rows
        self.frames[0, [SIZE, _STATE]] = size, _FRESH


@inner
def _slot(stack: Stack, rows: Rows, claims: bool) -> int:
    """Where the memo holds the rows, or -1."""
    state = np.uint64(0)
    for word in range(len(rows)):
        state = mixed(state, rows[word])
    slot = np.int64(mixed(state, np.uint64(0)) & np.uint64(len(stack.keys) - 1))
    for word in range(len(rows)):
        if stack.keys[slot, word] != rows[word]:
            if not claims:
                return -1
            stack.keys[slot, word] = rows[word]
            stack.bounds[slot, 0], stack.bounds[slot, 1] = 0, np.iinfo(np.int32).max
    return slot  # type: ignore[return-value]


@inner
def _count_leaves(sample: Sample, stack: Stack, rows: Rows, counts: NDArray[np.int32]) -> int:
    """How many of the known tree's leaves the rows reach. `has_label` says which labels."""
    counts[:], sample.has_label[:] = 0, False
    leaves = 0
    for at in range(list_rows(sample, rows, len(sample.listed))):
        row = sample.listed[at]
        leaves += counts[sample.leaf_of[row]] == 0
        counts[sample.leaf_of[row]] += 1
        sample.has_label[sample.labels[row]] = True
    return leaves


@inner
def _worth(stack: Stack, counts: NDArray[np.int32]) -> int:
    worth = 0
    for count in counts:
        worth += stack.worths[count]
    return worth


@inner
def _open(sample: Sample, stack: Stack, top: int) -> int:
    """Answer at once, or prepare the frame. The first one takes no short cut that hides a tree."""
    frame, rows = stack.frames[top], stack.rows[top]
    size, frame[DIRECTION] = frame[SIZE], KNOWN_TREE
    if top and size == 2:
        return YES if needs_two(sample, rows) else NO
    answer = needs_three(sample, rows) if top and size == 3 else UNDECIDED
    if answer != UNDECIDED:
        return answer
    slot = _slot(stack, rows, False)
    if top and slot >= 0 and not stack.bounds[slot, 0] < size < stack.bounds[slot, 1]:
        stack.found += 1
        return YES if size <= stack.bounds[slot, 0] else NO
    leaves, labels = _count_leaves(sample, stack, rows, stack.counts[top]), 0
    for label in range(len(sample.has_label)):
        labels += sample.has_label[label]
    if labels > size or size <= 0:
        return YES  # each label needs a leaf
    if leaves <= size or labels == 1:
        return NO  # the known tree, without the leaves that no row reaches
    stack.opened += 1
    stack.work -= 2 * sample.columns
    frame[_HEIGHT], frame[_WORTH] = height_of(rows), _worth(stack, stack.counts[top])
    for direction in range(2 * sample.width):
        mark = stack.marks[top, direction]
        mark[_END] = mark[_LOSS] = 0
        mark[_NEEDS] = 0 if direction % sample.width < sample.columns else size
    frame[LEVEL], frame[DIRECTION], frame[_STATE] = 0, 0, _MEASURING
    return UNDECIDED


@inner
def _take_away(sample: Sample, stack: Stack, rows: Rows, tail: Rows, room: int) -> int:
    """Take a tail from the rows, whose leaves' counts are the scratch row. Gives the worth lost,
    or -1 if that is more than `room`, and then changes nothing."""
    counts, lost, taken = stack.counts[-1], 0, 0
    for word in range(len(rows)):
        bits = rows[word] & tail[word]
        while bits and lost <= room:
            leaf = sample.leaf_of[64 * word + lowest_bit(bits)]
            bits &= bits - np.uint64(1)
            counts[leaf] -= 1
            lost += stack.worths[counts[leaf] + 1] - stack.worths[counts[leaf]]
            sample.listed[taken] = leaf
            taken += 1
    if lost > room:
        for at in range(taken):
            counts[sample.listed[at]] += 1
        return -1
    for word in range(len(rows)):
        rows[word] &= ~tail[word]
    return lost


@inner
def _start_from_all(stack: Stack, top: int) -> None:
    for word in range(stack.rows.shape[1]):
        stack.rows[top + 1, word] = stack.rows[top, word]
    for leaf in range(stack.counts.shape[1]):
        stack.counts[-1, leaf] = stack.counts[top, leaf]


@inner
def _end_at(sample: Sample, stack: Stack, top: int, direction: int, end: int, needs: int) -> None:
    """`end` follows a tie that holds some of the rows. The tail is what comes before that tie."""
    mark, tail = stack.marks[top, direction], stack.tails[top, direction]
    mark[_END], mark[_NEEDS], mark[_LOSS] = end, needs, 0
    start = sample.starts[direction, end - 1]
    if start >= max(mark[_BASE], 1):
        take_prefix(sample, stack.rows[top], direction, start, tail)
        _start_from_all(stack, top)
        mark[_LOSS] = _take_away(sample, stack, stack.rows[top + 1], tail, 1 << 62)


@inner
def _after(sample: Sample, rows: Rows, direction: int, start: int, count: int) -> int:
    """The end of the tie that holds the `count`th row from a position on. There must be one."""
    at = start - 1
    while count:
        at += 1
        count -= holds(rows, sample.order[direction, at])
    return sample.ends[direction, at]


@inner
def _gallop(sample: Sample, stack: Stack, top: int, end: int, is_refused: bool) -> bool:
    """Put below the frame a prefix, from `end` on, that may need more tests than the level.

    If there is none among half the rows, the tail is that half: the opposite direction reaches the
    other tests. From half the size on, that long tail is tried first in any case.
    """
    frame, rows, prefix = stack.frames[top], stack.rows[top], stack.rows[top + 1]
    direction, level, half = frame[DIRECTION], frame[LEVEL], frame[_HEIGHT] // 2
    while True:
        take_prefix(sample, rows, direction, end, prefix)
        height = height_of(prefix)
        if height > half:
            _end_at(sample, stack, top, direction, end, level)
            return False
        step = min(max(height // 2, 1), half + 1 - height)
        if 2 * level >= frame[SIZE] - 1:
            step = half + 1 - height
        following = _after(sample, rows, direction, end, step)
        if not is_refused and 2 * level < frame[SIZE] - 1:
            # A prefix that is barely enough is slow to settle, so a longer one is better.
            leaves = _count_leaves(sample, stack, prefix, stack.counts[-1])
            is_last = 8 * (following - end) > len(sample.listed)
            share = 100 * _worth(stack, stack.counts[-1]) // frame[_WORTH]
            is_rich = share * frame[SIZE] >= _PREFIX_SHARE * (level + 1)
            if leaves >= level + 2 and (is_last or is_rich):
                frame[_PROBE] = end
                return True
        end, is_refused = following, False


@inner
def _measure(sample: Sample, stack: Stack, top: int) -> bool:
    """Find this level's tails, from the frame's direction on. Says whether a prefix waits below.

    A column is done once the prefixes at its two ends together need size - 1.
    """
    frame, marks, level = stack.frames[top], stack.marks[top], stack.frames[top, LEVEL]
    count = (
        list_rows(sample, stack.rows[top], len(sample.few))
        if frame[SIZE] == 4 and level == 1
        else 0
    )
    for at in range(count):
        sample.few[at] = sample.listed[at]
    for direction in range(frame[DIRECTION], len(marks)):
        mark, frame[DIRECTION] = marks[direction], direction
        other = marks[opposite(sample, direction), _NEEDS]
        if mark[_NEEDS] != level or level + other >= frame[SIZE] - 1:
            continue
        if count and has_two_each_side(sample, count, direction):
            # Each test has a side that needs two, and level 0 has refuted those with a pure side.
            mark[_NEEDS] = frame[SIZE]
            continue
        mark[_BASE], mark[_EASY] = mark[_END], mark[_END] - 1
        if level < 2:
            at = first_too_many(sample, stack.rows[top], direction, level)
            mark[_EASY] = sample.starts[direction, at]
            _end_at(sample, stack, top, direction, sample.ends[direction, at], level + 1)
        elif _gallop(sample, stack, top, mark[_END], False):
            return True
    return False


@inner
def _group(sample: Sample, stack: Stack, top: int) -> int:
    """Put below the frame the rows outside the longest tail, and outside as many others as there
    is room for. Gives the state that waits for them, or _MEASURING if no tail is left."""
    frame, marks, left = stack.frames[top], stack.marks[top], stack.rows[top + 1]
    longest = 0
    for direction in range(len(marks)):
        longest = direction if marks[direction, _LOSS] > marks[longest, _LOSS] else longest
    if not marks[longest, _LOSS]:
        return _MEASURING
    _start_from_all(stack, top)
    alone = taken = _take_away(sample, stack, left, stack.tails[top, longest], 1 << 62)
    for direction in range(len(marks)):
        if marks[direction, _LOSS] and taken < frame[_ROOM]:
            tail = stack.tails[top, direction]
            taken += max(_take_away(sample, stack, left, tail, frame[_ROOM] - taken), 0)
    frame[DIRECTION], frame[_TAKEN] = longest, taken
    return _MANY_TAILS if taken > alone else _ONE_TAIL


@inner
def _drop_refuted(stack: Stack, top: int) -> None:
    """The rows below the frame need enough tests. So do those outside any tail that they miss."""
    for direction in range(stack.marks.shape[1]):
        if stack.marks[top, direction, _LOSS]:
            for word in range(stack.rows.shape[1]):
                if stack.tails[top, direction, word] & stack.rows[top + 1, word]:
                    break
            else:
                stack.marks[top, direction, _LOSS] = 0


@inner
def _narrow(sample: Sample, stack: Stack, top: int) -> bool:
    """Put below the frame a prefix halfway into the part of the tail that is not known to be easy.
    Says whether there is such a part."""
    frame, rows = stack.frames[top], stack.rows[top]
    direction = frame[DIRECTION]
    mark, count = stack.marks[top, direction], 0
    first = max(mark[_EASY], mark[_BASE])
    for at in range(first, sample.starts[direction, mark[_END] - 1]):
        count += holds(rows, sample.order[direction, at])
    if not count and mark[_EASY] == first:
        return False
    frame[_PROBE] = _after(sample, rows, direction, first, (count + 1) // 2) if count else first
    take_prefix(sample, rows, direction, frame[_PROBE], stack.rows[top + 1])
    return True


@inner
def _go_on(sample: Sample, stack: Stack, top: int, answer: int) -> int:
    """Take the answer of the frame below, and give this one's, or ask below again."""
    frame = stack.frames[top]
    state, direction, level = frame[_STATE], frame[DIRECTION], frame[LEVEL]
    if state in (_GALLOPING, _NARROWING):
        if answer == YES:
            _end_at(sample, stack, top, direction, frame[_PROBE], level + 1)
        else:
            stack.marks[top, direction, _EASY] = frame[_PROBE]
        if state == _NARROWING:
            is_same_tail = answer == NO
            state = _ONE_TAIL if is_same_tail else _GROUPING
        elif answer == YES or not _gallop(sample, stack, top, frame[_PROBE], True):
            state, frame[DIRECTION] = _MEASURING, direction + 1
    elif state >= _ONE_TAIL and answer == YES:
        _drop_refuted(stack, top)
        state = _GROUPING
    elif state == _MANY_TAILS:
        state, frame[_ROOM] = _GROUPING, frame[_TAKEN] // 2
    if state == _ONE_TAIL:
        if not _narrow(sample, stack, top):
            return NO
        state = _NARROWING
    while state in (_MEASURING, _GROUPING):
        if state == _GROUPING:
            state = _group(sample, stack, top)
            if state == _MEASURING:
                frame[LEVEL], frame[DIRECTION] = frame[LEVEL] + 1, 0
        elif frame[LEVEL] >= frame[SIZE] - 1:
            return YES
        elif _measure(sample, stack, top):
            state = _GALLOPING
        else:
            share = _FIRST_SHARE + _SHARE_FOR_A_LEVEL * frame[LEVEL]
            state, frame[_ROOM] = _GROUPING, frame[_WORTH] * share // 100
    below, is_prefix = stack.frames[top + 1], state < _ONE_TAIL
    frame[_STATE], below[_STATE] = state, _FRESH
    below[SIZE] = frame[LEVEL] + 1 if is_prefix else frame[SIZE] - 1 - frame[LEVEL]
    return UNDECIDED


@kernel(allocates=False)
def decide(sample: Sample, stack: Stack, signals: NDArray[np.int64]) -> int:
    """Answer `Stack.ask`. After UNDECIDED, which is a pause, it goes on where it was."""
    answer = UNDECIDED
    while True:
        top = stack.top
        if stack.frames[top, _STATE] == _FRESH:
            if stack.work < 0 or must_stop(signals):
                return UNDECIDED
            stack.work -= 1
            answer = _open(sample, stack, top)
        if stack.frames[top, _STATE] != _FRESH:
            if top + 1 == len(stack.frames):
                return TOO_DEEP
            answer = _go_on(sample, stack, top, answer)
            if answer == UNDECIDED:
                stack.top = top + 1
                continue
            bounds, size = (
                stack.bounds[_slot(stack, stack.rows[top], True)],
                stack.frames[top, SIZE],
            )
            bounds[0] = max(bounds[0], size) if answer == YES else bounds[0]
            bounds[1] = min(bounds[1], size) if answer == NO else bounds[1]
        if top == 0:
            return answer
        stack.top = top - 1
