"""Gives `frontier` a close tree of each size long before a search of all tests would find one."""

from itertools import islice

from exactree.problem.fit.options import FitOptions, LearnOptions
from exactree.problem.fit.plans import moved
from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan
from exactree.solver.fit.automatic.learner import Learner
from exactree.solver.runtime.run import Run, Stopped

# With no more tests or leaves than these, the whole search is as quick as one on a shortlist.
_FEW_TESTS, _FEW_LEAVES = 48, 3


def shortlisted(problem: FitProblem, options: LearnOptions, run: Run) -> list[Plan]:
    """Give the plan that the automatic fit's rounds find under the problem's limit on leaves."""
    leaves, training = problem.limits.leaves or 0, problem.training
    if leaves <= _FEW_LEAVES or next(islice(problem.cuts(), _FEW_TESTS, None), None) is None:
        return []
    settings = FitOptions.of(**options.model_dump() | {"max_leaves": leaves})
    learner = None
    try:
        learner = Learner(training, settings, training.data.height, run)
        learner.least_penalty = 0  # A model's own outputs have no noise to guard against.
        learner.learn()
    except (Stopped, MemoryError):
        pass  # Its best plan so far is still a good start.
    if learner is None or learner.plan is None:
        return []
    return [moved(learner.plan, learner.problem, problem)]
