"""A DRAT proof from a SAT solver, in a child."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from exactree.model.forest import Model
from exactree.solver.external.link import RemoteBoard
from exactree.solver.external.relay import relay
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.run import Run, Stopped

if TYPE_CHECKING:
    from exactree.encodings.cnf import Cnf


class Claim(NamedTuple):
    reference: Model
    problem: dict[str, Any]
    cost: float


def refutation(strategy: str, task: Any, run: Run) -> dict[str, Any] | None:
    """What the function of that name in this module gives in a child, unless a limit comes."""
    with suppress(MemoryError, Stopped):
        unused = Board(lambda _: 0, 1)
        return relay("sat", f"{__name__}:{strategy}", task, 1, run.memory_bytes, unused, run)
    return None


def solve(claim: Claim, _new_oracle: object, _board: RemoteBoard) -> dict[str, Any] | None:
    """Give a DRAT refutation of the formula, or None if it is too large or has a solution."""
    from exactree.check.certificates.claims import Rejected
    from exactree.solver.certificates.formula import cheaper_tree

    try:
        return _refuted(cheaper_tree(*claim, lambda: None))
    except Rejected:
        return None


def _refuted(formula: "Cnf") -> dict[str, Any] | None:
    from pysat.solvers import Solver

    with Solver("glucose4", bootstrap_with=formula.clauses, with_proof=True) as solver:
        if solver.solve():
            return None
        proof = "\n".join([*solver.get_proof(), "0", ""])
    return {"kind": "drat", "cnf": "\n".join(formula.lines(())) + "\n", "proof": proof}
