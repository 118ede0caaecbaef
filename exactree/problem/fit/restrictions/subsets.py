"""The only subsets that are tested on some categorical columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator

from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature, Value
from exactree.problem.fit.restrictions.restriction import Restriction
from exactree.problem.fit.restrictions.top import Top
from exactree.problem.fit.table_options import as_python
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis
from exactree.problem.options import Settings

# A column of more values has too many subsets to try them all.
MOST_SUBSET_VALUES = 12
_MOST_ORDERED_CUTS = 64

Atoms = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Subsets(Restriction):
    """The user gave them or, for the columns in `ordered`, they follow an order by the target."""

    axes: Mapping[str, Axis]
    ordered: tuple[str, ...]
    name = "subsets"

    class Options(Settings):
        subsets: dict[str, Annotated[list[list[Value]], Field(min_length=1)]] | None = Field(
            None, description="The only sets of values that are tested on some columns."
        )

        _plain_subsets = field_validator("subsets", mode="before")(as_python)

    @classmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        subsets, ordered = {}, []
        for name, sets in (options.subsets or {}).items():
            feature = training.feature(name, cls.name)
            with placed(f"{cls.name}.{name}"):
                subsets[name] = [_atoms(feature, values, options.splits) for values in sets]
        for name in training.data.columns if options.splits == "subset" else ():
            size = len(training.data.domain.by_name[name].values)
            is_open = name not in subsets and name not in (options.thresholds or ())
            if size > MOST_SUBSET_VALUES and is_open:
                subsets[name] = [(atom,) for atom in range(size)] + cuts_in_order(training, name)
                subsets[name] += top.subsets_of(name) if (top := Top.of(options, training)) else []
                ordered.append(name)
        features = training.data.domain.by_name
        axes = {
            name: Axis(features[name], np.empty(0), tuple(dict.fromkeys(sets)))
            for name, sets in subsets.items()
        }
        return cls(axes, tuple(ordered)) if axes else None

    def own_axis(self, feature: Feature) -> Axis | None:
        return self.axes.get(feature.name)

    def covers(self) -> str | None:
        if not self.ordered:
            return None
        some = ", ".join(map(quote, self.ordered[:5])) + (", …" if len(self.ordered) > 5 else "")
        return (
            f"not all subsets: on columns of over {MOST_SUBSET_VALUES} values ({some}), only "
            "single values and the cuts of their order by the target"
        )


def cuts_in_order(training: Training, name: str) -> list[Atoms]:
    """The subsets that cut the values in two, once those are sorted by their mean target.

    For one test and two labels or a number, the best subset is among them (Breiman et al. 1984).
    More labels are sorted along their first principal component (Coppersmith et al. 1999). A rare
    value's mean is drawn towards that of all rows. Each subset is the side with fewer rows, so
    that an unseen value goes with the majority.
    """
    axis = Axis(training.data.domain.by_name[name], np.empty(0))
    atoms = axis.atoms_of(training.data.columns[name])
    sums, weights = (each[: axis.size] for each in training.sums(atoms, axis.atoms))
    rows, prior = (
        np.bincount(atoms, minlength=axis.size)[: axis.size],
        5 * weights.sum() / len(atoms),
    )
    if not (prior and len(seen := np.flatnonzero(rows)) > 1):
        return []
    gaps = (sums - np.outer(weights, sums.sum(axis=0) / weights.sum())) / (weights + prior)[:, None]
    direction = np.linalg.svd(gaps * np.sqrt(weights)[:, None], full_matrices=False)[2][0]
    direction *= np.sign(direction[np.abs(direction).argmax()])
    order = seen[np.argsort(gaps[seen] @ direction, stable=True)]
    below, ends = np.cumsum(rows[order]), np.arange(1, len(order))
    if len(ends) > _MOST_ORDERED_CUTS:
        quantiles = below[-1] * np.arange(1, _MOST_ORDERED_CUTS + 1) / (_MOST_ORDERED_CUTS + 1)
        ends = np.unique(np.searchsorted(below, quantiles).clip(1, len(order) - 1))
    sides = (order[:end] if 2 * below[end - 1] <= below[-1] else order[end:] for end in ends)
    return [tuple(sorted(side.tolist())) for side in sides]


def _atoms(feature: Feature, values: list[Value], splits: str) -> Atoms:
    if feature.type != "categorical":
        raise InputError(f"the column is {feature.type}, and only categories have subsets")
    if splits == "multiway" or (splits == "value" and len(values) > 1):
        raise InputError('a set of values needs splits to be "subset"')
    if unknown := [value for value in values if value not in feature.codes]:
        raise InputError(f"no row has the value {quote(unknown[0])}")
    if not 0 < len(set(values)) < len(feature.values):
        raise InputError("a set must hold some of the values, and not all")
    return tuple(sorted({feature.codes[value] for value in values}))
