"""Boxes of the domain in the user's own values, and points inside them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from exactree.model.domain import Condition, Domain, Never
from exactree.model.feature import Feature, Value
from exactree.model.nodes import Test

Point = dict[str, Value | None]
Poll = Callable[[], None]


class Range(NamedTuple):
    """The values left to one feature: `values` for a category, else `low` to `high` inclusive."""

    low: float
    high: float
    values: frozenset[Value] | None
    missing: bool

    @property
    def has_values(self) -> bool:
        return self.low <= self.high if self.values is None else bool(self.values)

    def meets(self, other: "Range") -> bool:
        if self.missing and other.missing:
            return True
        if self.values is not None and other.values is not None:
            return not self.values.isdisjoint(other.values)
        return max(self.low, other.low) <= min(self.high, other.high)


_new_range: Callable[[Any], Range] = partial(tuple.__new__, Range)  # in a third of the time

_TRUE, _FALSE = Range(1, 1, None, False), Range(0, 0, None, False)

# A feature that is not named has its whole range.
Region = Mapping[str, Range]


class Space:
    """The regions of one domain."""

    def __init__(self, domain: Domain, poll: Poll = lambda: None) -> None:
        self.domain = domain
        self.poll = poll
        self.whole = {
            f.name: Range(*f.span, frozenset(f.values) if f.values else None, f.missing)
            for f in domain.features
        }
        self._whole_numbers = {f.name for f in domain.features if f.is_whole}
        # Each constraint says that between so many and so many of its conditions hold.
        self._rules = [
            (rule.conditions, 0, len(rule.conditions) - 1)
            if isinstance(rule, Never)
            else (rule.conditions, int(rule.kind == "exactly_one"), 1)
            for rule in domain.constraints
        ]

    def narrow(self, region: Region, test: Test, outcome: bool) -> Range | None:
        """The part of the tested feature's range with that outcome, or None if there is none."""
        low, high, values, missing = region.get(test.feature) or self.whole[test.feature]
        missing = missing and outcome == (test.is_missing or test.missing_as)
        if test.is_missing:
            if outcome:
                low, high, values = 1, 0, None if values is None else frozenset()
        elif values is not None:
            listed = test.values or ()
            values = values.intersection(listed) if outcome else values.difference(listed)
        elif test.le is None:
            low, high = (max(low, 1), high) if outcome else (low, min(high, 0))
        elif test.feature in self._whole_numbers:
            last = math.floor(test.le)
            low, high = (low, min(high, last)) if outcome else (max(low, last + 1), high)
        elif outcome:
            high = min(high, test.le)
        else:
            low = max(low, math.nextafter(test.le, math.inf))
        is_left = missing or (low <= high if values is None else values)
        return _new_range((low, high, values, missing)) if is_left else None

    def parts(self, region: Region, test: Test) -> tuple[Range | None, Range | None]:
        """As `narrow`, for true and for false. The commonest tests take a short cut."""
        name, le, _, is_missing, missing_as = test
        low, high, values, missing = left = region.get(name) or self.whole[name]
        if le is None and values is None and not (missing or is_missing):
            return (_TRUE, _FALSE) if low < high else (left, None) if low else (None, left)
        if le is None or values is not None or name in self._whole_numbers:
            return self.narrow(region, test, True), self.narrow(region, test, False)
        if not missing and not low <= le < high:
            return (left, None) if high <= le else (None, left)
        true = low, min(high, le), None, missing and missing_as
        false = max(low, math.nextafter(le, math.inf)), high, None, missing and not missing_as
        return (
            _new_range(true) if true[3] or low <= true[1] else None,
            _new_range(false) if false[3] or false[0] <= high else None,
        )

    def point_in(self, region: Region) -> Point | None:
        """A point of the region that keeps every constraint, or None if there is none."""
        stack = [(dict(region), self._rules)]
        while stack:
            self.poll()
            current, rules = stack.pop()
            unsettled = []
            for rule in rules:
                conditions, least, most = rule
                true, undecided = self._count(current, conditions)
                if true > most or true + len(undecided) < least:
                    break
                if true == most or true + len(undecided) == least:
                    # No freedom is left. Conditions on one feature may still clash.
                    if not self._impose(current, undecided, holds=true != most):
                        break
                elif true < least or true + len(undecided) > most:
                    unsettled.append(rule)
            else:
                if not unsettled:
                    return {
                        f.name: _plainest(f, current.get(f.name, self.whole[f.name]))
                        for f in self.domain.features
                    }
                if len(unsettled) < len(rules):
                    stack.append((current, unsettled))
                    continue
                choice = self._count(current, unsettled[0][0])[1][:1]
                for holds in (True, False):
                    branch = dict(current)
                    self._impose(branch, choice, holds)
                    stack.append((branch, unsettled))
        return None

    def conditions_of(self, region: Region) -> Iterator[Condition]:
        """Tests that together hold exactly on the region."""
        for name, (low, high, values, missing) in region.items():
            feature, whole = self.domain.by_name[name], self.whole[name]
            if not region[name].has_values:
                yield Condition(Test(name, is_missing=True), True)
            elif region[name][:3] == whole[:3]:
                if missing != whole.missing:
                    yield Condition(Test(name, is_missing=True), False)
            elif values is not None:
                listed = tuple(value for value in feature.values if value in values)
                yield Condition(Test(name, values=listed, missing_as=missing), True)
            elif feature.type == "boolean":
                yield Condition(
                    Test(name, missing_as=whole.missing and missing == bool(low)), bool(low)
                )
            else:
                if low > whole.low:
                    below = low - 1 if feature.is_whole else math.nextafter(low, -math.inf)
                    yield Condition(
                        Test(name, below, missing_as=whole.missing and not missing), False
                    )
                if high < whole.high:
                    yield Condition(Test(name, high, missing_as=missing), True)

    def _count(
        self, region: Region, conditions: Iterable[Condition]
    ) -> tuple[int, list[Condition]]:
        """How many of the conditions hold on all of the region, and which on only a part."""
        true, undecided = 0, []
        for condition in conditions:
            if self.narrow(region, condition.test, not condition.outcome) is None:
                true += 1
            elif self.narrow(region, *condition) is not None:
                undecided.append(condition)
        return true, undecided

    def _impose(self, region: dict[str, Range], conditions: list[Condition], holds: bool) -> bool:
        for test, outcome in conditions:
            narrowed = self.narrow(region, test, outcome == holds)
            if narrowed is None:
                return False
            region[test.feature] = narrowed
        return True


def _plainest(feature: Feature, left: Range) -> Value | None:
    """The value nearest to 0, a whole number if there is one, or the first category."""
    if not left.has_values:
        return None
    if left.values is not None:
        return next(value for value in feature.values if value in left.values)
    if left.low <= 0 <= left.high:
        return feature.value_of(0)
    whole = math.ceil(left.low) if left.low > 0 else math.floor(left.high)
    # The open end of a real range is an awkward float, so prefer the closed one.
    return feature.value_of(whole if left.low <= whole <= left.high else left.high)
