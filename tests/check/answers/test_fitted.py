import numpy as np
import pytest

from exactree import parse
from exactree.check.answers.fitted import RawRows
from exactree.model.table import as_table
from exactree.problem.fit.losses import Errors
from exactree.problem.fit.restrictions import LeafSize, MaxDepth, MaxLeaves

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
    assert Errors.recount(parse("p(1,0)"), ROWS)[:2] == (2 * 1 * 1 + 4 * 10 * 5, 10 + 2 + 3 + 40)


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
    splits, depth, leaves, rows = limits
    restrictions = MaxDepth(depth), MaxLeaves(leaves), LeafSize(rows)
    assert ROWS.broken_option(parse(SUBSET), splits, restrictions) == broken
