"""Both halves of a certificate of `minimize` or `decide`."""

import math
from typing import Any

from exactree.check.answers.minimized import same_function
from exactree.check.answers.regions import Poll
from exactree.check.certificates.boxes import MinimizeGame
from exactree.check.certificates.drat import Encoder, require_refuted
from exactree.check.certificates.game import INFINITE, Bound, Rejected
from exactree.check.certificates.steps import proven_bound, require_reached
from exactree.formats import expect
from exactree.formats.tree_file import from_dict
from exactree.model.forest import Model
from exactree.model.tree import Tree

KEYS = ("model", "objective", "keep", "max_depth")


def check_minimize(
    encoder: Encoder,
    problem: dict[str, Any],
    tree: Tree | None,
    bound: Bound,
    evidence: dict[str, Any],
    poll: Poll,
) -> int | None:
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
    cost = bound if bound == INFINITE else math.ceil(bound) - (objective == "leaves")
    if cost > 0 and evidence["kind"] == "drat":
        require_refuted(encoder(reference or tree or model, problem, float(cost), poll), evidence)
    elif cost > 0:
        game = minimize_game(
            reference or tree or model, problem, float(cost), bool(evidence.get("complete")), poll
        )
        require_reached(
            proven_bound(game, evidence) >= (INFINITE if objective == "depth" else cost)
        )
    return None if tree is None else getattr(tree, objective)


def minimize_game(
    reference: Model, problem: dict[str, Any], cost: float, complete: bool, poll: Poll
) -> MinimizeGame:
    """A bound on the depth is shown by a game with less depth, in which there is no tree."""
    depth = problem["max_depth"]
    if problem["objective"] == "depth" and cost != INFINITE:
        depth = int(cost) - 1 if depth is None else min(int(cost) - 1, depth)
    return MinimizeGame(reference, problem, depth, complete, poll)
