"""A wrong option is named by the user's own keys, with every form that it could have taken."""

from functools import reduce

import pytest

from exactree import InputError, fit


@pytest.mark.parametrize(
    ("option", "said"),
    [
        (
            {"thresholds": {"x": "a"}},
            "thresholds.x: input should be a valid list or a valid dictionary",
        ),
        ({"thresholds": {"x": {"step": -1}}}, "thresholds.x.step: input should be greater than 0"),
        ({"fairness": "x"}, "fairness: input should be a valid dictionary"),
        ({"fairness": {"column": "x"}}, "fairness.gap: field required"),
        ({"fairness": {"column": "x", "gap": 0, "by": 1}}, "fairness.by: unknown key"),
        ({"class_weight": 3}, "class_weight: input should be 'balanced' or a valid dictionary"),
        ({"subsets": {"x": []}}, "subsets.x: list should have at least 1 item, not 0"),
        (
            {"thresholds": {"x": reduce(lambda inner, _: [inner], range(5000), [1])}},
            "thresholds: its lists are nested too deeply",
        ),
    ],
    ids=range(8),
)
def test_a_refusal_shows_no_types_of_the_schema(option, said):
    with pytest.raises(InputError) as refusal:
        fit({"x": [0, 1]}, [0, 1], penalty=0.1, **option)
    assert str(refusal.value) == said
