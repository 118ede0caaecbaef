"""The evenly spaced decimal numbers that a column may take."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

# A float64 keeps any decimal number of so many digits, and a float32 is told by so many.
_DIGITS, _FLOAT32_DIGITS = 15, 9
_MOST_DECIMALS = 300


class Decimals(NamedTuple):
    """`are_rounded` says that the values have noise beyond `places` decimals, as a float32 has."""

    places: int
    are_rounded: bool

    @classmethod
    def of(cls, values: Numbers) -> "Decimals":
        """Count those that the values need, within 15 digits of the largest."""
        largest = float(np.abs(values).max(initial=0))
        whole_digits = math.floor(math.log10(largest)) + 1 if largest else 1
        most = min(_DIGITS - whole_digits, _MOST_DECIMALS)
        with np.errstate(over="ignore"):
            singles = values.astype(np.float32)
        are_singles, as_singles = bool((singles == values).all()), None
        for count in range(min(0, most), most + 1):
            rounded = np.round(values, count)
            if (rounded == values).all():
                return cls(count, False)
            if as_singles is None and are_singles and (rounded.astype(np.float32) == singles).all():
                as_singles = count
            if as_singles is not None and count + whole_digits >= _FLOAT32_DIGITS:
                return cls(as_singles, True)
        return cls(most, True)

    def written(self, value: float) -> Fraction:
        """Give the number that a person would write for this float."""
        return round(as_written(value), self.places) if self.are_rounded else as_written(value)


def as_written(value: float) -> Fraction:
    return Fraction(repr(float(value)))


class Ladder(NamedTuple):
    """The numbers (origin + k × step) / 10 ** decimals, for every whole k. Each is a *rung*."""

    origin: int
    step: int
    decimals: int

    @classmethod
    def through(cls, start: Fraction, step: Fraction, decimals: int) -> "Ladder | None":
        """Give the numbers with so many decimals that are a multiple of `step` from `start`."""
        start, step = (number * Fraction(10) ** decimals for number in (start, step))
        # With step = p / q in lowest terms, start + k × step is whole if q × start + k × p is a
        # multiple of q. That holds for every qth k, or for none.
        p, q = step.numerator, step.denominator
        if (start * q).denominator != 1:
            return None
        first = start + (-int(start * q) * pow(p, -1, q) % q) * step
        return cls(int(first) % p, p, decimals)

    @property
    def spacing(self) -> Fraction:
        return self.step / Fraction(10) ** self.decimals

    def holds(self, other: "Ladder") -> bool:
        """Say whether each rung of the other is one of its own."""
        start, own = (each.origin / Fraction(10) ** each.decimals for each in (other, self))
        return other.spacing % self.spacing == 0 and (start - own) % self.spacing == 0

    def around(self, marks: Numbers, reach: int = 0) -> Numbers:
        """Give in order the rung on either side of each mark, and at least `reach` more."""
        # Rungs past 2 ** 53 units are out of any column's range, so a longer step changes nothing.
        step = min(self.step, 2**60)
        origin = self.origin if 2 * self.origin <= self.step else self.origin - self.step
        origin = max(-(2**59), min(origin, 2**59))
        below = np.floor((marks * 10.0**self.decimals - origin) / step)
        # The product may round across a rung, so there is one more on each side.
        units = origin + np.unique(below[:, None] + np.arange(-reach - 1, reach + 3)) * step
        if self.decimals < 0:
            return np.asarray(units * 10.0**-self.decimals, np.float64)
        return np.asarray(units / 10.0**self.decimals, np.float64)


def period_of(ladders: Sequence[Ladder]) -> Fraction:
    """Give the least shift that takes every rung of each ladder to another."""
    spacings = [ladder.spacing for ladder in ladders]
    return Fraction(
        math.lcm(*(spacing.numerator for spacing in spacings)),
        math.gcd(*(spacing.denominator for spacing in spacings)),
    )
