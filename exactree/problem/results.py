"""Answers. A result checks itself when it is built, and prints a summary."""

import html
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
)

from exactree.model.feature import Value
from exactree.model.tree import Tree
from exactree.problem.options import Scope, Splits
from exactree.statements.kinds import statements_of
from exactree.statements.statement import Asked, Statement

Status = Literal["optimal", "feasible", "infeasible", "unknown"]
Answer = Literal["yes", "no", "unknown"]
StoppedBy = Literal["time", "memory", "cancel", "size"]


def _require_tree(tree: Any) -> Tree:
    if not isinstance(tree, Tree):
        raise ValueError("expected a Tree")
    return tree


if TYPE_CHECKING:
    TreeField = Tree
else:
    TreeField = Annotated[
        Any,
        PlainValidator(_require_tree),
        PlainSerializer(Tree.to_dict),
        WithJsonSchema({"type": "object", "description": "A tree file."}),
    ]


Certificate = Annotated[
    dict[str, Any] | None, Field(repr=False, description="What `verify` checks, if asked for.")
]


class Facts(BaseModel):
    """An answer, or a part of one."""

    model_config = ConfigDict(frozen=True)

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """An earlier release's pickle lacks the newer fields, which then take their defaults."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})

    def to_dict(self) -> dict[str, Any]:
        """As the command line and the HTTP API give it."""
        return self.model_dump()

    def _repr_html_(self) -> str:
        """For notebooks: the summary, with a picture in place of the tree's outline."""
        tree = getattr(self, "tree", None)
        summary = f"<pre>{html.escape(str(self).removesuffix(str(tree or '')).rstrip())}</pre>"
        return summary + (tree._repr_html_() if tree else "")


class Bin(Facts):
    """The rows whose probability of `positive` lies in one tenth of the range."""

    rows: int
    predicted: float = Field(description="Their mean probability.")
    observed: float = Field(description="The share of them that have that label.")


class Uncertified(Facts):
    """What the search proved, where its certificate shows less."""

    status: Status
    lower_bound: float | None = Field(description="Null if it proved that there is no tree.")
    reason: str = Field(description="Why the certificate falls short.")

    def __str__(self) -> str:
        proved = {
            "optimal": "this tree optimal",
            "infeasible": "that no tree meets the options",
        }.get(self.status, f"a lower bound of {self.lower_bound or 0:.6g}")
        return f"The search proved {proved}. The certificate shows less, since {self.reason}."


FallsShort = Annotated[
    Uncertified | None,
    Field(description="Null unless the search proved more than the certificate."),
]


class Conditions(Facts):
    """The options under which a question was put to a model, without which its answer misleads."""

    labels: list[Value] = Field(description="The model's, sorted. A regression has none.")
    missing: bool = Field(description="Whether inputs with missing values count.")
    constraints: list[dict[str, Any]] = []
    cutoff: dict[str, float] | None = None
    wanted: Value | None = Field(None, description="The label that a counterfactual must have.")
    rows_left_out: int = Field(0, description="How many rows of the data the options exclude.")


UnderConditions = Annotated[
    Conditions | None,
    Field(repr=False, description="Null if a limit came before the model was read."),
]


class Timed(Facts):
    """The answer of a verb that runs under limits."""

    seconds: float
    stopped_by: StoppedBy | None = Field(description="The limit that ended the run, if one did.")

    def _stop_note(self) -> str:
        return f" (stopped by {self.stopped_by})" if self.stopped_by else ""


class Contribution(Facts):
    trees: int = Field(0, description="How often it found a better tree.")
    bounds: int = Field(0, description="How often it raised the lower bound.")


class Statistics(Facts):
    subproblems: int = Field(description="How many the search opened.")
    memo_hits: int = Field(description="How often it met a subproblem that its memo held.")
    engines: dict[str, Contribution] = Field(description="What each engine contributed.")


class Result(Timed):
    """The answer of an engine."""

    engine: str = Field(description="The engine that proved the answer, or found the best tree.")
    scope: Scope
    splits: Splits | None = Field(description="The family of tests on categorical features.")
    statistics: Statistics | None = Field(None, repr=False, description="Null if none searched.")

    def statements(
        self,
        *,
        options: Mapping[str, Any] | None = None,
        names: Mapping[str, str] | None = None,
        outcomes: Mapping[str, str] | None = None,
    ) -> list[Statement]:
        """Say what the result shows, with every condition, and with values that may be shown.

        `options` are those of the call, for a result that does not record them. `names` says what
        to call each input, and `outcomes` each label.
        """
        return statements_of(self, Asked(options, names or {}, outcomes or {}))

    def _run_summary(self) -> str:
        stop = f", stopped by {self.stopped_by}" if self.stopped_by else ""
        return f"({self.engine}, {self.seconds:.2f} s{stop})"


class YesOrNo(Result):
    answer: Answer

    def __bool__(self) -> bool:
        if self.answer == "unknown":
            raise ValueError(f"the answer is unknown: the run was stopped by {self.stopped_by}")
        return self.answer == "yes"
