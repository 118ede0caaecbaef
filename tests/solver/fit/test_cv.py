import numpy as np
import pytest

from exactree import InputError, fit, fit_cv
from tests.fit_tables import noisy


def test_leave_one_out_matches_fitting_each_fold_by_hand():
    X, y = noisy(0, 30, 4)
    result = fit_cv(X, y, folds=30, penalties=[0.05, 0.9], engine="search", threads=1)
    right = [
        fit(np.delete(X, row, 0), np.delete(y, row), penalty=0.9).tree.predict(X)[row] == y[row]
        for row in range(30)
    ]
    assert [row.penalty for row in result.held_out] == [0.9, 0.05]
    assert result.held_out[0].accuracy == pytest.approx(np.mean(right))
    assert result.held_out[0].cart_accuracy == pytest.approx(np.mean(right))
    assert (result.folds, result.held_out[1].proven_folds) == (30, 30)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_penalty_that_recovers_a_parity_wins_and_cart_falls_short(task):
    X = np.random.default_rng(0).integers(0, 2, (400, 8))
    y = X[:, 5] ^ X[:, 6] ^ (np.arange(400) < 20)
    result = fit_cv(X, y, penalties=[0.4, 0.05, 0.04, 0.0001], max_depth=4, task=task)
    assert (result.status, result.penalty, result.leaves) == ("optimal", 0.05, 4)
    assert result.accuracy == pytest.approx(0.95 if task == "classification" else 0.8, abs=0.02)
    assert result.cart_accuracy < result.accuracy - 0.1
    assert "* penalty 0.05: held-out " in str(result)


def test_labels_that_cannot_be_learnt_do_not_leak_into_the_held_out_score():
    X, y = noisy(0, 300, 30, noise=1)
    result = fit_cv(X, y, penalties=[0])
    assert (result.errors, result.accuracy) == (0, pytest.approx(0.5, abs=0.1))


def test_with_no_time_there_is_a_tree_but_no_accuracy():
    result = fit_cv(*noisy(0, 100, 5), time_limit=0)
    assert (result.stopped_by, result.leaves, result.folds, result.accuracy) == ("time", 1, 0, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 11}, "folds: must be at most the 10 rows"),
        ({"min_samples_leaf": 9}, "min_samples_leaf: must be at most the 8 rows"),
        ({"penalties": []}, "penalties: list should have at least 1"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit_cv(*noisy(0, 10, 3), **options)
