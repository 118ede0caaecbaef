"""How close a tree of each size can come to a model."""

import copy
from bisect import bisect_right
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from exactree.model.dataset import Dataset
from exactree.model.domain import Domain
from exactree.model.errors import InternalError
from exactree.model.forest import Model, on_domain
from exactree.model.nodes import Leaf, Node, Split
from exactree.model.tree import Tree
from exactree.problem.atomise import splits_used
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.results import FitResult
from exactree.problem.fit.training import Training
from exactree.problem.minimize.frontier import (
    Approximation,
    FrontierOptions,
    FrontierPoint,
    FrontierResult,
)
from exactree.problem.minimize.measure import Measure, uniform_measure
from exactree.problem.options import DomainOptions
from exactree.problem.plan import Plan
from exactree.solver.fit.answers import result_of, watching
from exactree.solver.fit.preparing import prepared
from exactree.solver.fit.search.engine import load_kernels
from exactree.solver.fit.solving import Solution, solve
from exactree.solver.inputs import constrained, counted_rows, read_model
from exactree.solver.minimize.fidelity import LEAST_ROWS, Fidelity
from exactree.solver.minimize.head_start import shortlisted
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.run import Cancel, Run, Stopped
from exactree.solver.runtime.unprepared import unknown_if_unprepared

_FIDELITY_SHARE = 0.35  # of the time


@FrontierOptions.documents
@unknown_if_unprepared
def frontier(
    model: Any,
    *,
    data: Any = None,
    progress: OnProgress | None = None,
    cancel: Cancel | None = None,
    **options: Any,
) -> FrontierResult:
    """For each number of leaves, find the tree that disagrees with a model least.

    Disagreement is measured on the rows of `data`, or else uniformly on the model's domain,
    which must then be bounded. With `data`, fidelity on held-out rows stands beside CART's.
    """
    settings = FrontierOptions.of(**options)
    with Run(settings, cancel) as run:
        model = read_model(model, settings, data)
        model = on_domain(model, constrained(model.domain, settings.constraints))
        sweep = _Sweep(model, data, settings, run)
        with suppress(Stopped, MemoryError):
            load_kernels(sweep.problem, run)  # or the smallest trees would pay for that
        holds_out = data is not None and sweep.training.data.height >= LEAST_ROWS
        kept_seconds = run.seconds_left * _FIDELITY_SHARE if holds_out else 0
        sweep.find_starts(kept_seconds)
        # Small trees are proven early, and leave their share of the time to a second pass.
        sweep.pass_over(kept_seconds, progress)
        if holds_out:
            sweep.measure_fidelity(max(kept_seconds, run.seconds_left / 2), progress)
        sweep.pass_over(0, progress)
        return sweep.result()


class _Sweep:
    """Fits the model's own labels, with no penalty and a limit on leaves."""

    def __init__(self, model: Model, data: Any, options: FrontierOptions, run: Run) -> None:
        self._model, self._options, self._run = model, options, run
        domain = model.domain
        self._measure: Measure | None = None
        if data is not None:
            rows, _ = counted_rows(domain, data, options.missing)
        elif domain.rows is not None:
            rows = Dataset.rows_of(domain)
        else:
            self._measure = uniform_measure(model)
            rows = self._measure.rows
        self._rows = rows
        shared = options.model_dump(exclude={*DomainOptions.model_fields, "splits"})
        splits = options.splits or splits_used(model)
        self._learning = LearnOptions.of(**shared, splits=splits, task=model.task)
        labels = model.predict_codes(rows.columns, rows.height)
        weights = self._measure and self._measure.weights
        training = Training.of(rows.table(), labels, weights, self._learning)
        typed = replace(rows, domain=Domain(domain.features))
        self.training = replace(training, data=typed)
        self.problem = prepared(self.training, self._learning, 0, run)
        self._fidelity: Fidelity | None = None
        self._plans: dict[int, Plan] = {}
        self._starts: dict[int, Plan] = {}
        self.fits: dict[int, FitResult] = {}

    def unproven(self) -> list[int]:
        """The limits on leaves that are still open. None is, past a tree that always agrees."""
        exact = (leaves for leaves, fitted in self.fits.items() if fitted.objective == 0)
        last = min(exact, default=self._options.max_leaves)
        return [
            n for n in range(1, last + 1) if n not in self.fits or self.fits[n].status != "optimal"
        ]

    def find_starts(self, kept_seconds: float) -> None:
        with self._run.stage(self._run.seconds_left - kept_seconds) as stage:
            self._starts = shortlisted(self.problem, self._learning, stage)

    def pass_over(self, kept_seconds: float, progress: OnProgress | None) -> None:
        run = self._run
        for leaves in range(1, self._options.max_leaves + 1):
            if leaves in (unproven := self.unproven()) and not (self.fits and run.is_over()):
                waiting = len(unproven) - unproven.index(leaves)
                self._solve(leaves, (run.seconds_left - kept_seconds) / waiting, progress)

    def measure_fidelity(self, seconds: float, progress: OnProgress | None) -> None:
        """For every size that is a point, or that a second pass may yet make one."""
        sizes = {*self.unproven(), *(fit.leaves for fit in self.fits.values() if fit.leaves)}
        with suppress(Stopped), self._run.stage(seconds) as stage:
            stage.poll()
            self._fidelity = Fidelity(self.training, self._learning, stage)
            self._fidelity.measure(
                sorted(sizes), watching(progress, self._run, lambda _: self.result())
            )

    def _solve(self, leaves: int, seconds: float, progress: OnProgress | None) -> None:
        options = self._learning.model_copy(update={"max_leaves": leaves})

        def so_far(solution: Solution) -> FrontierResult:
            with_this = copy.copy(self)
            with_this.fits = self.fits | {leaves: result_of(solution, options, self._run)}
            return with_this.result()

        problem, watch = (
            self.problem.with_limits(leaves=leaves),
            watching(progress, self._run, so_far),
        )
        with self._run.stage(seconds) as stage:
            starts = filter(None, [*self._plans.values(), self._starts.get(leaves)])
            solution = solve(problem, stage, options.engine, starts, watch)
        self.fits[leaves] = result_of(solution, options, self._run)
        if solution.plan is not None:
            self._plans[leaves] = solution.plan

    def result(self) -> FrontierResult:
        points: list[FrontierPoint] = []
        fidelity = self._fidelity
        for _, fitted in sorted(self.fits.items()):
            tree, share = fitted.tree, fitted.objective
            if tree is None or share is None or (points and share >= points[-1].disagreement):
                continue
            points = [point for point in points if point.leaves < tree.leaves]
            points.append(
                FrontierPoint(
                    tree=self._approximation(share).recorded_in(self._on_the_domain(tree)),
                    size=tree.size,
                    leaves=tree.leaves,
                    disagreement=share,
                    lower_bound=fitted.lower_bound or 0,
                    proven=fitted.status == "optimal",
                    **(fidelity.of_leaves.get(tree.leaves, {}) if fidelity else {}),
                )
            )
        unproven, measure = self.unproven(), self._measure
        stops = (self.fits[n].stopped_by for n in unproven if n in self.fits)
        return FrontierResult(
            status="unknown" if not points else "feasible" if unproven else "optimal",
            points=points,
            sampled=measure.rows.height if measure and measure.is_sample else None,
            rows=None if measure else self._rows.height,
            held_out=fidelity.rows if fidelity and fidelity.of_leaves else None,
            engine=next((fitted.engine for fitted in self.fits.values()), self._options.engine),
            seconds=self._run.seconds,
            stopped_by=(self._run.stopped_by or next(stops, None)) if unproven else None,
            statistics=self._run.tally.statistics(),
            scope="data" if measure is None else "domain",
            splits=self._learning.splits,
        )

    def _approximation(self, share: float) -> Approximation:
        if self._measure is not None and not self._measure.is_sample:
            return Approximation(disagreement=share, of="domain")
        of: Any = "rows" if self._measure is None else "sample"
        return Approximation(disagreement=share, of=of, points=self._rows.height)

    def _on_the_domain(self, fitted: Tree) -> Tree:
        tree = Tree(
            replace(self._model.domain, is_open=False),
            tuple(map(self._restated, fitted.nodes)),
            fitted.task,
        )
        rows = self._rows.columns, self._rows.height
        if not np.array_equal(tree.leaf_indices(*rows), fitted.leaf_indices(*rows)):
            raise InternalError("a restated tree parts the rows otherwise than the checked one")
        return tree

    def _restated(self, node: Node) -> Node:
        """A fitted threshold lies between two cells' rows, and moves to the cells' border."""
        if isinstance(node, Leaf):
            return Leaf(node.label)
        if self._measure is None or not isinstance(node, Split) or node.test.le is None:
            return node
        borders = [value for value in self._measure.stands[node.feature] if value == value]
        border = borders[bisect_right(borders, node.test.le) - 1]
        return node._replace(test=node.test._replace(le=border))
