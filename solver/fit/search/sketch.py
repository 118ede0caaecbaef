"""A first tree for a large table, grown on a sample before all of its rows are sorted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from exactree.model.feature import Feature
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.plans import moved, pruned
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training
from exactree.problem.grid import Axis
from exactree.problem.plan import Plan, Threshold
from exactree.solver.fit.search.engine import cart_plan
from exactree.solver.runtime.run import Run

_SAMPLE_CELLS = 1_500_000
_LEAST_ROWS = 5000
_LEAST_SHRINKING = 3
# A sample's noise hides some gains, so its tree is pruned less, and again on all rows.
_PENALTY_SHARE = 0.5
# Under these options a tree of the sample may have tests that the whole problem lacks.
_OTHER_TESTS = ("bins", "thresholds", "subsets")


@dataclass(frozen=True)
class Sketch:
    """A sample's CART. As rules for a grid, it keeps only its own tests, so few rows differ."""

    _sampled: FitProblem
    _plan: Plan

    @classmethod
    def of(
        cls, training: Training, options: LearnOptions, penalty: float, run: Run
    ) -> "Sketch | None":
        height, features = training.data.height, training.data.domain.by_name
        sorted_columns = sum(
            features[name].type in ("real", "integer") for name in training.data.columns
        )
        rows = max(_SAMPLE_CELLS // max(sorted_columns, 1), _LEAST_ROWS)
        if height < _LEAST_SHRINKING * rows or any(getattr(options, n) for n in _OTHER_TESTS):
            return None
        if options.whole_tree_rules:
            return None
        sample = training.take(np.sort(np.random.default_rng(0).choice(height, rows, False)))
        if (
            options.splits != "value"
            or not options.loss_kind.is_additive
            or not sample.weights.any()
        ):
            return None
        if least := options.min_samples_leaf:
            scaled = {"min_samples_leaf": math.ceil(1.2 * least * rows / height)}
            options = options.model_copy(update=scaled)
        problem = FitProblem.of(sample, options, penalty * _PENALTY_SHARE, run.poll)
        everything = np.arange(len(problem.atoms))
        return cls(problem, pruned(problem, cart_plan(problem, run), everything, None, run.poll)[0])

    def plan_on(self, problem: FitProblem) -> Plan:
        """Each threshold moves to the next on the problem's grid, past one value at most."""
        return moved(self._plan, self._sampled, problem)

    def never_tests(self, name: str) -> bool:
        return not any(self._cuts_on(name))

    def own_axis(self, feature: Feature) -> Axis | None:
        if not feature.is_numeric:
            return None
        cuts = self._cuts_on(feature.name)
        used = [a.thresholds[c.rank] for a, c in cuts if isinstance(c, Threshold) and c.rank >= 0]
        return Axis(feature, np.unique(np.array(used, np.float64)))

    def widened(self, axis: Axis) -> Axis:
        return axis

    def _cuts_on(self, name: str) -> Iterator[tuple[Axis, object]]:
        for cut in self._plan:
            if not isinstance(cut, int) and self._sampled.grid[cut.axis].feature.name == name:
                yield self._sampled.grid[cut.axis], cut
