"""What the automatic fit settles before it searches, and what it says of a suspicious column."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from exactree.model.errors import quote
from exactree.problem.fit.cuts import binned_by_target
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.restrictions.top import Top
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis
from exactree.solver.fit.automatic.limits import cost_matrix, limits_of, priced_limit

_MOST_LEAVES = 16
_MOST_LEAVES_OF_A_RULE = 8  # for a list, a policy, or a tree under a limit on a rate
SET_ASIDE, LEAST_ROWS_TO_SET_ASIDE = 0.25, 200
_POLICY_LEAF = 0.02  # as a share of the rows, so that those set aside can measure each leaf
_LEAK_BINS, _LEAK_SHARE, _LEAK_ROWS = 16, 0.97, 50


def defaults_for(
    training: Training, options: FitOptions, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Give the loss, and the limits that keep a tree readable, where the caller left them open."""
    splits, limits = given.get("splits", "subset"), limits_of(options)
    is_a_rule = limits or options.shape != "tree" or options.treatment
    leaves = _MOST_LEAVES_OF_A_RULE if is_a_rule else _MOST_LEAVES
    if top := Top.of(options.model_copy(update={"splits": splits}), training):
        leaves = max(leaves, 2 * top.tree.leaves)
    chosen = {"splits": splits, "round_thresholds": True, "max_leaves": leaves}
    if training.labels is None:
        chosen["loss"] = "squared_error"
    elif training.row_costs is None:
        chosen["loss"] = "errors" if _needs_free_labels(training, options) else "log"
    if limits and sets_the_costs(training, given):
        # A priced floor gets its costs later. Any other limit seeks the most sensitivity.
        chosen["cost_matrix"] = cost_matrix(training, 1, 1 if priced_limit(options) else 0)
    if options.treatment and options.leaf_exponent is None and top is None:
        chosen["min_samples_leaf"] = max(round(_POLICY_LEAF * training.data.height), 1)
    return {name: value for name, value in chosen.items() if name not in given}


def sets_the_costs(training: Training, given: Mapping[str, Any]) -> bool:
    """Whether it is left to us to say what a missed case and a false alarm cost."""
    is_open = given.get("loss", "errors") == "errors" and not given.keys() & {
        "cost_matrix",
        "class_weight",
    }
    return is_open and training.row_costs is None and len(training.labels or ()) > 1


def _needs_free_labels(training: Training, options: FitOptions) -> bool:
    """Only under errors may a leaf take an unlikely label, or do labels have an order to keep."""
    has_plain_direction = any(isinstance(way, str) for way in (options.monotone or {}).values())
    is_ordered = has_plain_direction and len(training.labels or ()) > 2 and options.positive is None
    rules = options.cost_matrix, options.fairness, options.at_least, options.at_most
    return any(rules) or options.shape == "checklist" or is_ordered


def leak_notes(training: Training, tested: frozenset[str]) -> Iterator[str]:
    """Name each tested column that alone explains almost all of the target."""
    height = training.data.height
    if height < _LEAK_ROWS or training.row_costs is not None:
        return
    total = _explained(training, np.arange(height))
    for name in sorted(tested) if total > 0 else ():
        codes = training.data.columns[name]
        axis = Axis.from_values(training.data.domain.by_name[name], codes)
        if axis.feature.is_numeric and axis.size > _LEAK_BINS:
            axis = binned_by_target(axis, codes, training, _LEAK_BINS)
        groups = np.unique(axis.atoms_of(codes), return_inverse=True)[1]
        # Many groups would explain much by chance, which this allows for.
        left = (
            (1 - _explained(training, groups) / total) * height / max(height - groups.max() - 1, 1)
        )
        if left < 1 - _LEAK_SHARE and 2 * groups.max() < height:
            yield (
                f"The column {quote(name)} alone predicts the target almost perfectly. If it is "
                "known only afterwards, it gives the target away: pass it to `ignore`."
            )


def _explained(training: Training, groups: Any) -> float:
    sums, weights = training.sums(groups, groups.max() + 1)
    between = ((sums**2).sum(axis=1) / np.maximum(weights, 1e-300)).sum()
    return float(between - (sums.sum(axis=0) ** 2).sum() / weights.sum())
