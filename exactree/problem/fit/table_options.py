"""The options that say how a table is read: its task, its weights and its candidate tests."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from exactree.model.feature import FeatureType
from exactree.model.tree import Task
from exactree.problem.options import LARGEST_COUNT, Settings, Splits

Weight = Annotated[float, Field(ge=0, le=1e100)]


class TableOptions(Settings):
    task: Task = Field("classification", description="Predict a label, or a number.")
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
        description="Cut each numeric column into at most this many quantile bins. Default: none.",
    )
    types: dict[str, FeatureType] | None = Field(
        None, description="The type of some columns, by name. Default: from their values."
    )

    @field_validator("class_weight", mode="before")
    @classmethod
    def _labels_as_text(cls, weights: Any) -> Any:
        """JSON keys are text, so every way in names a label by its spelling."""
        if not isinstance(weights, Mapping):
            return weights
        return {str(label): as_python(weight) for label, weight in weights.items()}

    @field_validator("cost_matrix", mode="before")
    @classmethod
    def _array_as_lists(cls, matrix: Any) -> Any:
        return as_python(matrix)


def as_python(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
