"""The penalty chosen by cross-validation, with CART beside it."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import Score
from exactree.model.errors import InputError
from exactree.model.tree import Tree
from exactree.polling import polling
from exactree.problem.fit.options import FitCVOptions
from exactree.problem.fit.plans import best_pruning
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.results import FitCVResult, FitResult, HeldOut
from exactree.problem.fit.training import Training
from exactree.problem.plan import Plan
from exactree.problem.results import StoppedBy
from exactree.solver.fit.answers import raw_rows, result_of, watching
from exactree.solver.fit.portfolio import portfolio
from exactree.solver.fit.preparing import prepared, read_training, taught
from exactree.solver.fit.search.engine import load_kernels
from exactree.solver.fit.solving import (
    Solution,
    Watch,
    solve,
    unsolved,
    with_the_price_of_the_rules,
)
from exactree.solver.fit.validation.cart import Cart
from exactree.solver.fit.validation.folds import Fold, pooled
from exactree.solver.fit.validation.samples import folds_of, load_scikit_learn
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.run import Cancel, Run, Stopped
from exactree.solver.runtime.unprepared import unknown_if_unprepared

_TOPIC = "folds"
_FINAL_SHARE = 0.25  # of the time, at least, is for the fit on all rows


@FitCVOptions.documents
@unknown_if_unprepared
def fit_cv(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    progress: OnProgress | None = None,
    cancel: Cancel | None = None,
    **options: Any,
) -> FitCVResult:
    """Choose the penalty with the least held-out loss, and fit all the rows with it.

    Until the folds are done, `progress` is told of the best single leaf.
    """
    settings = FitCVOptions.of(**options)
    with Run(settings, cancel) as run:
        training = read_training(X, y, sample_weight, settings, run)
        _require_folds(training, settings)
        validation = _Validation(prepared(training, settings, 0, run), settings, run, progress)
        try:
            load_kernels(validation.problem, run)  # or the first fold would pay for that
            load_scikit_learn(run)
            validation.hold_out_each(folds_of(training, settings.folds, settings.seed))
        except Stopped:
            validation.stopped_by = run.stopped_by or "time"
        except MemoryError:
            validation.stopped_by = "memory"
        return validation.finish()


def _require_folds(training: Training, options: FitCVOptions) -> None:
    height = training.data.height
    if training.trial is not None:
        raise InputError(
            "fit_cv takes none; `fit` with no penalty chooses a policy's size", "treatment"
        )
    if (counted := np.count_nonzero(training.weights)) < options.folds:
        raise InputError(f"must be at most the {counted} rows that have weight", "folds")
    if (options.min_samples_leaf or 0) > (kept := height - -(-height // options.folds)):
        raise InputError(f"must be at most the {kept} rows left by a fold", "min_samples_leaf")


class _Outcome(NamedTuple):
    """One tree on one fold: its `Score`, and its weighted wrong labels or squared errors."""

    errors: float
    total: float
    unit: float
    misses: float


class _Trial(NamedTuple):
    """One penalty in one fold."""

    ours: _Outcome
    cart: _Outcome
    leaves: int
    is_proven: bool


class _Validation:
    def __init__(
        self, problem: FitProblem, options: FitCVOptions, run: Run, progress: OnProgress | None
    ) -> None:
        self.problem, self._options, self._run, self._progress = problem, options, run, progress
        self._penalties = sorted(set(options.penalties), reverse=True)
        self._folds: dict[int, list[_Trial]] = {}
        self._held_out = np.zeros(problem.training.data.height, np.bool_)
        self.stopped_by: StoppedBy | None = None

    def hold_out_each(self, folds: NDArray[np.intp]) -> None:
        """Try the penalties on every fold. A worker takes its own first, and then the others'."""
        run, team, count = self._run, self._run.team, self._options.folds
        reserved = run.seconds_left * _FINAL_SHARE
        number, workers = (team.number, team.workers) if team else (0, 1)
        while True:
            if team:
                team.takes_turn(_TOPIC)
                for fold, posted, stopped_by in map(json.loads, team.take(_TOPIC)):
                    trials = [_Trial(_Outcome(*a), _Outcome(*b), *rest) for a, b, *rest in posted]
                    self._note(fold, folds == fold, trials, stopped_by)
            if not (left := [fold for fold in range(count) if fold not in self._folds]):
                return
            own = [fold for fold in left if fold % workers == number]
            fold = own[0] if own else left[-1 - number % len(left)]
            with run.stage((run.seconds_left - reserved) / len(left)) as stage:
                trials = self._hold_out(folds == fold, stage)
            self._note(fold, folds == fold, trials, None)
            if team:
                team.post(_TOPIC, json.dumps([fold, trials, self.stopped_by]).encode())

    def _note(
        self, fold: int, held: NDArray[np.bool_], trials: list[_Trial], stopped_by: StoppedBy | None
    ) -> None:
        self._folds.setdefault(fold, trials)
        self._held_out |= held
        self.stopped_by = self.stopped_by or stopped_by

    def _hold_out(self, held: NDArray[np.bool_], run: Run) -> list[_Trial]:
        """Try each penalty on the other rows. The cheap ones go first and leave their time."""
        options, poll = self._options, self._run.poll
        with polling(poll):
            fold = Fold.of(self.problem.training, held)
            kept = taught(replace(fold.kept, taught=None), options, self._run)
            problem, cart = FitProblem.of(kept, options, 0, poll), Cart(kept, options)
        engines, trials, watch = portfolio(), [], self._waiting()
        plans: list[Plan] = []
        for at, penalty in enumerate(self._penalties):
            problem = problem.with_penalty(penalty)
            with run.stage(run.seconds_left / (len(self._penalties) - at)) as stage:
                starts = [best_pruning(problem, plan) for plan in plans]
                solution = solve(problem, stage, options.engine, [*plans, *starts], watch, engines)
            poll()
            fitted = result_of(solution, options, run)
            if fitted.tree is None or solution.plan is None:
                if solution.is_closed:
                    raise InputError("no tree meets the options on the rows that a fold leaves")
                raise Stopped
            self.stopped_by, plans = self.stopped_by or fitted.stopped_by, [solution.plan]
            greedy = cart.tree(fitted.tree.leaves, problem.limits.min_rows or 1)
            ours, theirs = (self._outcome(fold, tree) for tree in (fitted.tree, greedy))
            trials.append(_Trial(ours, theirs, fitted.tree.leaves, fitted.status == "optimal"))
        return trials

    def _outcome(self, fold: Fold, tree: Tree) -> _Outcome:
        score, rows = fold.score(self._options.loss_kind, tree), raw_rows(fold.held)
        misses = score.errors * score.unit
        if fold.held.labels is not None:
            misses = float(rows.weights @ (rows.positions(rows.predictions(tree)) != rows.truth))
        return _Outcome(score.errors, score.total, score.unit, misses)

    def finish(self) -> FitCVResult:
        watch = watching(self._progress, self._run, self._result)
        solution = solve(self._chosen(), self._run, self._options.engine, watch=watch)
        with self._run.stage(max(self._run.seconds, 1)) as stage:
            stage.team = None
            return self._result(with_the_price_of_the_rules(solution, stage))

    def _waiting(self) -> Watch | None:
        """While a fold is under way, the answer is the best single leaf."""
        if (watch := watching(self._progress, self._run, self._result)) is None:
            return None
        leaf = unsolved(self._chosen())
        return lambda _: watch(leaf)

    def _chosen(self) -> FitProblem:
        best = min(self._scores(), key=lambda row: row.loss or 0, default=None)  # ties: the largest
        return self.problem.with_penalty(self._penalties[0] if best is None else best.penalty)

    def _scores(self) -> list[HeldOut]:
        if not self._folds:
            return []
        kind, everyone = self._options.loss_kind, Fold.of(self.problem.training, self._held_out)
        whole = everyone.score(kind, self.problem.tree(self.problem.single_leaf))
        most_misses = whole.total * whole.unit
        if everyone.held.labels is not None:
            most_misses = float(everyone.held.weights.sum())

        def loss(outcomes: list[_Outcome]) -> float:
            return pooled([Score(o.errors, o.total, 0, o.unit) for o in outcomes], kind, whole)

        def accuracy(outcomes: list[_Outcome]) -> float:
            return 1 - sum(outcome.misses for outcome in outcomes) / (most_misses or 1)

        rows = []
        for at, penalty in enumerate(self._penalties):
            trials = [self._folds[fold][at] for fold in sorted(self._folds)]
            ours, theirs = [trial.ours for trial in trials], [trial.cart for trial in trials]
            rows.append(
                HeldOut(
                    penalty=penalty,
                    loss=loss(ours),
                    cart_loss=loss(theirs),
                    accuracy=accuracy(ours),
                    cart_accuracy=accuracy(theirs),
                    leaves=sum(trial.leaves for trial in trials) / len(trials),
                    proven_folds=sum(trial.is_proven for trial in trials),
                )
            )
        return rows

    def _result(self, solution: Solution) -> FitCVResult:
        fitted, scores = result_of(solution, self._options, self._run), self._scores()
        chosen = next((row for row in scores if row.penalty == fitted.penalty), None)
        fields = {name: getattr(fitted, name) for name in FitResult.model_fields}
        return FitCVResult(
            **fields | {"stopped_by": fitted.stopped_by or self.stopped_by},
            accuracy=chosen.accuracy if chosen else None,
            cart_accuracy=chosen.cart_accuracy if chosen else None,
            folds=len(self._folds),
            held_out=scores,
        )
