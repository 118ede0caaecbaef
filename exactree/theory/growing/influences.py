"""How often changing one feature changes a model's label."""

import math
from typing import Any

from pydantic import Field

from exactree.model.outline import plain
from exactree.problem.options import Options
from exactree.problem.results import Facts, Timed
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Cancel, Run
from exactree.solver.runtime.unprepared import unknown_if_unprepared
from exactree.theory.growing.black_box import Function, ask, require_width
from exactree.theory.growing.weighed import Weighed


class SamplingOptions(Options):
    """How to sample a Python function that is given in place of a model."""

    features: int | None = Field(None, ge=1, le=10_000, description="For a function: how many.")
    samples: int = Field(10_000, ge=1, le=10**7, description="For a function: points to ask about.")
    seed: int = Field(0, ge=0, description="For a function: decides those points.")


class _InfluenceOptions(SamplingOptions):
    confidence: float = Field(0.95, gt=0, lt=1, description="For a function: of the intervals.")


class Influence(Facts):
    feature: str
    influence: float
    low: float
    high: float


class InfluenceResult(Timed):
    influences: list[Influence] = Field(description="The largest first. Empty after a limit.")
    confidence: float | None = Field(
        description="That every influence is within its interval. Null if they are exact."
    )

    def __str__(self) -> str:
        lines = [
            f"{row.influence:.6f}  {plain(row.feature)}"
            + ("" if self.confidence is None else f"  ({row.low:.4f} to {row.high:.4f})")
            for row in self.influences
        ]
        return "\n".join(lines) + self._stop_note()


@_InfluenceOptions.documents
@unknown_if_unprepared
def influence(
    model: Any, *, data: Any = None, cancel: Cancel | None = None, **options: Any
) -> InfluenceResult:
    """For each feature, the chance that the label changes when that feature alone does.

    It is exact for a tree or a forest, whose features are independent: uniform, or each as in its
    column of `data`. It is sampled for a function, which is given a tuple of `features` booleans.
    """
    settings = _InfluenceOptions.of(**options)
    with Run(settings, cancel) as run:
        if callable(model):
            found = within_limits(lambda: _sampled(model, settings, run), run)
        else:
            weighed = Weighed(model, data, run)
            found = within_limits(lambda: _exact(weighed, run), run)
        rows = sorted(found or [], key=lambda row: -row.influence)
        return InfluenceResult(
            influences=rows,
            confidence=settings.confidence if any(row.low < row.high for row in rows) else None,
            seconds=run.seconds,
            stopped_by=run.stopped_by,
        )


def _exact(weighed: Weighed, run: Run) -> list[Influence]:
    weighed.unfold(run)
    values = dict.fromkeys(weighed.problem.model.domain.by_name, 0.0)
    for cut, chance in weighed.crossings({}).items():
        values[weighed.grid[cut.axis].feature.name] += chance / weighed.changes[cut.axis]
    return [Influence(feature=name, influence=v, low=v, high=v) for name, v in values.items()]


def _sampled(function: Function, options: _InfluenceOptions, run: Run) -> list[Influence]:
    """Hoeffding's inequality, with a union bound over the features."""
    features = require_width(options.features)
    queries = ask(function, features, options.samples, options.seed, run.poll)
    margin = math.sqrt(math.log(2 * features / (1 - options.confidence)) / (2 * options.samples))
    margin *= 2**features > options.samples
    shares = zip(queries.rows.columns, queries.flips.mean(axis=0).tolist(), strict=True)
    return [
        Influence(feature=name, influence=v, low=max(v - margin, 0), high=min(v + margin, 1))
        for name, v in shares
    ]
