"""The options of `recourse`."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from exactree.model.errors import placed, quote
from exactree.model.feature import Value
from exactree.problem.forests.explain import Norm, Scales
from exactree.problem.options import LARGEST_COUNT, Options, Settings, WantsCertificate, validate

MOST_PIECES = 100


class Action(Settings):
    """How one column may change."""

    direction: Literal["up", "down", "any"] = "any"
    most: float | None = Field(None, ge=0, description="The largest change.")
    step: float | None = Field(None, gt=0, description="A change is a multiple of this.")
    to: list[Value] | None = Field(None, description="The only values that it may take.")


class RecourseOptions(Options):
    label: Value = Field(description="The outcome that the people want.")
    cutoff: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The least probability of the label that gets it. "
        "Default: the model's own decision.",
    )
    actions: dict[str, Action | Literal["up", "down", "any"]] | None = Field(
        None,
        description='What may change: {column: "up", "down" or "any"}, or for a column an object '
        'with "direction", "most", "step" or "to". No other column changes. Default: any may.',
    )
    relations: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = Field(
        [], description="Pairs of columns [a, b]: after a change to either, a is at most b."
    )
    max_changes: int | None = Field(
        None,
        ge=0,
        le=LARGEST_COUNT,
        description="The most columns that one piece of advice changes. Default: any number.",
    )
    count: int = Field(3, ge=1, le=MOST_PIECES, description="The most pieces of advice for a row.")
    group: str | None = Field(None, description="A column by which the summary is split.")
    norm: Norm = Field(
        "l1", description="The distance: the sum of the changes, their count, or the largest."
    )
    scale: Scales = Field(
        None,
        description="What a change is divided by: one number, or one for each feature. "
        "Default: a number's range in the data.",
    )
    constraints: list[dict[str, Any]] | None = Field(
        None, description="Constraints that rows and advice keep, written as in a tree file."
    )
    threads: int | None = Field(
        None, ge=1, le=1024, description="The most cores to use. Default: all that are available."
    )
    certificate: WantsCertificate = False

    @field_validator("actions", mode="before")
    @classmethod
    def _as_objects(cls, given: Any) -> Any:
        """Read each action by itself, so that an error names its column and no type of ours."""
        if not isinstance(given, dict):
            return given
        return {name: _read_action(name, action) for name, action in given.items()}


def _read_action(name: str, given: Any) -> Action:
    if isinstance(given, Action):
        return given
    fields = given if isinstance(given, dict) else {"direction": given}
    with placed(f"column {quote(name)}"):
        return validate(Action, {str(key): value for key, value in fields.items()})
