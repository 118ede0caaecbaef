"""The tree that minimises loss + penalty × leaves."""

import warnings
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from exactree.model.errors import ResultWarning
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.results import FitResult
from exactree.problem.fit.training import Training
from exactree.solver.fit.answers import plans_from, result_of, watching
from exactree.solver.fit.automatic.choice import Choice
from exactree.solver.fit.automatic.columns import is_quantity
from exactree.solver.fit.automatic.price import (
    priced_on_its_rows,
    priced_on_new_rows,
    with_every_column,
)
from exactree.solver.fit.certifying.certified import certified, require_certifiable, uncertified
from exactree.solver.fit.nearest import with_the_nearest_limits
from exactree.solver.fit.preparing import begun, prepared, read_training
from exactree.solver.fit.solving import Solution, solve, with_the_price_of_the_rules
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.run import Cancel, Run
from exactree.solver.runtime.unprepared import unknown_if_unprepared

_LEAST_PRICING_SECONDS = 1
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
    With a penalty, `start` is a tree on the same features to go on from.
    """
    penalty = float(penalty) if isinstance(penalty, Fraction) else penalty
    settings = FitOptions.of(penalty=penalty, **options)
    require_certifiable(settings)
    with Run(settings, cancel) as run:
        if penalty is None:
            result = _automatic(Choice(X, y, sample_weight, options, run), settings, progress, run)
            return priced_on_new_rows(result, (X, y, sample_weight), options, run)
        training = read_training(X, y, sample_weight, settings, run)
        result = _solved(training, settings, start, progress, run)
        doubts = (*_doubts_about_the_task(training, settings), *result.warnings)
        for doubt in doubts:
            warnings.warn(doubt, ResultWarning, stacklevel=3)
        return result.model_copy(update={"warnings": doubts})


def _solved(
    training: Training, options: FitOptions, start: Any, progress: OnProgress | None, run: Run
) -> FitResult:
    """Solve the problem, and then certify it in the time that is left.

    Asking for a certificate thus never costs a better tree.
    """
    with run.stage() as stage:
        if start is None:
            problem, plans = begun(training, options, options.penalty or 0, stage)
        else:
            problem = prepared(training, options, options.penalty or 0, stage)
            plans = plans_from(start, problem, options)
        has_all_tests, began = stage.stopped_by is None, run.seconds
        watch = watching(progress, run, lambda solution: result_of(solution, options, run))
        if watch and options.certificate:
            watch = partial(uncertified, watch)
        solution = solve(problem, stage, options.engine, plans, watch)
    solution = _priced(solution, run.seconds - began, run, options)
    result = with_the_nearest_limits(result_of(solution, options, run), solution, options, run)
    result = priced_on_its_rows(result, solution, options)
    if options.certificate and has_all_tests:
        return certified(result, solution, options, run)
    return result


def _automatic(
    choice: Choice, asked: FitOptions, progress: OnProgress | None, run: Run
) -> FitResult:
    def tell() -> None:
        """Until it is settled, no bound holds but the least that any tree loses."""
        best = choice.best
        if watch := watching(progress, run, lambda s: choice.result(best._replace(solution=s))):
            watch(replace(best.solution, bound=best.solution.problem.loss.least, is_closed=False))

    choice.settle(run, tell)
    options, solution = choice.best
    choice.best = choice.best._replace(solution=(solution := _priced(solution, run.seconds, run)))
    result = with_the_nearest_limits(choice.result(), solution, options, run)
    for doubt in result.warnings:
        warnings.warn(doubt, ResultWarning, stacklevel=4)
    if asked.certificate and (solution.problem.grid or not result.stopped_by):
        return certified(result, solution, options, run)
    return result


def _priced(
    solution: Solution, seconds: float, run: Run, stated: FitOptions | None = None
) -> Solution:
    """The price of the rules is worth as much time as solving under them took."""
    with run.stage(max(seconds, _LEAST_PRICING_SECONDS)) as stage:
        stage.team = None
        if stated is not None and stated.fairness:
            return with_every_column(solution, stated, stage)
        return with_the_price_of_the_rules(solution, stage)


def _doubts_about_the_task(training: Training, options: FitOptions) -> tuple[str, ...]:
    labels = len(training.labels or ())
    if labels < _MANY_LABELS or options.cost_columns or not is_quantity(training.y):
        return ()
    advice = 'to predict a quantity, set task to "regression"'
    return (
        f"the target is numeric, and each of its {labels} values is taken for a label; {advice}",
    )
