"""Which columns of a dataframe LightGBM's `pandas_categorical` belongs to.

A model lists the categories of each pandas category column, in order, but not the columns. As a
rule they are its categorical features. But it treats an ordered category as a number, and may be
told that a column of integers is categorical. The ranges that it saw in training mostly tell.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from exactree.model.errors import InputError, quote

KEY = "pandas_categorical_columns"
_MOST_READINGS = 5000


class Seen(NamedTuple):
    """A column in training: its least and greatest value or code, if they may all be codes."""

    name: str
    is_categorical: bool
    low: float
    high: float
    may_be_codes: bool


class Reading(NamedTuple):
    """If it is not `certain`, rows that need another reading are outside its domain."""

    columns: tuple[int, ...]
    certain: bool = True
    closes_numbers: bool = False


def reading_of(lists: Sequence[list[Any]], columns: Sequence[Seen]) -> Reading:
    scores = [[_score(listed, column) for column in columns] for listed in lists]
    usual = tuple(at for at, column in enumerate(columns) if column.is_categorical)
    readings = list(itertools.islice(_readings(scores), _MOST_READINGS))
    if len(readings) == 1:
        return Reading(readings[0])
    is_complete = len(readings) < _MOST_READINGS
    if not is_complete:
        fits = len(usual) == len(lists) and all(s[at] for s, at in zip(scores, usual, strict=True))
        readings = [usual] * fits

    def total(reading: tuple[int, ...]) -> int:
        return sum(row[at] for row, at in zip(scores, reading, strict=True))

    best, *rivals = sorted(readings, key=total, reverse=True) or [()]
    has_numbers = any(not isinstance(value, str) for listed in lists for value in listed)
    if (
        not readings
        or (rivals and total(rivals[0]) == total(best))
        or (has_numbers and not is_complete)
        or not all(_tells_apart(best, rival, lists, columns) for rival in rivals)
    ):
        example = [columns[at].name for at in best]
        raise InputError(
            "it does not say which columns were pandas categories; name them in order, as in "
            f"booster.dump_model() | {{{quote(KEY)}: [{', '.join(map(quote, example))}]}}, "
            f"or in a last line {KEY}:[…] of its text file"
        )
    closes = not all(_by_words(best, rival, lists) for rival in rivals)
    return Reading(best, best == usual and not closes, closes)


def _score(listed: list[Any], column: Seen) -> int:
    """How well a column fits a list of categories, or 0 if it cannot have had them."""
    if not column.may_be_codes or column.high >= len(listed):
        return 0
    if column.is_categorical:
        return 3 if column.high == len(listed) - 1 else 2
    if (column.low, column.high) != (0, len(listed) - 1):
        return 1
    if len(listed) == 2 or listed == sorted(listed):
        return 2
    # pandas sorts the categories unless it is given an order, but Arrow keeps words as it met them.
    return 3 if isinstance(listed[0], str) else 4


def _readings(scores: list[list[int]]) -> Iterator[tuple[int, ...]]:
    """Each way to give the lists, in order, to columns that fit them."""
    choices: list[list[int]] = []
    end = len(scores[0])
    for row in reversed(scores):  # a list must leave room for those after it
        choices.insert(0, [at for at in range(end) if row[at]])
        end = max(choices[0], default=0)
    stack: list[tuple[int, ...]] = [()]
    while stack:
        begun = stack.pop()
        if len(begun) == len(scores):
            yield begun
        else:
            stack += [(*begun, at) for at in choices[len(begun)] if not begun or at > begun[-1]]


def _by_words(ours: tuple[int, ...], rival: tuple[int, ...], lists: Sequence[list[Any]]) -> bool:
    """Whether the rival has words in a column where we take only numbers."""
    return any(
        at not in ours and all(isinstance(v, str) and not v[-1:].isdigit() for v in listed)
        for at, listed in zip(rival, lists, strict=True)
    )


def _tells_apart(
    ours: tuple[int, ...],
    rival: tuple[int, ...],
    lists: Sequence[list[Any]],
    columns: Sequence[Seen],
) -> bool:
    """Whether the rival's rows would be refused under our reading, or predicted alike."""
    if _by_words(ours, rival, lists):
        return True
    moved = [(at, listed) for at, to, listed in zip(ours, rival, lists, strict=True) if at != to]
    if all(listed == list(range(len(listed))) for _, listed in moved):
        return True
    return any(
        at not in rival
        and not any(str(v).removesuffix(".0") in _codes(columns[at]) for v in listed)
        for at, listed in moved
    )


def _codes(column: Seen) -> set[str]:
    return set(map(str, range(int(column.high) + 1)))
