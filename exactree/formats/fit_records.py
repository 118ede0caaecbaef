"""Reads what a tree file records of its fit: `meta.fitted`, and each leaf's `meta.observed`."""

from collections.abc import Callable
from typing import Any

from exactree.formats import expect
from exactree.model.errors import InputError
from exactree.model.nodes import Effect, Observed

_LOSSES = ("poisson", "gamma", "survival", "cost_columns")
_RATES = ("sensitivity", "specificity", "precision", "npv", "share")
_OF_A_PURPOSE: dict[str, Callable[[Any, str], object]] = {
    "loss": lambda raw, place: expect.choice(raw, place, _LOSSES),
    "better": lambda raw, place: expect.choice(raw, place, ("higher", "lower")),
    "positive": expect.scalar,
    "asked": lambda raw, place: _require_limits(raw, place),
    "covariates": lambda raw, place: [
        expect.text(name, place) for name in expect.items(raw, place, True)
    ],
    **dict.fromkeys(("is_taught", "is_weighted_by_class"), expect.flag),
    **dict.fromkeys(("exposure", "event", "treatment"), expect.text),
}


def require_purpose(raw: Any, place: str) -> None:
    """Refuse a bad value under a known key. `meta` is free, so anything else is passed over."""
    for key, require in _OF_A_PURPOSE.items():
        if isinstance(raw, dict) and key in raw:
            require(raw[key], f"{place}.{key}")


def _require_limits(raw: Any, place: str) -> None:
    for option, rates in expect.entries(raw, place, (), ("at_least", "at_most")).items():
        inner = f"{place}.{option}"
        for rate, limit in expect.entries(rates, inner, (), _RATES).items():
            _share(limit, f"{inner}.{rate}")


def read_observed(raw: dict[str, Any], place: str, counts: int) -> Observed:
    """Read a leaf's record. `counts` says how many counts the leaf has."""
    read: dict[str, Any] = {}
    if "shares" in raw:
        inner = f"{place}.shares"
        read["shares"] = tuple(_share(each, inner) for each in expect.items(raw["shares"], inner))
        if len(read["shares"]) != counts:
            raise InputError("expected one share for each of the leaf's counts", inner)
    for key in sorted(raw.keys() & {"mean", "total", "exposure"}):
        read[key] = expect.number(raw[key], f"{place}.{key}")
        if key != "mean" and read[key] < 0:
            raise InputError("expected a number that is not negative", f"{place}.{key}")
    if "curve" in raw:
        inner = f"{place}.curve"
        read["curve"] = tuple(_point(p, inner) for p in expect.items(raw["curve"], inner, True))
    if "effect" in raw:
        read["effect"] = _effect(raw["effect"], f"{place}.effect")
    return Observed(**read)


def _share(raw: Any, place: str) -> float:
    if not 0 <= (share := expect.number(raw, place)) <= 1:
        raise InputError("expected a share from 0 to 1", place)
    return share


def _point(raw: Any, place: str) -> tuple[float, float]:
    if len(expect.items(raw, place)) != 2:
        raise InputError("expected pairs of a time and a share", place)
    return expect.number(raw[0], place), _share(raw[1], place)


def _effect(raw: Any, place: str) -> Effect:
    expect.entries(raw, place, Effect._fields)
    arms = [expect.scalar(raw[key], f"{place}.{key}") for key in Effect._fields[:2]]
    numbers = [expect.number(raw[key], f"{place}.{key}") for key in Effect._fields[2:]]
    effect = Effect._make([*arms, *numbers])
    if not effect.low <= effect.value <= effect.high:
        raise InputError("its value must lie between low and high", place)
    return effect
