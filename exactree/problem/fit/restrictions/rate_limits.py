"""Floors and ceilings on sensitivity, specificity, precision, npv, and the share that is picked."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from exactree.model.errors import InputError, quote
from exactree.model.tree import Tree
from exactree.problem.fit.losses.kinds.rounding import as_meant, whole_weights
from exactree.problem.fit.rates import Inequalities, Inequality, Rates
from exactree.problem.fit.restrictions.restriction import RateRule, recording
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.table_options import as_python
from exactree.problem.fit.training import Training
from exactree.problem.options import Settings

RateName = Literal["sensitivity", "specificity", "precision", "npv", "share"]
RateValues = dict[RateName, Annotated[float, Field(ge=0, le=1)]]

TRUE_POSITIVES, FALSE_POSITIVES, FALSE_NEGATIVES, TRUE_NEGATIVES = range(4)
# Each rate is its hits over its hits and misses.
HITS_AND_MISSES = {
    "sensitivity": ([TRUE_POSITIVES], [FALSE_NEGATIVES]),
    "specificity": ([TRUE_NEGATIVES], [FALSE_POSITIVES]),
    "precision": ([TRUE_POSITIVES], [FALSE_POSITIVES]),
    "npv": ([TRUE_NEGATIVES], [FALSE_NEGATIVES]),
    "share": ([TRUE_POSITIVES, FALSE_POSITIVES], [FALSE_NEGATIVES, TRUE_NEGATIVES]),
}


@dataclass(frozen=True, eq=False)
class RateLimits(RateRule):
    at_least: RateValues
    at_most: RateValues
    positive: int
    name = "at_least"

    class Options(Settings):
        at_least: RateValues | None = Field(
            None, description='Floors on rates of the positive label: {"sensitivity": 0.95}.'
        )
        at_most: RateValues | None = Field(
            None, description='Ceilings on those rates: {"share": 0.3} picks at most 30% of rows.'
        )

        _plain_limits = field_validator("at_least", "at_most", mode="before")(as_python)

    @classmethod
    def of(cls, options: Options, training: Training) -> Self | None:
        for option, limits in (("at_least", options.at_least), ("at_most", options.at_most)):
            for rate in limits or ():
                _require_defined(rate, training, option)
        if not (options.at_least or options.at_most):
            return None
        return cls(options.at_least or {}, options.at_most or {}, training.positive)

    def inequalities(self, rows: MergedRows) -> Inequalities:
        """A rate is at least p if p × misses - (1 - p) × hits ≤ 0, which holds with no rows."""
        training = rows.training
        weights = whole_weights(training.own_weights).real
        has_label = training.target == self.positive
        having, lacking = (rows.summed(weights * each) for each in (has_label, ~has_label))
        picks = np.arange(len(training.labels or ())) == self.positive
        counted = np.column_stack([picks, picks, ~picks, ~picks]).astype(np.float64)
        each = []
        for sign, limits in ((1, self.at_least), (-1, self.at_most)):
            for rate, limit in limits.items():
                (hits, misses), share = HITS_AND_MISSES[rate], as_meant(limit)
                factors = dict.fromkeys(hits, sign * (share - 1)) | dict.fromkeys(
                    misses, sign * share
                )
                each.append(Inequality(factors, Fraction(0)))
        amounts = np.column_stack([having, lacking, having, lacking])
        return Inequalities(Rates(amounts, counted), tuple(each))

    def finished(self, tree: Tree) -> Tree:
        limits: Any = {"at_least": self.at_least, "at_most": self.at_most}
        given = {option: dict(rates) for option, rates in limits.items() if rates}
        return recording(tree, **given, positive=tree.classes[self.positive])


def _require_defined(rate: str, training: Training, option: str) -> None:
    if training.labels is None:
        raise InputError("rates are about labels, and a regression has none", option)
    if rate != "share" and training.row_costs is not None:
        raise InputError(f"{rate} needs true labels, and there are none; share needs none", option)
    has_label = (training.target == training.positive)[training.own_weights > 0]
    label = quote(training.labels[training.positive])
    if rate == "sensitivity" and not has_label.any():
        raise InputError(f"sensitivity needs a row with the label {label}", option)
    if rate == "specificity" and has_label.all():
        raise InputError(f"specificity needs a row without the label {label}", option)
