"""The penalty chosen by cross-validation, with CART beside it."""

import json
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.model.errors import InputError, InternalError
from exactree.model.tree import Tree
from exactree.polling import polling
from exactree.problem.fit.options import FitCVOptions
from exactree.problem.fit.plans import pruned
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.max_leaves import MaxLeaves
from exactree.problem.fit.results import FitCVResult, FitResult, HeldOut
from exactree.problem.fit.training import Training
from exactree.problem.results import StoppedBy
from exactree.solver.fit.fitting import Fitting, prepared, read_training
from exactree.solver.fit.folds import deal
from exactree.solver.fit.portfolio import portfolio
from exactree.solver.fit.search.engine import cart_plan, load_kernels
from exactree.solver.runtime.progress import OnProgress, Progress, answering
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
    """Choose the penalty with the best held-out accuracy, and fit all the rows with it.

    Until the folds are done, `progress` is told of the best single leaf.
    """
    settings = FitCVOptions.of(**options)
    with Run(settings, cancel) as run:
        training = read_training(X, y, sample_weight, settings, run)
        folds = _deal(training, settings)
        validation = _Validation(prepared(training, settings, 0, run), settings, run, progress)
        try:
            load_kernels(validation.problem, run)  # or the first fold would pay for that
            validation.hold_out_each(folds)
        except Stopped:
            validation.stopped_by = run.stopped_by
        except MemoryError:
            validation.stopped_by = "memory"
        return validation.finish()


def _deal(training: Training, options: FitCVOptions) -> NDArray[np.intp]:
    height, has_weight = training.data.height, training.weights > 0
    if (counted := np.count_nonzero(has_weight)) < options.folds:
        raise InputError(f"must be at most the {counted} rows that have weight", "folds")
    if (options.min_samples_leaf or 0) > (kept := height - -(-height // options.folds)):
        raise InputError(f"must be at most the {kept} rows left by a fold", "min_samples_leaf")
    return deal(training, options.folds, options.seed)


class _Trial(NamedTuple):
    """One penalty in one fold."""

    errors: float
    cart_errors: float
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
        """A worker takes its own folds first, and then joins the others on theirs."""
        run, team, count = self._run, self._run.team, self._options.folds
        reserved = run.seconds_left * _FINAL_SHARE
        number, workers = (team.number, team.workers) if team else (0, 1)
        while True:
            if team:
                team.takes_turn(_TOPIC)
                for fold, trials, stopped_by in map(json.loads, team.take(_TOPIC)):
                    self._note(fold, folds == fold, [_Trial(*each) for each in trials], stopped_by)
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
        training, options, poll = self.problem.training, self._options, self._run.poll
        with polling(poll):
            problem = FitProblem.of(training.take(np.flatnonzero(~held)), options, 0, poll)
        engines, trees, plan = portfolio(), [], None
        report = self._progress and self._waiting(self._progress)
        for at, penalty in enumerate(self._penalties):
            with run.stage(run.seconds_left / (len(self._penalties) - at)) as stage:
                fitting = Fitting(problem.with_penalty(penalty), options, stage)
                if plan is not None:
                    fitting.offer_pruned(plan)
                fitted, plan = fitting.solve(engines, report), fitting.plan
            poll()
            if fitted.tree is None:
                raise InternalError("a fold has no tree")
            self.stopped_by = self.stopped_by or fitted.stopped_by
            trees.append((fitted.tree, fitted.status == "optimal"))
        carts = _carts(problem, {tree.leaves for tree, _ in trees}, self._run)
        score = partial(problem.loss.recount, rows=training.take(np.flatnonzero(held)).raw)
        return [
            _Trial(score(tree).errors, score(carts[tree.leaves]).errors, tree.leaves, is_proven)
            for tree, is_proven in trees
        ]

    def finish(self) -> FitCVResult:
        report = answering(self._progress, lambda state: self._with_scores(state.result()))
        return self._with_scores(self._fitting().solve(portfolio(), report))

    def _waiting(self, progress: OnProgress) -> OnProgress:
        """While a fold is under way, the answer is the best single leaf."""
        fitting = self._fitting()
        leaf = self._with_scores(fitting.result(*fitting.board.snapshot()))
        bound = leaf.lower_bound or 0
        return lambda _: progress(Progress(self._run.seconds, leaf.objective, bound, lambda: leaf))

    def _fitting(self) -> Fitting:
        best = max(self._scores(), key=lambda row: row.accuracy, default=None)  # ties: the largest
        penalty = self._penalties[0] if best is None else best.penalty
        return Fitting(self.problem.with_penalty(penalty), self._options, self._run)

    def _scores(self) -> list[HeldOut]:
        if not self._folds:
            return []
        held = self.problem.training.take(np.flatnonzero(self._held_out)).raw
        leaf = self.problem.tree(self.problem.single_leaf)
        total = self.problem.loss.recount(leaf, held).total or 1.0
        sums = np.sum([self._folds[fold] for fold in sorted(self._folds)], axis=0).tolist()
        return [
            HeldOut(
                penalty=penalty,
                accuracy=1 - errors / total,
                cart_accuracy=1 - cart_errors / total,
                leaves=leaves / len(self._folds),
                proven_folds=round(proven),
            )
            for penalty, (errors, cart_errors, leaves, proven) in zip(
                self._penalties, sums, strict=True
            )
        ]

    def _with_scores(self, fitted: Any) -> FitCVResult:
        scores = self._scores()
        chosen = next((row for row in scores if row.penalty == fitted.penalty), None)
        fields = {name: getattr(fitted, name) for name in FitResult.model_fields}
        return FitCVResult(
            **fields | {"stopped_by": fitted.stopped_by or self.stopped_by},
            accuracy=chosen.accuracy if chosen else None,
            cart_accuracy=chosen.cart_accuracy if chosen else None,
            folds=len(self._folds),
            held_out=scores,
        )


def _carts(problem: FitProblem, sizes: set[int], run: Run) -> dict[int, Tree]:
    """For each number of leaves, the pruning of CART with at most that many that errs least."""
    splits = "value" if problem.splits == "multiway" else problem.splits  # CART is binary
    problem = replace(problem, splits=splits).with_restriction(MaxLeaves(max(sizes)))
    plan = cart_plan(problem, run)
    rows = np.arange(len(problem.atoms))
    return {size: problem.tree(pruned(problem, plan, rows, size, run.poll)[0]) for size in sizes}
