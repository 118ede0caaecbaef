"""Holds advice, as it is printed, to the model and to what was allowed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.columns.codes import encode
from exactree.model.domain import Columns, Domain
from exactree.model.errors import InputError, InternalError
from exactree.model.feature import Value
from exactree.model.forest import Model, has_outputs
from exactree.model.table import as_column

# A float32's noise, as a share of its value. A person's own value may carry it.
_NOISE = 2.0**-23


def decisions(
    model: Model, columns: Columns, height: int, label: Value, cutoff: float | None
) -> tuple[list[Value], list[float | None]]:
    """Give each row's label, and its probability of `label` if the model has probabilities.

    Under a cutoff, a row that falls short gets the likeliest of the other labels.
    """
    if not has_probabilities(model):
        return model.predict_codes(columns, height).tolist(), [None] * height
    labels: list[Any] = model.classes
    labels, shares = sorted(labels), model.proba_codes(columns, height)
    chances = shares[:, labels.index(label)].tolist()
    if cutoff is None:
        return model.predict_codes(columns, height).tolist(), chances
    shares[:, labels.index(label)] = np.where(np.array(chances) >= cutoff, np.inf, -np.inf)
    return [labels[at] for at in shares.argmax(axis=1).tolist()], chances


def has_probabilities(model: Model) -> bool:
    """A lone tree may hold scores that are none, and a wrapper may hide them."""
    try:
        return has_outputs(model) and (not hasattr(model, "shares") or len(model.shares()) > 0)
    except InputError:
        return False


@dataclass(frozen=True)
class Terms:
    """What advice must keep to.

    `actions` has each column that may change, with its `direction`, `most`, `step` and `to`.
    `spans` has the ends of the data's values in each column with an order.
    """

    model: Model
    domain: Domain
    label: Value
    cutoff: float | None
    actions: Mapping[str, Mapping[str, Any]]
    spans: Mapping[str, tuple[float, float]]
    relations: Sequence[tuple[str, str]]
    max_changes: int | None

    def probabilities_after(
        self, before: Columns, advice: Sequence[Mapping[str, Value]]
    ) -> list[float | None]:
        """Apply each piece to its row of `before`. Raise unless all are allowed, and work."""
        after = {name: codes.copy() for name, codes in before.items()}
        for name in {name for changes in advice for name in changes}:
            rows = [at for at, changes in enumerate(advice) if name in changes]
            after[name][rows] = self._read(name, [advice[at][name] for at in rows])
            for at in rows:
                if not self._allows(name, before[name][at], after[name][at]):
                    raise InternalError(f"the advice {advice[at]} may not change {name} so")
        labels, chances = decisions(self.model, after, len(advice), self.label, self.cutoff)
        broken = self.domain.broken_rules(after, len(advice))
        for at, changes in enumerate(advice):
            too_many = self.max_changes is not None and len(changes) > self.max_changes
            out_of_order = any(
                (a in changes or b in changes) and after[a][at] > after[b][at]
                for a, b in self.relations
            )
            if labels[at] != self.label or broken[:, at].any() or too_many or out_of_order:
                raise InternalError(f"the advice {changes} fails, or breaks a rule")
        return chances

    def without_steps(self) -> "Terms":
        """Give the terms for advice that was rounded for print, and so may lie off its step."""
        actions = {name: {**action, "step": None} for name, action in self.actions.items()}
        return replace(self, actions=actions)

    def _read(self, name: str, values: Sequence[Value]) -> NDArray[np.float64]:
        try:
            return encode(self.model.domain.by_name[name], as_column(values))
        except InputError as error:
            raise InternalError(f"the model refuses the advice: {error}") from None

    def _allows(self, name: str, old: float, new: float) -> bool:
        if name not in self.actions or math.isnan(new) or new == old:
            return False
        action, (low, high) = self.actions[name], self.spans.get(name, (new, new))
        if action["to"] is not None and new not in self._read(name, action["to"]):
            return False
        goes = {"any": True, "up": new > old, "down": new < old}[action["direction"]]
        if not (goes and low <= new <= high):
            return False
        if action["most"] is None and action["step"] is None:
            return True
        if math.isnan(old):
            return False
        change = abs(_written(new) - _written(old))
        noise = _NOISE * abs(old) + 1e-14 * max(abs(low), abs(high))
        if action["most"] is not None and change > _written(action["most"]) + noise:
            return False
        step = _written(action["step"]) if action["step"] else change
        return bool(abs(change - round(change / step) * step) <= noise)


def _written(number: float) -> Fraction:
    return Fraction(repr(float(number)))


def require_variety(advice: Sequence[Mapping[str, Value]]) -> None:
    """No piece changes all the columns that an earlier one does."""
    for at, changes in enumerate(advice):
        if any(earlier.keys() <= changes.keys() for earlier in advice[:at]):
            raise InternalError(f"the advice {changes} includes an earlier piece")
