"""The options and the result of `evaluate`."""

from pydantic import Field

from exactree.model.feature import Value
from exactree.model.outline import plain, rounded
from exactree.problem.options import Settings
from exactree.problem.results import Bin, Facts

TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "brier": "Brier score",
    "r2": "R²",
    "mae": "mean absolute error",
}
_MOST_LINES = 40


class EvaluateOptions(Settings):
    target: str = Field(description="The column that holds the right answers.")
    group: str | None = Field(None, description="Also measure the rows of each of its values.")
    positive: Value | None = Field(
        None, description="The label that calibration is about. Default: the last when sorted."
    )


class Measures(Facts):
    """A measure is null if it is for the other task, or these rows do not define it."""

    rows: int
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    auc: float | None = Field(None, description="Of more than two labels, the mean over each.")
    brier: float | None = Field(None, description="Of more than two labels, the sum over each.")
    confusion: list[list[int]] | None = Field(
        None, description="Row i, column j: the rows that have label i and get label j."
    )
    calibration: list[Bin] | None = None
    r2: float | None = None
    mae: float | None = None
    intervals: dict[str, tuple[float, float]] = Field({}, description="At 95%, by measure.")

    def figure(self, name: str) -> str:
        """A measure with its interval, or nothing if it is not defined."""
        if name not in self.intervals:
            return ""
        value, low, high = (rounded(x, 4) for x in (getattr(self, name), *self.intervals[name]))
        return f"{value} ({low} to {high})"

    def _figures(self, *names: str) -> list[str]:
        return [f"{TITLES[name]} {self.figure(name)}" for name in names if name in self.intervals]

    def _line(self, title: str, *names: str) -> str:
        return ", ".join(
            [f"{title}: {self.rows} row{'s' * (self.rows != 1)}", *self._figures(*names)]
        )


class LeafMeasures(Measures):
    leaf: int = Field(description="Its position among the tree's nodes.")
    label: Value

    @property
    def title(self) -> str:
        said = rounded(self.label, 7) if isinstance(self.label, float) else plain(self.label)
        return f"leaf {self.leaf} → {said}"


class GroupMeasures(Measures):
    group: Value | None = Field(description="Null for the rows that have no value.")

    @property
    def title(self) -> str:
        return "(missing)" if self.group is None else plain(self.group)


class Evaluation(Measures):
    labels: list[Value] | None = Field(description="Sorted: the model's, and any others.")
    positive: Value | None
    leaves: list[LeafMeasures] = Field(description="For a tree, each leaf in order.")
    groups: list[GroupMeasures]
    warnings: list[str]

    def __str__(self) -> str:
        lines = [f"On {self.rows} rows, with 95% intervals:", *self._figures(*TITLES)]
        if self.labels and self.confusion and len(self.labels) <= 10:
            names = list(map(plain, self.labels))
            grid = [["has \\ gets", *names]]
            grid += [[n, *map(str, row)] for n, row in zip(names, self.confusion, strict=True)]
            width = max(len(cell) for row in grid for cell in row)
            lines += ["", *("  ".join(cell.rjust(width) for cell in row) for row in grid)]
        leaves = [m._line(m.title, "accuracy", "mae") for m in self.leaves]
        groups = [m._line(m.title, "accuracy", "auc", "r2", "mae") for m in self.groups]
        for parts in filter(None, (leaves, groups)):
            lines += ["", *parts[:_MOST_LINES]]
            lines += [f"and {len(parts) - _MOST_LINES} more"] * (len(parts) > _MOST_LINES)
        return "\n".join(lines)
