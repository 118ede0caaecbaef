"""Whether a table of people, standing in for the population, rules out a change that may help."""

import math
from copy import copy

import numpy as np

from exactree.problem.grid import Axis
from exactree.problem.ladders import Decimals
from exactree.problem.recourse.columns import Lever

# Libraries write a test for a gap as a threshold far beyond any value.
_LARGEST_THRESHOLD = 1e30
_FINEST_DIGITS = 14


class Reach:
    """Compares a column's values in the rows with all those that the model tells apart.

    `axis` is the column on the model's whole domain. `shows_decimals` says that there are enough
    rows to tell how many decimals the column has.
    """

    def __init__(self, lever: Lever, axis: Axis, shows_decimals: bool, is_related: bool) -> None:
        self._lever, self._axis, self._is_related = lever, axis, is_related
        self._shows_decimals = shows_decimals or axis.feature.type != "real"
        self._thresholds = axis.thresholds[np.abs(axis.thresholds) < _LARGEST_THRESHOLD]

    def falls_short(self, own: float) -> bool:
        """Say whether the action allows a value that the model treats unlike any in the rows."""
        lever, axis = self._lever, self._axis
        if lever.action is None:
            return False
        if not axis.ordered:
            return lever.action.to is None and len(lever.categories) < axis.size
        narrow, wide = lever.room(own), self._widened(own).room(own)
        # To make way for a related column, even a value within the same atom can help.
        if self._is_related and narrow[:3] != wide[:3]:
            return True
        offered = np.append(narrow.near(self._thresholds), own)
        return not np.isin(axis.atoms_of(wide.near(self._thresholds)), axis.atoms_of(offered)).all()

    def _widened(self, own: float) -> Lever:
        """Give the lever with a range that passes every threshold by at least one step."""
        lever, wide = self._lever, copy(self._lever)
        assert lever.action is not None
        known = [0.0 if math.isnan(own) else own, *(lever.span or ())]
        marks = np.concatenate([self._thresholds, known, lever.listed])
        margin, (low, high) = 1 + (lever.action.step or 0), self._axis.feature.span
        wide.span = max(low, marks.min() - margin), min(high, marks.max() + margin)
        if not self._shows_decimals:
            places = _FINEST_DIGITS - math.ceil(math.log10(max(1, *map(abs, wide.span))))
            wide.decimals = Decimals(max(places, lever.decimals.places), False)
        return wide
