"""From a forest's totals to probabilities."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError
from exactree.model.feature import Value

LinkKind = Literal["softmax", "share", "logistic", "identity", "step", "exp", "unknown"]


class Link(NamedTuple):
    """`softmax` and `share` (each total over their sum) compare the totals, and `step` gives all
    to the largest. `logistic` and `identity` take each total alone; of two labels they take the
    second's, and the first gets the rest. `exp` is for a regression. The totals are first
    multiplied by `scale`. Under `unknown` the totals give the label, and nothing else.
    """

    kind: LinkKind
    scale: float = 1.0

    @classmethod
    def read(cls, raw: Any) -> "Link | None":
        """None unless it is what `_asdict` gives."""
        if not isinstance(raw, dict) or raw.keys() != set(cls._fields):
            return None
        is_scale = type(raw["scale"]) in (int, float) and 0 < raw["scale"] < 1e300
        return cls(**raw) if is_scale and raw["kind"] in get_args(LinkKind) else None

    def require_known(self) -> None:
        if self.kind == "unknown":
            raise InputError(
                "only the labels of this model are known: its CalibratedClassifierCV has a curve "
                "that no link follows, so it has no probabilities or scores here"
            )

    def __call__(self, totals: NDArray[np.floating]) -> NDArray[np.float64]:
        """Both are [row, label]."""
        self.require_known()
        scaled = totals.astype(np.float64) * self.scale
        if self.kind == "step":
            return np.eye(scaled.shape[1])[scaled.argmax(axis=1)]
        if self.kind == "exp":
            return np.vectorize(math.exp, [np.float64])(np.minimum(scaled, 709))
        if self.kind == "softmax":
            scaled = np.exp(scaled - scaled.max(axis=1, keepdims=True))
        if self.kind in ("softmax", "share"):
            scaled[~scaled.any(axis=1)] = 1
            # Added in sorted order, the sum is the same however the labels are listed.
            return scaled / np.sort(scaled, axis=1).sum(axis=1, keepdims=True)
        if self.kind == "logistic":
            # NumPy's exp may round a number by where it stands in the array.
            scaled = np.vectorize(_logistic, [np.float64])(scaled)
        if scaled.shape[1] == 2:
            scaled[:, 0] = 1 - scaled[:, 1]
        return scaled


def _logistic(total: float) -> float:
    return 1 / (1 + math.exp(min(-total, 700)))


def by_sorted_label(shares: NDArray[np.float64], labels: Sequence[Value]) -> NDArray[np.float64]:
    return shares[:, sorted(range(len(labels)), key=labels.__getitem__)]


def require_labels(task: str) -> None:
    if task == "regression":
        raise InputError("a regression model gives numbers, and has no probabilities")
