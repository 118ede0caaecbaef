"""Short numbers to print, in place of those with more decimals than a person would read."""

import math

import numpy as np

from exactree.problem.recourse.columns import Lever

_MOST_DECIMALS_KEPT = 6
# A short value is within a ten-thousandth of the column's range, and a hundredth of a step.
_RANGE_DIGITS, _STEP_DIGITS = 4, 2
_MORE_PLACES = 6


def short_value(lever: Lever, own: float, new: float) -> float:
    """Round a new value to a side on which the model treats it alike, and the action allows it.

    The value is kept if it is short already, was listed, or has no such neighbour.
    """
    if lever.feature.type != "real" or len(lever.listed) or lever.span is None:
        return new
    assert lever.action is not None
    width = min(lever.span[1] - lever.span[0], 1e300) or abs(new) or 1
    fewest = max(0, _RANGE_DIGITS - math.floor(math.log10(width)))
    if lever.action.step is not None:
        fewest = max(fewest, _STEP_DIGITS - math.floor(math.log10(lever.action.step)))
    if round(new, max(fewest, _MOST_DECIMALS_KEPT)) == new:
        return new
    room = lever.room(own)
    for places in range(fewest, fewest + _MORE_PLACES):
        nearest = round(new, places)
        other = round(nearest + math.copysign(10.0**-places, new - nearest), places)
        for short in (nearest, other):
            atom, wanted = lever.axis.atoms_of(np.array([short, new]))
            if atom == wanted and room.low <= short <= room.high and short != own:
                return short + 0.0
    return new
