"""A fit's result with its certificate, claiming no more than that shows."""

import math
from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactree.check.certificates.certificate import FORMAT
from exactree.check.certificates.claims import INFINITE, Bound, Rejected
from exactree.check.certificates.fits.compliance import value_of
from exactree.check.certificates.fits.losses import TOLERANCE, least_loss, tolerance_of
from exactree.check.certificates.fits.statement import Statement
from exactree.model.errors import InternalError
from exactree.polling import polling
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.results import FitResult
from exactree.problem.plan import leaves_of
from exactree.problem.results import Uncertified
from exactree.solver.certificates.shortfall import BY_LIMIT
from exactree.solver.fit.certifying.statement import statement_of, written
from exactree.solver.fit.fitting import Fitting
from exactree.solver.fit.relay import RuledBoard
from exactree.solver.fit.search.engine import Search
from exactree.solver.runtime.run import Run, Stopped

_DECIMALS = 10**18


def certified(
    result: FitResult, fitting: Fitting, search: Search, options: FitOptions, run: Run
) -> FitResult:
    certificate, tree = None, result.tree
    with suppress(Stopped), polling(run.poll_late):
        try:
            statement = statement_of(fitting.problem, options)
            value = None if tree is None else value_of(statement, tree)
        except Rejected as fault:
            raise InternalError(f"our own certificate was rejected: {fault}") from None
        bound: Bound = least_loss(statement) + statement.penalty
        tolerance = tolerance_of(statement)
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
            bound, evidence["proofs"] = _proven(statement, fitting, value, search, run)
            bound = bound if value is None else min(bound, value)
            if tolerance and bound not in (value, INFINITE):
                bound = Fraction(math.floor(bound * _DECIMALS), _DECIMALS)
            certificate["lower_bound"] = "infinity" if bound == INFINITE else str(bound)
    changes: dict[str, Any] = {"certificate": certificate, "seconds": run.seconds}
    if certificate is None:
        least = fitting.problem.objective_bound(0)
        return result.model_copy(update=changes | _falling_short(result, least, [], run))
    is_met = bound == INFINITE if value is None else bound >= value - tolerance
    if not (is_met and result.status in ("optimal", "infeasible")):
        changes |= _falling_short(result, bound, statement.relaxed, run)
    return result.model_copy(update=changes)


def _proven(
    statement: Statement, fitting: Fitting, value: Fraction | None, search: Search, run: Run
) -> tuple[Bound, list[dict[str, Any]]]:
    with run.loading_code():
        from exactree.solver.fit.certifying.evidence import Goal, evidence_for

    problem, board = fitting.problem, fitting.board
    goal = problem.objective_bound(board.lower) if value is None else value
    cost = board.lower
    if isinstance(board, RuledBoard):
        problem, board = board.free_problem, board.free
        cost = cost if statement.top else board.lower
    if statement.loss == "f1" and (statement.relaxed or (not board.closed and not statement.top)):
        goal = min(goal, problem.objective_bound(board.lower))
    if statement.top and value is None:
        return least_loss(statement) + statement.penalty, []  # its tests may not be the problem's
    leaves = leaves_of(board.plan or fitting.plan or [0])
    try:
        return evidence_for(statement, problem, Goal(cost, goal, leaves), search, run)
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
