"""Works out the trees of depth two below each side of a test, from the sums of three tests.

Two tests part a node into four *quarters*, and a third parts those into eight *octants*. What the
octants gain as leaves serves every order of the three, so each three tests are met once, in rising
order: `outer`, then one test, then a vector of the rest. Quarters come in the order both, only the
first, only the second, and neither.

`stumps[first, block]` has, for each quarter of a test and 16 later ones, the most that a stump was
seen to gain there. `found[quarter, test]` has more of that for `outer`.
"""

from typing import Any

from exactree.solver.kernels.fit.screens.criteria import NO_GAIN, with_label, with_weights
from exactree.solver.kernels.numba_ext.jit import inlined
from exactree.solver.kernels.numba_ext.vectors import (
    LANES,
    greatest_real,
    halves,
    joined,
    larger,
    load,
    load_like,
    splat,
    store,
    unless_below,
    widen,
)


@inlined
def forget_stumps(screen: Any, stack: Any) -> None:
    for test in range(len(screen.stumps)):
        row = screen.stumps[test]
        for at in range(4 * (test - test % LANES), len(row), LANES):
            store(row, at, NO_GAIN)
    stack.work += screen.stumps.size // 50


@inlined
def see_triples(screen: Any, stack: Any, test: int, is_wanted: bool) -> None:
    """Bring `triples[test]` up to `outer` and, if that `is_wanted`, see its stumps."""
    outer, both, running = screen.outer, screen.triples[test], screen.running
    blocks = range(test - test % LANES, both.shape[1], LANES)
    for channel in range(len(both)):
        for block in blocks:
            sums = load(running[channel], block)
            if screen.extends[outer]:
                sums = sums + load(both[channel], block)
            store(both[channel], block, sums)
    nothing = splat(NO_GAIN, screen.float32)
    best = _four(nothing, nothing, nothing, nothing)
    # With no limit on rows, an empty octant gains 0, and its stump stands for a leaf.
    has_limit = screen.least > 1 or len(both) > screen.labels + 1
    for block in blocks if is_wanted else range(0, 0, 1):
        gains = splat(0, joined(best, best))
        for label in range(screen.labels):
            gains = with_label(screen, gains, _octants(screen, label, test, block))
        gains = with_weights(screen, gains, _octants(screen, screen.labels, test, block))
        if has_limit:
            counts = _octants(screen, len(both) - 1, test, block)
            gains = unless_below(gains, counts, screen.least, NO_GAIN)
        passing, failing = halves(gains)
        best = larger(best, passing + failing)
        a, b, c, d = _apart(passing)
        e, f, g, h = _apart(failing)
        _raise(screen.stumps[outer], 4 * block, _four(a + b, e + f, c + d, g + h))
        _raise(screen.stumps[test], 4 * block, _four(a + c, e + g, b + d, f + h))
        stack.work += screen.block_work
    a, b, c, d = _apart(best)
    screen.found[0, test], screen.found[1, test] = greatest_real(a), greatest_real(b)
    screen.found[2, test], screen.found[3, test] = greatest_real(c), greatest_real(d)
    stack.work += 15


@inlined
def note_trees(screen: Any, stack: Any, gains: Any) -> None:
    """All stumps below `outer` and a later test are seen, and give trees for the sides of both."""
    outer, found, last = screen.outer, screen.found, len(screen.values) - 1
    start = outer - outer % LANES
    for quarter in range(4):
        for test in range(start, outer):
            found[quarter, test] = NO_GAIN
    nothing = splat(NO_GAIN, screen.float32)
    best = _four(nothing, nothing, nothing, nothing)
    for block in range(start, found.shape[1], LANES):
        leaves = splat(0, best)
        for label in range(screen.labels):
            leaves = with_label(screen, leaves, _quarters(screen, label, block))
        leaves = with_weights(screen, leaves, _quarters(screen, screen.labels, block))
        leaves = unless_below(leaves, _quarters(screen, last, block), screen.least, NO_GAIN)
        stumps = larger(leaves, load_like(screen.stumps[outer], 4 * block, leaves))
        a, b = load(found[0], block), load(found[1], block)
        stumps = larger(stumps, _four(a, b, load(found[2], block), load(found[3], block)))
        (a, b, c, d), (p, q, r, s) = _apart(leaves), _apart(stumps)
        best = larger(best, _four(larger(a + q, p + b), larger(c + s, r + d), p + q, r + s))
        _raise(gains[2, 0], block, widen(larger(a + r, p + c), gains))
        _raise(gains[2, 1], block, widen(larger(b + s, q + d), gains))
        _raise(gains[3, 0], block, widen(p + r, gains))
        _raise(gains[3, 1], block, widen(q + s, gains))
        stack.work += screen.block_work
    for at, seen in enumerate(_apart(best)):
        gains[2 + at // 2, at % 2, outer] = max(
            gains[2 + at // 2, at % 2, outer], greatest_real(seen)
        )


@inlined
def _quarters(screen: Any, channel: int, block: int) -> Any:
    """Give a channel's sums in the quarters of `outer` and each of 16 tests."""
    whole, first = screen.pairs[0, channel], screen.pairs[screen.outer, channel]
    both = load(first, block)
    only_second = load(whole, block) - both
    return _four(both, first[0] - both, only_second, whole[0] - first[0] - only_second)


@inlined
def _octants(screen: Any, channel: int, test: int, block: int) -> Any:
    """Give a channel's sums in the quarters of `outer` and `test`: over the rows that pass each of
    16 third tests, and then over those that fail."""
    whole, first = screen.pairs[0, channel], screen.pairs[screen.outer, channel]
    second = screen.pairs[test, channel]
    a = load(screen.triples[test, channel], block)
    b, c = load(first, block) - a, load(second, block) - a
    d = load(whole, block) - load(first, block) - c
    both, only_second = first[test], second[0] - first[test]
    neither = whole[0] - first[0] - only_second
    failing = _four(both - a, first[0] - both - b, only_second - c, neither - d)
    return joined(_four(a, b, c, d), failing)


@inlined
def _four(a: Any, b: Any, c: Any, d: Any) -> Any:
    return joined(joined(a, b), joined(c, d))


@inlined
def _apart(vector: Any) -> Any:
    first, second = halves(vector)
    return halves(first) + halves(second)


@inlined
def _raise(array: Any, at: int, vector: Any) -> None:
    store(array, at, larger(load_like(array, at, vector), vector))
