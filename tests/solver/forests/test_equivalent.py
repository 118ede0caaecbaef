import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from exactree import InputError, equivalent, minimize, parse
from tests.minimize_brute_force import holds, output_at, points_of
from tests.random_models import features, forests, trees


@st.composite
def pairs(draw):
    listed = st.just(draw(features()))
    kind = draw(st.sampled_from([trees, forests]))
    a, b = draw(kind(listed, constrained=draw(st.booleans()))), draw(kind(listed, 2))
    return a, b | {"constraints": a.get("constraints", [])}


@settings(max_examples=300)
@given(pairs())
def test_the_regions_hold_exactly_the_points_that_differ(pair):
    a, b = pair
    assume(points := points_of(a))
    differing = [point for point in points if output_at(a, point) != output_at(b, point)]
    result = equivalent(a, b, regions=10_000, data=points)
    assert (result.answer, result.more_regions) == ("no" if differing else "yes", False)
    assert result.differing_rows == sum(region.rows for region in result.regions) == len(differing)
    for point in points:
        found = [(r.a, r.b) for r in result.regions if all(holds(t, point) for t in r.where)]
        assert found == [(output_at(a, point), output_at(b, point))] * (point in differing)


@given(pairs())
def test_the_counterexample_is_a_point_of_the_domain_where_they_differ(pair):
    assume(points_of(pair[0]))
    point = equivalent(*pair).counterexample
    assume(point is not None)
    a, b = (parse(json.dumps(document)) for document in pair)
    assert a.predict([point])[0] != b.predict([point])[0]


def numeric(kind, le, **more):
    nodes = [{"feature": "x", "le": le, "if_true": 1, "if_false": 2}, {"label": 0}, {"label": 1}]
    return {
        "format": "exactree/1",
        "features": [{"name": "x", "type": kind, **more}],
        "nodes": nodes,
    }


def test_adjacent_floats_are_different_thresholds():
    result = equivalent(numeric("real", 1.0), numeric("real", 1.0000000000000002))
    assert result.counterexample == {"x": 1.0000000000000002}


def test_no_integer_lies_between_1_and_1_point_9():
    assert equivalent(numeric("integer", 1), numeric("integer", 1.9))


def test_features_match_by_name_and_may_be_absent():
    assert equivalent("p(q(1,0),0)", "q(p(1,0),r(0,0))")


def test_true_is_not_the_label_1():
    leaves = ({"format": "exactree/1", "features": [], "nodes": [{"label": v}]} for v in (1, True))
    assert equivalent(*leaves).answer == "no"


@pytest.mark.parametrize("other", [numeric("integer", 1), numeric("real", 1, min=0)])
def test_domains_that_disagree_are_an_error(other):
    with pytest.raises(InputError, match=r'domains disagree.*"x"'):
        equivalent(numeric("real", 1), other)


def test_a_tree_made_under_constraints_is_compared_under_them():
    rules, model = [{"exactly_one": ["p", "q"]}], "p(q(0,1),q(2,0))"
    small = minimize(model, constraints=rules).tree
    assert equivalent(model, small, constraints=rules)
    with pytest.raises(InputError, match="different constraints"):
        equivalent(model, small)


def test_a_tree_made_for_rows_is_compared_on_them():
    rows, model = [[1, 0], [0, 1]], "p(q(0,1),q(2,0))"
    small = minimize(model, scope="data", data=rows).tree
    assert equivalent(model, small, scope="data", data=rows).scope == "data"
    assert equivalent(model, small, scope="data", data=rows)
    assert not equivalent(model, "p(1,0)", scope="data", data=rows)


def test_an_unknown_answer_is_neither_true_nor_false():
    result = equivalent("p(0,1)", "p(0,1)", time_limit=0)
    assert (result.answer, result.stopped_by) == ("unknown", "time")
    with pytest.raises(ValueError, match="unknown"):
        bool(result)
