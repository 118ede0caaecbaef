"""The options and the result of `explain`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from exactree.model.errors import InternalError
from exactree.model.feature import Value
from exactree.model.outline import plain
from exactree.problem.forests.prove import EngineOptions, Point, SubjectOptions, written
from exactree.problem.options import WantsCertificate
from exactree.problem.results import Certificate, Result, Status, UnderConditions

Norm = Literal["l1", "l0", "linf"]
Scale = Annotated[float, Field(ge=1e-100, le=1e100)]
Scales = Scale | dict[str, Scale] | list[Scale] | None


class ExplainOptions(SubjectOptions, EngineOptions):
    row: dict[str, Value | None] | list[Value | None] = Field(
        description="The row to explain: {feature: value}, with null for missing."
    )
    norm: Norm = Field(
        "l1", description="The distance: the sum of the changes, their count, or the largest."
    )
    scale: Scales = Field(
        None,
        description="What a change is divided by: one number, or one for each feature. Default: "
        "a number's range in the data, or else the spread of its thresholds.",
    )
    fixed: list[str] | str = Field([], description="Features that cannot change.")
    label: Value | None = Field(
        None, description="The label that the counterfactual must have. Default: any other."
    )
    certificate: WantsCertificate = False


class ExplainResult(Result):
    status: Status = Field(description="Of the counterfactual. Infeasible: there is none.")
    row: Point
    label: Value | None = Field(description="The model's for the row, unless a limit came first.")
    reason: list[str] = Field(description="Features whose values in the row force that label.")
    reason_is_minimal: bool = Field(
        description="Whether none can be dropped. A limit may leave some."
    )
    counterfactual: Point | None
    counterfactual_label: Value | None
    changes: dict[str, Value] = Field(
        {}, description="Its new values, each rounded towards the side that works."
    )
    fixed: list[str] = Field([], description="The features that could not change.")
    whole: list[str] = Field(
        [], description="Real features that the row or the trees showed to be boolean or whole."
    )
    distance: float | None
    lower_bound: float | None = Field(description="No counterfactual is nearer.")
    norm: Norm
    scale: dict[str, float] = Field(repr=False, description="What each change was divided by.")
    domain: dict[str, Any] | None = Field(
        repr=False, description="With data, the features and constraints that the answer is about."
    )
    conditions: UnderConditions = None
    certificate: Certificate = None
    notes: list[str] = Field([], repr=False, description="What else bears on the answer.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.distance is None or self.lower_bound is None:
            sound = self.counterfactual is None and self.status in ("infeasible", "unknown")
        else:
            sound = self.status in ("optimal", "feasible") and self.lower_bound <= self.distance
            sound &= self.status == "feasible" or self.lower_bound == self.distance
        if not sound:
            raise InternalError(f"{self.status} at {self.distance} with bound {self.lower_bound}")
        return self

    def __str__(self) -> str:
        if self.label is None:
            return f"unknown: the input was not yet read {self._run_summary()}"
        reason, change = self.statements()
        forcing = written({name: self.row[name] for name in self.reason})
        lines = [
            f"{self.status}: the label is {plain(self.label)} {self._run_summary()}",
            f"Reason{'' if self.reason_is_minimal else ', perhaps not minimal'}: "
            + (forcing if self.reason else reason.details[0]),
            str(change),
        ]
        changes = change.values[0].rows[:-1] if change.values else ()
        lines += [f"  {name}: {old} → {new}" for name, old, new in changes if old != new]
        return "\n".join(lines)
