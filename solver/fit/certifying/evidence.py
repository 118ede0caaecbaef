"""The proofs that bear out what a fit's engines have shown."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import INFINITE, Bound
from exactree.check.certificates.fits.bound import Claim, objectives
from exactree.check.certificates.fits.game import Game
from exactree.check.certificates.fits.losses import TOLERANCE
from exactree.check.certificates.fits.statement import Statement
from exactree.polling import poll, polling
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
    searched_cost,
)
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Run

_RATIO_STEP = Fraction(1, 2**32)

# Proves a budget in a game, at a price for each leaf, and with at most so many leaves if given.
RatioProver = Callable[[Game, int, int | None, int], WrittenBound]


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
        lower = searched_cost(problem, goal.cost)
        root = root_of(problem, rates.cost(lower))
        if statement.top is None and is_last(problem, rates, root):
            proofs.append(proof_of(game, problem, rates, [root], [], [[0]]))

    def prove() -> None:
        with suppress(Unprovable), polling(stage.poll):
            if game.ratio is not None:
                for proof in of_ratios(game, goal, partial(_of_ratio, problem, stage)):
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


def of_ratios(game: Game, goal: Goal, prove: RatioProver) -> Iterator[WrittenBound]:
    """A tree of k leaves is below the goal only if 1 - F1 is below goal - penalty × k, which is a
    fit with weights. With a price on leaves, one such fit may also cover every larger k."""
    statement = game.statement
    claims: list[Claim] = []
    for leaves in range(len(game.parts), game.most_leaves + 1):
        if (wanted := goal.objective - statement.penalty * leaves - TOLERANCE / 2) <= 0:
            return
        ratio = min((wanted + TOLERANCE / 2) // _RATIO_STEP * _RATIO_STEP, Fraction(1))
        for is_capped in (False, True) if leaves >= goal.leaves else (True,):
            poll()
            if any(
                leaves <= claim.leaves and claim.least_loss(leaves) >= wanted for claim in claims
            ):
                break
            weighted = Game(statement, ratio, None, game.keeps_rules)
            ledger = weighted.ledger
            price = (
                0 if is_capped else math.floor(statement.penalty * 2 / (1 + ratio) / ledger.unit)
            )
            price = min(price, ledger.weights.sum() + 1)
            budget = max(math.ceil(-ledger.floor / ledger.unit), 0) + price * leaves
            proof = prove(weighted, price, leaves if is_capped else None, budget)
            if is_capped or proof.claim.least_loss(leaves) >= wanted:
                claims.append(proof.claim)
                yield proof


def _of_ratio(
    problem: FitProblem, run: Run, game: Game, price: int, leaves: int | None, budget: int
) -> WrittenBound:
    weighted = with_costs(problem, game, game.weights[:, None] - game.targets, price)
    weighted = weighted if leaves is None else weighted.with_limits(leaves=leaves)
    return Prover(game, weighted, Rates(1, price), FitSearch(), run).of_search(budget)


def with_costs(problem: FitProblem, game: Game, costs: NDArray[Any], price: int) -> FitProblem:
    """Give the problem with whole `costs[item, label]`. One merged row bears those of each item."""
    errors = np.zeros((len(problem.atoms), costs.shape[1]), np.int64, order="F")
    errors[problem.merged[np.unique(game.item_of_row, return_index=True)[1]]] = costs
    loss = Priced(errors, Fraction(1), True)
    return replace(problem, loss=loss, penalty=Fraction(price), price=Fraction(price))
