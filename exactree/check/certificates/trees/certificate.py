"""Both halves of a certificate of `minimize` or `decide`."""

import math
from collections.abc import Callable
from typing import Any

from exactree.check.answers.minimized import same_function
from exactree.check.certificates.claims import INFINITE, Bound, Cost, Rejected, require_reached
from exactree.check.certificates.drat import Encoder, require_refuted
from exactree.check.certificates.trees.boxes import Boxes
from exactree.check.certificates.version_one.boxes import MinimizeGame
from exactree.check.certificates.version_one.steps import proven_bound
from exactree.formats import expect
from exactree.formats.tree_file import from_dict
from exactree.model.tree import Tree
from exactree.polling import poll

KEYS = ("model", "objective", "keep", "max_depth")
_SEARCH_KEYS = ("kind", "complete", "points", "steps", "used_sides", "used_steps", "used_points")


def check_minimize(
    certificate: dict[str, Any],
    tree: Tree | None,
    bound: Bound,
    encoder: Encoder,
    load_rules: Callable[[], None] | None,
) -> int | None:
    """The tree's value. Version 1 has no compiled rules to load."""
    problem, evidence = certificate["problem"], certificate["evidence"]
    model = from_dict(problem["model"])
    objective = expect.choice(problem["objective"], "objective", ("size", "leaves", "depth"))
    whole_output = expect.choice(problem["keep"], "keep", ("label", "output")) == "output"
    reference = from_dict(evidence["reference"]) if evidence.get("reference") else None
    for name, other in (("the tree", tree), ("evidence.reference", reference)):
        if other is None:
            continue
        if not isinstance(other, Tree) or other.domain != model.domain:
            raise Rejected(f"{name} is not a tree on the model's domain")
        if not same_function(model, other, whole_output, poll):
            raise Rejected(f"{name} is not equivalent to the model")
    cost: Cost = INFINITE if bound == INFINITE else math.ceil(bound) - (objective == "leaves")
    source = reference or tree or model
    if cost > 0 and evidence["kind"] == "drat":
        require_refuted(encoder(source, problem, float(cost), poll), evidence)
    elif cost > 0:
        boxes = Boxes(source, problem, bool(evidence.get("complete")))
        if load_rules is None:
            require_reached(_reaches_in_version_one(boxes, problem, cost, evidence))
        else:
            expect.entries(evidence, "evidence", _SEARCH_KEYS, ("reference",))
            expect.choice(evidence["kind"], "evidence.kind", ("search",))
            load_rules()
            from exactree.check.certificates.trees.bound import proven_cost

            require_reached(proven_cost(boxes, problem, evidence) >= cost)
    return None if tree is None else getattr(tree, objective)


def _reaches_in_version_one(
    boxes: Boxes, problem: dict[str, Any], cost: Cost, evidence: dict[str, Any]
) -> bool:
    """Check a bound in the first format.

    There a bound on the depth is shown by a game with less depth, in which there is no tree.
    """
    depth, by_depth = problem["max_depth"], problem["objective"] == "depth"
    if by_depth and cost != INFINITE:
        depth = int(cost) - 1 if depth is None else min(int(cost) - 1, depth)
    game = MinimizeGame(boxes, problem["objective"], depth, poll)
    return proven_bound(game, evidence) >= (INFINITE if by_depth else cost)
