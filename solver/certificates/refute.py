"""A DRAT proof from a SAT solver, in a child."""

from typing import Any, NamedTuple

from exactree.model.forest import Model
from exactree.solver.external.link import RemoteBoard


class Claim(NamedTuple):
    reference: Model
    problem: dict[str, Any]
    cost: float


def solve(claim: Claim, _new_oracle: object, _board: RemoteBoard) -> dict[str, Any] | None:
    """None if the formula is too large, or has a solution."""
    from pysat.solvers import Solver

    from exactree.check.certificates.game import Rejected
    from exactree.solver.certificates.formula import cheaper_tree

    try:
        formula = cheaper_tree(*claim, lambda: None)
    except Rejected:
        return None
    with Solver("glucose4", bootstrap_with=formula.clauses, with_proof=True) as solver:
        if solver.solve():
            return None
        proof = "\n".join([*solver.get_proof(), "0", ""])
    return {"kind": "drat", "cnf": "\n".join(formula.lines(())) + "\n", "proof": proof}
