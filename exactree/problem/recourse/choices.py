"""A few values in each column, among which a person's nearest advice must lie."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError, quote
from exactree.problem.ladders import Numbers, period_of
from exactree.problem.recourse.columns import Lever, Room

_FARTHEST = 1e200
_MOST_RELATED_VALUES = 200_000
_REMEMBERED_COLUMNS = 2048


class Choice(NamedTuple):
    """One column's values: `run` numbers in order, and then a gap or the categories.

    `atoms` has where each lies on the model's grid, and `changes` how far it is from the person's
    own value, which is the one at `anchor`.
    """

    values: Numbers
    atoms: NDArray[np.int64]
    changes: Numbers
    run: int
    anchor: int


class Chooser:
    def __init__(
        self, levers: Sequence[Lever], scales: Sequence[float], relations: Sequence[tuple[int, int]]
    ) -> None:
        self._levers, self._scales = levers, scales
        self._families = _families(relations)
        self._alone = lru_cache(_REMEMBERED_COLUMNS)(self._choice_alone)

    def choices(self, row: Sequence[float], radius: float = math.inf) -> list[Choice]:
        """Leave out the values whose own change is more than `radius`."""
        related: dict[int, Choice] = {}
        for family in self._families:
            related |= self._choices_together(family, row, radius)
        # NaN is no key for a cache, since it differs from itself.
        alone = (None if math.isnan(own) else own for own in row)
        choices = [related.get(at) or self._alone(at, own) for at, own in enumerate(alone)]
        return choices if radius == math.inf else [_within(each, radius) for each in choices]

    def _choice_alone(self, at: int, value: float | None) -> Choice:
        """The model tells no two values of an atom apart, so only the nearest one can be best.

        From a gap all are as near, and the one nearest to the data's median stands for them.
        """
        lever, own = self._levers[at], math.nan if value is None else value
        if lever.action is None:
            return self._choice(at, own, np.zeros(0))
        centre = lever.middle if value is None else value
        values = lever.room(own).near(np.append(lever.axis.thresholds, centre))
        if lever.axis.ordered:
            values = values[np.argsort(np.abs(values - centre), kind="stable")]
            atoms, firsts = np.unique(lever.axis.atoms_of(values), return_index=True)
            values = values[firsts[atoms != lever.axis.atoms_of(np.array([own]))[0]]]
        return self._choice(at, own, values)

    def _choices_together(
        self, family: Sequence[int], row: Sequence[float], radius: float
    ) -> dict[int, Choice]:
        """Give the values of columns that relations join. One may have to make way for another.

        Call a *mark* any threshold, own value, listed value or end of a range of these n columns.
        Let L be the period of their ladders. In any advice, take a cluster of new values less than
        L apart, with no mark or other value within L. Shifting it by L keeps every atom and every
        relation, and one of the two ways is no dearer. So some nearest advice has each value within
        n × L of a mark. A ladder that holds all the others needs fewer rungs: once the other
        columns are set, its clusters can slide rung by rung until they meet a mark or one of those.
        """
        rooms = {at: self._room_within(at, row[at], radius) for at in family}
        parts = [self._levers[at].axis.thresholds for at in family]
        for at, room in rooms.items():
            parts += [room.listed, np.array([row[at], room.low, room.high])]
        marks = np.unique(np.concatenate(parts))
        marks = marks[np.isfinite(marks)]
        ladders = {at: room.ladder for at, room in rooms.items() if room.ladder is not None}
        coarse = [at for at, own in ladders.items() if not all(map(own.holds, ladders.values()))]
        values: dict[int, Numbers] = {}
        for at in coarse:
            room, spacing = rooms[at], ladders[at].spacing
            span = len(ladders) * period_of(list(ladders.values()))
            rungs = max(room.high - room.low, 0) / float(spacing)
            reach = min(math.ceil(span / spacing), math.ceil(rungs))
            if min(rungs, 2 * reach * len(marks)) > _MOST_RELATED_VALUES:
                name = quote(self._levers[at].feature.name)
                cause = f"{name} and the columns related to it have steps that rarely meet"
                raise InputError(f"{cause}; give them steps that divide each other", "relations")
            is_all = rungs <= 2 * reach * len(marks)
            values[at] = (
                room.near(marks[:0], math.ceil(rungs)) if is_all else room.near(marks, reach)
            )
        marks = np.concatenate([marks, *values.values()])
        values |= {at: rooms[at].near(marks) for at in family if at not in values}
        return {at: self._choice(at, row[at], values[at]) for at in family}

    def _room_within(self, at: int, own: float, radius: float) -> Room:
        """Narrow it to about the radius, so that there are marks there. `_within` is exact."""
        room = self._levers[at].room(own)
        if math.isnan(own) or radius == math.inf:
            return room
        reach = radius * self._scales[at]
        reach += 2 * math.ulp(abs(own) + reach)
        return room._replace(low=max(room.low, own - reach), high=min(room.high, own + reach))

    def _choice(self, at: int, own: float, others: Numbers) -> Choice:
        axis = self._levers[at].axis
        values = np.unique(np.append(others, own)) + 0.0  # a gap sorts last, and -0 becomes 0
        anchor = int(values.searchsorted(own))
        if math.isnan(own):
            changes = np.ones(len(values))
        else:
            with np.errstate(over="ignore"):
                steps = np.abs(values - own) if axis.ordered else np.ones(len(values))
                changes = np.minimum(steps / self._scales[at], _FARTHEST)
        changes[anchor] = 0
        run = len(values) - math.isnan(own) if axis.ordered else 0
        return Choice(values, axis.atoms_of(values).astype(np.int64), changes, run, anchor)


def _within(choice: Choice, radius: float) -> Choice:
    kept = choice.changes <= radius
    run, anchor = (int(np.count_nonzero(kept[:end])) for end in (choice.run, choice.anchor))
    return Choice(choice.values[kept], choice.atoms[kept], choice.changes[kept], run, anchor)


def _families(relations: Sequence[tuple[int, int]]) -> list[list[int]]:
    """Group the columns that relations join, directly or through others."""
    families: list[set[int]] = []
    for pair in relations:
        joined = set(pair).union(*(family for family in families if family.intersection(pair)))
        families = [family for family in families if not family <= joined] + [joined]
    return [sorted(family) for family in families]
