"""Turns what pydantic finds wrong with some options into one error, in the user's own terms."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from exactree.model.errors import InputError

_SHOULD = "input should be "


def refusal_for(faults: Sequence[Any], given: Mapping[str, Any], names: list[str]) -> InputError:
    """Name the first option that is wrong.

    Where a value may take several forms, there is a fault for each. The one that got furthest into
    the value is about the form that was meant, and those that got equally far are all told.
    """
    own = [fault for fault in faults if fault["loc"][:1] == faults[0]["loc"][:1]]
    places = [_place_of(fault, given) for fault in own]
    place = max(places, key=len)
    there = [fault for fault, each in zip(own, places, strict=True) if each == place]
    if there[0]["type"] == "extra_forbidden":
        is_option = len(place) == 1
        cause = (
            f"unknown option; the options are {', '.join(names)}" if is_option else "unknown key"
        )
    else:
        causes = list(dict.fromkeys(map(_cause_of, there)))
        forms = [each.removeprefix(_SHOULD) for each in causes if each.startswith(_SHOULD)]
        cause = _SHOULD + " or ".join(forms) if len(forms) == len(causes) else causes[0]
    return InputError(cause, ".".join(map(str, place)))


def _place_of(fault: Any, value: Any) -> list[Any]:
    """Keep the steps that lead into the user's value, and drop the names of types between them."""
    place = []
    for at, step in enumerate(fault["loc"]):
        if isinstance(value, Mapping):
            keys = [key for key in value if step in (key, str(key))]
        else:
            is_entry = isinstance(step, int) and isinstance(value, list | tuple | range)
            keys = [step] if is_entry and step < len(value) else []
        if keys:
            value = value[keys[0]]
        if keys or (fault["type"] == "missing" and at == len(fault["loc"]) - 1):
            place.append(step)
    return place


def _cause_of(fault: Any) -> str:
    said = re.sub(r" or instance of \w+| after validation", "", fault["msg"])
    said = said.removeprefix("Value error, ")
    return said[0].lower() + said[1:]
