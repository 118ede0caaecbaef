"""Evidence from SAT: a refutation of the formula that a cheaper tree would satisfy."""

from collections.abc import Callable
from typing import Any

from exactree.check.answers.regions import Poll
from exactree.check.certificates.claims import Rejected
from exactree.model.forest import Model

# The DIMACS text of that formula, given the model, the certificate's problem and the cost to beat.
# This kind of evidence trusts the encoder, so the caller supplies it.
Encoder = Callable[[Model, dict[str, Any], float, Poll], str]


def require_refuted(formula: str, evidence: dict[str, Any]) -> None:
    import dratify

    if evidence["cnf"] != formula:
        raise Rejected("evidence.cnf is not the formula of this problem and bound")
    if not dratify.check_proof(dratify.parse_dimacs(formula), evidence["proof"]).ok:
        raise Rejected("evidence.proof does not refute the formula")
