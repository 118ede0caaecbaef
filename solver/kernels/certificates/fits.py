"""Turns the bounds in a fit's memo into steps that the verifier accepts.

For each step it bounds the sides of every test as the verifier will. Where that is not enough it
makes a step of a side, with the bound that the memo has for it. Where the memo has none, since it
forgot or the search pruned by a rule that the verifier lacks, it asks the search for one.
Most steps are *last*: the verifier settles them alone, so they take no work here.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from exactree.check.certificates.fits.rules import (
    BOUND,
    DEPTH,
    FIELDS,
    LEAVES,
    MIN_ROWS,
    NO_TREE,
    PARENT,
    SIDE,
    USES,
    Prices,
    Sides,
    claim_of,
    depth_below,
    fan_is_open,
    is_open,
    leaves_below,
    may_split,
    open_node,
    probe,
    shares_of,
    spread,
)
from exactree.check.certificates.fits.sums import (
    INSIDE,
    MOVES,
    PADDED,
    Items,
    Node,
    choose_passing,
    side_of,
    sum_chosen,
    sum_the_others,
)
from exactree.check.certificates.loops import (
    ONE,
    UNLIMITED,
    Bits,
    Indices,
    Numbers,
    has,
    lowest,
    put,
)
from exactree.solver.kernels.certificates.index import key_of, reindex, slot_of
from exactree.solver.kernels.certificates.rules_of_fits import no_items
from exactree.solver.kernels.fit import stack as frames
from exactree.solver.kernels.fit.memo import Memo, hash_of, recall
from exactree.solver.kernels.fit.search import (
    FINISHED,
    PAUSE,
    PAUSED,
    ROOT_BUDGET,
    STACK_FULL,
    Crew,
    search,
    start,
)
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel, must_stop

# Why `extract` returned, besides the reasons of `search`.
DRAFT_FULL, REFUTED = STACK_FULL + 1, STACK_FULL + 2
# The cells of `Draft.cells`: the steps, the uses, the steps that are finished, the uses of those.
STEPS, USED, DONE, SETTLED, CELLS = range(5)
_ENDLESS = 2**62
_LONG_CHAIN = 16  # tests, on average

# A share of the node's leaves, a limit on rows per leaf, and a test.
Place = tuple[int, int, int]


class Draft(NamedTuple):
    cells: Indices
    steps: Indices  # [step, field]
    keys: Indices  # [step]: a hash of its rows and limits
    slots: NDArray[np.int32]  # an open-addressed index by those: a step, or 0
    uses: Indices


class Bridge(NamedTuple):
    """From the verifier's items and costs to the search's."""

    bits: NDArray[np.int32]  # the bits of each item in the search's sets, from `bits_from[item]`
    bits_from: Indices
    everything: Bits
    heads: Bits  # [chain, word]: the search's set of the items that pass the chain's first test
    head_of: Indices  # [test]: its chain there
    ratio: float  # a cost of the search is at least this multiple of it, plus `bonus`
    bonus: float
    branch: int
    brancher: int
    sets: Bits  # [3, word] of the search, scratch
    part: Bits  # scratch
    known: Numbers  # [side, test]: the memo's bound for that side, or for a part of it
    sources: Indices  # [side, test]: the test whose side that part is
    keys: Indices  # [side, test]


class Work(NamedTuple):
    items: Items
    prices: Prices
    node: Node
    sides: Sides
    bridge: Bridge
    draft: Draft
    crew: Crew
    stack: Any
    signals: Indices


@inlined
def _translate(bridge: Bridge, rows: Bits, into: Bits) -> None:
    into[:] = 0
    for word in range(len(rows)):
        rest = rows[word]
        while rest:
            _put_item(bridge, 64 * word + lowest(rest), into)
            rest &= rest - ONE


@inlined
def _put_item(bridge: Bridge, item: int, into: Bits) -> None:
    for at in range(bridge.bits_from[item], bridge.bits_from[item + 1]):
        put(into, bridge.bits[at])


@kernel(allocates=False)
def find_heads(items: Items, bridge: Bridge) -> None:
    for test in range(len(bridge.head_of)):
        if items.chains[test] == test:
            for item in items.entering[items.entering_from[test] : items.entering_from[test + 1]]:
                _put_item(bridge, item, bridge.heads[bridge.head_of[test]])


@inlined
def _cost(bridge: Bridge, lower: int) -> float:
    return math.inf if lower >= frames.INFINITE else np.floor(lower * bridge.ratio) + bridge.bonus


@inlined
def _limits_below(items: Items, step: Indices, place: Place, side: int) -> tuple[int, int, int]:
    """As the search keys them, with no limit on leaves that the depth implies."""
    leaves, depth = leaves_below(items, step, place[0], side), depth_below(step)
    is_implied = depth < 30 and len(items.fans) == 1 and leaves == 1 << depth
    return depth, UNLIMITED if is_implied else leaves, place[1]


@inlined
def _recalled(memo: Memo, stack: Any, limits: tuple[int, int, int], rows: Bits) -> Any:
    """The root of the stack, with what the memo knows of these rows."""
    root = stack.nodes[0, 0]
    root.depth, root.leaves, root.min_rows, root.fan = limits[0], limits[1], limits[2], -1
    root.test, root.lower, root.upper, root.tree = 0, 0, frames.INFINITE, frames.NO_TREE
    root.hash = hash_of(root, rows)
    recall(memo, root, rows)
    return root


@kernel(allocates=False)
def recalled_bound(memo: Memo, stack: Any, limits: tuple[int, int, int], rows: Bits) -> int:
    return _recalled(memo, stack, limits, rows).lower


@inner
def _recall_sides(work: Work, share: int, min_rows: int) -> None:
    """Along a chain the sides are nested, and a bound for fewer rows holds for more."""
    items, prices, node, sides, bridge, _, crew, stack, _ = work
    moves, known, sources = node.sizes[MOVES], bridge.known, bridge.sources
    whole, passing, failing = bridge.sets[0], bridge.sets[1], bridge.sets[2]
    entry = 0
    for at in range(moves):
        test = node.tests[at]
        known[0, at] = known[1, at] = 0
        sources[0, at] = sources[1, at] = at
        if not node.goes_on[at]:
            if not (node.goes_on[at + 1] or is_open(items, prices, node, sides, share, at)):
                continue
            head = bridge.heads[bridge.head_of[test]]
            entry = items.entering_from[items.chains[test] + 1]
            for word in range(len(whole)):
                passing[word] = whole[word] & head[word]
        for item in items.entering[entry : items.entering_from[test + 1]]:
            if has(node.rows, item):
                _put_item(bridge, item, passing)
        entry = items.entering_from[test + 1]
        for word in range(len(whole)):
            failing[word] = whole[word] & ~passing[word]
        for side in range(2):
            limits = _limits_below(items, sides.step, (share, min_rows, at), side)
            root = _recalled(crew.memo, stack, limits, bridge.sets[1 + side])
            if root.lower:
                known[side, at] = _cost(bridge, root.lower)
                bridge.keys[side, at] = key_of(limits, bridge.sets[1 + side])
    for at in range(1, 0 if min_rows else moves):
        if node.goes_on[at] and known[0, at - 1] >= known[0, at]:
            known[0, at], sources[0, at] = known[0, at - 1], sources[0, at - 1]
        back = moves - at
        if node.goes_on[back] and known[1, back] >= known[1, back - 1]:
            known[1, back - 1], sources[1, back - 1] = known[1, back], sources[1, back]


@inner
def _ask(work: Work, place: Place, side: int, wanted: float) -> int:
    """Have the search raise a side's bound to what is wanted, or else to its optimum."""
    items, _, node, sides, bridge, _, crew, stack, signals = work
    rows, at = stack.rows[0, 0], place[2]
    side_of(items, node.rows, node.tests[at], side, bridge.part)
    _translate(bridge, bridge.part, rows)
    limits = _limits_below(items, sides.step, place, side)
    root = _recalled(crew.memo, stack, limits, rows)
    if _cost(bridge, root.lower) < wanted and root.lower < root.upper:
        budget = frames.INFINITE
        if wanted < math.inf:
            budget = math.ceil((wanted - bridge.bonus) / bridge.ratio) + (bridge.bonus > 0)
        crew.cells[ROOT_BUDGET], crew.cells[PAUSE] = budget, 0
        start(stack, budget)
        reason = search(crew, stack, bridge.branch, bridge.brancher, _ENDLESS, signals)
        if reason != FINISHED:
            return reason
    bridge.known[side, at], bridge.keys[side, at] = _cost(bridge, root.lower), key_of(limits, rows)
    bridge.sources[side, at] = at
    return FINISHED


@register_jitable
def is_last(has_fans: bool, leaf_cost: float, depth: int, leaves: int, bound: float) -> bool:
    """Whether only trees of three leaves or two levels matter, all of which probes price."""
    return depth <= 2 - has_fans or leaves <= 3 or bound <= 4 * leaf_cost


@inlined
def _is_last_below(work: Work, bound: float) -> bool:
    has_fans, depth = len(work.items.fans) > 1, depth_below(work.sides.step)
    return is_last(has_fans, work.prices.leaf_cost, depth, UNLIMITED, bound)


@inner
def _use(work: Work, place: Place, side: int, needed: float) -> None:
    """Rest the current step on one that gives a side the bound that is needed."""
    items, prices, node, sides, bridge, draft, _, _, _ = work
    (share, _, at), cells = place, draft.cells
    if sides.lower[share, side, at] >= needed:
        return
    bound, source = bridge.known[side, at], bridge.sources[side, at]
    if needed <= 4 * prices.leaf_cost and not _is_last_below(work, bound):
        bound = 4 * prices.leaf_cost
    slot = slot_of(draft, bridge.keys[side, source])
    number = draft.slots[slot]
    if not number or claim_of(draft.steps[number]) < needed:
        if number <= cells[DONE]:  # a step that is finished cannot claim more
            number = draft.slots[slot] = cells[STEPS]
            cells[STEPS] += 1
            new, draft.keys[number] = draft.steps[number], bridge.keys[side, source]
            new[PARENT], new[SIDE], new[USES] = cells[DONE], 2 * node.tests[source] + side, 0
            new[DEPTH], new[LEAVES], new[MIN_ROWS] = _limits_below(items, sides.step, place, side)
        draft.steps[number, BOUND] = min(bound, NO_TREE)
    draft.uses[cells[USED]] = number
    cells[USED] += 1
    choose_passing(items, node, source)
    sum_chosen(items, node, INSIDE)
    if side:
        sum_the_others(node)
    step = draft.steps[number]
    spread(items, prices, node, sides, side, claim_of(step), step[LEAVES], step[MIN_ROWS])


@inner
def _close(work: Work, place: Place) -> bool:
    """Rule a test out with the bounds that are known, if they suffice."""
    (share, _, at), sides, known = place, work.sides, work.bridge.known
    lower, need = sides.lower[share], claim_of(sides.step)
    for side in range(2):  # the verifier's probe gives this much, with no step
        lower[side, at] = max(lower[side, at], min(known[side, at], 3 * work.prices.leaf_cost))
    if not is_open(work.items, work.prices, work.node, sides, share, at):
        return True
    left, right = max(lower[0, at], known[0, at]), max(lower[1, at], known[1, at])
    if left + right < need:
        return False
    if need == math.inf:
        _use(work, place, int(left < need), need)
        return True
    first = int(left - lower[0, at] > right - lower[1, at])
    _use(work, place, first, need - (left if first else right))
    _use(work, place, 1 - first, need - lower[first, at])
    return True


@inner
def _close_by_asking(work: Work, place: Place) -> int:
    """Work grows steeply with the bound, so the cheaper side is first asked for half. A side that
    the verifier settles alone is solved outright, since its surplus rules out other tests."""
    (share, _, at), sides, known = place, work.sides, work.bridge.known
    lower, need = sides.lower[share], claim_of(sides.step)
    if work.prices.leaf_cost:
        probe(work.items, work.prices, work.node, sides, at)
    for turn in range(3):
        if _close(work, place):
            return FINISHED
        side = int(sides.leaf[1, at] < sides.leaf[0, at]) ^ turn & 1
        wanted = need - min(max(lower[1 - side, at], known[1 - side, at]), NO_TREE)
        wanted = wanted if turn else min(wanted, np.ceil(need / 2))
        reason = _ask(work, place, side, need if _is_last_below(work, math.inf) else wanted)
        if reason != FINISHED:
            return reason
    return FINISHED if _close(work, place) else REFUTED


@inner
def _close_binary_tests(work: Work, share: int, min_rows: int) -> int:
    """First those that the memo settles, since their bounds may rule out the others."""
    items, prices, node, sides, _, draft, _, _, signals = work
    _recall_sides(work, share, min_rows)
    for may_ask in range(2):
        for at in sides.order[: node.sizes[MOVES]]:
            if not is_open(items, prices, node, sides, share, at):
                continue
            if must_stop(signals):
                return PAUSED
            if _is_full(draft):
                return DRAFT_FULL
            if not _close(work, (share, min_rows, at)) and may_ask:
                reason = _close_by_asking(work, (share, min_rows, at))
                if reason != FINISHED and (reason != REFUTED or min_rows == sides.step[MIN_ROWS]):
                    return reason
    return FINISHED


@inner
def _close_fan(work: Work, fan: int) -> int:
    """With the children's bounds in the memo and then, if those fall short, with their optima."""
    items, _, node, sides, bridge, draft, _, _, _ = work
    for wanted in (0.0, claim_of(sides.step)):
        for test in range(items.fans[fan], items.fans[fan + 1]):
            at = test - items.fans[0] + node.sizes[PADDED]
            if not fan_is_open(items, node, sides, fan):
                return FINISHED
            for share in range(shares_of(sides.step)):
                if sides.lower[share, 0, at] >= sides.leaf[0, at] < math.inf:
                    continue
                place = share, sides.step[MIN_ROWS], at
                reason = DRAFT_FULL if _is_full(draft) else _ask(work, place, 0, wanted)
                if reason != FINISHED:
                    return reason
                _use(work, place, 0, bridge.known[0, at])
    return REFUTED if fan_is_open(items, node, sides, fan) else FINISHED


@inner
def _support(work: Work, step: Indices) -> int:
    """Rule out every test of the step. Under a limit on rows per leaf a bound does not carry over
    to a side's neighbours, so long chains are first tried without that limit."""
    items, prices, node, sides, bridge, _, _, _, _ = work
    leaf = open_node(items, prices, node, sides, step)
    if leaf < claim_of(step):
        return REFUTED
    if not may_split(prices, step, leaf):
        return FINISHED
    _translate(bridge, node.rows, bridge.sets[0])
    is_relaxed = step[MIN_ROWS] > 0 and node.sizes[MOVES] > _LONG_CHAIN * len(bridge.heads)
    for share in range(shares_of(step) - 1, -1, -1):
        for keeps_limit in range(1 - is_relaxed, 2):
            reason = _close_binary_tests(work, share, step[MIN_ROWS] * keeps_limit)
            if reason != FINISHED:
                return reason
    for fan in range(len(items.fans) - 1):
        reason = _close_fan(work, fan)
        if reason != FINISHED:
            return reason
    return FINISHED


@inlined
def _is_full(draft: Draft) -> bool:
    return draft.cells[STEPS] + 2 > len(draft.steps) or draft.cells[USED] + 2 > len(draft.uses)


@kernel(allocates=False)
def extract(work: Work) -> int:
    """Finish every step of the draft. After any other reason it can be called again."""
    items, prices, node, _, bridge, draft, _, _, signals = work
    cells, has_fans = draft.cells, len(items.fans) > 1
    while cells[DONE] < cells[STEPS]:
        step, cells[USED] = draft.steps[cells[DONE]], cells[SETTLED]
        if not is_last(has_fans, prices.leaf_cost, step[DEPTH], step[LEAVES], claim_of(step)):
            above = cells[DONE]
            for word in range(len(node.rows)):
                node.rows[word] = bridge.everything[word]
            while above:
                test, side = divmod(draft.steps[above, SIDE], 2)
                side_of(items, node.rows, test, side, bridge.part)
                for word in range(len(node.rows)):
                    node.rows[word] = bridge.part[word]
                above = draft.steps[above, PARENT]
            reason = PAUSED if must_stop(signals) else _support(work, step)
            if reason != FINISHED:
                return reason
        step[USES], cells[SETTLED] = cells[USED] - cells[SETTLED], cells[USED]
        cells[DONE] += 1
    return FINISHED


def new_draft(steps: int, uses: int) -> Draft:
    return Draft(
        np.zeros(CELLS, np.int64),
        np.zeros((steps, FIELDS), np.int64),
        np.zeros(steps, np.int64),
        np.zeros(2 << steps.bit_length(), np.int32),
        np.zeros(uses, np.int64),
    )


def new_bridge(items: Items, node: Node, words: int, **known: Any) -> Bridge:
    shape, (firsts, head_of) = (2, len(node.tests)), np.unique(items.chains, return_inverse=True)
    bridge = Bridge(
        **known,
        heads=np.zeros((len(firsts), words), np.uint64),
        head_of=head_of,
        sets=np.zeros((3, words), np.uint64),
        part=np.zeros_like(node.rows),
        known=np.zeros(shape),
        sources=np.zeros(shape, np.int64),
        keys=np.zeros(shape, np.int64),
    )
    find_heads(items, bridge)
    return bridge


def exercise() -> None:
    items, prices, node, sides = no_items()
    sets = {"bits": items.entered, "bits_from": items.entered_from, "everything": node.rows}
    bridge = new_bridge(items, node, 1, **sets, ratio=1.0, bonus=0.0, branch=0, brancher=0)
    crew = Crew(Memo(1), np.zeros((0, 1), np.uint64), np.zeros(0, np.int64), 0)
    stack, draft = frames.Stack(1, 1, False), new_draft(1, 1)
    reindex(draft, 0)
    recalled_bound(crew.memo, stack, (0, 0, 0), node.rows)
    extract(Work(items, prices, node, sides, bridge, draft, crew, stack, np.zeros(2, np.int64)))
