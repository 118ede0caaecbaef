"""Reads claims about a model, and says by the model's own arithmetic whether points break them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.claims import Bound, Change, Claim, Then
from exactree.formats import expect
from exactree.formats.domain_file import named_feature, read_condition
from exactree.model.columns.spellings import spelling
from exactree.model.domain import Columns, Condition
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Value
from exactree.model.forest import Forest, Model, has_outputs, require_outputs

_DIRECTIONS = {"increasing": 1, "decreasing": -1}
_BOUNDS = {"at_most": 1, "at_least": -1}


def read_claim(raw: Any, model: Model, of_score: bool) -> list[Claim]:
    """Its parts, all of which must hold."""
    keys = expect.entries(raw, "claim", (), ("monotone", "ignores", "if", "then", *_BOUNDS)).keys()
    if keys == {"monotone"} or keys == {"ignores"}:
        if of_score:
            _require_a_score(model, "keep")
        read = _read_monotone if "monotone" in keys else _read_ignores
        return [*read(raw, model, of_score)]
    if not (keys - {"if"} == {"then"} or {*_BOUNDS} >= keys - {"if"} > set()):
        forms = '"monotone", or "ignores", or "if" with "then", "at_most" or "at_least"'
        raise InputError(f"a claim has {forms}", "claim")
    tests = enumerate(expect.items(raw.get("if", []), "claim.if", may_be_empty=True))
    conditions = tuple(_read_premise(t, model, f"claim.if[{at}]") for at, t in tests)
    if "then" in keys:
        return [Then(conditions, named_label(raw["then"], model, "claim.then"))]
    _require_a_score(model, "claim")
    bounds = (key for key in _BOUNDS if key in keys)
    return [Bound(conditions, _BOUNDS[k], expect.number(raw[k], f"claim.{k}")) for k in bounds]


def _read_premise(raw: Any, model: Model, place: str) -> Condition:
    """A missing value is neither above nor below anything, unless `missing_as` says so."""
    if isinstance(raw, dict) and "is_missing" not in raw:
        raw = {"missing_as": raw.get("not") is True, **raw}
    return read_condition(raw, model.domain, place)


def named_label(raw: Any, model: Model, place: str) -> Value:
    """On a command line 1 and "1" are spelled alike, so a label matches by its spelling too."""
    if model.task == "regression":
        raise InputError('a regression has no labels; bound it with "at_most" or "at_least"', place)
    wanted, labels = expect.scalar(raw, place), model.classes
    same = [label for label in labels if label == wanted]
    same = same or [label for label in labels if spelling(label) == spelling(wanted)]
    if len(same) != 1:
        listed = ", ".join(map(quote, labels[:10]))
        if len(labels) > 10:
            listed += ", …"
        raise InputError(f"{quote(wanted)} is not one of the model's labels, {listed}", place)
    return same[0]


def scores_on(model: Model, columns: Columns, height: int) -> NDArray[np.float64]:
    """The regression total, or the greater label's total minus the other's."""
    plus, minus = _terms_of_scores(model, columns, height)
    return plus - minus


def _exact_scores(model: Model, columns: Columns, height: int) -> NDArray[np.complex128]:
    """Give each score with, as its imaginary part, what the subtraction rounds off (Knuth's
    two-sum). NumPy orders such numbers by their real parts first, and so as the exact scores."""
    plus, minus = _terms_of_scores(model, columns, height)
    scores = plus - minus
    taken = plus - scores
    return scores + 1j * ((plus - (scores + taken)) + (taken - minus))


def _terms_of_scores(model: Model, columns: Columns, height: int) -> tuple[Any, Any]:
    if isinstance(model, Forest):
        totals = model.totals(columns, height).astype(np.float64)
    elif model.task == "regression":
        totals = model.predict_codes(columns, height).astype(np.float64)[:, None]
    else:
        totals = model.shares()[model.leaf_indices(columns, height)]
    if model.task == "regression":
        return totals[:, 0], 0.0
    greater = int(model.classes[1] > model.classes[0])  # type: ignore[operator]
    return totals[:, greater], totals[:, 1 - greater]


def has_a_score(model: Model) -> bool:
    return has_outputs(model) and (model.task == "regression" or len(model.classes) == 2)


def broken_at(
    claim: Claim, model: Model, point: Columns, versus: Columns, height: int
) -> NDArray[np.bool_]:
    """For each row, whether it breaks the claim. Only a `Change` looks at `versus`."""
    if isinstance(claim, Change):
        before, after = (
            _exact_scores(model, columns, height)
            if claim.of_score
            else model.predict_codes(columns, height)
            for columns in (point, versus)
        )
        if claim.direction:
            [name] = claim.features
            falls = after < before if claim.direction > 0 else after > before
            broken = np.asarray(falls, np.bool_) & (point[name] < versus[name])
        else:
            broken = np.asarray(before != after, np.bool_)
        for name in point.keys() - claim.features:
            broken &= (point[name] == versus[name]) | np.isnan(point[name]) & np.isnan(versus[name])
        return broken
    if isinstance(claim, Then):
        labels = model.predict_codes(point, height).tolist()
        broken = np.array([label != claim.label for label in labels], np.bool_)
    else:
        broken = claim.sign * scores_on(model, point, height) > claim.sign * claim.limit
    for test, outcome in claim.conditions:
        broken &= test.holds(model.domain.by_name[test.feature], point[test.feature]) == outcome
    return broken


def _require_a_score(model: Model, place: str) -> None:
    with placed(place):
        require_outputs(model)
    if not has_a_score(model):
        cause = (
            f"only a regression or two labels give a score, and this model has {len(model.classes)}"
        )
        raise InputError(cause, place)


def _read_monotone(raw: Any, model: Model, of_score: bool) -> list[Change]:
    if not isinstance(ways := raw["monotone"], dict) or not ways:
        raise InputError('expected an object such as {"income": "increasing"}', "claim.monotone")
    changes = []
    for name, way in ways.items():
        if named_feature(name, model.domain, "claim.monotone").type == "categorical":
            raise InputError(f"{quote(name)} is categorical, and has no order", "claim.monotone")
        direction = _DIRECTIONS[expect.choice(way, f"claim.monotone.{name}", _DIRECTIONS)]
        changes.append(Change((name,), direction, of_score))
    return changes


def _read_ignores(raw: Any, model: Model, of_score: bool) -> list[Change]:
    listed = expect.items(raw["ignores"], "claim.ignores")
    names = (named_feature(name, model.domain, "claim.ignores").name for name in listed)
    return [Change(tuple(dict.fromkeys(names)), 0, of_score)]
