"""The new values that a person may give a column, and how far each is from their own."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.formats import expect
from exactree.model.feature import Feature

Numbers = NDArray[np.float64]
_FARTHEST = 1e200
_MOST_UNITS = 2**51  # below which floats hold a ladder's whole numbers with room to spare
_MOST_DECIMALS = 300
_MOST_LISTED = 2**14


@dataclass(frozen=True)
class Action:
    """How one column may change: within `span`, to a `listed` code, with so many `decimals`.

    With `is_noisy`, a person's own value is rounded to those before `most` and `step` apply.
    """

    feature: Feature
    span: tuple[float, float]
    listed: Numbers | None = None
    decimals: int | None = None
    is_noisy: bool = False
    direction: str = "any"
    most: float | None = None
    step: float | None = None

    @classmethod
    def read(cls, feature: Feature, given: Mapping[str, Any]) -> "Action":
        place = f"actions.{feature.name}"
        keys = ("min", "max", "to", "decimals", "is_noisy", "direction", "most", "step")
        expect.entries(given, place, (), keys)
        low, high, most, step = (
            None if given.get(key) is None else expect.number(given[key], place)
            for key in ("min", "max", "most", "step")
        )
        decimals, (least, greatest) = given.get("decimals"), feature.span
        least = least if low is None else max(least, low)
        greatest = greatest if high is None else min(greatest, high)
        if decimals is not None and not (type(decimals) is int and abs(decimals) <= _MOST_DECIMALS):
            raise Rejected(f"{place}.decimals is out of range")
        if (most or 0) < 0 or (step is not None and (step <= 0 or decimals is None)):
            raise Rejected(f"{place} has a step or a largest change that makes no sense")
        return cls(
            feature,
            (least, greatest),
            codes_of(feature, given["to"], place) if "to" in given else None,
            decimals,
            expect.flag(given.get("is_noisy", False), place),
            expect.choice(given.get("direction", "any"), place, ("up", "down", "any")),
            most,
            step,
        )

    def around(self, own: float, marks: Numbers) -> Numbers:
        """Give allowed values, among which are the nearest on either side of each mark."""
        is_relative = self.direction != "any" or (self.most, self.step) != (None, None)
        if is_relative and math.isnan(own):  # no way leads up or down from a gap
            return np.zeros(0)
        low, high = self._range(own)
        marks = np.append(marks, (low, high)) if self.listed is None else self.listed
        marks = marks[(low <= marks) & (marks <= high)]
        if self.decimals is not None:
            values = self._rungs(own, marks, np.arange(-1, 3))
        elif self.feature.type == "real":
            values = np.append(marks, np.nextafter(marks, high))
        else:
            values = np.append(np.floor(marks), np.floor(marks) + 1)
        if self.listed is not None:
            values = np.intersect1d(values, self.listed)
        values = values[(low <= values) & (values <= high)]
        return values if self.feature.type == "real" else values[values % 1 == 0]

    def within(self, own: float, reach: float) -> Numbers:
        """Give every allowed value that is at most so far from the person's own, and some more."""
        low, high = self._range(own)
        if not math.isnan(own):
            low, high = max(low, own - 2 * reach), min(high, own + 2 * reach)
        if self.listed is not None or low > high:
            return self.around(own, np.zeros(0))
        if self.decimals is None or (ladder := self._ladder(own)) is None:
            raise Rejected("a related column must have evenly spaced values")
        if (count := (high - low) * 10.0**self.decimals / ladder[1]) > _MOST_LISTED:
            raise Rejected(f"a related column has more than {_MOST_LISTED:,} values within reach")
        return self.around(own, self._rungs(own, np.array([low]), np.arange(int(count) + 3)))

    def _range(self, own: float) -> tuple[float, float]:
        low, high = self.span
        low = max(low, own) if self.direction == "up" else low
        high = min(high, own) if self.direction == "down" else high
        if self.most is not None and not math.isnan(own):
            start, most = self._start(own), _written(self.most)
            low, high = max(low, start - most), min(high, start + most)  # type: ignore[assignment]
        return float(low), float(high)

    def _start(self, own: float) -> Fraction:
        is_rounded = self.is_noisy and self.decimals is not None
        return round(_written(own), self.decimals or 0) if is_rounded else _written(own)

    def _ladder(self, own: float) -> tuple[int, int] | None:
        """Give one allowed value and the spacing of all, in units of the last decimal.

        With a step of p / q units, start + k × step is whole for every qth k, or for none.
        """
        if self.step is None or math.isnan(own):
            return 0, 1
        units = Fraction(10) ** (self.decimals or 0)
        start, step = self._start(own) * units, _written(self.step) * units
        p, q = step.as_integer_ratio()
        if (start * q).denominator != 1:
            return None
        return int(start + (-int(start * q) * pow(p, -1, q) % q) * step), p

    def _rungs(self, own: float, marks: Numbers, offsets: NDArray[Any]) -> Numbers:
        """Give the values of the ladder that lie so many rungs above the one below each mark."""
        if (ladder := self._ladder(own)) is None or not len(marks):
            return np.zeros(0)
        decimals = self.decimals or 0
        units, (origin, spacing) = marks * 10.0**decimals, ladder
        if max(np.abs(units).max(), abs(origin), spacing) > _MOST_UNITS:
            raise Rejected(f"the values of {self.feature.name} have too many digits")
        units = origin + (np.floor((units - origin) / spacing)[:, None] + offsets).ravel() * spacing
        return units * 10.0**-decimals if decimals < 0 else units / 10.0**decimals


def _written(number: float) -> Fraction:
    return Fraction(repr(float(number)))


def codes_of(feature: Feature, values: Any, place: str) -> Numbers:
    listed = expect.items(values, place, may_be_empty=True)
    return np.array([feature.code_of(expect.scalar(value, place)) for value in listed], np.float64)


def changes_to(feature: Feature, own: float, values: Numbers, scale: float) -> Numbers:
    """Give how far each new value is. Another category counts 1, and so does filling a gap."""
    if math.isnan(own):
        return np.ones(len(values))
    with np.errstate(over="ignore"):
        steps = np.abs(values - own) if feature.is_numeric else np.ones(len(values))
        return np.minimum(steps / scale, _FARTHEST)
