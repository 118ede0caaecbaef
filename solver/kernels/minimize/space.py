"""Splits a subproblem by a test, and gives the bounds that hold between it and its parts.

A subproblem is an entry of the memo: a node of a `Diagram`, or a set of the boxes of a `Cover`.
`Space.tests` has a row for each test, with the columns named below.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.solver.kernels.minimize.corners import corner_bound
from exactree.solver.kernels.minimize.diagram import Diagram, restrict, sides_of
from exactree.solver.kernels.minimize.faces import NO_PLANE, Cover, describe
from exactree.solver.kernels.minimize.memo import (
    CORNERS,
    FIRST,
    FULL,
    INFINITE,
    KEY,
    LIMITED,
    LOWER,
    PLANES,
    TAG,
    UPPER,
    WEIGHT,
    Memo,
    find,
    insert,
    int64,
    lift,
    scratch_of,
)
from exactree.solver.kernels.numba_ext.jit import inlined, kernel, lowest_bit, popcount

# The columns of `Space.tests`.
SIDE = 0  # its first side in `Cover.sides`
ARITY = 1
COST = 2
PLANE = 3  # or NO_PLANE
ALONE = 4  # it is the only test of its plane
CHAIN = 5  # the low sides of neighbouring tests with one chain are nested
GAP = 6  # in a diagram, the plane below missing on its axis; or NO_PLANE
MEMBERS = 7  # on an unordered axis of a diagram, the bit set of the atoms that go low; or 0
COLUMNS = 8


class Space(NamedTuple):
    tests: NDArray[np.int32]  # [test, column]
    most_cost: NDArray[np.int32]  # [depth]: the cost of the full tree, ending with INFINITE
    gaps: NDArray[np.uint64]  # [word]: the planes that are gaps; no words if there is none
    is_diagram: bool
    is_total: bool  # every point has a label, so only essential planes need to be tried
    is_plain: bool  # also, where no gap is essential, each plane is one test, numbered as it is
    by_depth: bool  # the cost is the depth


@inlined
def function_of(memo: Memo, entry: int) -> int:
    """The same subproblem with no depth limit."""
    return memo.cells[entry, FIRST] if memo.cells[entry, TAG] <= LIMITED else entry


@inlined
def depth_of(memo: Memo, entry: int) -> int:
    """The limit of an entry that has one."""
    return LIMITED - memo.cells[entry, TAG]


@inlined
def is_essential(memo: Memo, function: int, plane: int) -> bool:
    word = memo.words[function, KEY + memo.key_words + (plane >> 6)]
    return (word >> np.uint64(plane & 63)) & np.uint64(1) != 0


@inlined
def count_gaps(memo: Memo, space: Space, function: int) -> int:
    """On how many axes missing does not go with the greatest value."""
    count = int64(0)
    for word in range(len(space.gaps)):
        count += int64(popcount(memo.words[function, KEY + 1 + word] & space.gaps[word]))
    return count


@kernel(allocates=False)
def present(memo: Memo, space: Space, diagram: Diagram, function: int) -> int:
    """The function where no value is missing, or FULL.

    cost(function) ≥ cost(that), as for any part; and there the bounds of a plain space hold.
    """
    for word in range(len(space.gaps)):
        while function != FULL and memo.words[function, KEY + 1 + word] & space.gaps[word]:
            gap = 64 * word + lowest_bit(memo.words[function, KEY + 1 + word] & space.gaps[word])
            function = sides_of(memo, diagram, int64(function), gap)[0]
    return function


@kernel(allocates=False, forceinline=True)
def apply_plane_bound(memo: Memo, space: Space, function: int) -> None:
    """cost ≥ essential planes, since each needs a node of its own; so the depth is at least that
    of the full tree with so many nodes. A gap needs none: any test of its axis can cut it."""
    cells = memo.cells
    bound = planes = cells[function, PLANES] - count_gaps(memo, space, function)
    if space.by_depth:
        bound = 0
        while space.most_cost[bound] < planes:
            bound += 1
    lift(memo, function, bound)


@kernel(allocates=False, forceinline=True)
def limited(memo: Memo, space: Space, function: int, depth: int) -> int:
    """The entry for a function under a depth limit, or FULL.

    A limit never makes a tree cheaper, and no tree within it costs more than the full tree.
    """
    cells, scratch = memo.cells, scratch_of(memo)
    if function == FULL or cells[function, UPPER] == 0:
        return function
    for word in range(KEY, KEY + memo.key_words):
        memo.words[scratch, word] = 0
    cells[scratch, FIRST], cells[scratch, TAG] = function, LIMITED - depth
    cells[scratch, PLANES] = cells[function, PLANES]
    entry = find(memo)
    if entry < 0:
        entry = insert(memo, entry, 0, False, cells[function, WEIGHT])
    if entry != FULL:
        lower = max(cells[entry, LOWER], cells[function, LOWER])
        fits = lower <= space.most_cost[min(depth, len(space.most_cost) - 1)]
        lift(memo, entry, lower if fits else INFINITE)
    return entry


@inlined
def split(
    memo: Memo,
    space: Space,
    diagram: Diagram,
    cover: Cover,
    entry: int,
    test: int,
    children: NDArray[np.int32],
) -> int:
    """Write the test's children. Gives how many, or 0 if the test is of no use, or FULL."""
    function, arity = function_of(memo, entry), space.tests[test, ARITY]
    if space.is_diagram:
        plane, gap = space.tests[test, PLANE], space.tests[test, GAP]
        members = space.tests[test, MEMBERS]
        missing_low = test != plane and not members  # such tests are numbered after the planes
        if missing_low and not is_essential(memo, function, gap):
            return 0
        kept_gap, key = gap if missing_low else NO_PLANE, test if test == plane else ~test
        low, high = restrict(memo, diagram, function, plane, kept_gap, members, key)
        if missing_low and high != FULL:
            high = sides_of(memo, diagram, high, int64(gap))[0]
        # The test of the gap itself asks whether the value is missing.
        children[0], children[1] = (high, low) if plane == gap else (low, high)
    else:
        for child in range(arity):
            scratch, side = scratch_of(memo), space.tests[test, SIDE] + child
            for word in range(memo.key_words):
                live = memo.words[function, KEY + word] & cover.sides[side, word]
                memo.words[scratch, KEY + word] = live
            children[child] = describe(memo, cover, space.is_plain)
            if children[child] == function:
                return 0
    for child in range(arity):
        if children[child] == FULL:
            return FULL
        apply_plane_bound(memo, space, children[child])
        if memo.words[function, CORNERS]:
            lift(memo, children[child], corner_bound(memo, diagram, children[child]))
        if function != entry:
            children[child] = limited(memo, space, children[child], depth_of(memo, entry) - 1)
            if children[child] == FULL:
                return FULL
    return arity


@inlined
def _is_plain(memo: Memo, space: Space, function: int) -> bool:
    return space.is_plain and count_gaps(memo, space, function) == 0


@inlined
def is_alone(memo: Memo, space: Space, function: int, test: int) -> bool:
    """Whether it is the only test of its plane that a tree for the function may need."""
    gap = space.tests[test, GAP]
    return space.tests[test, ALONE] != 0 and (
        gap == NO_PLANE or not is_essential(memo, function, gap)
    )


@inlined
def restriction_bound(memo: Memo, space: Space, whole: int, part: int, beyond: int) -> int:
    """A lower bound on `whole` from `part`, the same function on a smaller region.

    cost(whole) ≥ cost(part): a tree for the whole serves the part (Vidal and Schiffer, 2020).

    On a plain space, cost(whole) ≥ cost(part) + the planes essential only in the whole. Each
    has a node in the whole's tree. Within the part that node is idle, or slides to the next
    essential plane and makes a node there idle; either way the tree loses a node.
    `beyond` is another such number: see `corners_beyond`.
    """
    cells = memo.cells
    if not space.by_depth and cells[whole, TAG] > LIMITED and _is_plain(memo, space, whole):
        return cells[part, LOWER] + max(cells[whole, PLANES] - cells[part, PLANES], beyond)
    return cells[part, LOWER]


@inlined
def is_surely_best(memo: Memo, space: Space, entry: int, low: int, high: int) -> bool:
    """Whether some optimal tree starts with the test that has these sides, given that it is
    alone on an essential plane.

    If one side is constant: every tree has the test, so restricted to the other side it loses
    that node, and cost ≥ 1 + cost(other side), which the test attains.

    On a plain space, also if no plane is essential on both sides: by `restriction_bound`'s
    argument a tree has cost(side) nodes on each side's planes, and these are different nodes.
    """
    cells = memo.cells
    if space.by_depth or cells[entry, TAG] <= LIMITED:
        return False
    if _is_plain(memo, space, entry):
        return cells[low, PLANES] + cells[high, PLANES] + 1 == cells[entry, PLANES]
    return cells[low, UPPER] == 0 or cells[high, UPPER] == 0
