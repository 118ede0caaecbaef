"""Gives `frontier` a close tree of each size long before a search of all tests would find one."""

from contextlib import suppress
from itertools import islice

from exactree.problem.fit.options import FitOptions, LearnOptions
from exactree.problem.fit.plans import moved
from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan
from exactree.solver.fit.automatic.learner import Learner
from exactree.solver.runtime.run import Run, Stopped

# With no more tests or leaves than these, the whole search is as quick as one on a shortlist.
_FEW_TESTS, _FEW_LEAVES = 48, 3
_SHARE = 0.6  # of the time that is left


def shortlisted(problem: FitProblem, options: LearnOptions, run: Run) -> dict[int, Plan]:
    """Give a plan for each limit on leaves, up to the option's, by the automatic fit's rounds."""
    most, training = options.max_leaves or 0, problem.training
    if most <= _FEW_LEAVES or next(islice(problem.cuts(), _FEW_TESTS, None), None) is None:
        return {}
    learner, plans = None, {}
    with suppress(Stopped, MemoryError), run.stage(run.seconds_left * _SHARE) as stage:
        learner = Learner(
            training, FitOptions.of(**options.model_dump()), training.data.height, stage
        )
        learner.least_penalty = 0  # A model's own outputs have no noise to guard against.
        learner.learn()
        for leaves in range(most - 1, _FEW_LEAVES, -1):
            plans[leaves] = learner.plan_with(leaves)
    if learner is None or learner.plan is None:
        return {}
    return {
        leaves: moved(plans.get(leaves) or learner.pruned_to(leaves), learner.problem, problem)
        for leaves in range(1, most + 1)
    }
