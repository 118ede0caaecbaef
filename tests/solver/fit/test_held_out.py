"""What a fit says of other cutoffs, other sizes, and the price of its rules."""

import numpy as np
import pytest

import exactree
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.training import Training
from exactree.solver.fit.automatic.estimate import speaks_for
from exactree.solver.fit.validation.cart import Cart
from tests.jobs import JOBS, features_of, rows

FAIR = {"column": "group", "gap": 0.05}


def told_by_its_group():
    random = np.random.default_rng(0)
    group = random.random(400) < 0.5
    return {"group": group, "noise": random.integers(0, 5, 400)}, group ^ (random.random(400) < 0.1)


def test_the_price_of_fairness_is_against_the_fit_with_no_rules():
    X, y = told_by_its_group()
    free, fair = exactree.fit(X, y), exactree.fit(X, y, fairness=FAIR)
    assert (free.price, fair.price.is_held_out) == (None, True)
    assert fair.price.without_rules == free.estimate.tree
    assert fair.price.with_rules.accuracy < 0.6 < 0.85 < fair.price.without_rules.accuracy


def test_with_a_penalty_the_optimum_without_rules_may_test_the_fairness_column():
    X, y = told_by_its_group()
    free, fair = (exactree.fit(X, y, penalty=0.01, fairness=rule) for rule in (None, FAIR))
    assert fair.unrestricted_objective == pytest.approx(free.objective)
    assert fair.price.without_rules.accuracy == pytest.approx(1 - free.errors / 400)


def test_cart_obeys_no_fairness_rule():
    options = FitOptions.of(fairness=FAIR)
    training = Training.of(*told_by_its_group(), None, options)
    assert Cart(training, options).tree(2).tested == {"group"}


def test_one_growth_of_cart_gives_the_tree_of_each_size():
    table, options = rows(), FitOptions.of(task="regression")
    X = {name: table[name] for name in ("age", "sick", "years")}
    cart = Cart(Training.of(X, table["cost"], None, options), options)
    assert cart.trees([1, 2, 5, 9]) == [cart.tree(leaves) for leaves in (1, 2, 5, 9)]


def test_two_leaves_are_as_good_as_the_one_test_that_matters_allows():
    table, (target, options) = rows(2000), JOBS["poisson"]
    sizes = exactree.fit(features_of("poisson", table), table[target], **options).estimate.sizes
    one, two = sizes.each[:2]
    assert (sizes.measure, one.leaves, two.leaves) == ("deviance", 1, 2)
    assert two.tree == pytest.approx(two.cart, rel=0.02)
    assert sizes.teacher == pytest.approx(two.tree, rel=0.05)
    assert two.tree < 0.7 * one.tree


def test_the_curve_of_cutoffs_encloses_the_auc():
    table = rows(2000)
    estimate = exactree.fit(features_of("taught", table), table["y"], positive="injury").estimate
    specificity, sensitivity = np.array(estimate.curve).T
    assert (estimate.curve[0], estimate.curve[-1]) == ((1, 0), (0, 1))
    assert -np.trapezoid(sensitivity, specificity) == pytest.approx(estimate.tree.auc, abs=0.03)
    assert speaks_for(estimate, tree := exactree.parse("p(q(1,0),r(0,1))"))
    unsplit = estimate.model_copy(update={"tree": estimate.tree.model_copy(update={"leaves": 1})})
    assert not speaks_for(unsplit, tree)
