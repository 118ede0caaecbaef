"""The only cuts allowed on some columns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from exactree.model.columns.codes import encode
from exactree.model.errors import InputError, placed
from exactree.model.feature import Feature
from exactree.model.table import as_column
from exactree.model.tree import Tree
from exactree.problem.fit.restrictions.restriction import Restriction, recording
from exactree.problem.fit.table_options import as_python
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis
from exactree.problem.options import Settings

_MOST_STEPS = 100_000


class Step(Settings):
    step: float = Field(gt=0, description="Every multiple of this is allowed.")


@dataclass(frozen=True, eq=False)
class Thresholds(Restriction):
    """`allowed` holds sorted codes. A column with none given is not even asked about gaps."""

    allowed: Mapping[str, NDArray[np.float64]]
    given: Mapping[str, Any]
    name = "thresholds"

    class Options(Settings):
        thresholds: dict[str, list[float | str] | Step] | None = Field(
            None, description='The only cuts on some columns: a list, or such as {"step": 5}.'
        )

        _plain_thresholds = field_validator("thresholds", mode="before")(as_python)

    @classmethod
    def of(cls, options: Options, training: Training) -> Self | None:
        allowed = {}
        for name, cuts in (options.thresholds or {}).items():
            feature = training.feature(name, cls.name)
            with placed(f"{cls.name}.{name}"):
                allowed[name] = _codes(feature, cuts, training)
        return cls(allowed, options.model_dump(include={cls.name})[cls.name]) if allowed else None

    def never_tests(self, name: str) -> bool:
        return self.given.get(name) == []

    def own_axis(self, feature: Feature) -> Axis | None:
        is_cut = feature.is_numeric and feature.name in self.allowed
        return Axis(feature, self.allowed[feature.name]) if is_cut else None

    def finished(self, tree: Tree) -> Tree:
        """Cuts may come from the data, so those of an untested column are left out."""
        tested = {name: cuts for name, cuts in self.given.items() if name in tree.tested}
        return recording(tree, thresholds=tested)


def _codes(feature: Feature, cuts: list[float | str] | Step, training: Training) -> Any:
    if cuts == []:
        return np.empty(0)
    if feature.type == "categorical":
        raise InputError("the column is categorical, and only numbers and dates have thresholds")
    if isinstance(cuts, Step):
        codes = _multiples(cuts.step, training.data.columns[feature.name])
    else:
        reading = Feature(feature.name, "date" if feature.type == "date" else "real")
        codes = encode(reading, as_column(cuts))
    if feature.type == "boolean" and not ((codes >= 0) & (codes < 1)).any():
        raise InputError("the column holds only 0 and 1, and no threshold parts those")
    low, high = feature.span
    codes = codes[(low <= codes) & (codes < high)]
    return np.unique(np.floor(codes) if feature.is_whole else codes)


def _multiples(step: float, codes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Those within the column's range. Three steps of 0.1 are 0.3, as the user would write it."""
    if not len(present := codes[~np.isnan(codes)]):
        return present
    low, high, size = present.min(), present.max(), Fraction(repr(step))
    first, last = math.floor(Fraction(low) / size), math.ceil(Fraction(high) / size)
    if last - first > _MOST_STEPS:
        raise InputError(f"the step gives more than {_MOST_STEPS:,} thresholds")
    multiples = np.array([float(size * at) for at in range(first, last + 1)])
    return multiples[(low <= multiples) & (multiples < high)]
