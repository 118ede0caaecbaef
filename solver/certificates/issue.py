"""Assemble a certificate for an answer, within what is left of the limits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any, NamedTuple

from exactree.check.certificates.certificate import (
    FORMAT,
    Bound,
    check,
    minimize_game,
    objective_of,
    read_fit,
)
from exactree.check.certificates.game import INFINITE, Cost, Game, Rejected
from exactree.check.certificates.rows import FitGame
from exactree.model.document import model_to_dict
from exactree.model.errors import InternalError
from exactree.model.tree import Tree
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.solver.certificates.derive import Derivation
from exactree.solver.certificates.refute import Claim
from exactree.solver.certificates.verify import dimacs
from exactree.solver.external.relay import relay
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run, Stopped

# Of the time limit, when a certificate is wanted.
SOLVING_SHARE = 0.4
# Of the time left. The rest is for writing the steps down and checking them.
_DERIVING_SHARE = 0.6
_TOLERANCE = Fraction(1, 10**9)  # of the engines, with weights that are not whole
_NO_EVIDENCE: dict[str, Any] = {"kind": "search", "points": [], "steps": []}


class Issued(NamedTuple):
    certificate: dict[str, Any]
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
    statement = {
        "question": "minimize",
        "model": problem.model.to_dict(),
        "objective": problem.objective,
        "splits": problem.splits,
        "max_depth": problem.max_depth,
        "keep": "output" if problem.whole_output else "label",
    }
    source, shown, evidence = tree or reference or problem.model, 0.0, _NO_EVIDENCE

    def derive(claim: float, goal: Cost) -> tuple[Cost, dict[str, Any]]:
        """The points with no missing value are far easier, and often show all that is needed."""
        best: tuple[Cost, dict[str, Any]] = 0, _NO_EVIDENCE
        has_gaps = source.domain.rows is None and any(f.missing for f in source.domain.features)
        with _until_a_limit(run):
            for complete in (True, False)[not has_gaps :]:
                if best[0] < goal:
                    bound, steps = _derive(
                        minimize_game(source, statement, claim, complete, run.poll), goal
                    )
                    best = max(best, (bound, steps | {"complete": complete}), key=lambda b: b[0])
        return best

    run.reserve(run.seconds_left * (1 - _DERIVING_SHARE))
    with _until_a_limit(run):
        if cost and by_sat and (refutation := _refutation(Claim(source, statement, cost), run)):
            shown, evidence = cost, refutation
        elif cost and problem.objective == "depth":
            last = int(min(cost, INFINITE if problem.max_depth is None else problem.max_depth + 1))
            for depth in range(1, last + 1):
                reached, steps = derive(depth, INFINITE)
                if reached != INFINITE:
                    break
                shown, evidence = cost if depth == last else depth, steps
        elif cost:
            shown, evidence = derive(cost, cost)
    if tree is None and reference is not None:
        evidence = evidence | {"reference": reference.to_dict()}
    value = None if tree is None else Fraction(getattr(tree, problem.objective))
    shown = min(shown, cost)
    bound = INFINITE if shown == INFINITE else Fraction(problem.value_of(int(shown)))
    return _issued(statement, tree, value, bound, evidence, shown < cost, run)


def for_fit(
    problem: FitProblem, training: Training, tree: Tree | None, lower: Bound | None, run: Run
) -> Issued:
    """`lower` is None if the tree is said to be optimal."""
    domain = training.data.domain
    labels, weights = training.labels or (), training.sample_weight
    statement = {
        "question": "fit",
        "features": model_to_dict(domain, "classification", None, {}, {})["features"],
        "rows": [list(row) for row in training.data.table().to_dict()["rows"]],
        "labels": list(labels),
        "target": [labels[at] for at in training.target.tolist()],
        "weights": None if weights is None else _as_typed(weights.tolist()),
        "class_weight": list(map(str, training.class_weight)),
        "cost_matrix": training.cost_matrix.tolist(),
        "penalty": float(problem.penalty),
        "splits": problem.splits,
        "max_depth": problem.limits.depth,
        "max_leaves": problem.limits.leaves,
        "min_rows": problem.limits.min_rows,
    }
    data, losses = read_fit(statement)
    value = None if tree is None else objective_of(tree, data, losses, statement)
    goal: Bound = (value or Fraction()) if lower is None else lower
    bound: Bound = problem.penalty
    evidence = _NO_EVIDENCE
    run.reserve(run.seconds_left * (1 - _DERIVING_SHARE))
    with _until_a_limit(run):
        game = FitGame(data, losses, statement, run.poll)
        cost = INFINITE if goal == INFINITE else -((problem.penalty - goal) // game.unit)
        shown, evidence = _derive(game, cost)
        bound = min(goal, problem.penalty + shown * game.unit)
    falls_short = bound < goal - (0 if problem.loss.exact else _TOLERANCE)
    issued = _issued(statement, tree, value, bound, evidence, falls_short, run)
    # The engines round such weights, and so may miss a tree that is better by a hair.
    return issued._replace(lower_bound=bound) if lower is None and bound < goal else issued


def _as_typed(weights: list[float]) -> list[float]:
    """Short decimals in the same proportions as whole numbers, in which 0.1 + 0.2 is 0.3."""
    for scale in (10**digits for digits in range(7)):
        if all(abs(w) < 1e9 and round(w * scale) / scale == w for w in set(weights)):
            return [float(round(weight * scale)) for weight in weights]
    return weights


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
    game.poll = lambda: None
    return derivation.known(game.root), derivation.evidence()


def _refutation(claim: Claim, run: Run) -> dict[str, Any] | None:
    strategy = "exactree.solver.certificates.refute:solve"
    with suppress(MemoryError):
        return relay("sat", strategy, claim, 1, run.memory_bytes, Board(lambda _: 0, 1), run)
    return None


def _issued(
    statement: dict[str, Any],
    tree: Tree | None,
    value: Fraction | None,
    bound: Bound,
    evidence: dict[str, Any],
    falls_short: bool,
    run: Run,
) -> Issued:
    if falls_short and run.stopped_by is None:
        raise InternalError(f"the engine's lower bound is wrong: a tree has the value {bound}")
    certificate = {
        "format": FORMAT,
        "problem": statement,
        "tree": tree and tree.to_dict(),
        "value": None if value is None else str(value),
        "lower_bound": "infinity" if bound == INFINITE else str(bound),
        "evidence": evidence,
    }
    try:
        check(certificate, lambda: None, dimacs)
    except Rejected as fault:
        raise InternalError(f"our own certificate was rejected: {fault}") from None
    return Issued(certificate, bound if falls_short else None)
