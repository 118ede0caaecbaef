"""The options and the result of `equivalent`."""

from typing import Any

from pydantic import (
    Field,
)

from exactree.model.feature import Value
from exactree.model.outline import plain
from exactree.problem.forests.prove import EngineOptions
from exactree.problem.options import FunctionOptions, Keep, WantsCertificate
from exactree.problem.results import Certificate, Facts, UnderConditions, YesOrNo


class EquivalentOptions(FunctionOptions, EngineOptions):
    regions: int = Field(
        0, ge=0, le=100_000, description="List up to this many regions where the models differ."
    )
    tolerance: float = Field(
        0,
        ge=0,
        le=1e100,
        description="How far apart probabilities, or a regression's values, may be.",
    )
    certificate: WantsCertificate = False


class Difference(Facts):
    """A region in which one model says `a` and the other says `b`."""

    where: list[dict[str, Any]] = Field(description="Tests that all hold, as in a constraint.")
    a: Value
    b: Value
    rows: int | None = Field(description="How many rows of the data fall in it.")


class EquivalentResult(YesOrNo):
    counterexample: dict[str, Value | None] | None
    regions: list[Difference] = Field(description="Disjoint regions where the models differ.")
    more_regions: bool = Field(description="Whether they may differ outside the listed regions.")
    differing_rows: int | None = Field(description="On how many rows of the data they differ.")
    keep: Keep
    tolerance: float = 0
    conditions: UnderConditions = None
    certificate: Certificate = None
    notes: list[str] = Field([], repr=False, description="What else bears on the answer.")

    def __str__(self) -> str:
        lines = [f"{self.answer} {self._run_summary()}", *map(str, self.statements())]
        if self.counterexample is not None:
            point = (f"{plain(name)} = {plain(v)}" for name, v in self.counterexample.items())
            lines.append(f"They differ at: {', '.join(point) or 'every point'}")
        for region in self.regions:
            rows = "" if region.rows is None else f", {region.rows} row{'s' * (region.rows != 1)}"
            lines.append(
                f"{plain(region.a)} against {plain(region.b)}{rows}: {plain(region.where)}"
            )
        return "\n".join(lines)
