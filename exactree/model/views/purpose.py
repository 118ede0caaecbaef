"""What a fitted tree is for, which decides how it is printed and measured."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from exactree.model.feature import Value

KEY = "fitted"  # in a tree's `meta`


class Purpose(NamedTuple):
    """The options of its fit that a reader must know. Most trees have none but the defaults.

    `loss` is set where the output is no plain label or mean: "poisson", "gamma", "survival" or
    "cost_columns". With `is_weighted_by_class`, leaves' scores are shares of weights, and no
    probabilities. `covariates` are the columns by which a treatment's arms were compared.
    `asked` has the limits on rates that were asked for, if the automatic fit tightened them.
    """

    loss: str | None = None
    positive: Value | None = None
    is_taught: bool = False
    is_weighted_by_class: bool = False
    exposure: str | None = None
    event: str | None = None
    treatment: str | None = None
    better: str = "higher"
    covariates: list[str] | None = None
    asked: dict[str, dict[str, float]] | None = None

    @classmethod
    def of(cls, meta: Mapping[str, Any]) -> "Purpose":
        """Anyone may write to `meta`, so an entry of the wrong type is passed over."""
        recorded = meta.get(KEY)
        if not isinstance(recorded, dict):
            return cls()
        typed = {k: v for k, v in recorded.items() if isinstance(v, _TYPES.get(k, ()))}
        if not all(map(_is_rates, typed.get("asked", {}).values())):
            del typed["asked"]
        return cls(**typed)

    def to_meta(self) -> dict[str, Any]:
        defaults = self._field_defaults
        given = {
            k: v for k, v in self._asdict().items() if v is not defaults[k] and v != defaults[k]
        }
        return {KEY: given} if given else {}


def _is_rates(limits: Any) -> bool:
    return isinstance(limits, dict) and all(isinstance(v, int | float) for v in limits.values())


_TYPES: dict[str, Any] = dict.fromkeys(Purpose._fields, str) | {
    "positive": str | int | float,
    "is_taught": bool,
    "is_weighted_by_class": bool,
    "covariates": list,
    "asked": dict,
}
