"""The tree that minimises errors / n + penalty × leaves."""

from fractions import Fraction
from typing import Any

from exactree.problem.fit_data import Training
from exactree.problem.fit_options import FitOptions
from exactree.problem.fit_results import FitResult
from exactree.solver.certify.issue import SOLVING_SHARE, for_fit
from exactree.solver.engines.fit.search import Search
from exactree.solver.fit_attempt import Attempt, prepared, read_training
from exactree.solver.progress import OnProgress
from exactree.solver.run import Cancel, Run
from exactree.verifier.game import NO_TREE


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


def _certified(result: FitResult, attempt: Attempt, training: Training, run: Run) -> FitResult:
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
