"""Typed access to JSON data, with the place in every error."""

import math
from collections.abc import Collection
from typing import Any

from exactree.model.errors import InputError, quote
from exactree.model.feature import Value, require_one_type


def entries(
    raw: Any, place: str, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    if not isinstance(raw, dict):
        raise InputError(f"expected an object, not {quote(raw)}", place)
    for key in raw:
        if key not in required and key not in optional:
            known = ", ".join([*required, *optional])
            raise InputError(f"unknown key {quote(key)}; the keys here are {known}", place)
    for key in required:
        if key not in raw:
            raise InputError(f"the key {quote(key)} is missing", place)
    return raw


def items(raw: Any, place: str, may_be_empty: bool = False) -> list[Any]:
    if not isinstance(raw, list | tuple):
        raise InputError(f"expected a list, not {quote(raw)}", place)
    if not raw and not may_be_empty:
        raise InputError("the list is empty", place)
    return list(raw)


def flag(raw: Any, place: str) -> bool:
    if not isinstance(raw, bool):
        raise InputError(f"expected true or false, not {quote(raw)}", place)
    return raw


def text(raw: Any, place: str) -> str:
    if not isinstance(raw, str):
        raise InputError(f"expected text, not {quote(raw)}", place)
    if not raw.isascii() and any("\ud800" <= letter <= "\udfff" for letter in raw):
        raise InputError("the text holds half of a surrogate pair", place)
    return raw


def choice(raw: Any, place: str, choices: Collection[str]) -> Any:
    if not isinstance(raw, str) or raw not in choices:
        raise InputError(f"expected one of {', '.join(choices)}, not {quote(raw)}", place)
    return raw


def number(raw: Any, place: str) -> float:
    """A finite number that float64 holds exactly."""
    if isinstance(raw, float) and math.isfinite(raw):
        return raw
    if isinstance(raw, bool) or not isinstance(raw, int) or raw.bit_length() > 1023:
        raise InputError(f"expected a finite number, not {quote(raw)}", place)
    if float(raw) != raw:
        raise InputError(f"float64 cannot hold {quote(raw)} exactly", place)
    return raw


def scalar(raw: Any, place: str) -> Value:
    if isinstance(raw, str):
        return text(raw, place)
    if isinstance(raw, int) or (isinstance(raw, float) and math.isfinite(raw)):
        return raw
    raise InputError(f"expected text, a finite number or a boolean, not {quote(raw)}", place)


def distinct_scalars(raw: Any, place: str, may_be_empty: bool = False) -> tuple[Value, ...]:
    values = tuple(scalar(value, place) for value in items(raw, place, may_be_empty))
    require_one_type(values, "the values", place)
    if len(set(values)) < len(values):
        raise InputError("a value is listed twice", place)
    return values
