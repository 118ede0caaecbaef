from dataclasses import replace

import numpy as np
import pytest

from exactree import parse
from exactree.check.answers.fitted import RawRows
from exactree.check.answers.losses import recount
from exactree.check.answers.rules import broken_option
from exactree.model.table import as_table

TABLE = as_table({"p": [True, True, False, False], "c": ["a", "b", "c", "d"]})
ROWS = RawRows(
    TABLE,
    np.array([1, 0, 0, 1]),
    np.array([1, 2, 3, 4.0]),
    {0: 1, 1: 10},
    np.array([[0, 1], [5, 0]]),
)
SUBSET = """{"format": "exactree/1",
  "features": [{"name": "c", "type": "categorical", "values": ["a", "b", "c", "d"]}],
  "nodes": [{"feature": "c", "in": ["a", "d"], "if_true": 1, "if_false": 2},
            {"label": 1}, {"label": 0}]}"""


def test_errors_carry_sample_weight_class_weight_and_cost():
    assert recount("errors", parse("p(1,0)"), ROWS)[:2] == (2 * 1 * 1 + 4 * 10 * 5, 10 + 2 + 3 + 40)


@pytest.mark.parametrize(
    ("limits", "broken"),
    [
        (("subset", 1, 2, 2), None),
        (("value", 1, 2, 2), "splits"),
        (("multiway", 1, 2, 2), "splits"),
        (("subset", 0, 2, 2), "max_depth"),
        (("subset", 1, 1, 2), "max_leaves"),
        (("subset", 1, 2, 3), "min_samples_leaf"),
    ],
)
def test_each_limit_is_checked(limits, broken):
    names = "splits", "max_depth", "max_leaves", "min_samples_leaf"
    assert broken_option(parse(SUBSET), ROWS, dict(zip(names, limits, strict=True))) == broken


@pytest.mark.parametrize(
    ("rate", "value"),
    [
        ("sensitivity", 1 / 5),
        ("specificity", 3 / 5),
        ("precision", 1 / 3),
        ("npv", 3 / 7),
        ("share", 0.3),
    ],
)
def test_rates_count_sample_weights_and_not_class_weights(rate, value):
    tree, rows = parse("p(1,0)"), replace(ROWS, positive=1)
    assert broken_option(tree, rows, {"at_least": {rate: value}, "at_most": {rate: value}}) is None
    assert broken_option(tree, rows, {"at_least": {rate: value + 1e-9}}) == "at_least"
    assert broken_option(tree, rows, {"at_most": {rate: value - 1e-9}}) == "at_most"
