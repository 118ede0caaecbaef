"""Ehrenfeucht and Haussler's learner, which finds a consistent tree of the least rank.

A leaf has rank 0. A node has the greater of its children's ranks, or one more if they are equal.
So a tree with s leaves has rank at most log2 s, and the search takes quasi-polynomial time.
"""

import math
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exactree.model.errors import InputError
from exactree.polling import poll
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training
from exactree.problem.options import Options, Poll
from exactree.problem.plan import Plan
from exactree.problem.recursion import Call, answer_of
from exactree.problem.results import Timed, TreeField
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Cancel, Run
from exactree.solver.runtime.unprepared import unknown_if_unprepared

_MOST_BITS = 2**31


class LowRankOptions(Options):
    error: float = Field(
        0, ge=0, lt=1, description="ε above 0 cuts the tree where uniform points are this rare."
    )


class LowRankResult(Timed):
    tree: TreeField | None
    rank: int | None
    leaves: int | None
    error: float | None = Field(description="The share of the rows that the tree gets wrong.")

    def __str__(self) -> str:
        if self.tree is None:
            return f"no tree{self._stop_note()}"
        return f"rank {self.rank}, leaves {self.leaves}, error {self.error:.6g}\n{self.tree}"


@LowRankOptions.documents
@unknown_if_unprepared
def fit_low_rank(X: Any, y: Any, *, cancel: Cancel | None = None, **options: Any) -> LowRankResult:
    """Find a tree of the least rank that is right on every row.

    With `error`, the tree is cut at a depth logarithmic in its size over `error`, as Blanc, Lange
    and Tan propose. Its size, and so the memory and the rows needed, are then polynomial.
    """
    settings = LowRankOptions.of(**options)
    with Run(settings, cancel) as run:
        learning = LearnOptions()
        problem = FitProblem.of(Training.of(X, y, None, learning), learning, 0, poll)
        if not settings.error and (clashes := problem.costs.min(axis=1).nonzero()[0]).size:
            place = f"row {int((problem.merged == clashes[0]).argmax()) + 1}"
            raise InputError("an equal row has another label, so no tree is right on all", place)
        if sum(axis.atoms for axis in problem.grid) * len(problem.atoms) > _MOST_BITS:
            raise InputError(f"rows times tests must be at most {_MOST_BITS:,}")
        found = within_limits(lambda: _Finder(problem, run.poll).least(settings.error), run)
        tree = found and problem.tree(found[1])
        return LowRankResult(
            tree=tree,
            rank=found and found[0],
            leaves=tree and tree.leaves,
            error=tree and float((tree.predict(X) != problem.training.y).mean()),
            seconds=run.seconds,
            stopped_by=run.stopped_by,
        )


def depth_for(rank: int, error: float) -> float:
    """Give the least depth that only a share `error` of uniform points go past.

    At each node of a rank-r tree, one side has a smaller rank. So a uniform point goes past depth d
    only if d fair coins show fewer than r heads.
    """
    if not error:
        return math.inf
    return next(d for d in count() if sum(math.comb(d, k) for k in range(rank)) / 2**d <= error)


def _as_bits(chosen: NDArray[np.bool_]) -> int:
    """Give a set of rows as an integer with one bit for each row."""
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


class _Finder:
    def __init__(self, problem: FitProblem, poll: Poll) -> None:
        self._poll, self._errors = poll, problem.costs
        best = problem.costs.argmin(axis=1)
        self._of_label = [_as_bits(best == label) for label in range(problem.costs.shape[1])]
        self._cuts = []
        for cut in problem.cuts():
            poll()
            sides = cut.children_of(problem.grid[cut.axis], problem.atoms[:, cut.axis])
            self._cuts.append((cut, _as_bits(sides == 0)))

    def least(self, error: float) -> tuple[int, Plan]:
        everything = (1 << len(self._errors)) - 1
        plans = (
            answer_of(self._find(everything, rank, depth_for(rank, error))) for rank in count()
        )
        return next((rank, plan) for rank, plan in enumerate(plans) if plan is not None)

    def _find(self, rows: int, rank: int, depth: float) -> Call[Plan | None]:
        self._poll()
        counts = [(rows & mask).bit_count() for mask in self._of_label]
        if max(counts) == rows.bit_count():
            return [counts.index(max(counts))]
        if rank == 0:
            return None
        if depth == 0:
            return [counts.index(max(counts))]
        for cut, goes_low in self._cuts:
            parts = rows & goes_low, rows & ~goes_low
            if not all(parts):
                continue
            low = yield self._find(parts[0], rank - 1, depth - 1)
            high = yield self._find(parts[1], rank - 1, depth - 1)
            if low is None and high is None:
                continue
            # Fewer rows never need a greater rank, so if this fails, every other cut would.
            low = low or (yield self._find(parts[0], rank, depth - 1))
            high = high or (yield self._find(parts[1], rank, depth - 1))
            return [cut, *low, *high] if low and high else None
        return None
