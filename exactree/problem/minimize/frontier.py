"""The options and the result of `frontier`."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from exactree.model.tree import Tree
from exactree.problem.options import DomainOptions, ModelSplits, SolveOptions
from exactree.problem.results import Facts, Result, Status, TreeField


class FrontierOptions(DomainOptions, SolveOptions):
    max_leaves: int = Field(12, ge=1, le=1000, description="The largest tree to look for.")
    splits: ModelSplits = None


class Approximation(Facts):
    """What a stand-in's tree file records of its model, as `meta.approximates`."""

    disagreement: float = Field(ge=0)
    of: Literal["rows", "sample", "domain", "marginals"] = Field(description="What is measured.")
    points: int | None = Field(None, description="How many rows, or random points.")

    def recorded_in(self, tree: Tree) -> Tree:
        return replace(tree, meta={**tree.meta, "approximates": self.model_dump(exclude_none=True)})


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
    fidelity: float | None = Field(
        None,
        description="The share of the held-out rows on which the model agrees with a tree that was "
        "found like this one, but without them; for regression, R².",
    )
    cart_fidelity: float | None = Field(None, description="The same for CART with as many leaves.")


class FrontierResult(Result):
    status: Status
    points: list[FrontierPoint] = Field(description="From the smallest tree to the largest.")
    sampled: int | None = Field(
        description="If not null, the figures are about that many random points of the domain."
    )
    rows: int | None = Field(None, description="If not null, they are about that many rows.")
    held_out: int | None = Field(None, description="On how many of the rows fidelity is measured.")

    def __str__(self) -> str:
        lines = [f"{self.status} {self._run_summary()}"]
        if self.points:
            lines += self._legend()
        for point in self.points:
            line = f"size {point.size}: disagreement {point.disagreement:.4%}"
            if not point.proven:
                line += f", at least {point.lower_bound:.4%}"
            if point.fidelity is not None and point.cart_fidelity is not None:
                line += f"; fidelity {point.fidelity:.2%}, CART's {point.cart_fidelity:.2%}"
            lines.append(line)
        return "\n".join(lines)

    def _legend(self) -> list[str]:
        whole = "the domain, weighed uniformly" if self.rows is None else f"the {self.rows} rows"
        if self.sampled is not None:
            whole = f"{self.sampled} random points of the domain"
        is_regression = self.points[0].tree.task == "regression"
        part = "the model's variance on " if is_regression else ""
        legend = [f"Disagreement is a share of {part}{whole}."]
        if self.held_out is not None:
            legend.append(
                f"Fidelity is {'R²' if is_regression else 'agreement'} on {self.held_out} of the "
                "rows, for trees that were found without them."
            )
        return legend
