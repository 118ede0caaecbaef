"""Evidence from search for as much of a bound as the limits allow."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactree.check.certificates.loops import UNLIMITED
from exactree.check.certificates.trees.boxes import Boxes
from exactree.model.forest import Model
from exactree.model.tree import Tree
from exactree.solver import kernels
from exactree.solver.minimize.certifying.bridge import to_new, to_searched
from exactree.solver.minimize.certifying.steps import searched_bound, steps_from, written
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.run import Run

Evidence = tuple[int, dict[str, Any]]  # a cost that no tree is below, and what shows that


def plain_evidence(source: Model, statement: dict[str, Any], cost: int, run: Run) -> Evidence:
    """What the verifier sees without any search: each essential plane needs a node."""
    boxes = Boxes(source, statement, complete := _has_gaps(source))
    bound = 0
    if len(boxes.labels):
        bound = min(to_new(boxes, statement["objective"], run).searcher.bounds(None).lower, cost)
    none = np.zeros((0, 2), np.int32)
    steps = np.array([[0, 0, UNLIMITED, bound, 0, 0]])
    return bound, written(steps, none, none[:, 0], none) | {"complete": complete}


def ever_better_evidence(
    shared: SharedTarget, source: Model, statement: dict[str, Any], cost: int, run: Run
) -> Iterator[Evidence]:
    """Yield evidence for higher and higher bounds, up to the cost.

    It comes from the memo of the search that proved the cost, where the verifier's boxes are that
    search's. Otherwise the same kernels search those boxes, knowing the cost.
    """
    for group in ("trees", "tree_steps"):
        kernels.load(group, run)
    problem, depth = shared.problem, statement["max_depth"]
    searchers, shared.searchers = shared.searchers, []
    reference = problem.tree(shared.plan) if shared.plan and searchers else None
    # Far fewer boxes are searched sooner than the memo of the many is read.
    if reference and isinstance(source, Tree) and reference.leaves <= 4 * source.leaves:
        boxes = Boxes(reference, statement, complete=True)
        for bridge in filter(None, (to_searched(boxes, each) for each in searchers)):
            bridge.searcher.run = run
            if bridge.searcher.bounds(depth).lower >= cost:
                named = {} if reference == source else {"reference": reference.to_dict()}
                yield cost, steps_from(bridge, cost, depth, run) | {"complete": True} | named
                return
    del searchers
    # The points with no missing value are far easier, and often show all that is needed.
    for complete in (True, False) if _has_gaps(source) else (False,):
        if len((boxes := Boxes(source, statement, complete)).labels):
            bridge = to_new(boxes, problem.objective, run)
            bound = searched_bound(bridge.searcher, cost, depth, run)
            yield bound, steps_from(bridge, bound, depth, run) | {"complete": complete}
            if bound == cost:
                return


def _has_gaps(model: Model) -> bool:
    return model.domain.rows is None and any(feature.missing for feature in model.domain.features)
