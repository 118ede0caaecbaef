"""Every optimal tree over a range of penalties.

A tree's objective is a line in the penalty, and the optimum is the least of those lines, so it
is concave. A tree that is optimal at both ends of a range is therefore optimal all along it,
and only the penalties where two known trees tie need to be solved.
"""

import copy
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactree.problem.fit.options import FitPathOptions
from exactree.problem.fit.plans import best_pruning
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.results import FitPathResult, FitResult, PathStep
from exactree.problem.plan import Plan, leaves_of
from exactree.problem.results import Status
from exactree.solver.fit.answers import result_of, watching
from exactree.solver.fit.portfolio import portfolio
from exactree.solver.fit.preparing import prepared, read_training
from exactree.solver.fit.solving import Solution, solve
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.run import Cancel, Run
from exactree.solver.runtime.unprepared import unknown_if_unprepared

# The path is followed down by such steps, so that a limit leaves its cheap end proven.
_DESCENT = Fraction(2, 3)
# Once a proof outlasts this share of the time, the survey takes that share of what is left.
_PATIENCE, _SURVEY_SHARE = 0.05, 0.5
_MOST_PATIENCE_SECONDS, _MOST_SURVEY_SECONDS = 3, 60
_MOST_SURVEYED = 8  # penalties


@FitPathOptions.documents
@unknown_if_unprepared
def fit_path(
    X: Any,
    y: Any,
    *,
    min_penalty: float,
    sample_weight: Any = None,
    progress: OnProgress | None = None,
    cancel: Cancel | None = None,
    **options: Any,
) -> FitPathResult:
    """Find the optimal trees for all penalties from `min_penalty` to `max_penalty`.

    `progress` is told of the penalty being solved.
    """
    settings = FitPathOptions.of(min_penalty=min_penalty, **options)
    with Run(settings, cancel) as run:
        training = read_training(X, y, sample_weight, settings, run)
        path = _Path(prepared(training, settings, settings.max_penalty, run), settings, run)
        if not path.follow(min(run.seconds_left * _PATIENCE, _MOST_PATIENCE_SECONDS), progress):
            path.survey(progress)
            path.follow(math.inf, progress)
        return path.result()


class _Line(NamedTuple):
    loss: Fraction
    leaves: int
    plan: Plan
    fitted: FitResult

    def at(self, penalty: Fraction) -> Fraction:
        return self.loss + penalty * self.leaves


class _Path:
    def __init__(self, problem: FitProblem, options: FitPathOptions, run: Run) -> None:
        self._problem, self._options, self._run = problem, options, run
        self._low, self._high = Fraction(options.min_penalty), Fraction(options.max_penalty)
        self._engines = portfolio()
        self._lines: list[_Line] = []
        self._solved: set[Fraction] = set()
        self._last: FitResult | None = None

    def follow(self, seconds: float, progress: OnProgress | None) -> bool:
        """Whether it got to the end, with so many seconds for each proof."""
        while (penalty := self._next_penalty()) is not None:
            if not self._solve(penalty, seconds, progress):
                return False
        return True

    def survey(self, progress: OnProgress | None) -> None:
        """Good trees for the penalties that proofs may never get to, the smallest first."""
        high = float(self._next_penalty() or 0)
        low = max(float(self._low), high / self._problem.training.data.height)
        if self._run.is_over() or not 0 < low < high:
            return
        count = min(math.ceil(math.log(low / high, _DESCENT)), _MOST_SURVEYED)
        seconds = min(self._run.seconds_left * _SURVEY_SHARE, _MOST_SURVEY_SECONDS) / count
        for penalty in np.geomspace(low, high, count, endpoint=False).tolist():
            if not self._run.is_over():
                self._solve(max(Fraction(penalty), self._low), seconds, progress)

    def _next_penalty(self) -> Fraction | None:
        """The largest end of a range that is not solved, or a step on the way down to it."""
        ends = [end for _, low, high in self._ranges() for end in (high, low)] or [self._high]
        unsolved = next((end for end in ends if end not in self._solved), None)
        if unsolved != self._low or not self._solved:
            return unsolved
        step = min(*self._solved, self._lines[0].loss or self._low) * _DESCENT
        finest = Fraction(1, self._problem.training.data.height)  # below it, trees hardly grow
        return step if step * _DESCENT > max(self._low, finest) else self._low

    def _solve(self, penalty: Fraction, seconds: float, progress: OnProgress | None) -> bool:
        """Solve one penalty, and say whether its tree was proven optimal."""

        def so_far(solution: Solution) -> FitPathResult:
            with_this, fitted = copy.copy(self), result_of(solution, self._options, self._run)
            with_this._lines = self._lines + self._line_of(solution.plan, fitted)
            return with_this.result()

        problem, starts = self._problem.with_penalty(penalty), []
        if self._lines:
            best = min(self._lines, key=lambda line: line.at(penalty))
            largest = max(self._lines, key=lambda line: line.leaves)
            starts = [best_pruning(problem, line.plan) for line in (best, largest)]
        watch = watching(progress, self._run, so_far)
        with self._run.stage(seconds) as stage:
            solution = solve(problem, stage, self._options.engine, starts, watch, self._engines)
        self._last = fitted = result_of(solution, self._options, self._run)
        self._lines += self._line_of(solution.plan, fitted)
        if fitted.status == "optimal":
            self._solved.add(penalty)
        return fitted.status == "optimal"

    def result(self) -> FitPathResult:
        steps = [
            PathStep(
                min_penalty=float(low),
                max_penalty=float(high),
                proven={low, high} <= self._solved,
                **{
                    name: getattr(line.fitted, name)
                    for name in ("tree", "errors", "leaves", "depth")
                },
            )
            for line, low, high in self._ranges()
        ]
        last = self._last
        status: Status = "unknown" if last is None else last.status
        if steps:
            status = "optimal" if all(step.proven for step in steps) else "feasible"
        return FitPathResult(
            status=status,
            steps=steps,
            bins=self._problem.bins,
            engine=last.engine if last else self._options.engine,
            seconds=self._run.seconds,
            stopped_by=last.stopped_by if last else None,
            statistics=self._run.tally.statistics(),
            scope="data",
            splits=self._problem.splits,
        )

    def _line_of(self, plan: Plan | None, fitted: FitResult) -> list[_Line]:
        if plan is None:
            return []
        return [_Line(self._problem.loss_of(plan), leaves_of(plan), plan, fitted)]

    def _ranges(self) -> list[tuple[_Line, Fraction, Fraction]]:
        """The lowest of the lines, each with its range of penalties, from the largest down."""
        if not self._lines:
            return []
        high, ranges = self._high, []
        line = min(self._lines, key=lambda line: (line.at(high), -line.leaves))
        while True:
            ties = [
                ((line.loss - other.loss) / (other.leaves - line.leaves), other.leaves, at)
                for at, other in enumerate(self._lines)
                if other.leaves > line.leaves
            ]
            low, _, at = max(ties, default=(self._low, 0, 0))
            ranges.append((line, max(low, self._low), high))
            if low <= self._low:
                return ranges
            line, high = self._lines[at], low
