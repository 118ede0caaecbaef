"""Answers. A result checks itself when it is built, and prints a summary."""

import html
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from exactree.model.errors import InternalError
from exactree.model.feature import Value
from exactree.model.outline import plain
from exactree.model.tree import Tree
from exactree.problem.options import Keep, Objective, Scope, Splits

Status = Literal["optimal", "feasible", "infeasible", "unknown"]
Answer = Literal["yes", "no", "unknown"]
StoppedBy = Literal["time", "memory", "cancel"]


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

    def to_dict(self) -> dict[str, Any]:
        """As the command line and the HTTP API give it."""
        return self.model_dump()

    def _repr_html_(self) -> str:
        """For notebooks: the summary, with a picture in place of the tree's outline."""
        tree = getattr(self, "tree", None)
        summary = f"<pre>{html.escape(str(self).removesuffix(str(tree or '')).rstrip())}</pre>"
        return summary + (tree._repr_html_() if tree else "")


class Timed(Facts):
    """The answer of a verb that runs under limits."""

    seconds: float
    stopped_by: StoppedBy | None = Field(description="The limit that ended the run, if one did.")

    def _stop_note(self) -> str:
        return f" (stopped by {self.stopped_by})" if self.stopped_by else ""


class Result(Timed):
    """The answer of an engine."""

    engine: str = Field(description="The engine that proved the answer, or found the best tree.")
    scope: Scope
    splits: Splits | None = Field(description="The family of tests on categorical features.")

    def _run_summary(self) -> str:
        stop = f", stopped by {self.stopped_by}" if self.stopped_by else ""
        return f"({self.engine}, {self.seconds:.2f} s{stop})"


class MinimizeResult(Result):
    status: Status
    tree: TreeField | None
    size: int | None = Field(description="The tree's internal nodes.")
    leaves: int | None
    depth: int | None
    lower_bound: int | None = Field(
        description="No tree does better on `minimized`. Null when no tree meets the options."
    )
    input_size: int
    minimized: Objective
    certificate: Certificate = None
    keep: Keep

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        value = getattr(self, self.minimized)
        if self.tree is None or self.lower_bound is None:
            sound = self.tree is None and self.status in ("infeasible", "unknown")
        elif self.status == "optimal":
            sound = value == self.lower_bound
        else:
            sound = self.status == "feasible" and value > self.lower_bound
        if not sound:
            raise InternalError(f"{self.status} with value {value} and bound {self.lower_bound}")
        return self

    def __str__(self) -> str:
        facts = [] if self.tree is None else [f"size {self.input_size} → {self.size}"]
        if self.tree is not None and self.minimized != "size":
            facts.append(f"{self.minimized} {getattr(self, self.minimized)}")
        if self.status in ("feasible", "unknown"):
            facts.append(f"lower bound {self.lower_bound}")
        said = ", ".join(facts) or "no tree meets the options"
        summary = f"{self.status}: {said} {self._run_summary()}"
        return summary if self.tree is None else f"{summary}\n{self.tree}"


class YesOrNo(Result):
    answer: Answer

    def __bool__(self) -> bool:
        if self.answer == "unknown":
            raise ValueError(f"the answer is unknown: the run was stopped by {self.stopped_by}")
        return self.answer == "yes"


class DecideResult(YesOrNo):
    tree: TreeField | None
    lower_bound: int = Field(description="No tree that meets the options is smaller.")
    max_size: int
    certificate: Certificate = None
    keep: Keep

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        found = self.tree is not None and self.tree.size <= self.max_size
        refuted = self.lower_bound > self.max_size
        if (found, refuted) != (self.answer == "yes", self.answer == "no"):
            raise InternalError(f"{self.answer} for {self.max_size} with bound {self.lower_bound}")
        return self

    def __str__(self) -> str:
        if self.tree is not None:
            return f"yes: size {self.tree.size} {self._run_summary()}\n{self.tree}"
        return f"{self.answer}: the size is at least {self.lower_bound} {self._run_summary()}"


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

    def __str__(self) -> str:
        lines = [f"{self.answer} {self._run_summary()}"]
        if self.counterexample is not None:
            point = (f"{plain(name)} = {plain(v)}" for name, v in self.counterexample.items())
            lines.append(f"They differ at: {', '.join(point) or 'every point'}")
        if self.differing_rows is not None:
            lines.append(f"Rows on which they differ: {self.differing_rows}")
        for region in self.regions:
            rows = "" if region.rows is None else f", {region.rows} row{'s' * (region.rows != 1)}"
            lines.append(
                f"{plain(region.a)} against {plain(region.b)}{rows}: {plain(region.where)}"
            )
        return "\n".join(lines)
