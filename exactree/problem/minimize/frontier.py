"""The options and the result of `frontier`."""

from pydantic import Field

from exactree.problem.options import DomainOptions, ModelSplits, SolveOptions
from exactree.problem.results import Facts, Result, Status, TreeField


class FrontierOptions(DomainOptions, SolveOptions):
    max_leaves: int = Field(12, ge=1, le=1000, description="The largest tree to look for.")
    splits: ModelSplits = None


class FrontierPoint(Facts):
    """The closest tree found with so many leaves. It is closer than every smaller one."""

    tree: TreeField
    size: int
    leaves: int
    disagreement: float = Field(
        description="The share on which its label differs; for regression, of the variance."
    )
    lower_bound: float = Field(description="No tree with at most so many leaves is closer.")
    proven: bool


class FrontierResult(Result):
    status: Status
    points: list[FrontierPoint] = Field(description="From the smallest tree to the largest.")
    sampled: int | None = Field(
        description="If not null, the figures are about that many random points of the domain."
    )

    def __str__(self) -> str:
        sample = "" if self.sampled is None else f" on {self.sampled} random points"
        lines = [f"{self.status}{sample} {self._run_summary()}"]
        lines += [
            f"size {point.size}: disagreement {point.disagreement:.4%}"
            + ("" if point.proven else f", at least {point.lower_bound:.4%}")
            for point in self.points
        ]
        return "\n".join(lines)
