"""The count, the columns and the best functions are those of brute force."""

import csv
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree import InputError, alternatives
from exactree.formats.tables import read_table
from tests.effort import settings_for
from tests.solver.fit.rules_brute_force import LOSSES, RULES, Table, ruled_cases


@pytest.mark.parametrize("rules", [(), *((rule,) for rule in RULES), RULES[:3]], ids="+".join)
def test_it_counts_what_brute_force_counts(rules):
    @settings_for(40 if rules else 150)
    @given(ruled_cases(rules, LOSSES + ("errors",) * 3), st.sampled_from([0, 0.1, 0.5]))
    def check(case, within):
        options = case.options | {"within": within, "limit": 4}
        result = alternatives(case.X, case.y, sample_weight=case.sample_weight, **options)
        if not (trees := list(Table(case).trees())):
            assert (result.status, result.count, result.trees) == ("infeasible", 0, [])
            return
        best = min(tree.objective for tree in trees)
        most = best + Fraction(within) * abs(best) + Fraction(1, 10**10)
        # A list is a limit on the search, as a depth is, and no rule on the whole tree.
        is_ruled = rules and not (rules == ("shape",) and case.options["shape"] == "list")
        any_label = is_ruled or case.options.get("loss") == "f1"
        counted = [
            tree
            for tree in trees
            if tree.objective <= most and tree.is_plain and (any_label or tree.has_best_labels)
        ]
        assert (result.status, result.count) == ("optimal", len(counted))
        for name, share in result.columns.items():
            assert share == pytest.approx(np.mean([name in tree.columns for tree in counted]))
        functions = {t.function: t.objective for t in sorted(counted, key=lambda t: -t.objective)}
        expected = sorted(map(float, functions.values()))[:4]
        assert [score.objective for score in result.scores] == pytest.approx(expected, abs=1e-9)

    check()


def test_the_reference_counts_are_matched(shared):
    with open(shared / "references" / "alternatives.csv") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        table = read_table(shared / "data" / row["data"])
        options = {"max_depth": int(row["max_depth"]), "within": float(row["within"])}
        penalty = int(row["errors_per_leaf"]) / table.height
        result = alternatives(*table.split_off(table.headers[-1]), penalty=penalty, **options)
        assert (result.status, result.count) == ("optimal", int(row["count"]))


def test_a_column_with_a_copy_is_one_that_the_trees_can_do_without():
    X = {"a": [0, 0, 1, 1] * 3, "copy": [0, 0, 1, 1] * 3, "b": [0, 1, 0, 1] * 3}
    result = alternatives(X, [0, 0, 0, 1] * 3, penalty=0.01, within=0)
    assert (result.count, len(result.trees)) == (4, 2)
    assert result.columns == {"a": 0.5, "copy": 0.5, "b": 1}
    assert "All test: b" in str(result)


def test_too_many_tests_are_refused_with_advice():
    X = np.random.default_rng(0).random((1000, 5))
    with pytest.raises(InputError, match="give bins"):
        alternatives(X, X[:, 0] > 0.5, penalty=0.1)


def test_with_no_penalty_it_is_about_the_automatic_fit():
    X = np.random.default_rng(0).random((300, 3))
    result = alternatives(X, (X[:, 0] > 0.5) ^ (X[:, 2] > 0.9), within=0.2)
    assert (result.status, result.columns["x0"]) == ("optimal", 1)


def test_a_count_that_was_cut_short_includes_the_tree_that_it_shows():
    found = alternatives({"x": [0, 1, 2, 3]}, [0, 0, 1, 1], penalty=0.1, time_limit=0)
    assert (found.status, found.count, len(found.trees)) == ("feasible", 1, 1)
