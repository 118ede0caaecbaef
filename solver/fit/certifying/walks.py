"""The proof of an optimum under rules: the verifier's own walk, which is run here to be sure."""

from fractions import Fraction

from exactree.check.certificates.claims import INFINITE, Rejected
from exactree.check.certificates.fits.bound import claim_of_a_cost, objectives
from exactree.check.certificates.fits.game import Game
from exactree.check.certificates.fits.rules import NO_TREE
from exactree.check.certificates.fits.statement import Statement
from exactree.polling import polling
from exactree.problem.plan import leaves_of
from exactree.solver import kernels
from exactree.solver.fit.certifying.evidence import Evidence, Goal, of_ratios
from exactree.solver.fit.certifying.proofs import (
    Rates,
    WrittenBound,
    heading_of,
    most_leaves_of,
    rates_of,
    searched_cost,
)
from exactree.solver.fit.solving import Solution
from exactree.solver.runtime.run import Run, Stopped


def walked(
    statement: Statement, solution: Solution, value: Fraction | None, run: Run
) -> Evidence | None:
    """Give None if no walk covers the problem, or if a limit comes first."""
    try:
        with polling(run.poll):
            kernels.load("rules_of_walks", run)
            return _walked(statement, solution, value, run)
    except MemoryError:
        run.halt("memory")
    except (Rejected, Stopped):
        pass
    return None


def _walked(statement: Statement, solution: Solution, value: Fraction | None, run: Run) -> Evidence:
    problem, is_additive = solution.problem, solution.problem.loss.is_additive
    game = Game(statement, None if is_additive else Fraction(), problem.loss.cap, keeps_rules=True)

    def of_ratio(weighted: Game, price: int, leaves: int | None, budget: int) -> WrittenBound:
        most = leaves or most_leaves_of(problem)
        return _proof(weighted, Rates(1, price), most, budget, solution, run)

    if value is None:
        proofs = [of_ratio(game, 0, None, NO_TREE)]
    elif is_additive:
        rates = rates_of(game, problem, value)
        budget = rates.cost(searched_cost(problem, solution.least_cost))
        proofs = [_proof(game, rates, most_leaves_of(problem), budget, solution, run)]
    else:
        goal = Goal(solution.least_cost, value, leaves_of(solution.plan or [0]))
        proofs = list(of_ratios(game, goal, of_ratio))
    claims = [proof.claim for proof in proofs]
    bounds = objectives(game, claims, INFINITE if value is None else value)
    return Evidence(min(bounds, default=INFINITE), [proof.written for proof in proofs])


def _proof(
    game: Game, rates: Rates, leaves: int, budget: int, solution: Solution, run: Run
) -> WrittenBound:
    from exactree.check.certificates.fits.walk.cases import least_cost
    from exactree.check.certificates.fits.walk.setting import Setting
    from exactree.solver.fit.certifying.multipliers import multipliers_for

    setting = Setting(game, rates.scale, rates.leaf_cost)
    multipliers = multipliers_for(setting, leaves, budget, solution, run)
    bound = least_cost(setting, multipliers, leaves, budget)
    written = heading_of(game, rates, leaves)
    written |= {"bound": bound, "multipliers": multipliers.tolist()}
    return WrittenBound(claim_of_a_cost(game, *rates[:2], leaves, bound), written)
