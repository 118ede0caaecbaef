"""The tree that minimises loss + penalty × leaves."""

import warnings
from fractions import Fraction
from functools import partial
from typing import Any

from exactree.check.certificates.game import INFINITE
from exactree.model.errors import ResultWarning
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.results import FitResult
from exactree.problem.fit.training import Training
from exactree.problem.results import Result
from exactree.solver.certificates.issue import SOLVING_SHARE, for_fit
from exactree.solver.fit.automatic.choice import Choice
from exactree.solver.fit.automatic.columns import is_quantity
from exactree.solver.fit.fitting import Fitting, begun, prepared, read_training
from exactree.solver.fit.portfolio import portfolio
from exactree.solver.runtime.progress import OnProgress, Progress, answering
from exactree.solver.runtime.run import Cancel, Run
from exactree.solver.runtime.unprepared import unknown_if_unprepared

_MANY_LABELS = 10


@FitOptions.documents
@unknown_if_unprepared
def fit(
    X: Any,
    y: Any = None,
    *,
    penalty: float | None = None,
    sample_weight: Any = None,
    progress: OnProgress | None = None,
    cancel: Cancel | None = None,
    start: Any = None,
    **options: Any,
) -> FitResult:
    """Find the tree of least loss + penalty × leaves, and prove that none is better.

    With no penalty it chooses that, and every other option that is left open.
    `start` is a tree on the same features to go on from.
    """
    penalty = float(penalty) if isinstance(penalty, Fraction) else penalty
    settings = FitOptions.of(penalty=penalty, **options)
    with Run(settings, cancel) as run:
        if penalty is None:
            choice = Choice(X, y, sample_weight, options, run)
            choice.settle(progress, run)
            report = answering(progress, lambda state: choice.explained(state.result()))
            return choice.explained(_solved(choice.training, choice.options, start, report, run))
        training = read_training(X, y, sample_weight, settings, run)
        doubts = _doubts_about_the_task(training, settings)
        for doubt in doubts:
            warnings.warn(doubt, ResultWarning, stacklevel=2)
        result = _solved(training, settings, start, progress, run)
        return result.model_copy(update={"warnings": doubts})


def _solved(
    training: Training, options: FitOptions, start: Any, progress: OnProgress | None, run: Run
) -> FitResult:
    with run.stage(run.seconds_left * (SOLVING_SHARE if options.certificate else 1)) as stage:
        fitting = (
            begun(training, options, options.penalty or 0, stage)
            if start is None
            else (Fitting(prepared(training, options, options.penalty or 0, stage), options, stage))
        )
        if start is not None:
            fitting.start_from(start)
        if progress and options.certificate:
            progress = partial(_report_uncertified, progress, options.penalty or 0)
        result = fitting.solve(portfolio(), progress)
    return _certified(result, fitting, training, run) if options.certificate else result


def _report_uncertified(progress: OnProgress, penalty: float, state: Progress) -> None:
    """The answer's bound will be the certificate's, and so far that is the cost of one leaf."""

    def result() -> Result:
        status = "unknown" if state.incumbent is None else "feasible"
        return state.result().model_copy(update={"status": status, "lower_bound": penalty})

    progress(Progress(state.seconds, state.incumbent, penalty, result))


def _doubts_about_the_task(training: Training, options: FitOptions) -> tuple[str, ...]:
    labels = len(training.labels or ())
    if labels < _MANY_LABELS or options.cost_columns or not is_quantity(training.y):
        return ()
    advice = 'to predict a quantity, set task to "regression"'
    return (
        f"the target is numeric, and each of its {labels} values is taken for a label; {advice}",
    )


def _certified(result: FitResult, fitting: Fitting, training: Training, run: Run) -> FitResult:
    """The result, claiming no more than its certificate shows."""
    lower = {"optimal": None, "infeasible": INFINITE}.get(
        result.status, fitting.problem.objective_bound(fitting.board.lower)
    )
    certificate, shown = for_fit(fitting.problem, training, result.tree, lower, run)
    changes: dict[str, Any] = {"certificate": certificate, "seconds": run.seconds}
    if shown is not None:
        changes["status"] = "unknown" if result.tree is None else "feasible"
        bound = float(shown) if result.objective is None else min(float(shown), result.objective)
        changes |= {"lower_bound": bound, "stopped_by": run.stopped_by}
    return result.model_copy(update=changes)
