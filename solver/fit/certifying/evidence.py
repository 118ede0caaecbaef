"""The proofs that bear out what a fit's engines have shown."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactree.check.certificates.claims import INFINITE, Bound
from exactree.check.certificates.fits.bound import Claim, Game, objectives
from exactree.check.certificates.fits.losses import TOLERANCE
from exactree.check.certificates.fits.statement import Statement
from exactree.problem.fit.losses.kinds.labels import Priced
from exactree.problem.fit.problem import FitProblem
from exactree.solver.fit.certifying.proofs import (
    Prover,
    Rates,
    Unprovable,
    WrittenBound,
    is_last,
    proof_of,
    rates_of,
    root_of,
)
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Run

_RATIO_STEP = Fraction(1, 2**32)


class Goal(NamedTuple):
    """What the engines have shown."""

    cost: int  # no tree is below it: of those that obey every rule if there is a `top`, else of all
    objective: Fraction  # no bound above it is wanted
    leaves: int  # of the best tree


class Evidence(NamedTuple):
    bound: Bound
    proofs: list[dict[str, Any]]


def evidence_for(
    statement: Statement, problem: FitProblem, goal: Goal, search: FitSearch, run: Run
) -> Evidence:
    """`problem` has no rules. If a limit comes first, this gives what needs no search."""
    game = Game(statement, None if problem.loss.is_additive else Fraction(), problem.loss.cap)
    proofs: list[WrittenBound] = []
    if game.ratio is None:
        rates = rates_of(game, problem, goal.objective)
        floor = int(problem.loss.sums().floors.sum()) + problem.loss.scatter
        lower = goal.cost - floor * problem.error_cost - problem.doubt
        root = root_of(problem, rates.cost(lower))
        if statement.top is None and is_last(problem, rates, root):
            proofs.append(proof_of(game, problem, rates, [root], [], [[0]]))

    def prove() -> None:
        with suppress(Unprovable):
            if game.ratio is not None:
                for proof in _of_ratios(game, problem, goal, stage):
                    proofs.append(proof)  # one by one, since a limit may come
            elif statement.top is not None:
                proofs.append(Prover(game, problem, rates, search, stage).of_search(max(lower, 1)))
            else:
                proofs.append(Prover(game, problem, rates, search, stage).of_bound(lower))

    if not proofs:
        with run.stage() as stage:
            within_limits(prove, stage)
        run.stopped_by = stage.stopped_by
    found = list(proofs)
    if not found and game.ratio is None:
        # The verifier needs no further step for the trees of up to three leaves.
        found = [_of_small_trees(game, rates, problem, rates.cost(lower))]
    bound = min(
        objectives(game, [proof.claim for proof in found], goal.objective), default=INFINITE
    )
    return Evidence(bound if found else statement.penalty, [proof.written for proof in found])


def _of_small_trees(game: Game, rates: Rates, problem: FitProblem, bound: int) -> WrittenBound:
    root = root_of(problem, min(bound, 4 * rates.leaf_cost))
    if len(game.parts) > 1:
        return proof_of(game, problem, rates, [root_of(problem, 0)], [], [[] for _ in game.parts])
    return proof_of(game, problem, rates, [root], [], [[0]])


def _of_ratios(game: Game, problem: FitProblem, goal: Goal, run: Run) -> Iterator[WrittenBound]:
    """A tree of k leaves is below the goal only if 1 - F1 is below goal - penalty × k, which is a
    fit with weights. With a price on leaves, one such fit may also cover every larger k."""
    statement = game.statement
    claims: list[Claim] = []
    for leaves in range(len(game.parts), game.most_leaves + 1):
        if (wanted := goal.objective - statement.penalty * leaves - TOLERANCE / 2) <= 0:
            return
        ratio = min((wanted + TOLERANCE / 2) // _RATIO_STEP * _RATIO_STEP, Fraction(1))
        for is_capped in (False, True) if leaves >= goal.leaves else (True,):
            run.poll()
            if any(
                leaves <= claim.leaves and claim.least_loss(leaves) >= wanted for claim in claims
            ):
                break
            proof = _of_ratio(Game(statement, ratio), problem, leaves, is_capped, run)
            if is_capped or proof.claim.least_loss(leaves) >= wanted:
                claims.append(proof.claim)
                yield proof


def _of_ratio(
    game: Game, problem: FitProblem, leaves: int, is_capped: bool, run: Run
) -> WrittenBound:
    ledger, ratio = game.ledger, game.ratio or 0
    price = 0 if is_capped else math.floor(game.statement.penalty * 2 / (1 + ratio) / ledger.unit)
    price = min(price, ledger.weights.sum() + 1)
    errors = np.empty((len(problem.atoms), 2), np.int64, order="F")
    errors[problem.merged] = (game.items.weights[:, None] - game.items.columns[:, :2])[
        game.item_of_row
    ]
    weighted = replace(
        problem,
        loss=Priced(errors, Fraction(1), True),
        penalty=Fraction(price),
        price=Fraction(price),
    )
    weighted = weighted.with_limits(leaves=leaves) if is_capped else weighted
    budget = max(math.ceil(-ledger.floor / ledger.unit), 0) + price * leaves
    return Prover(game, weighted, Rates(1, price), FitSearch(), run).of_search(budget)
