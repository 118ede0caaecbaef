"""Assemble a certificate for an answer, within what is left of the limits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any, NamedTuple

from exactree.check.certificates.certificate import FORMAT, check
from exactree.check.certificates.game import INFINITE, Bound, Cost, Game, Rejected
from exactree.check.certificates.minimized import minimize_game
from exactree.model.errors import InternalError
from exactree.model.forest import Model
from exactree.model.tree import Tree
from exactree.polling import poll, polling
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.solver.certificates.derive import Derivation
from exactree.solver.certificates.refute import Claim
from exactree.solver.certificates.verify import tools_for
from exactree.solver.external.relay import relay
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run, Stopped

# Of the time limit, when a certificate is wanted.
SOLVING_SHARE = 0.4
# Of the time left. The rest is for writing the steps down and checking them.
_DERIVING_SHARE = 0.6
_NO_EVIDENCE: dict[str, Any] = {"kind": "search", "points": [], "steps": []}


class Issued(NamedTuple):
    certificate: dict[str, Any] | None  # None if a limit came before the problem was written down
    lower_bound: Bound | None  # what it shows, if a limit kept that below the answer's bound


def for_minimize(
    problem: MinimizeProblem,
    tree: Tree | None,
    reference: Tree | None,
    cost: float,
    by_sat: bool,
    run: Run,
) -> Issued:
    """`reference` computes the model, and stands in if there is no `tree`."""
    least = Fraction(problem.value_of(0))
    issued = Issued(None, least)
    with suppress(Stopped), polling(run.poll_late):
        statement = {
            "question": "minimize",
            "model": problem.model.to_dict(),
            "objective": problem.objective,
            "splits": problem.splits,
            "max_depth": problem.max_depth,
            "keep": "output" if problem.whole_output else "label",
        }
        value = None if tree is None else Fraction(getattr(tree, problem.objective))
        issued = Issued(_without_evidence(statement, tree, value, least), least)
        source = tree or reference or problem.model
        with run.stage(run.seconds_left * _DERIVING_SHARE) as stage:
            shown, evidence = _minimize_evidence(source, statement, cost, by_sat, stage)
        if tree is None and reference is not None:
            evidence = evidence | {"reference": reference.to_dict()}
        shown = min(shown, cost)
        bound = INFINITE if shown == INFINITE else Fraction(problem.value_of(int(shown)))
        issued = _completed(issued, bound, evidence, shown < cost, stage, run)
    return issued


def _minimize_evidence(
    source: Model, statement: dict[str, Any], cost: float, by_sat: bool, run: Run
) -> tuple[float, dict[str, Any]]:
    """As much of the bound `cost` as the run can show, and the evidence for that."""

    def derive(claim: float, goal: Cost) -> tuple[Cost, dict[str, Any]]:
        """The points with no missing value are far easier, and often show all that is needed."""
        best: tuple[Cost, dict[str, Any]] = 0, _NO_EVIDENCE
        has_gaps = source.domain.rows is None and any(f.missing for f in source.domain.features)
        with _until_a_limit(run):
            for complete in (True, False)[not has_gaps :]:
                if best[0] < goal:
                    with polling(run.poll):
                        game = minimize_game(source, statement, claim, complete, run.poll)
                    bound, steps = _derive(game, goal)
                    best = max(best, (bound, steps | {"complete": complete}), key=lambda b: b[0])
        return best

    shown, evidence, max_depth = 0.0, _NO_EVIDENCE, statement["max_depth"]
    with _until_a_limit(run):
        if cost and by_sat and (refutation := _refutation(Claim(source, statement, cost), run)):
            shown, evidence = cost, refutation
        elif cost and statement["objective"] == "depth":
            last = int(min(cost, INFINITE if max_depth is None else max_depth + 1))
            for depth in range(1, last + 1):
                reached, steps = derive(depth, INFINITE)
                if reached != INFINITE:
                    break
                shown, evidence = cost if depth == last else depth, steps
        elif cost:
            shown, evidence = derive(cost, cost)
    return shown, evidence


@contextmanager
def _until_a_limit(run: Run) -> Iterator[None]:
    """Ends quietly, with whatever has been shown. A game too large to list is out of memory."""
    try:
        with suppress(Stopped):
            yield
    except (Rejected, MemoryError):
        run.halt("memory")


def _derive(game: Game, goal: Cost) -> tuple[Cost, dict[str, Any]]:
    derivation = Derivation(game)
    with suppress(Stopped):
        derivation.reach(goal if goal == INFINITE else int(goal))
    game.poll = poll  # the steps are written down even after the stage has ended
    return derivation.known(game.root), derivation.evidence()


def _refutation(claim: Claim, run: Run) -> dict[str, Any] | None:
    strategy = "exactree.solver.certificates.refute:solve"
    with suppress(MemoryError):
        return relay("sat", strategy, claim, 1, run.memory_bytes, Board(lambda _: 0, 1), run)
    return None


def _without_evidence(
    statement: dict[str, Any], tree: Tree | None, value: Fraction | None, least: Bound
) -> dict[str, Any]:
    """A certificate of the tree's value, with the bound that every problem has."""
    return {
        "format": FORMAT,
        "problem": statement,
        "tree": tree and tree.to_dict(),
        "value": None if value is None else str(value),
        "lower_bound": str(least),
        "evidence": dict(_NO_EVIDENCE),
    }


def _completed(
    issued: Issued, bound: Bound, evidence: dict[str, Any], falls_short: bool, stage: Run, run: Run
) -> Issued:
    """With the evidence that `stage` has derived, once the verifier has passed it."""
    if falls_short and not (stage.stopped_by or run.stopped_by):
        raise InternalError(f"the engine's lower bound is wrong: a tree has the value {bound}")
    if falls_short:
        run.halt(stage.stopped_by)
    shown = {"lower_bound": "infinity" if bound == INFINITE else str(bound), "evidence": evidence}
    certificate = (issued.certificate or {}) | shown
    try:
        with polling(run.poll_late):
            check(certificate, tools_for(run))
    except Rejected as fault:
        raise InternalError(f"our own certificate was rejected: {fault}") from None
    return Issued(certificate, bound if falls_short else None)
