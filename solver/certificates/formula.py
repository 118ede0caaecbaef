"""The formula that a certificate by SAT refutes."""

from typing import Any

from exactree.check.certificates.claims import Rejected
from exactree.encodings.cnf import Cnf
from exactree.encodings.minimize.trees import MinimizeEncoding
from exactree.encodings.template import Family, most_examples
from exactree.model.forest import Model
from exactree.model.tree import Tree
from exactree.problem.minimize.options import SmallerTreeOptions
from exactree.problem.minimize.problem import CEILING, MinimizeProblem
from exactree.problem.options import Poll


def cheaper_tree(reference: Model, problem: dict[str, Any], cost: float, poll: Poll) -> Cnf:
    """Satisfiable if some tree that meets the problem's options costs less than `cost`.

    Stored proofs name its variables, so a change to this formula is a new kind of evidence.
    """
    options = SmallerTreeOptions.of(splits=problem["splits"], keep=problem["keep"])
    smallest = MinimizeProblem(reference, options, problem["objective"])
    if not isinstance(reference, Tree) and smallest.rows_target is None:
        raise Rejected("the evidence needs a single tree as its reference")
    target = smallest.target_of(
        smallest.plan_of(reference, poll) if isinstance(reference, Tree) else []
    )
    depth, most = problem["max_depth"], int(min(cost, CEILING)) - 1
    if smallest.objective == "depth":
        depth, most = min(most, CEILING if depth is None else depth), CEILING
    family = Family(smallest.grid, smallest.splits, len(smallest.outputs), depth)
    nodes = family.most_nodes(most)
    if (boxes := target.cover(most_examples(family, nodes), poll)) is None:
        raise Rejected("the formula is too large to build")
    formula = Cnf()
    encoding = MinimizeEncoding(formula, family, nodes)
    encoding.each_example_reaches_only_its_label(boxes)
    formula.clause(encoding.costs_at_most(most, smallest.objective))
    return formula
