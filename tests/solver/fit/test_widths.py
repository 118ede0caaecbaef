"""Memory does not grow with rows × labels, or with the square of a column's values."""

import tracemalloc

import numpy as np

from exactree import evaluate, fit
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_tree_with_many_labels_is_checked_and_measured_leaf_by_leaf():
    rows, labels = 100_000, 200
    codes = np.arange(rows) % labels
    y = np.array([f"l{at}" for at in range(labels)], object)[codes]
    X, options = {"x": codes % 2}, {"penalty": 0.001, "loss": "log"}
    tree = fit(X, y, **options).tree
    evaluate(tree, {"x": codes[:9] % 2}, target=y[:9])
    assert peak_bytes(lambda: fit(X, y, **options)) < 2 * rows * labels
    assert peak_bytes(lambda: evaluate(tree, X, target=y)) < 2 * rows * labels


def test_a_column_of_many_values_gets_its_subsets_without_a_table_of_them():
    values, options = 8000, FitOptions.of(splits="subset")
    X, y = {"shop": [f"s{at}" for at in range(values)]}, np.arange(values) % 2
    training = Training.of(X, y, None, options)
    assert peak_bytes(lambda: FitProblem.of(training, options, 0.01)) < values**2 / 2
