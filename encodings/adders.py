"""Sums of large weights in clauses, by binary addition (Warners 1998)."""

from collections import deque
from collections.abc import Sequence
from itertools import product, zip_longest

from exactree.encodings.formula import FALSE, TRUE, Formula

Number = list[int]  # a literal for each bit, from the lowest


class Adders:
    def __init__(self, formula: Formula) -> None:
        self._formula = formula

    def sum_at_least(self, groups: Sequence[Sequence[tuple[int, int]]], least: int) -> None:
        """Exactly one (literal, weight) of each group is true, and no weight is negative."""
        if least <= 0:
            return
        numbers = deque(map(self._number, groups)) or deque([[]])
        while len(numbers) > 1:
            numbers.append(self._sum(numbers.popleft(), numbers.popleft()))
        total = numbers[0] + [FALSE] * (least.bit_length() - len(numbers[0]))
        # The total is smaller only if it lacks a bit of `least` and has no higher bit to spare.
        spare: list[int] = []
        for place in reversed(range(len(total))):
            if least >> place & 1:
                self._formula.clause(total[place], *spare)
            else:
                spare.append(total[place])

    def _number(self, group: Sequence[tuple[int, int]]) -> Number:
        bits = []
        for place in range(max((weight for _, weight in group), default=0).bit_length()):
            having = [literal for literal, weight in group if weight >> place & 1]
            if len(having) <= 1 or len(having) == len(group):
                bits.append(TRUE if len(having) == len(group) else having[0] if having else FALSE)
                continue
            bits.append(self._new_bit())
            self._formula.clause(-bits[-1], *having)
            for literal in having:
                self._formula.clause(-literal, bits[-1])
        return bits

    def _sum(self, first: Number, second: Number) -> Number:
        bits, carry = [], FALSE
        for pair in zip_longest(first, second, fillvalue=FALSE):
            inputs = [literal for literal in (*pair, carry) if literal != FALSE]
            if len(inputs) <= 1:
                bit, carry = (inputs or [FALSE])[0], FALSE
            else:
                bit, carry = self._new_bit(), self._new_bit()
                for truths in product((False, True), repeat=len(inputs)):
                    unless = [-x if true else x for x, true in zip(inputs, truths, strict=True)]
                    self._formula.clause(*unless, bit if sum(truths) % 2 else -bit)
                    self._formula.clause(*unless, carry if sum(truths) > 1 else -carry)
            bits.append(bit)
        return bits + [carry] * (carry != FALSE)

    def _new_bit(self) -> int:
        return self._formula.variable("bit", self._formula.variables)
