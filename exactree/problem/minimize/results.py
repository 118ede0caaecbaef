"""What `minimize` and `decide` answer."""

from typing import Self

from pydantic import (
    Field,
    model_validator,
)

from exactree.model.errors import InternalError
from exactree.problem.options import Keep, Objective
from exactree.problem.results import Certificate, FallsShort, Result, Status, TreeField, YesOrNo


class MinimizeResult(Result):
    status: Status
    tree: TreeField | None
    size: int | None = Field(description="The tree's internal nodes.")
    leaves: int | None
    depth: int | None
    lower_bound: int | None = Field(
        description="No tree does better on `minimized`. Null when no tree meets the options."
    )
    input_size: int | None = Field(description="Null if a limit came before it was read.")
    minimized: Objective
    certificate: Certificate = None
    uncertified: FallsShort = None
    keep: Keep
    notes: list[str] = Field([], repr=False, description="What else bears on the answer.")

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
        if self.uncertified is not None:
            summary += f"\n{self.uncertified}"
        return _noted(summary, self.notes) if self.tree is None else f"{summary}\n{self.tree}"


class DecideResult(YesOrNo):
    tree: TreeField | None
    lower_bound: int = Field(description="No tree that meets the options is smaller.")
    max_size: int
    certificate: Certificate = None
    uncertified: FallsShort = None
    keep: Keep
    notes: list[str] = Field([], repr=False, description="What else bears on the answer.")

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
        summary = f"{self.answer}: the size is at least {self.lower_bound} {self._run_summary()}"
        if self.uncertified is not None:
            summary += f"\n{self.uncertified}"
        return _noted(summary, self.notes)


def _noted(summary: str, notes: list[str]) -> str:
    return "\n".join([summary, *(f"Note: {note}." for note in notes)])
