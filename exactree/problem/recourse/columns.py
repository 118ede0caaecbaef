"""What the data and the actions say of each column, and the values that this leaves a person."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactree.model.columns.codes import encode
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature, Value
from exactree.model.table import Column, as_column
from exactree.problem.grid import Axis
from exactree.problem.ladders import Decimals, Ladder, Numbers, as_written
from exactree.problem.recourse.options import Action

_NOTHING: Numbers = np.zeros(0)
_LARGEST_FLOAT32 = 3e38


class Room(NamedTuple):
    """A person's new values in one column: from `low` to `high`, and `listed` or on the ladder."""

    low: float = math.inf
    high: float = -math.inf
    ladder: Ladder | None = None
    listed: Numbers = _NOTHING

    def near(self, marks: Numbers, reach: int = 0) -> Numbers:
        """Give all the listed values, or the rungs around these marks and the two ends."""
        values = self.listed
        if self.ladder is not None and self.low <= self.high:
            marks = np.clip(np.append(marks, (self.low, self.high)), self.low, self.high)
            values = self.ladder.around(marks, reach)
        return values[(self.low <= values) & (values <= self.high)]


class Lever:
    """One column, as advice may move it. With no `action` it is fixed.

    `codes` and `raw` are its column in the data. `listed` has the only values of its domain, if
    that is a list of rows.
    """

    def __init__(
        self,
        axis: Axis,
        feature: Feature,
        action: Action | None,
        codes: Numbers,
        raw: Column,
        listed: Numbers | None = None,
    ) -> None:
        self.axis, self.feature, self.action = axis, feature, action
        self._present = present = codes[is_present := ~np.isnan(codes)]
        self.span = (float(present.min()), float(present.max())) if len(present) else None
        self._is_boolean = self.span is not None and isinstance(
            raw[is_present.argmax()], bool | np.bool_
        )
        # Where the model lumps the categories that it does not list, the data's own word is shown.
        self._lumped = feature.codes.get(feature.unseen_as) if feature.values else None  # type: ignore[arg-type]
        words = raw[codes == self._lumped][:1].tolist() if self._lumped is not None else []
        self._lumped_word = words[0] if words else None
        self._listed = np.unique(present) if feature.type == "categorical" else listed
        if action is not None:
            _require_sense(action, feature)
        if action is not None and action.to is not None:
            wanted = self._codes_to(action.to, raw)
            self._listed = wanted if listed is None else np.intersect1d(wanted, listed)

    @cached_property
    def decimals(self) -> Decimals:
        return Decimals.of(np.unique(self._present))

    @cached_property
    def middle(self) -> float:
        return float(np.median(self._present)) if len(self._present) else 0.0

    def room(self, own: float) -> Room:
        action = self.action
        if action is None:
            return Room()
        if self.feature.type == "categorical":
            return Room(-math.inf, math.inf, listed=self.categories)
        is_relative = action.direction != "any" or (action.most, action.step) != (None, None)
        if self.span is None or (is_relative and math.isnan(own)):  # no way leads up from a gap
            return Room()
        low, high = self.span
        low = max(low, own) if action.direction == "up" else low
        high = min(high, own) if action.direction == "down" else high
        ladder: Ladder | None = Ladder(0, 1, self.decimals.places)
        if action.most is not None:
            start, most = self.decimals.written(own), as_written(action.most)
            low = float(start - most) if start - most > low else low
            high = float(start + most) if start + most < high else high
        if action.step is not None:
            start, step = self.decimals.written(own), as_written(action.step)
            ladder = Ladder.through(start, step, self.decimals.places)
        room = Room(float(low), float(high), ladder)
        if self._listed is None:
            return room
        return Room(
            room.low, room.high, listed=np.intersect1d(self._listed, room.near(self._listed))
        )

    @property
    def listed(self) -> Numbers:
        """The only values that it may take, or none if they are not a list."""
        return _NOTHING if self._listed is None else self._listed

    @property
    def categories(self) -> Numbers:
        assert self._listed is not None
        return self._listed

    def shown(self, code: float) -> Value | None:
        """Give a code's value in the form that the data has."""
        if code == self._lumped and self._lumped_word is not None:
            return self._lumped_word
        value = self.feature.value_of(code)
        if value is None or self.feature.type not in ("real", "integer"):
            return value
        if self._is_boolean and code in (0, 1):
            return bool(code)
        if self.decimals.are_rounded and abs(code) < _LARGEST_FLOAT32:
            short = round(code, self.decimals.places)
            value = short if float(np.float32(short)) == code else value
        is_whole = self.decimals.places == 0 and code % 1 == 0
        return int(code) if is_whole else value

    def _codes_to(self, values: Sequence[Value], raw: Column) -> Numbers:
        codes = []
        for value in values:
            try:
                [code] = encode(self.feature, as_column([value])).tolist()
            except InputError as error:
                raise InputError(error.cause, _place(self.feature)) from None
            if math.isnan(code) or (code == self._lumped and value not in raw.tolist()):
                cause = f"{quote(value)} is a value of neither the model nor the data"
                raise InputError(cause, _place(self.feature))
            if code == self._lumped:
                self._lumped_word = value
            codes.append(code)
        return np.unique(codes)


def _place(feature: Feature) -> str:
    return f"actions: column {quote(feature.name)}"


def _require_sense(action: Action, feature: Feature) -> None:
    if feature.type != "categorical":
        return
    if action.direction != "any" or (action.most, action.step) != (None, None):
        cause = 'its categories have no order, so it takes only "any", or "to" with a list'
        raise InputError(cause, _place(feature))


def read_relations(
    pairs: Sequence[Sequence[str]], features: Mapping[str, Feature]
) -> list[tuple[str, str]]:
    """Refuse a pair whose values cannot be compared."""
    for at, (a, b) in enumerate(pairs):
        place = f"relations[{at}]"
        for name in (a, b):
            if features[name].type == "categorical":
                raise InputError(f"{quote(name)} holds categories, which have no order", place)
        if a == b:
            raise InputError(f"it names {quote(a)} twice", place)
        if (features[a].type == "date") != (features[b].type == "date"):
            raise InputError(f"only one of {quote(a)} and {quote(b)} holds dates", place)
    return [(a, b) for a, b in pairs]
