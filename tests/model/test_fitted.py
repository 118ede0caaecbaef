from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import exactree
from exactree import InputError

X = {
    "email": [f"user{at}@example.org" for at in range(24)],
    "plan": ["a", "b", "c"] * 8,
    "claims": [0, 1] * 12,
}
y = [plan == "a" and claims == 1 for plan, claims in zip(X["plan"], X["claims"], strict=True)]


@pytest.fixture(scope="module")
def tree():
    """As it comes back from its file."""
    return exactree.parse(exactree.export(exactree.fit(X, y, penalty=0.05, max_depth=2).tree))


def test_new_rows_are_routed_and_counted(tree):
    rows = {"plan": ["a", "z", "y", None, "a", "a"], "claims": [1, 1, 1, 1, 7, 0.4]}
    with pytest.warns(UserWarning, match="column") as caught:
        assert tree.predict(rows).tolist() == [True, False, False, False, True, False]
    assert sorted(str(warning.message).split(",")[0] for warning in caught) == [
        'column "claims": 2 rows have a number that counts as the nearer of 0 and 1 (first: row 5)',
        'column "plan": 1 row has a gap',
        'column "plan": 2 rows have an unseen category',
    ]


@pytest.mark.filterwarnings("error")
def test_an_untested_column_may_hold_anything(tree):
    assert tree.predict({"email": [3.5], "plan": ["a"], "claims": [1]}).tolist() == [True]


def test_an_option_and_minimising_keep_the_refusal(tree):
    row = {"plan": ["z"], "claims": [1]}
    with pytest.raises(InputError, match='column "plan", row 1'):
        tree.predict(row, check_domain=True)
    with pytest.raises(InputError, match='column "plan", row 1'):
        exactree.minimize(tree).tree.predict(row)


@pytest.mark.parametrize("format", ["json", "c", "pmml", "onnx", "python", "sql", "svg", "report"])
def test_no_value_of_an_untested_column_is_given_away(tree, format):
    shared = exactree.report(tree) if format == "report" else exactree.export(tree, format=format)
    assert "example.org" not in repr(shared)
    assert [feature["name"] for feature in tree.to_dict()["features"]] == list(X)


def test_two_fits_that_test_different_columns_can_be_compared(tree):
    other = exactree.fit(X, X["claims"], penalty=0.1).tree
    assert exactree.equivalent(tree, other).answer == "no"


def test_probabilities_are_weighted_as_the_fit_was():
    fit = exactree.fit([[0]] * 4, list("bbba"), penalty=0.1, sample_weight=[1, 1, 1, 9])
    assert fit.tree.predict([[0]]).tolist() == ["a"]
    assert_allclose(fit.tree.predict_proba([[0]]), [[0.75, 0.25]])
    assert str(fit.tree) == "→ a (4 rows, 25% b)"


def test_a_regression_leaf_has_its_rows_and_their_spread():
    frame = pd.DataFrame({"x": [0, 0, 0, 1, 1], "y": [1.0, 2.0, 6.0, 50.0, 54.0]})
    tree = exactree.fit(frame[["x"]], frame.y, task="regression", penalty=0.1).tree
    nodes = exactree.parse(exactree.export(tree)).to_dict()["nodes"]
    for at, rows in frame.y.groupby(tree.apply(frame)):
        wanted = {"label": rows.mean(), "rows": len(rows), "spread": np.std(rows.to_numpy())}
        assert nodes[at] == pytest.approx(wanted)
    with pytest.raises(InputError, match="no probabilities"):
        tree.predict_proba(frame)


def test_the_later_format_is_written_only_where_it_is_needed(tree):
    assert tree.to_dict()["format"] == "exactree/1"
    document = replace(tree, rules={"max_columns": 2}).to_dict()
    assert document["format"] == "exactree/2"
    assert exactree.parse(exactree.export(document)).rules == {"max_columns": 2}


@pytest.mark.parametrize("seed", range(12))
def test_fit_and_verify_agree_on_decimal_weights(seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.integers(2, size=(9, 4)), rng.integers(1, 4, 9) / [10, 3][seed % 2]
    options = {"sample_weight": weights, "penalty": 0, "certificate": True, "threads": 1}
    result = exactree.fit(rows[:, 1:], rows[:, 0], **options)
    assert (result.status, exactree.verify(result.certificate).optimal) == ("optimal", True)
