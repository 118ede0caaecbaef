"""The certificate of an answer, made within what the search has left of the limits."""

from contextlib import suppress
from typing import Any, NamedTuple

from exactree.check.certificates.certificate import FORMAT
from exactree.check.certificates.claims import INFINITE, Rejected
from exactree.check.certificates.trees.table import without_rows
from exactree.model.errors import InternalError
from exactree.model.forest import Model
from exactree.model.tree import Tree
from exactree.polling import polling
from exactree.problem.minimize.options import SmallerTreeOptions
from exactree.problem.minimize.problem import CEILING
from exactree.solver import kernels
from exactree.solver.certificates.refute import Claim, refutation
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Run, Stopped


class Certified(NamedTuple):
    certificate: dict[str, Any] | None  # None if a limit came before the problem was written down
    lower: int  # the cost that it shows


def certified(
    shared: SharedTarget, tree: Tree | None, lower: int, options: SmallerTreeOptions, run: Run
) -> Certified:
    """Give a certificate, and the cost that it shows no tree to be below.

    `tree` is the answer, and the engines have proven that no tree costs less than `lower`.
    """
    problem, certificate, shown = shared.problem, None, 0
    with suppress(Stopped), polling(run.poll_late):
        statement = {
            "question": "minimize",
            "model": problem.model.to_dict(),
            "objective": problem.objective,
            "splits": problem.splits,
            "max_depth": problem.max_depth,
            "keep": "output" if problem.whole_output else "label",
        }
        certificate = {
            "format": FORMAT,
            "problem": statement,
            "tree": tree and tree.to_dict(),
            "value": tree and str(getattr(tree, problem.objective)),
            "lower_bound": str(problem.value_of(0)),
            "evidence": {"kind": "none"},
        }
        reference = None if tree or shared.plan is None else problem.tree(shared.plan)
        source = tree or reference or problem.model
        if lower and (found := _evidence(shared, source, statement, lower, options, run)):
            named = {} if reference is None else {"reference": reference.to_dict()}
            shown, certificate["evidence"] = found[0], named | found[1]
            certificate["lower_bound"] = (
                "infinity" if shown == CEILING else str(problem.value_of(shown))
            )
    if certificate is not None and not options.certificate_rows:
        certificate = without_rows(certificate)
    return Certified(certificate, shown)


def _evidence(
    shared: SharedTarget,
    source: Model,
    statement: dict[str, Any],
    cost: int,
    options: SmallerTreeOptions,
    run: Run,
) -> tuple[int, dict[str, Any]] | None:
    if options.engine == "sat" and not run.is_over():
        claim = Claim(source, statement, INFINITE if cost == CEILING else cost)
        if evidence := refutation("solve", claim, run):
            return cost, evidence
    found: list[tuple[int, dict[str, Any]]] = []

    def prove() -> None:
        kernels.load("trees", stage)
        from exactree.solver.minimize.certifying.evidence import ever_better_evidence

        try:
            for each in ever_better_evidence(shared, source, statement, cost, stage):
                found.append(each)  # one by one, since a limit may come
        except Rejected:
            raise MemoryError from None  # there are too many boxes or tests to list

    with run.stage() as stage:
        within_limits(prove, stage)
    if stage.stopped_by:
        run.halt(stage.stopped_by)
    elif max((bound for bound, _ in found), default=0) < cost:
        raise InternalError("the engine's lower bound is wrong: a cheaper tree exists")
    if not found and kernels.is_loaded("trees"):
        from exactree.solver.minimize.certifying.evidence import plain_evidence

        with suppress(Rejected, MemoryError):
            found.append(plain_evidence(source, statement, cost, run))
    return max(found, key=lambda each: each[0], default=None)
