"""Formulas as CNF, with soft clauses for MaxSAT."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pysat.card import CardEnc, EncType, ITotalizer
from pysat.formula import IDPool

from exactree.encodings.adders import Adders
from exactree.encodings.formula import FALSE, TRUE, Formula

_PAIRWISE_UP_TO = 8


class Cnf(Formula):
    def __init__(self) -> None:
        self.pool = IDPool()
        self.clauses: list[list[int]] = [[self.variable("true")]]
        self.charges: Counter[int] = Counter()
        self._counters: dict[tuple[int, ...], list[int]] = {}

    def variable(self, *name: str | int) -> int:
        return self.pool.id(name)

    @property
    def variables(self) -> int:
        return self.pool.top

    def _add_clause(self, literals: list[int]) -> None:
        self.clauses.append(literals)

    def at_most_one(self, literals: Sequence[int]) -> None:
        kind = EncType.pairwise if len(literals) <= _PAIRWISE_UP_TO else EncType.seqcounter
        if len(literals) > 1:
            self.clauses += CardEnc.atmost(list(literals), vpool=self.pool, encoding=kind).clauses

    def at_most(self, literals: Sequence[int], most: int) -> int:
        if most >= len(literals):
            return TRUE
        key = tuple(literals)
        if key not in self._counters:
            with ITotalizer(list(literals), len(literals), self.pool.top) as counter:
                self.clauses += counter.cnf.clauses
                self.pool.top = max(self.pool.top, counter.top_id)
                self._counters[key] = list(counter.rhs)
        return -self._counters[key][most]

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
        for number, name in self.pool.id2obj.items():
            yield f"c variable {number} {' '.join(map(str, name))}"
        hard = ""
        if self.charges:
            top = self.charges.total() + 1
            hard = f"{top} "
            yield f"p wcnf {self.pool.top} {len(self.clauses) + len(self.charges)} {top}"
        else:
            yield f"p cnf {self.pool.top} {len(self.clauses)}"
        yield from (f"{hard}{' '.join(map(str, clause))} 0" for clause in self.clauses)
        yield from (f"{cost} {-literal} 0" for literal, cost in self.charges.items())
