"""The formula that a point on any open way satisfies. Stored proofs name its variables, so a change
to it is a new kind of evidence."""

import math
from collections import deque
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise, product, zip_longest

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.forests.cells import Axis, Box
from exactree.check.certificates.forests.totals import Goal
from exactree.check.certificates.forests.ways import Question
from exactree.polling import poll, polled

TRUE, FALSE = 1, -1
_BITS = 16  # of a goal's sum


class Formula:
    """The clauses whose solutions are the points at which a claim may fail.

    `up_to[axis][atom]` says that the point's atom is no later than that one.
    """

    def __init__(self, question: Question, ways: list[list[Goal]]) -> None:
        self._question, self._within = question, question.cells.within
        self.clauses, self._variables = [[TRUE]], 1
        self._boxes: dict[frozenset[tuple[Axis, int]], int] = {}
        self.up_to: dict[Axis, list[int]] = {}
        for axis, atoms in self._within.items():
            self.up_to[axis] = [*(self._new() for _ in range(atoms.bit_length() - 1)), TRUE]
            for lower, higher in pairwise(self.up_to[axis]):
                self._add(-lower, higher)
        self._add(self._inside(self._within))
        for goal in question.premises:
            self._reaches(TRUE, goal)
        self._add(*(taken := [self._new() for _ in ways]))
        for guard, goals in zip(taken, ways, strict=True):
            for goal in goals:
                self._reaches(guard, goal)

    def text(self) -> str:
        lines = (" ".join(map(str, [*clause, 0])) for clause in polled(self.clauses))
        return "\n".join([f"p cnf {self._variables} {len(self.clauses)}", *lines, ""])

    def leave_out(self, point: Sequence[int]) -> None:
        """Rule out the points that reach the same leaves as this one, where the claim must hold."""
        question, atoms = self._question, dict(zip(self._within, point, strict=True))
        alone = {
            axis: (1 << min(atom, len(self.up_to[axis]))) & self._within[axis]
            for axis, atom in atoms.items()
        }
        if not all(alone.values()) or not all(
            _is_reached(goal, alone) for goal in question.premises
        ):
            raise Rejected("a point that the formula leaves out is not in the domain")
        if question.is_broken_at(*(question.cells.columns(atoms, each) for each in (0, 1))):
            raise Rejected("the claim fails at a point that the formula leaves out")
        cell = dict(self._within)
        for boxes, _ in (leaves for side in question.sides for leaves in polled(side.leaves, 16)):
            for axis, held in next(box for box in boxes if _holds(box, alone)).items():
                cell[axis] &= held
        outside = ({axis: self._within[axis] & ~held} for axis, held in cell.items())
        self._add(*(self._inside(box) for box in outside if all(box.values())))

    def _new(self) -> int:
        self._variables += 1
        return self._variables

    def _add(self, *literals: int) -> None:
        if TRUE not in literals:
            self.clauses.append([*dict.fromkeys(x for x in literals if x != FALSE)] or [FALSE])

    def _inside(self, box: Box) -> int:
        """A literal that is true only in the box: it rules out each run of atoms that is not."""
        if (key := frozenset(box.items())) not in self._boxes:
            self._boxes[key] = literal = self._new()
            for axis, atoms in box.items():
                up_to = [FALSE, *self.up_to[axis]]
                absent = ~atoms & (1 << len(up_to) - 1) - 1
                while absent:
                    run = absent & ~(absent + (absent & -absent))
                    first, absent = (run & -run).bit_length() - 1, absent ^ run
                    self._add(-literal, up_to[first], -up_to[run.bit_length()])
        return self._boxes[key]

    def _reaches(self, guard: int, goal: Goal) -> None:
        """Add clauses which say that the goal is reached.

        Values are scaled and rounded up to whole weights, which binary adders sum.
        """
        least = [min(values) for _, values in goal.terms]
        steps = [
            [Fraction(v - low) for v in values]
            for (_, values), low in zip(goal.terms, least, strict=True)
        ]
        reach, every = sum(map(max, steps)), {step for each in steps for step in each}
        scale = Fraction(
            math.lcm(*(s.denominator for s in every)), math.gcd(*(s.numerator for s in every)) or 1
        )
        scale = scale if reach * scale <= 2**_BITS else 2**_BITS / Fraction(reach)
        bar = (goal.need - sum(least)) * scale
        need = math.floor(bar) + 1 if goal.is_strict else math.ceil(bar)
        numbers = deque[list[int]]()
        for (boxes, _), own in zip(goal.terms, steps, strict=True):
            poll()
            leaves, weights = list(map(self._inside, boxes)), [math.ceil(s * scale) for s in own]
            self._add(-guard, *leaves)
            bits = max(weights).bit_length() if need > 0 else 0
            numbers.append([self._new() for _ in range(bits)])
            for place, bit in enumerate(numbers[-1]):
                self._add(
                    -bit, *(x for x, w in zip(leaves, weights, strict=True) if w >> place & 1)
                )
                for leaf, weight in zip(leaves, weights, strict=True):
                    self._add(-leaf, bit if weight >> place & 1 else -bit)
        while len(numbers) > 1:
            numbers.append(self._sum(numbers.popleft(), numbers.popleft()))
        total = [*(numbers[0] if numbers else ()), *[FALSE] * max(need, 0).bit_length()]
        # The total is smaller only if it lacks a bit of `need` and has no higher bit to spare.
        spare: list[int] = []
        for place in reversed(range(len(total) if need > 0 else 0)):
            if need >> place & 1:
                self._add(-guard, total[place], *spare)
            else:
                spare.append(total[place])

    def _sum(self, first: list[int], second: list[int]) -> list[int]:
        poll()
        bits, carry = [], FALSE
        for pair in zip_longest(first, second, fillvalue=FALSE):
            inputs, bit, carry = (*pair, carry), self._new(), self._new()
            for truths in product((False, True), repeat=3):
                unless = [-x if true else x for x, true in zip(inputs, truths, strict=True)]
                self._add(*unless, bit if sum(truths) % 2 else -bit)
                self._add(*unless, carry if sum(truths) > 1 else -carry)
            bits.append(bit)
        return [*bits, carry] if bits else []


def _holds(box: Box, point: Box) -> bool:
    return all(atoms & point[axis] for axis, atoms in box.items())


def _is_reached(goal: Goal, point: Box) -> bool:
    values = [
        [v for box, v in zip(*term, strict=True) if _holds(box, point)] for term in goal.terms
    ]
    return not goal._replace(terms=[((), each) for each in values]).is_out_of_reach
