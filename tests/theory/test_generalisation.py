import math

import numpy as np
import pytest

from exactree import InputError, equivalent, fit
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.training import Training
from exactree.solver.runtime.run import Run
from exactree.theory import fit_srm, leaf_guarantees, prune, sample_size
from exactree.theory.pruning import cart

MAJORITY = "x0(x1(1,x2(1,0)),x1(x2(1,0),0))"


def noisy_majority(rows, seed=0, columns=8):
    random = np.random.default_rng(seed)
    X = random.integers(0, 2, (rows, columns))
    return X, (X[:, :3].sum(axis=1) >= 2) ^ (random.random(rows) < 0.1) * 1


def test_both_prunings_find_the_function_under_the_noise():
    X, y = noisy_majority(1500, columns=12)
    options = LearnOptions()
    grown = cart(Training.of(X, y, None, options), Run(options))
    result = prune(grown, X, y)
    assert result.methods["none"].size == grown.size > 100
    for method in ("srm", "cv"):
        assert equivalent(result.methods[method].tree, MAJORITY)
        assert result.methods[method].errors == (result.methods[method].tree.predict(X) != y).sum()
    assert result.tree == result.methods["srm"].tree


def test_a_leaf_that_no_row_reaches_keeps_its_label():
    tree = prune("p(q(a,b),c)", [[1, 1], [0, 0]], ["a", "c"], method="none").tree
    assert equivalent(tree, "p(q(a,b),c)")


def test_structural_risk_chooses_the_penalty():
    result = fit_srm(*noisy_majority(600), min_penalty=0.002, max_depth=4)
    assert (result.status, result.chosen.leaves) == ("optimal", 6)
    assert result.chosen.risk == min(candidate.risk for candidate in result.candidates)


def test_structural_risk_says_when_it_holds_for_bins_only():
    result = fit_srm([[at] for at in range(40)], [0] * 20 + [1] * 20, min_penalty=0.1, bins=4)
    assert (result.bins, str(result).startswith("optimal for 4 bins")) == (4, True)


def test_each_interval_is_hoeffdings_under_the_union_bound():
    (X, y), held_out = noisy_majority(40_000, columns=3), noisy_majority(500, 1, 3)
    for leaf in leaf_guarantees(MAJORITY, X, y, held_out=held_out).leaves:
        margin = leaf.training.share - leaf.training.low
        assert 40_003**6 * 2 * math.exp(-2 * leaf.training.rows * margin**2) == pytest.approx(0.05)
        assert leaf.training.low < 0.9 < leaf.training.high
        assert leaf.held_out.low < 0.9 < leaf.held_out.high


def test_a_bound_that_says_nothing_says_so():
    X = np.random.default_rng(0).random((50, 400))
    tree = fit(X, X[:, 0] > 0.5, penalty=0.1).tree
    result = leaf_guarantees(tree, X, X[:, 0] > 0.5)
    assert [(leaf.training.low, leaf.training.says_nothing) for leaf in result.leaves] == [
        (0, True)
    ] * 2
    assert "nothing for 2 of 2 leaves" in str(result)


def test_a_leaf_is_a_box_with_at_most_two_tests_of_a_feature():
    x = np.arange(40)
    tree = fit({"x": x}, x // 10, penalty=0.01).tree
    boxes = {leaf.label: leaf.box for leaf in leaf_guarantees(tree, {"x": x}, x // 10).leaves}
    assert boxes[2] == [{"feature": "x", "le": 19, "not": True}, {"feature": "x", "le": 29}]
    assert boxes[3] == [{"feature": "x", "le": 29, "not": True}]


def test_the_sample_size_is_the_least_that_meets_the_bound():
    rows = sample_size(features=5, tolerance=0.1).rows
    chances = [(m + 3.0) ** 10 * 2 * math.exp(-2 * m ** (2 / 3) * 0.01) for m in (rows - 1, rows)]
    assert chances[0] > 0.05 >= chances[1]
    with pytest.raises(InputError, match="more than"):
        sample_size(features=5, tolerance=0.001, leaf_exponent=0.1)


def test_the_leaf_rule_is_a_least_leaf_size():
    x = np.arange(1000)
    for first, leaves in ((100, 2), (49, 1)):
        assert (
            fit({"x": x}, x < first, penalty=1e-4, max_depth=2, leaf_exponent=2 / 3).leaves
            == leaves
        )
    assert fit({"x": x}, x < 100, penalty=1e-4, max_depth=2, leaf_exponent=2 / 3).errors == 0


def test_eight_leaves_fit_a_line_as_well_as_the_article_does():
    x = np.arange(1, 101)
    result = fit({"x": x}, x, penalty=0, max_leaves=8, task="regression")
    assert (result.status, result.errors) == ("optimal", pytest.approx(1300))
