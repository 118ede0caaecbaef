"""A fit's result with its certificate, claiming no more than that shows."""

import math
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactree.check.certificates.certificate import FORMAT
from exactree.check.certificates.claims import INFINITE, Bound, Rejected
from exactree.check.certificates.fits.compliance import value_of
from exactree.check.certificates.fits.losses import TOLERANCE, least_loss, tolerance_of
from exactree.check.certificates.fits.statement import LOSSES, Statement
from exactree.model.errors import InputError, InternalError
from exactree.polling import polling
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.results import FitResult
from exactree.problem.plan import leaves_of
from exactree.problem.results import Uncertified
from exactree.solver.certificates.shortfall import BY_LIMIT
from exactree.solver.fit.certifying.statement import statement_of, written
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.fit.solving import Solution, Watch
from exactree.solver.runtime.run import Run, Stopped

_DECIMALS = 10**18


def require_certifiable(options: FitOptions) -> None:
    """Refuse a certificate that the verifier could not check, before any time is spent."""
    if not options.certificate:
        return
    if (loss := options.loss_kind.name) not in LOSSES:
        raise InputError(f"there is none for the loss {loss}", "certificate")
    if options.treatment is not None:
        raise InputError("there is none for a treatment", "certificate")
    if options.shape != "tree":
        raise InputError(f"there is none for the shape {options.shape}", "certificate")
    if options.teacher == "ensemble" and not options.certificate_rows:
        cause = "a taught tree's certificate holds the teacher's prediction for each row"
        raise InputError(f"{cause}; keep the rows, or set teacher to none", "certificate_rows")


def uncertified(watch: Watch, solution: Solution) -> None:
    """Tell of a solution with the bound that needs no evidence, since none is written yet."""
    bound = solution.problem.objective_bound(0)
    watch(replace(solution, bound=bound, is_closed=False))


def certified(result: FitResult, solution: Solution, options: FitOptions, run: Run) -> FitResult:
    """Add the certificate to a result, and lower its claim to what that shows."""
    certificate, tree = None, result.tree
    with suppress(Stopped), polling(run.poll_late):
        try:
            statement = statement_of(solution.problem, options)
            value = None if tree is None else value_of(statement, tree)
        except Rejected as fault:
            raise InternalError(f"our own certificate was rejected: {fault}") from None
        bound: Bound = least_loss(statement) + statement.penalty
        tolerance = tolerance_of(statement, value)
        evidence: dict[str, Any] = {"kind": "search", "relaxed": statement.relaxed, "proofs": []}
        certificate = {
            "format": FORMAT,
            "problem": written(statement, tree, options.certificate_rows),
            "tree": tree and tree.to_dict(),
            "value": None if value is None else str(value),
            "lower_bound": str(bound),
            "evidence": evidence,
        }
        if value is None or bound < value:
            bound, evidence["proofs"] = _proven(statement, solution, value, run)
            bound = bound if value is None else min(bound, value)
            if tolerance and bound not in (value, INFINITE):
                bound = Fraction(math.floor(bound * _DECIMALS), _DECIMALS)
            certificate["lower_bound"] = "infinity" if bound == INFINITE else str(bound)
    changes: dict[str, Any] = {"certificate": certificate, "seconds": run.seconds}
    if certificate is None:
        least = solution.problem.objective_bound(0)
        return result.model_copy(update=changes | _falling_short(result, least, [], run))
    is_met = bound == INFINITE if value is None else bound >= value - tolerance
    if not (is_met and result.status in ("optimal", "infeasible")):
        changes |= _falling_short(result, bound, statement.relaxed, run)
    return result.model_copy(update=changes)


def _proven(
    statement: Statement, solution: Solution, value: Fraction | None, run: Run
) -> tuple[Bound, list[dict[str, Any]]]:
    with run.loading_code():
        from exactree.solver.fit.certifying.evidence import Goal, evidence_for

    # The evidence is about the problem without its rules, but for the given tests.
    free = solution.unruled or solution
    goal = solution.bound if value is None else value
    cost = solution.least_cost if statement.top else free.least_cost
    is_open = not free.is_closed and not statement.top
    if not free.problem.loss.is_additive and (statement.relaxed or is_open):
        goal = min(goal, free.bound)
    if statement.top and value is None:
        return least_loss(statement) + statement.penalty, []  # its tests may not be the problem's
    leaves = leaves_of(free.plan or solution.plan or [0])
    search = next((e for e in free.engines if isinstance(e, FitSearch)), FitSearch())
    try:
        return evidence_for(statement, free.problem, Goal(cost, goal, leaves), search, run)
    except MemoryError:
        run.halt("memory")
        raise Stopped from None


def _falling_short(result: FitResult, bound: Bound, relaxed: list[str], run: Run) -> dict[str, Any]:
    proved = INFINITE if result.status == "infeasible" else result.lower_bound
    shown = min(float(bound), INFINITE if result.objective is None else result.objective)
    stopped_by = result.stopped_by or run.stopped_by
    changes: dict[str, Any] = {"lower_bound": shown, "stopped_by": stopped_by}
    changes["status"] = "unknown" if result.tree is None else "feasible"
    if result.stopped_by and (proved is None or shown >= proved - TOLERANCE):
        return changes
    reason = "the verifier's rules, with their rounding, reach no further"
    if stopped_by:
        reason = BY_LIMIT[stopped_by]
    elif relaxed:
        rules = " and ".join(relaxed)
        reason = f"its bound is that of the trees that may also break {rules}"
    short = Uncertified(status=result.status, lower_bound=result.lower_bound, reason=reason)
    return changes | {"uncertified": short}
