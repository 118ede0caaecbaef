"""How well small trees, ours and CART's, follow a model on rows that they were not fitted to."""

from dataclasses import replace

import numpy as np

from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.max_leaves import MaxLeaves
from exactree.problem.fit.training import Training
from exactree.problem.plan import Plan
from exactree.solver.fit.fitting import Fitting, prepared
from exactree.solver.fit.folds import deal
from exactree.solver.fit.portfolio import portfolio
from exactree.solver.fit.search.engine import carts
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.run import Run

LEAST_ROWS = 50  # with fewer, too few are held out to say anything
_FOLDS = 5  # of which one is held out


class Fidelity:
    """The target of `training` is the model's own output."""

    def __init__(self, training: Training, options: LearnOptions, run: Run) -> None:
        self._options, self._run = options, run
        is_held = deal(training, _FOLDS, 0) == 0
        kept, self._held = (training.take(np.flatnonzero(rows)) for rows in (~is_held, is_held))
        self._problem = prepared(kept, options, 0, run)
        self.rows = self._held.data.height
        self.of_leaves: dict[int, dict[str, float]] = {}

    def measure(self, sizes: list[int], progress: OnProgress | None) -> None:
        """`sizes` are rising numbers of leaves. Those that a limit cuts off get no figures."""
        run, binary = self._run, self._problem
        if binary.splits == "multiway":
            binary = replace(binary, splits="value")
        greedy = carts(binary, sizes[-1], run)
        plan = self._problem.single_leaf
        for done, leaves in enumerate(sizes):
            run.poll()
            problem = self._problem.with_restriction(MaxLeaves(leaves))
            with run.stage(run.seconds_left / (len(sizes) - done)) as stage:
                fitting = Fitting(problem, self._options, stage)
                fitting.board.offer(plan)
                fitting.solve(portfolio(), progress)
            plan = fitting.plan or plan
            self.of_leaves[leaves] = {
                "fidelity": self._agreement(problem, plan),
                "cart_fidelity": self._agreement(binary, greedy[min(leaves, len(greedy)) - 1]),
            }

    def _agreement(self, problem: FitProblem, plan: Plan) -> float:
        return 1 - problem.loss.recount(problem.tree(plan), self._held.raw).share
