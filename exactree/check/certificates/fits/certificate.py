"""Both halves of a fit's certificate."""

from collections.abc import Callable
from typing import Any

from exactree.check.certificates.claims import Bound, Rejected, Shown
from exactree.check.certificates.fits.compliance import value_of
from exactree.check.certificates.fits.losses import least_loss, tolerance_of
from exactree.check.certificates.fits.statement import FURTHER_KEYS, KEYS, Statement
from exactree.check.certificates.fits.table import with_rows
from exactree.formats import expect
from exactree.model.table import Table
from exactree.model.tree import Tree


def check_fit(
    certificate: dict[str, Any],
    tree: Tree | None,
    bound: Bound,
    table: Table | None,
    load_rules: Callable[[str], None],
) -> Shown:
    problem = expect.entries(certificate["problem"], "problem", KEYS, FURTHER_KEYS)
    statement = Statement(*with_rows(problem, table))
    evidence = expect.entries(certificate["evidence"], "evidence", ("kind", "relaxed", "proofs"))
    is_walked = expect.choice(evidence["kind"], "evidence.kind", ("search", "walk")) == "walk"
    relaxed = [] if is_walked else statement.rules
    if evidence["relaxed"] != relaxed:
        raise Rejected("evidence.relaxed does not list the rules that the bound leaves out")
    value = None if tree is None else value_of(statement, tree)
    if value is not None and value < bound:
        raise Rejected("its own tree is below the stated lower bound")
    if bound > least_loss(statement) + statement.penalty:
        load_rules("walks" if is_walked else "fits")
        from exactree.check.certificates.fits.bound import require_bound

        proofs = expect.items(evidence["proofs"], "proofs", True)
        require_bound(statement, proofs, bound, is_walked)
    return Shown(value, tolerance_of(statement, value), tuple(relaxed))
