"""Tables as users have them."""

import numpy as np
import pytest

import exactree
from exactree import InputError, InternalError, fit
from exactree.problem.fit.problem import RoutedPlan

X, Y = {"x": [1, 2, 3, 4], "c": ["a", "b", "c", "a"]}, [0, 1, 1, 0]


@pytest.mark.parametrize(
    "y", [[-1, 1, 1], ["approve", "review", "decline"], [7, 7, 7], [True, False, True]]
)
def test_the_same_labels_come_back(y):
    assert fit([[0], [1], [2]], y, penalty=0.01).tree.predict([[0], [1], [2]]).tolist() == y


@pytest.mark.parametrize("low", [0.1, 1.7e9, -1.7e308, 0.0, 2**53 - 1])
def test_a_threshold_separates_adjacent_numbers(low):
    column = [low, low + 1 if isinstance(low, int) else float(np.nextafter(low, np.inf))]
    assert fit({"x": column}, [0, 1], penalty=0.1).tree.predict({"x": column}).tolist() == [0, 1]


def test_useless_columns_may_come_first_and_columns_may_move():
    table = {"same": [5] * 4, "gaps": [None] * 4, "c": ["a", "b"] * 2, "x": [1.0, 2.0, 3.0, 4.0]}
    result = fit(table, [0, 0, 1, 1], penalty=0.1)
    assert (result.errors, result.tree.tested) == (0, {"x"})
    assert result.tree.predict(dict(reversed(table.items()))).tolist() == [0, 0, 1, 1]


def test_bins_are_named_in_the_result_only_if_they_merged_values():
    table, y = {"x": list(range(100))}, [x >= 30 for x in range(100)]
    coarse, fine = fit(table, y, penalty=0.01, bins=4), fit(table, y, penalty=0.01, bins=100)
    assert (coarse.errors, coarse.bins, fine.errors, fine.bins) == (5, 4, 0, None)
    assert str(coarse).startswith("optimal for 4 bins")


def test_a_weight_column_is_no_feature():
    result = fit({"w": [1, 1, 5]}, ["a", "a", "b"], penalty=0.01, weight_column="w")
    assert (result.leaves, result.errors, result.objective) == (1, 2, 2 / 7 + 0.01)


def test_types_turn_codes_into_categories():
    table, y = {"code": [1, 2, 3]}, [0, 1, 0]
    assert fit(table, y, penalty=0.01).leaves == 3
    assert fit(table, y, penalty=0.01, types={"code": "categorical"}).leaves == 2


@pytest.mark.parametrize("y", [[0.1] * 4, [1e15, 1e15, 1e15 + 1, 1e15 + 1], [0, 0, 1e-200, 1e-200]])
def test_regression_survives_a_constant_an_offset_and_a_tiny_scale(y):
    result = fit({"x": X["x"]}, y, penalty=0.01, task="regression")
    assert result.tree.predict(X).tolist() == y
    assert result.objective == 0.01 * len(set(y))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"penalty": -1}, "penalty: input should be greater"),
        ({"penalty": float("nan")}, "penalty: input should be a finite"),
        ({"y": [0, 1]}, "target: has 2 values, but the table has 4 rows"),
        ({"y": [0, 1, None, 0]}, "target, row 3: the label is missing"),
        ({"y": [0, 1, "a", 0], "task": "regression"}, 'row 3: "a" is not a finite number'),
        ({"X": {"x": []}, "y": []}, "the table has no rows"),
        ({"sample_weight": [1, -1, 1, 1]}, 'sample_weight", row 2: -1 is outside'),
        ({"sample_weight": [0, 0, 0, 0]}, "every weight is 0"),
        ({"sample_weight": [1] * 4, "weight_column": "x"}, "not both"),
        ({"class_weight": {2: 1}}, 'class_weight: no row has the label "2"'),
        ({"class_weight": {0: 0, 1: 0}}, "every row has weight 0"),
        ({"cost_matrix": [[0, 1]]}, "cost_matrix: must be 2 by 2"),
        ({"class_weight": "balanced", "task": "regression"}, "are for classification"),
        ({"engine": "sat", "task": "regression"}, "only the search engine"),
        ({"X": [[0]] * 1001, "y": np.arange(1001) / 7}, "set task to regression"),
        ({"start": "p(0,1)"}, 'start: its feature "p" is not the problem\'s'),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fit(**{"X": X, "y": Y, "penalty": 0.01} | arguments)


def test_a_start_must_meet_the_options():
    with pytest.raises(InputError, match="start: it does not meet the option max_leaves"):
        fit(X, Y, penalty=0.01, max_leaves=1, start=fit(X, Y, penalty=0.01).tree)


def test_a_tree_that_is_not_what_the_engine_claims_never_leaves(monkeypatch):
    honest = RoutedPlan.tree
    monkeypatch.setattr(RoutedPlan, "tree", lambda routed: honest(routed.problem.routed([0])))
    with pytest.raises(InternalError, match="was claimed"):
        fit(X, Y, penalty=0.01)


@pytest.mark.parametrize(
    ("values", "threshold"),
    [([0.1, 0.2], 0.15), ([51307.79, 52725.41], 52016.6), ([1.0, 1 + 2**-51], 1 + 2**-52)],
)
def test_a_threshold_has_no_digits_that_only_rounding_gave_it(values, threshold):
    tree = exactree.fit({"x": values}, [0, 1], penalty=0).tree
    assert tree.to_dict()["nodes"][0]["le"] == threshold
