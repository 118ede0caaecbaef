"""One table under search: its memo from one penalty to the next, and the memo's trees as plans."""

import numpy as np

from exactree.problem.fit.plans import parted
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.rows import RowNumbers
from exactree.problem.plan import Cut, Plan
from exactree.solver.fit.search.candidates import Candidates
from exactree.solver.fit.search.memory import require_memory
from exactree.solver.kernels.fit.memo import ENTRIES, LOWER, TREE, TREES, Memo
from exactree.solver.kernels.fit.stack import INFINITE, LEAF, NO_TREE, STUMP
from exactree.solver.runtime.run import Run


class Searcher:
    """What all searches on one table share. Costs here leave out `floor`."""

    def __init__(self, problem: FitProblem, candidates: Candidates, run: Run) -> None:
        self.problem, self.candidates, self.run = problem, candidates, run
        self.layout = candidates.layout
        self.limits = problem.limits._replace(min_rows=candidates.min_rows)
        self.memo = Memo(self.layout.words)
        self.fans = [
            (cut, child) for cut in problem.multiway_cuts for child in range(cut.arity - 1)
        ]
        require_memory(run, 8 * len(self.fans) * self.layout.words)
        self.fan_rest = np.array([cut.arity - 1 - child for cut, child in self.fans], np.int64)
        self.fan_rows = np.empty((len(self.fans), self.layout.words), np.uint64)
        for fan, (cut, child) in enumerate(self.fans):
            run.poll()
            self.fan_rows[fan] = self.layout.bits(problem.atoms[:, cut.axis] == child)

    @property
    def floor(self) -> int:
        return self.candidates.floor * self.problem.error_cost

    def adopt(self, problem: FitProblem, run: Run) -> None:
        """Turn to the same table under another penalty."""
        if problem is not self.problem:
            _reprice(self.memo, self.problem, problem)
        self.problem, self.run = problem, run

    def plan(self, root: tuple[int, int, int], rows: RowNumbers) -> Plan:
        """The tree with this test and these two sides. Every leaf is 0."""
        steps: list[Cut | int] = []
        stumps: dict[int, RowNumbers] = {}
        pending = [(root, rows)]
        while pending:
            (test, left, right), rows = pending.pop()
            if test < 0:
                stumps |= {len(steps): rows} if test == STUMP else {}
                steps.append(0)
                continue
            cut, trees = self._children(test, left, right)
            steps.append(cut)
            sides = zip(map(self._parts, trees), parted(self.problem, cut, rows), strict=True)
            pending += reversed(list(sides))
        if stumps:
            candidates = self.candidates
            cuts = candidates.best_cuts(
                list(stumps.values()), candidates.stats, candidates.criterion
            )
            for at, found in reversed(list(zip(stumps, cuts, strict=True))):
                steps[at : at + 1] = [found, 0, 0] if found else [0]
        return steps

    def _parts(self, tree: int) -> tuple[int, int, int]:
        return (tree, LEAF, LEAF) if tree in (LEAF, STUMP) else self.memo.parts(tree)

    def _children(self, test: int, left: int, right: int) -> tuple[Cut, list[int]]:
        if test < self.layout.tests:
            cut, flipped = self.candidates.cut(test)
            return cut, [right, left] if flipped else [left, right]
        cut, trees = self.fans[test - self.layout.tests][0], [left, right]
        while len(trees) < cut.arity:
            trees[-1:] = self.memo.parts(trees[-1])[1:]
        return cut, trees


def _reprice(memo: Memo, old: FitProblem, new: FitProblem) -> None:
    """Turn what is known under one penalty into lower bounds under another.

    If a leaf's price rises, every tree costs at least that much more. If it falls to a share
    of what it was, so at worst does every tree's cost.
    """
    entries = memo.entries[: memo.used[ENTRIES]]
    before, after = old.leaf_cost / old.error_cost, new.leaf_cost / new.error_cost
    losses = entries[:, LOWER] / old.error_cost
    losses = losses + (after - before) if after >= before else losses * (after / before)
    lower = np.minimum(losses * new.error_cost * (1 - 1e-12), INFINITE).astype(np.int64)
    entries[:, LOWER] = np.where(entries[:, LOWER] == INFINITE, INFINITE, lower)
    entries[:, TREE] = NO_TREE
    memo.used[TREES] = 0
