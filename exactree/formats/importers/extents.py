"""What the tests on a path leave of each feature."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from exactree.model.feature import Feature, Value
from exactree.model.nodes import Test


class Extent(NamedTuple):
    """What one feature may be in a region: low < x ≤ high, or one of `values`; or missing."""

    low: float
    high: float
    values: frozenset[Value] | None
    missing: bool

    @classmethod
    def of(cls, feature: Feature) -> "Extent":
        if feature.is_numeric:
            return cls(-math.inf, math.inf, None, feature.missing)
        return cls(0, 1, frozenset(feature.values or (False, True)), feature.missing)

    @property
    def has_a_value(self) -> bool:
        return self.low < self.high and self.values != frozenset()

    @property
    def is_empty(self) -> bool:
        return not (self.has_a_value or self.missing)

    def where(self, test: Test, outcome: bool) -> "Extent":
        if test.is_missing:
            return self._replace(low=self.high) if outcome else self._replace(missing=False)
        cut = self._replace(missing=self.missing and test.missing_as == outcome)
        if test.le is not None:
            if outcome:
                return cut._replace(high=min(self.high, test.le))
            return cut._replace(low=max(self.low, test.le))
        listed = frozenset((True,) if test.values is None else test.values)
        values = self.values or frozenset()
        return cut._replace(values=values & listed if outcome else values - listed)


Extents = Mapping[str, Extent]
