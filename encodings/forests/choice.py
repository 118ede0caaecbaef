"""Several hunts in one formula, whose solutions are the points of any of them."""

from collections.abc import Iterable, Sequence

from exactree.encodings.forests.points import PointEncoding
from exactree.encodings.formula import Assignment, Formula, the_true_one
from exactree.problem.forests.query import Atoms, Hunt


class ChoiceEncoding:
    def __init__(self, formula: Formula, hunts: Sequence[Hunt]) -> None:
        self._chosen = [formula.variable("way", at) for at in range(len(hunts))]
        formula.exactly_one(self._chosen)
        self._encodings = []
        for at, (hunt, chosen) in enumerate(zip(hunts, self._chosen, strict=True)):
            part = formula if len(hunts) == 1 else _Guarded(formula, at, chosen)
            self._encodings.append(PointEncoding.of(part, hunt))

    def decode(self, holds: Assignment) -> tuple[int, Atoms]:
        """The position of the hunt, and its point."""
        at = the_true_one(holds, self._chosen)
        return at, self._encodings[at].decode(holds)


class _Guarded(Formula):
    """A part with variables of its own. Unless `guard` holds they may all be false, at no cost."""

    def __init__(self, whole: Formula, number: int, guard: int) -> None:
        self._whole, self._number, self._guard = whole, number, guard

    def variable(self, *name: str | int) -> int:
        return self._whole.variable("way", self._number, *name)

    @property
    def variables(self) -> int:
        return self._whole.variables

    def _add_clause(self, literals: list[int]) -> None:
        self._whole.clause(-self._guard, *literals)

    def at_most_one(self, literals: Sequence[int]) -> None:
        self._whole.at_most_one(literals)

    def at_most(self, literals: Sequence[int], most: int) -> int:
        return self._whole.at_most(literals, most)

    def at_least_if(self, condition: int, terms: Sequence[tuple[int, int]], least: int) -> None:
        self._whole.at_least_if(condition, [*terms, (-self._guard, least)], least)

    def sum_at_least(self, groups: Sequence[Sequence[tuple[int, int]]], least: int) -> None:
        idle = -self._guard
        padded = [[*group, (idle, 0)] for group in groups]
        self._whole.sum_at_least([*padded, [(self._guard, 0), (idle, least)]], least)

    def charge(self, literal: int, cost: int) -> None:
        self._whole.charge(literal, cost)

    def lines(self, comments: Iterable[str]) -> Iterable[str]:
        return self._whole.lines(comments)
