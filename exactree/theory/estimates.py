"""Aslan, Yıldız and Alpaydın's estimate of a tree's VC dimension, and Vapnik's bound from it."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import Field

from exactree.model.errors import InputError
from exactree.problem.options import Settings
from exactree.problem.results import Facts
from exactree.theory.shapes import Shape, parse_shape


class Regression(NamedTuple):
    """V = constant + children × ΣV(child) + features × log d + nodes × log M."""

    constant: float
    children: float
    features: float
    nodes: float


# By the number of values that a feature has.
PUBLISHED = {
    2: Regression(0.7152, 0.6775, -0.6600, 1.2135),
    3: Regression(-3.0014, 0.5838, 2.5312, 1.9064),
    4: Regression(-1.6294, 0.5560, 3.9830, -0.4073),
    5: Regression(14.4549, 0.3924, -4.7687, -1.3857),
}
# The slides leave these open. docs/reproduction.md has the measurements that settle them.
REFITTED = Regression(0.3839, 0.6081, -0.1153, 1.2497)
LOG_BASE = math.e
LEAF_DIMENSION = 1.0
A1, A2, NU = 1, 2, 0.01


class Estimate(NamedTuple):
    dimension: float
    nodes: int


LEAF = Estimate(LEAF_DIMENSION, 0)


class EstimateOptions(Settings):
    features: int = Field(ge=1, le=10**9, description="How many features there are.")
    values: int = Field(2, ge=2, le=5, description="Of each feature, and children of each node.")
    coefficients: Literal["published", "refitted"] = Field(
        "published", description="The paper's, or for two values ours from the exact dimensions."
    )


class VCEstimate(Facts):
    estimate: float

    def __str__(self) -> str:
        return f"{self.estimate:.4g}"


@EstimateOptions.documents
def vc_estimate(shape: str, *, features: int, **options: Any) -> VCEstimate:
    """Estimate the VC dimension of a shape from the leaves up, at any size."""
    settings = EstimateOptions.of(features=features, **options)
    if settings.coefficients == "refitted" and settings.values != 2:
        raise InputError("only the estimate for two values is refitted", "coefficients")
    regression = REFITTED if settings.coefficients == "refitted" else None

    def of(shape: Shape) -> Estimate:
        return above([of(child) for child in shape], features, regression) if shape else LEAF

    return VCEstimate(estimate=of(parse_shape(shape, settings.values)).dimension)


def above(
    children: Sequence[Estimate], features: int, regression: Regression | None = None
) -> Estimate:
    """The estimate for a node. It is never below a child's, whatever the regression says."""
    regression = regression or PUBLISHED[min(max(len(children), 2), 5)]
    nodes = 1 + sum(child.nodes for child in children)
    dimensions = [child.dimension for child in children]
    logs = regression.features * math.log(features) + regression.nodes * math.log(nodes)
    value = regression.constant + regression.children * sum(dimensions) + logs / math.log(LOG_BASE)
    return Estimate(max(value, *dimensions), nodes)


def risk(errors: float, rows: float, dimension: float) -> float:
    """The error to expect on new rows: equations 1 and 2 of the slides."""
    if not rows:
        return 0.0
    # The growth function stops growing where the dimension reaches the number of rows.
    dimension = min(dimension, A2 * rows)
    slack = A1 * (dimension * (math.log(A2 * rows / dimension) + 1) - math.log(NU)) / rows
    return errors / rows + slack / 2 * (1 + math.sqrt(1 + 4 * errors / rows / slack))
