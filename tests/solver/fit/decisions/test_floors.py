"""Limits on rates in the automatic fit, lists and checklists, and limits that no tree keeps."""

import numpy as np
import pytest

from exactree import InputError, evaluate, fit


def patients(rows, seed=0):
    """Five signs each raise the odds of an injury, which about one in twelve has."""
    random = np.random.default_rng(seed)
    signs = random.random((rows, 10)) < 0.15
    odds = -4.5 + signs[:, :5] @ [3, 2.5, 2.5, 2, 1.5]
    injured = random.logistic(size=rows) < odds
    return {f"sign{at}": column for at, column in enumerate(signs.T)}, np.where(
        injured, "injured", "fine"
    )


@pytest.mark.parametrize("shape", ["tree", "checklist"])
def test_a_floor_on_sensitivity_holds_on_new_rows_and_is_reported(shape):
    X, y = patients(3000)
    result = fit(X, y, at_least={"sensitivity": 0.9}, shape=shape)
    new, truth = patients(30_000, seed=1)
    found = evaluate(result.tree, new, target=truth)
    assert result.status == "optimal"
    assert found.sensitivity >= 0.89
    assert found.specificity > 0.45
    assert result.chosen["at_least"]["sensitivity"] >= 0.9
    low, high = result.estimate.tree.intervals["sensitivity"]
    assert low < result.estimate.tree.sensitivity < high
    said = " ".join(str(result).split())
    assert "was to be at least 90%" in said
    assert "specificity" in said
    assert ("injured if any of these holds" in said) == (shape == "checklist")
    assert fit(X, y, **result.chosen).objective == pytest.approx(result.objective, abs=1e-12)


def test_a_floor_on_precision_gets_the_most_sensitivity_that_keeps_it():
    result = fit(*patients(3000), at_least={"precision": 0.5})
    new, truth = patients(30_000, seed=1)
    found = evaluate(result.tree, new, target=truth)
    assert found.precision >= 0.48
    assert found.sensitivity > 0.35


def test_too_few_cases_for_a_floor_are_named():
    result = fit(*patients(200), at_least={"sensitivity": 0.98})
    assert any("too few cases" in note for note in result.notes)


def test_a_limit_that_no_tree_can_keep_comes_with_the_nearest_that_one_can():
    """Of the rows with x = 1, three in four are positive, and they are 3 of the 5 positives."""
    X, y = {"x": [0] * 6 + [1] * 4}, [0, 0, 0, 0, 1, 1, 0, 1, 1, 1]
    result = fit(X, y, penalty=0.01, at_least={"precision": 0.9, "sensitivity": 0.5})
    assert (result.status, result.tree) == ("infeasible", None)
    assert "precision of at least 0.9. The nearest that was found is 0.75." in " ".join(
        str(result).split()
    )
    assert fit(X, y, penalty=0.01, at_least={"precision": 0.75, "sensitivity": 0.5}).leaves == 2


def test_the_automatic_list_has_a_leaf_under_every_test():
    result = fit(*patients(1500), shape="list")
    assert (result.status, result.depth) == ("optimal", result.leaves - 1)
    assert result.leaves >= 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at_least": {"recall": 0.9}}, "at_least.recall"),
        ({"at_most": {"share": 30}}, "at_most.share"),
        ({"shape": "list", "splits": "multiway"}, "no multiway tests"),
        ({"shape": "checklist", "task": "regression"}, "a regression has none"),
        ({"shape": "list", "engine": "sat"}, "only the search engine"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        fit({"x": [0, 1, 2]}, [0, 1, 1], penalty=0.1, **options)
