"""What an encoder needs of a modelling language."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Sequence

from exactree.model.errors import InternalError

Name = tuple[str | int, ...]
# The truth of each literal in a solution.
Assignment = Callable[[int], bool]

TRUE = 1
FALSE = -TRUE


def assignment_of(true: Container[int]) -> Assignment:
    return lambda literal: (abs(literal) in true) == (literal > 0)


def the_true_one(holds: Assignment, literals: Iterable[int]) -> int:
    """Its position among the literals."""
    true = [at for at, literal in enumerate(literals) if holds(literal)]
    if len(true) != 1:
        raise InternalError(f"{len(true)} choices are made where there must be one")
    return true[0]


class Formula(ABC):
    """A literal is a variable's number, negated for its negation. Variable 1 is always true."""

    @abstractmethod
    def variable(self, *name: str | int) -> int:
        """The variable of that name, made if it is new."""

    @property
    @abstractmethod
    def variables(self) -> int:
        """How many there are."""

    @abstractmethod
    def _add_clause(self, literals: list[int]) -> None: ...

    @abstractmethod
    def at_most_one(self, literals: Sequence[int]) -> None: ...

    @abstractmethod
    def at_most(self, literals: Sequence[int], most: int) -> int:
        """A literal which, if true, lets at most so many of these be true."""

    @abstractmethod
    def at_least_if(self, condition: int, terms: Sequence[tuple[int, int]], least: int) -> None:
        """If the condition holds, the weights of the true (literal, weight) terms reach `least`."""

    def sum_at_least(self, groups: Sequence[Sequence[tuple[int, int]]], least: int) -> None:
        """As `at_least_if`, for large weights. Exactly one literal of each group is true."""
        self.at_least_if(TRUE, [term for group in groups for term in group if term[1]], least)

    @abstractmethod
    def charge(self, literal: int, cost: int) -> None:
        """Add a positive cost to the objective when the literal is true."""

    @abstractmethod
    def lines(self, comments: Iterable[str]) -> Iterable[str]:
        """The file for an outside solver."""

    def clause(self, *literals: int) -> None:
        if TRUE not in literals:
            self._add_clause([literal for literal in literals if literal != FALSE] or [FALSE])

    def exactly_one(self, literals: Sequence[int]) -> None:
        self.clause(*literals)
        self.at_most_one([literal for literal in literals if literal != FALSE])
