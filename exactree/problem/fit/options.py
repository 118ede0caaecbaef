"""The options of `fit`, and of the verbs that choose its penalty."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from exactree.problem.fit.restrictions import RESTRICTIONS
from exactree.problem.fit.table_options import TableOptions, as_python
from exactree.problem.options import LARGEST_COUNT, SolveOptions, WantsCertificate

Penalty = Annotated[float, Field(ge=0, le=1e9)]
_RESTRICTIONS_OPTIONS: Any = [kind.Options for kind in reversed(RESTRICTIONS)]


class LearnOptions(*_RESTRICTIONS_OPTIONS, TableOptions, SolveOptions):  # type: ignore[misc]
    """Which trees are allowed, and what an error costs."""

    @model_validator(mode="after")
    def _suits_the_task(self) -> Self:
        if self.task == "regression":
            if self.class_weight is not None or self.cost_matrix is not None:
                raise ValueError("class_weight and cost_matrix are for classification")
            if self.engine in ("sat", "cpsat"):
                raise ValueError("only the search engine does regression")
        return self


class FitOptions(LearnOptions):
    penalty: Penalty = Field(description="C in errors / n + C × leaves: what one leaf costs.")
    certificate: WantsCertificate = False

    @model_validator(mode="after")
    def _can_be_certified(self) -> Self:
        if self.certificate and (self.task == "regression" or self.bins is not None):
            raise ValueError("a certificate is for classification without bins")
        return self


class FitPathOptions(LearnOptions):
    min_penalty: Penalty = Field(description="The smallest penalty on the path.")
    max_penalty: Penalty = Field(1.0, description="The largest penalty on the path.")

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min_penalty > self.max_penalty:
            raise ValueError("min_penalty is above max_penalty")
        return self


class FitCVOptions(LearnOptions):
    penalties: list[Penalty] = Field(
        [0.1, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002],
        min_length=1,
        max_length=1000,
        description="The penalties to choose from. Default: seven from 0.1 to 0.002.",
    )
    folds: int = Field(5, ge=2, le=1000, description="How many parts are held out in turn.")
    seed: int = Field(
        0, ge=0, le=LARGEST_COUNT, description="Decides which rows fall in each fold."
    )

    @field_validator("penalties", mode="before")
    @classmethod
    def _as_list(cls, penalties: Any) -> Any:
        return list(penalties) if isinstance(penalties, tuple) else as_python(penalties)
