"""Formulas as CNF, with soft clauses for MaxSAT.

Stored certificates are compared with this text. So no library writes any of it, and the order of
its variables and clauses must stay as it is.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

from exactree.encodings.adders import Adders
from exactree.encodings.formula import FALSE, TRUE, Formula, Name

_PAIRWISE_UP_TO = 8


class Cnf(Formula):
    def __init__(self) -> None:
        self._numbers: dict[Name, int] = {}
        self._top = 0
        self.clauses: list[list[int]] = [[self.variable("true")]]
        self.charges: Counter[int] = Counter()
        self._counters: dict[tuple[int, ...], list[int]] = {}

    def variable(self, *name: str | int) -> int:
        if (number := self._numbers.get(name)) is None:
            number = self._numbers[name] = self._top = self._top + 1
        return number

    def _unnamed(self, count: int) -> list[int]:
        self._top += count
        return list(range(self._top - count + 1, self._top + 1))

    @property
    def variables(self) -> int:
        return self._top

    def _add_clause(self, literals: list[int]) -> None:
        self.clauses.append(literals)

    def at_most_one(self, literals: Sequence[int]) -> None:
        """Pair by pair, or by a sequential counter (Sinz 2005)."""
        if len(literals) <= _PAIRWISE_UP_TO:
            self.clauses += ([-a, -b] for a, b in combinations(literals, 2))
            return
        seen = self._unnamed(len(literals) - 1)  # whether one of the literals so far is true
        self.clauses.append([-literals[0], seen[0]])
        for literal, before, after in zip(literals[1:], seen, seen[1:], strict=False):
            self.clauses += [[-before, after], [-literal, -before], [-literal, after]]
        self.clauses.append([-literals[-1], -seen[-1]])

    def at_most(self, literals: Sequence[int], most: int) -> int:
        if most >= len(literals):
            return TRUE
        if (key := tuple(literals)) not in self._counters:
            self._counters[key] = self._totalizer(literals)
        return -self._counters[key][most]

    def _totalizer(self, literals: Sequence[int]) -> list[int]:
        """Literal n is true if more than n of these are (Bailleux and Boufkhad 2003)."""
        counts = deque([literal] for literal in literals)
        while len(counts) > 1:
            first, second = counts.popleft(), counts.popleft()
            counts.append(both := self._unnamed(len(first) + len(second)))
            for part in (second, first):
                self.clauses += ([-literal, both[at]] for at, literal in enumerate(part))
            for (i, a), (j, b) in product(enumerate(first), enumerate(second)):
                self.clauses.append([-a, -b, both[i + j + 1]])
        return counts[0]

    def at_least_if(self, condition: int, terms: Sequence[tuple[int, int]], least: int) -> None:
        # A sequential counter: reached[n] needs n from the terms so far.
        reached = [TRUE] + [FALSE] * least
        for at, (literal, weight) in enumerate(terms):
            counted = [self.variable("counted", condition, at, n + 1) for n in range(least)]
            for total, enough in enumerate(counted, 1):
                self.clause(-enough, reached[total], literal)
                self.clause(-enough, reached[total], reached[max(total - weight, 0)])
            reached = [TRUE, *counted]
        self.clause(-condition, reached[least])

    def sum_at_least(self, groups: Sequence[Sequence[tuple[int, int]]], least: int) -> None:
        Adders(self).sum_at_least(groups, least)

    def charge(self, literal: int, cost: int) -> None:
        self.charges[literal] += cost

    def lines(self, comments: Iterable[str]) -> Iterator[str]:
        """DIMACS CNF, or WCNF with a header line if there is an objective."""
        yield from (f"c {comment}" for comment in comments)
        for name, number in self._numbers.items():
            yield f"c variable {number} {' '.join(map(str, name))}"
        hard = ""
        if self.charges:
            top = self.charges.total() + 1
            hard = f"{top} "
            yield f"p wcnf {self._top} {len(self.clauses) + len(self.charges)} {top}"
        else:
            yield f"p cnf {self._top} {len(self.clauses)}"
        yield from (f"{hard}{' '.join(map(str, clause))} 0" for clause in self.clauses)
        yield from (f"{cost} {-literal} 0" for literal, cost in self.charges.items())
