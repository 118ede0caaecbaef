"""The options and the result of `evaluate`."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from exactree.model.feature import Value
from exactree.model.outline import arm_text, compared_arms, plain, rounded
from exactree.problem.fit.table_options import Chance, as_python
from exactree.problem.options import Settings
from exactree.problem.results import Bin, Facts

TITLES = {
    "value": "mean outcome",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "brier": "Brier score",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "npv": "negative predictive value",
    "share": "share picked",
    "concordance": "concordance",
    "deviance": "mean deviance",
    "r2": "R²",
    "mae": "mean absolute error",
}
_RATES = ("sensitivity", "specificity", "precision", "npv", "share")
_OF_GROUPS = ("value", "accuracy", "auc", "share", "concordance", "deviance", "r2", "mae")
_MOST_LINES = 40


class EvaluateOptions(Settings):
    target: str | None = Field(
        None, description="The column that holds the right answers, or a policy's outcomes."
    )
    group: str | None = Field(None, description="Also measure the rows of each of its values.")
    positive: Value | None = Field(
        None, description="The label that rates are about. Default: the fit's, or the last."
    )
    weight_column: str | None = Field(None, description="The column with each row's weight.")
    exposure: str | None = Field(
        None, description="For rates of counts, the column of exposures. Default: the fit's."
    )
    event: str | None = Field(
        None, description="For durations, the column that marks events. Default: the fit's."
    )
    treatment: str | None = Field(
        None, description="For a policy, the column with each row's arm. Default: the fit's."
    )
    propensity: str | dict[str, Chance] | None = Field(
        None,
        description="The column with the chance of the arm received, or each arm's chance. "
        "Default: estimated.",
    )
    cost_columns: dict[str | int | bool, str] | None = Field(
        None, description="In place of a target: for each label, the column with its cost."
    )

    @field_validator("propensity", mode="before")
    @classmethod
    def _arms_as_text(cls, given: Any) -> Any:
        return (
            {str(k): as_python(v) for k, v in given.items()}
            if isinstance(given, Mapping)
            else given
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
    sensitivity: float | None = None
    specificity: float | None = None
    precision: float | None = None
    npv: float | None = None
    share: float | None = Field(None, description="Of the rows that get the label `positive`.")
    deviance: float | None = Field(None, description="Poisson's or the Gamma's, for each row.")
    concordance: float | None = Field(None, description="Harrell's C, for durations.")
    value: float | None = Field(None, description="The mean outcome, or cost, under a policy.")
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
            [f"{title}: {self.rows} {'row' if self.rows == 1 else 'rows'}", *self._figures(*names)]
        )


class LeafMeasures(Measures):
    leaf: int = Field(description="Its position among the tree's nodes.")
    label: Value
    gives: str = Field("", description="What the label is, if it is a rate or a hazard ratio.")
    effect: float | None = Field(
        None,
        description="Of a policy: the outcome under the first of `compared`, less the second's.",
    )
    compared: tuple[Value, Value] | None = None

    @property
    def title(self) -> str:
        said = rounded(self.label, 7) if isinstance(self.label, float) else plain(self.label)
        return (
            f"leaf {self.leaf} → {self.gives} {said}"
            if self.gives
            else f"leaf {self.leaf} → {said}"
        )

    def _effect(self) -> str:
        if self.compared is None:
            return ""
        return f", {compared_arms(*self.compared)}: {self.figure('effect')}"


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
    always: dict[Value, float] = Field(
        {}, description="Of a policy: the value of giving one label to everybody, for each label."
    )
    assumes: str | None = Field(None, description="What the estimate of a policy rests on.")

    def __str__(self) -> str:
        lines = [f"On {self.rows} rows, with 95% intervals:"]
        lines += self._figures(*(name for name in TITLES if name not in _RATES))
        for label, value in self.always.items():
            low, high = (rounded(end, 4) for end in self.intervals[f"always {label}"])
            lines.append(
                f"with {arm_text(label)} for everybody {rounded(value, 4)} ({low} to {high})"
            )
        if rates := self._figures(*_RATES):
            lines += ["", f"For {plain(self.positive)}:", *rates]
        if self.labels and self.confusion and len(self.labels) <= 10:
            names = list(map(plain, self.labels))
            grid = [["has \\ gets", *names]]
            grid += [[n, *map(str, row)] for n, row in zip(names, self.confusion, strict=True)]
            width = max(len(cell) for row in grid for cell in row)
            lines += ["", *("  ".join(cell.rjust(width) for cell in row) for row in grid)]
        leaves = [
            m._line(m.title, "accuracy", "deviance", "mae") + m._effect() for m in self.leaves
        ]
        groups = [m._line(m.title, *_OF_GROUPS) for m in self.groups]
        for parts in filter(None, (leaves, groups)):
            lines += ["", *parts[:_MOST_LINES]]
            if len(parts) > _MOST_LINES:
                lines.append(f"and {len(parts) - _MOST_LINES} more")
        if self.assumes:
            lines += ["", self.assumes]
        return "\n".join(lines)
