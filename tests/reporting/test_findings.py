"""What the report says that each kind of result shows."""

import pytest

import exactree
from exactree import InputError, report
from tests.reporting.test_report import TREE, loans, words


def columns_and_target():
    table = loans(120)
    return {name: table[name] for name in ("income", "sex")}, table["repaid"]


def test_a_minimum_is_called_smallest_only_if_that_is_proven():
    result = exactree.minimize(TREE)
    text = words(report(result.tree, results=result))
    assert (
        "the model has 5. It gives the same answer as the model that it was made from. No" in text
    )
    unproven = result.to_dict() | {"status": "feasible", "lower_bound": 3, "stopped_by": "time"}
    text = words(report(result.tree, results=unproven))
    assert "A smaller one may exist, but it has at least 3 tests." in text
    assert "No tree with fewer" not in text


def test_a_step_of_a_path_is_best_for_its_penalties():
    result = exactree.fit_path(*columns_and_target(), min_penalty=0.02, max_depth=2)
    text = words(report(result.steps[0].tree, results=result))
    assert "This tree is the best on the training rows when each leaf costs from" in text
    with pytest.raises(InputError, match="another tree"):
        report(TREE, results=result)


def test_an_alternative_is_set_beside_the_best():
    result = exactree.alternatives(*columns_and_target(), penalty=0.02, max_depth=2)
    text = words(report(result.trees[-1], results=result))
    assert f"{result.count:,} tree scores within 5% of the best." in text
    assert "on the training rows, where the best is" in text


def test_a_stand_in_is_closest_for_its_leaves():
    result = exactree.frontier(TREE)
    text = words(report(result.points[-2].tree, results=result))
    assert "No tree with at most 4 leaves comes closer" in text
    with pytest.raises(InputError, match="another tree"):
        report("z(0,1)", results=result)


def test_the_picture_names_the_values_of_each_branch():
    colour = {"name": "c", "type": "categorical", "values": ["r", "g", "b"], "missing": True}
    cases = [{"in": ["r", "g"], "is_missing": True, "child": 1}, {"in": ["b"], "child": 2}]
    nodes = [{"feature": "c", "cases": cases}, {"label": "x"}, {"label": "y"}]
    tree = {"format": "exactree/1", "features": [colour], "nodes": nodes}
    assert "r, g, missing" in words(report(tree))
