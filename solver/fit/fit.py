"""The tree that minimises errors / n + penalty × leaves."""

from fractions import Fraction
from typing import Any

from exactree.check.certificates.game import INFINITE
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.results import FitResult
from exactree.problem.fit.training import Training
from exactree.solver.certificates.issue import SOLVING_SHARE, for_fit
from exactree.solver.fit.fitting import Fitting, prepared, read_training
from exactree.solver.fit.portfolio import portfolio
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.run import Cancel, Run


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
            fitting = Fitting(
                prepared(training, settings, settings.penalty, stage), settings, stage
            )
            if start is not None:
                fitting.start_from(start)
            result = fitting.solve(portfolio(), progress)
        return _certified(result, fitting, training, run) if settings.certificate else result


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
