"""The options of `fit`, and of the verbs that choose its penalty."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from exactree.problem.fit.losses import LOSSES
from exactree.problem.fit.losses.kinds.loss import Loss
from exactree.problem.fit.restrictions import RESTRICTIONS
from exactree.problem.fit.restrictions.restriction import RateRule, TreeRule
from exactree.problem.fit.table_options import TableOptions, as_python
from exactree.problem.options import LARGEST_COUNT, HoldsRows, SolveOptions, WantsCertificate

Penalty = Annotated[float, Field(ge=0, le=1e9)]
LOSS_KINDS = {kind.name: kind for kind in LOSSES}
_ADDED_OPTIONS: Any = [
    *dict.fromkeys(kind.Options for kind in reversed(RESTRICTIONS)),
    *dict.fromkeys(kind.Options for kind in LOSSES if kind.Options),
]
# The options that tie a tree's subtrees together.
_WHOLE_TREE_RULES = {
    name: field.default
    for kind in RESTRICTIONS
    if issubclass(kind, RateRule | TreeRule)
    for name, field in kind.Options.model_fields.items()
}

if TYPE_CHECKING:
    LossName = str
else:
    # The option `cost_columns` brings its loss with it.
    LossName = Literal[*(name for name in LOSS_KINDS if name != "cost_columns")]


class LearnOptions(*_ADDED_OPTIONS, TableOptions, SolveOptions):  # type: ignore[misc]
    """Which trees are allowed, and what an error costs."""

    loss: LossName | None = Field(
        None, description="The objective's first term. Default: errors, or squared_error."
    )

    @model_validator(mode="before")
    @classmethod
    def _task_follows_the_loss(cls, given: Any) -> Any:
        if isinstance(given, dict) and "task" not in given:
            for kind in LOSSES:
                if kind.name == given.get("loss"):
                    return given | {"task": kind.task}
        return given

    @model_validator(mode="after")
    def _suits_the_loss(self) -> Self:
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
        if self.treatment and (self.loss or self.class_weight or self.cost_columns):
            raise ValueError("treatment is a loss of its own: give no loss, costs or class_weight")
        if not self.treatment and (self.propensity or self.set_aside or self.better != "higher"):
            raise ValueError("propensity, better and set_aside are for a treatment")
        if self.teacher == "ensemble" and self.cost_columns:
            raise ValueError("cost_columns takes no teacher")
        for other in LOSSES:
            for name in other.Options.model_fields if other.Options else ():
                if getattr(self, name) is not None and name not in self.side_columns():
                    raise ValueError(f"{name} is for the loss {other.name}, and not {loss.name}")
        return self

    @property
    def loss_kind(self) -> type[Loss]:
        name = "cost_columns" if self.cost_columns or self.treatment else self.loss
        return next(k for k in LOSSES if k.name == name or (name is None and k.task == self.task))

    @property
    def whole_tree_rules(self) -> list[str]:
        """The options that were given and that tie a tree's subtrees together."""
        return [
            name
            for name, usual in _WHOLE_TREE_RULES.items()
            if getattr(self, name) not in (usual, {})
        ]

    def side_columns(self) -> dict[str, str]:
        own = self.loss_kind.Options
        names = own.model_fields if own else ()
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


class FitOptions(LearnOptions):
    penalty: Penalty | None = Field(
        None, description="C in loss + C × leaves. Default: chosen, as is all else left open."
    )
    certificate: WantsCertificate = False
    certificate_rows: HoldsRows = True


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
