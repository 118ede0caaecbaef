"""Reads the arms, outcomes and chances of a trial, or of a treatment that was only observed."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.codes import encode, spelled_position
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value
from exactree.model.table import Column, Table

Reals = NDArray[np.float64]

MOST_ARMS = 100
_LARGEST_NUMBER = 1e100  # so that weighted sums of squares stay finite


class Trial(NamedTuple):
    """Each row's outcome, and the chance that it had of the arm that it got, if that is known.

    `scores[row, arm]` is an estimate of the row's outcome under each arm, once it has been made.
    """

    outcomes: Reals
    chances: Reals | None
    scores: Reals | None = None

    def take(self, rows: NDArray[np.intp]) -> "Trial":
        return Trial._make(None if each is None else each[rows] for each in self)


def numbers_of(column: Column, place: str, low: float = -_LARGEST_NUMBER) -> Reals:
    return encode(Feature(place, "real", min=low, max=_LARGEST_NUMBER), column)


def amounts_of(column: Column, place: str) -> Reals:
    """Read numbers, or truth values such as yes and no, which count as 1 and 0."""
    try:
        return encode(Feature(place, "boolean"), column)
    except InputError:
        return numbers_of(column, place)


def chances_of(
    given: str | Mapping[str, float] | None,
    table: Table,
    arms: Sequence[Value],
    received: NDArray[np.intp],
) -> tuple[Table, Reals | None]:
    """Read the option `propensity`, and give the table without its column."""
    if given is None:
        return table, None
    if isinstance(given, str):
        with placed("propensity"):
            table, column = table.split_off(given)
            chances = numbers_of(column, given)
        if len(wrong := np.flatnonzero((chances <= 0) | (chances > 1))):
            cause = f"{chances[wrong[0]]:g} is no chance above 0 and at most 1"
            raise InputError(cause, f"propensity, row {wrong[0] + 1}")
        return table, chances
    by_arm = np.full(len(arms), np.nan)
    for arm, chance in given.items():
        try:
            by_arm[spelled_position(arms, arm, "propensity")] = chance
        except InputError:
            raise InputError(f"the arm {quote(arm)} has no rows", "propensity") from None
    if np.isnan(by_arm).any():
        raise InputError(
            f"the arm {quote(arms[int(np.isnan(by_arm).argmax())])} has no chance", "propensity"
        )
    if not math.isclose(by_arm.sum(), 1, abs_tol=0.02):
        raise InputError(
            f"the arms' chances add up to {by_arm.sum():g}, and not to 1", "propensity"
        )
    return table, by_arm[received]


def require_arms(arms: Sequence[Value], received: NDArray[np.intp], weights: Reals) -> None:
    if not 2 <= len(arms) <= MOST_ARMS:
        raise InputError(f"must have 2 to {MOST_ARMS} arms, and has {len(arms)}", "treatment")
    rows = np.bincount(received, weights > 0, len(arms))
    if rows.min() < 2:
        cause = (
            f"the arm {quote(arms[int(rows.argmin())])} has {rows.min():g} of the rows that count"
        )
        raise InputError(f"{cause}, and needs at least 2", "treatment")
