"""One fit on its way to an answer: prepare, race, check, report. Several verbs make these."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from exactree.check.answers.fitted import Score
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, placed
from exactree.model.tree import Tree
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.plans import plan_of, pruned
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.results import FitResult
from exactree.problem.fit.training import Training
from exactree.problem.plan import Plan
from exactree.problem.results import Status
from exactree.solver.fit.portfolio import Portfolio, portfolio
from exactree.solver.fit.relay import RuledBoard
from exactree.solver.fit.sketch import Sketch
from exactree.solver.inputs import start_tree
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import entrants
from exactree.solver.runtime.progress import OnProgress, Progress
from exactree.solver.runtime.race import race
from exactree.solver.runtime.run import Run, Stopped, Unprepared

# Building and checking the answer takes about this long for each row.
_CHECK_SECONDS = 3e-7
_LEAST_PRICING_SECONDS = 1


def read_training(X: Any, y: Any, sample_weight: Any, options: LearnOptions, run: Run) -> Training:
    training = Training.of(X, y, sample_weight, options)
    run.reserve(_CHECK_SECONDS * training.data.height)
    return training


def prepared(training: Training, options: LearnOptions, penalty: float, run: Run) -> FitProblem:
    """The problem or, if the run ends first, one with no tests that still gives the best leaf."""
    try:
        return FitProblem.of(training, options, penalty, run.poll, run.memory_bytes)
    except (Stopped, MemoryError) as stop:
        run.halt_after(stop)
        if options.top is not None:
            raise Unprepared(run) from None  # no single leaf begins with the given tests
        bare = Dataset(training.data.domain, {}, training.data.height)
        # These options name columns, and a single leaf obeys them all.
        of_columns = dict.fromkeys(("thresholds", "subsets", "monotone"))
        untested = options.model_copy(update=of_columns)
        return FitProblem.of(replace(training, data=bare), untested, penalty)


def begun(training: Training, options: LearnOptions, penalty: float, run: Run) -> "Fitting":
    """A large table has a sketch's tree first, which is the answer if the run ends early."""
    rough = None
    with suppress(Stopped, MemoryError):
        if sketch := Sketch.of(training, options, penalty, run):
            few = FitProblem.of(training, options, penalty, run.poll, run.memory_bytes, [sketch])
            rough = Fitting(few, options, run)
            rough.offer_pruned(sketch.plan_on(few))
    if rough is None or sketch is None:
        return Fitting(prepared(training, options, penalty, run), options, run)
    try:
        problem = FitProblem.of(training, options, penalty, run.poll, run.memory_bytes)
    except (Stopped, MemoryError) as stop:
        run.halt_after(stop)
        return rough
    fitting = Fitting(problem, options, run)
    fitting.offer_pruned(sketch.plan_on(problem))
    return fitting


class Fitting:
    def __init__(self, problem: FitProblem, options: LearnOptions, run: Run) -> None:
        self.problem, self._options, self._run = problem, options, run
        self._rows = problem.training.raw
        self._checked: tuple[Plan, Tree, Score] | None = None
        self.plan: Plan | None = None  # that of the answer, once there is one
        self.board = RuledBoard(problem) if problem.rules else Board(problem.cost, problem.ceiling)
        self.board.offer(problem.single_leaf)
        # If there are too few rows for one leaf, there are too few for more.
        has_rows = problem.training.data.height >= problem.limits.min_rows
        self.board.raise_bound(problem.leaf_cost if has_rows else problem.ceiling)

    def start_from(self, start: Any) -> None:
        problem = self.problem
        with placed("start"):
            tree = start_tree(start, problem.training.data.domain)
            if option := self._broken_option(tree):
                raise InputError(f"it does not meet the option {option}")
            if problem.grid:
                self.board.offer(plan := plan_of(problem, tree))
                self.offer_pruned(plan)

    def offer_pruned(self, plan: Plan) -> None:
        everything = np.arange(len(self.problem.atoms))
        self.board.offer(pruned(self.problem, plan, everything, self.problem.limits.leaves)[0])

    def solve(self, engines: Portfolio, progress: OnProgress | None = None) -> FitResult:
        problem, board, run = self.problem, self.board, self._run

        def report() -> None:
            if progress is not None:
                status, plan, lower = board.snapshot()
                value = None if plan is None else float(problem.objective(plan))
                bound = min(float(problem.objective_bound(lower)), value or np.inf)
                progress(
                    Progress(run.seconds, value, bound, lambda: self.result(status, plan, lower))
                )

        with run.stage() as afterwards:
            began = run.seconds
            race(entrants(engines, problem, self._options.engine, run), board, run, report)
            if isinstance(board, RuledBoard) and board.plan is not None and board.closed:
                # The price of the rules is worth as much time again.
                with afterwards.stage(max(run.seconds - began, _LEAST_PRICING_SECONDS)) as stage:
                    stage.team = None
                    race(
                        entrants(portfolio(), board.free_problem, "search", stage),
                        board.free,
                        stage,
                    )
        status, self.plan, lower = board.snapshot()
        return self.result(status, self.plan, lower)

    def result(self, status: Status, plan: Plan | None, lower: int) -> FitResult:
        problem = self.problem
        tree = objective = bound = errors = None
        if plan is not None:
            tree, score = self.check(plan)
            objective = score.share + float(problem.penalty) * tree.leaves
            bound = objective if status == "optimal" else float(problem.objective_bound(lower))
            bound = min(bound, objective)
            errors = score.reported(tree.task)
        return FitResult(
            status=status,
            tree=tree,
            objective=objective,
            lower_bound=bound,
            errors=errors,
            leaves=tree and tree.leaves,
            depth=tree and tree.depth,
            penalty=float(problem.penalty),
            bins=problem.bins,
            loss=problem.loss.name,
            covers=next(filter(None, (each.covers() for each in problem.restrictions)), None),
            skipped=problem.training.skipped,
            **self._without_rules(objective),
            engine=self.board.engine_for(self._options.engine),
            seconds=self._run.seconds,
            stopped_by=self._run.stopped_by,
            statistics=self._run.tally.statistics(),
            scope="data",
            splits=problem.splits,
        )

    def _without_rules(self, objective: float | None) -> dict[str, Any]:
        if not isinstance(self.board, RuledBoard) or objective is None:
            return {}
        problem, (status, plan, lower) = self.board.free_problem, self.board.free.snapshot()
        best = objective if plan is None else min(float(problem.objective(plan)), objective)
        bound = best if status == "optimal" else min(float(problem.objective_bound(lower)), best)
        return {"unrestricted_objective": best, "unrestricted_bound": bound}

    def check(self, plan: Plan) -> tuple[Tree, Score]:
        if self._checked is None or self._checked[0] is not plan:
            tree = self.problem.tree(plan)
            score, claimed = self.problem.loss.recount(tree, self._rows), self.problem.loss_of(plan)
            self._rows.require(score, float(claimed), self._broken_option(tree))
            self._checked = plan, tree, score
        return self._checked[1:]

    def _broken_option(self, tree: Tree) -> str | None:
        return self._rows.broken_option(tree, self.problem.splits, self.problem.restrictions)
