"""The certificate of an answer of `minimize` or `decide`."""

import math
from typing import Any, NamedTuple

from exactree.model.tree import Tree
from exactree.problem.minimize.options import SmallerTreeOptions
from exactree.problem.minimize.problem import CEILING
from exactree.solver.certificates.issue import SOLVING_SHARE, for_minimize
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.run import Run


class Certified(NamedTuple):
    fields: dict[str, Any]  # of the result
    lower: int | None  # the cost that the certificate shows, if that is less than was proven


def solving_share(options: SmallerTreeOptions) -> float:
    """Of the time limit."""
    return SOLVING_SHARE if options.certificate else 1


def certified(
    shared: SharedTarget, tree: Tree | None, lower: int, options: SmallerTreeOptions, run: Run
) -> Certified:
    """`tree` is the answer, and the engines have proven that no tree costs less than `lower`."""
    problem = shared.problem
    reference = None if shared.plan is None else problem.tree(shared.plan)
    cost = math.inf if lower == CEILING else lower
    certificate, shown = for_minimize(problem, tree, reference, cost, options.engine == "sat", run)
    return Certified(
        {"certificate": certificate}, None if shown is None else int(shown) - problem.value_of(0)
    )
