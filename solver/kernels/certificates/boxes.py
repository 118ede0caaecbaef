"""Writes the cases of a region: cuts its box until the verifier's own rules close every part.

Nothing here is trusted. It only chooses the cuts and the prices.
"""

from typing import NamedTuple

import numpy as np

from exactree.check.certificates.forests.boxes import (
    ASKED,
    CASE,
    CUT,
    FAR,
    LEFT,
    MUST_ASK,
    NO_LEAF,
    PAUSED,
    PRICES,
    SHORT,
    TOP,
    Space,
    Stack,
    best_total,
    cut,
    ends_of,
    give_credits,
    most_credit,
    open_box,
    price_of,
)
from exactree.check.certificates.loops import Indices, Numbers
from exactree.solver.kernels.certificates.rules_of_boxes import no_space
from exactree.solver.kernels.numba_ext.jit import inlined, inner, kernel

_CREDIT, _COST, _ATOM = range(3)  # the columns of `Scratch.offers`
_LEAST_FALL = 1e-4

Case = tuple[int, int, int]


class Scratch(NamedTuple):
    offers: Indices  # [offer, column]: the cheapest atom of each stretch with one credit
    offers_from: Indices  # [axis]
    bought: Indices  # [axis]: the offer that pays best at the last price, or -1
    # [atom]: what the best leaves lose of their goals' excess, without the atoms of the axis from
    # here on, and without those up to here. The second pair leaves the axis's last atom aside.
    losses: Numbers


def new_scratch(space: Space) -> Scratch:
    atoms, axes = len(space.costs), len(space.atoms_from)
    offers = np.zeros((atoms, 3), np.int64)
    return Scratch(offers, np.zeros(axes, np.int64), np.zeros(axes, np.int64), np.zeros((4, atoms)))


@inner
def _list_offers(space: Space, stack: Stack, scratch: Scratch) -> None:
    box, offers, count = stack.boxes[stack.cells[TOP] - 1], scratch.offers, 0
    for axis in range(len(stack.here)):
        paid, credit = space.costs[stack.here[axis]], 0
        for atom in range(space.atoms_from[axis], space.atoms_from[axis + 1]):
            if not box[atom]:
                continue
            cost, is_new = space.costs[atom] - paid, stack.credits[atom] != credit
            credit = stack.credits[atom]
            count += is_new and credit > 0
            if credit and (is_new or cost < offers[count - 1, _COST]):
                offers[count - 1, _CREDIT], offers[count - 1, _COST] = credit, cost
                offers[count - 1, _ATOM] = atom
        scratch.offers_from[axis + 1] = count


@inner
def _buy(scratch: Scratch, price: float) -> tuple[float, float]:
    """Give the credit and the cost of the offers that make most of credit - price × cost."""
    offers, credit, cost = scratch.offers, 0.0, 0.0
    for axis in range(len(scratch.offers_from) - 1):
        best, chosen = 0.0, -1
        for at in range(scratch.offers_from[axis], scratch.offers_from[axis + 1]):
            profit = offers[at, _CREDIT] - price * offers[at, _COST]
            if profit > best:
                best, chosen = profit, at
        scratch.bought[axis] = chosen
        if chosen >= 0:
            credit, cost = credit + offers[chosen, _CREDIT], cost + offers[chosen, _COST]
    return credit, cost


@inner
def _best_price(stack: Stack, scratch: Scratch) -> tuple[int, float]:
    """Give the price with the lowest bound, and that bound. It leaves a purchase that is just over
    the budget, since the bound falls as the price rises only while the purchase is over it."""
    low, high, budget = 1, PRICES - 1, stack.cells[LEFT] - 1
    best, least = 1, np.inf
    while high - low > 1:
        middle = (low + high) // 2
        credit, cost = _buy(scratch, price_of(middle))
        bound = credit + price_of(middle) * (budget - cost)
        if bound < least:
            best, least = middle, bound
        low, high = (middle, high) if cost > budget else (low, middle)
    _buy(scratch, price_of(low))
    return best, least


@inner
def _cut_of_the_purchase(space: Space, stack: Stack, scratch: Scratch) -> Case:
    """Cut the axis on which most is bought, where half of that credit is reached."""
    offers, best = scratch.offers, -1
    for at in scratch.bought[:-1]:
        if at >= 0 and (best < 0 or offers[at, _CREDIT] > offers[best, _CREDIT]):
            best = at
    if best < 0:
        return ASKED, 0, 0
    far, axis = offers[best, _ATOM], stack.axes[offers[best, _ATOM]]
    atom, way = stack.here[axis], 1 if far > stack.here[axis] else -1
    while 2 * stack.credits[atom] < offers[best, _CREDIT]:
        atom += way
    return (
        (CUT, atom, space.atoms_from[axis + 1] - 1)
        if way > 0
        else (CUT, space.atoms_from[axis], atom)
    )


@inner
def _by_prices(space: Space, stack: Stack, scratch: Scratch) -> Case:
    """Close the box at some price, or else cut it for the goal that is hardest to reach."""
    case, tightest = (ASKED, 0, 0), np.inf
    for goal in range(len(space.needs)):
        lacking = space.needs[goal] - give_credits(space, stack, goal)
        if lacking <= 0:
            continue
        _list_offers(space, stack, scratch)
        price, most = _best_price(stack, scratch)
        if most < lacking and most_credit(space, stack, price_of(price)) < lacking:
            return SHORT, goal, price
        if most / lacking < tightest:
            case, tightest = _cut_of_the_purchase(space, stack, scratch), most / lacking
    return case


@inlined
def _best_leaf(space: Space, stack: Stack, term: int) -> tuple[int, float]:
    """Give a term's best live leaf, and by how much it is above the mean of the live ones."""
    first, count = space.leaves_from[term], stack.live[stack.cells[TOP] - 1, term]
    best, weight, total = 0, NO_LEAF, 0.0
    for leaf in stack.order[first : first + count]:
        total += space.weights[leaf]
        if space.weights[leaf] > weight:
            best, weight = leaf, space.weights[leaf]
    return best, weight - total / count


@inner
def _note_losses(space: Space, stack: Stack, scratch: Scratch) -> None:
    losses = scratch.losses
    losses[:] = 0
    for goal in range(len(space.needs)):
        excess = best_total(space, stack, goal) - space.needs[goal] + 1.0
        for term in range(space.terms_from[goal], space.terms_from[goal + 1]):
            leaf, lead = _best_leaf(space, stack, term)
            loss = lead / excess + _LEAST_FALL
            for condition in range(space.conditions_from[leaf], space.conditions_from[leaf + 1]):
                first, last = ends_of(space, stack, condition)
                end = space.atoms_from[stack.axes[first] + 1] - 1
                losses[0, first] += loss
                losses[1, last] += loss
                if last < end:
                    losses[2, first] += loss
                    losses[3, last] += loss
                else:
                    losses[3, _last_before(space, stack, condition, end)] += loss


@inlined
def _last_before(space: Space, stack: Stack, condition: int, end: int) -> int:
    """Give the box's last atom that meets a condition, apart from the end of its axis."""
    last = space.atoms_from[stack.axes[end]]
    for run in range(space.runs_from[condition], space.runs_from[condition + 1]):
        high = min(space.runs[run, 1], end - 1)
        if stack.next_atom[space.runs[run, 0]] <= high:
            last = stack.last_atom[high]
    return last


@inner
def _by_conflicts(space: Space, stack: Stack, scratch: Scratch) -> Case:
    """Cut where the best leaves lose most on both sides. The last atom of an axis, which may be
    the missing value, is tried on either side."""
    _note_losses(space, stack, scratch)
    case, most, losses = (ASKED, 0, 0), 0.0, scratch.losses
    for axis in range(len(stack.here)):
        begin, end = space.atoms_from[axis], space.atoms_from[axis + 1] - 1
        for way in range(1 + (stack.next_atom[end] == end)):
            above = 0.0
            for atom in range(end, begin - 1, -1):
                losses[2 * way, atom], above = above, above + losses[2 * way, atom]
            below = 0.0
            for atom in range(begin, end - way):
                below += losses[2 * way + 1, atom]
                worth = below * losses[2 * way, atom]
                if worth > most:
                    case, most = (CUT, atom + 1, end - way), worth
    return case


@inner
def _by_any_leaf(space: Space, stack: Stack) -> Case:
    """Cut along a best leaf that does not hold the whole box. If all do, the model is asked."""
    for term in range(len(space.leaves_from) - 1):
        leaf, _ = _best_leaf(space, stack, term)
        for condition in range(space.conditions_from[leaf], space.conditions_from[leaf + 1]):
            axis = stack.axes[space.runs[space.runs_from[condition], 0]]
            first, end = space.atoms_from[axis], space.atoms_from[axis + 1] - 1
            for run in range(space.runs_from[condition], space.runs_from[condition + 1]):
                if first < space.runs[run, 0] and stack.next_atom[first] < space.runs[run, 0]:
                    return CUT, first, space.runs[run, 0] - 1
                first = space.runs[run, 1] + 1
            if first <= end and stack.next_atom[first] <= end:
                return CUT, first, end
    return ASKED, 0, 0


@inner
def _case(space: Space, stack: Stack, scratch: Scratch) -> Case:
    if not open_box(space, stack):
        return FAR, 0, 0
    for goal in range(len(space.needs)):
        if best_total(space, stack, goal) < space.needs[goal]:
            return SHORT, goal, 0
    case = _by_prices(space, stack, scratch) if space.budget > 1 else (ASKED, 0, 0)
    if case[0] == ASKED:
        case = _by_conflicts(space, stack, scratch)
    return _by_any_leaf(space, stack) if case[0] == ASKED else case


@kernel(allocates=False)
def write_cases(space: Space, stack: Stack, scratch: Scratch, cases: Indices) -> int:
    """Fill the cases while boxes and room are left. After MUST_ASK, the box is above the top."""
    cells = stack.cells
    while 0 < cells[TOP] < len(stack.boxes) and cells[CASE] < len(cases):
        rule, first, second = _case(space, stack, scratch)
        cases[cells[CASE], 0], cases[cells[CASE], 1], cases[cells[CASE], 2] = rule, first, second
        cells[CASE] += 1
        if rule == CUT:
            cut(space, stack, first, second)
        else:
            cells[TOP] -= 1
        if rule == ASKED:
            return MUST_ASK
    return PAUSED


def exercise() -> None:
    space, stack = no_space()
    write_cases(space, stack, new_scratch(space), np.zeros((0, 3), np.int64))
