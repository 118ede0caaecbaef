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
    load_rules: Callable[[], None],
) -> Shown:
    problem = expect.entries(certificate["problem"], "problem", KEYS, FURTHER_KEYS)
    statement = Statement(*with_rows(problem, table))
    evidence = expect.entries(certificate["evidence"], "evidence", ("kind", "relaxed", "proofs"))
    expect.choice(evidence["kind"], "evidence.kind", ("search",))
    if evidence["relaxed"] != statement.relaxed:
        raise Rejected("evidence.relaxed does not list the rules that the bound leaves out")
    value = None if tree is None else value_of(statement, tree)
    if bound > least_loss(statement) + statement.penalty:
        load_rules()
        from exactree.check.certificates.fits.bound import require_bound

        require_bound(statement, expect.items(evidence["proofs"], "proofs", True), bound)
    return Shown(value, tolerance_of(statement, value), tuple(statement.relaxed))
