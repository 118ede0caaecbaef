"""The part of a model's domain that a question is about, which rows of data can narrow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model import document
from exactree.model.dataset import Dataset
from exactree.model.domain import Columns, Domain, OneHot
from exactree.model.feature import LARGEST_INTEGER, Feature
from exactree.polling import poll


@dataclass(frozen=True)
class Narrowing:
    """Codes mean in `domain` what they mean in the model. `categories` has those that can occur."""

    domain: Domain
    categories: Mapping[str, list[int]] = field(default_factory=dict)
    rows: Dataset | None = None

    @classmethod
    def of(cls, domain: Domain, missing: bool, rows: Dataset | None) -> "Narrowing":
        """To the rows' ranges, types, categories and gaps, and the one-hot groups among them.

        A feature for which they have no column keeps its range.
        """
        features = [replace(f, missing=f.missing and missing) for f in domain.features]
        if domain.rows is not None:
            kept = tuple(row for row in domain.rows if missing or None not in row)
            return cls(replace(domain, features=tuple(features), rows=kept))
        if rows is None:
            return cls(replace(domain, features=tuple(features)))
        categories = {}
        for at, feature in enumerate(features):
            poll()
            if (codes := rows.columns.get(feature.name)) is None:
                continue
            present = np.unique(codes[~np.isnan(codes)])
            if len(present):
                features[at] = _to_values(feature, present, bool(np.isnan(codes).any()))
            if len(present) and feature.type == "categorical":
                categories[feature.name] = present.astype(int).tolist()
        groups = list(_one_hot_groups(features, rows.columns))
        grouped = {name for group in groups for name in group.features}
        features = [Feature(f.name, "boolean") if f.name in grouped else f for f in features]
        narrowed = replace(domain, features=tuple(features))
        return cls(narrowed.with_constraints(groups), categories, rows)

    def holds(self, columns: Columns, height: int) -> NDArray[np.bool_]:
        """For each row, whether it is a point of this part."""
        inside = self.domain.broken_rules(columns, height).sum(axis=0) == 0
        for feature in self.domain.features:
            codes, (low, high) = columns[feature.name], feature.span
            fits = (low <= codes) & (codes <= high)
            if feature.name in self.categories:
                fits = np.isin(codes, self.categories[feature.name])
            elif feature.type != "real":
                fits &= np.floor(codes) == codes
            inside &= fits | np.isnan(codes) & feature.missing
        return inside

    def to_dict(self) -> dict[str, Any] | None:
        """Features and constraints as a tree file has them, if rows narrowed them."""
        if self.rows is None:
            return None
        written = document.model_to_dict(self.domain, "classification", None, {}, {})
        for feature in written["features"]:
            if feature["name"] in self.categories:
                feature["values"] = [feature["values"][c] for c in self.categories[feature["name"]]]
                feature.pop("unseen_as", None)
        return {"features": written["features"], "constraints": written.get("constraints", [])}


def _to_values(feature: Feature, present: NDArray[np.float64], has_gaps: bool) -> Feature:
    feature = replace(feature, missing=feature.missing and has_gaps)
    if not feature.is_numeric:
        return feature
    low, high = float(present[0]), float(present[-1])
    if (np.floor(present) == present).all() and max(-low, high) <= LARGEST_INTEGER:
        kind = "date" if feature.type == "date" else "integer"
        return replace(feature, type=kind, min=int(low), max=int(high))  # type: ignore[arg-type]
    return replace(feature, min=low, max=high)


def _one_hot_groups(features: list[Feature], columns: Columns) -> Iterator[OneHot]:
    """Runs of 0/1 columns with exactly one 1 in every row or, if they are named as the dummies of
    one column are, with at most one."""
    start = 0
    while start < len(features):
        names, ones = list[str](), np.zeros(1)
        for feature in map(features.__getitem__, range(start, len(features))):
            poll()
            codes = columns.get(feature.name, np.full(1, np.nan))
            is_dummy = feature.type in ("boolean", "integer") and np.isin(codes, (0, 1)).all()
            if not is_dummy or (ones + codes).max() > 1 or ones.min() == 1:
                break
            names, ones = [*names, feature.name], ones + codes
        if ones.min() < 1:
            stem = names[0].partition("_")[0] + "_" if names else ""
            while len(names) > 1 and not all(name.startswith(stem) for name in names):
                names.pop()
        if len(used := tuple(name for name in names if columns[name].any())) > 1:
            is_exact = np.sum([columns[name] for name in used], axis=0).min() == 1
            yield OneHot("exactly_one" if is_exact else "at_most_one", used)
        start += max(len(names), 1)
