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
from exactree.check.certificates.fits.statement import Statement
from exactree.model.errors import InputError, InternalError
from exactree.polling import polling
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.results import FitResult
from exactree.problem.plan import leaves_of
from exactree.problem.results import Uncertified
from exactree.solver.certificates.shortfall import BY_LIMIT
from exactree.solver.fit.certifying.statement import statement_of, written
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.fit.solving import Solution, Watch, solve
from exactree.solver.runtime.run import Run, Stopped

_WALKS_SHARE = 0.8  # of the time, so that some is left for a bound without the rules


def require_certifiable(options: FitOptions) -> None:
    """Refuse a certificate that the verifier could not check, before any time is spent."""
    if not options.certificate:
        return
    if options.certificate_rows:
        return
    if options.treatment is not None:
        cause = "a policy's certificate holds the estimated scores of each row"
        raise InputError(f"{cause}; keep the rows", "certificate_rows")
    if options.teacher == "ensemble":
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
        evidence: dict[str, Any] = {"kind": "search", "relaxed": statement.rules, "proofs": []}
        certificate = {
            "format": FORMAT,
            "problem": written(statement, tree, options.certificate_rows),
            "tree": tree and tree.to_dict(),
            "value": None if value is None else str(value),
            "lower_bound": str(bound),
            "evidence": evidence,
        }
        if value is None or bound < value:
            simple = bound
            bound, found = _proven(statement, solution, value, run)
            evidence |= found
            bound = bound if value is None else min(bound, value)
            if tolerance and bound not in (value, INFINITE):
                kept = [simple] if value is None else [simple, value - tolerance]
                bound = _rounded_down(Fraction(bound), tolerance, kept)
            certificate["lower_bound"] = "infinity" if bound == INFINITE else str(bound)
    changes: dict[str, Any] = {"certificate": certificate, "seconds": run.seconds}
    if certificate is None:
        least = solution.problem.objective_bound(0)
        return result.model_copy(update=changes | _falling_short(result, least, [], run))
    is_met = bound == INFINITE if value is None else bound >= value - tolerance
    if not (is_met and result.status in ("optimal", "infeasible")):
        changes |= _falling_short(result, bound, evidence["relaxed"], run)
    return result.model_copy(update=changes)


def _rounded_down(bound: Fraction, tolerance: Fraction, kept: list[Bound]) -> Bound:
    """Give up a little of the tolerance, so that the bound holds however a logarithm rounds.

    It does not fall below any of `kept` that it has reached.
    """
    step = Fraction(10) ** math.floor(math.log10(tolerance) - 0.5)
    return max([(bound // step - 1) * step, *(each for each in kept if each <= bound)])


def _proven(
    statement: Statement, solution: Solution, value: Fraction | None, run: Run
) -> tuple[Bound, dict[str, Any]]:
    """Give a bound with its evidence. If a rule binds that is a walk, unless it does not finish."""
    with run.loading_code():
        from exactree.solver.fit.certifying.walks import walked

    if solution.unruled and solution.unruled.problem.grid is not solution.problem.grid:
        # The price of fairness lets trees test the groups' column, and no certificate does.
        solution = replace(solution, unruled=None)
    limit = None
    if solution.is_closed and _has_a_binding_rule(statement, solution):
        with run.stage(_WALKS_SHARE * run.seconds_left) as stage:
            walk = walked(statement, solution, value, stage)
        if walk is not None:
            return walk.bound, {"kind": "walk", "relaxed": [], "proofs": walk.proofs}
        limit = stage.stopped_by
    try:
        bound, proofs = _without_the_rules(statement, solution, value, run)
    finally:
        run.stopped_by = run.stopped_by or limit
    return bound, {"proofs": proofs}


def _has_a_binding_rule(statement: Statement, solution: Solution) -> bool:
    free = solution.unruled
    if solution.problem.limits.is_list or free is None:
        return bool(statement.rules)
    if solution.plan is None or free.plan is None or not free.is_closed:
        return True
    return free.problem.objective(free.plan) < solution.problem.objective(solution.plan)


def _without_the_rules(
    statement: Statement, solution: Solution, value: Fraction | None, run: Run
) -> tuple[Bound, list[dict[str, Any]]]:
    from exactree.solver.fit.certifying.evidence import Goal, evidence_for

    if solution.problem.limits.is_list:  # The search knows only lists, and steps are of all trees.
        return least_loss(statement) + statement.penalty, []
    # The evidence is about the problem without its rules, but for the given tests.
    free = solution.unruled or solution
    if free.problem.rules:
        with run.stage() as stage:
            free = solve(free.problem.without_rules(), stage, "search")
    goal = solution.bound if value is None else value
    cost = solution.least_cost if statement.top else free.least_cost
    is_open = not free.is_closed and not statement.top
    if not free.problem.loss.is_additive and (statement.rules or is_open):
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
