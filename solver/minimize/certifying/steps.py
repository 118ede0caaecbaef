"""The steps of a proof, from a searcher's memo."""

from typing import Any

import numpy as np

from exactree.check.certificates.loops import UNLIMITED
from exactree.check.certificates.packing import MOST_NUMBERS, packed
from exactree.check.certificates.trees.bound import STEP_FIELDS
from exactree.check.certificates.trees.boxes import Atoms
from exactree.check.certificates.trees.rules import BOUND, DEPTH
from exactree.model.errors import InternalError
from exactree.solver.kernels.certificates import trees as kernel
from exactree.solver.kernels.certificates.index import reindex
from exactree.solver.kernels.minimize.memo import FIRST, FULL, LOWER, PLAIN, TAG
from exactree.solver.minimize.certifying.bridge import Bridge
from exactree.solver.minimize.search.searcher import BoxSearcher
from exactree.solver.runtime.run import Run

_FIRST_WORK = 1 << 16
_ENDLESS = 1 << 62
_MOST_TRIES = 8


def searched_bound(searcher: BoxSearcher, cost: int, max_depth: int | None, run: Run) -> int:
    """Search until the cost is proven, and give it, or else give the lower optimum.

    What holds with no depth limit bounds the search under it.
    """
    limits, work = list(dict.fromkeys([None, max_depth])), _FIRST_WORK
    try:
        while max_depth in limits:
            limits = [limit for limit in limits if searcher.solve(cost, limit, work) < 0]
            run.poll()
            work *= 2
            searcher.enlist(run.threads if max_depth in limits else 1)
    finally:
        searcher.rest()
    return min(searcher.bounds(max_depth).lower, cost)


def steps_from(bridge: Bridge, cost: int, max_depth: int | None, run: Run) -> dict[str, Any]:
    """Evidence that no tree costs less."""
    searcher, cover = bridge.searcher, bridge.searcher.cover
    room = 4 * (len(cover.sides) + len(cover.labels)) + 256
    draft = kernel.new_draft(room, room, room, len(cover.sides))
    depth = UNLIMITED if max_depth is None or max_depth >= searcher.levels else max_depth
    draft.steps[0, [DEPTH, BOUND]], draft.cells[kernel.STEPS] = (depth, cost), 1
    tries = dict[int, int]()
    while True:
        arrays = searcher.store.memo, searcher.space, searcher.diagram, cover, searcher.probes
        if (outcome := kernel.extract(*arrays, draft, run.signals)) == kernel.FINISHED:
            break
        run.poll()
        if outcome == kernel.DRAFT_FULL:
            draft = _longer(draft, room, run)
        elif outcome == FULL and not searcher.store.grow():
            searcher.root = searcher.store.evict(searcher.root)
        elif outcome >= 0:
            number = int(draft.cells[kernel.DONE])
            tries = {number: tries.get(number, 0) + 1}
            if tries[number] > _MOST_TRIES:
                raise MemoryError  # it keeps forgetting what it has just derived
            _derive_again(searcher, outcome, *draft.steps[number, [DEPTH, BOUND]].tolist())
    steps, used, pointed = draft.cells[: kernel.DONE]
    chosen, numbers = np.unique(draft.points[:pointed], return_inverse=True)
    return written(draft.steps[:steps], draft.uses[:used], numbers, bridge.points[chosen])


def written(steps: Any, uses: Any, used_points: Any, points: Atoms) -> dict[str, Any]:
    return {
        "kind": "search",
        "points": packed(points.T.ravel()),
        "steps": dict(zip(STEP_FIELDS, map(packed, steps.T), strict=True)),
        "used_sides": packed(uses[:, 0]),
        "used_steps": packed(uses[:, 1]),
        "used_points": packed(used_points),
    }


def _derive_again(searcher: BoxSearcher, entry: int, depth: int, bound: int) -> None:
    """Search an entry again, to find a reason for its bound.

    Without its bound, the search must find a reason among the entry's children.
    """
    cells, limit = searcher.store.memo.cells, None if depth == UNLIMITED else depth
    cells[entry, LOWER] = 0
    searcher.root = entry if cells[entry, TAG] == PLAIN else int(cells[entry, FIRST])
    try:
        searcher.solve(bound, limit, _ENDLESS)
    finally:
        searcher.rest()
    searcher.run.poll()
    if searcher.bounds(limit).lower < bound:
        raise InternalError("the engine's lower bound is wrong: a cheaper tree exists")


def _longer(draft: kernel.Draft, room: int, run: Run) -> kernel.Draft:
    lengths = [4 * int(count) + room for count in draft.cells[: kernel.DONE]]
    held = draft.steps.nbytes + draft.uses.nbytes + draft.points.nbytes
    if max(lengths) > MOST_NUMBERS or run.memory_used + 2 * held > run.memory_bytes:
        raise MemoryError
    old = draft.steps, draft.uses, draft.points
    steps, uses, points = map(max, lengths, map(len, old))
    longer = kernel.new_draft(steps, uses, points, len(draft.children))
    for name in ("cells", "steps", "keys", "uses", "points"):
        getattr(longer, name)[: len(getattr(draft, name))] = getattr(draft, name)
    reindex(longer, int(draft.cells[kernel.STEPS]))
    return longer
