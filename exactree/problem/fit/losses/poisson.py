"""The Poisson deviance of counts with exposures, over that of a single leaf."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exactree.model.errors import InputError
from exactree.model.nodes import Leaf, Observed
from exactree.problem.fit.losses.kinds.loss import USUAL_DOUBT, Loss, Positions, Sums
from exactree.problem.fit.losses.kinds.rounding import Reals, require_close, whole_weights
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training
from exactree.problem.options import Settings

# Amounts and exposures each total about this, which leaves room to multiply by a logarithm.
_TOTAL = 2**49
_FLOAT_ERROR = 64  # units, over all of a tree's logarithms
_SAME_RATE = 1e-6  # Rows whose rates differ by less than this share have nothing to explain.


class _Options(Settings):
    exposure: str | None = Field(
        None, description="Under poisson, the column with each row's exposure. Default: 1."
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Poisson(Loss):
    """Half the deviance of a leaf with the amount A and the exposure E is A log(E / A), less the
    same for each of its rows. `amounts`, `exposures` and `alone` hold those for merged rows."""

    amounts: Reals
    exposures: Reals
    alone: Reals
    scatter: int
    offset: Fraction
    unit: Fraction
    excess: float
    shortfall: float
    distortion: float
    name = "poisson"
    title = "relative Poisson deviance"
    task = "regression"
    criterion = "rate"
    exact = False
    predicts_the_target = False

    Options: ClassVar[type[Settings] | None] = _Options

    @classmethod
    def observed(cls, training: Training) -> tuple[Reals, Reals]:
        exposures = training.sides.get("exposure", np.ones(training.data.height))
        training.require(training.target >= 0, "a count cannot be negative", "target")
        training.require(exposures >= 0, "an exposure cannot be negative", "exposure")
        is_exposed = (exposures > 0) | (training.target == 0)
        training.require(is_exposed, "a row with a count above 0 has no exposure", "exposure")
        if not training.weights @ exposures > 0:
            raise InputError("no row with weight has any exposure", "exposure")
        return training.target, exposures

    @classmethod
    def amounts_and_exposures(cls, training: Training) -> tuple[Reals, Reals]:
        """Give what the kernels add up for each training row, before its weight."""
        amounts, exposures = cls.observed(training)
        return amounts if training.taught is None else training.taught, exposures

    @classmethod
    def of(cls, rows: MergedRows, penalty: Fraction) -> Self:
        weights = rows.training.weights / rows.training.weights.max()
        amount, exposure = (
            whole_weights(weights * each, _TOTAL)
            for each in cls.amounts_and_exposures(rows.training)
        )
        of_rows = math.fsum(_spread(amount.real, exposure.real))
        own_rates = amount.real[exposure.real > 0] / exposure.real[exposure.real > 0]
        amount, exposure = amount.merged(rows.summed), exposure.merged(rows.summed)
        amounts, exposures = amount.whole, exposure.whole
        single_leaf = float(_spread(amount.real.sum(), exposure.real.sum())) - of_rows
        if single_leaf <= _FLOAT_ERROR:
            if np.ptp(own_rates) > _SAME_RATE * own_rates.max():
                require_close(_FLOAT_ERROR, single_leaf)
            single_leaf = math.inf
        # A unit of amount moves a loss by the logarithm of a rate, and one of exposure by a rate.
        rates = np.maximum(amounts, amount.real) / np.where(
            exposures > 0, np.minimum(exposures, exposure.real), 1
        )
        by_amounts = float(np.abs(amount.whole - amount.real).sum()) * (1 + math.log(_TOTAL))
        require_close(by_amounts / 32, single_leaf)
        # Less amount raises a loss only where the rate is high, and there by this at most.
        raised = float(amount.lowered.sum()) * (1 + math.log(max(2 * rates.max(), 1)))
        raised += _FLOAT_ERROR + float(amount.raised.sum()) * (1 + math.log(_TOTAL))
        alone = np.floor(_spread(amounts, exposures))
        scatter, unit = round(alone.sum() - of_rows), 1 / Fraction(min(single_leaf, 2.0**100))
        return cls(
            amounts=amounts,
            exposures=exposures,
            alone=alone,
            # Rounding can make this a little less than 0, which a cost must not be.
            scatter=max(scatter, 0),
            offset=min(scatter, 0) * unit,
            unit=unit,
            excess=(raised + float(exposure.raised.sum() * rates.max())) / single_leaf,
            shortfall=(by_amounts + _FLOAT_ERROR + float(exposure.lowered.sum() * rates.max()))
            / single_leaf,
            distortion=amount.distortion + exposure.distortion,
        )

    @classmethod
    def more_observed(cls, training: Training, rows: Positions) -> Observed:
        amounts, exposures = (
            training.weights[rows] @ each[rows] for each in cls.observed(training)
        )
        return Observed(total=float(amounts), exposure=float(exposures))

    def sums(self) -> Sums:
        columns = np.column_stack([self.amounts, self.exposures])
        return Sums(columns, self.alone, np.zeros(len(columns), np.int64))

    def best_leaf(self, rows: NDArray[Any] | slice) -> tuple[int, int]:
        amount, exposure = float(self.amounts[rows].sum()), float(self.exposures[rows].sum())
        together = amount * math.log(exposure / amount) if amount > 0 else 0.0
        return 0, max(round(together - float(self.alone[rows].sum())), 0)

    def total(self, reached: Positions, labels: Positions) -> int:
        amounts, exposures = (np.bincount(reached, each) for each in (self.amounts, self.exposures))
        return self.scatter + max(round(_spread(amounts, exposures).sum() - self.alone.sum()), 0)

    def doubt(self, leaves: int) -> int:
        return min(_FLOAT_ERROR + leaves, USUAL_DOUBT)

    def leaves(self, rows: MergedRows, reached: Positions, labels: Positions) -> list[Leaf]:
        """Each says its rows' rate, or that of all rows where it has no exposure."""
        weights = rows.training.weights / rows.training.weights.max()
        amounts, exposures = (
            np.bincount(reached[rows.merged], weights * each, len(labels))
            for each in self.amounts_and_exposures(rows.training)
        )
        above, below = (amounts, exposures)[:: self.output_sign]
        outputs = np.divide(
            above, below, np.full(len(above), above.sum() / below.sum()), where=below > 0
        )
        return list(map(Leaf, outputs.tolist()))


def _spread(amounts: Any, exposures: Any) -> Any:
    """Give A log(E / A), which is 0 where A is."""
    has_amount = amounts > 0
    ratios = np.where(has_amount, exposures, 1) / np.where(has_amount, amounts, 1)
    return amounts * np.log(ratios)
