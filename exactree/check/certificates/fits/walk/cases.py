"""The walk. A *case* is a partial tree, whose open *slots* are decided from the top down.

A case is closed if the bounds of its slots reach the budget, or if it breaks a rule. Otherwise it
has a case for each option of its first slot. The last two levels are walked by compiled loops.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.fits.rules import NO_TREE as NO_WHOLE_TREE
from exactree.check.certificates.fits.walk import endings
from exactree.check.certificates.fits.walk.bounds import Bounds
from exactree.check.certificates.fits.walk.setting import Setting
from exactree.check.certificates.fits.walk.tables import (
    BESIDE,
    LEAF,
    NO_TREE,
    NOTHING,
    STUMP,
    fill_table,
)
from exactree.check.certificates.loops import UNLIMITED, Numbers, while_polling
from exactree.polling import poll

MOST_DEPTH = 24
_QUICK_STEPS = 2**20  # that a compiled loop may take without a look at the limits
_MOST_TABLE_BYTES = 2**26
_MOST_SETS_OF_COLUMNS = 5000

Path = tuple[int, ...]


class Slot(NamedTuple):
    """A subtree that is still open. With no depth left it is a leaf, of that kind."""

    path: Path
    depth: int
    bound: Numbers
    kind: int = LEAF


class Opened(NamedTuple):
    """What the compiled loops need of a slot."""

    table: Numbers
    tops: Numbers
    sides: Numbers  # [branch]: the least cost of the other side of its test


class Scope(NamedTuple):
    """What some slots are to be: a whole tree, or a subtree with so many leaves taken elsewhere."""

    is_whole: bool
    taken: Numbers


def least_cost(setting: Setting, multipliers: Numbers, leaves: int, budget: int) -> int:
    """Give the least cost of a tree that complies and has at most so many leaves, or the budget if
    none is below that. The multipliers only make this quicker."""
    for each in _settings(setting, leaves):
        budget = Walk(each, multipliers, leaves, budget).least_cost()
    return budget


def meets_a_tree(setting: Setting, multipliers: Numbers, leaves: int, budget: int) -> bool:
    """Say whether `least_cost` is below the budget, without going on to find the least."""
    return any(
        Walk(each, multipliers, leaves, budget, takes_the_first=True).least_cost() < budget
        for each in _settings(setting, leaves)
    )


def _settings(setting: Setting, leaves: int) -> Iterator[Setting]:
    """Give settings whose walks together cover every tree.

    Under `max_columns`, every tree lies within some set of that many. In a deep tree, where the
    bounds would hardly feel the rule, each such set gets a walk of its own.
    """
    axes = [axis for axis in setting.axes if axis.chains]
    most = setting.statement.options["max_columns"]
    is_deep = min(setting.game.parts[0].depth, leaves - 1) > 3
    if is_deep and most and 1 < math.comb(len(axes), most) <= _MOST_SETS_OF_COLUMNS:
        yield from map(setting.only, combinations(axes, most))
    else:
        yield setting


class Walk:
    """One walk, through the trees that may test every axis of its setting."""

    def __init__(
        self,
        setting: Setting,
        multipliers: Numbers,
        leaves: int,
        budget: int,
        takes_the_first: bool = False,
    ) -> None:
        self._takes_the_first = takes_the_first
        self._setting, self._guide = setting, setting.guide(multipliers)
        leaf_cost, self._budget = int(setting.prices.leaf_cost), budget
        leaves = min(leaves, setting.game.most_leaves)
        # No tree costs this much, so a greater budget says that there is none.
        most = NO_WHOLE_TREE
        if setting.statement.has_free_labels:
            most = int(setting.costs.max(axis=1).sum()) + leaf_cost * leaves + 1
        self._best = float(min(budget, most) - setting.offset)
        if budget >= NO_WHOLE_TREE and most >= NO_WHOLE_TREE:
            self._best = NO_TREE / 2**10
        affordable = UNLIMITED
        if leaf_cost and budget < NO_WHOLE_TREE:
            affordable = (budget - 1) // leaf_cost
        depth = min(setting.game.parts[0].depth, leaves - 1, max(affordable - 1, 0))
        if depth > MOST_DEPTH:
            raise Rejected(f"a walk does not cover a depth of over {MOST_DEPTH}")
        is_list = setting.statement.options.get("shape") is not None
        binds = leaves < min(depth + 1 if is_list else 2**depth, affordable)
        self._depth, self._counts_leaves = depth, binds and leaves < setting.game.most_useful_leaves
        self._bounds = Bounds(setting, self._guide, leaves if self._counts_leaves else None)
        columns, self._rules = setting.columns_and_rules(self._guide)
        self._tallies = [setting.tally(columns) for _ in range(2)]
        self._binds_subtrees = bool(self._rules.directions.any()) or (
            self._rules.most_columns < len(self._rules.directions)
        )
        self._opened = lru_cache(2 + _MOST_TABLE_BYTES // self._tallies[0].entries.nbytes)(
            self._open
        )
        self._subtrees: dict[tuple[frozenset[int], int], tuple[float, float]] = {}

    def least_cost(self) -> int:
        """Give the least cost of a tree that complies, or the budget if none is below that.

        With `takes_the_first`, any cost below the budget may be given in place of the least.
        """
        root = Slot((), self._depth, self._bounds.taken(0) - NO_TREE)
        best = self._cheapest([root], self._best, Scope(True, self._bounds.taken(0)))
        return self._budget if best == self._best else max(int(best) + self._setting.offset, 0)

    def _cheapest(self, slots: Sequence[Slot], best: float, scope: Scope) -> float:
        """Give the least cost below `best` at which the slots can be filled, or else `best`.

        For a subtree it may give less, since a lower bound is all that is asked for.
        """
        poll()
        at = next((at for at, slot in enumerate(slots) if slot.depth > 2), None)
        if at is None:
            return self._cheapest_ending(slots, best, scope)
        others = [*slots[:at], *slots[at + 1 :]]
        rest = self._joined(others, scope)
        for least, children in self._options(slots[at], rest, self._limit(best, scope)):
            budget = self._limit(best, scope)
            if least >= budget or not (case := self._tightened(others, children, budget, scope)):
                continue
            is_directed = self._rules.directions[
                self._rules.axes[list(children[0].path[-1:])]
            ].any()
            if scope.is_whole or others or is_directed or len(children) == 1:
                best = self._cheapest(case, best, scope)
            else:  # No direction joins the two sides, so their own bounds are taken for both.
                best = min(best, self._joined(case, scope)[-1])
            if self._takes_the_first and scope.is_whole and best < self._best:
                break
        return best

    def _limit(self, best: float, scope: Scope) -> float:
        return self._guide.zoom * best + self._guide.shift if scope.is_whole else best

    def _joined(self, slots: Sequence[Slot], scope: Scope) -> Numbers:
        return reduce(self._bounds.joined, (slot.bound for slot in slots), scope.taken)

    def _options(
        self, slot: Slot, rest: Numbers, budget: float
    ) -> Iterator[tuple[float, list[Slot]]]:
        """Give the slots that may take a slot's place, with the least cost of the whole case."""
        leaf, options = self._bounds.options(self._rows(slot.path), slot.depth, budget - rest[-1])
        yield (leaf + rest[::-1]).min(), [Slot(slot.path, 0, leaf)]
        both = self._bounds.joined(options[..., 0, :], options[..., 1, :])
        least = (both + rest[::-1]).min(axis=-1)
        for test, way in sorted(np.argwhere(least < budget).tolist(), key=lambda at: least[*at]):
            children = [
                Slot((*slot.path, 2 * test + side), slot.depth - 1, options[test, way, side])
                for side in range(2)
            ]
            if self._bounds.pricing.is_list:
                children[way] = children[way]._replace(depth=0, kind=BESIDE)
            if all(self._has_points(child.path) for child in children):
                yield least[test, way], children

    def _has_points(self, path: Path) -> bool:
        """A test that sends every point one way can go, and the tree stays the same function."""
        axes, atoms = self._rules.axes, self._rules.atoms
        alike = [branch for branch in path if axes[branch] == axes[path[-1]]]
        return bool(np.bitwise_and.reduce(atoms[alike]).any())

    def _tightened(
        self, others: list[Slot], children: list[Slot], budget: float, scope: Scope
    ) -> list[Slot]:
        """Give the case with what its new slots cost under the rules, or nothing if that closes it.

        Every subtree of a monotone tree is monotone, and it tests no more columns than the tree.
        """
        case = [*others, *children]
        tested = {self._rules.axes[branch] for slot in case for branch in slot.path}
        if len(tested) > self._rules.most_columns:
            return []
        for at in range(len(others), len(case)) if self._binds_subtrees else ():
            if (slot := case[at]).depth:
                rooms = budget - self._joined([*case[:at], *case[at + 1 :]], scope)[::-1]
                bound = slot.bound.copy()
                for leaves in np.flatnonzero(bound < rooms)[::-1].tolist():
                    if bound[leaves] < rooms[leaves]:  # What holds for more leaves holds for fewer.
                        least = self._of_subtree(slot, leaves, rooms[leaves])
                        np.maximum(bound[: leaves + 1], least, out=bound[: leaves + 1])
                if not (bound < rooms).any():
                    return []
                case[at] = slot._replace(bound=bound)
        return case

    def _of_subtree(self, slot: Slot, leaves: int, budget: float) -> float:
        """Bound a slot under the rules. `leaves` is a place in its bound."""
        key = frozenset(slot.path), leaves
        tried, least = self._subtrees.get(key, (-math.inf, -math.inf))
        if least == tried < budget:
            scope = Scope(False, self._bounds.taken(len(slot.bound) - 1 - leaves))
            least = self._cheapest([slot], budget, scope)
            self._subtrees[key] = budget, least
        return least

    def _rows(self, path: Path) -> np.ndarray:
        passing = self._setting.tests.passing
        return reduce(np.logical_and, (passing[b >> 1] != b & 1 for b in path), passing[-1])

    def _open(self, path: Path, depth: int, kind: int) -> Opened:
        rows, tally = self._rows(path), self._tallies[path[-1] & 1 if path else 0]
        table, every = np.empty_like(tally.entries), len(tally.goes_on) - 1
        fill_table(tally, rows, table)
        sides = self._bounds.sides_of(table)
        tops = [[[sides[kind, 0, every], every, kind, NOTHING, 1]]]
        kinds = [(LEAF, LEAF), (STUMP, BESIDE), (BESIDE, STUMP), (STUMP, STUMP)]
        for first, second in kinds[: (0, 1, 4 - self._bounds.pricing.is_list)[depth]]:
            tops.append(own := np.empty((every, 5)))  # type: ignore[arg-type]
            own[:, endings.TOP_COST] = sides[first, 0, :-1] + sides[second, 1, :-1]
            own[:, endings.TOP_TEST] = np.arange(every)
            own[:, endings.KINDS :] = first, second, 2 + (first == STUMP) + (second == STUMP)
        listed = np.concatenate(tops)
        listed[:, endings.TOP_LEAVES] *= self._counts_leaves
        other_sides = sides.min(axis=0)[::-1].T.copy()
        other_sides[every] = 0
        return Opened(table, listed[listed[:, endings.TOP_COST].argsort()], other_sides.ravel())

    def _cheapest_ending(self, slots: Sequence[Slot], best: float, scope: Scope) -> float:
        slots = sorted(slots, key=lambda slot: slot.depth)
        opened = [self._opened(slot.path, slot.depth, slot.kind) for slot in slots]
        paths = np.full((len(slots), self._depth + 2), len(self._rules.axes) - 2)
        rest, elsewhere = [scope.taken], []
        for at, slot in enumerate(slots):
            paths[at, : len(slot.path)] = slot.path
            others = self._joined([*slots[:at], *slots[at + 1 :]], scope)
            elsewhere.append(others[-1] + opened[at].sides)
        for slot in slots[:0:-1]:
            rest.append(self._bounds.joined(slot.bound, rest[-1]))
        ending = endings.Ending(
            np.stack([each.table for each in opened]) if slots[1:] else opened[0].table[None],
            paths,
            np.concatenate([each.tops for each in opened]),
            np.cumsum([0, *(len(each.tops) for each in opened)]),
            np.array(rest[::-1]),
            np.array(elsewhere),
            scope.is_whole,
            *((self._guide.zoom, self._guide.shift) if scope.is_whole else (1.0, 0.0)),
        )
        arguments = self._rules, self._bounds.pricing, ending, float(best)
        found = endings.cheapest_ending(*arguments, _QUICK_STEPS, np.zeros(1, np.bool_))
        if found == endings.UNFINISHED:
            return while_polling(endings.cheapest_ending, *arguments, 2**62)
        return found
