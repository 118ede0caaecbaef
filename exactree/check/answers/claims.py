"""Reads claims about a model, and says by the model's own arithmetic whether points break them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.claims import Bound, Change, Claim, Then
from exactree.formats import expect
from exactree.formats.domain_file import named_feature, read_condition
from exactree.model.columns.codes import spelled_position
from exactree.model.columns.spellings import spelling
from exactree.model.domain import Columns, Condition
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Value
from exactree.model.forest import Forest, Model, has_outputs, require_outputs
from exactree.model.nodes import Leaf

_DIRECTIONS = {"increasing": 1, "decreasing": -1}
_BOUNDS = {"at_most": 1, "at_least": -1}


def read_claim(raw: Any, model: Model, of_score: bool) -> list[Claim]:
    """Its parts, all of which must hold."""
    keys = expect.entries(raw, "claim", (), ("monotone", "ignores", "if", "then", *_BOUNDS)).keys()
    if keys == {"monotone"} or keys == {"ignores"}:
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


def keyed_label(key: Any, model: Model, place: str) -> Value:
    """Find the label that is a key of an object. In JSON that is text, whatever its type."""
    try:
        return model.classes[spelled_position(model.classes, str(key), place)]
    except InputError:
        return named_label(key, model, place)


def scores_on(model: Model, columns: Columns, height: int) -> NDArray[np.float64]:
    """The regression total, or the greater label's total minus the other's."""
    plus, minus = _terms_of_scores(model, columns, height)
    return plus - minus


def _outputs_of(claim: Change, model: Model, columns: Columns, height: int) -> NDArray[Any]:
    """Give for each row what the claim compares."""
    if claim.factors:
        totals = _totals(model, columns, height)
        terms = {factor: totals[:, at] for at, factor in claim.factors}
        return _exact_difference(terms.get(1, 0.0), terms.get(-1, 0.0))
    if claim.of_score:
        return _exact_difference(*_terms_of_scores(model, columns, height))
    said = model.predict_codes(columns, height)
    return said if claim.label is None else np.array([x == claim.label for x in said.tolist()])


def _exact_difference(plus: Any, minus: Any) -> NDArray[np.complex128]:
    """Give each score with, as its imaginary part, what the subtraction rounds off (Knuth's
    two-sum). NumPy orders such numbers by their real parts first, and so as the exact scores."""
    scores = plus - minus
    taken = plus - scores
    return scores + 1j * ((plus - (scores + taken)) + (taken - minus))


def _totals(model: Model, columns: Columns, height: int) -> NDArray[np.float64]:
    if isinstance(model, Forest):
        return model.totals(columns, height).astype(np.float64)
    if model.task == "regression":
        return model.predict_codes(columns, height).astype(np.float64)[:, None]
    return model.shares()[model.leaf_indices(columns, height)]


def _terms_of_scores(model: Model, columns: Columns, height: int) -> tuple[Any, Any]:
    totals = _totals(model, columns, height)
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
        before, after = (_outputs_of(claim, model, side, height) for side in (point, versus))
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
        place = f"claim.monotone.{name}"
        if isinstance(way, dict) and way:
            changes += [_of_a_label(name, *each, model, of_score) for each in way.items()]
            continue
        if of_score:
            _require_a_score(model, "keep")
        changes.append(
            Change((name,), _DIRECTIONS[expect.choice(way, place, _DIRECTIONS)], of_score)
        )
    return changes


def _of_a_label(name: str, key: Any, way: Any, model: Model, of_score: bool) -> Change:
    place = f"claim.monotone.{name}"
    if model.task == "regression":
        raise InputError('a regression has no labels; write "increasing" or "decreasing"', place)
    at = model.classes.index(keyed_label(key, model, place))
    direction = _DIRECTIONS[expect.choice(way, f"{place}.{key}", _DIRECTIONS)]
    with placed(place):
        factors = _factors_of_a_probability(model, at) if of_score else ()
    return Change((name,), direction, of_score, model.classes[at], factors)


def _factors_of_a_probability(model: Model, at: int) -> tuple[tuple[int, int], ...]:
    """Give the sum of totals of which a label's probability is an increasing function."""
    if not isinstance(model, Forest):
        return ((at, 1),)
    require_outputs(model)
    kind, count = model.to_probabilities.kind, len(model.classes)
    if kind in ("logistic", "identity"):
        # Of two labels, these links read the second total, and give the first label the rest.
        return ((1, -1),) if (count, at) == (2, 0) else ((at, 1),)
    if kind == "softmax" and count == 2:
        return ((at, 1), (1 - at, -1))
    if kind == "share" and _has_a_constant_sum(model):
        return ((at, 1),)
    raise InputError(
        f"under this forest's link, {kind}, the probability of {quote(model.classes[at])} follows "
        'from no one sum of scores, so it cannot be proven monotone; keep="label" can be'
    )


def _has_a_constant_sum(forest: Forest) -> bool:
    """Say whether the scores of each tree's leaves have one positive sum, but for rounding."""
    rounding = len(forest.classes) * float(np.finfo(forest.precision).eps)
    for tree, table in zip(forest.trees, forest.scores, strict=True):
        sums = table[[isinstance(node, Leaf) for node in tree.nodes]].sum(axis=1, dtype=np.float64)
        if not np.ptp(sums) < 2 * rounding * sums.min():
            return False
    return True


def _read_ignores(raw: Any, model: Model, of_score: bool) -> list[Change]:
    if of_score:
        _require_a_score(model, "keep")
    listed = expect.items(raw["ignores"], "claim.ignores")
    names = (named_feature(name, model.domain, "claim.ignores").name for name in listed)
    return [Change(tuple(dict.fromkeys(names)), 0, of_score)]
