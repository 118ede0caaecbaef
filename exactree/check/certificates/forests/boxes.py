"""The rules by which a box is shown to hold no point that is wanted, as compiled loops.

A point has one atom on each axis, and costs the sum of its atoms' costs. It is *wanted* if it costs
less than the budget and reaches every goal. It reaches a goal if it lies in a leaf of each of the
goal's terms, and the weights of those leaves add up to the goal's need.

A proof is a tree of *cases*, in preorder. A case cuts its box in two, or closes it by a rule.
The atoms of all the axes are numbered in one row.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.loops import Indices, compiled, inlined

# A case is a rule with two numbers. CUT: the atoms from the first to the second, and then the
# others of their axis. FAR: every point is too dear. SHORT: the goal of the first number is out of
# reach, at the price of the second. ASKED: the caller must put the box to the model itself.
CUT, FAR, SHORT, ASKED = range(4)
PRICES = 2048  # the price numbered k is 2 ** ((k - 1024) / 16), and 0 stands for none
NO_LEAF = -1  # as a weight
# Why `check_cases` returned.
PAUSED, MUST_ASK, WRONG = range(3)
# The cells of `Stack.cells`: the next case, the boxes that are left, and the top box's budget.
CASE, TOP, LEFT = range(3)
_DEAR = 2**62
_ROUNDING = 1e-9  # a share that is far more than float sums lose


class Space(NamedTuple):
    """The axes, and the goals on them. An array `x_from` says where each owner's x begin."""

    atoms_from: Indices  # [axis]
    costs: Indices  # [atom]
    budget: int
    needs: Indices  # [goal]
    terms_from: Indices  # [goal]
    leaves_from: Indices  # [term]
    weights: Indices  # [leaf], none of them negative
    conditions_from: Indices  # [leaf]
    runs_from: NDArray[np.int32]  # [condition]: it holds the atoms of its runs, all on one axis
    runs: NDArray[np.int32]  # [run, first or last atom]


class Stack(NamedTuple):
    """The boxes that are left, and what `open_box` has worked out about the top one."""

    cells: Indices
    boxes: NDArray[np.bool_]  # [entry, atom]
    live: NDArray[np.int32]  # [entry, term]: so many of its first leaves in `order` may matter
    order: Indices  # [leaf]
    axes: Indices  # [atom]: its axis
    here: Indices  # [axis]: the atom of the box's cheapest point
    next_atom: Indices  # [atom]: the box's first atom from here on, or one past the axis
    last_atom: Indices  # [atom]: the box's last atom up to here, or one before the axis
    extra_from: Indices  # [atom]: the least that the box's atoms from here on cost beyond `here`
    extra_to: Indices  # [atom]: the same for those up to here
    moves: Indices  # [leaf, (extra cost, first atom, last atom)]: the dearest that it needs
    credits: Indices  # [atom]
    given: Indices  # [credit, (amount, first atom, last atom)], scratch
    better: Indices  # [leaf], scratch


def new_stack(space: Space, box: NDArray[np.bool_], entries: int) -> Stack:
    atoms, sizes = len(box), np.diff(space.leaves_from)
    most = int(sizes.max(initial=0))
    stack = Stack(
        cells=np.array([0, 1, 0]),
        boxes=np.zeros((entries, atoms), np.bool_),
        live=np.zeros((entries, len(sizes)), np.int32),
        order=np.arange(len(space.weights)),
        axes=np.repeat(np.arange(len(space.atoms_from) - 1), np.diff(space.atoms_from)),
        here=np.zeros(len(space.atoms_from) - 1, np.int64),
        next_atom=np.zeros(atoms, np.int64),
        last_atom=np.zeros(atoms, np.int64),
        extra_from=np.zeros(atoms, np.int64),
        extra_to=np.zeros(atoms, np.int64),
        moves=np.zeros((len(space.weights), 3), np.int64),
        credits=np.zeros(atoms + 1, np.int64),
        given=np.zeros((most, 3), np.int64),
        better=np.zeros(most, np.int64),
    )
    stack.boxes[0], stack.live[0] = box, sizes
    return stack


@inlined
def ends_of(space: Space, stack: Stack, condition: int) -> tuple[int, int]:
    """Give the first and the last atom of the box that meet a condition. The last is -1 if none."""
    first, last = 0, -1
    for run in range(space.runs_from[condition], space.runs_from[condition + 1]):
        if stack.next_atom[space.runs[run, 0]] <= space.runs[run, 1]:
            first = stack.next_atom[space.runs[run, 0]] if last < 0 else first
            last = stack.last_atom[space.runs[run, 1]]
    return first, last


@compiled
def open_box(space: Space, stack: Stack) -> bool:
    """Drop the top box's atoms and leaves that the budget cannot buy. False if nothing is left."""
    box, costs, left = stack.boxes[stack.cells[TOP] - 1], space.costs, space.budget
    for axis in range(len(stack.here)):
        least = _DEAR
        for atom in range(space.atoms_from[axis], space.atoms_from[axis + 1]):
            if box[atom] and costs[atom] < least:
                least, stack.here[axis] = costs[atom], atom
        left -= least
        if left <= 0:
            return False
    stack.cells[LEFT] = left
    for axis in range(len(stack.here)):
        begin, end = space.atoms_from[axis], space.atoms_from[axis + 1]
        paid, seen, least = costs[stack.here[axis]], begin - 1, _DEAR
        for atom in range(begin, end):
            box[atom] = box[atom] and costs[atom] - paid < left
            if box[atom]:
                seen, least = atom, min(least, costs[atom] - paid)
            stack.last_atom[atom], stack.extra_to[atom] = seen, least
        seen, least = end, _DEAR
        for atom in range(end - 1, begin - 1, -1):
            if box[atom]:
                seen, least = atom, min(least, costs[atom] - paid)
            stack.next_atom[atom], stack.extra_from[atom] = seen, least
    live, order = stack.live[stack.cells[TOP] - 1], stack.order
    for term in range(len(live)):
        first = space.leaves_from[term]
        for at in range(first + live[term] - 1, first - 1, -1):
            if not _is_live(space, stack, order[at]):
                live[term] -= 1
                order[at], order[first + live[term]] = order[first + live[term]], order[at]
    return True


@inlined
def _is_live(space: Space, stack: Stack, leaf: int) -> bool:
    """Say whether a point of the box may lie in the leaf, and note its dearest move.

    A *move* is the atoms of an axis from some atom on, away from the cheapest point.
    """
    left, dearest, low, high = stack.cells[LEFT], -1, 0, 0
    for condition in range(space.conditions_from[leaf], space.conditions_from[leaf + 1]):
        first, last = ends_of(space, stack, condition)
        if last < 0:
            return False
        axis, extra = stack.axes[first], max(stack.extra_from[first], stack.extra_to[last])
        left -= extra
        if extra > dearest and first > stack.here[axis]:
            dearest, low, high = extra, first, space.atoms_from[axis + 1] - 1
        elif extra > dearest and last < stack.here[axis]:
            dearest, low, high = extra, space.atoms_from[axis], last
    stack.moves[leaf, 0], stack.moves[leaf, 1], stack.moves[leaf, 2] = dearest, low, high
    return left > 0


@compiled
def best_total(space: Space, stack: Stack, goal: int) -> int:
    """No point of the box gives a goal more than each term's best live leaf does."""
    total = 0
    for term in range(space.terms_from[goal], space.terms_from[goal + 1]):
        best, first = NO_LEAF, space.leaves_from[term]
        for at in range(first, first + stack.live[stack.cells[TOP] - 1, term]):
            best = max(best, space.weights[stack.order[at]])
        if best == NO_LEAF:
            return -_DEAR
        total += best
    return total


@compiled
def give_credits(space: Space, stack: Stack, goal: int) -> int:
    """Give a base, so that no point gives the goal more than it plus the credits of its atoms.

    A term's base is its best leaf that needs no move. Each better leaf then adds to its dearest
    move whatever the moves that it needs do not yet have of its gain. Cheap moves come first.
    """
    stack.credits[:] = 0
    total, better, given, moves = 0, stack.better, stack.given, stack.moves
    for term in range(space.terms_from[goal], space.terms_from[goal + 1]):
        first, base, count, credited = space.leaves_from[term], NO_LEAF, 0, 0
        leaves = stack.order[first : first + stack.live[stack.cells[TOP] - 1, term]]
        for leaf in leaves:
            if moves[leaf, 0] < 0:
                base = max(base, space.weights[leaf])
        total += base
        for leaf in leaves:
            if space.weights[leaf] > base:
                at = count
                while at and moves[better[at - 1], 0] > moves[leaf, 0]:
                    better[at], at = better[at - 1], at - 1
                better[at], count = leaf, count + 1
        for leaf in better[:count]:
            gain = space.weights[leaf] - base
            for condition in range(space.conditions_from[leaf], space.conditions_from[leaf + 1]):
                low, high = ends_of(space, stack, condition)
                for at in range(credited):
                    gain -= given[at, 0] * ((given[at, 1] <= low) & (high <= given[at, 2]))
            if gain > 0:
                low, high = moves[leaf, 1], moves[leaf, 2]
                given[credited, 0], given[credited, 1], given[credited, 2] = gain, low, high
                stack.credits[low] += gain
                stack.credits[high + 1] -= gain
                credited += 1
    for atom in range(1, len(stack.credits)):
        stack.credits[atom] += stack.credits[atom - 1]
    return total


@inlined
def price_of(number: int) -> float:
    return 2.0 ** ((number - PRICES // 2) / 16)


@compiled
def most_credit(space: Space, stack: Stack, price: float) -> float:
    """At any price, the credits that a budget buys are at most price × budget, plus for each axis
    the most that one of its atoms makes of credit - price × cost (a Lagrangian bound)."""
    box, most, size = stack.boxes[stack.cells[TOP] - 1], price * (stack.cells[LEFT] - 1), 0.0
    for axis in range(len(stack.here)):
        paid, best, greatest = space.costs[stack.here[axis]], 0.0, 0
        for atom in range(space.atoms_from[axis], space.atoms_from[axis + 1]):
            if box[atom]:
                best = max(best, stack.credits[atom] - price * (space.costs[atom] - paid))
                greatest = max(greatest, stack.credits[atom])
        most, size = most + best, size + greatest
    return most + _ROUNDING * (most + size)


@compiled
def cut(space: Space, stack: Stack, low: int, high: int) -> None:
    """Replace the top box by its two parts. That with the atoms from low to high is on top."""
    top, axis = stack.cells[TOP], stack.axes[low]
    inside, outside = stack.boxes[top], stack.boxes[top - 1]
    for atom in range(len(inside)):
        inside[atom] = outside[atom]
    for atom in range(space.atoms_from[axis], space.atoms_from[axis + 1]):
        is_within = low <= atom <= high
        inside[atom], outside[atom] = inside[atom] and is_within, outside[atom] and not is_within
    for term in range(stack.live.shape[1]):
        stack.live[top, term] = stack.live[top - 1, term]
    stack.cells[TOP] += 1


@compiled
def check_cases(space: Space, stack: Stack, cases: Indices, until: int) -> int:
    """Go through the cases up to that one. After MUST_ASK, the box is just above the top."""
    cells = stack.cells
    while cells[CASE] < until:
        rule, first, second = cases[cells[CASE], 0], cases[cells[CASE], 1], cases[cells[CASE], 2]
        has_points = open_box(space, stack)
        if rule == CUT:
            cut(space, stack, first, second)
        elif has_points and rule != ASKED and not _is_short(space, stack, rule, first, second):
            return WRONG
        else:
            cells[TOP] -= 1
        cells[CASE] += 1
        if has_points and rule == ASKED:
            return MUST_ASK
    return PAUSED


@inlined
def _is_short(space: Space, stack: Stack, rule: int, goal: int, price: int) -> bool:
    if rule != SHORT:
        return False
    if price == 0:
        return best_total(space, stack, goal) < space.needs[goal]
    lacking = space.needs[goal] - give_credits(space, stack, goal)
    return most_credit(space, stack, price_of(price)) < lacking
