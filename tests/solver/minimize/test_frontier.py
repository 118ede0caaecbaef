import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor

from exactree import InputError, frontier, minimize, suggest_constraints
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.training import Training
from exactree.problem.minimize import measure
from exactree.solver.fit.validation.samples import folds_of
from tests.fit_brute_force import Case, optimum
from tests.minimize_brute_force import is_possible, output_at, points_of
from tests.pipelines import loans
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


def test_the_dummies_of_an_imported_model_are_suggested_and_accepted():
    X, y = loans()
    X = pd.get_dummies(X[["home", "term", "debt"]], columns=["home", "term"])
    forest = RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, y)
    rules = suggest_constraints(X, model=forest).constraints
    groups = [["home_own", "home_rent"], ["term_12", "term_24", "term_60"]]
    assert rules == [{"exactly_one": group} for group in groups]
    tree = minimize(forest, constraints=rules, missing=False).tree
    assert (tree.predict(X) == forest.predict(X)).all()


def test_held_out_fidelity_shows_what_cart_misses():
    """The decoy agrees with the label in three rows of four, so CART tests it first."""
    rows = [[a, b, a ^ b ^ (at == 0)] for a in (0, 1) for b in (0, 1) for at in range(4)] * 25
    data = dict(zip("abc", np.array(rows, bool).T, strict=True))
    model = "a(b(0,1),b(c(1,1),0))"
    result = frontier(model, data=data, max_leaves=4)
    assert (result.rows, result.held_out) == (400, 80)
    assert result.points[-1].fidelity == 1
    assert 0.6 < result.points[-1].cart_fidelity < 0.95
    assert "a share of the 400 rows" in str(result)
    assert frontier(model).points[-1].fidelity is None


def test_fidelity_is_measured_on_rows_that_the_tree_has_not_seen():
    values = np.arange(60.0)
    model = DecisionTreeRegressor().fit(values[:, None], values)
    last = frontier(model, data=values[:, None], max_leaves=3).points[-1]
    training = Training.of(values[:, None], values, None, LearnOptions(task="regression"))
    kept = folds_of(training, 5) > 0
    cart = DecisionTreeRegressor(max_leaf_nodes=3).fit(values[kept, None], values[kept])
    assert last.cart_fidelity == pytest.approx(cart.score(values[~kept, None], values[~kept]))
    assert last.fidelity != pytest.approx(1 - last.disagreement)
