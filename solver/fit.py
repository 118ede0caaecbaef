"""The tree that minimises errors / n + penalty × leaves."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactree.checker.objective import Rows, Score
from exactree.formats.models import as_model
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError, InternalError, placed, quote
from exactree.model.tree import Tree
from exactree.problem.fit import FitProblem
from exactree.problem.fit_data import Training
from exactree.problem.fit_options import FitOptions, LearnOptions
from exactree.problem.fit_plans import plan_of, pruned
from exactree.problem.fit_results import FitResult
from exactree.problem.plan import Plan
from exactree.problem.results import Status
from exactree.solver.board import Board
from exactree.solver.certify.issue import SOLVING_SHARE, for_fit
from exactree.solver.engines.fit.portfolio import entrants
from exactree.solver.engines.fit.search import Search
from exactree.solver.progress import OnProgress, Progress
from exactree.solver.race import race
from exactree.solver.run import Cancel, Run, Stopped
from exactree.verifier.game import NO_TREE

# Building and checking the answer takes about this long for each row.
_CHECK_SECONDS = 3e-7
_TOLERANCE = 1e-9


@FitOptions.documents
def fit(
    X: Any,
    y: Any,
    *,
    penalty: float,
    sample_weight: Any = None,
    progress: OnProgress | None = None,
    cancel: Cancel | None = None,
    start: Any = None,
    **options: Any,
) -> FitResult:
    """Find the tree of least errors / n + penalty × leaves, and prove that none is better.

    `start` is a tree on the same features to go on from.
    """
    penalty = float(penalty) if isinstance(penalty, Fraction) else penalty
    settings = FitOptions.of(penalty=penalty, **options)
    with Run(settings, cancel) as run:
        training = read_training(X, y, sample_weight, settings, run)
        with run.stage(run.seconds_left * (SOLVING_SHARE if settings.certificate else 1)) as stage:
            attempt = Attempt(
                prepared(training, settings, settings.penalty, stage), settings, stage
            )
            if start is not None:
                attempt.start_from(start)
            result = attempt.solve(Search(), progress)
        return _certified(result, attempt, training, run) if settings.certificate else result


def _certified(result: FitResult, attempt: "Attempt", training: Training, run: Run) -> FitResult:
    """The result, claiming no more than its certificate shows."""
    lower = {"optimal": None, "infeasible": NO_TREE}.get(
        result.status, attempt.problem.objective_bound(attempt.board.lower)
    )
    certificate, shown = for_fit(attempt.problem, training, result.tree, lower, run)
    changes: dict[str, Any] = {"certificate": certificate, "seconds": run.seconds}
    if shown is not None:
        changes["status"] = "unknown" if result.tree is None else "feasible"
        changes |= {"lower_bound": float(shown), "stopped_by": run.stopped_by}
    return result.model_copy(update=changes)


def read_training(X: Any, y: Any, sample_weight: Any, options: LearnOptions, run: Run) -> Training:
    training = Training.of(X, y, sample_weight, options)
    run.reserve(_CHECK_SECONDS * training.data.height)
    return training


def prepared(training: Training, options: LearnOptions, penalty: float, run: Run) -> FitProblem:
    """The problem or, if the run ends first, one with no tests that still gives the best leaf."""
    try:
        return FitProblem.of(training, options, penalty, run.poll, run.memory_bytes)
    except (Stopped, MemoryError):
        run.halt("memory")  # unless it has a reason already
        bare = Dataset(training.data.domain, {}, training.data.height)
        return FitProblem.of(replace(training, data=bare), options, penalty)


def rows_to_check(training: Training) -> Rows:
    weights = dict(zip(training.labels or (), map(float, training.class_weight), strict=True))
    return Rows(training.table, training.y, training.sample_weight, weights, training.cost_matrix)


class Attempt:
    """One problem on its way to an answer: race, check, report."""

    def __init__(self, problem: FitProblem, options: LearnOptions, run: Run) -> None:
        self.problem, self._options, self._run = problem, options, run
        self._rows = rows_to_check(problem.training)
        self._checked: tuple[Plan, Tree, Score] | None = None
        self.plan: Plan | None = None  # that of the answer, once there is one
        self.board = Board(problem.cost, problem.ceiling)
        self.board.offer(problem.single_leaf)
        # If there are too few rows for one leaf, there are too few for more.
        self.board.raise_bound(problem.leaf_cost if self.board.plan else problem.ceiling)

    def start_from(self, start: Any) -> None:
        problem, tree = self.problem, as_model(start)
        if not isinstance(tree, Tree):
            raise InputError("expected a tree, not a forest", "start")
        ours = problem.training.data.domain
        for name in tree.tested:
            if ours.by_name.get(name) != tree.domain.by_name[name]:
                raise InputError(f"its feature {quote(name)} is not the table's", "start")
        if option := self._broken_limit(replace(tree, domain=ours)):
            raise InputError(f"it does not meet the option {option}", "start")
        if problem.grid:
            with placed("start"):
                self.offer_pruned(plan_of(problem, tree))

    def offer_pruned(self, plan: Plan) -> None:
        everything = np.arange(len(self.problem.atoms))
        self.board.offer(pruned(self.problem, plan, everything, self.problem.max_leaves)[0])

    def solve(self, search: Search, progress: OnProgress | None = None) -> FitResult:
        problem, board, run = self.problem, self.board, self._run

        def report() -> None:
            if progress is not None:
                status, plan, lower = board.snapshot()
                value = None if plan is None else float(problem.objective(plan))
                bound = min(float(problem.objective_bound(lower)), value or np.inf)
                progress(
                    Progress(run.seconds, value, bound, lambda: self.result(status, plan, lower))
                )

        race(entrants(problem, self._options.engine, run, search), board, run, report)
        status, self.plan, lower = board.snapshot()
        return self.result(status, self.plan, lower)

    def result(self, status: Status, plan: Plan | None, lower: int) -> FitResult:
        problem, named = self.problem, self._options.engine
        tree = objective = bound = errors = None
        if plan is not None:
            tree, score = self.check(plan)
            objective = score.share + float(problem.penalty) * tree.leaves
            bound = objective if status == "optimal" else float(problem.objective_bound(lower))
            bound = min(bound, objective)
            is_count = tree.task == "classification" and score.errors.is_integer()
            errors = int(score.errors) if is_count and score.errors < 2**53 else score.errors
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
            engine=(self.board.engine or "search") if named == "auto" else named,
            seconds=self._run.seconds,
            stopped_by=self._run.stopped_by,
            scope="data",
            splits=problem.splits,
        )

    def check(self, plan: Plan) -> tuple[Tree, Score]:
        if self._checked is None or self._checked[0] is not plan:
            tree = self.problem.tree(plan)
            score, claimed = self._rows.score(tree), float(self.problem.loss_of(plan))
            scale = max(1.0, float(self._rows.cost_matrix.max(initial=0)))
            if abs(score.share - claimed) > _TOLERANCE * scale + score.rounding:
                raise InternalError(f"a tree loses {score.share}, where {claimed} was claimed")
            if option := self._broken_limit(tree):
                raise InternalError(f"a tree does not meet the option {option}")
            self._checked = plan, tree, score
        return self._checked[1:]

    def _broken_limit(self, tree: Tree) -> str | None:
        options = self._options
        limits = options.max_depth, options.max_leaves, options.min_rows(len(self._rows.y))
        return self._rows.broken_limit(tree, options.splits, *limits)
