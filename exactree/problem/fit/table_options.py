"""The options that say how a table is read: its task, its weights and its candidate tests."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from exactree.model.columns.kinds import ColumnType
from exactree.model.feature import MOST_LABELS, Value
from exactree.model.tree import Task
from exactree.problem.options import LARGEST_COUNT, Settings, Splits

Weight = Annotated[float, Field(ge=0, le=1e100)]
Chance = Annotated[float, Field(gt=0, le=1)]


class TableOptions(Settings):
    task: Task = Field("classification", description="Predict a label, or a number.")
    teacher: Literal["ensemble", "none"] | None = Field(
        None,
        description="With ensemble, the loss is measured against a seeded ensemble's predictions, "
        "in place of the noisy targets. Default: none, but the automatic fit chooses.",
    )
    positive: Value | None = Field(
        None, description="The label that f1, rules and rates are about. Default: the last."
    )
    cost_columns: dict[str | int | bool, str] | None = Field(
        None,
        min_length=1,
        max_length=MOST_LABELS,
        description="In place of a target: for each label, the column with its cost on each row.",
    )
    treatment: str | None = Field(
        None,
        description="The column with each row's arm. The target is then the outcome.",
    )
    better: Literal["higher", "lower"] = Field(
        "higher", description="Which outcomes a policy seeks."
    )
    propensity: str | dict[str, Chance] | None = Field(
        None,
        description="The column with the chance of the arm received, or each arm's chance. "
        "Default: estimated.",
    )
    set_aside: float | None = Field(
        None,
        ge=0,
        le=0.9,
        description="The share of the rows that measure a policy, and have no say in it. "
        "Default: none, but the automatic fit chooses.",
    )
    ignore: list[str] | None = Field(None, description="Columns to leave out.")
    skip_unlabelled: bool = Field(False, description="Leave out the rows that have no target.")
    splits: Splits = Field("value", description="The tests on categorical features.")
    weight_column: str | None = Field(
        None, description="The column that holds each row's weight, and is no feature."
    )
    class_weight: Literal["balanced"] | dict[str, Weight] | None = Field(
        None, description='A weight for each label (1 if not listed), or "balanced".'
    )
    cost_matrix: list[list[Weight]] | None = Field(
        None, description="Row i, column j: the cost of predicting j for i, with labels sorted."
    )
    bins: int | None = Field(
        None,
        ge=2,
        le=LARGEST_COUNT,
        description="Cut each numeric column into at most this many bins. Default: none.",
    )
    binning: Literal["quantiles", "target"] = Field(
        "quantiles", description="Whether bins hold equally many rows, or follow the target."
    )
    round_thresholds: bool = Field(
        False, description="Give each threshold the fewest digits that part the same rows."
    )
    types: dict[str, ColumnType] | None = Field(
        None, description="The type of some columns, by name. Default: from their values."
    )
    missing_words: dict[str, list[str]] | None = Field(
        None, description="For some columns of numbers or dates, the words that stand for a gap."
    )

    def side_columns(self) -> dict[str, str]:
        """Give the columns of numbers that the loss reads, by the options that name them."""
        return {}

    @field_validator("class_weight", "propensity", mode="before")
    @classmethod
    def _labels_as_text(cls, weights: Any) -> Any:
        """JSON keys are text, so every way in names a label by its spelling."""
        if not isinstance(weights, Mapping):
            return weights
        return {str(label): as_python(weight) for label, weight in weights.items()}

    @field_validator("ignore", mode="before")
    @classmethod
    def _names_as_list(cls, names: Any) -> Any:
        if isinstance(names, str):
            return [names]
        return list(names) if isinstance(names, Iterable) else names

    @field_validator("cost_matrix", mode="before")
    @classmethod
    def _array_as_lists(cls, matrix: Any) -> Any:
        return as_python(matrix)


def as_python(value: Any) -> Any:
    """With lists, dicts and plain numbers in place of NumPy's, and dates as their text."""
    if isinstance(value, Mapping):
        return {as_python(key): as_python(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(as_python, value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
