import pytest
from hypothesis import assume, given, settings

from exactree import InputError, frontier, suggest_constraints
from exactree.problem.minimize import measure
from tests.fit_brute_force import Case, optimum
from tests.minimize_brute_force import is_possible, output_at, points_of
from tests.random_models import features, forests, randoms, trees

countable = features(("boolean", "integer", "categorical"), missing=False, most=2)


@settings(max_examples=40)
@given(trees(countable) | forests(countable) | trees(countable, constrained=True))
def test_each_point_is_the_closest_tree_of_its_size(document):
    assume(points := points_of(document))
    labels = [output_at(document, point) for point in points]
    X = {name: [point[name] for point in points] for name in points[0]}
    best = [optimum(Case(X, labels, None, {"penalty": 0, "max_leaves": n})) for n in range(1, 5)]
    for data in (None, points):
        result = frontier(document, data=data, max_leaves=4, splits="value")
        assert result.status == "optimal"
        shares = [point.disagreement for point in result.points]
        assert shares == pytest.approx([float(share) for share in sorted(set(best), reverse=True)])
        for point in result.points:
            assert (point.tree.predict(points) != labels).mean() == pytest.approx(
                point.disagreement
            )
            assert point.leaves == 1 + [float(b) for b in best].index(
                pytest.approx(point.disagreement)
            )


def steps(**bounds):
    nodes = [{"feature": "x", "le": 1, "if_true": 1, "if_false": 2}, {"label": "a"}]
    nodes += [
        {"feature": "x", "le": 4, "if_true": 3, "if_false": 4},
        {"label": "b"},
        {"label": "a"},
    ]
    return {
        "format": "exactree/1",
        "features": [{"name": "x", "type": "real", **bounds}],
        "nodes": nodes,
    }


def test_a_real_feature_is_weighed_by_length():
    points = frontier(steps(min=0, max=10)).points
    assert [point.disagreement for point in points] == pytest.approx([0.3, 0.1, 0])
    assert points[1].tree.nodes[0].test.le == 4


def test_an_unbounded_domain_has_no_uniform_measure():
    with pytest.raises(InputError, match='"x" is unbounded'):
        frontier(steps(min=0))


def test_a_result_from_a_sample_says_so(monkeypatch):
    monkeypatch.setattr(measure, "MOST_CELLS", 2)
    result = frontier(steps(min=0, max=10))
    assert result.sampled == measure.SAMPLE
    assert result.points[0].disagreement == pytest.approx(0.3, abs=0.02)


@given(randoms)
def test_every_suggested_constraint_holds_on_the_rows(random):
    patterns = [{name: random.random() < 0.4 for name in "abcdef"} for _ in range(4)]
    rows = random.choices(patterns, k=100)
    suggested = suggest_constraints(rows, min_evidence=1).constraints
    assert all(is_possible(row, suggested) for row in rows)


def test_a_one_hot_group_and_a_chain_are_suggested_once_each():
    rows = [[c == 0, c == 1, c == 2, a < 1, a < 2, a < 3] for c in range(3) for a in range(4)]
    assert suggest_constraints(rows * 20).constraints == [
        {"exactly_one": ["x0", "x1", "x2"]},
        {"never": [{"feature": "x3"}, {"feature": "x4", "not": True}]},
        {"never": [{"feature": "x4"}, {"feature": "x5", "not": True}]},
    ]
    assert suggest_constraints(rows).constraints == []
