"""What `fit` and the verbs that choose its penalty answer."""

from typing import Self

from pydantic import Field, model_validator

from exactree.model.errors import InternalError
from exactree.problem.results import Certificate, Facts, Result, Status, TreeField


class FitResult(Result):
    status: Status
    tree: TreeField | None
    objective: float | None = Field(description="errors / n + penalty × leaves.")
    lower_bound: float | None = Field(
        description="No tree has a smaller objective. Null when no tree meets the options."
    )
    errors: int | float | None = Field(
        description="The weighted cost of wrong labels, or for regression the squared error."
    )
    leaves: int | None
    depth: int | None
    penalty: float
    certificate: Certificate = None
    bins: int | None = Field(
        description="If not null, the status and the bound hold for that many bins only."
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.tree is None or self.objective is None or self.lower_bound is None:
            sound = self.tree is None and self.status in ("infeasible", "unknown")
        elif self.status == "optimal":
            sound = self.objective == self.lower_bound
        else:
            sound = self.status == "feasible" and self.objective >= self.lower_bound
        if not sound:
            raise InternalError(f"{self.status} at {self.objective} with bound {self.lower_bound}")
        return self

    def __str__(self) -> str:
        status = _qualified(self.status, self.bins)
        if self.tree is None:
            said = "no tree meets the options" if self.status == "infeasible" else "no tree yet"
            return f"{status}: {said} {self._run_summary()}"
        facts = f"objective {self.objective:.6g}, leaves {self.leaves}, errors {self.errors:.10g}"
        if self.status == "feasible":
            facts += f", lower bound {self.lower_bound:.6g}"
        return f"{status}: {facts} {self._run_summary()}\n{self.tree}"


class PathStep(Facts):
    """The best tree for every penalty from `min_penalty` to `max_penalty`."""

    min_penalty: float
    max_penalty: float
    tree: TreeField
    errors: int | float
    leaves: int
    depth: int
    proven: bool = Field(description="Whether it is proven optimal on the whole of that range.")


class FitPathResult(Result):
    status: Status
    steps: list[PathStep] = Field(description="From the largest penalty to the smallest.")
    bins: int | None = Field(description="If not null, the proofs hold for that many bins only.")

    def __str__(self) -> str:
        lines = [f"{_qualified(self.status, self.bins)} {self._run_summary()}"]
        lines += [
            f"penalty {step.max_penalty:.6g} to {step.min_penalty:.6g}: leaves {step.leaves}, "
            f"errors {step.errors:.10g}{'' if step.proven else ', not proven'}"
            for step in self.steps
        ]
        return "\n".join(lines)


class HeldOut(Facts):
    """How one penalty did on the rows that were held out."""

    penalty: float
    accuracy: float = Field(description="1 - errors / n on those rows; for regression, R².")
    cart_accuracy: float = Field(description="The same for CART with at most as many leaves.")
    leaves: float = Field(description="The mean over the folds.")
    proven_folds: int = Field(description="In how many folds the tree was proven optimal.")


class FitCVResult(FitResult):
    """The fit on all rows at the penalty that did best."""

    accuracy: float | None = Field(description="Held out. Null if no fold was finished.")
    cart_accuracy: float | None
    folds: int = Field(description="How many were finished.")
    held_out: list[HeldOut]

    def __str__(self) -> str:
        lines = [
            f"{'*' if row.penalty == self.penalty else ' '} penalty {row.penalty:g}: held-out "
            f"accuracy {row.accuracy:.4f}, CART's {row.cart_accuracy:.4f}, "
            f"leaves {row.leaves:.1f}, proven in {row.proven_folds} of {self.folds} folds"
            for row in self.held_out
        ]
        return "\n".join([*lines, super().__str__()])


def _qualified(status: Status, bins: int | None) -> str:
    return status if bins is None else f"{status} for {bins} bins"
