"""Choose `fit`'s penalty by structural risk minimisation, with no rows held out."""

from typing import Any

from pydantic import Field

from exactree.model.errors import InputError
from exactree.problem.fit.options import FitPathOptions, Penalty
from exactree.problem.results import Facts, Result, Status, TreeField
from exactree.solver.fit.path import fit_path
from exactree.solver.runtime.run import Cancel
from exactree.theory.estimates import risk
from exactree.theory.pruning import estimated_dimension


class FitSRMOptions(FitPathOptions):
    min_penalty: Penalty = Field(0.005, description="The smallest penalty to consider.")


class Candidate(Facts):
    penalty: float = Field(description="The middle of the range on which this tree is best.")
    leaves: int
    errors: int
    risk: float = Field(description="The error rate that the VC estimate predicts on new rows.")


class FitSRMResult(Result):
    status: Status = Field(description="That of the path of trees that it was chosen from.")
    tree: TreeField | None
    bins: int | None = Field(
        None, description="If not null, the status holds for that many bins only."
    )
    chosen: Candidate | None
    candidates: list[Candidate]

    def __str__(self) -> str:
        lines = [
            f"{'*' if row == self.chosen else ' '} penalty {row.penalty:.4g}: "
            f"leaves {row.leaves}, errors {row.errors}, risk {row.risk:.4f}"
            for row in self.candidates
        ]
        status = self.status if self.bins is None else f"{self.status} for {self.bins} bins"
        return "\n".join([f"{status} {self._run_summary()}", *lines, str(self.tree or "")])


@FitSRMOptions.documents
def fit_srm(X: Any, y: Any, *, cancel: Cancel | None = None, **options: Any) -> FitSRMResult:
    """Of the optimal trees for all penalties, give the one with the least risk bound."""
    settings = FitSRMOptions.of(**options)
    weighted = settings.weight_column, settings.class_weight, settings.cost_matrix
    if settings.task == "regression" or any(option is not None for option in weighted):
        raise InputError("the risk bound is for classification without weights or costs")
    if settings.loss_kind.name != "errors":
        raise InputError(f"the risk bound is for the loss errors, not {settings.loss_kind.name}")
    path = fit_path(X, y, cancel=cancel, **settings.model_dump())
    candidates = []
    for step in path.steps:
        rows = sum(sum(getattr(node, "counts", ())) for node in step.tree.nodes)
        candidates.append(
            Candidate(
                penalty=(step.min_penalty + step.max_penalty) / 2,
                leaves=step.leaves,
                errors=int(step.errors),
                risk=risk(step.errors, rows, estimated_dimension(step.tree)),
            )
        )
    chosen = min(candidates, key=lambda row: row.risk, default=None)
    return FitSRMResult(
        tree=chosen and path.steps[candidates.index(chosen)].tree,
        chosen=chosen,
        candidates=candidates,
        **path.model_dump(exclude={"steps"}),
    )
