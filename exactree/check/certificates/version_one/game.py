"""Subproblems as sets of items, and the moves that split them. Sets are bit masks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from exactree.check.certificates.claims import Cost
from exactree.check.certificates.trees.tests import Test
from exactree.polling import polled


class State(NamedTuple):
    """The items that a node holds, and the depth and leaves that are left below it."""

    items: int
    depth: int | None
    leaves: int | None


class Move(NamedTuple):
    test: int
    cost: int
    children: tuple[State, ...]


class Game(ABC):
    """A problem as the first format's rules see it.

    A tree for a state is a leaf, or a move and a tree for each of its children.
    """

    root: State
    tests: list[Test]
    counts_leaves = False  # a move costs the leaves that it adds, and not 1
    move_cost = 1

    def __init__(self, poll: Callable[[], None]) -> None:
        self.poll = poll

    @abstractmethod
    def as_leaf(self, items: int) -> Cost:
        """The cost of the best single leaf."""

    @abstractmethod
    def least_split(self, items: int) -> Cost:
        """Give a cost that no tree with a test is below."""

    def plain_bound(self, state: State) -> Cost:
        """What is known of a state without any step."""
        leaf = self.as_leaf(state.items)
        if state.depth == 0 or state.leaves == 1:
            return leaf
        return min(leaf, self.least_split(state.items))

    def essential(self, items: int) -> int:
        """In a plain game, the tests that every tree for these items has."""
        return 0

    def worth_trying(self, items: int) -> Sequence[int]:
        return range(len(self.tests))

    def trimmed(self, items: int) -> int:
        """A subset of the items that has the same trees."""
        return items

    def moves(self, state: State, tests: Sequence[int] | None = None) -> Iterator[Move]:
        """List the moves of a state.

        A test with a side that holds every item is left out: that side's tree would do alone. So
        each child has fewer items than its parent, and no argument can go in a circle.
        """
        self.poll()
        items, depth, leaves = state
        if depth == 0:
            return
        for test in polled(self.worth_trying(items) if tests is None else tests, 64):
            parts = [items & side for side in self.tests[test].sides]
            if items in parts:
                continue
            cost = self.move_cost * (len(parts) - 1 if self.counts_leaves else 1)
            for shares in _shares(leaves, len(parts)):
                self.poll()  # many children can share many leaves in millions of ways
                below = (
                    State(self.trimmed(part), depth and depth - 1, share)
                    for part, share in zip(parts, shares, strict=True)
                )
                yield Move(test, cost, tuple(below))


def _shares(leaves: int | None, children: int) -> Iterator[Sequence[int | None]]:
    if leaves is None:
        yield [None] * children
        return
    for borders in combinations(range(1, leaves), children - 1):
        yield [end - start for start, end in pairwise((0, *borders, leaves))]
