"""The tree that minimises loss + penalty × leaves."""

import warnings
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from exactree.model.errors import ResultWarning
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.results import FitResult
from exactree.problem.fit.training import Training
from exactree.problem.results import Result
from exactree.solver.fit.automatic.choice import Choice
from exactree.solver.fit.automatic.columns import is_quantity
from exactree.solver.fit.certifying.certified import certified
from exactree.solver.fit.fitting import Fitting, begun, prepared, read_training
from exactree.solver.fit.portfolio import portfolio
from exactree.solver.fit.search.engine import Search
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
            return _solved(choice.training, choice.options, start, report, run, choice.explained)
        training = read_training(X, y, sample_weight, settings, run)
        doubts = _doubts_about_the_task(training, settings)
        for doubt in doubts:
            warnings.warn(doubt, ResultWarning, stacklevel=2)
        result = _solved(training, settings, start, progress, run, lambda result: result)
        return result.model_copy(update={"warnings": doubts})


def _solved(
    training: Training,
    options: FitOptions,
    start: Any,
    progress: OnProgress | None,
    run: Run,
    explained: Callable[[FitResult], FitResult],
) -> FitResult:
    """The search has all the time, so that asking for a certificate never costs a better tree."""
    with run.stage() as stage:
        fitting = (
            begun(training, options, options.penalty or 0, stage)
            if start is None
            else (Fitting(prepared(training, options, options.penalty or 0, stage), options, stage))
        )
        is_whole = stage.stopped_by is None  # or else the problem has only some of its tests
        if start is not None:
            fitting.start_from(start)
        if progress and options.certificate:
            progress = partial(_report_uncertified, progress, fitting)
        result = explained(fitting.solve(engines := portfolio(), progress))
    if not (options.certificate and is_whole):
        return result
    search = next(engine for engine in engines if isinstance(engine, Search))
    return certified(result, fitting, search, options, run)


def _report_uncertified(progress: OnProgress, fitting: Fitting, state: Progress) -> None:
    """The answer's bound will be the certificate's, and so far that is the cost of one leaf."""
    penalty = float(fitting.problem.objective_bound(0))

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
