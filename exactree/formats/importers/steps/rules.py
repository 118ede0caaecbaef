"""What the tests of a derived column say of its raw column."""

import math
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.formats.importers.steps.derived import Derived, Function, Values, as_values, gaps_of
from exactree.model.errors import InputError, quote
from exactree.model.feature import Feature
from exactree.model.nodes import Test

_LARGEST = sys.float_info.max
_MOST_PIECES = 200
_SIGN = np.int64(-(2**63))


class Same(NamedTuple):
    """The test is this one of the raw column, or its opposite."""

    test: Test
    is_opposite: bool


class Pieces(NamedTuple):
    """The test has `outcomes[i]` up to `ends[i]`. The last end is infinite."""

    feature: Feature
    ends: tuple[float, ...]
    outcomes: tuple[bool, ...]
    if_missing: bool


# A boolean is the outcome of a test that has only one.
Rule = Same | Pieces | bool


def codes_for(inner: Feature, values: Values) -> NDArray[np.float64]:
    """As the trees read a derived column. A category that they refuse is -1."""
    if inner.type != "categorical":
        return _finite(values)
    unseen = -1 if inner.unseen_as is None else inner.codes[inner.unseen_as]
    codes = [inner.codes.get(value, unseen) for value in values.tolist()]
    return np.where(gaps_of(values), np.nan, codes)


def rules_for(tests: Sequence[Test], inner: Feature, column: Derived, raw: Feature) -> list[Rule]:
    if raw.is_numeric:
        return _on_numbers(tests, inner, column, raw)
    values = raw.values or (False, True)
    codes = codes_for(inner, column.of(as_values([*values, *[math.nan] * raw.missing])))
    return [_on_categories(test.holds(inner, codes).tolist(), raw) for test in tests]


def _on_categories(outcomes: list[bool], raw: Feature) -> Rule:
    if len(set(outcomes)) == 1:
        return outcomes[0]
    if_missing = raw.missing and outcomes.pop()
    if len(set(outcomes)) == 1:
        return Same(Test(raw.name, is_missing=True), not if_missing)
    # The side that is listed is the one without the unseen categories, or else the smaller.
    side = 2 * sum(outcomes) <= len(outcomes)
    if raw.type == "boolean":
        side = outcomes[1]
    elif raw.unseen_as is not None:
        side = not outcomes[raw.codes[raw.unseen_as]]
    listed = tuple(v for v, way in zip(raw.values, outcomes, strict=False) if way == side)
    missing_as = raw.missing and if_missing == side
    return Same(Test(raw.name, values=listed or None, missing_as=missing_as), not side)


def _on_numbers(tests: Sequence[Test], inner: Feature, column: Derived, raw: Feature) -> list[Rule]:
    ends = [_LARGEST]
    for function, level in column.breaks:
        ends = sorted({*ends, *crossings(function, ends, np.array([level])).ravel().tolist()})
        if len(ends) > _MOST_PIECES:
            cause = f"more than {_MOST_PIECES // 2} of its numbers are treated apart"
            raise InputError(cause, f"column {quote(raw.name)}")
    # [test, place]: the places between which the test has one outcome
    places = np.tile(ends, (len(tests), 1))
    if column.kind != "levels":
        levels = np.array([0.5 if test.le is None else test.le for test in tests])
        places = np.sort(np.hstack([places, crossings(column.of, ends, levels).T]))
    if raw.is_whole:
        places = np.floor(places)
    tried = np.hstack([places, np.full((len(tests), 1), np.nan)])
    codes = codes_for(inner, column.of(tried.ravel())).reshape(tried.shape)
    return [
        _shortest(raw, row, test.holds(inner, own).tolist())
        for test, row, own in zip(tests, places.tolist(), codes, strict=True)
    ]


def _shortest(raw: Feature, places: list[float], outcomes: list[bool]) -> Rule:
    if_missing = outcomes.pop()
    changes = [at for at, (here, after) in enumerate(pairwise(outcomes)) if here != after]
    ends = [int(places[at]) if raw.is_whole else places[at] for at in changes]
    first = outcomes[0]
    if len(ends) > 1:
        ways = (*(outcomes[at] for at in changes), outcomes[-1])
        return Pieces(raw, (*ends, math.inf), ways, if_missing)
    if ends:
        missing_as = raw.missing and if_missing == first
        return Same(Test(raw.name, le=ends[0], missing_as=missing_as), not first)
    if raw.missing and if_missing != first:
        return Same(Test(raw.name, is_missing=True), first)
    return first


def crossings(function: Function, ends: list[float], levels: Values) -> NDArray[np.float64]:
    """[piece, level]: the last number of the piece at which `function ≤ level` has the outcome
    that it has at the piece's start. The function must be monotone on each piece."""
    last = _ranks(np.array(ends))
    first = np.r_[_ranks(np.array([-_LARGEST])), last[:-1] + 1]
    low, high = first.repeat(len(levels)), last.repeat(len(levels))
    wanted = np.tile(levels, len(ends))

    def is_below(ranks: NDArray[np.int64]) -> NDArray[np.bool_]:
        return _finite(function(_numbers(ranks))) <= wanted

    at_start = is_below(low)
    while (low < high).any():
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)  # the sum would overflow
        is_same = is_below(middle) == at_start
        low, high = np.where(is_same, middle, low), np.where(is_same, high, middle - 1)
    return _numbers(low).reshape(len(ends), len(levels))


def _finite(values: Values) -> NDArray[np.float64]:
    """A number that overflows on the way goes where the largest number goes."""
    return values.astype(np.float64).clip(-_LARGEST, _LARGEST)


def _ranks(numbers: NDArray[np.float64]) -> NDArray[np.int64]:
    """Integers in the order of the floats, one apart for neighbours."""
    bits = numbers.view(np.int64)
    return np.where(bits < 0, -(bits ^ _SIGN), bits)


def _numbers(ranks: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.where(ranks < 0, -ranks | _SIGN, ranks).view(np.float64)
