"""Evidence from SAT: a refutation of the formula for a cheaper tree, or for a counterexample."""

from collections.abc import Callable
from typing import Any

from exactree.check.answers.regions import Poll
from exactree.check.certificates.claims import Rejected
from exactree.model.forest import Model
from exactree.polling import polled

# The DIMACS text of that formula, given the model, the certificate's problem and the cost to beat.
# This kind of evidence trusts the encoder, so the caller supplies it.
Encoder = Callable[[Model, dict[str, Any], float, Poll], str]


def require_refuted(formula: str, evidence: dict[str, Any]) -> None:
    import dratify

    if evidence["cnf"] != formula:
        raise Rejected("evidence.cnf is not the formula of this problem and bound")
    clauses, steps = dratify.parse_dimacs(formula), dratify.parse_proof(evidence["proof"])
    # The checker makes room for every variable up to the greatest, and a proof has few of its own.
    # It numbers the literals from 0, two to a variable.
    most = 2 * (clauses.nvars + len(evidence["proof"]))
    is_small = all(0 <= literal < most for _, clause in polled(steps) for literal in clause)
    if not (is_small and dratify.DRATChecker(clauses).check(polled(steps, 16)).ok):
        raise Rejected("evidence.proof does not refute the formula")
