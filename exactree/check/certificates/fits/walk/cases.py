"""The walk. A *case* is a partial tree, whose open *slots* are decided from the top down.

A case is closed if the bounds of its slots reach the budget, or if it breaks a rule. Otherwise it
has a case for each option of its first slot. The last two levels are walked by compiled loops.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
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


class Walk:
    """Finds the least cost of a tree that complies, has at most so many leaves, and is below a
    budget. The multipliers only make that quicker."""

    def __init__(self, setting: Setting, multipliers: Numbers, leaves: int, budget: int) -> None:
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
        self._subtrees: dict[frozenset[int], tuple[float, float]] = {}

    def least_cost(self) -> int:
        """Give that cost, or the budget if no tree that complies is below it."""
        root = Slot((), self._depth, self._bounds.nothing() - NO_TREE)
        best = self._cheapest([root], self._best, is_whole=True)
        return self._budget if best == self._best else max(int(best) + self._setting.offset, 0)

    def _cheapest(self, slots: Sequence[Slot], best: float, is_whole: bool) -> float:
        """Give the least cost below `best` at which the slots can be filled, or else `best`."""
        poll()
        at = next((at for at, slot in enumerate(slots) if slot.depth > 2), None)
        if at is None:
            return self._cheapest_ending(slots, best, is_whole)
        others = [*slots[:at], *slots[at + 1 :]]
        rest = self._joined(others)
        for least, children in self._options(slots[at], rest, self._limit(best, is_whole)):
            budget = self._limit(best, is_whole)
            if least < budget and (case := self._tightened(others, children, budget)):
                best = self._cheapest(case, best, is_whole)
        return best

    def _limit(self, best: float, is_whole: bool) -> float:
        return self._guide.zoom * best + self._guide.shift if is_whole else best

    def _joined(self, slots: Sequence[Slot]) -> Numbers:
        return reduce(self._bounds.joined, (slot.bound for slot in slots), self._bounds.nothing())

    def _options(
        self, slot: Slot, rest: Numbers, budget: float
    ) -> Iterator[tuple[float, list[Slot]]]:
        """Give the slots that may take a slot's place, with the least cost of the whole case."""
        leaf, options = self._bounds.options(self._rows(slot.path), slot.depth, budget - rest[-1])
        yield (leaf + rest[::-1]).min(), [Slot(slot.path, 0, leaf)]
        both = self._bounds.joined(options[..., 0, :], options[..., 1, :])
        least = (both + rest[::-1]).min(axis=-1)
        for test, way in np.argwhere(least < budget).tolist():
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

    def _tightened(self, others: list[Slot], children: list[Slot], budget: float) -> list[Slot]:
        """Give the case with what its new slots cost under the rules, or nothing if that closes it.

        Every subtree of a monotone tree is monotone, and it tests no more columns than the tree.
        """
        case = [*others, *children]
        tested = {self._rules.axes[branch] for slot in case for branch in slot.path}
        if len(tested) > self._rules.most_columns:
            return []
        for at in range(len(others), len(case)) if self._binds_subtrees else ():
            if (slot := case[at]).depth:
                room = budget - sum(each.bound[-1] for each in (*case[:at], *case[at + 1 :]))
                case[at] = slot._replace(bound=np.maximum(slot.bound, self._of_subtree(slot, room)))
                if self._joined(case)[-1] >= budget:
                    return []
        return case

    def _of_subtree(self, slot: Slot, budget: float) -> float:
        tried, least = self._subtrees.get(key := frozenset(slot.path), (-math.inf, -math.inf))
        if least == tried < budget:
            least = self._cheapest([slot], budget, is_whole=False)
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

    def _cheapest_ending(self, slots: Sequence[Slot], best: float, is_whole: bool) -> float:
        slots = sorted(slots, key=lambda slot: slot.depth)
        opened = [self._opened(slot.path, slot.depth, slot.kind) for slot in slots]
        paths = np.full((len(slots), self._depth + 2), len(self._rules.axes) - 2)
        rest, elsewhere = [self._bounds.nothing()], []
        for at, slot in enumerate(slots):
            paths[at, : len(slot.path)] = slot.path
            others = sum(each.bound[-1] for each in (*slots[:at], *slots[at + 1 :]))
            elsewhere.append(others + opened[at].sides)
        for slot in slots[:0:-1]:
            rest.append(self._bounds.joined(slot.bound, rest[-1]))
        ending = endings.Ending(
            np.stack([each.table for each in opened]) if slots[1:] else opened[0].table[None],
            paths,
            np.concatenate([each.tops for each in opened]),
            np.cumsum([0, *(len(each.tops) for each in opened)]),
            np.array(rest[::-1]),
            np.array(elsewhere),
            is_whole,
            *((self._guide.zoom, self._guide.shift) if is_whole else (1.0, 0.0)),
        )
        arguments = self._rules, self._bounds.pricing, ending, float(best)
        found = endings.cheapest_ending(*arguments, _QUICK_STEPS, np.zeros(1, np.bool_))
        if found == endings.UNFINISHED:
            return while_polling(endings.cheapest_ending, *arguments, 2**62)
        return found
