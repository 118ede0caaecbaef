"""The options of `fit`, and of the verbs that choose its penalty."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from exactree.problem.fit.losses import LOSSES
from exactree.problem.fit.losses.loss import Loss
from exactree.problem.fit.restrictions import RESTRICTIONS
from exactree.problem.fit.table_options import TableOptions, as_python
from exactree.problem.options import LARGEST_COUNT, HoldsRows, SolveOptions, WantsCertificate

Penalty = Annotated[float, Field(ge=0, le=1e9)]
_RESTRICTIONS_OPTIONS: Any = [kind.Options for kind in reversed(RESTRICTIONS)]
WHOLE_TREE_RULES = tuple(kind.name for kind in RESTRICTIONS if not kind.decomposes)


class LearnOptions(*_RESTRICTIONS_OPTIONS, TableOptions, SolveOptions):  # type: ignore[misc]
    """Which trees are allowed, and what an error costs."""

    @model_validator(mode="after")
    def _suits_the_task(self) -> Self:
        loss = self.loss_kind
        if self.task != loss.task:
            raise ValueError(f"the loss {loss.name} is for {loss.task}, and not for {self.task}")
        if self.task == "regression":
            if self.class_weight is not None or self.cost_matrix is not None:
                raise ValueError("class_weight and cost_matrix are for classification")
            if self.engine in ("sat", "cpsat"):
                raise ValueError("only the search engine does regression")
            if self.positive is not None or self.fairness is not None:
                raise ValueError("positive and fairness are for classification")
        if self.cost_matrix is not None and loss.name != "errors":
            raise ValueError(f"cost_matrix is for the loss errors, and not for {loss.name}")
        if self.cost_columns and (self.loss or self.class_weight):
            raise ValueError("cost_columns is a loss of its own: give no loss or class_weight")
        return self

    @property
    def loss_kind(self) -> type[Loss]:
        name = "cost_columns" if self.cost_columns else self.loss
        return next(k for k in LOSSES if k.name == name or (name is None and k.task == self.task))


class FitOptions(LearnOptions):
    penalty: Penalty | None = Field(
        None, description="C in loss + C × leaves. Default: chosen, as is all else left open."
    )
    certificate: WantsCertificate = False
    certificate_rows: HoldsRows = True

    @model_validator(mode="before")
    @classmethod
    def _task_follows_the_loss(cls, given: Any) -> Any:
        is_open = isinstance(given, dict) and given.get("penalty") is None and "task" not in given
        if is_open and given.get("loss") == "squared_error":
            return given | {"task": "regression"}
        return given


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
