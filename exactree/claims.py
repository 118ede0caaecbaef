"""The claims that can be made about a model, as plain data that engines and checks both read."""

from typing import NamedTuple

from exactree.model.domain import Condition
from exactree.model.feature import Value


class Change(NamedTuple):
    """Changing only these features never lowers (1), raises (-1) or alters (0) the output.

    With a direction there is one feature, which grows, and is never missing. With a `label`, the
    output is whether the model gives that label or, if `of_score`, its probability. That rises
    with the sum of the totals that `factors` lists, each as its position and 1 or -1.
    """

    features: tuple[str, ...]
    direction: int
    of_score: bool
    label: Value | None = None
    factors: tuple[tuple[int, int], ...] = ()


class Then(NamedTuple):
    """Every point that meets the conditions gets this label."""

    conditions: tuple[Condition, ...]
    label: Value


class Bound(NamedTuple):
    """At every point that meets the conditions, sign × score ≤ sign × `limit`."""

    conditions: tuple[Condition, ...]
    sign: int
    limit: float


Claim = Change | Then | Bound
