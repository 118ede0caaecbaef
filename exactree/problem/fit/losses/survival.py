"""Time to an event, as the Poisson loss of the events (LeBlanc and Crowley 1992).

A row's exposure is the Nelson–Aalen hazard of all rows at its duration. A leaf's rate is then its
hazard ratio: its events over those that its rows would have had at the common hazard.
"""

import numpy as np
from pydantic import Field

from exactree.model.errors import InputError
from exactree.model.nodes import Observed
from exactree.problem.fit.losses.kinds.loss import Positions
from exactree.problem.fit.losses.kinds.rounding import Reals
from exactree.problem.fit.losses.poisson import Poisson
from exactree.problem.fit.training import Training
from exactree.problem.options import Settings

_MOST_POINTS = 200  # of a leaf's curve


class _Options(Settings):
    event: str | None = Field(
        None, description="Under survival, the column that says whether each duration ended."
    )


class Survival(Poisson):
    name = "survival"
    title = "relative survival deviance"
    Options = _Options

    @classmethod
    def observed(cls, training: Training) -> tuple[Reals, Reals]:
        if (events := training.sides.get("event")) is None:
            raise InputError("the loss survival needs the column that marks the events", "event")
        training.require(training.target >= 0, "a duration cannot be negative", "target")
        training.require(
            (events == 0) | (events == 1), "must be 1 for an event, and else 0", "event"
        )
        if not training.weights @ events > 0:
            raise InputError("no row with weight has an event", "event")
        return events, cumulative_hazards(training.target, events, training.weights)

    @classmethod
    def more_observed(cls, training: Training, rows: Positions) -> Observed:
        """A leaf's curve is Kaplan and Meier's, and ends at its longest duration."""
        own = training.target[rows], training.sides["event"][rows], training.weights[rows]
        times, _, hazards = _hazards(*own)
        steps = np.flatnonzero(hazards > 0)
        if len(steps) > _MOST_POINTS:
            steps = steps[np.linspace(0, len(steps) - 1, _MOST_POINTS).round().astype(np.intp)]
        if len(times) and len(times) - 1 not in steps[-1:]:
            steps = np.append(steps, len(times) - 1)
        curve = zip(times[steps].tolist(), np.cumprod(1 - hazards)[steps].tolist(), strict=True)
        return Observed(total=float(own[1] @ own[2]), curve=tuple(curve))


def cumulative_hazards(durations: Reals, events: Reals, weights: Reals) -> Reals:
    """Give the Nelson–Aalen hazard of all rows, at each row's duration."""
    _, places, hazards = _hazards(durations, events, weights)
    return np.cumsum(hazards)[places]


def _hazards(durations: Reals, events: Reals, weights: Reals) -> tuple[Reals, Positions, Reals]:
    """Give the distinct times, each row's place among them, and the hazard at each."""
    times, places = np.unique(durations, return_inverse=True)
    at_risk = np.cumsum(np.bincount(places, weights)[::-1])[::-1]
    ended = np.bincount(places, weights * events)
    return times, places, np.divide(ended, at_risk, np.zeros(len(times)), where=at_risk > 0)
