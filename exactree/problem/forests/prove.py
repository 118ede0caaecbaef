"""The options and the result of `prove`, and what `explain` shares with them."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from exactree.model.errors import InternalError
from exactree.model.feature import Value
from exactree.model.outline import plain
from exactree.problem.options import DomainOptions, EngineName, Keep, Options, WantsCertificate
from exactree.problem.results import Certificate, Facts, UnderConditions, YesOrNo
from exactree.statements.inputs import is_about_every_input

Point = dict[str, Value | None]


class EngineOptions(Options):
    engine: EngineName = Field("auto", description="Which engine solves; auto races them.")
    threads: int | None = Field(
        None, ge=1, le=1024, description="The most cores to use. Default: all that are available."
    )


class SubjectOptions(DomainOptions):
    """What says which function of the model is asked about."""

    cutoff: dict[Value, Annotated[float, Field(gt=0, le=1)]] | None = Field(
        None,
        min_length=1,
        max_length=1,
        description="{label: p}: that label is given from the probability p on. "
        "Default: the model's own decision.",
    )


class ProveOptions(SubjectOptions, EngineOptions):
    claim: dict[str, Any] = Field(
        description='{"monotone": {feature: "increasing" or "decreasing"}}, {"monotone": '
        '{feature: {label: "increasing" or "decreasing"}}}, {"ignores": '
        '[features]}, or {"if": [tests]} with "then": label, "at_most": score or "at_least": score.'
    )
    keep: Keep = Field(
        "label", description="Whether monotone and ignores speak of the label, or of the score."
    )
    certificate: WantsCertificate = False

    @model_validator(mode="after")
    def _cutoff_bears_on_the_claim(self) -> Self:
        is_of_scores = self.keep == "output" or self.claim.keys() & {"at_most", "at_least"}
        if self.cutoff is not None and is_of_scores:
            raise ValueError("a cutoff moves only labels, and this claim is about scores")
        return self


class Output(Facts):
    """What the model gives at a point."""

    label: Value
    score: float | None = Field(description="Null with more than two labels.")

    def __str__(self) -> str:
        is_new = self.score is not None and self.score != self.label
        return plain(self.label) + (f" (score {self.score:.6g})" if is_new else "")


class ProveResult(YesOrNo):
    claim: dict[str, Any]
    counterexample: Point | None
    versus: Point | None = Field(description="The second point, for a claim about two.")
    outputs: list[Output] = Field(description="What the model gives at those points.")
    domain: dict[str, Any] | None = Field(
        repr=False, description="With data, the features and constraints for which a yes holds."
    )
    keep: Keep
    conditions: UnderConditions = None
    is_empty: bool = Field(False, description="Whether it holds only as no point passes its tests.")
    certificate: Certificate = None
    notes: list[str] = Field([], repr=False, description="What else bears on the answer.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.answer == "no") != (self.counterexample is not None):
            raise InternalError(f"{self.answer} with the counterexample {self.counterexample}")
        return self

    def __str__(self) -> str:
        [statement] = self.statements()
        said = {"yes": "holds", "no": "fails", "unknown": "is neither proven nor refuted"}
        where = (
            "on the whole domain" if is_about_every_input(self) else "under the conditions below"
        )
        verdict = "is empty" if self.is_empty else f"{said[self.answer]} {where}"
        lines = [f"{self.answer}: the claim {verdict} {self._run_summary()}", str(statement)]
        if self.counterexample is not None:
            lines += [f"At: {written(self.counterexample)}", f"the model gives {self.outputs[0]}."]
        if self.counterexample is not None and self.versus is not None:
            changed = {n: v for n, v in self.versus.items() if v != self.counterexample[n]}
            lines.append(f"With {written(changed)} it gives {self.outputs[1]}.")
        return "\n".join(lines)


def written(point: Point) -> str:
    parts = (
        f"{plain(name)} is missing" if value is None else f"{plain(name)} = {plain(value)}"
        for name, value in point.items()
    )
    return ", ".join(parts) or "every point"
