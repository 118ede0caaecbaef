"""A searcher for the smallest tree that labels some boxes rightly."""

from itertools import groupby

import numpy as np

from exactree.problem.boxes import lowest_atom
from exactree.problem.grid import Grid
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.minimize.targets import Boxes
from exactree.problem.plan import Cut, Plan
from exactree.solver.kernels.minimize.diagram import NO_DIAGRAM
from exactree.solver.kernels.minimize.faces import Cover, describe, find_faces
from exactree.solver.kernels.minimize.fooling import NO_PROBES, Probes
from exactree.solver.kernels.minimize.memo import KEY
from exactree.solver.kernels.minimize.space import ALONE, ARITY, COLUMNS
from exactree.solver.minimize.search.bits import bit_rows, words_for
from exactree.solver.minimize.search.box_tests import BoxTests
from exactree.solver.minimize.search.memo_store import MemoStore
from exactree.solver.minimize.search.searcher import EVERY_TEST, BoxSearcher, space_of
from exactree.solver.runtime.run import Run

_FACE_BYTES = 24
_CELLS_AT_ONCE = 1 << 16  # boxes times axes
_PROBE_PAIRS = 2
_MOST_PROBE_BITS = 1 << 24
_SEED = np.random.SeedSequence(0)


def searcher_on(
    boxes: Boxes, is_total: bool, problem: MinimizeProblem, run: Run, allowance: int
) -> BoxSearcher:
    """Set up a search on these boxes.

    Raises MemoryError if its tables would not fit in the allowance.
    """
    count, words = len(boxes.labels), words_for(len(boxes.labels))
    tests = BoxTests(boxes, problem, allowance // 4)
    grid, at_once = problem.grid, 1 + _CELLS_AT_ONCE // count
    for (is_ordered, _), axes in groupby(
        range(len(grid)), lambda at: (grid[at].ordered, at // at_once)
    ):
        if is_ordered:
            tests.add_ordered(list(axes), run.poll)
            continue
        for at in axes:
            run.poll()
            tests.add_categorical(at, grid[at])
    table = np.array(tests.rows, np.int32).reshape(-1, COLUMNS)
    is_plain = is_total and bool(table[:, ALONE].all()) and len(table) == tests.planes
    space = space_of(
        table,
        problem.objective,
        np.zeros(0, np.uint64),
        is_diagram=False,
        is_total=is_total,
        is_plain=is_plain,
    )

    distinct = np.unique(boxes.labels)
    labels = np.searchsorted(distinct, boxes.labels).astype(np.int32)
    used = np.flatnonzero((boxes.low != boxes.low[0]).any(0) | (boxes.high != boxes.high[0]).any(0))
    ends = (boxes.low, boxes.high, tests.plane_above, tests.plane_below)
    low, high, above, below = (np.ascontiguousarray(array[:, used]) for array in ends)
    most = min(count * count, allowance // 4 // _FACE_BYTES)
    first_face, faces = find_faces(low, high, labels, above, below, most, run.signals)
    if first_face[-1] < 0:
        run.poll()
        raise MemoryError
    widest = {"size": int(table[:, ARITY].max(initial=2)) - 1, "leaves": 1, "depth": count}
    cover = Cover(
        labels,
        np.concatenate([np.zeros((0, words), np.uint64), *tests.sides]),
        first_face,
        faces,
        np.zeros(words, np.uint64),
        np.zeros(len(distinct), np.bool_),
        widest[problem.objective],
    )
    memo = MemoStore(words, words_for(tests.planes), allowance - cover.sides.nbytes - faces.nbytes)
    memo.memo.words[0, KEY : KEY + words] = bit_rows(np.ones((1, count), np.bool_))
    root = describe(memo.memo, cover, is_plain)

    def labelled(_: BoxSearcher, steps: list[int]) -> Plan:
        """Turn the kernel's steps into a plan with labels.

        Keys may drop boxes, so follow all of them down to see which reach each leaf.
        """
        plan: Plan = []
        pending = [(1 << count) - 1]
        for step in steps:
            live = pending.pop()
            if step < 0:
                plan.append(int(boxes.labels[max(lowest_atom(live), 0)]))
                continue
            plan.append(tests.cuts[step])
            first, arity = tests.rows[step][:2]
            sides = cover.sides[first : first + arity][::-1]
            pending += [live & int.from_bytes(side.tobytes(), "little") for side in sides]
        return plan

    levels = min(count, len(table)) + 1
    width = EVERY_TEST if tests.are_all else EVERY_TEST - 1
    counts_leaves = problem.objective != "depth" and bool((table[:, ARITY] == 2).all())
    probes = NO_PROBES
    if counts_leaves and 0 < count * len(table) <= _MOST_PROBE_BITS:
        probes = _probes(boxes, tests.cuts, cover, problem.grid)
    arrays = memo, space, NO_DIAGRAM, cover, root
    return BoxSearcher(*arrays, tests.cuts, labelled, levels, run, width, probes)


def _probes(boxes: Boxes, cuts: list[Cut], cover: Cover, grid: Grid) -> Probes:
    """Random corners of each box, in opposite pairs: far-apart points seldom share a leaf."""
    count, words = len(boxes.labels), words_for(len(cuts))
    at_top = (
        np.random.Generator(np.random.PCG64(_SEED)).random((_PROBE_PAIRS, *boxes.low.shape)) < 0.5
    )
    corners = np.where(np.concatenate([at_top, ~at_top]), boxes.high, boxes.low).swapaxes(0, 1)
    atoms = corners.reshape(-1, len(grid)).T
    high = [cut.children_of(grid[cut.axis], atoms[cut.axis]) > 0 for cut in cuts]
    meets = np.unpackbits(cover.sides.view(np.uint8), 1, count, bitorder="little")
    misses = meets.reshape(len(cuts), 2, count).T.reshape(2 * count, -1) == 0
    return Probes(
        bit_rows(misses).reshape(count, 2, words),
        bit_rows(np.array(high).T).reshape(count, -1, words),
        np.zeros(count, np.int32),
        np.zeros(count, np.int32),
        np.zeros((count, 2, words), np.uint64),
        np.zeros(words, np.uint64),
    )
