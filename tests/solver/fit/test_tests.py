"""Which tests a fit may use: given thresholds and subsets, rounding, and bins by the target."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exactree import InputError, fit
from tests.fit_brute_force import cases, optimum
from tests.fit_tables import fit_case, noisy


def cuts_of(tree):
    return {node.test.le for node in tree.nodes if hasattr(node, "test")}


@settings(max_examples=60)
@given(cases(kinds=([0, 2, 3, 7, 9],)), st.sets(st.integers(-1, 10), max_size=3))
def test_given_thresholds_are_as_good_as_the_column_in_those_bands(case, cuts):
    bands = [sum(value > cut for cut in cuts) for value in case.X["c0"]]
    best = optimum(case._replace(X=case.X | {"c0": bands}))
    result = fit_case(case, thresholds={"c0": sorted(cuts)})
    assert result.objective == (None if best is None else pytest.approx(float(best)))


def test_a_step_gives_its_multiples_as_they_are_written():
    x = np.linspace(0, 1, 50)
    assert cuts_of(fit({"x": x}, x > 0.31, penalty=0.05, thresholds={"x": {"step": 0.1}}).tree) == {
        0.3
    }


@given(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=2, unique=True))
def test_a_rounded_threshold_parts_the_same_rows(pair):
    X = {"x": [*pair, min(pair) - 0.5]}
    tree = fit(
        X, [value == max(pair) for value in X["x"]], penalty=0.01, round_thresholds=True
    ).tree
    assert tree.predict(X).tolist() == [value == max(pair) for value in X["x"]]


def test_a_rounded_threshold_has_the_fewest_digits():
    result = fit({"x": [0.155527, 0.155601]}, [0, 1], penalty=0.01, round_thresholds=True)
    assert cuts_of(result.tree) == {0.1556}


def test_bins_by_the_target_find_a_cut_in_a_thin_tail():
    x = np.arange(1000.0)
    options = {"penalty": 0.001, "bins": 4}
    assert fit({"x": x}, x > 980, **options).errors == 19
    assert fit({"x": x}, x > 980, binning="target", **options).errors == 0


def test_hundreds_of_categories_are_split_and_the_result_says_which_subsets_were_tried():
    codes = np.arange(3000) % 60
    X = {"shop": [f"shop {code}" for code in codes]}
    result = fit(X, codes % 3 == 0, penalty=0.01, splits="subset")
    assert (result.status, result.errors, result.leaves) == ("optimal", 0, 2)
    assert "not all subsets" in result.covers


def test_only_the_given_subsets_are_tested():
    X, y = {"c": list("abcd") * 3}, [1, 1, 0, 0] * 3
    options = {"penalty": 0.01, "splits": "subset", "max_depth": 1}
    assert fit(X, y, subsets={"c": [["a"], ["a", "c"]]}, **options).errors == 3
    assert fit(X, y, subsets={"c": [["c", "d"]]}, **options).errors == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"thresholds": {"c": [1]}}, "categorical"),
        ({"thresholds": {"d": [1]}}, "no column is named"),
        ({"subsets": {"c": [["z"]]}}, "no row has the value"),
    ],
)
def test_tests_that_cannot_be_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        fit({"c": list("abc")}, [0, 1, 0], penalty=0.1, **options)


@pytest.mark.parametrize("seed", range(6))
def test_leaving_out_a_loose_limit_on_leaves_at_first_changes_no_optimum(seed):
    X, y = noisy(seed, 200, 6, noise=0.3)
    options = {"penalty": 0.002, "max_leaves": 8, "loss": "brier"}
    strict = fit(X, y, **options)
    # The same trees are allowed, but the limit on depth now nearly implies that on leaves.
    loose = fit(X, y, max_depth=max(strict.depth, 4), **options)
    assert loose.lower_bound == pytest.approx(strict.lower_bound, abs=1e-10)
