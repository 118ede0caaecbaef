"""Subproblems as sets of items, and the tests that split them. Sets are bit masks.

An item is a row, or a box of points. The *atoms* of a feature are the values that stand for all
its others, in order, with missing last.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, pairwise
from typing import NamedTuple

from exactree.model.feature import Feature
from exactree.polling import polled

Cost = int | float  # an integer, or infinity
Bound = Fraction | float  # a float only for infinity
INFINITE = math.inf
MOST_SUBSET_VALUES = 14
MOST_BITS = 2**31  # items times the sides of all tests


class Rejected(Exception):
    """The certificate does not show what it claims."""


class Shown(NamedTuple):
    """What a certificate shows besides its bound."""

    value: Fraction | int | None
    tolerance: Fraction = Fraction()  # the gap up to which its tree is optimal
    relaxed: tuple[str, ...] = ()  # the rules that the tree obeys, and the bound leaves out


def exact(text: str) -> Bound:
    if text != "infinity" and not re.fullmatch(r"-?[0-9]+(/[0-9]+)?", text):
        raise Rejected("a number is written as p or p/q")
    return INFINITE if text == "infinity" else Fraction(text)


class State(NamedTuple):
    """The items that a node holds, and the depth and leaves that are left below it."""

    items: int
    depth: int | None
    leaves: int | None


class Test(NamedTuple):
    feature: int
    atoms: tuple[int, ...]  # of each side
    sides: tuple[int, ...]  # the items that have an atom there


class Move(NamedTuple):
    test: int
    cost: int
    children: tuple[State, ...]


def members(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def tests_of(at: int, feature: Feature, holders: Sequence[int], splits: str) -> Iterator[Test]:
    """Every test of the family. `holders[atom]` is the items that have that atom."""
    count = len(holders) - feature.missing
    values, missing = (1 << count) - 1, feature.missing << count
    gaps = holders[-1] if missing else 0
    below, above = [0], [0]
    for atom in polled(range(count)):
        below.append(below[-1] | holders[atom])
        above.append(above[-1] | holders[count - 1 - atom])
    if missing:
        yield Test(at, (missing, values), (gaps, below[-1]))
    if feature.type != "categorical":
        parts = [((1 << n) - 1, below[n], above[count - n]) for n in range(1, count)]
    elif splits == "multiway":
        yield Test(at, tuple(1 << atom for atom in range(len(holders))), tuple(holders))
        return
    elif splits == "value":
        parts = [(1 << n, holders[n], below[n] | above[count - 1 - n]) for n in range(count)]
    elif count > MOST_SUBSET_VALUES:
        raise Rejected(f"subset tests are listed for at most {MOST_SUBSET_VALUES} values")
    else:
        unions = [0]
        for atom in range(count):
            unions += [union | holders[atom] for union in polled(unions, 16)]
        parts = [(low, unions[low], unions[values ^ low]) for low in range(1, 1 << count - 1)]
    for low, low_items, high_items in polled(parts, 16):
        yield Test(at, (low, values ^ low | missing), (low_items, high_items | gaps))
        if missing:
            yield Test(at, (low | missing, values ^ low), (low_items | gaps, high_items))


class Game(ABC):
    """A tree for a state is a leaf, or a move and a tree for each of its children."""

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
        """No tree that has a test costs less."""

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
        """A test with a side that holds every item is left out: that side's tree would do alone.
        So each child has fewer items than its parent, and no argument can go in a circle."""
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


def require_few(items: int, atoms: int) -> None:
    if items * atoms > MOST_BITS // 4:
        raise Rejected("the problem has too many items and tests to list")
