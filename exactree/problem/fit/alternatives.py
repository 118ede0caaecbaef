"""The question and the answer of `alternatives`: the trees that are nearly as good as the best."""

from pydantic import Field

from exactree.problem.fit.options import LearnOptions, Penalty
from exactree.problem.results import Facts, Result, Status, TreeField


class AlternativesOptions(LearnOptions):
    penalty: Penalty | None = Field(
        None, description="C in loss + C × leaves. Default: as the automatic fit chooses."
    )
    within: float = Field(
        0.05, ge=0, le=1000, description="By what share of the optimum a tree may be worse."
    )
    limit: int = Field(20, ge=0, le=1000, description="How many of the trees to give.")


class Alternative(Facts):
    """How one of the trees does."""

    objective: float
    errors: int | float
    leaves: int


class AlternativesResult(Result):
    status: Status = Field(description="Optimal if the optimum, the count and the list are proven.")
    objective: float | None = Field(description="That of the best tree.")
    lower_bound: float | None
    penalty: float
    within: float
    count: int = Field(description="Unless the status is optimal, there are at least so many.")
    trees: list[TreeField] = Field(description="The best that are different functions, in order.")
    scores: list[Alternative] = Field(description="One for each of those.")
    columns: dict[str, float] = Field(description="The share of the counted trees that test each.")
    bins: int | None = Field(description="If not null, all this holds for that many bins only.")
    covers: str | None = Field(description="Which tests were tried, if not all of them.")

    def __str__(self) -> str:
        if self.objective is None:
            said = "no tree meets the options" if self.status == "infeasible" else "no tree yet"
            return f"{self.status}: {said} {self._run_summary()}"
        count = f"{'' if self.status == 'optimal' else 'at least '}{self.count:,}"
        status = self.status if self.bins is None else f"{self.status} for {self.bins} bins"
        lines = [
            f"{status}: {count} within {self.within * 100:g}% of the objective "
            f"{self.objective:.6g} {self._run_summary()}"
        ]
        lines += [f"The tests that were tried are {self.covers}."] if self.covers else []
        shares = sorted(self.columns.items(), key=lambda entry: -entry[1])
        groups = {
            "All": [name for name, share in shares if share == 1],
            "Some": [f"{name} ({share:.1%})" for name, share in shares if 0 < share < 1],
            "None": [name for name, share in shares if share == 0],
        }
        lines += [f"{word} test: {', '.join(names)}" for word, names in groups.items() if names]
        for at, (tree, score) in enumerate(zip(self.trees, self.scores, strict=True), 1):
            tested = ", ".join(tree.tested) or "nothing"
            lines.append(f"{at}. objective {score.objective:.6g}, leaves {score.leaves}: {tested}")
        return "\n".join(lines)
