import numpy as np
from hypothesis import given

from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.plans import plan_of, pruned
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training
from tests.fit_brute_force import cases
from tests.fit_tables import fit_case


@given(cases(max_rows=20))
def test_a_fitted_tree_reads_back_as_a_plan_of_the_same_family_and_objective(case):
    result, options = fit_case(case), FitOptions.of(**case.options)
    if result.tree is None:
        return
    training = Training.of(case.X, case.y, case.sample_weight, options)
    problem = FitProblem.of(training, options, options.penalty)
    plan, cost = pruned(problem, plan_of(problem, result.tree), np.arange(len(problem.atoms)), None)
    assert problem.cost(plan) == cost
    assert abs(problem.objective(plan) - result.objective) < 1e-12
    assert problem.objective_bound(cost) <= problem.objective(plan)
    if problem.splits != "subset":  # there a cut may come back as its mirror image
        assert {step for step in plan if not isinstance(step, int)} <= set(problem.cuts())
